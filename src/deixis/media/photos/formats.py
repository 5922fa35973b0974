"""Open a picture file by its content, with a fixed set of decoders.

`Image.open` is avoided. Its guard warns at 89 megapixels and stops at 179, and both that limit and the
warning filters belong to the whole process: changing them, however briefly, would affect the host program's
other threads. The plugins' classes read the same headers without the guard, and `check_size` takes its place.
"""

import re
from collections.abc import Callable
from typing import IO

from PIL import Image
from PIL.AvifImagePlugin import AvifImageFile
from PIL.BmpImagePlugin import BmpImageFile
from PIL.GifImagePlugin import GifImageFile
from PIL.PngImagePlugin import PngImageFile
from PIL.WebPImagePlugin import WebPImageFile

from deixis.media.photos.jpeg import open_jpeg
from deixis.media.photos.limits import UnusablePhotoError, check_size
from deixis.media.photos.tiff import open_tiff

_SIGNATURE_BYTES = 64


def open_picture(file: IO[bytes]) -> Image.Image:
    """Read the header of a seekable file. The pixels are decoded when they are first used."""
    file.seek(0)
    start = file.read(_SIGNATURE_BYTES)
    if not start:
        raise UnusablePhotoError("is empty; copy or save the photo again")
    for signature, opener in _FORMATS.values():
        if re.match(signature, start, re.DOTALL):
            file.seek(0)
            return opener(file)
    raise UnusablePhotoError(f"not a picture in a known format; give one of {', '.join(_FORMATS)}")


def _open_heic(file: IO[bytes]) -> Image.Image:
    from pillow_heif import HeifImageFile  # on need only, since its wheels load a library under the GPL

    return HeifImageFile(file)


def _webp_size(start: bytes) -> tuple[int, int]:
    """From the first chunk: lossy, lossless or extended (RFC 9649). A damaged one is left to the decoder."""
    if start[12:16] == b"VP8 ":
        bits = int.from_bytes(start[26:30], "little")
        return bits & 0x3FFF or 1, bits >> 16 & 0x3FFF or 1
    if start[12:16] == b"VP8L":
        bits = int.from_bytes(start[21:25], "little")
        return (bits & 0x3FFF) + 1, (bits >> 14 & 0x3FFF) + 1
    if start[12:16] == b"VP8X":
        return int.from_bytes(start[24:27], "little") + 1, int.from_bytes(start[27:30], "little") + 1
    return 1, 1


def _open_webp(file: IO[bytes]) -> Image.Image:
    check_size(*_webp_size(file.read(30)))  # the decoder reserves two canvases before it tells their size
    file.seek(0)
    try:
        return WebPImageFile(file)
    except Image.DecompressionBombError:
        # This plugin consults Pillow's guard while it reads the header, so go to the decoder beneath it.
        from PIL import _webp

        file.seek(0)
        decoder = _webp.WebPAnimDecoder(file.read())
        size, *_, mode = decoder.get_info()
        return Image.frombuffer(mode, size, decoder.get_next()[0], "raw", mode, 0, 1)


_FORMATS: dict[str, tuple[bytes, Callable[[IO[bytes]], Image.Image]]] = {
    "JPEG": (rb"\xff\xd8\xff", open_jpeg),
    "PNG": (rb"\x89PNG", PngImageFile),
    "WebP": (rb"RIFF....WEBP", _open_webp),
    # AVIF and HEIC share a container, which lists four-letter brands. AVIF may list HEIC's "mif1" too.
    "AVIF": (rb"....ftyp(....)*avi[fs]", AvifImageFile),
    "HEIC": (rb"....ftyp(hei[cxms]|hev[cxms]|mif1|msf1)", _open_heic),
    "TIFF": (rb"II[*+]\x00|MM\x00[*+]", open_tiff),
    "GIF": (rb"GIF8[79]a", GifImageFile),
    "BMP": (rb"BM", BmpImageFile),
}
