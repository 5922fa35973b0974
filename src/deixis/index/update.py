"""Brings the index in line with a folder."""

import math
import time
from collections import Counter, defaultdict
from collections.abc import Generator, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from deixis.collection import cluster
from deixis.collection.digests import UNKNOWN, Digest, digest
from deixis.collection.encoding import see_files
from deixis.collection.workers import in_workers
from deixis.errors import DeixisError
from deixis.index.freshness import Verifier
from deixis.index.manifest import ManifestEntry, manifest
from deixis.index.mounts import is_away
from deixis.index.schema import file_columns, to_row
from deixis.index.store import FRAGMENT_ROWS, Store
from deixis.media.folders import File, Listing, Skipped
from deixis.model import Model
from deixis.progress import track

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
        self._amended: dict[str, dict[str, Any]] = {}
        self._committed_at, self._uncompacted = time.monotonic(), 0
        self._compact_after = FRAGMENT_ROWS

    def add(self, row: dict[str, Any]) -> None:
        self._new.append(row)
        self._commit_if_due()

    def amend(self, keys: list[str], columns: dict[str, Any]) -> None:
        for key in keys:
            self._amended[key] = columns
            self._commit_if_due()

    def _commit_if_due(self) -> None:
        waiting = len(self._new) + len(self._amended)
        if waiting >= COMMIT_ROWS or time.monotonic() - self._committed_at > COMMIT_SECONDS:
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
        amended, self._amended = self._amended, {}
        self._store.amend(amended)
        self._store.remove(old)
        if new:
            self._store.create(self._quality)
            self._store.add(new)
        self._committed_at, self._uncompacted = time.monotonic(), self._uncompacted + len(new) + len(amended)


def update(store: Store, model: Model, listing: Listing, every: float | None, ray: str | None) -> Report:
    if store.exists():
        store.repair()
    held = manifest(store, listing.folder)
    intervals = _intervals(listing, held) if every is None else every
    writer = Writer(store, model.eye.quality)
    unchanged = set(_unchanged(listing, held, every, Verifier(store, model.eye, listing.folder, held), writer))
    outdated = {path: each for path, each in held.items() if path not in unchanged}
    wanted = [file for file in listing.files if file.path not in unchanged]
    report = Report(unchanged=len(unchanged), skipped=list(listing.skipped))

    work = partial(in_workers, partial(_rows_of, folder=listing.folder, every=intervals, linked=listing.linked))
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

    mounted = {held[path].mount for path in unchanged}
    gone = list(_gone(outdated, mounted, replace(listing, skipped=list(report.skipped)), report))
    store.remove([key for each in gone for key in each.keys])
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


def _intervals(listing: Listing, held: dict[str, ManifestEntry]) -> dict[str, float]:
    """For a run without `every`: each video keeps its own, and a new or renamed one takes the folder's commonest."""
    intervals = {path: each.every for path, each in held.items() if each.every}
    if not intervals:
        return {}
    usual = Counter(intervals.values()).most_common(1)[0][0]
    return {file.path: usual for file in listing.files if file.path not in held} | intervals


def _unchanged(
    listing: Listing, held: dict[str, ManifestEntry], every: float | None, verifier: Verifier, writer: Writer
) -> Iterator[str]:
    """Their paths. One whose digest is new has it recorded, which makes the next run quick."""
    for file in track([file for file in listing.files if file.path in held], "Checking"):
        holding = held[file.path]
        if holding.fits(file, every or holding.every) and (now := verifier.verify(file)):
            linked = listing.linked or bool(holding.linked)
            if now != holding.digest or linked != holding.linked:
                writer.amend(holding.keys, file_columns(listing.folder / file.path, now, linked))
            yield file.path


def _rows_of(
    model: Model, files: Iterable[File], *, folder: Path, every: float | dict[str, float], linked: bool
) -> Generator[Outcome, None, None]:
    """The work on one batch, here or on a cluster's worker."""
    ctimes: dict[str, int] = {}

    def noted(file: File) -> File:
        with suppress(OSError):
            ctimes[file.path] = (folder / file.path).stat().st_ctime_ns
        return file

    ordinal, columns = 0, {}
    for seen in see_files(model, map(noted, files), folder=folder, every=every):
        if isinstance(seen, Skipped):
            ordinal = 0
            yield seen
            continue
        path = seen.file.path
        if not ordinal:
            columns = file_columns(folder / path, _digest_as_decoded(folder / path, ctimes.pop(path, None)), linked)
        yield path, to_row(folder, seen, ordinal, every.get(path) if isinstance(every, dict) else every) | columns
        ordinal = 0 if seen.last else ordinal + 1


def _digest_as_decoded(path: Path, ctime_ns: int | None) -> Digest:
    """Unknown if the file has changed since decoding began. Taken before, it would read files that are no photos."""
    with suppress(OSError):
        if (found := digest(path)).ctime_ns == ctime_ns:
            return found
    return UNKNOWN


def _write(
    results: Iterable[Outcome],
    writer: Writer,
    outdated: dict[str, ManifestEntry],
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


def _gone(
    outdated: dict[str, ManifestEntry], mounted: set[str], listing: Listing, report: Report
) -> Iterator[ManifestEntry]:
    """Those whose file was deleted or spoilt, as against those that this run could not look at."""
    is_unmounted = cache(is_away)
    unmounted = set()
    for path, held in outdated.items():
        if held.mount not in mounted and is_unmounted(held.mount):
            unmounted.add(held.mount)
        elif not listing.may_hold(path) and "/." not in f"/{path}":  # a hidden folder was indexed on its own
            yield held
    reason = "its disk is not mounted, so its photos stay in the index; mount it, or drop them with --forget."
    report.skipped += [Skipped(mount, reason, unreadable=True) for mount in unmounted]
