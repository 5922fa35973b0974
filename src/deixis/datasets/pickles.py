"""Pickles of plain data. A pickle can run code only through a global, so every global is refused."""

import io
import pickle
from pathlib import Path
from typing import Any, NoReturn

from deixis.errors import DeixisError


class _PlainUnpickler(pickle.Unpickler):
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
