"""Tell a video's container by its content."""

import re
from pathlib import Path

# FFmpeg is told the container. Left to guess, it would follow a playlist to other files and to web addresses.
CONTAINERS = {
    "mov": rb"....(ftyp(?!hei[cxms]|hev[cxms]|mif1|msf1|crx |(....){0,8}avi[fs])|moov|mdat|wide)",
    "matroska": rb"\x1a\x45\xdf\xa3",
    "avi": rb"RIFF....AVI ",
    "mpegts": rb"(G.{187}){3}G|(....G.{187}){3}",
    "mpeg": rb"\x00\x00\x01\xba",
    "asf": rb"\x30\x26\xb2\x75",
    "flv": rb"FLV\x01",
}
SIGNATURE_BYTES = 576


def container_of(path: Path) -> str | None:
    """By the file's content. None when it is no video."""
    with path.open("rb") as file:
        start = file.read(SIGNATURE_BYTES)
    return next((name for name, signature in CONTAINERS.items() if re.match(signature, start, re.DOTALL)), None)
