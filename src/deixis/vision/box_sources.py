"""Where a scene's boxes come from, when they are not deixis's own regions."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from deixis.boxes import is_visible
from deixis.vision.given_boxes import GivenBoxes

Size = tuple[int, int]


class BoxSource(ABC):
    """Subclass it with a `name` and `boxes`. It is asked once for each photo in a run."""

    name: str
    """What the setting is called in scores and predictions."""
    joins_detected = False
    """Whether the boxes are added to deixis's own regions, rather than taking their place."""

    @abstractmethod
    def boxes(self, photo: Path) -> GivenBoxes:
        """Rows of (x1, y1, x2, y2), or a `supervision.Detections`."""

    def frame(self, photo: Path) -> Size | None:
        """Width and height of the frame that the boxes are in. None means the upright photo's own pixels."""
        return None


class KnownBoxes(BoxSource):
    """Boxes that are at hand, such as ground truth: for each photo, its corners (n, 4) and their frame."""

    def __init__(self, name: str, known: Mapping[Path, tuple[np.ndarray, Size]], joins_detected: bool = False) -> None:
        self.name, self._known, self.joins_detected = name, known, joins_detected

    def boxes(self, photo: Path) -> np.ndarray:
        xyxy, size = self._known[photo]
        return xyxy[is_visible(xyxy, size * 2)]  # COCO has a few boxes without area

    def frame(self, photo: Path) -> Size:
        return self._known[photo][1]
