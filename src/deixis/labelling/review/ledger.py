"""What a review keeps beside the export: each decision, and each file of labels as it was before."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from deixis.errors import DeixisError
from deixis.labelling.review.boxes import Decision
from deixis.masks.mask import Mask
from deixis.storage import fingerprint, refusing_unwritable, replacing
from deixis.versions import check_version

FORMAT = 1
SCHEMA = f"""
    BEGIN EXCLUSIVE;
    CREATE TABLE IF NOT EXISTS decisions (picture INTEGER, box TEXT, decision TEXT, PRIMARY KEY (picture, box));
    CREATE TABLE IF NOT EXISTS versions (file TEXT, fingerprint TEXT, PRIMARY KEY (file, fingerprint));
    PRAGMA user_version = {FORMAT};
    COMMIT;
"""


class Ledger:
    """It is locked until it is closed, so one export has one review at a time. `root` holds the export."""

    def __init__(self, folder: Path, root: Path) -> None:
        self.folder, self._root = folder, root
        with self._refusing():
            folder.mkdir(exist_ok=True)
            self._database = sqlite3.connect(folder / "decisions.sqlite", timeout=0, check_same_thread=False)
            try:
                self._database.execute("PRAGMA locking_mode = EXCLUSIVE")
                version = self._database.execute("PRAGMA user_version").fetchone()[0]
                check_version(folder, "this review", version, FORMAT)
                self._database.executescript(SCHEMA)
            except BaseException:
                self.close()
                raise

    def close(self) -> None:
        self._database.close()

    def decisions(self) -> Iterator[tuple[int, str, Decision]]:
        for picture, box, stored in self._database.execute("SELECT * FROM decisions ORDER BY picture, box").fetchall():
            accepted, label, xyxy, mask = json.loads(stored)
            yield picture, box, Decision(accepted, label, tuple(xyxy), mask and Mask.from_stored(mask))

    def record(self, picture: int, box: str, decision: Decision | None) -> None:
        with self._refusing(), self._database as database:
            database.execute("DELETE FROM decisions WHERE picture = ? AND box = ?", (picture, box))
            if decision:
                stored = json.dumps([*decision[:3], decision.mask and decision.mask.to_stored()])
                database.execute("INSERT INTO decisions VALUES (?, ?, ?)", (picture, box, stored))

    def note(self, contents: Iterable[tuple[Path, bytes]]) -> None:
        """Marks these contents as ones that the decisions apply to."""
        rows = [(self._name(file), fingerprint(content)) for file, content in contents]
        with self._refusing(), self._database as database:
            database.executemany("INSERT OR IGNORE INTO versions VALUES (?, ?)", rows)

    def files(self) -> set[Path]:
        return {self._root / name for (name,) in self._database.execute("SELECT file FROM versions")}

    def knows(self, file: Path) -> bool:
        """Whether it is as the review found it or wrote it."""
        query = "SELECT 1 FROM versions WHERE file = ? AND fingerprint = ?"
        return file.is_file() and any(self._database.execute(query, (self._name(file), fingerprint(file.read_bytes()))))

    def replaced(self) -> list[Path]:
        query = "SELECT file FROM versions GROUP BY file HAVING count(*) > 1"
        return [self._root / name for (name,) in self._database.execute(query)]

    def original(self, file: Path) -> bytes:
        backup = self._backup(file)
        if backup.exists():
            return backup.read_bytes()
        query = "SELECT count(*) FROM versions WHERE file = ?"
        if self._database.execute(query, (self._name(file),)).fetchone()[0] > 1:
            raise DeixisError(f"{backup}: is gone, and the decisions refer to it; put it back, or move {self.folder}.")
        return file.read_bytes()

    def replace(self, file: Path, content: bytes) -> None:
        """In this order, a kill at any point leaves a review that goes on."""
        if not (backup := self._backup(file)).exists():
            with replacing(backup) as scratch:
                scratch.write_bytes(file.read_bytes())
        self.note([(file, content)])
        with replacing(file) as scratch:
            scratch.write_bytes(content)

    def _name(self, file: Path) -> str:
        return file.relative_to(self._root).as_posix()

    def _backup(self, file: Path) -> Path:
        return self.folder / "original" / self._name(file)

    @contextmanager
    def _refusing(self) -> Iterator[None]:
        try:
            with refusing_unwritable(self.folder):
                yield
        except sqlite3.Error as error:
            if getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY"):
                raise DeixisError(f"{self.folder}: another server is reviewing these labels; use that one.") from error
            raise DeixisError(f"{self.folder}: cannot keep decisions ({error}); make room, or move it.") from error
