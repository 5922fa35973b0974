"""Scenes that carry another model's features for their regions."""

from dataclasses import dataclass

import numpy as np

from deixis.errors import DeixisError
from deixis.vision.scene import Scene


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SceneWithFeatures(Scene):
    features: np.ndarray
    """(regions, any width). Labels, colours and evidence still come from the photo."""


def check_features(scene: Scene, width: int) -> None:
    """`width` is what the weights were trained on; 0 stands for the backbone's own features."""
    own = scene.features.shape[1] if isinstance(scene, SceneWithFeatures) else 0
    if own != width:
        trained_on = f"precomputed features of width {width}" if width else "the backbone's own features"
        raise DeixisError(f"{scene}: these weights were trained on {trained_on}; give the same --features as then.")
