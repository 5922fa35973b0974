"""The index's one table: a row for each photo, and for each frame taken from a video."""

import re
import zlib
from pathlib import Path
from typing import Any

import pyarrow as pa

from deixis.collection.encoding import MediaItem
from deixis.encoders.siglip2.spec import PHOTO_VECTOR
from deixis.index.coarse_descriptor import coarse_descriptor
from deixis.index.packing import is_intact, pack
from deixis.media.folders import UNKNOWN, Digest, File, mount_of
from deixis.storage import fingerprint
from deixis.vision.scene import Scene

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
        ("sketch", pa.binary()),  # the coarse descriptor
        ("scene", pa.binary()),
        # Version 0.2.0 lacks the rest. It ignores them, and in its rows they are null.
        ("checksum", pa.int64()),  # of the coarse descriptor and the scene
        ("linked", pa.bool_()),  # whether its folder was named through a link
        ("ctime_ns", pa.int64()),  # the file's digest, with the next two
        ("ends", pa.string()),
        ("whole", pa.string()),
        ("generation", pa.int32()),  # how many upgrades the index had had; null is 0
        ("vector", pa.list_(pa.float16(), PHOTO_VECTOR.width)),  # the scene's whole-photo vector, if it has one
    ]
)
FILE_COLUMNS = ["path", "size", "mtime_ns", *Digest._fields]
KEY = re.compile("[0-9a-f]{32}")
FILE_DIGITS = 24


def file_id(folder: Path, file: File) -> str:
    """Changes with the file."""
    parts = (str(folder / file.path), file.size, file.mtime_ns)
    return (fingerprint(*parts) + fingerprint(parts))[:FILE_DIGITS]


def row_key(file: str, ordinal: int) -> str:
    """A file's rows count from 0, so they can be asked for without knowing how many there are."""
    return f"{file}{ordinal:08x}"


def to_row(folder: Path, item: MediaItem[Scene], ordinal: int, every: float | None) -> dict[str, Any]:
    """It lacks its generation, and the columns of `file_columns`."""
    vector = None if item.data.blank else item.data.features.get(PHOTO_VECTOR)
    row = {
        "key": row_key(file_id(folder, item.file), ordinal),
        "path": str(folder / item.file.path),
        "size": item.file.size,
        "mtime_ns": item.file.mtime_ns,
        "every": None if item.frame is None else every,
        "frame": item.frame,
        "seconds": item.seconds,
        "last": item.last,
        "sketch": coarse_descriptor(item.data).tobytes(),
        "scene": pack(item.data),
        "vector": None if vector is None else vector[0],
    }
    return row | {"checksum": checksum(row)}


def file_columns(path: Path, digest: Digest, linked: bool) -> dict[str, Any]:
    """What may change while a file's scenes stay the same."""
    return {"mount": mount_of(path.parent), "linked": linked, **digest._asdict()}


def file_of(row: dict[str, Any], path: str | None = None) -> File:
    """By default with its absolute path."""
    digest = Digest(row["ctime_ns"], row["ends"], row["whole"]) if row["whole"] else UNKNOWN
    return File(path or row["path"], row["size"], row["mtime_ns"], digest)


def checksum(row: dict[str, Any]) -> int:
    return zlib.crc32(row["scene"], zlib.crc32(row["sketch"]))


def has_its_key(row: dict[str, Any]) -> bool:
    """Not so if the key, or the path, size or date that it was made from, is damaged."""
    identity = file_id(Path(), File(row["path"], row["size"], row["mtime_ns"]))
    return bool(KEY.fullmatch(row["key"])) and row["key"].startswith(identity)


def is_damaged(row: dict[str, Any]) -> bool:
    if row["scene"] is None or row["sketch"] is None:
        return True
    return not is_intact(row["scene"]) if row["checksum"] is None else row["checksum"] != checksum(row)
