"""Make a large photo small at the least cost in time and memory."""

import math

from PIL import Image

from deixis.media.photos.colour import to_rgb, white_level

# Lets 4000x3000 take JPEG's cheapest scale when 190,000 pixels are asked for and it gives 187,500.
_SHORTFALL = 0.05
_JPEG_SCALES = (1, 2, 4, 8)
_STRIP_PIXELS = 2_000_000


def shrink_factors(size: tuple[int, int], min_pixels: int | None) -> tuple[int, int]:
    """The scale that a JPEG decoder can apply, and the further factor to divide each side by.

    Every source is shrunk by their product, so that a JPEG and its decoded pixels give the same picture.
    """
    if min_pixels is None:
        return 1, 1
    width, height = size
    most = int(math.sqrt(width * height / (max(min_pixels, 1) * (1 - _SHORTFALL))))
    most = max(1, min(most, width, height))
    scale = max(scale for scale in _JPEG_SCALES if scale <= most)
    return scale, most // scale


def reduce_to_rgb(image: Image.Image, factor: int) -> Image.Image:
    """A new RGB image, each pixel of which is the mean of a square with sides of `factor`."""
    white = white_level(image)
    if factor == 1:
        return to_rgb(image, white)
    if image.mode in {"RGB", "L"} and not image.has_transparency_data:
        return image.reduce(factor).convert("RGB")
    # Palettes and transparency must be resolved before averaging. Strips spare a full-size copy.
    reduced = Image.new("RGB", (math.ceil(image.width / factor), math.ceil(image.height / factor)))
    rows = factor * max(1, _STRIP_PIXELS // (image.width * factor))
    for top in range(0, image.height, rows):
        strip = image.crop((0, top, image.width, min(top + rows, image.height)))
        reduced.paste(to_rgb(strip, white).reduce(factor), (0, top // factor))
    return reduced


def fit_to_frame(image: Image.Image, original_size: tuple[int, int], factor: int) -> Image.Image:
    """Stretch away the overhang that rounding a side up leaves, which would shift every box."""
    frame = original_size[0] / factor, original_size[1] / factor
    if frame == image.size:
        return image
    return image.resize(image.size, Image.Resampling.BICUBIC, box=(0, 0, *frame))
