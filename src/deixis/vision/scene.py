"""What deixis keeps of a photo. It depends on no text."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from deixis.boxes import area
from deixis.encoders.colours import COLOURS, NAMES, name_shares
from deixis.encoders.groups import ZOOM, groups_in, listed
from deixis.encoders.owlvit.spec import LABELS
from deixis.encoders.regions import FeatureGroup, Features, Regions, frozen
from deixis.errors import DeixisError
from deixis.storage import Guard, among, marked
from deixis.versions import check_version

FORMAT = 2
CONTEXT = "context."
HEADER = ("width", "height", "fingerprint", "quality", "given_boxes", "blank", "name")


@dataclass(frozen=True, eq=False, repr=False)
class Scene:
    """A seen photo: its regions, each with a box, features, a label and a colour."""

    regions: Regions
    width: int
    height: int
    fingerprint: str
    """How the regions were made."""
    quality: str = "fast"
    given_boxes: bool = False
    """Whether the regions are the caller's own boxes, in the caller's order."""
    blank: bool = False
    """Whether the picture is one flat colour, or noise."""
    name: str | None = None
    preview: bytes = b""
    """A small JPEG of the photo, to draw answers on."""
    features: Features = field(default_factory=dict)
    """Those of the whole photo, each (1, width)."""
    context: Regions | None = None
    """With a caller's boxes, the detector's own regions. None is ever an answer, but one may show a person's hat."""

    def __post_init__(self) -> None:
        features = {group: frozen(row, group.dtype, (1, group.width)) for group, row in self.features.items()}
        object.__setattr__(self, "features", features)

    def __len__(self) -> int:
        return len(self.regions)

    def __repr__(self) -> str:
        return f"Scene({self.name!r}, {self.width}x{self.height}, {len(self)} regions)"

    @property
    def groups(self) -> tuple[FeatureGroup, ...]:
        return (*self.regions.features, *self.features)

    def columns(self) -> dict[str, np.ndarray]:
        return self.regions.columns() | {group.name: row for group, row in self.features.items()}

    @classmethod
    def from_columns(cls, columns: Mapping[str, np.ndarray], groups: Sequence[FeatureGroup], **header: Any) -> Self:
        features = {group: columns[group.name] for group in groups if group.of_photo}
        return cls(Regions.from_columns(columns, groups), features=features, **header)

    @cached_property
    def boxes(self) -> np.ndarray:
        """The regions' boxes (n, 4), as shares of the frame."""
        return (self.xyxy / self.frame).clip(0, 1).astype(np.float32)

    @property
    def with_context(self) -> "Scene":
        """Its own regions first."""
        return self._joined if self.context else self

    @cached_property
    def _joined(self) -> "Scene":
        assert self.context
        return replace(self, regions=Regions.joined([self.regions, self.context]), context=None)

    @cached_property
    def zooms(self) -> np.ndarray:
        """For each region, the photo's area over that of the tile in which it was seen; 1 for the whole photo."""
        return self.regions[ZOOM][:, 0].astype(np.float32) if ZOOM in self.groups else np.ones(len(self), np.float32)

    @cached_property
    def apparent_areas(self) -> np.ndarray:
        """Each region's share of what the encoders saw with it, which says how well they could see it."""
        return area(self.boxes) * self.zooms

    @property
    def xyxy(self) -> np.ndarray:
        """The regions' boxes (n, 4), in pixels of the upright photo."""
        return self.regions.xyxy

    @property
    def labels(self) -> list[str]:
        return [LABELS[index] for index in self.regions.label]

    @property
    def colours(self) -> list[str]:
        return [NAMES[index] for index in name_shares(self.regions[COLOURS]).argmax(axis=1)]

    @cached_property
    def frame(self) -> np.ndarray:
        """Divide a box in pixels by this to get shares of the photo's sides."""
        return np.array([self.width, self.height] * 2, np.float64)

    def heading(self) -> dict[str, Any]:
        """How every JSON result about this photo begins."""
        return {"image": self.name, "width": self.width, "height": self.height}

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write a safetensors file. It includes the preview of the photo.

        Args:
            overwrite: Replace a file that is no saved scene. The scene's own photo is never replaced.
        """
        header = {name: getattr(self, name) for name in HEADER} | {"format": FORMAT} | listed(self.groups)
        arrays = self.columns() | {"preview": np.frombuffer(self.preview, np.uint8)}
        if self.context:
            arrays |= {CONTEXT + name: column for name, column in self.context.columns().items()}
        content = safetensors.numpy.save(arrays, {"deixis.scene": json.dumps(header)})
        guard = Guard(overwrite, {"the photo itself": among([self.name])}, "overwrite=True")
        guard.write(Path(path), [content], marked(b'"__metadata__":{"deixis.scene":'))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        try:
            with safe_open(path, "numpy") as file:
                header = json.loads(file.metadata()["deixis.scene"])
                arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            check_version(path, "this scene", header["format"], FORMAT)
            fields = {name: header[name] for name in HEADER}
            scene = cls.from_columns(arrays, groups_in(header), preview=arrays["preview"].tobytes(), **fields)
            if context := {name.removeprefix(CONTEXT): x for name, x in arrays.items() if name.startswith(CONTEXT)}:
                scene = replace(scene, context=Regions.from_columns(context, scene.groups))
            labels = scene.with_context.regions.label
            if ((labels < 0) | (labels >= len(LABELS))).any():
                raise ValueError("a label is out of range")
            if not all(isinstance(side, int) and side > 0 for side in (scene.width, scene.height)):
                raise ValueError("its size is not in whole pixels")
            return scene
        except FileNotFoundError as error:
            raise DeixisError(f"{path}: no such file; check the path.") from error
        except (OSError, SafetensorError, KeyError, TypeError, ValueError, AttributeError) as error:
            raise DeixisError(f"{path}: not a saved scene, or damaged; see the photo again.") from error
