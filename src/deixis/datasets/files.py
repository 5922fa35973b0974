"""Read a text file, or refuse it in one line."""

import gzip
import json
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from deixis.errors import DeixisError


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
