"""Where deixis keeps files, which files it may replace, and writing so that a kill leaves nothing half done."""

import errno
import hashlib
import os
import shutil
import sys
import tempfile
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import platformdirs

from deixis.errors import DeixisError

SHIPPED = Path(__file__).parent / "weights"
MAX_LINKS = 40  # in one path, as on Linux

FileTest = Callable[[Path], bool]


def cache_folder() -> Path:
    return Path(os.environ.get("DEIXIS_CACHE") or platformdirs.user_cache_dir("deixis", appauthor=False))


def fingerprint(*parts: object) -> str:
    """A short name for everything that a stored result depends on. Paths count by their content."""
    digest = hashlib.sha256()
    for part in parts:
        digest.update(hashlib.sha256(part.read_bytes() if isinstance(part, Path) else repr(part).encode()).digest())
    return digest.hexdigest()[:16]


@dataclass(frozen=True)
class Guard:
    """The one rule for every file that a user names as an output.

    An input is never replaced. What deixis can make again at will, such as its own drawing, is replaced unasked.
    Anything else needs `overwrite`.
    """

    overwrite: bool = False
    inputs: Mapping[str, FileTest] = field(default_factory=dict)
    """For each kind of input, what a refusal calls it and how to tell it."""
    option: str = "--overwrite"

    def check(self, path: Path, is_ours: FileTest = lambda _: False) -> None:
        with refusing_unwritable(path):
            try:
                size = path.stat().st_size
            except FileNotFoundError:
                return
            if path.is_file():
                self.check_not_input(path)
            if is_stream(path):
                return
            if not path.is_file():
                raise DeixisError(f"{path}: is a {'folder' if path.is_dir() else 'disk or a socket'}; name a file.")
            if not os.access(path, os.W_OK):
                raise DeixisError(f"{path}: is write-protected; choose another place.")
            if size and not self.overwrite and not is_ours(path):
                raise self.exists_already(path)

    def check_not_input(self, path: Path) -> None:
        for kind, is_one in self.inputs.items():
            if is_one(path):
                verb = "holds" if path.is_dir() else "is"
                raise DeixisError(f"{path}: {verb} {kind}, which is never replaced; write to another place.")

    def exists_already(self, path: Path) -> DeixisError:
        return DeixisError(f"{path}: exists already; choose another place, or add {self.option} to replace it.")

    def write(self, path: Path, content: Iterable[bytes], is_ours: FileTest = lambda _: False) -> None:
        self.check(path, is_ours)
        with replacing(path) as scratch, scratch.open("wb") as file:
            file.writelines(content)


def among(paths: Iterable[str | os.PathLike[str] | None]) -> FileTest:
    """Tells these files under any name: through a link, as a hard link, or in other capitals."""
    given = [path for path in paths if path]

    def is_one(path: Path) -> bool:
        status = path.stat()
        for other in given:
            with suppress(OSError, ValueError):  # a file that is gone cannot be lost
                if os.path.samestat(status, Path(other).stat()):
                    return True
        return False

    return is_one


def marked(mark: bytes) -> FileTest:
    """Tells the files that have this mark in their first few kilobytes."""

    def has_mark(path: Path) -> bool:
        with path.open("rb") as file:
            return mark in file.read(4096)

    return has_mark


def descriptor(path: Path) -> int | None:
    """The open file that a name such as /dev/stdout or /dev/fd/3 stands for."""
    for _ in range(MAX_LINKS):
        if path.name.isdecimal() and real_path(path.parent) == real_path("/dev/fd"):
            return int(path.name)
        if not os.path.islink(path):  # noqa: PTH114
            break
        path = path.parent / path.readlink()
    return None


def is_stream(path: Path) -> bool:
    """Whether it is written into, and never replaced: a pipe, a terminal, /dev/null or a file that the shell opened."""
    with refusing_unwritable(path):
        return descriptor(path) is not None or path.is_fifo() or path.is_char_device()


def real_path(path: str | os.PathLike[str]) -> Path:
    """`Path.resolve` would raise at a loop of links."""
    return Path(os.path.realpath(path))


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a scratch path, whose content reaches `path` only if the block finishes."""
    with refusing_unwritable(path):
        home = Path(tempfile.gettempdir()) if is_stream(path) else real_path(path).parent
        home.mkdir(parents=True, exist_ok=True)
        scratch = home / f".{uuid.uuid4().hex}{path.suffix}"
        try:
            yield scratch
            put_in_place(scratch, path)
        finally:
            if scratch.exists():
                scratch.unlink()


def put_in_place(scratch: Path, path: Path) -> None:
    """A link stays a link, and a file keeps its permissions. `scratch` must lie on the disk that `path` leads to."""
    if not is_stream(path):
        with suppress(OSError):  # a new file, or a disk without permissions
            shutil.copymode(path, scratch)
        scratch.replace(real_path(path))
        return
    sys.stdout.flush()
    number = descriptor(path)  # opening its name anew would empty a file that the shell appends to
    with scratch.open("rb") as source, path.open("wb") if number is None else os.fdopen(os.dup(number), "wb") as stream:
        shutil.copyfileobj(source, stream)


@contextmanager
def refusing_unwritable(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        room = "make room and run the command again, or " * (error.errno in (errno.ENOSPC, errno.EDQUOT))
        cause = error.strerror or error
        raise DeixisError(f"{path}: cannot be written ({cause}); {room}choose another place.") from error


def is_vacant(folder: Path) -> bool:
    """Whether filling this folder would touch nothing of the user's."""
    return not folder.exists() or (folder.is_dir() and not any(folder.iterdir()))
