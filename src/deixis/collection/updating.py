"""Brings the index in line with a folder."""

import math
import time
from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from deixis.collection import cluster
from deixis.collection.holdings import Holding, holdings
from deixis.collection.lanes import in_lanes
from deixis.collection.rows import to_row
from deixis.collection.seeing import see_files
from deixis.collection.store import FRAGMENT_ROWS, Store
from deixis.collection.walking import File, Listing, Skipped
from deixis.errors import DeixisError
from deixis.model import Model
from deixis.progress import track
from deixis.storage import is_vacant

# A commit follows whichever comes first, and a kill loses no more than that.
COMMIT_ROWS, COMMIT_SECONDS = 64, 5

Outcome = tuple[str, dict[str, Any]] | Skipped  # a file's path with one of its rows, or why it has none


@dataclass
class Report:
    """Counts of files, and each that was left out, with its reason."""

    added: int = 0
    changed: int = 0
    removed: int = 0
    unchanged: int = 0
    skipped: list[Skipped] = field(default_factory=list)


class Writer:
    """Gathers rows into commits."""

    def __init__(self, store: Store, quality: str) -> None:
        self._store, self._quality = store, quality
        self._new: list[dict[str, Any]] = []
        self._old: list[str] = []
        self._committed_at, self._uncompacted = time.monotonic(), 0
        self._compact_after = FRAGMENT_ROWS

    def add(self, row: dict[str, Any]) -> None:
        self._new.append(row)
        if len(self._new) >= COMMIT_ROWS or time.monotonic() - self._committed_at > COMMIT_SECONDS:
            self.commit()
        if self._uncompacted >= self._compact_after:
            self._store.compact()
            # Compaction rewrites the lookup of all keys, so a large index compacts less often.
            self._uncompacted, self._compact_after = 0, max(FRAGMENT_ROWS, 4 * math.isqrt(self._store.count()))

    def remove(self, keys: list[str]) -> None:
        """Rows that are added after this call stay, even under the same keys."""
        self._old += keys

    def commit(self) -> None:
        new, old, self._new, self._old = self._new, self._old, [], []
        self._store.remove(old)
        if new:
            self._store.create(self._quality)
            self._store.add(new)
        self._committed_at, self._uncompacted = time.monotonic(), self._uncompacted + len(new)


def update(store: Store, model: Model, listing: Listing, every: float | None, ray: str | None) -> Report:
    outdated = holdings(store, listing.folder)
    report, wanted = Report(skipped=list(listing.skipped)), []
    for file in listing.files:
        held = outdated.get(file.path)
        if held and held.is_current(file, every or held.every):  # without `every`, a video stays as it was taken
            report.unchanged += 1
            del outdated[file.path]
        else:
            wanted.append(file)

    writer = Writer(store, model.eye.quality)
    work = partial(in_lanes, partial(_rows_of, folder=listing.folder, every=every))
    results = cluster.run(work, model, wanted, ray=ray)
    try:
        for _ in track(_write(results, writer, outdated, report), "Indexing", len(wanted)):
            pass
    except KeyboardInterrupt:
        writer.commit()
        raise
    writer.commit()
    if not report.added + report.changed + report.unchanged:
        raise nothing_to_index(listing, report.skipped)

    gone = list(_gone(outdated, replace(listing, skipped=list(report.skipped)), report))
    store.remove([key for held in gone for key in held.keys])
    store.compact()
    report.removed = len(gone)
    report.skipped.sort(key=lambda each: each.path)
    return report


def nothing_to_index(listing: Listing, skipped: list[Skipped]) -> DeixisError:
    error = DeixisError(
        f"{listing.folder}: holds no photo that can be read, so the index stays as it was; "
        "check the path, and that its disk is mounted."
    )
    for each in skipped:
        error.add_note(f"skipped {each}")
    return error


def _rows_of(
    model: Model, files: Iterable[File], *, folder: Path, every: float | None
) -> Generator[Outcome, None, None]:
    """The work on one batch, here or on a cluster's worker."""
    ordinal = 0
    for seen in see_files(model, files, folder=folder, every=every):
        yield seen if isinstance(seen, Skipped) else (seen.file.path, to_row(folder, seen, ordinal, every))
        ordinal = 0 if isinstance(seen, Skipped) or seen.last else ordinal + 1


def _write(
    results: Iterable[Outcome],
    writer: Writer,
    outdated: dict[str, Holding],
    report: Report,
) -> Iterator[None]:
    """Yields once for each file. What it replaces leaves `outdated`."""
    begun: dict[str, list[str]] = defaultdict(list)
    changed = set()
    for result in results:
        if isinstance(result, Skipped):
            report.skipped.append(result)
            if keys := begun.pop(result.path, None):  # a video that broke midway
                writer.commit()
                writer.remove(keys)
            yield
            continue
        path, row = result
        if old := outdated.pop(path, None):
            writer.remove(old.keys)
            if old.complete:
                changed.add(path)
        begun[path].append(row["key"])
        writer.add(row)
        if row["last"]:
            del begun[path]
            report.changed += path in changed
            report.added += path not in changed
            yield


def _gone(outdated: dict[str, Holding], listing: Listing, report: Report) -> Iterator[Holding]:
    """Those whose file was deleted or spoilt, as against those that this run could not look at."""
    is_unmounted = cache(_is_bare)
    unmounted = set()
    for path, held in outdated.items():
        if is_unmounted(held.mount):
            unmounted.add(held.mount)
        elif not listing.may_hold(path) and "/." not in f"/{path}":  # a hidden folder was indexed on its own
            yield held
    reason = "its disk is not mounted, so its photos stay in the index; mount it, or drop them with --forget."
    report.skipped += [Skipped(mount, reason, unreadable=True) for mount in unmounted]


def _is_bare(mount: str) -> bool:
    try:
        return is_vacant(Path(mount))
    except OSError:
        return True
