"""Brings the index in line with a folder."""

import math
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any

from deixis.collection import cluster
from deixis.errors import DeixisError
from deixis.index.card import Card, described
from deixis.index.freshness import StoredScenes
from deixis.index.manifest import ManifestEntry, manifest
from deixis.index.rows import Outcome, rows_of
from deixis.index.schema import file_columns
from deixis.index.store import FRAGMENT_ROWS, Store
from deixis.media.folders import Listing, Skipped, is_unmounted, no_photos
from deixis.model import Model
from deixis.progress import track
from deixis.vision.image_encoder import ImageEncoder

# A commit follows whichever comes first, and a kill loses no more than that.
COMMIT_ROWS, COMMIT_SECONDS = 64, 5
UNTOUCHED = ", so the index stays as it was"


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

    def __init__(self, store: Store, encoder: ImageEncoder, generation: int = 0) -> None:
        self._store, self._encoder, self._generation = store, encoder, generation
        self._new: list[dict[str, Any]] = []
        self._old: list[str] = []
        self._amended: dict[str, dict[str, Any]] = {}
        self._committed_at, self._uncompacted = time.monotonic(), 0
        self._compact_after = FRAGMENT_ROWS

    def add(self, row: dict[str, Any]) -> None:
        self._new.append(row | {"generation": self._generation})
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
            self._store.create(self._encoder)
            self._store.add(new)
        self._committed_at, self._uncompacted = time.monotonic(), self._uncompacted + len(new) + len(amended)


def update(
    store: Store, card: Card | None, model: Model, listing: Listing, every: float | None, ray: str | None
) -> Report:
    """A model that sees photos better than the index holds them upgrades it."""
    generation = 0
    if card:
        generation = _generation_for(store, card, model.eye)
        store.repair()
    entries = manifest(store, listing.folder)
    intervals = _intervals(listing, entries) if every is None else every
    writer = Writer(store, model.eye, generation)
    known = ((file, entries[file.path]) for file in listing.files if file.path in entries)
    fitting = [entry for file, entry in known if entry.fits(file, every or entry.every)]
    to_upgrade = {entry.file.path for entry in fitting if entry.generation < generation}
    current = (entry for entry in fitting if entry.file.path not in to_upgrade)
    unchanged = set(_unchanged(listing, StoredScenes(store, model.eye, listing.folder, current), writer))
    outdated = {path: each for path, each in entries.items() if path not in unchanged}
    pending = [file for file in listing.files if file.path not in unchanged]
    report = Report(unchanged=len(unchanged), skipped=list(listing.skipped))

    work = partial(cluster.on_threads, partial(rows_of, folder=listing.folder, every=intervals, linked=listing.linked))
    results = cluster.run(work, model, pending, ray=ray)
    try:
        for _ in track(_write(results, writer, outdated, to_upgrade, report), "Indexing", len(pending)):
            pass
    except KeyboardInterrupt:
        writer.commit()
        raise
    writer.commit()
    if not report.added + report.changed + report.unchanged:
        raise no_photos(listing.folder, report.skipped, UNTOUCHED)

    mounted = {entries[path].mount for path in unchanged}
    gone = list(_gone(outdated, mounted, replace(listing, skipped=list(report.skipped)), report))
    store.remove([key for each in gone for key in each.keys])
    store.compact()
    store.index_vectors()
    report.removed = len(gone)
    report.skipped.sort(key=lambda each: each.path)
    return report


def _generation_for(store: Store, card: Card, encoder: ImageEncoder) -> int:
    """That of the encoder's scenes. A new one is recorded first, so a rerun with no quality continues an upgrade."""
    if card.kind.is_made_by(encoder):
        return card.generation
    if not card.kind.is_improved_by(encoder):
        raise DeixisError(
            f'{store.location}: holds scenes of quality "{card.kind.quality}", which "{encoder.quality}" would make '
            "worse; choose that quality, or another index."
        )
    store.add_to_card(upgrades=[*card.fields.get("upgrades", ()), described(encoder)])
    return card.generation + 1


def _intervals(listing: Listing, entries: dict[str, ManifestEntry]) -> dict[str, float]:
    """For a run without `every`: each video keeps its own, and a new or renamed one takes the folder's commonest."""
    intervals = {path: each.every for path, each in entries.items() if each.every}
    if not intervals:
        return {}
    usual = Counter(intervals.values()).most_common(1)[0][0]
    return {file.path: usual for file in listing.files if file.path not in entries} | intervals


def _unchanged(listing: Listing, stored: StoredScenes, writer: Writer) -> Iterator[str]:
    """Their paths. One whose digest is new has it recorded, which makes the next run quick."""
    for path, entry in track(list(stored.entries.items()), "Checking"):
        if now := stored.fresh_digest(path):
            linked = listing.linked or bool(entry.linked)
            if now != entry.file.digest or linked != entry.linked:
                writer.amend(entry.keys, file_columns(listing.folder / path, now, linked))
            yield path


def _write(
    results: Iterable[Outcome], writer: Writer, outdated: dict[str, ManifestEntry], to_upgrade: set[str], report: Report
) -> Iterator[None]:
    """Yields once for each file. What it replaces leaves `outdated`.

    The rows of a file that is only upgraded stay until new ones take their keys, so a search never misses them.
    """
    begun: dict[str, list[str]] = defaultdict(list)
    kept: dict[str, list[str]] = {}
    changed = set()
    for result in results:
        if isinstance(result, Skipped):
            report.skipped.append(result)
            if keys := begun.pop(result.path, None):  # a video that broke midway
                writer.commit()
                writer.remove([*keys, *kept.pop(result.path, ())])
            yield
            continue
        path, row = result
        if old := outdated.pop(path, None):
            if path in to_upgrade:
                kept[path] = old.keys
            else:
                writer.remove(old.keys)
            if old.complete:
                changed.add(path)
        begun[path].append(row["key"])
        if row["last"]:
            writer.remove(list({*kept.pop(path, ())}.difference(begun.pop(path))))
        writer.add(row)
        if row["last"]:
            report.changed += path in changed
            report.added += path not in changed
            yield


def _gone(
    outdated: dict[str, ManifestEntry], mounted: set[str], listing: Listing, report: Report
) -> Iterator[ManifestEntry]:
    """Those whose file was deleted or spoilt, as against those that this run could not look at."""
    is_missing = cache(is_unmounted)
    unmounted = set()
    for path, entry in outdated.items():
        if entry.mount not in mounted and is_missing(entry.mount):
            unmounted.add(entry.mount)
        elif not listing.may_hold(path) and "/." not in f"/{path}":  # a hidden folder was indexed on its own
            yield entry
    reason = "its disk is not mounted, so its photos stay in the index; mount it, or drop them with --forget."
    report.skipped += [Skipped(mount, reason, unreadable=True) for mount in unmounted]
