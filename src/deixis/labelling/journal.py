"""A label run so far, in SQLite. Each file is one commit, so a killed run resumes with nothing repeated or lost."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from deixis.errors import DeixisError
from deixis.labelling.labels import Doubt, Label, Labelled
from deixis.masks.mask import Mask
from deixis.media.folders import UNKNOWN, Digest, File, Skipped
from deixis.progress import tell
from deixis.storage import refusing_unwritable
from deixis.versions import check_version

FORMAT = 2
# The lock is held to the end, and needs no shared memory. A power cut may lose the last commits, but harms none.
LOCKING = "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
SCHEMA = """
    CREATE TABLE IF NOT EXISTS run (settings TEXT);
    CREATE TABLE IF NOT EXISTS pictures (
        path TEXT, size INTEGER, mtime_ns TEXT, frame INTEGER, seconds REAL, width INTEGER, height INTEGER,
        labels TEXT, doubt TEXT, chance REAL
    );
    CREATE INDEX IF NOT EXISTS in_order ON pictures (path, frame);
"""
ADD_DIGESTS = "ALTER TABLE pictures ADD COLUMN digest TEXT;"  # null in the rows of format 1


class Journal:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def __len__(self) -> int:
        return self._database.execute("SELECT count(*) FROM pictures").fetchone()[0]

    def __iter__(self) -> Iterator[Labelled]:
        """By path and frame."""
        return map(_picture, self._database.execute("SELECT * FROM pictures ORDER BY path, frame"))

    def by_doubt(self) -> Iterator[Labelled]:
        return map(_picture, self._database.execute("SELECT * FROM pictures ORDER BY chance DESC, path, frame"))

    def remaining(self, folder: Path, files: Sequence[File]) -> list[File]:
        """The files that are not done. Forgets those that have changed or gone since, or changed while being read."""
        listed, done = set(files), set()
        rows = self._database.execute("SELECT DISTINCT path, size, mtime_ns, digest FROM pictures").fetchall()
        for row in rows:
            if (file := _file(*row)) in listed and row[-1] != json.dumps(UNKNOWN):
                with suppress(DeixisError):
                    file.check_unchanged(folder, "labelled", "label it again")
                    done.add(file.path)
        with self._database:
            stale = [(path,) for path, *_ in rows if path not in done]
            self._database.executemany("DELETE FROM pictures WHERE path = ?", stale)
        return [file for file in files if file.path not in done]

    def record(self, results: Iterable[Labelled | Skipped]) -> Iterator[File | Skipped]:
        """Yields as each file ends. A file's pictures must come together."""
        for each in results:
            if isinstance(each, Skipped):
                yield each
                continue
            self._database.execute("INSERT INTO pictures VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", _row(each))
            if each.last:
                self._database.commit()
                yield each.file


def settings_in(path: Path) -> str | None:
    """Those of an unfinished run. Whatever is wrong with the file is left for `open_journal` to say."""
    if path.is_file():
        with suppress(sqlite3.Error), closing(sqlite3.connect(path, timeout=0)) as database:
            return next((settings for (settings,) in database.execute("SELECT settings FROM run")), None)
    return None


@contextmanager
def open_journal(path: Path, settings: str) -> Iterator[Journal]:
    """`settings` is the fingerprint of all that the labels depend on. The file goes once the run has finished."""
    with refusing_unwritable(path.parent):
        path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(path, timeout=0)) as database:
            database.executescript(LOCKING)
            version = database.execute("PRAGMA user_version").fetchone()[0]
            check_version(path, "this unfinished run", version, FORMAT)
            schema = SCHEMA + ADD_DIGESTS if version < FORMAT else ""
            database.executescript(f"BEGIN EXCLUSIVE; {schema} PRAGMA user_version = {FORMAT}; COMMIT;")
            if (before := database.execute("SELECT settings FROM run").fetchone()) != (settings,):
                if before and len(Journal(database)):
                    tell("The unfinished run had other settings, so this one starts anew.")
                with database:
                    database.execute("DELETE FROM pictures")
                    database.execute("DELETE FROM run")
                    database.execute("INSERT INTO run VALUES (?)", (settings,))
            yield Journal(database)
    except sqlite3.Error as error:
        raise DeixisError(f"{path}: {_cause(error)}.") from error
    path.unlink(missing_ok=True)


def _cause(error: sqlite3.Error) -> str:
    if getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY"):
        return "another run is writing these labels; wait for it, or choose another place"
    if isinstance(error, sqlite3.OperationalError):
        return f"cannot be written ({error}); make room and run the command again, or choose another place"
    return f"this record of an unfinished run is damaged ({error}); delete it"


def _row(picture: Labelled) -> tuple[object, ...]:
    file, doubt = picture.file, picture.doubt
    where = file.path, file.size, str(file.mtime_ns), picture.frame, picture.seconds, picture.width, picture.height
    labels = [(*label[:3], label.mask and label.mask.to_stored()) for label in picture.labels]
    return *where, json.dumps(labels), json.dumps(doubt), doubt.chance if doubt else 0, json.dumps(file.digest)


def _picture(row: tuple) -> Labelled:
    path, size, mtime_ns, frame, seconds, width, height, labels, doubt, _, digest = row
    if doubt := json.loads(doubt):
        doubt = Doubt(doubt[0], doubt[1], _label(doubt[2]))
    file = _file(path, size, mtime_ns, digest)
    return Labelled(file, frame, seconds, width, height, [*map(_label, json.loads(labels))], doubt)


def _file(path: str, size: int, mtime_ns: str, digest: str | None) -> File:
    return File(path, size, int(mtime_ns), Digest(*json.loads(digest)) if digest else UNKNOWN)


def _label(stored: list) -> Label:
    class_id, confidence, xyxy, mask, *_ = *stored, None  # format 1 has no masks
    return Label(class_id, confidence, tuple(xyxy), mask and Mask.from_stored(mask))
