"""Every file under a folder, and why any other is left out."""

import os
import stat
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

from deixis.errors import DeixisError
from deixis.media.exclusion import Globs, is_system_folder

OURS = ".deixis"  # how the names of an index or a label run start
OUTPUT_MARK = f"{OURS}-output"  # in each folder that labelling has filled, often with copies of the photos


@dataclass(frozen=True, slots=True)
class File:
    path: str
    """From the folder, with forward slashes."""
    size: int
    mtime_ns: int


@dataclass(frozen=True, slots=True)
class Skipped:
    path: str
    reason: str
    unreadable: bool = False
    """It could not be opened, which says nothing of what it holds."""

    def __str__(self) -> str:
        # A file's name may hold a line break, or codes that a terminal would obey.
        return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in f"{self.path}: {self.reason}")


@dataclass(frozen=True)
class Listing:
    folder: Path
    """Absolute."""
    files: list[File]
    """Sorted by path. Any kind of file: the content decides later what is a photo."""
    skipped: list[Skipped]
    linked: bool = False
    """Whether the caller named the folder through a link."""

    def may_hold(self, path: str) -> bool:
        """Whether a file that is not listed may be there all the same, at or under something unreadable."""
        return any(str(place) in self._unreadable for place in (path, *PurePosixPath(path).parents))

    @cached_property
    def _unreadable(self) -> set[str]:
        return {each.path for each in self.skipped if each.unreadable}


def walk(
    folder: str | os.PathLike[str], *, leave_out: Iterable[str | os.PathLike[str]] = (), exclude: Sequence[str] = ()
) -> Listing:
    """Links are followed, and each real folder is listed once.

    `leave_out` names the caller's own outputs, and `exclude` holds the user's globs. Neither counts as skipped.
    """
    root = Path(os.path.realpath(folder))
    try:
        found = list(_walk(root, {os.path.realpath(path) for path in leave_out}, Globs(exclude, folder)))
    except FileNotFoundError as error:
        raise DeixisError(f"{folder}: no such folder; check the path, and that its disk is mounted.") from error
    except NotADirectoryError as error:
        raise DeixisError(f"{folder}: is a file; give the folder that holds it.") from error
    except OSError as error:
        raise DeixisError(f"{folder}: {unreadable('', error).reason}") from error
    found.sort(key=lambda each: each.path)
    files = [each for each in found if isinstance(each, File)]
    skipped = [each for each in found if isinstance(each, Skipped)]
    return Listing(root, files, skipped, linked=str(root) != os.path.abspath(folder))  # noqa: PTH100


def unreadable(path: str, error: OSError) -> Skipped:
    return Skipped(path, f"cannot be read ({error.strerror}); check its permissions and its disk.", unreadable=True)


def _walk(root: Path, leave_out: set[str], excluded: Globs) -> Iterator[File | Skipped]:
    # A link to a folder above the root is a loop too, and would bring in all that lies beside the root.
    visited = set(map(str, root.parents))
    waiting = deque([""])
    while waiting:
        folder = waiting.popleft()
        real = os.path.realpath(root / folder)
        if folder and real in leave_out:
            continue
        if real in visited:
            yield Skipped(folder, "links to a folder that is listed under another name, or that holds this one.")
            continue
        visited.add(real)
        try:
            with os.scandir(real) as scan:
                entries = sorted(scan, key=lambda entry: entry.name)
        except OSError as error:
            if not folder:
                raise
            yield unreadable(folder, error)
            continue
        if folder and any(entry.name == OUTPUT_MARK for entry in entries):
            yield Skipped(folder, f"was written by `deixis label`; delete {OUTPUT_MARK} in it to include it.")
            continue
        for entry in entries:
            path = f"{folder}/{entry.name}" if folder else entry.name
            if entry.name.startswith(OURS) or entry.path in leave_out or excluded.match(path):
                continue
            if found := _examine(entry, path):
                yield found
            elif entry.is_symlink():
                waiting.append(path)  # last, so that a folder goes by its own name and not by a link's
            else:
                waiting.appendleft(path)


def _examine(entry: os.DirEntry[str], path: str) -> File | Skipped | None:
    """None for a folder to enter."""
    if (printable := path.encode(errors="backslashreplace").decode()) != path:
        return Skipped(printable, "its name is not UTF-8, so no result could name it; rename it.")
    if entry.name.startswith("."):
        return Skipped(path, "is hidden; take the dot from its name to include it.")
    try:
        status = entry.stat()
    except OSError as error:  # such as a link into a disk that is not mounted
        return unreadable(path, error)
    if stat.S_ISDIR(status.st_mode):
        if is_system_folder(Path(entry.path)):
            return Skipped(path, "is a system's folder of thumbnails, snapshots or deleted files; give it on its own.")
        return None
    if not stat.S_ISREG(status.st_mode):
        return Skipped(path, "is a pipe, socket or device, not a file.")
    return File(path, status.st_size, status.st_mtime_ns)
