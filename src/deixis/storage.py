"""Where deixis keeps files, and writing them so that a kill leaves nothing half done."""

import hashlib
import os
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import platformdirs

from deixis.errors import DeixisError

SHIPPED = Path(__file__).parent / "weights"


def cache_folder() -> Path:
    return Path(os.environ.get("DEIXIS_CACHE") or platformdirs.user_cache_dir("deixis", appauthor=False))


def fingerprint(*parts: object) -> str:
    """A short name for everything that a stored result depends on. Paths count by their content."""
    digest = hashlib.sha256()
    for part in parts:
        digest.update(hashlib.sha256(part.read_bytes() if isinstance(part, Path) else repr(part).encode()).digest())
    return digest.hexdigest()[:16]


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a scratch path, which takes the place of `path` only if the block finishes."""
    scratch = path.parent / f".{uuid.uuid4().hex}{path.suffix}"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        scratch.replace(path)
    except OSError as error:
        raise DeixisError(f"{path}: cannot be written ({error.strerror}); choose another place.") from error
    finally:
        if scratch.exists():
            scratch.unlink()


def is_vacant(folder: Path) -> bool:
    """Whether filling this folder would touch nothing of the user's."""
    return not folder.exists() or (folder.is_dir() and not any(folder.iterdir()))


def check_weights(folder: Path, card: Mapping[str, Any], known_format: int, scenes: str) -> None:
    """`scenes` is the fingerprint of the scenes that this deixis makes."""
    if card["format"] != known_format:
        raise DeixisError(f"{folder}: these weights were made by a newer deixis; upgrade deixis.")
    if card["scenes"] != scenes:
        raise DeixisError(f"{folder}: these weights were trained on scenes of another kind; train them again.")
