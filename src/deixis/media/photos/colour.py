"""Every Pillow mode as 8-bit RGB."""

import numpy as np
from PIL import Image

from deixis.media.photos.depth import MAX_14_BITS, WHITE_LEVELS, sample_of, scale_to_8_bits, white_of_16_bits
from deixis.media.photos.limits import UnusablePhotoError

_STRAIGHT_ALPHA = {"La": "LA", "RGBa": "RGBA"}


def white_level(image: Image.Image) -> int | None:
    """The value of white in a grey picture of more than 8 bits. None for any other picture."""
    if image.mode.startswith("I;16"):
        return 65535 if sample_of(image).max() > MAX_14_BITS else white_of_16_bits(np.asarray(image))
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
