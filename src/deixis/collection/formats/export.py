"""What every writer is given."""

import json
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

from deixis.collection.formats.pictures import flat_name
from deixis.collection.journal import Journal
from deixis.collection.labels import Labelled


@dataclass(frozen=True)
class Export:
    folder: Path
    names: Sequence[str]
    """Of the classes, by id."""
    pictures: Journal
    frames: Path | None = None
    """Where the frames of videos lie as files, for the formats that need that."""
    image_url: str | None = None

    @property
    def has_frames(self) -> bool:
        return any(picture.frame is not None for picture in self.pictures)

    def path_of(self, picture: Labelled, start: Path) -> str:
        """The way from `start` to the picture's file, with forward slashes."""
        if picture.frame is None:
            return picture.file.path if start == self.folder else _way(self.folder / picture.file.path, start)
        assert self.frames, "frames are written whenever videos are taken"
        return _way(self.frames / f"{flat_name(picture)}.jpg", start)


def write_array(file: TextIO, items: Iterable[Any]) -> None:
    """As JSON, an item a line, without holding them all."""
    file.write("[")
    file.writelines((",\n" if index else "\n") + json.dumps(item) for index, item in enumerate(items))
    file.write("\n]")


def _way(path: Path, start: Path) -> str:
    return os.path.relpath(path, start).replace(os.sep, "/")
