"""The files of the release, whether they are unpacked or still in their archive."""

import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from deixis.datasets.files import read_text
from deixis.errors import DeixisError

LAYOUT = (
    "Sentences/<id>.txt and Annotations/<id>.xml (or annotations.zip or annotations.tar.xz), "
    "train.txt, val.txt, test.txt and flickr30k-images/<id>.jpg"
)
_FOLDERS = ("Sentences", "Annotations")
_ARCHIVES = ("annotations.zip", "annotations.tar.xz", "annotations.tar.gz", "annotations.tar")


class Release:
    """Gives files by their names in the native layout, such as "Sentences/1000092795.txt"."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._archive = None if all((folder / name).is_dir() for name in _FOLDERS) else _find_archive(folder)
        self._packed: dict[str, bytes] = {}

    def load(self, is_wanted: Callable[[str], bool]) -> None:
        """Take the split lists and the wanted photo ids from the archive in one pass: a tar has no index."""
        if self._archive is None:
            return
        try:
            for member, read in _members(self._archive):
                # Only the last parts count, because some archives wrap everything in one more folder.
                *_, parent, name = ["", *member.split("/")]
                if parent not in _FOLDERS:
                    if name.endswith(".txt"):
                        self._packed[name] = read()
                elif is_wanted(name.rpartition(".")[0]):
                    self._packed[f"{parent}/{name}"] = read()
        except (OSError, EOFError, tarfile.TarError, zipfile.BadZipFile, lzma.LZMAError, zlib.error) as error:
            raise DeixisError(f"{self._archive}: damaged or unreadable archive; copy it again.") from error

    def has(self, name: str) -> bool:
        return name in self._packed or (self.folder / name).is_file()

    def read(self, name: str) -> str:
        if name in self._packed:
            try:
                return self._packed[name].decode("utf-8-sig")
            except UnicodeDecodeError as error:
                raise DeixisError(f"{self._archive}: {name} is not UTF-8 text; copy it again.") from error
        if not (self.folder / name).is_file():
            raise DeixisError(f"{self.folder}: {name} is missing; Flickr30k Entities needs {LAYOUT}.")
        return read_text(self.folder / name)


def is_release(folder: Path) -> bool:
    """Whether it is meant to be one, though it may lack parts."""
    return any((folder / name).exists() for name in ("Sentences", *_ARCHIVES))


def _find_archive(folder: Path) -> Path:
    for name in _ARCHIVES:
        if (folder / name).is_file():
            return folder / name
    raise DeixisError(f"{folder}: not a Flickr30k Entities folder; give one with {LAYOUT}.")


def _members(archive: Path) -> Iterator[tuple[str, Callable[[], bytes]]]:
    """Each file's name, and a function that reads it before the next is taken."""
    if archive.suffix == ".zip":
        with zipfile.ZipFile(archive) as zipped:
            for name in zipped.namelist():
                yield name, partial(zipped.read, name)
    else:
        with tarfile.open(archive) as tar:
            for member in tar:
                if member.isfile() and (file := tar.extractfile(member)):
                    yield member.name, file.read
