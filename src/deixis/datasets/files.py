"""Finds and reads a dataset's files, and refuses what is wrong with them."""

import gzip
import io
import json
import os
import pickle
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn

from deixis.errors import DeixisError

PHOTO_FOLDERS = (  # of the projects that mirror the benchmarks
    "images/mscoco/images/train2014",
    "images/train2014",
    "train2014",
    "images/saiapr_tc-12",
    "images/saiaprtc12",
    "flickr30k-images",
    "images",
    ".",
)
SAMPLE = 20


def is_file(path: Path) -> bool:
    """For a name from a data file: `Path.is_file` raises if that is too long for the system."""
    return os.path.isfile(path)  # noqa: PTH113


def read_text(path: Path) -> str:
    """The UTF-8 text of a file, unpacked if its name ends in .gz. Every line ends in a plain newline."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
            return file.read()
    except UnicodeDecodeError as error:
        raise DeixisError(f'{path}: not UTF-8 text; save it as UTF-8 (in a spreadsheet, "CSV UTF-8").') from error
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise DeixisError(f"{path}: damaged, or not a gzip file; copy or compress it again.") from error
    except OSError as error:
        raise DeixisError(f"{path}: cannot be read ({error.strerror}); check the path.") from error


def read_json(path: Path) -> Any:
    """COCO's masks are dropped on the way: they are most of a file, and deixis has no use for them."""
    try:
        return json.loads(read_text(path), object_hook=_without_mask)
    except (ValueError, RecursionError) as error:
        raise DeixisError(f"{path}: not valid JSON ({error}); copy or export it again.") from error


def _without_mask(record: dict[str, Any]) -> dict[str, Any]:
    record.pop("segmentation", None)
    return record


@contextmanager
def refusing_damage(path: Path, expected: str, *others: type[Exception]) -> Iterator[None]:
    """For code that walks a file's structure as its format promises it."""
    kinds: tuple[type[Exception], ...] = (LookupError, TypeError, ValueError, AttributeError, OverflowError, *others)
    try:
        yield
    except kinds as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise DeixisError(f"{path}: not {expected} ({cause}); copy or export it again.") from error


class Faults:
    """Every bad row of a file at once, so that one round of mending is enough."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._found: list[tuple[str, str]] = []

    def add(self, origin: str, cause: object) -> None:
        """`origin` is a place such as "line 12"; `cause` includes the way out."""
        self._found.append((origin, f"{self.path}, {origin}: {cause}."))

    def raise_any(self) -> None:
        """The first fault is the error's message, and the others are its notes."""
        if self._found:
            in_order = sorted(dict.fromkeys(self._found), key=lambda fault: [*map(int, re.findall(r"\d+", fault[0]))])
            error = DeixisError(in_order[0][1])
            for _, message in in_order[1:]:
                error.add_note(message)
            raise error


class _PlainUnpickler(pickle.Unpickler):
    """A pickle can run code only through a global, so every global is refused."""

    def find_class(self, module: str, name: str) -> NoReturn:
        raise pickle.UnpicklingError(f"it asks for {f'{module}.{name}'[:80]!r}, and deixis runs no code from a file")


def read_plain_pickle(path: Path) -> Any:
    """Lists, dicts, texts and numbers. Python 2's `str` becomes text."""
    try:
        stored = path.read_bytes()
    except OSError as error:
        raise DeixisError(f"{path}: cannot be read ({error.strerror}); check the path.") from error
    try:
        return _PlainUnpickler(io.BytesIO(stored), encoding="latin1").load()
    except Exception as error:  # damage is reported with almost any kind of exception
        cause = " ".join(str(error).split()) or type(error).__name__
        raise DeixisError(f"{path}: not a pickle of plain data ({cause}); get it from the dataset's owners.") from error


def photo_folder(home: Path, images: Path | None, names: Sequence[str]) -> Path:
    """Where a benchmark's photos lie: in `images`, or else in the data's folder or the one above."""
    roots = [images] if images else [home.absolute().parent, home]
    return fullest([*filter(None, [images]), *(root / place for root in roots for place in PHOTO_FOLDERS)], names)


def fullest(folders: Sequence[Path], names: Sequence[str]) -> Path:
    """The one with most of the first photos."""
    return max(folders, key=lambda folder: sum(is_file(folder / name) for name in names[:SAMPLE]))
