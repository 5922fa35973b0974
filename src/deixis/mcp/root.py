"""The one folder that an agent may read."""

import io
import os
import re
from dataclasses import dataclass
from pathlib import Path

from deixis.errors import DeixisError
from deixis.storage import real_path

MAX_FILE_BYTES = 1 << 30
MAX_PATH_LETTERS = 4096
URL = re.compile(r"[a-z][a-z\d+.-]+://|data:\w+/", re.IGNORECASE)


@dataclass(frozen=True)
class PhotoFile:
    """Read once, so that a call's boxes, masks and pictures all come from the same bytes."""

    name: str
    content: bytes

    def open(self) -> io.BytesIO:
        """Its scene, and any refusal of it, will carry the name."""
        file = io.BytesIO(self.content)
        file.name = self.name
        return file


class Root:
    def __init__(self, folder: Path) -> None:
        self.folder = real_path(os.path.expanduser(folder))  # noqa: PTH111 - no shell has read a client's configuration
        if not os.path.isdir(self.folder):  # noqa: PTH112 - never raises
            raise DeixisError(f"{folder}: is no folder; give --root the folder that holds the photos.")

    def name_of(self, path: str | Path) -> str | None:
        """Where the path leads, counted from the root. None if that is outside, whether or not anything is there."""
        real = real_path(self.folder / path)
        # At a loop of links, realpath gives up and leaves the links after it unresolved.
        if real.is_relative_to(self.folder) and real_path(real) == real:
            return real.relative_to(self.folder).as_posix()
        return None

    def read(self, name: str) -> PhotoFile:
        way_out = f"give the path of a photo under {self.folder}"
        if URL.match(name):
            raise DeixisError(f"{name[:80]}: is a URL, and this server fetches none; save the photo, and {way_out}.")
        if not name or "\0" in name or len(name) > MAX_PATH_LETTERS:
            raise DeixisError(f"{name[:80]!r}: is no path; {way_out}.")
        if (inside := self.name_of(name)) is None:
            raise DeixisError(f"{name}: leads outside the root; {way_out}, or ask the user to change --root.")
        path = self.folder / inside
        try:
            size = path.stat().st_size
            if not path.is_file():  # opening a pipe would wait for ever
                raise DeixisError(f"{name}: is a {'folder' if path.is_dir() else 'pipe, device or socket'}; {way_out}.")
            if size > MAX_FILE_BYTES:
                raise DeixisError(f"{name}: is over {MAX_FILE_BYTES >> 30} GiB; give a smaller copy of the photo.")
            with path.open("rb") as file:
                return PhotoFile(name, file.read(size))
        except FileNotFoundError as error:
            raise DeixisError(f"{name}: no such file; {way_out}.") from error
        except OSError as error:
            raise DeixisError(f"{name}: cannot be read ({error.strerror}); check its path and permissions.") from error
