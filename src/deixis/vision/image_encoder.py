"""From a photo to its scene."""

import io
from pathlib import Path
from typing import Literal

import numpy as np

from deixis.encoders.colours import ColourEncoder
from deixis.encoders.groups import BASE_GROUPS
from deixis.encoders.owlvit.detector import Detector
from deixis.encoders.owlvit.spec import FINGERPRINT
from deixis.encoders.owlvit.vision_tower import VisionTower, fit_to_grid
from deixis.encoders.regions import Encoder, PreparedPhoto
from deixis.encoders.siglip2 import spec as siglip2
from deixis.encoders.siglip2.towers import Siglip2
from deixis.media.photos import PhotoSource, read_photo
from deixis.runtime import Runtime
from deixis.storage import SHIPPED, fingerprint
from deixis.vision.blankness import is_blank
from deixis.vision.given_boxes import GivenBoxes, checked_boxes
from deixis.vision.scene import Scene

Quality = Literal["fast", "standard", "high"]
Channels = Literal["rgb", "bgr"]

GRID_PATCHES = {"fast": 192, "high": 576}
PATCHES = GRID_PATCHES | {"standard": GRID_PATCHES["fast"]}
REGION_HEAD = SHIPPED / "regions.onnx"
# Raise this with any change to how regions are chosen or described.
RECIPE = 1


def scene_fingerprint() -> str:
    """Of how scenes are made. Only caches and unfinished runs depend on it; what users store names feature groups."""
    return fingerprint(FINGERPRINT, RECIPE, GRID_PATCHES, REGION_HEAD)


class ImageEncoder:
    def __init__(self, backbone: Path, runtime: Runtime, quality: Quality, second: Siglip2 | None = None) -> None:
        self.quality, self.precision, self.second = quality, runtime.precision, second
        self.groups = (*BASE_GROUPS, *siglip2.SECOND_GROUPS) if second else BASE_GROUPS
        self.fingerprint = fingerprint(scene_fingerprint(), siglip2.FINGERPRINT) if second else scene_fingerprint()
        self._tower = VisionTower(backbone, runtime)
        self._detector = Detector(REGION_HEAD, runtime)

    def see(self, source: PhotoSource, *, boxes: GivenBoxes | None = None, channels: Channels = "rgb") -> Scene:
        return self.encode(self.prepare(source, channels=channels), boxes=boxes)

    def prepare(self, source: PhotoSource, *, channels: Channels = "rgb") -> PreparedPhoto:
        """All the work that needs no network, so that another thread can do it meanwhile."""
        photo = read_photo(source, channels=channels, min_pixels=PATCHES[self.quality] * 1000)
        image, preview = fit_to_grid(photo.image, PATCHES[self.quality]), io.BytesIO()
        image.save(preview, "JPEG", quality=75)
        return PreparedPhoto(
            photo.image, image, photo.width, photo.height, is_blank(photo.image), photo.name, preview.getvalue()
        )

    def encode(self, photo: PreparedPhoto, *, boxes: GivenBoxes | None = None) -> Scene:
        frame = np.array([photo.width, photo.height] * 2)
        xyxy = None if boxes is None else checked_boxes(boxes, frame)
        predictions = self._tower.predict(photo.image)
        if xyxy is None:
            regions = self._detector.find(predictions, frame, always_kept=PATCHES[self.quality] // 2)
        else:
            regions = self._detector.describe(predictions, frame, xyxy)
        shares = (regions.xyxy / frame).clip(0, 1).astype(np.float32)
        encoders: list[Encoder] = [ColourEncoder(), self.second] if self.second else [ColourEncoder()]
        columns = regions.columns()
        for encoder in encoders:
            columns |= {group.name: values for group, values in encoder.encode(photo, shares).items()}
        return Scene.from_columns(
            columns,
            self.groups,
            width=photo.width,
            height=photo.height,
            fingerprint=self.fingerprint,
            quality=self.quality,
            given_boxes=xyxy is not None,
            blank=photo.blank,
            name=photo.name,
            preview=photo.preview,
        )
