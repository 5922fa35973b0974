"""Every file under a folder, why any other is left out, and which disks are mounted."""

import hashlib
import os
import re
import stat
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from deixis.errors import DeixisError
from deixis.media.exclusion import Globs, is_system_folder
from deixis.storage import real_path

OURS = ".deixis"  # how the names of an index or a label run start
OUTPUT_MARK = f"{OURS}-output"  # in each folder that labelling has filled, often with copies of the photos
MOUNT_TABLE = Path("/proc/self/mounts")  # Linux's, where `ismount` overlooks a bind mount within one disk
END_BYTES = 1 << 16  # tags lie at one end of a file or the other
DIGITS = 32


class Digest(NamedTuple):
    """Tells whether bytes have changed. A size and a date do not, since photo tools keep both on purpose."""

    ctime_ns: int
    """No program can set this, but a chmod or a copy moves it too, and Windows and FAT do not keep it."""
    ends: str
    whole: str


UNKNOWN = Digest(0, "", "")  # equals that of no file


def digest(path: Path, earlier: Digest = UNKNOWN) -> Digest:
    """Reads the whole file only if its change time or its ends differ from the earlier digest's."""
    status = path.stat()
    with path.open("rb") as file:
        head = file.read(END_BYTES)
        file.seek(max(status.st_size - END_BYTES, len(head)))
        ends = hashlib.sha256(head + file.read(END_BYTES)).hexdigest()[:DIGITS]
        if (status.st_ctime_ns, ends) == (earlier.ctime_ns, earlier.ends):
            return earlier
        file.seek(0)
        return Digest(status.st_ctime_ns, ends, hashlib.file_digest(file, "sha256").hexdigest()[:DIGITS])


@dataclass(frozen=True, slots=True)
class File:
    path: str
    """From the folder, with forward slashes."""
    size: int
    mtime_ns: int
    digest: Digest = field(default=UNKNOWN, compare=False)
    """Taken when it is decoded."""

    def check_unchanged(self, folder: Path, since: str, way_out: str) -> None:
        """Boxes would be wrong on a file that has changed. Without a digest, its size and date decide."""
        path, whole = folder / self.path, self.digest.whole
        try:
            status = path.stat()
            same = (status.st_size, status.st_mtime_ns) == (self.size, self.mtime_ns)
            if not same or (whole and digest(path, self.digest).whole != whole):
                raise DeixisError(f"{path}: has changed since it was {since}; {way_out}.")
        except OSError as error:
            raise DeixisError(f"{path}: cannot be read ({error.strerror}); mount its disk, or {way_out}.") from error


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
    root = real_path(folder)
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


def no_photos(folder: object, skipped: Iterable[Skipped], effect: str = "") -> DeixisError:
    error = DeixisError(
        f"{folder}: holds no photo that can be read{effect}; check the path, and that its disk is mounted."
    )
    for each in skipped:
        error.add_note(f"skipped {each}")
    return error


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


def mount_of(folder: Path) -> str:
    real, listed = real_path(folder), _mount_points()
    return next(each for each in map(str, (real, *real.parents)) if each in listed or os.path.ismount(each))


def is_unmounted(mount: str) -> bool:
    """Whether nothing is mounted there, or only an empty stand-in, as in a container whose host lost the disk."""
    try:
        return all(each.name.startswith(".") for each in Path(mount).iterdir()) or mount_of(Path(mount)) != mount
    except OSError:
        return True


def _mount_points() -> set[str]:
    lines = MOUNT_TABLE.read_bytes().splitlines() if MOUNT_TABLE.exists() else []
    # The table writes spaces and backslashes in octal.
    points = (re.sub(rb"\\([0-7]{3})", lambda code: bytes([int(code[1], 8)]), line.split(b" ")[1]) for line in lines)
    return set(map(os.fsdecode, points))
