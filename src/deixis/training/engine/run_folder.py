"""The folder that a run writes to."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

from filelock import FileLock, Timeout

from deixis.errors import DeixisError
from deixis.grounding.weights import CARD
from deixis.storage import cache_folder, fingerprint, is_vacant, replacing
from deixis.training.settings import Settings, settings_of
from deixis.versions import check_version

FORMAT = 1
UNFINISHED = "unfinished.json"
CHECKPOINT = "checkpoint.safetensors"
CURVES = "curves"


def _identity(settings: Settings, data: str) -> str:
    return json.dumps({"format": FORMAT, "settings": asdict(settings), "data": data}, indent=2)


def _stored_identity(file: Path) -> str | None:
    """A key that the stored settings lack has its default."""
    try:
        stored = json.loads(file.read_bytes())
        check_version(file.parent, "this interrupted run", stored["format"], FORMAT)
        return _identity(settings_of(stored["settings"]), stored["data"])
    except (ValueError, KeyError, TypeError):
        return None


@contextmanager
def claimed(out: Path, settings: Settings, data: str) -> Iterator[None]:
    """Take a vacant folder, or one that holds this very run, interrupted. `data` is a fingerprint."""
    identity = _identity(settings, data)
    try:
        lock = FileLock(cache_folder() / "runs" / f"{fingerprint(str(out.resolve()))}.lock").acquire(timeout=0)
    except Timeout as error:
        raise DeixisError(f"{out}: another run is writing there now; choose a new folder.") from error
    with lock:
        if not is_vacant(out) and not (out / UNFINISHED).is_file():
            holds = "already holds a model" if (out / CARD).exists() else "is not empty"
            raise DeixisError(f"{out}: {holds}; choose a new folder.")
        has_progress = (out / CHECKPOINT).exists() or (out / CARD).exists()
        if has_progress and _stored_identity(out / UNFINISHED) != identity:
            raise DeixisError(f"{out}: holds an interrupted run with other data or settings; choose a new folder.")
        with replacing(out / UNFINISHED) as scratch:
            scratch.write_text(identity, encoding="utf-8")
        yield
        (out / UNFINISHED).unlink()
        (out / CHECKPOINT).unlink(missing_ok=True)
