"""A prepared encoder: a folder that is either whole or absent."""

import json
import shutil
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

from deixis.errors import DeixisError
from deixis.integrity import checksum
from deixis.progress import tell
from deixis.runtime import Precision
from deixis.storage import cache_folder

MANIFEST = "sizes.json"
CHECKSUMS = "checksums.json"  # 0.2.0 wrote none


def prepared(name: str, build: Callable[[Path], None], bundle: Path | None = None) -> Path:
    """The folder of that name in `bundle` if it has one, else the cache's, which `build` fills on first use."""
    if bundle is not None and (bundle / name).exists():
        if _is_whole(bundle / name):
            return bundle / name
        tell(f"{bundle / name}: is damaged, so this machine's own encoder is used; copy the folder again.")
    folder = cache_folder() / name
    if _is_whole(folder):
        return folder
    from filelock import FileLock  # slow to import, and needed once

    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):
            if not _is_whole(folder):  # another process may have built it meanwhile
                _rebuild(folder, build)
    except OSError as error:
        raise DeixisError(
            f"{folder}: cannot prepare the backbone here ({error.strerror}); set DEIXIS_CACHE to another folder."
        ) from error
    return folder


def builder(encoder: str, precision: Precision) -> Callable[[Path], None]:
    """The `build` of that encoder's package. Its module is slow to import, and needed only once on a machine."""
    return lambda folder: import_module(f"deixis.encoders.{encoder}.building").build(folder, precision)


def _is_whole(folder: Path) -> bool:
    try:
        sizes = json.loads((folder / MANIFEST).read_bytes())
        checksums = json.loads((folder / CHECKSUMS).read_bytes()) if CHECKSUMS in sizes else {}
        has_all = all((folder / name).stat().st_size == size for name, size in sizes.items())
        return has_all and all(checksum(folder / name) == recorded for name, recorded in checksums.items())
    except (OSError, ValueError, TypeError, AttributeError):
        return False


def _rebuild(folder: Path, build: Callable[[Path], None]) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    build(folder)
    checksums = {file.name: checksum(file) for file in folder.iterdir()}
    (folder / CHECKSUMS).write_text(json.dumps(checksums), encoding="utf-8")
    # Written last: until it is there and true, nobody uses the folder.
    sizes = {file.name: file.stat().st_size for file in folder.iterdir()}
    (folder / MANIFEST).write_text(json.dumps(sizes), encoding="utf-8")
