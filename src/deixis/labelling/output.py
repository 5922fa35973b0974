"""Where a label run writes. All is made aside and moved in at the end, and nothing of the user's goes unasked."""

import json
import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from deixis.errors import DeixisError
from deixis.index.core import Index
from deixis.media.folders import OURS, OUTPUT_MARK, Listing
from deixis.storage import (
    FileTest,
    Guard,
    among,
    cache_folder,
    fingerprint,
    is_stream,
    marked,
    put_in_place,
    real_path,
    refusing_unwritable,
)
from deixis.versions import check_version

FORMAT = 1
# Every photo and video has a zero byte early on, even one that deixis cannot read. Labels have none.
is_binary = marked(b"\0")


@dataclass(frozen=True)
class MoveLog:
    """What a run has moved in so far. If it is killed there, the same run may replace those files unasked."""

    path: Path
    run: str

    def note(self, drafts: Iterable[Path]) -> None:
        with self.path.open("a", encoding="utf-8") as file:
            file.writelines(f"\n{self._stamp(draft)}" for draft in drafts)

    def covers(self, paths: Iterable[Path]) -> bool:
        """Not once the user has changed one."""
        noted = set(self.path.read_bytes().split()) if self.path.exists() else set()
        return bool(noted) and all(self._stamp(path).encode() in noted for path in paths)

    def _stamp(self, path: Path) -> str:
        """Moving a file or a folder leaves this as it is."""
        files = sorted(filter(Path.is_file, (path, *path.rglob("*"))))
        states = [(str(file.relative_to(path)), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
        return fingerprint(self.run, states)


@dataclass(frozen=True)
class Output:
    """A file, or with `holds` a folder that is marked as ours. Later runs and `walk` go by that mark."""

    path: Path
    guard: Guard
    holds: str | None = None
    run: str = ""
    """A fingerprint of what the run was asked for."""
    move_log: MoveLog | None = None

    @property
    def is_stream(self) -> bool:
        return not self.holds and is_stream(self.path)

    def check(self, photos: Path) -> None:
        with refusing_unwritable(self.path):
            if self.holds and self.path.exists() and not self.path.is_dir():
                raise DeixisError(f"{self.path}: is a file; name a folder.")
            if self.holds and photos.is_relative_to(real_path(self.path)):
                raise DeixisError(f"{self.path}: holds the photos themselves; choose another folder.")
            self._replaced()

    def scratch(self, purpose: str) -> Path:
        """On the same disk, hidden from `walk`, and the same in a run that resumes. Its folder may not exist yet."""
        if self.holds:
            return real_path(self.path) / f"{OURS}-{purpose}"
        if self.is_stream:  # which has no folder, and may be the name of many runs' outputs at once
            return cache_folder() / "runs" / f"label-{purpose}-{self.run}"
        real = real_path(self.path)
        return real.parent / f"{OURS}-{purpose}-{fingerprint(real.name)}"

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """Gives a file or an empty folder to fill."""
        draft = self.scratch("draft")
        with refusing_unwritable(self.path):
            try:
                _remove(draft)
                (draft if self.holds else draft.parent).mkdir(parents=True, exist_ok=True)
                yield draft
                replaced = self._replaced()  # once more: a run may take hours
                if self.holds:
                    self._move_in(draft, replaced)
                else:
                    self._note(draft)
                    put_in_place(draft, self.path)
            finally:
                _remove(draft)

    def _replaced(self) -> list[Path]:
        """What goes from a folder. Raises if it may not, or if the file may not be replaced."""
        if not self.holds:
            self.guard.check(self.path, self._is_unfinished)
            return []
        present = [entry for entry in self.path.glob("*") if not entry.name.startswith(OURS)]
        ours = self._marked()
        if present and ours is None:
            raise DeixisError(f"{self.path}: holds files other than deixis's {self.holds}; choose a new folder.")
        replaced = [entry for entry in present if entry.name in (ours or ())]
        if replaced:
            self.guard.check_not_input(self.path)
        if replaced and not (self.guard.overwrite or self._is_unfinished(*replaced)):
            raise self.guard.exists_already(self.path)
        return replaced

    def _is_unfinished(self, *paths: Path) -> bool:
        return self.move_log is not None and self.move_log.covers(paths)

    def _note(self, *drafts: Path) -> None:
        if self.move_log:
            self.move_log.note(drafts)

    def _marked(self) -> set[str] | None:
        try:
            mark = json.loads((self.path / OUTPUT_MARK).read_bytes())
            check_version(self.path, "this folder", mark["format"], FORMAT)
            return set(mark["entries"]) if mark["holds"] == self.holds else None
        except (OSError, ValueError, KeyError, TypeError):
            return None

    def _move_in(self, draft: Path, replaced: Sequence[Path]) -> None:
        """By renaming alone, so that a kill leaves no entry half there."""
        entries = sorted(draft.iterdir(), key=Path.is_file)  # data.yaml follows the folders that it names
        mark = {"format": FORMAT, "holds": self.holds, "entries": sorted(entry.name for entry in entries)}
        (draft / OUTPUT_MARK).write_text(json.dumps(mark), encoding="utf-8")
        self._note(*entries)
        (old := draft / f"{OURS}-old").mkdir()
        for entry in sorted(replaced, key=Path.is_dir):
            entry.replace(old / entry.name)
        for entry in (draft / OUTPUT_MARK, *entries):
            entry.replace(self.path / entry.name)


def in_listing(listing: Listing) -> FileTest:
    """For a file, whether it is one of the photos or videos. For a folder, whether a link among them leads into it."""

    def is_listed(path: Path) -> bool:
        if path.is_dir():
            folder = real_path(path)
            return any(real_path(listing.folder / file.path).is_relative_to(folder) for file in listing.files)
        size = path.stat().st_size
        is_photo = among(listing.folder / file.path for file in listing.files if file.size == size)
        return is_binary(path) and is_photo(path)

    return is_listed


def in_index(index: Index) -> FileTest:
    """For a folder, one file of each subfolder is looked up, since an index takes in whole folders."""
    return lambda path: any(map(index.holds, _first_photos(path) if path.is_dir() else [path]))


def _first_photos(folder: Path) -> Iterator[Path]:
    for place, _, names in os.walk(folder):
        yield from [Path(place, name) for name in sorted(names) if name.endswith((".jpg", ".png"))][:1]


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
