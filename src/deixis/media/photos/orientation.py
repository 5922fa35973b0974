"""Turn a photo the way that browsers show it.

`ImageOps.exif_transpose` cannot serve: the tag is read from the original and applied to a shrunken copy.
"""

import struct
from contextlib import suppress

from PIL import Image
from PIL.ExifTags import Base as Tag
from PIL.Image import Transpose

_TRANSPOSES = {
    2: Transpose.FLIP_LEFT_RIGHT,
    3: Transpose.ROTATE_180,
    4: Transpose.FLIP_TOP_BOTTOM,
    5: Transpose.TRANSPOSE,
    6: Transpose.ROTATE_270,
    7: Transpose.TRANSVERSE,
    8: Transpose.ROTATE_90,
}
SWAPS_SIDES = {_TRANSPOSES[orientation] for orientation in (5, 6, 7, 8)}
_BROKEN_METADATA = (SyntaxError, ValueError, OSError, struct.error)  # viewers show such a photo as it is stored


def exif_transpose(image: Image.Image) -> Transpose | None:
    """What an image needs after decoding. The TIFF and HEIC decoders turn it themselves.

    Browsers obey only the EXIF block before the pixels, and never a WebP's. So ask before loading, and not
    `getexif`, which also looks in XMP and in the rest of a PNG.
    """
    if image.format == "WEBP" or not (block := image.info.get("exif")):
        return None
    with suppress(*_BROKEN_METADATA):
        exif = Image.Exif()
        exif.load(block)
        return _TRANSPOSES.get(exif.get(Tag.Orientation, 1))
    return None


def any_transpose(image: Image.Image) -> Transpose | None:
    """What any of its metadata asks for, obeyed by browsers or not. Without one, all readers agree."""
    with suppress(*_BROKEN_METADATA):
        return _TRANSPOSES.get(image.getexif().get(Tag.Orientation, 1))
    return None
