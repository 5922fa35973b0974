"""What colours a box holds, and a name for the commonest."""

from functools import cache

import numpy as np
from PIL import Image

from deixis.encoders.regions import FeatureGroup

GREYS = ("black", "black", "grey", "grey", "white")
GREY_EDGES = (35, 70, 130, 185)  # brightness, of 255
# Up to each hue, in degrees: the names of its dark, pale and vivid shades.
HUES = {
    12: ("red", "pink", "red"),
    28: ("brown", "beige", "orange"),
    42: ("brown", "beige", "orange"),
    68: ("brown", "beige", "yellow"),
    160: ("green", "green", "green"),
    195: ("green", "blue", "blue"),
    255: ("blue", "blue", "blue"),
    305: ("purple", "purple", "purple"),
    343: ("purple", "pink", "pink"),
}
SHADE_NAMES = GREYS + tuple(name for shades in HUES.values() for name in shades)
NAMES = tuple(dict.fromkeys(SHADE_NAMES))
SHADES = len(SHADE_NAMES)
STRIPS = 4
COLOURS = FeatureGroup("colours", STRIPS * SHADES, "shade-histograms/1", "uint8")

# Where a box is sampled, as shares of its sides. Its left and right margins are mostly background.
ROWS = (np.arange(STRIPS * 6) + 0.5) / (STRIPS * 6)
COLUMNS = 0.5 + np.arcsin(np.linspace(-0.92, 0.92, 12)) / np.pi


SECTORS = np.searchsorted(list(HUES), np.arange(256) * 360 // 255, side="right") % len(HUES)
HAS_NAME = np.equal.outer(SHADE_NAMES, NAMES).astype(np.float32)


@cache
def _shade_table() -> np.ndarray:
    """The shade of each hue sector, saturation and value."""
    sector, saturation, value = np.ogrid[: len(HUES), :256, :256]
    is_light = value >= np.where(np.isin(sector, (1, 2)), 170, 125)  # a dull orange is already brown
    is_grey = (saturation < 36) | (saturation * value < 22 * 255)
    # In bytes before they are broadcast, since the first photo waits for this.
    grey, dark, lighter = map(
        np.uint8, (np.searchsorted(GREY_EDGES, value), len(GREYS) + 3 * sector, 1 + (saturation >= 115))
    )
    return np.where(is_grey, grey, dark + is_light * lighter)


def shades(image: Image.Image) -> np.ndarray:
    hue, saturation, value = np.moveaxis(np.asarray(image.convert("HSV")), -1, 0)
    return _shade_table()[SECTORS[hue], saturation, value]


def histograms(image: Image.Image, boxes: np.ndarray) -> np.ndarray:
    """For boxes (K, 4) as shares of the frame: each shade's share of four horizontal strips, (K, 128) of 255."""
    x1, y1, x2, y2 = boxes.T[..., None]
    x = ((x1 + (x2 - x1) * COLUMNS) * image.width).astype(int).clip(0, image.width - 1)
    y = ((y1 + (y2 - y1) * ROWS) * image.height).astype(int).clip(0, image.height - 1)
    samples = shades(image.reduce(2))[y[:, :, None] // 2, x[:, None, :] // 2]
    samples = samples.reshape(-1, len(ROWS) // STRIPS * len(COLUMNS))
    bins = samples + SHADES * np.arange(len(samples))[:, None]
    counts = np.bincount(bins.ravel(), minlength=len(samples) * SHADES)
    return (255 * counts // samples.shape[1]).astype(np.uint8).reshape(len(boxes), COLOURS.width)


_NAME_WEIGHTS = np.kron(np.array([[1], [2], [2], [1]]) / 6 / 255, HAS_NAME).astype(np.float32)


def name_shares(colours: np.ndarray) -> np.ndarray:
    """The share (K, names) of each box that has each of `NAMES`, with the middle strips counting double."""
    return colours @ _NAME_WEIGHTS
