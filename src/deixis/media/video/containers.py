"""A video's container, and whether it holds what it declares: FFmpeg ends a cut or joined file without an error."""

import mmap
import re
from contextlib import closing, suppress
from fractions import Fraction
from pathlib import Path

from deixis.media.photos.limits import UnusablePhotoError
from deixis.media.video.track import MPEG_STREAMS, Track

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
TOLERANCE = Fraction(1, 2)  # seconds, beyond two frames; muxers differ in how long they hold the last one
TAIL = 5  # seconds
UNKNOWN_AVI_FRAMES = 2**30  # what FFmpeg declares when it writes to a pipe
# ASF's File Properties Object: its GUID, its size and the file's ID, and then the file's size.
ASF_FILE_SIZE = re.compile(rb"\xa1\xdc\xab\x8c\x47\xa9\xcf\x11\x8e\xe4\x00\xc0\x0c\x20\x53\x65.{24}(.{8})", re.DOTALL)
ASF_HEADER_BYTES = 2**20
# How a further file begins, at enough length not to occur by chance. Joined AVI and MPEG files are read whole.
HEADERS = {
    "mov": rb"\x00\x00\x00.ftyp",
    "matroska": rb"\x1a\x45\xdf\xa3.{1,8}\x42\x86\x81",
    "asf": rb"\x30\x26\xb2\x75\x8e\x66\xcf\x11",
    "flv": rb"FLV\x01.\x00\x00\x00\x09",
}


def container_of(path: Path) -> str | None:
    """By the file's content. None when it is no video."""
    with path.open("rb") as file:
        start = file.read(SIGNATURE_BYTES)
    return next((name for name, signature in CONTAINERS.items() if re.match(signature, start, re.DOTALL)), None)


def declared_seconds(track: Track) -> Fraction | None:
    """Of the first clip, if several files were joined. None where the header does not say."""
    stream = track.stream
    if track.format in MPEG_STREAMS:
        return None
    if track.format == "avi":
        return stream.frames * stream.time_base if 0 < stream.frames < UNKNOWN_AVI_FRAMES else None
    if track.format in {"mov", "asf"}:
        return stream.duration * stream.time_base if stream.duration else None
    # Matroska and FLV declare only the whole file's length, so a stream's is FFmpeg's guess from the bit rate.
    return Fraction(track.container.duration, 10**6) if track.container.duration and not stream.duration else None


def check_whole(path: Path, format: str) -> None:
    # FFmpeg withholds the declared length of an ASF file that is too small.
    is_cut = format == "asf" and _is_smaller_than_declared(path)
    # The tail is enough for nearly every whole file, but a long subtitle may begin before it.
    if is_cut or not (_reaches_the_end(path, format, TAIL) or _reaches_the_end(path, format, None)):
        raise UnusablePhotoError(
            "is cut short; copy it again, or keep what is left with `ffmpeg -i FILE -c copy NEW.mkv`"
        )


def _reaches_the_end(path: Path, format: str, tail: int | None) -> bool:
    import av

    with closing(Track(path, format)) as track:
        declared = declared_seconds(track) or 0
        if not declared and format not in HEADERS:
            return True
        if tail and declared > tail:
            with suppress(av.FFmpegError):  # the index may be what was cut off
                track.container.seek(int((declared - tail) / track.stream.time_base), stream=track.stream)
        end, positions = 0, []
        for packet in track.container.demux():  # the sound may last longer than the picture
            if packet.is_corrupt:  # the file ends inside it
                return False
            if packet.size:
                end = max(end, (max(packet.pts or 0, packet.dts or 0) + (packet.duration or 0)) * packet.time_base)
                positions.append(packet.pos or 1)
        if positions and _hides_a_clip(path, track, min(positions), max(positions)):
            raise UnusablePhotoError("is several videos joined end to end; give each as a file of its own")
        return end + TOLERANCE + 2 / track.rate >= declared


def _hides_a_clip(path: Path, track: Track, first: int, last: int) -> bool:
    """Given the bytes at which the first and last packets of the tail begin."""
    if track.format not in HEADERS:
        return False
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        starts = [found.start() for found in re.compile(HEADERS[track.format], re.DOTALL).finditer(content, first)]
        # FFmpeg stops before a further clip, or decodes it with the first one's codec settings.
        settings = track.stream.codec_context.extradata or b""
        return any(start > last or content.find(settings, start) < 0 for start in starts)


def _is_smaller_than_declared(path: Path) -> bool:
    with path.open("rb") as file:
        found = ASF_FILE_SIZE.search(file.read(ASF_HEADER_BYTES))
    return found is not None and path.stat().st_size < int.from_bytes(found[1], "little")
