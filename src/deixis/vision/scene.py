"""What deixis keeps of a photo. It depends on no text."""

import json
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from deixis.encoders.cache import LABELS
from deixis.encoders.colours import COLOUR_WIDTH, NAMES, name_shares
from deixis.encoders.owlvit.spec import EMBEDDING_WIDTH
from deixis.errors import DeixisError
from deixis.storage import Guard, among, cache_folder, marked
from deixis.versions import check_version

FORMAT = 1
TEXTURE_WIDTH = 128
# Each column's type, and its shape for one region.
COLUMNS = {
    "xyxy": (np.float64, (4,)),
    "embedding": (np.float16, (EMBEDDING_WIDTH,)),
    "calibration": (np.float32, (2,)),
    "label": (np.int16, ()),
    "label_logit": (np.float32, ()),
    "objectness": (np.float32, ()),
    "texture": (np.float16, (TEXTURE_WIDTH,)),
    "colours": (np.uint8, (COLOUR_WIDTH,)),
}
# `see` rounds these columns to whole steps, so that an index holds them in a byte each and loses nothing.
STEPS = {"embedding": 1 / 256, "texture": 1 / 16}
HEADER = ("width", "height", "fingerprint", "quality", "given_boxes", "blank", "name")


def in_steps(values: np.ndarray, column: str) -> np.ndarray:
    return np.rint(values.astype(np.float32) / STEPS[column]).clip(-127, 127).astype(np.int8)


def rounded(values: np.ndarray, column: str) -> np.ndarray:
    return in_steps(values, column) * np.float32(STEPS[column])


@dataclass(frozen=True, eq=False)
class Regions:
    """Read-only arrays with one row for each region."""

    xyxy: np.ndarray  # pixels of the upright photo
    embedding: np.ndarray  # comparable with phrases
    calibration: np.ndarray  # turns a cosine into the backbone's logit
    label: np.ndarray  # into LABELS
    label_logit: np.ndarray
    objectness: np.ndarray  # the logit that the box fits some object well
    texture: np.ndarray  # of the patches inside the box
    colours: np.ndarray

    def __post_init__(self) -> None:
        for name, (dtype, shape) in COLUMNS.items():
            array = np.array(getattr(self, name), dtype)
            if array.shape != (len(self.xyxy), *shape):
                raise ValueError(f"{name} has the shape {array.shape}")
            if not np.isfinite(array).all():
                raise ValueError(f"{name} is not finite")
            array.flags.writeable = False
            object.__setattr__(self, name, array)
        if ((self.label < 0) | (self.label >= len(LABELS))).any():
            raise ValueError("label is out of range")

    def __len__(self) -> int:
        return len(self.xyxy)

    def columns(self) -> dict[str, np.ndarray]:
        return {name: getattr(self, name) for name in COLUMNS}


@dataclass(frozen=True, eq=False, repr=False)
class Scene:
    """A seen photo: its regions, each with a box, features, a label and a colour."""

    regions: Regions
    width: int
    height: int
    fingerprint: str
    """How the regions were made. A model refuses scenes that were made another way."""
    quality: str = "fast"
    given_boxes: bool = False
    """Whether the regions are the caller's own boxes, in the caller's order."""
    blank: bool = False
    """Whether the picture is one flat colour, or noise."""
    name: str | None = None
    preview: bytes = b""
    """A small JPEG of the photo, to draw answers on."""

    def __len__(self) -> int:
        return len(self.regions)

    def __repr__(self) -> str:
        return f"Scene({self.name!r}, {self.width}x{self.height}, {len(self)} regions)"

    @property
    def xyxy(self) -> np.ndarray:
        """The regions' boxes (n, 4), in pixels of the upright photo."""
        return self.regions.xyxy

    @property
    def labels(self) -> list[str]:
        return [LABELS[index] for index in self.regions.label]

    @property
    def colours(self) -> list[str]:
        return [NAMES[index] for index in name_shares(self.regions.colours).argmax(axis=1)]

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
        header = {name: getattr(self, name) for name in HEADER} | {"format": FORMAT}
        arrays = self.regions.columns() | {"preview": np.frombuffer(self.preview, np.uint8)}
        content = safetensors.numpy.save(arrays, {"deixis.scene": json.dumps(header)})
        is_cached = Path(path).suffix == ".scene" and Path(path).is_relative_to(cache_folder())  # it may be damaged
        guard = Guard(overwrite or is_cached, {"the photo itself": among([self.name])}, "overwrite=True")
        guard.write(Path(path), [content], marked(b'"__metadata__":{"deixis.scene":'))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        try:
            with safe_open(path, "numpy") as file:
                header = json.loads(file.metadata()["deixis.scene"])
                arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            check_version(path, "this scene", header.pop("format"), FORMAT)
            preview = arrays.pop("preview").tobytes()
            scene = cls(Regions(**arrays), preview=preview, **header)
            if not all(isinstance(side, int) and side > 0 for side in (scene.width, scene.height)):
                raise ValueError("its size is not in whole pixels")
            return scene
        except FileNotFoundError as error:
            raise DeixisError(f"{path}: no such file; check the path.") from error
        except (OSError, SafetensorError, KeyError, TypeError, ValueError, AttributeError) as error:
            raise DeixisError(f"{path}: not a saved scene, or damaged; see the photo again.") from error
