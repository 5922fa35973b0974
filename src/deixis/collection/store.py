"""The table in LanceDB. Each change is one commit, so a kill or a full disk leaves the commit before it."""

import json
import os
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import lancedb
import pyarrow as pa
import pyarrow.compute as pc
from filelock import FileLock, Timeout
from lancedb.index import BTree
from lancedb.table import CompactionOptions, Table

from deixis.collection.packing import unpack
from deixis.collection.rows import SCHEMA, Row, recipe
from deixis.errors import DeixisError
from deixis.progress import tell

TABLE, CARD = "scenes", b"deixis"
FRAGMENT_ROWS = 256  # compaction holds a fragment in memory, several times over
COMPACTION = CompactionOptions(
    target_rows_per_fragment=FRAGMENT_ROWS,
    materialize_deletions_threshold=0,  # nothing of a deleted photo stays on the disk
    batch_size=16,
    num_threads=1,
    io_buffer_size=2 << 20,
)
CACHE_BYTES = 16 << 20  # LanceDB's own caches would grow to gigabytes
KEYS_A_QUERY = 4096
ATTEMPTS = 5

Result = TypeVar("Result")


class Store:
    """It opens and creates nothing until asked."""

    def __init__(self, location: str) -> None:
        if not location:
            raise DeixisError("the index's location is empty; give a folder or a URI, or leave it out.")
        self.folder = None if "://" in location else Path(location).expanduser().absolute()
        self.location = str(self.folder or location)

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return Store, (self.location,)

    def own_paths(self) -> list[Path]:
        return [self.folder, self.folder / f"{TABLE}.lance"] if self.folder else []

    def exists(self) -> bool:
        if self.folder and not os.path.isdir(self.folder):  # noqa: PTH112 - connecting would create it
            return False
        with self._refusing("read"):
            try:
                self._database.open_table(TABLE)
            except ValueError as error:
                if "was not found" not in str(error):
                    raise
                return False
        return True

    def card(self) -> dict[str, Any]:
        """The index's format and identity, how its scenes were made, and the number of its latest commit."""
        if not self.exists():
            raise DeixisError(f"{self.location}: holds no index; make one with `deixis index FOLDER`, or name another.")
        return self._on_latest("read", lambda table: _card(table) | {"version": table.version})

    def checked_card(self) -> dict[str, Any]:
        card = self.card()
        if "format" not in card:
            raise DeixisError(f"{self.location}: holds another program's table {TABLE!r}; choose another place.")
        if card["format"] != recipe()["format"]:
            raise DeixisError(f"{self.location}: this index was made by a newer deixis; upgrade deixis.")
        if not recipe().items() <= card.items():
            raise DeixisError(f"{self.location}: holds scenes of another version of deixis; index to a new place.")
        return card

    def count(self) -> int:
        return self._on_latest("read", lambda table: table.count_rows())

    def scan(self, columns: list[str], *, under: Path | None = None) -> pa.Table:
        """Small columns of all rows, or of those under a folder."""
        rows = self._on_latest("read", lambda table: table.search().select(columns).limit(None).to_arrow())
        return rows.filter(pc.starts_with(rows["path"], os.path.join(under, ""))) if under else rows  # noqa: PTH118

    def fetch(self, keys: Sequence[str], columns: list[str]) -> pa.Table:
        """In any order, and without those that are gone."""
        return self._on_latest("read", lambda table: _select(table, keys, columns))

    def rows(self, keys: Sequence[str]) -> dict[str, Row]:
        def read(table: Table) -> dict[str, Row]:
            card, rows = _card(table), {}
            for row in _select(table, keys, ["key", "frame", "seconds", "last", "path", "scene"]).to_pylist():
                scene = unpack(row.pop("scene"), card["scenes"], card["quality"], row.pop("path"))
                rows[row["key"]] = Row(scene=scene, **row)
            return rows

        return self._on_latest("read", read) if keys else {}

    def create(self, quality: str) -> None:
        if not self.exists():
            card = recipe() | {"quality": quality, "id": uuid.uuid4().hex}
            with self._refusing("written"):
                try:
                    self._database.create_table(TABLE, schema=SCHEMA.with_metadata({CARD: json.dumps(card)}))
                except (OSError, RuntimeError, ValueError):
                    if not self.exists():  # or else another indexer was quicker
                        raise

    def add(self, rows: list[dict[str, Any]]) -> None:
        new = pa.Table.from_pylist(rows, SCHEMA)
        self._on_latest("written", lambda table: table.merge_insert("key").when_not_matched_insert_all().execute(new))

    def remove(self, keys: Sequence[str]) -> None:
        def delete(table: Table) -> None:
            for start in range(0, len(keys), KEYS_A_QUERY):
                table.delete(_among(keys[start : start + KEYS_A_QUERY]))

        if keys:
            self._on_latest("written", delete)

    def compact(self) -> None:
        """Joins small files and drops old commits. In a local folder, what a killed run left goes too."""

        def optimise(table: Table) -> None:
            if not table.list_indices():
                table.create_index("key", config=BTree())
            table.optimize(
                cleanup_older_than=timedelta(milliseconds=1),
                delete_unverified=self.folder is not None,  # safe only under `writing`
                compaction_options=COMPACTION,
            )

        self._on_latest("written", optimise)
        pa.system_memory_pool().release_unused()  # or malloc would keep what the rewriting took

    @contextmanager
    def writing(self) -> Iterator[None]:
        """In a local folder, indexers take turns. On an object store, the commits alone keep them apart."""
        if not self.folder:
            yield
            return
        lock = FileLock(self.folder / ".deixis-lock")
        with self._refusing("written"):
            self.folder.mkdir(parents=True, exist_ok=True)
            try:
                lock.acquire(blocking=False)
            except Timeout:
                tell(f"{self.location}: waiting for another indexer to finish")
                lock.acquire()
        try:
            yield
        finally:
            lock.release()

    @cached_property
    def _database(self) -> lancedb.DBConnection:
        return lancedb.connect(self.location, session=lancedb.Session(CACHE_BYTES, CACHE_BYTES))

    def _on_latest(self, verb: str, action: Callable[[Table], Result]) -> Result:
        """Another process may compact away the commit that `action` works on. It then starts again on the next."""
        with self._refusing(verb):
            for _ in range(ATTEMPTS - 1):
                try:
                    return action(self._database.open_table(TABLE))
                except (OSError, RuntimeError, ValueError):
                    continue
            return action(self._database.open_table(TABLE))

    @contextmanager
    def _refusing(self, verb: str) -> Iterator[None]:
        try:
            yield
        except (OSError, RuntimeError, ValueError) as error:
            cause = " ".join(str(error).split(", /")[0].split(", location: ")[0].split())
            way_out = (
                "free some space or check the place, then run it again"
                if verb == "written"
                else "check the place and its permissions, or delete the index and make it again"
            )
            raise DeixisError(f"{self.location}: the index cannot be {verb} ({cause}); {way_out}.") from error


def _card(table: Table) -> dict[str, Any]:
    return json.loads((table.schema.metadata or {}).get(CARD, "{}"))


def _select(table: Table, keys: Sequence[str], columns: list[str]) -> pa.Table:
    return table.search().where(_among(keys)).select(columns).limit(None).to_arrow()


def _among(keys: Sequence[str]) -> str:
    """Keys are hexadecimal, so no user's text gets into a query."""
    return f"key IN ({', '.join(map(repr, keys))})"
