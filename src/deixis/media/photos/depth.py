"""16-bit values as 8-bit ones. Cameras and scanners often fill only the lowest 10, 12 or 14 bits, and do not say so."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.ExifTags import Base as Tag

from deixis.media.photos.limits import UnusablePhotoError

WHITE_LEVELS = tuple(2**bits - 1 for bits in (8, 10, 12, 14, 16))
MAX_14_BITS = 2**14 - 1
_NATIVE_ORDER = "L" if np.little_endian else "B"


def white_of_16_bits(values: NDArray[Any]) -> int:
    """The lowest usual level that holds the values."""
    highest = values.max()
    level = next(level for level in WHITE_LEVELS if highest <= level)
    # Multiples of 257 are a dark 8-bit picture that was scaled to all 16 bits.
    return level if level < 65535 and (values % 257).any() else 65535


def sample_of(image: Image.Image) -> NDArray[Any]:
    """A few pixels, which show at no cost that nearly any true 16-bit picture is one."""
    return np.asarray(image.resize((32, 32), Image.Resampling.NEAREST))


def scale_to_8_bits(values: NDArray[Any], white: int) -> NDArray[np.uint8]:
    return np.rint(np.nan_to_num(values * np.float32(255 / white))).astype(np.uint8)


def narrow(values: NDArray[Any]) -> NDArray[np.uint8]:
    """From 16-bit pixels of shape (height, width, 1, 3 or 4)."""
    if (white := white_of_16_bits(values[..., :3])) == 65535:
        return (values >> 8).astype(np.uint8)
    if (alpha := values[..., 3:]).max(initial=0) > white:  # it may fill all 16 bits though the colours do not
        return np.dstack([scale_to_8_bits(values[..., :3], white), scale_to_8_bits(alpha, 65535)])
    return scale_to_8_bits(values, white)


def load_in_depth(image: Any, reopen: Callable[[], Any]) -> Image.Image:
    """Pillow keeps only the high byte of 16-bit colour. Where that is nearly black, decode the low byte too."""
    layout = _layout(image.tile[0].args) if image.format in {"PNG", "TIFF"} and image.tile else ""
    by_libtiff = getattr(image, "use_load_libtiff", False)
    image.load()
    if not re.fullmatch(r"(RGB[AX]?|LA);16[BLN]", layout) or sample_of(image)[..., :3].max() > MAX_14_BITS >> 8:
        return image
    again = reopen()
    if by_libtiff and again.tag_v2.get(Tag.PlanarConfiguration) == 2:  # Pillow chooses the byte itself there
        raise UnusablePhotoError("has nearly black 16-bit colours in separate planes; save it interleaved, or as PNG")
    again.tile = [tile._replace(args=_for_low_bytes(tile.args)) for tile in again.tile]
    low = np.asarray(again)[..., [1, 1, 1, 3]] if layout == "LA;16B" else np.asarray(again)
    values = np.asarray(image).astype(np.uint16) << 8 | low
    return image if white_of_16_bits(values[..., :3]) == 65535 else Image.fromarray(narrow(values))


def _layout(arguments: Any) -> str:
    """Pillow's raw mode, from a decoder's arguments."""
    return str(arguments[0] if isinstance(arguments, tuple) else arguments)


def _for_low_bytes(arguments: Any) -> Any:
    """The opposite byte order. Grey with alpha has none, but its four bytes pass as RGBA."""
    layout = _layout(arguments)
    order = layout[-1].replace("N", _NATIVE_ORDER)
    swapped = "RGBA" if layout == "LA;16B" else layout[:-1] + ("L" if order == "B" else "B")
    return (swapped, *arguments[1:]) if isinstance(arguments, tuple) else swapped
