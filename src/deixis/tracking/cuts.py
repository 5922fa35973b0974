"""Tells where a video cuts to another scene."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image
from scipy import ndimage

from deixis.boxes import TINY

THUMBNAIL = (48, 32)
FLAT = 4  # levels of 255: the deviation of a frame that shows nothing
CHANGE = 10  # levels by which half of the pixels change at a cut
SAME_SCENE = 0.45  # a correlation
PAN = 6  # pixels of the thumbnail


class CutDetector:
    """A pan, a flash and a moving thing are no cuts. Nor is a blank frame: the one after it decides."""

    def __init__(self) -> None:
        self._last: np.ndarray | None = None
        self._size: tuple[int, int] | None = None

    def is_cut(self, image: Image.Image) -> bool:
        """For each frame in turn. The first is a cut, and so is one of another size."""
        if is_resized := image.size != self._size:
            self._last, self._size = None, image.size
        now = np.asarray(image.resize(THUMBNAIL, Image.Resampling.BOX, reducing_gap=2), np.float32)
        if now.std(axis=(0, 1)).max() < FLAT:
            return is_resized
        last, self._last = self._last, now
        if last is None:
            return is_resized
        return bool(np.median(np.abs(now - last).max(axis=2)) > CHANGE and _correlation(last, now) < SAME_SCENE)


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    """Of their detail, at the best shift. Broad areas such as sky and ground are alike in most scenes."""
    greys = first.mean(axis=2), second.mean(axis=2)
    first, second = (ndimage.gaussian_filter(each, 0.7) - ndimage.gaussian_filter(each, 4) for each in greys)
    middle = second[PAN:-PAN, PAN:-PAN]
    shifted = sliding_window_view(first, middle.shape)
    norms = np.sqrt((shifted**2).sum(axis=(2, 3)) * (middle**2).sum())
    return float(((shifted * middle).sum(axis=(2, 3)) / (norms + TINY)).max())
