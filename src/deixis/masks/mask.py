"""A mask as the model's coarse logits. They take a few kilobytes, and give a smooth outline at any size."""

import base64
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from PIL import Image

from deixis.boxes import enclosing

PixelBox = tuple[int, int, int, int]

LEVELS = 8  # bytes' steps for each unit of a logit
OUTSIDE = -128.0  # in those steps
STRIP_PIXELS = 2_000_000  # expanded at once, as floats


class Patch(NamedTuple):
    """Signed bytes in rows of `columns`, stretched over a box. The mask is where they are not negative."""

    xyxy: PixelBox
    columns: int
    levels: bytes

    @classmethod
    def of(cls, logits: np.ndarray, xyxy: PixelBox) -> Self:
        return cls(xyxy, logits.shape[1], np.floor(logits * LEVELS).clip(-128, 127).astype(np.int8).tobytes())

    def image(self) -> Image.Image:
        return Image.fromarray(np.frombuffer(self.levels, np.int8).reshape(-1, self.columns) + np.float32(0.5))


@dataclass(frozen=True, repr=False)
class Mask:
    """The union of its patches, in an upright photo of this size."""

    width: int
    height: int
    patches: tuple[Patch, ...]

    def __repr__(self) -> str:
        return f"Mask({self.width}x{self.height}, within {self.extent})"

    @classmethod
    def union(cls, masks: Iterable["Mask"]) -> Self:
        """Of one or more."""
        masks = list(masks)
        return cls(masks[0].width, masks[0].height, tuple(patch for mask in masks for patch in mask.patches))

    @property
    def extent(self) -> PixelBox:
        """A box that holds all of the mask."""
        x1, y1, x2, y2 = enclosing(np.array([patch.xyxy for patch in self.patches])).tolist()
        return x1, y1, x2, y2

    @property
    def xyxy(self) -> tuple[float, float, float, float]:
        """The tightest such box."""
        x1, y1, x2, y2 = map(float, self.cropped()[1])
        return x1, y1, x2, y2

    def to_array(self) -> np.ndarray:
        """Booleans (height, width)."""
        array, (x1, y1, x2, y2) = np.zeros((self.height, self.width), bool), self.extent
        self._fill(array[y1:y2, x1:x2])
        return array

    def cropped(self) -> tuple[np.ndarray, PixelBox]:
        """Booleans over the mask's own box, and that box."""
        x1, y1, x2, y2 = self.extent
        self._fill(array := np.empty((y2 - y1, x2 - x1), bool))
        columns, rows = (np.flatnonzero(array.any(axis)) for axis in (0, 1))
        left, top, right, bottom = map(int, (columns[0], rows[0], columns[-1] + 1, rows[-1] + 1))
        return array[top:bottom, left:right], (x1 + left, y1 + top, x1 + right, y1 + bottom)

    def levels(self, box: PixelBox, scale: float = 1) -> np.ndarray:
        """Floats for the pixels of a box, in the photo at that scale. They are positive in the mask."""
        levels = np.full((box[3] - box[1], box[2] - box[0]), OUTSIDE, np.float32)
        for patch in self.patches:
            start, end = np.rint(np.multiply(patch.xyxy, scale)).astype(int).reshape(2, 2)
            low, high = np.maximum(start, box[:2]), np.minimum(end, box[2:])
            if (low < high).all():
                image, (left, top), (right, bottom) = patch.image(), low - box[:2], high - box[:2]
                source = (np.array([low, high]) - start) / (end - start) * image.size
                part = image.resize(tuple(high - low), Image.Resampling.BICUBIC, tuple(source.ravel()))
                np.maximum(place := levels[top:bottom, left:right], np.asarray(part), out=place)
        return levels

    def to_stored(self) -> list:
        """For JSON."""
        pack = [(*patch[:2], base64.b64encode(zlib.compress(patch.levels)).decode()) for patch in self.patches]
        return [self.width, self.height, pack]

    @classmethod
    def from_stored(cls, stored: list) -> Self:
        width, height, packed = stored
        patches = (
            Patch(tuple(xyxy), columns, zlib.decompress(base64.b64decode(text))) for xyxy, columns, text in packed
        )
        return cls(width, height, tuple(patches))

    def _fill(self, array: np.ndarray) -> None:
        top = self.extent[1]
        for strip in strips(self.extent):
            array[strip[1] - top : strip[3] - top] = self.levels(strip) > 0


def strips(box: Iterable[int]) -> Iterator[PixelBox]:
    """The box, some rows at a time."""
    x1, y1, x2, y2 = box
    step = max(STRIP_PIXELS // max(x2 - x1, 1), 1)
    return ((x1, top, x2, min(top + step, y2)) for top in range(y1, y2, step))
