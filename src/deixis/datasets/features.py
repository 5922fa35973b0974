"""Region features that another model computed, read from disk one photo at a time."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile

import numpy as np

from deixis.datasets.cells import parse_size
from deixis.datasets.files import read_json, refusing_damage
from deixis.errors import DeixisError
from deixis.extras import require

INFO = "gt_objects_info.json"
LAYOUT = (
    f"{INFO} with gt_objects_<n>.h5, or an <image_id>.npz for each photo, "
    "which holds boxes (n, 4), features (n, width) and size (width, height)"
)


class RegionFeatures(NamedTuple):
    boxes: np.ndarray
    """Corners (n, 4) in float32, in a frame of `size`."""
    features: np.ndarray
    """(n, any width), in float32."""
    size: tuple[int, int]


class Entry(NamedTuple):
    """Where a photo's objects stand in Ref-Reasoning's files."""

    file: Path
    row: int
    objects: int
    size: tuple[int, int]


def read_features(path: Path) -> Mapping[str, RegionFeatures]:
    """By image id, from Ref-Reasoning's gt_objects (or the folder above it), or from a folder of .npz files.

    The mapping holds no open file, so it may be pickled or used after a fork.
    """
    for folder in (path, path / "gt_objects"):
        if (folder / INFO).is_file():
            return GroundTruthObjects(folder)
    if files := {file.stem: file for file in sorted(path.glob("*.npz"))}:
        return _ArrayFiles(files)
    raise DeixisError(f"{path}: not a folder of region features; give one with {LAYOUT}.")


def features_setting(path: Path) -> str:
    """What scores and predictions call the boxes that come with these features."""
    return "precomputed truth" if isinstance(read_features(path), GroundTruthObjects) else "precomputed"


def read_entries(folder: Path) -> dict[str, Entry]:
    with refusing_damage(folder / INFO, "Ref-Reasoning's list of objects"):
        return {
            image_id: Entry(
                folder / f"gt_objects_{int(each['file'])}.h5",
                int(each["idx"]),
                int(each["objectsNum"]),
                parse_size([each["width"], each["height"]]),
            )
            for image_id, each in read_json(folder / INFO).items()
        }


@dataclass(eq=False)
class _OnDisk(Mapping[str, RegionFeatures]):
    entries: Mapping[str, Any]
    """Where each photo's features are, by image id."""

    def __contains__(self, image_id: object) -> bool:
        return image_id in self.entries

    def __iter__(self) -> Iterator[str]:
        return iter(self.entries)

    def __len__(self) -> int:
        return len(self.entries)


class GroundTruthObjects(_OnDisk):
    def __init__(self, folder: Path) -> None:
        require("study", str(folder))
        self.entries = read_entries(folder)

    def __getitem__(self, image_id: str) -> RegionFeatures:
        entry = self.entries[image_id]
        return _checked(entry.file, self.boxes(image_id), self._read(entry, "features"), entry.size)

    def boxes(self, image_id: str) -> np.ndarray:
        """The files give a box's last pixel, and deixis the edge behind it."""
        return self._read(self.entries[image_id], "bboxes") + np.array([0, 0, 1, 1], np.float32)

    def _read(self, entry: Entry, name: str) -> np.ndarray:
        import h5py

        with refusing_damage(entry.file, "a file of Ref-Reasoning's objects", OSError), h5py.File(entry.file) as file:
            rows = np.asarray(file[name][entry.row, : entry.objects], np.float32)  # the further rows are padding
            if rows.ndim != 2 or len(rows) != entry.objects or (name == "bboxes" and rows.shape[1] != 4):
                raise ValueError(f"{name} has the shape {rows.shape} for {entry.objects} objects")
        return rows


class _ArrayFiles(_OnDisk):
    def __getitem__(self, image_id: str) -> RegionFeatures:
        path = self.entries[image_id]
        try:
            with np.load(path, allow_pickle=False) as file:
                boxes, features = (np.asarray(file[name], np.float32) for name in ("boxes", "features"))
                size = parse_size(file["size"].tolist())
        except (OSError, EOFError, BadZipFile, KeyError, TypeError, ValueError) as error:
            raise DeixisError(f"{path}: cannot be used ({error}); save boxes, features and size as numbers.") from error
        return _checked(path, boxes, features, size)


def _checked(path: Path, boxes: np.ndarray, features: np.ndarray, size: tuple[int, int]) -> RegionFeatures:
    if features.ndim != 2 or boxes.shape != (len(features), 4):
        raise DeixisError(f"{path}: boxes are {boxes.shape} and features {features.shape}; give (n, 4) and (n, width).")
    if not (np.isfinite(boxes).all() and np.isfinite(features).all()):
        raise DeixisError(f"{path}: holds NaN or infinity; compute the features again.")
    if (boxes[:, 2:] < boxes[:, :2]).any() or (len(boxes) and boxes.max() <= 1 < min(size)):
        raise DeixisError(f"{path}: the boxes are no corners in pixels; give rows of (x1, y1, x2, y2).")
    return RegionFeatures(boxes, features, size)
