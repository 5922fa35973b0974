"""What the finder learns from."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from deixis.vision.scene import Scene

NO_BOXES = np.zeros((0, 4), np.float32)

SceneSource = Callable[[], Scene]
"""Reads or builds a scene when it is needed."""


@dataclass(frozen=True, slots=True)
class Case:
    """A text, a scene and the right answer. Boxes (n, 4) are shares of the frame; none means "not there"."""

    scene: SceneSource
    text: str
    boxes: np.ndarray = field(default_factory=lambda: NO_BOXES)
    merged: bool = False
    """Whether the boxes are meant together. Otherwise any one of them is right."""
    category: str | None = None
    peers: np.ndarray | None = None
    """Every annotated thing of the subject's kind, where the annotation is complete."""
    synthetic: bool = False
    """Whether the scene has no photo behind it, so that its appearance says nothing about the text."""
    rehearsed: bool = False
    """Whether the case has no label, and serves to keep the answer that the finder already gives."""


@dataclass(frozen=True, slots=True)
class Layout:
    """A scene with its things. Boxes (n, 4) are shares of the frame."""

    scene: SceneSource
    boxes: np.ndarray
    categories: tuple[str, ...]

    def boxes_of(self, category: str | None) -> np.ndarray:
        return self.boxes[[own == category for own in self.categories]]
