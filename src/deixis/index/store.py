"""The table in LanceDB. Each change is one commit, so a kill or a full disk leaves the commit before it."""

import errno
import json
import os
import tempfile
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from datetime import timedelta
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Any, TypeVar

import lancedb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from filelock import FileLock, Timeout
from lancedb.index import BTree, IvfRq
from lancedb.table import CompactionOptions, Table

from deixis.collection.encoding import MediaItem
from deixis.errors import DeixisError
from deixis.index.card import ADDITIONS_COLUMN, KEY, Card, additions_in, current_card, described
from deixis.index.packing import unpack
from deixis.index.schema import FILE_COLUMNS, SCHEMA, checksum, file_of, has_its_key, is_damaged
from deixis.media.folders import Skipped
from deixis.progress import tell
from deixis.versions import check_version
from deixis.vision.image_encoder import ImageEncoder
from deixis.vision.scene import Scene

TABLE = "scenes"
ROW_ID = "_rowid"
FRAGMENT_ROWS = 256  # compaction holds a fragment in memory, several times over
COMPACTION = CompactionOptions(
    target_rows_per_fragment=FRAGMENT_ROWS,
    materialize_deletions_threshold=0,  # nothing of a deleted photo stays on the disk
    batch_size=16,
    num_threads=1,
    io_buffer_size=2 << 20,
)
CACHE_BYTES = 16 << 20  # LanceDB's own caches would grow to gigabytes
KEYS_PER_QUERY = 4096
SCENES_PER_READ = 64
MAX_SCENES_IN_MEMORY = 1_000_000
# A text lies far from all clusters of photos, so its matches are in many of them. A search therefore scans every
# partition, at four bits a number. Few partitions are quick to build, and each still fits in a little memory.
VECTOR_INDEX = IvfRq(distance_type="dot", num_bits=4, target_partition_size=32_768, sample_rate=64, max_iterations=10)
PROBED_PARTITIONS = 1 << 16
SCENE_COLUMNS = ["key", "sketch", "scene", "checksum"]
# Without a lock, another writer may be at work on an old commit, whose files must outlast that work.
SHARED_RETENTION = timedelta(hours=1)
FAILURES = (OSError, RuntimeError, ValueError)  # LanceDB has no error types of its own

Result = TypeVar("Result")


class Store:
    """It opens and creates nothing until asked."""

    def __init__(self, location: str) -> None:
        if not location:
            raise DeixisError("the index's location is empty; give a folder or a URI, or leave it out.")
        self.folder = None if "://" in location else Path(location).expanduser().absolute()
        self.location = str(self.folder or location)
        self._reported: set[str] = set()
        self._table: Table | None = None  # of a snapshot

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return Store, (self.location,)

    def own_paths(self) -> list[Path]:
        return [self.folder, self.folder / f"{TABLE}.lance"] if self.folder else []

    def exists(self) -> bool:
        return self._open() is not None

    def snapshot(self) -> "Store":
        """Reads the commit that is the latest now, without opening the table again. Refuses an unusable index."""
        pinned = copy(self)
        pinned._table = self._open()
        if pinned._table is None:
            raise DeixisError(f"{self.location}: holds no index; make one with `deixis index FOLDER`, or name another.")
        pinned._database, card = self._database, pinned.card()
        if "format" not in card.fields:
            raise DeixisError(f"{self.location}: holds another program's table {TABLE!r}; choose another place.")
        check_version(self.location, "this index", card.fields["format"], current_card()["format"])
        if not card.is_usable:
            raise DeixisError(f"{self.location}: holds scenes of another version of deixis; index to a new place.")
        return pinned

    def card(self) -> Card:
        return self._on_latest("read", _card)

    def usable_card(self) -> Card | None:
        """None unless there is an index whose scenes this deixis can use."""
        table = self._open()
        with self._refusing("read"):
            return card if table is not None and (card := _card(table)).is_usable else None

    def add_to_card(self, **fields: object) -> None:
        def update(table: Table) -> None:
            metadata = {KEY: json.dumps(additions_in(table.schema) | fields)}
            table.update_field_metadata({"path": ADDITIONS_COLUMN, "metadata": metadata})

        self._on_latest("written", update)

    def count(self) -> int:
        return self._on_latest("read", lambda table: table.count_rows())

    def scan(self, columns: list[str], *, under: Path | None = None) -> pa.Table:
        """Small columns of all rows, or of those under a folder. Rows in a damaged file are left out, with a notice."""
        rows, lost = self._scan(columns)
        if lost:
            tell(f"{self.location}: skipped {len(lost)} scenes in a damaged file; index its folders again.")
        return rows.filter(pc.starts_with(rows["path"], os.path.join(under, ""))) if under else rows  # noqa: PTH118

    def fetch(self, keys: Sequence[str], columns: list[str]) -> pa.Table:
        """In any order, and without those that are gone or that LanceDB cannot decode."""
        return self._fetch(keys, columns)[0]

    def rows(self, keys: Sequence[str]) -> dict[str, MediaItem[Scene]]:
        """By their keys, and without those that are gone or damaged. The damaged are named on stderr."""
        if not keys:
            return {}
        rows, damaged = self._intact(keys, [*FILE_COLUMNS, "frame", "seconds", "last", "generation"])
        self._report(damaged)
        kinds, items = self.card().kinds, {}  # read after the rows, so that it knows their generations
        for row in rows:
            kind = kinds[row["generation"] or 0]
            scene = unpack(row["scene"], kind.groups, kind.fingerprint, kind.quality, row["path"])
            items[row["key"]] = MediaItem(file_of(row), scene, row["frame"], row["seconds"], row["last"])
        return items

    def rows_in_batches(self, keys: Sequence[str]) -> Iterator[dict[str, MediaItem[Scene]]]:
        """`rows`, without holding them all in memory."""
        return (self.rows(keys[start : start + SCENES_PER_READ]) for start in range(0, len(keys), SCENES_PER_READ))

    def nearest(self, vector: np.ndarray, count: int, columns: list[str]) -> pa.Table:
        """About the rows whose whole-photo vectors have the largest products with this one."""

        def search(table: Table) -> pa.Table:
            query: Any = table.search(vector, "vector").limit(count)  # its annotation lacks the next two methods
            return query.distance_type("dot").nprobes(PROBED_PARTITIONS).select([*columns, "_distance"]).to_arrow()

        return self._on_latest("read", search)

    def has_vector_index(self) -> bool:
        return self._on_latest("read", lambda table: _is_indexed(table, "vector"))

    def damaged(self, keys: Sequence[str]) -> set[str]:
        return self._intact(keys, [])[1]

    def create(self, encoder: ImageEncoder) -> None:
        if not self.exists():
            card = current_card() | described(encoder) | {"id": uuid.uuid4().hex}
            with self._refusing("written"):
                try:
                    self._database.create_table(TABLE, schema=SCHEMA.with_metadata({KEY: json.dumps(card)}))
                except FAILURES:
                    if not self.exists():  # or else another indexer was quicker
                        raise

    def add(self, rows: list[dict[str, Any]]) -> None:
        """A row takes the place of one with its key, within the one commit."""
        self._on_latest("written", lambda table: _merge(table, rows, insert=True))

    def amend(self, changes: dict[str, dict[str, Any]]) -> None:
        """Sets other values in intact rows, by their keys."""
        if changes and (rows := self._intact(list(changes), SCHEMA.names)[0]):
            rows = [row | changes[row["key"]] | {"checksum": checksum(row)} for row in rows]
            self._on_latest("written", lambda table: _merge(table, rows, insert=False))

    def remove(self, keys: Sequence[str]) -> None:
        def delete(table: Table) -> None:
            for start in range(0, len(keys), KEYS_PER_QUERY):
                table.delete(_among(keys[start : start + KEYS_PER_QUERY]))

        if keys:
            self._on_latest("written", delete)

    def repair(self) -> None:
        """Drops the rows that are too damaged to tell whose they are, so that their files count as new."""
        rows, lost = self._scan([name for name in SCHEMA.names if name not in ("sketch", "scene", "vector")] + [ROW_ID])
        for batch in rows.select([ROW_ID, "key", "path", "size", "mtime_ns"]).to_batches():
            lost += [row[ROW_ID] for row in batch.to_pylist() if not has_its_key(row)]
        if lost:
            self._on_latest("written", lambda table: table.delete(f"{ROW_ID} IN ({', '.join(map(str, lost))})"))
            tell(
                f"{self.location}: dropped {len(lost)} damaged scenes; if it holds other folders, index them again too."
            )

    def compact(self) -> None:
        """Joins small files and drops old commits. In a local folder all go at once, with what a killed run left."""

        def optimise(table: Table) -> None:
            if not _is_indexed(table, "key"):
                table.create_index("key", config=BTree())
            table.optimize(
                cleanup_older_than=timedelta(milliseconds=1) if self.folder else SHARED_RETENTION,
                delete_unverified=self.folder is not None,  # safe only under `writing`
                compaction_options=COMPACTION,
            )

        self._on_latest("written", optimise)
        pa.system_memory_pool().release_unused()  # or malloc would keep what the rewriting took

    def index_vectors(self) -> None:
        """Builds LanceDB's vector index once memory is no place for the descriptors. Compaction keeps it current."""

        def build(table: Table) -> None:
            if "vector" not in table.schema.names or table.count_rows() <= MAX_SCENES_IN_MEMORY:
                return
            # A search through it would miss the rows that still wait for an upgrade.
            waiting = f"vector IS NULL AND coalesce(generation, 0) < {_card(table).generation}"
            if _card(table).kind.has_second_encoder and not (_is_indexed(table, "vector") or table.count_rows(waiting)):
                tell(f"{self.location}: building its vector index, which is done once")
                table.create_index("vector", config=VECTOR_INDEX)

        self._on_latest("written", build)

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
            self._check_hard_links()
            yield
        finally:
            lock.release()

    @cached_property
    def _database(self) -> lancedb.DBConnection:
        return lancedb.connect(self.location, session=lancedb.Session(CACHE_BYTES, CACHE_BYTES))

    def _open(self) -> Table | None:
        if self.folder and not os.path.isdir(self.folder):  # noqa: PTH112 - connecting would create it
            return None
        with self._refusing("read"):
            database = self._database
            try:
                return database.open_table(TABLE)
            except ValueError:  # a table that is there but unreadable raises another kind
                return None

    def _check_hard_links(self) -> None:
        """LanceDB commits to a folder by making a hard link."""
        with self._refusing("written"), tempfile.NamedTemporaryFile(prefix=".deixis-", dir=self.folder) as file:
            link = Path(f"{file.name}-link")
            try:
                link.hardlink_to(file.name)
            except OSError as error:
                if error.errno in (errno.ENOSPC, errno.EDQUOT):
                    raise
                raise DeixisError(
                    f"{self.location}: an index needs hard links, which this disk lacks ({error.strerror}); "
                    "give --index a folder on another disk, or a bucket's URI. The photos can stay where they are."
                ) from error
            link.unlink()

    def _scan(self, columns: list[str]) -> tuple[pa.Table, list[int]]:
        """The rows, and the ids of those whose file LanceDB cannot decode."""
        try:
            return self._on_latest("read", lambda table: _select(table, columns)), []
        except DeixisError:
            # A network fault or a lack of permission must not pass for damage.
            if not (self.folder and all(os.access(path, os.R_OK) for path in self.folder.glob(f"{TABLE}.lance/**/*"))):
                raise
        return self._on_latest("read", lambda table: _select_by_fragment(table, columns))

    def _fetch(self, keys: Sequence[str], columns: list[str]) -> tuple[pa.Table, set[str]]:
        """The rows, and the keys of those that LanceDB cannot decode, which fail a whole query."""
        try:
            return self._on_latest("read", lambda table: _select(table, columns, keys)), set()
        except DeixisError:
            self._on_latest("read", lambda table: _select(table, ["key"], keys))  # raises if the fault is wider
        if len(keys) == 1:
            return _schema(columns).empty_table(), set(keys)
        middle = len(keys) // 2
        (first, lost), (second, also_lost) = self._fetch(keys[:middle], columns), self._fetch(keys[middle:], columns)
        return pa.concat_tables([first, second]), lost | also_lost

    def _intact(self, keys: Sequence[str], columns: list[str]) -> tuple[list[dict[str, Any]], set[str]]:
        """The intact rows, and the keys of the damaged."""
        table, damaged = self._fetch(keys, list(dict.fromkeys([*SCENE_COLUMNS, *columns])))
        rows = table.to_pylist()
        damaged |= {row["key"] for row in rows if is_damaged(row)}
        return [row for row in rows if row["key"] not in damaged], damaged

    def _report(self, damaged: set[str]) -> None:
        if new := list(damaged - self._reported):
            self._reported.update(new)
            for path in sorted(set(self.fetch(new, ["path"])["path"].to_pylist())):
                tell(f"skipped {Skipped(path, 'its scene in the index is damaged; index its folder again.')}")

    def _on_latest(self, verb: str, action: Callable[[Table], Result]) -> Result:
        """A newer commit may conflict with `action`, or clear away the files that it reads. Only then is it redone."""
        with self._refusing(verb):
            table = self._database.open_table(TABLE) if self._table is None else self._table
            while True:
                try:
                    return action(table)
                except FAILURES:
                    failed_at = table.version  # it includes the action's own commits
                    table = self._database.open_table(TABLE)
                    if table.version == failed_at:
                        raise
                    if self._table is not None:
                        self._table = table

    @contextmanager
    def _refusing(self, verb: str) -> Iterator[None]:
        try:
            yield
        except FAILURES as error:
            cause = " ".join(str(error).split())
            way_out = (
                "free some space or check the place, then run it again"
                if verb == "written"
                else "check the place and its permissions, or else index to a new place"
            )
            raise DeixisError(f"{self.location}: the index cannot be {verb} ({cause}); {way_out}.") from error


def _card(table: Table) -> Card:
    return Card.of(table.schema, table.version)


def _is_indexed(table: Table, column: str) -> bool:
    return any(column in index.columns for index in table.list_indices())


def _select(table: Table, columns: list[str], keys: Sequence[str] | None = None) -> pa.Table:
    query = table.search() if keys is None else table.search().where(_among(keys))
    return _read(table, query.limit(None), columns)


def _select_by_fragment(table: Table, columns: list[str]) -> tuple[pa.Table, list[int]]:
    parts, lost = [_schema(columns).empty_table()], []
    row_ids = _select(table, [ROW_ID])[ROW_ID].to_pylist()  # this opens no data file
    for _, group in groupby(row_ids, lambda row_id: row_id >> 32):  # the upper half numbers the fragment
        fragment = list(group)
        try:
            parts.append(_read(table, table.take_row_ids(fragment), columns))
        except FAILURES:
            lost += fragment
    return pa.concat_tables(parts), lost


def _read(table: Table, query: Any, columns: list[str]) -> pa.Table:
    """Columns that an older table lacks are null."""
    present, schema = [*table.schema.names, ROW_ID], _schema(columns)
    rows = query.select([name for name in columns if name in present]).to_arrow()
    arrays = [rows[field.name] if field.name in present else pa.nulls(len(rows), field.type) for field in schema]
    return pa.table(arrays, schema=schema)


def _schema(columns: list[str]) -> pa.Schema:
    return pa.schema(pa.field(name, pa.uint64()) if name == ROW_ID else SCHEMA.field(name) for name in columns)


def _merge(table: Table, rows: list[dict[str, Any]], *, insert: bool) -> None:
    """An older table first gets the columns that it lacks, which rewrites no row."""
    present = table.schema.names
    if lacking := [field for field in SCHEMA if field.name not in present]:
        table.add_columns(lacking)
    merging = table.merge_insert("key").when_matched_update_all()
    merging = merging.when_not_matched_insert_all() if insert else merging
    merging.execute(pa.Table.from_pylist(rows, SCHEMA), on_bad_vectors="null")  # it counts a null as bad


def _among(keys: Sequence[str]) -> str:
    """Keys are hexadecimal, so no user's text gets into a query."""
    return f"key IN ({', '.join(map(repr, keys))})"
