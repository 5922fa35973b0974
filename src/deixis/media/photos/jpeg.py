"""Tell a JPEG that lacks only its end marker from one that has lost pixels.

Given a marker or padding, the decoder quietly makes up whatever is missing, so its success proves nothing.
"""

import io
import re
import zlib
from typing import IO

from PIL import Image, ImageFile
from PIL.JpegImagePlugin import JpegImageFile

from deixis.media.photos.limits import check_size
from deixis.media.photos.shrinking import shrink_factors

_END = b"\xff\xd9"
_SEGMENT = re.compile(rb"\xff([\xc0-\xcf\xda-\xfe])(..)", re.DOTALL)  # a marker and its length
_START_OF_SCAN = b"\xda"
# Data that differs from the decoder's own zeros from its first bit, and each restart marker that it may wait for.
_FILLER = b"".join(bytes(range(219, 0, -7)) + bytes([0xFF, 0xD0 + number % 8]) for number in range(9))
_COMPARED_PIXELS = 4_000_000  # bounds the memory that a large photo takes
_TAIL_BYTES = (2, 2**12, 2**18)  # where the end marker is sought first; some cameras append data after it


def open_jpeg(file: IO[bytes]) -> Image.Image:
    image = JpegImageFile(file)
    if ImageFile.LOAD_TRUNCATED_IMAGES or _has_end_marker(file, after=file.tell()):
        return image
    check_size(*image.size)
    file.seek(0)
    content = file.read()
    # A broken download may be padded with zeros, which decode as pixels. Real data can end in one or two.
    content = content[: len(content.rstrip(b"\0")) + 2].rstrip(b"\xff")
    # Only a decoder that runs out of data reads the filler.
    if not _has_every_scan(content) or _checksum(content + _END) != _checksum(content + _FILLER + _END):
        raise OSError("the last pixels are missing")
    return JpegImageFile(io.BytesIO(content + _END))


def _has_end_marker(file: IO[bytes], after: int) -> bool:
    """`after` is the end of the header, whose thumbnail has a marker of its own."""
    file.seek(0, io.SEEK_END)
    size = file.tell()
    for tail in (*_TAIL_BYTES, size):
        file.seek(max(after, size - tail))
        if _END in file.read():
            return True
    return False


def _has_every_scan(content: bytes) -> bool:
    """Whether the last bit of all 64 coefficients of each component has a scan (ITU-T T.81, B.2.3)."""
    covered: set[tuple[int, int]] = set()
    position = 0
    while segment := _SEGMENT.search(content, position):
        position = segment.start(2) + int.from_bytes(segment[2])
        if segment[1] == _START_OF_SCAN and position < len(content):
            _, *components, first, last, bits = content[segment.end() : position]
            if bits & 0x0F == 0:
                covered |= {(each, index) for each in components[::2] for index in range(first, last + 1)}
    return len(covered) == 64 * JpegImageFile(io.BytesIO(content)).layers


def _checksum(content: bytes) -> int:
    image = JpegImageFile(io.BytesIO(content))
    scale, _ = shrink_factors(image.size, _COMPARED_PIXELS)
    image.draft(None, (image.width // scale, image.height // scale))
    return zlib.crc32(image.tobytes())
