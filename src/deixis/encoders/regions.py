"""Regions and their named groups of features: what every encoder gives."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from PIL import Image

# What the detector says of each region: the type, and the shape for one region.
DETECTION = {
    "xyxy": (np.float64, (4,)),
    "label": (np.int16, ()),
    "label_logit": (np.float32, ()),
    "objectness": (np.float32, ()),
}


@dataclass(frozen=True)
class FeatureGroup:
    """One kind of vector. Stored vectors serve a model only if their group is equal to the one that it needs."""

    name: str
    width: int
    space: str
    """Names the encoder and the pooling. How regions are chosen is no part of it."""
    dtype: str = "float16"
    step: float | None = None
    """Values are rounded to whole steps, so that an index holds each in a byte and loses nothing."""
    of_photo: bool = False
    """Whether there is one vector for the whole photo, not one for each region."""

    def in_steps(self, values: np.ndarray) -> np.ndarray:
        return np.rint(values.astype(np.float32) / np.float32(self.step)).clip(-127, 127).astype(np.int8)

    def rounded(self, values: np.ndarray) -> np.ndarray:
        return self.in_steps(values) * np.float32(self.step)


Features = Mapping[FeatureGroup, np.ndarray]


@dataclass(frozen=True)
class PreparedPhoto:
    """`width` and `height` are those of the upright original."""

    decoded: Image.Image  # upright, and reduced if it was large
    image: Image.Image  # at the backbone's size
    width: int
    height: int
    blank: bool
    name: str | None
    preview: bytes


@dataclass(frozen=True, eq=False)
class Regions:
    """Read-only arrays with one row for each region. `regions[group]` gives a group's features."""

    xyxy: np.ndarray  # pixels of the upright photo
    label: np.ndarray  # into the detector's labels
    label_logit: np.ndarray
    objectness: np.ndarray  # the logit that the box fits some object well
    features: Features

    def __post_init__(self) -> None:
        count = len(self.xyxy)
        for name, (dtype, shape) in DETECTION.items():
            object.__setattr__(self, name, frozen(getattr(self, name), dtype, (count, *shape)))
        features = {group: frozen(rows, group.dtype, (count, group.width)) for group, rows in self.features.items()}
        object.__setattr__(self, "features", features)

    def __len__(self) -> int:
        return len(self.xyxy)

    def __getitem__(self, group: FeatureGroup) -> np.ndarray:
        return self.features[group]

    def columns(self) -> dict[str, np.ndarray]:
        return {name: getattr(self, name) for name in DETECTION} | {group.name: self[group] for group in self.features}

    def where(self, kept: np.ndarray) -> Self:
        """By a mask or by indices."""
        return self.from_columns({name: column[kept] for name, column in self.columns().items()}, self.features)

    @classmethod
    def joined(cls, several: Sequence["Regions"]) -> Self:
        columns = [each.columns() for each in several]
        return cls.from_columns(
            {name: np.concatenate([x[name] for x in columns]) for name in columns[0]}, several[0].features
        )

    @classmethod
    def from_columns(cls, columns: Mapping[str, np.ndarray], groups: Iterable[FeatureGroup]) -> Self:
        features = {group: columns[group.name] for group in groups if not group.of_photo}
        return cls(**{name: columns[name] for name in DETECTION}, features=features)


def frozen(values: np.ndarray, dtype: type | str, shape: tuple[int, ...]) -> np.ndarray:
    """A read-only copy."""
    array: np.ndarray = np.array(values, dtype)
    if array.shape != shape or not np.isfinite(array).all():
        raise ValueError(f"an array of shape {array.shape} is not {shape} finite numbers")
    array.flags.writeable = False
    return array
