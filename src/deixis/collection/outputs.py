"""Where a label run writes. All is made aside and moved in at the end, and nothing of the user's goes unasked."""

import json
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from deixis.collection.walking import OURS, OUTPUT_MARK
from deixis.errors import DeixisError
from deixis.storage import fingerprint

FORMAT = 1


@dataclass(frozen=True)
class Output:
    """A file, or with `holds` a folder that is marked as ours. Later runs and `walk` go by that mark."""

    path: Path
    overwrite: bool
    holds: str | None = None

    def check(self, photos: Path) -> None:
        with self._refusing():
            if self.path.exists() and self.path.is_dir() != bool(self.holds):
                is_a, needs = ("file", "folder") if self.holds else ("folder", "file")
                raise DeixisError(f"{self.path}: is a {is_a}; name a {needs}.")
            if self.holds and photos.is_relative_to(os.path.realpath(self.path)):
                raise DeixisError(f"{self.path}: holds the photos themselves; choose another folder.")
            self._replaced()

    def scratch(self, purpose: str) -> Path:
        """On the same disk, hidden from `walk`, and the same in a run that resumes."""
        with self._refusing():
            home = self.path if self.holds else self.path.parent
            home.mkdir(parents=True, exist_ok=True)
        return home / (f"{OURS}-{purpose}" + ("" if self.holds else f"-{fingerprint(self.path.name)}"))

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """Gives a file or an empty folder to fill."""
        draft = self.scratch("draft")
        with self._refusing():
            try:
                _remove(draft)
                if self.holds:
                    draft.mkdir()
                yield draft
                replaced = self._replaced()  # once more: a run may take hours
                if self.holds:
                    self._move_in(draft, replaced)
                else:
                    draft.replace(self.path)
            finally:
                _remove(draft)

    def _replaced(self) -> list[Path]:
        if not self.holds:
            replaced = [self.path] if self.path.exists() else []
        else:
            present = [entry for entry in self.path.glob("*") if not entry.name.startswith(OURS)]
            ours = self._marked()
            if present and ours is None:
                raise DeixisError(f"{self.path}: holds files other than deixis's {self.holds}; choose a new folder.")
            replaced = [entry for entry in present if entry.name in (ours or ())]
        if replaced and not self.overwrite:
            raise DeixisError(f"{self.path}: exists already; choose another place, or add --overwrite to replace it.")
        return replaced

    def _marked(self) -> set[str] | None:
        try:
            mark = json.loads((self.path / OUTPUT_MARK).read_bytes())
            return set(mark["entries"]) if (mark["format"], mark["holds"]) == (FORMAT, self.holds) else None
        except (OSError, ValueError, KeyError, TypeError):
            return None

    def _move_in(self, draft: Path, replaced: Sequence[Path]) -> None:
        entries = sorted(draft.iterdir(), key=Path.is_file)  # data.yaml follows the folders that it names
        mark = {"format": FORMAT, "holds": self.holds, "entries": sorted(entry.name for entry in entries)}
        (draft / OUTPUT_MARK).write_text(json.dumps(mark), encoding="utf-8")
        for entry in sorted(replaced, key=Path.is_dir):
            _remove(entry)
        for entry in (draft / OUTPUT_MARK, *entries):
            entry.replace(self.path / entry.name)

    @contextmanager
    def _refusing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise DeixisError(
                f"{self.path}: cannot be written ({error.strerror or error}); "
                "make room and run the command again, or choose another place."
            ) from error


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
