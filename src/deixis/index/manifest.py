"""Which of a folder's files an index holds."""

import os
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pyarrow.compute as pc

from deixis.errors import DeixisError
from deixis.index.schema import FILE_COLUMNS, FILE_DIGITS, file_of, row_key
from deixis.index.store import Store
from deixis.media.folders import File

COLUMNS = ["key", "every", "mount", "last", "linked", "generation", *FILE_COLUMNS]


@dataclass(slots=True)
class ManifestEntry:
    """The rows of one file."""

    file: File
    every: float | None
    mount: str
    linked: bool | None
    keys: list[str]
    last: str | None = None
    generation: int = 0
    """That of its oldest row."""

    @property
    def complete(self) -> bool:
        """Not so after a kill in the middle of a video, or when two indexers saw two states of the file."""
        return self.last is not None and self.last == row_key(self.last[:FILE_DIGITS], len(self.keys) - 1)

    def fits(self, file: File, every: float | None) -> bool:
        """By its size and date. `StoredScenes` looks further."""
        return self.complete and self.file == file and self.every in (None, every)


def manifest(store: Store, folder: Path) -> dict[str, ManifestEntry]:
    """By their paths from the folder."""
    if (name := str(folder).encode(errors="backslashreplace").decode()) != str(folder):
        raise DeixisError(f"{name}: its name is not UTF-8, so no result could name it; rename it.")
    if not store.exists():
        return {}
    entries: dict[str, ManifestEntry] = {}
    for batch in store.scan(COLUMNS, under=folder).to_batches():
        for row in batch.to_pylist():
            path = row["path"].removeprefix(str(folder)).lstrip(os.sep).replace(os.sep, "/")
            new = ManifestEntry(file_of(row, path), row["every"], sys.intern(row["mount"]), row["linked"], [])
            entry, generation = entries.setdefault(path, new), row["generation"] or 0
            entry.generation = min(entry.generation, generation) if entry.keys else generation
            entry.keys.append(row["key"])
            if row["last"]:
                entry.last = row["key"]
    return entries


def indexed_as(store: Store, folder: str | os.PathLike[str]) -> dict[str, ManifestEntry]:
    """What was indexed under this name. Links are followed one at a time, since any may be newer than the rows."""
    given = Path(os.path.abspath(folder))  # noqa: PTH100 - `resolve` would follow them all
    spellings = [Path(os.path.realpath(top), given.relative_to(top)) for top in (*reversed(given.parents), given)]
    for spelling in dict.fromkeys(spellings):
        if entries := manifest(store, spelling):
            if spelling != given and all(each.linked is False for each in entries.values()):
                raise DeixisError(f"{folder}: leads to {spelling}, which was indexed by that name; give it to drop it.")
            return entries
    raise DeixisError(f"{folder}: nothing under it is in {store.location}; give the path as it was indexed.")


def holds(store: Store, path: Path) -> bool:
    """Only files of its size or its name are compared, since looking at all would take minutes on a network disk."""
    rows = store.scan(["path", "size"])
    alike = pc.equal(rows["size"], path.stat().st_size)
    for name in {path.name, path.resolve().name}:
        alike = pc.or_(alike, pc.ends_with(rows["path"], name.encode(errors="replace").decode(), ignore_case=True))
    for other in pc.unique(rows["path"].filter(alike)).to_pylist():
        with suppress(OSError):
            if path.samefile(other):
                return True
    return False
