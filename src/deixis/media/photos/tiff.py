"""Find the full picture in a TIFF, which may begin with a thumbnail or be a camera's RAW file."""

from collections.abc import Iterator
from itertools import islice
from typing import IO

from PIL import Image
from PIL.ExifTags import Base as Tag
from PIL.TiffImagePlugin import ImageFileDirectory_v2 as Directory
from PIL.TiffImagePlugin import TiffImageFile

from deixis.media.photos.limits import UnusablePhotoError, check_size

_THUMBNAIL_SIDE = 256  # up to this, a first page may be a thumbnail without saying so
_MAX_DIRECTORIES = 32  # more than any pyramid has, and an end to a chain that loops
_SENSOR_DATA = {32803, 34892}  # the photometric interpretations "colour filter array" and "linear raw"


def open_tiff(file: IO[bytes]) -> Image.Image:
    page = _full_page(file)
    file.seek(0)
    image = TiffImageFile(file)
    image.seek(page)
    check_size(*image.size)
    image.info.pop("xmp", None)  # this plugin would turn the picture by it
    # This plugin consults Pillow's guard when it allocates the pixels, so allocate them for it.
    image.im = Image.new(image.mode, _size(image.tag_v2), None).im
    return image


def _full_page(file: IO[bytes]) -> int:
    start = file.read(16)
    header = start if start[2] == 43 else start[:8]  # BigTIFF's is longer

    def directory(offset: int) -> Directory:
        tags = Directory(header)
        file.seek(offset)
        tags.load(file)
        return tags

    def chain(offset: int) -> Iterator[Directory]:
        while offset:
            yield (tags := directory(offset))
            offset = tags.next

    first = directory(Directory(header).next)
    is_cr2 = start[8:11] == b"CR\x02"
    if is_cr2 or Tag.DNGVersion in first or first.get(Tag.PhotometricInterpretation) in _SENSOR_DATA:
        raise UnusablePhotoError("is a camera's RAW file; export it as JPEG")
    if not _is_reduced(first) and max(_size(first)) > _THUMBNAIL_SIDE:
        return 0
    pages = enumerate(islice(chain(first.next), _MAX_DIRECTORIES), 1)
    if page := next((number for number, tags in pages if _is_thumbnail(first, of=tags)), 0):
        return page
    if any(_is_thumbnail(first, of=directory(offset)) for offset in first.get(Tag.SubIFDs, ())[:_MAX_DIRECTORIES]):
        raise UnusablePhotoError("has only a thumbnail as its page, as a camera's RAW file does; export it as JPEG")
    return 0


def _is_thumbnail(tags: Directory, *, of: Directory) -> bool:
    least = 1 if _is_reduced(tags) else 2
    return not _is_reduced(of) and max(_size(of)) > least * max(_size(tags))


def _is_reduced(tags: Directory) -> bool:
    return bool(tags.get(Tag.NewSubfileType, 0) & 1) or tags.get(Tag.SubfileType) == 2


def _size(tags: Directory) -> tuple[int, int]:
    return tags.get(Tag.ImageWidth, 0), tags.get(Tag.ImageLength, 0)
