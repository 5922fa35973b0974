"""Masks for boxes of one photo."""

from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from deixis.encoders.sam2.model import Encoded, Sam2
from deixis.encoders.sam2.spec import CELL
from deixis.masks.mask import Mask, Patch
from deixis.media.photos import Photo, PhotoSource, read_photo
from deixis.vision.image_encoder import Channels

WORKING_PIXELS = 4_000_000  # a larger photo is read at a reduced size that keeps this many
BLOCK = 4  # cells; each side of the encoded photo is a multiple of this
BLOCKS = 48  # in all: 512 x 384 pixels
MARGIN = 5  # cells that the decoder sees around a box
SMALL = 4  # cells; a thing that is shorter than this gets a crop of its own
CROP = (128, 96)  # pixels that are encoded, the longer side along the thing
CONTEXT, SMALLEST_CROP = 1.8, 24  # a crop's side over the thing's, and its least in the photo's pixels
SLACK = 0.05  # how far a mask may pass a box that is not exact, as a share of its sides
OFFSET, CROP_OFFSET = 0.5, 1.25  # added to the logits, since at these sizes the model leaves out a thing's rim
SURE = 2  # a logit


class Segmenter:
    """The photo is encoded once, when the first thing that is not small needs it. No mask depends on another."""

    def __init__(self, model: Sam2, photo: Photo) -> None:
        self._model, self.image, self.size = model, photo.image, np.array([photo.width, photo.height])
        shorter = max(round((BLOCKS * self.size.min() / self.size.max()) ** 0.5), 2)
        self._cells = BLOCK * np.where(self.size == self.size.min(), shorter, round(BLOCKS / shorter))

    @classmethod
    def reading(cls, model: Sam2, source: PhotoSource, channels: Channels = "rgb") -> Self:
        return cls(model, read_photo(source, channels=channels, min_pixels=WORKING_PIXELS))

    def mask(self, xyxy: ArrayLike, *, is_exact: bool) -> Mask:
        """Never empty. An exact box, such as a caller's, bounds the mask. A found one may have missed a little."""
        box = np.reshape(xyxy, (2, 2)).clip(0, self.size)
        sides, slack = box[1] - box[0], 0 if is_exact else SLACK
        is_small = (sides / self.size * self._cells).max() < SMALL
        encoded, start, size = self._crop(box) if is_small else (self._whole, np.zeros(2), self.size)

        def in_cells(points: np.ndarray) -> np.ndarray:
            return (points - start) / size * encoded.size

        low = np.rint(box[0] - slack * sides).clip(0, self.size - 1)
        bounds = np.array([low, np.rint(box[1] + slack * sides).clip(low + 1, self.size)])
        near, far = corners = in_cells(bounds)
        window = np.array([np.floor(near) - MARGIN, np.ceil(far) + MARGIN]).clip(0, encoded.size).astype(int)
        guesses = self._model.decode(encoded, in_cells(box), window.ravel())
        guesses = _cut(guesses, (corners - window[0]) / (window[1] - window[0]), bounds[1] - bounds[0])
        logits = _blended(guesses) + (CROP_OFFSET if is_small else OFFSET)
        if logits.max() < 1:  # the model sees nothing there, so take the likelier half
            logits += 0.5 - np.median(logits)
        logits = -_without_specks(-_without_specks(logits))  # turned over, its specks are pinholes
        x1, y1, x2, y2 = map(int, bounds.ravel())
        return Mask(int(self.size[0]), int(self.size[1]), (Patch.of(logits, (x1, y1, x2, y2)),))

    @cached_property
    def _whole(self) -> Encoded:
        return self._model.encode(self._picture(np.zeros(2), self.size, CELL * self._cells))

    def _crop(self, box: np.ndarray) -> tuple[Encoded, np.ndarray, np.ndarray]:
        """With its corner and size in the photo. A thin thing is made half as thin."""
        sides = box[1] - box[0]
        size = np.minimum(np.maximum(CONTEXT * np.sqrt(sides * sides.max()), SMALLEST_CROP), self.size)
        start = (box.mean(axis=0) - size / 2).clip(0, self.size - size)
        picture = self._picture(start, size, np.array(CROP if sides[0] > sides[1] else CROP[::-1]))
        return self._model.encode(picture, is_crop=True), start, size

    def _picture(self, start: np.ndarray, size: np.ndarray, pixels: np.ndarray) -> Image.Image:
        source = (np.array([start, start + size]) / self.size).clip(0, 1) * self.image.size
        return self.image.resize(tuple(pixels), Image.Resampling.BICUBIC, tuple(source.ravel()), reducing_gap=2)


def _cut(guesses: np.ndarray, shares: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """The part between two corners, twice as fine so that resampling blurs little, but no finer than its pixels."""
    source = shares.clip(0, 1) * guesses.shape[:0:-1]
    size = np.minimum(np.ceil(2 * (source[1] - source[0])) + 1, pixels).astype(int)
    images = map(Image.fromarray, guesses)
    return np.array([each.resize(tuple(size), Image.Resampling.BICUBIC, tuple(source.ravel())) for each in images])


def _blended(guesses: np.ndarray) -> np.ndarray:
    """Their mean is better than any one. A guess counts the more, the less its outline depends on the threshold."""
    stability = ((guesses > 1).sum(axis=(1, 2)) + 1) / ((guesses > -1).sum(axis=(1, 2)) + 10)
    return np.average(guesses, axis=0, weights=stability**4)


def _without_specks(logits: np.ndarray) -> np.ndarray:
    """Drops each piece of which the model is nowhere sure, unless it is sure of none."""
    inside, near, count = logits > 0, logits >= min(SURE, logits.max() / 2), -1
    while count != (count := int(np.count_nonzero(near))):
        near &= inside
        near[1:] |= near[:-1]
        near[:-1] |= near[1:]
        near[:, 1:] |= near[:, :-1]
        near[:, :-1] |= near[:, 1:]
    return np.where(near, logits, np.minimum(logits, -1))  # well below 0, or enlarging would bring specks back
