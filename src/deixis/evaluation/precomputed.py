"""Scenes whose boxes and visual features another model computed, for comparisons like for like."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from deixis.boxes import is_visible
from deixis.datasets import Example
from deixis.datasets.features import RegionFeatures, read_features
from deixis.encoders.groups import precomputed_group
from deixis.errors import DeixisError
from deixis.grounding.weights import DEFAULT, Weights
from deixis.vision.box_sources import BoxSource, Size
from deixis.vision.image_encoder import ImageEncoder
from deixis.vision.scene import Scene
from deixis.vision.scene_cache import StoredScene, existing_photos


class Precomputed(BoxSource):
    name = "precomputed"

    def __init__(self, path: Path, examples: Sequence[Example]) -> None:
        self._features = read_features(path)
        self._ids = {each.image: each.image_id for each in examples if each.image}
        if missing := [image_id for image_id in self._ids.values() if image_id not in self._features]:
            raise DeixisError(f"{path}: lacks {len(missing):,} photos, such as image_id {missing[0]}; compute theirs.")

    def regions(self, photo: Path) -> RegionFeatures:
        boxes, features, size = self._features[self._ids[photo]]
        has_area = is_visible(boxes, size * 2)
        return RegionFeatures(boxes[has_area], features[has_area], size)

    def boxes(self, photo: Path) -> np.ndarray:
        return self.regions(photo).boxes

    def frame(self, photo: Path) -> Size:
        return self.regions(photo).size


class _StoredWithFeatures(StoredScene):
    def __init__(self, encoder: ImageEncoder, photo: Path, source: Precomputed) -> None:
        super().__init__(encoder, photo, source)
        self._precomputed = source

    def __call__(self) -> Scene:
        scene, features = super().__call__(), self._precomputed.regions(self._photo).features
        groups = {**scene.regions.features, precomputed_group(features.shape[1]): features}
        return replace(scene, regions=replace(scene.regions, features=groups))


def scenes_with_features(encoder: ImageEncoder, examples: Sequence[Example], path: Path) -> Mapping[Path, StoredScene]:
    source = Precomputed(path, examples)
    photos = existing_photos(each.image for each in examples if each.image)
    return {photo: _StoredWithFeatures(encoder, photo, source) for photo in photos}


def checked_feature_width(features: Path | None, weights: Weights | None) -> int:
    """0 without features. Weights that were trained on another width are refused."""
    width = next(iter(read_features(features).values())).features.shape[1] if features else 0
    if weights and (trained := weights.network.features) != width:
        name = "the shipped model" if weights.folder == DEFAULT else weights.folder
        way_out = f"give --features of width {trained}" if trained else "leave out --features"
        raise DeixisError(f"{name}: was trained on other features; {way_out}.")
    return width
