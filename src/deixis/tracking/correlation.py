"""Follows one box from frame to frame by its pixels, in a few milliseconds.

It is a correlation filter on gradient histograms, joined with a colour model, after Staple (Bertinetto et al. 2016).
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import fft, ndimage

from deixis.boxes import TINY, centre, sides
from deixis.tracking.geometry import grown

CELL, GRID, BOX = 3, 36, 14  # the pixels of a cell, and the cells across the window and across the box within it
SIDE = CELL * GRID
DIRECTIONS = 9
LEVELS = 16  # of each colour channel
COLOUR_SHARE = 0.35  # of the response
RIDGE = 0.02  # of the mean power
GROWTH, GROWTH_LEAD = 1.04, 0.01  # the step in size that is tried, and how much better it must fit
MOST_TRIMMED = 0.2  # of a side, at each of its ends

_OFFSETS = np.arange(GRID) - GRID // 2
_SQUARED_DISTANCE = (_OFFSETS[:, None] ** 2 + _OFFSETS**2).astype(np.float32)
_PEAK = fft.rfft2(np.exp(-_SQUARED_DISTANCE / 2))
_TAPER = np.outer(*[np.hanning(GRID + 2)[1:-1].astype(np.float32)] * 2)
_FOCUS = np.exp(-((_SQUARED_DISTANCE / (0.62 * BOX) ** 2) ** 2))  # the filter learns the thing, and not its background
_CELLS = slice((GRID - BOX) // 2, (GRID + BOX) // 2)
_PIXELS = slice(CELL * _CELLS.start, CELL * _CELLS.stop)
_CELL_OF_PIXEL = (np.arange(SIDE) // CELL)[:, None] * GRID + np.arange(SIDE) // CELL
_MIDDLE = np.outer(*[np.hanning(CELL * BOX + 2)[1:-1]] * 2).ravel()


class Fit(NamedTuple):
    """How well the pixels in a box agree with what was learnt. Each is near 1 for the same thing, 0 for another."""

    shape: float
    colour: float


class Pyramid:
    """A frame, with reduced copies from which a large window is cut cheaply."""

    def __init__(self, image: Image.Image) -> None:
        self.size, self._reduced = np.array(image.size), cache(image.reduce)

    def window(self, box: np.ndarray) -> "Window":
        """The box and its surroundings, squashed to a square. Beyond the frame, its edge is repeated."""
        step = sides(box) / (CELL * BOX)
        start = centre(box) - step * SIDE / 2
        low = np.ceil(-start / step).clip(0, SIDE - 1).astype(int)
        high = np.floor((self.size - start) / step).clip(low + 1, SIDE).astype(int)
        factor = 2 ** int(np.log2(max(step.min(), 1)))
        source = (start + step * np.array([low, high])).clip(0, self.size) / factor
        inside = self._reduced(factor).resize(tuple(high - low), Image.Resampling.BILINEAR, tuple(source.ravel()))
        margins = [(low[1], SIDE - high[1]), (low[0], SIDE - high[0]), (0, 0)]
        return Window(np.pad(np.asarray(inside), margins, "edge"))


class Window:
    def __init__(self, pixels: np.ndarray) -> None:
        red, green, blue = np.moveaxis(pixels // (256 // LEVELS), -1, 0).astype(np.int16)
        self.colours = (red * LEVELS + green) * LEVELS + blue
        """(SIDE, SIDE): each pixel's bin."""
        planes = np.moveaxis(pixels, -1, 0).astype(np.float32, order="C")
        means = _cell_means(planes) / 128
        features = np.concatenate([_gradient_histograms(planes.mean(axis=0)), means - 0.7 * means.mean(axis=0)])
        self.features = features - features.mean(axis=(1, 2), keepdims=True)
        """(channels, GRID, GRID)"""


class CorrelationFilter:
    def __init__(self, window: Window) -> None:
        self._template, self._power, self._inside, self._outside = _statistics(window)
        self._usual_colour = self._colour(window)

    def learn(self, window: Window, rate: float) -> None:
        learnt = self._template, self._power, self._inside, self._outside
        for old, new in zip(learnt, _statistics(window), strict=True):
            old += rate * (new - old)
        self._usual_colour += rate * (self._colour(window) - self._usual_colour)

    def locate(self, frame: Pyramid, expected: np.ndarray, reach: float) -> np.ndarray:
        """The box moved onto the thing. `reach` is how far off it may be expected to lie, as a share of its sides."""
        window = frame.window(expected)
        matched = (fft.rfft2(self._template * _FOCUS).conj() * fft.rfft2(window.features * _TAPER)).sum(axis=0)
        shape = fft.irfft2(_PEAK * matched / (self._power + RIDGE * self._power.mean() + TINY))
        colour = ndimage.uniform_filter(_cell_means(self._foreground(window)), BOX - 1)
        response = (1 - COLOUR_SHARE) * shape + COLOUR_SHARE * colour
        shift = _summit(response * np.exp(-_SQUARED_DISTANCE / (2 * (reach * BOX) ** 2))) - GRID // 2
        return expected + np.tile(shift / BOX * sides(expected), 2)

    def resized(self, frame: Pyramid, box: np.ndarray, direction: int) -> tuple[np.ndarray, Window]:
        """The box, or one that is a step larger (direction 1) or smaller (-1) if that fits better."""
        other = grown(box, sides(box) * (GROWTH**direction - 1))
        window, rival = frame.window(box), frame.window(other)
        return (other, rival) if self._shape(rival) > self._shape(window) + GROWTH_LEAD else (box, window)

    def fit(self, window: Window) -> Fit:
        return Fit(self._shape(window), self._colour(window) / (self._usual_colour + TINY))

    def trimmed(self, window: Window, box: np.ndarray) -> np.ndarray:
        """Without the margins that have only the colours of the surroundings."""
        is_thing = ndimage.uniform_filter(self._foreground(window), 2)[_PIXELS, _PIXELS] > 0.5
        filled = np.array([is_thing.mean(axis=0), is_thing.mean(axis=1)])
        is_filled = filled > 0.25 * filled.max(axis=1, keepdims=True)
        margins = np.concatenate([is_filled.argmax(axis=1), -is_filled[:, ::-1].argmax(axis=1)]) / (CELL * BOX)
        return box + margins.clip(-MOST_TRIMMED, MOST_TRIMMED) * np.tile(sides(box), 2)

    def _shape(self, window: Window) -> float:
        """The correlation within the box."""
        first, second = (each[:, _CELLS, _CELLS] for each in (self._template, window.features))
        first, second = (each - each.mean(axis=(1, 2), keepdims=True) for each in (first, second))
        return float((first * second).sum() / (np.sqrt((first**2).sum() * (second**2).sum()) + TINY))

    def _colour(self, window: Window) -> float:
        return float(np.average(self._foreground(window)[_PIXELS, _PIXELS].ravel(), weights=_MIDDLE))

    def _foreground(self, window: Window) -> np.ndarray:
        """For each pixel, the chance that its colour belongs to the thing."""
        return (self._inside / (self._inside + self._outside + 1e-4))[window.colours]


def _statistics(window: Window) -> tuple[np.ndarray, ...]:
    """The features, their power spectrum, and the histograms of colours inside and outside the box."""
    power = (np.abs(fft.rfft2(window.features * _TAPER)) ** 2).sum(axis=0)
    inside = window.colours[_PIXELS, _PIXELS].ravel()
    outside = np.bincount(window.colours.ravel(), minlength=LEVELS**3) - np.bincount(inside, minlength=LEVELS**3)
    counts = np.bincount(inside, _MIDDLE, LEVELS**3), outside
    return window.features.copy(), power, *((each / each.sum()).astype(np.float32) for each in counts)


def _gradient_histograms(grey: np.ndarray) -> np.ndarray:
    """(DIRECTIONS, GRID, GRID), relative to the contrast nearby."""
    down, right = np.gradient(grey)
    strength, angle = np.sqrt(down**2 + right**2), (np.arctan2(down, right) / np.pi + 1) * DIRECTIONS
    bins = (angle + 0.5).astype(np.int32) % DIRECTIONS * GRID**2 + _CELL_OF_PIXEL
    sums = np.bincount(bins.ravel(), strength.ravel(), DIRECTIONS * GRID**2).astype(np.float32)
    histograms = ndimage.convolve1d(sums.reshape(DIRECTIONS, GRID, GRID), [0.25, 0.5, 0.25], axis=0, mode="wrap")
    histograms = ndimage.gaussian_filter(histograms, 0.6, axes=(1, 2), radius=1)
    contrast = np.sqrt(ndimage.uniform_filter((histograms**2).sum(axis=0), 5) + CELL**4)
    return np.minimum(histograms / contrast, 0.8)


def _cell_means(planes: np.ndarray) -> np.ndarray:
    rows = np.sum([planes[..., offset::CELL, :] for offset in range(CELL)], axis=0)
    return np.sum([rows[..., offset::CELL] for offset in range(CELL)], axis=0) / CELL**2


def _summit(response: np.ndarray) -> np.ndarray:
    """(x, y) of the highest point, between cells by a parabola."""
    row, column = np.add(np.unravel_index(response[1:-1, 1:-1].argmax(), (GRID - 2, GRID - 2)), 1)
    before, top, after = np.array([response[row, column - 1 : column + 2], response[row - 1 : row + 2, column]]).T
    return np.array([column, row]) + ((after - before) / (2 * (2 * top - before - after) + TINY)).clip(-0.5, 0.5)
