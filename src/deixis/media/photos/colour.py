"""Any Pillow mode or array as 8-bit RGB. Cameras often fill only 10, 12 or 14 of 16 bits, and do not say so."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.ExifTags import Base as Tag

from deixis.media.photos.limits import UnusablePhotoError, check_size

WHITE_LEVELS = tuple(2**bits - 1 for bits in (8, 10, 12, 14, 16))
MAX_14_BITS = 2**14 - 1
_NATIVE_ORDER = "L" if np.little_endian else "B"
_MODE_BY_DEPTH = {1: "L", 3: "RGB", 4: "RGBA"}
_STRAIGHT_ALPHA = {"La": "LA", "RGBa": "RGBA"}


def white_level(image: Image.Image) -> int | None:
    """The value of white in a grey picture of more than 8 bits. None for any other picture."""
    if image.mode.startswith("I;16"):
        return 65535 if _sample(image).max() > MAX_14_BITS else white_of_16_bits(np.asarray(image))
    if image.mode not in {"I", "F"}:
        return None
    # These 32-bit modes state no range, so take the first usual one that holds the picture.
    lowest, highest = np.ravel(image.getextrema())
    for level in (1, *WHITE_LEVELS):
        if 0 <= lowest <= highest <= level:
            return level
    raise UnusablePhotoError(f"holds values from {lowest:g} to {highest:g}; save it with 8 or 16 bits")


def to_rgb(image: Image.Image, white: int | None) -> Image.Image:
    """A new image, with anything transparent laid on white. `white` is the whole picture's white level."""
    if white is not None:
        # Pillow's own conversion clips at 255 where it should scale.
        values = np.asarray(image)
        grey = scale_to_8_bits(values, white)
        if "transparency" in image.info:
            grey[values == image.info["transparency"]] = 255
        return Image.fromarray(grey).convert("RGB")
    if not image.has_transparency_data:
        return image.convert("RGB")
    if image.mode in _STRAIGHT_ALPHA:
        image = image.convert(_STRAIGHT_ALPHA[image.mode])
    foreground = image.convert("RGBA")
    background = Image.new("RGB", image.size, "white")
    background.paste(foreground, mask=foreground)
    return background


def white_of_16_bits(values: NDArray[Any]) -> int:
    """The lowest usual level that holds the values."""
    highest = values.max()
    level = next(level for level in WHITE_LEVELS if highest <= level)
    # Multiples of 257 are a dark 8-bit picture that was scaled to all 16 bits.
    return level if level < 65535 and (values % 257).any() else 65535


def _sample(image: Image.Image) -> NDArray[Any]:
    """A few pixels, which show at no cost that nearly any true 16-bit picture is one."""
    return np.asarray(image.resize((32, 32), Image.Resampling.NEAREST))


def scale_to_8_bits(values: NDArray[Any], white: int) -> NDArray[np.uint8]:
    return np.rint(np.nan_to_num(values * np.float32(255 / white))).astype(np.uint8)


def from_16_bits(values: NDArray[Any]) -> NDArray[np.uint8]:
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
    if not re.fullmatch(r"(RGB[AX]?|LA);16[BLN]", layout) or _sample(image)[..., :3].max() > MAX_14_BITS >> 8:
        return image
    again = reopen()
    if by_libtiff and again.tag_v2.get(Tag.PlanarConfiguration) == 2:  # Pillow chooses the byte itself there
        raise UnusablePhotoError("has nearly black 16-bit colours in separate planes; save it interleaved, or as PNG")
    again.tile = [tile._replace(args=_for_low_bytes(tile.args)) for tile in again.tile]
    low = np.asarray(again)[..., [1, 1, 1, 3]] if layout == "LA;16B" else np.asarray(again)
    values = np.asarray(image).astype(np.uint16) << 8 | low
    return image if white_of_16_bits(values[..., :3]) == 65535 else Image.fromarray(from_16_bits(values))


def _layout(arguments: Any) -> str:
    """Pillow's raw mode, from a decoder's arguments."""
    return str(arguments[0] if isinstance(arguments, tuple) else arguments)


def _for_low_bytes(arguments: Any) -> Any:
    """The opposite byte order. Grey with alpha has none, but its four bytes pass as RGBA."""
    layout = _layout(arguments)
    order = layout[-1].replace("N", _NATIVE_ORDER)
    swapped = "RGBA" if layout == "LA;16B" else layout[:-1] + ("L" if order == "B" else "B")
    return (swapped, *arguments[1:]) if isinstance(arguments, tuple) else swapped


def array_to_image(array: NDArray[Any], *, bgr: bool) -> Image.Image:
    """Copy an array of shape (height, width) or (height, width, 1, 3 or 4)."""
    if array.ndim == 2:
        array = array[..., np.newaxis]
    if array.ndim != 3 or array.shape[2] not in _MODE_BY_DEPTH:
        channels_first = array.ndim == 3 and array.shape[0] in _MODE_BY_DEPTH
        way_out = "use transpose(1, 2, 0)" if channels_first else "give one photo"
        raise UnusablePhotoError(f"has the shape {array.shape}; {way_out} to have (height, width, 3)")
    height, width, depth = array.shape
    check_size(width, height)
    mode = _MODE_BY_DEPTH[depth]
    layout = mode.replace("RGB", "BGR") if bgr else mode
    return Image.frombytes(mode, (width, height), np.ascontiguousarray(_to_bytes(array)).data, "raw", layout)


def _to_bytes(array: NDArray[Any]) -> NDArray[np.uint8]:
    if array.dtype == np.uint8:
        return array
    if array.dtype.kind == "u" and array.dtype.itemsize == 2:
        return from_16_bits(array)
    if array.dtype.kind not in "fb":
        raise UnusablePhotoError(f"holds {array.dtype} values; convert it to uint8, from 0 to 255")
    lowest, highest = float(array.min()), float(array.max())
    # Resampling leaves values a rounding error outside the range. NaN fails this test too.
    if not -0.001 <= lowest <= highest <= 1.001:
        raise UnusablePhotoError(
            f"holds floats from {lowest:g} to {highest:g}; give floats from 0 to 1, or uint8 from 0 to 255"
        )
    return np.rint(array * np.float32(255)).astype(np.uint8)
