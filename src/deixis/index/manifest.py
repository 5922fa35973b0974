"""Which of a folder's files an index holds, and their scenes."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count, islice
from pathlib import Path

import pyarrow.compute as pc

from deixis.collection.digests import Digest
from deixis.collection.encoding import Seen
from deixis.errors import DeixisError
from deixis.index.schema import FILE_DIGITS, Row, digest_of, file_id, row_key
from deixis.index.store import Store
from deixis.media.folders import File

ROWS_A_READ = 64
COLUMNS = ["key", "path", "size", "mtime_ns", "every", "mount", "last", "linked", *Digest._fields]


@dataclass(slots=True)
class ManifestEntry:
    """The rows of one file."""

    size: int
    mtime_ns: int
    every: float | None
    mount: str
    linked: bool | None
    digest: Digest
    keys: list[str]
    last: str | None = None

    @property
    def complete(self) -> bool:
        """Not so after a kill in the middle of a video, or when two indexers saw two states of the file."""
        return self.last is not None and self.last == row_key(self.last[:FILE_DIGITS], len(self.keys) - 1)

    def fits(self, file: File, every: float | None) -> bool:
        """By its size and date. A `Verifier` looks further."""
        return (
            self.complete and (self.size, self.mtime_ns) == (file.size, file.mtime_ns) and self.every in (None, every)
        )


def manifest(store: Store, folder: Path) -> dict[str, ManifestEntry]:
    """By their paths from the folder."""
    if (name := str(folder).encode(errors="backslashreplace").decode()) != str(folder):
        raise DeixisError(f"{name}: its name is not UTF-8, so no result could name it; rename it.")
    if not store.exists():
        return {}
    held: dict[str, ManifestEntry] = {}
    for batch in store.scan(COLUMNS, under=folder).to_batches():
        for row in batch.to_pylist():
            path = row["path"].removeprefix(str(folder)).lstrip(os.sep).replace(os.sep, "/")
            mount = sys.intern(row["mount"])
            new = ManifestEntry(row["size"], row["mtime_ns"], row["every"], mount, row["linked"], digest_of(row), [])
            holding = held.setdefault(path, new)
            holding.keys.append(row["key"])
            if row["last"]:
                holding.last = row["key"]
    return held


def indexed_as(store: Store, folder: str | os.PathLike[str]) -> dict[str, ManifestEntry]:
    """What was indexed under this name. Links are followed one at a time, since any may be newer than the rows."""
    given = Path(os.path.abspath(folder))  # noqa: PTH100 - `resolve` would follow them all
    spellings = [Path(os.path.realpath(top), given.relative_to(top)) for top in (*reversed(given.parents), given)]
    for spelling in dict.fromkeys(spellings):
        if held := manifest(store, spelling):
            if spelling != given and all(each.linked is False for each in held.values()):
                raise DeixisError(f"{folder}: leads to {spelling}, which was indexed by that name; give it to drop it.")
            return held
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


class StoredScenes:
    """`file in stored` says whether it is there unchanged. A pickled copy, for a worker, can only `read`."""

    def __init__(
        self,
        store: Store,
        folder: Path,
        files: Iterable[File] = (),
        verify: Callable[[File], Digest | None] | None = None,
    ) -> None:
        self._store, self._folder, self._files, self._verify = store, folder, set(files), verify

    def __reduce__(self) -> tuple[type, tuple[Store, Path]]:
        return StoredScenes, (self._store, self._folder)

    def __contains__(self, file: File) -> bool:
        return file in self._files and self._verify is not None and self._verify(file) is not None

    def __len__(self) -> int:
        """The number of files whose size and date fit, before any is verified."""
        return len(self._files)

    def read(self, files: Iterable[File]) -> Iterator[Seen]:
        """In the order of the files and their frames."""
        waiting = iter(files)
        while batch := [(file, file_id(self._folder, file)) for file in islice(waiting, ROWS_A_READ)]:
            firsts = self._store.rows([row_key(identity, 0) for _, identity in batch])
            for file, identity in batch:
                for row in self._rows_of(file, identity, firsts):
                    yield Seen(file, replace(row.scene, name=file.path), row.frame, row.seconds, row.last)

    def _rows_of(self, file: File, identity: str, at_hand: dict[str, Row]) -> Iterator[Row]:
        for ordinal in count():
            key = row_key(identity, ordinal)
            if key not in at_hand:
                at_hand = self._store.rows([row_key(identity, ordinal + ahead) for ahead in range(ROWS_A_READ)])
            if key not in at_hand:
                raise DeixisError(f"{self._folder / file.path}: left the index during this run; run it again.")
            yield at_hand[key]
            if at_hand[key].last:
                return
