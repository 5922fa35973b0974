"""From a photo to its scene."""

import io
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np
from PIL import Image

from deixis.encoders.colours import ColourEncoder
from deixis.encoders.owlvit.detector import Detector
from deixis.encoders.owlvit.spec import FINGERPRINT
from deixis.encoders.owlvit.vision_tower import VisionTower, fit_to_grid
from deixis.encoders.regions import Encoder
from deixis.media.photos import PhotoSource, read_photo
from deixis.runtime import Runtime
from deixis.storage import SHIPPED, fingerprint
from deixis.vision.blankness import is_blank
from deixis.vision.given_boxes import GivenBoxes, checked_boxes
from deixis.vision.scene import Scene

Quality = Literal["fast", "high"]
Channels = Literal["rgb", "bgr"]

PATCHES = {"fast": 192, "high": 576}
REGION_HEAD = SHIPPED / "regions.onnx"
# Raise this with any change to how regions are chosen or described.
RECIPE = 1


def scene_fingerprint() -> str:
    """Of how scenes are made. Only caches and unfinished runs depend on it; what users store names feature groups."""
    return fingerprint(FINGERPRINT, RECIPE, PATCHES, REGION_HEAD)


@dataclass(frozen=True)
class PreparedPhoto:
    """A decoded photo, at the backbone's size. `width` and `height` are those of the upright original."""

    image: Image.Image
    width: int
    height: int
    blank: bool
    name: str | None
    preview: bytes


class ImageEncoder:
    def __init__(self, backbone: Path, runtime: Runtime, quality: Quality) -> None:
        self.quality, self.precision = quality, runtime.precision
        self.fingerprint = scene_fingerprint()
        self._tower = VisionTower(backbone, runtime)
        self._detector = Detector(REGION_HEAD, runtime)
        self._encoders: list[Encoder] = [ColourEncoder()]

    def see(self, source: PhotoSource, *, boxes: GivenBoxes | None = None, channels: Channels = "rgb") -> Scene:
        return self.encode(self.prepare(source, channels=channels), boxes=boxes)

    def prepare(self, source: PhotoSource, *, channels: Channels = "rgb") -> PreparedPhoto:
        """All the work that needs no network, so that another thread can do it meanwhile."""
        photo = read_photo(source, channels=channels, min_pixels=PATCHES[self.quality] * 1000)
        image, preview = fit_to_grid(photo.image, PATCHES[self.quality]), io.BytesIO()
        image.save(preview, "JPEG", quality=75)
        return PreparedPhoto(image, photo.width, photo.height, is_blank(photo.image), photo.name, preview.getvalue())

    def encode(self, photo: PreparedPhoto, *, boxes: GivenBoxes | None = None) -> Scene:
        frame = np.array([photo.width, photo.height] * 2)
        xyxy = None if boxes is None else checked_boxes(boxes, frame)
        predictions = self._tower.predict(photo.image)
        if xyxy is None:
            regions = self._detector.find(predictions, frame, always_kept=PATCHES[self.quality] // 2)
        else:
            regions = self._detector.describe(predictions, frame, xyxy)
        shares = (regions.xyxy / frame).clip(0, 1).astype(np.float32)
        for encoder in self._encoders:
            regions = replace(regions, features={**regions.features, **encoder.encode(photo.image, shares)})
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
