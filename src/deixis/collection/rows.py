"""The index's one table: a row for each photo, and for each frame taken from a video."""

import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import pyarrow as pa

from deixis.collection.packing import pack
from deixis.collection.seeing import Seen
from deixis.collection.sketch import PROJECTION, sketch
from deixis.collection.walking import File
from deixis.storage import fingerprint
from deixis.vision.eye import scene_fingerprint
from deixis.vision.scene import Scene

FORMAT = 1
SCHEMA = pa.schema(
    [
        # With a primary key, two writers that add the same row at once leave one.
        pa.field("key", pa.string(), nullable=False, metadata={"lance-schema:unenforced-primary-key": "true"}),
        ("path", pa.string()),  # absolute
        ("size", pa.int64()),
        ("mtime_ns", pa.int64()),
        ("mount", pa.string()),  # where the file's disk was mounted
        ("every", pa.float64()),  # null for a photo, as are the next two
        ("frame", pa.int64()),
        ("seconds", pa.float64()),
        ("last", pa.bool_()),  # of its file, which is then stored completely
        ("sketch", pa.binary()),
        ("scene", pa.binary()),
    ]
)
FILE_DIGITS = 24


@dataclass(frozen=True)
class Row:
    key: str
    frame: int | None
    seconds: float | None
    last: bool
    scene: Scene
    """Its name is the file's absolute path."""


@cache
def recipe() -> dict[str, Any]:
    """What rows depend on. The reasoning weights are no part of it."""
    return {"format": FORMAT, "scenes": scene_fingerprint(), "sketches": fingerprint(PROJECTION)}


def file_id(folder: Path, file: File) -> str:
    """Changes with the file."""
    parts = (str(folder / file.path), file.size, file.mtime_ns)
    return (fingerprint(*parts) + fingerprint(parts))[:FILE_DIGITS]


def row_key(file: str, ordinal: int) -> str:
    """A file's rows count from 0, so they can be asked for without knowing how many there are."""
    return f"{file}{ordinal:08x}"


def to_row(folder: Path, seen: Seen, ordinal: int, every: float | None) -> dict[str, Any]:
    path = folder / seen.file.path
    return {
        "key": row_key(file_id(folder, seen.file), ordinal),
        "path": str(path),
        "size": seen.file.size,
        "mtime_ns": seen.file.mtime_ns,
        "mount": _mount_of(path.parent),
        "every": None if seen.frame is None else every,
        "frame": seen.frame,
        "seconds": seen.seconds,
        "last": seen.last,
        "sketch": sketch(seen.scene).tobytes(),
        "scene": pack(seen.scene),
    }


def _mount_of(folder: Path) -> str:
    real = folder.resolve()
    return str(next(filter(os.path.ismount, (real, *real.parents))))
