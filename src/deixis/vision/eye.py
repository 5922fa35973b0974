"""From a photo to its scene."""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from deixis.backbone import cache
from deixis.backbone.vision import VisionTower, fit_to_grid
from deixis.errors import DeixisError
from deixis.photos import PhotoSource, read_photo
from deixis.runtime import Runtime
from deixis.storage import SHIPPED, fingerprint
from deixis.vision.blankness import is_blank
from deixis.vision.regions import RegionFinder
from deixis.vision.scene import Scene

Quality = Literal["fast", "high"]
Channels = Literal["rgb", "bgr"]

PATCHES = {"fast": 192, "high": 576}
MAX_GIVEN_BOXES = 500
REGION_HEAD = SHIPPED / "regions.onnx"
# Raise this with any change to how regions are chosen or described.
RECIPE = 1


def scene_fingerprint() -> str:
    return fingerprint(cache.FINGERPRINT, RECIPE, PATCHES, REGION_HEAD)


@dataclass(frozen=True)
class Prepared:
    """A decoded photo, at the backbone's size. `width` and `height` are those of the upright original."""

    image: Image.Image
    width: int
    height: int
    blank: bool
    name: str | None
    preview: bytes


class Eye:
    def __init__(self, backbone: Path, runtime: Runtime, quality: Quality) -> None:
        self.quality, self.precision = quality, runtime.precision
        self.fingerprint = scene_fingerprint()
        self._tower = VisionTower(backbone, runtime)
        self._finder = RegionFinder(REGION_HEAD, runtime)

    def see(self, source: PhotoSource, *, boxes: ArrayLike | None = None, channels: Channels = "rgb") -> Scene:
        return self.look(self.prepare(source, channels=channels), boxes=boxes)

    def prepare(self, source: PhotoSource, *, channels: Channels = "rgb") -> Prepared:
        """All the work that needs no network, so that another thread can do it meanwhile."""
        photo = read_photo(source, channels=channels, min_pixels=PATCHES[self.quality] * 1000)
        image, preview = fit_to_grid(photo.image, PATCHES[self.quality]), io.BytesIO()
        image.save(preview, "JPEG", quality=75)
        return Prepared(image, photo.width, photo.height, is_blank(photo.image), photo.name, preview.getvalue())

    def look(self, photo: Prepared, *, boxes: ArrayLike | None = None) -> Scene:
        frame = np.array([photo.width, photo.height] * 2)
        xyxy = None if boxes is None else _checked(boxes, frame)
        seen = self._tower.predict(photo.image)
        if xyxy is None:
            regions = self._finder.find(seen, photo.image, frame, always_kept=PATCHES[self.quality] // 2)
        else:
            regions = self._finder.describe(seen, photo.image, frame, xyxy)
        return Scene(
            regions,
            photo.width,
            photo.height,
            self.fingerprint,
            self.quality,
            given_boxes=xyxy is not None,
            blank=photo.blank,
            name=photo.name,
            preview=photo.preview,
        )


def _checked(boxes: ArrayLike, frame: np.ndarray) -> np.ndarray:
    expected = "give rows of (x1, y1, x2, y2) in pixels of the upright photo"
    try:
        xyxy = np.asarray(boxes, np.float64)
    except (TypeError, ValueError) as error:
        raise DeixisError(f"boxes: not an array of numbers; {expected}.") from error
    if xyxy.size == 0:
        return xyxy.reshape(0, 4)
    if xyxy.ndim != 2 or xyxy.shape[1] != 4:
        raise DeixisError(f"boxes: the shape is {xyxy.shape}; {expected}.")
    if len(xyxy) > MAX_GIVEN_BOXES:
        raise DeixisError(f"boxes: {len(xyxy)} is over the limit of {MAX_GIVEN_BOXES}; give the best ones.")
    visible = xyxy.clip(0, frame)
    unusable = ~(np.isfinite(xyxy).all(axis=1) & (visible[:, 2:] > visible[:, :2]).all(axis=1))
    if unusable.any():
        row = unusable.argmax()
        raise DeixisError(
            f"boxes: row {row}, {xyxy[row].tolist()}, covers none of the {frame[0]}x{frame[1]} photo; {expected}."
        )
    if xyxy.max() <= 1 < frame.min():
        raise DeixisError(f"boxes: every value is at most 1, so they look like shares of the frame; {expected}.")
    return xyxy
