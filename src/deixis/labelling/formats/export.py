"""What every writer is given."""

import json
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

from deixis.labelling.formats.pictures import copy_name
from deixis.labelling.journal import Journal
from deixis.labelling.labels import Labelled


@dataclass(frozen=True)
class Export:
    folder: Path
    names: Sequence[str]
    """Of the classes, by id."""
    pictures: Journal
    image_url: str | None = None
    converted: Set[str] = frozenset()
    """The photos that the format's reader cannot show."""
    copies: Path | None = None
    """Where those photos and the frames of videos lie as files, for the formats that link to them."""

    def is_copied(self, picture: Labelled) -> bool:
        return picture.frame is not None or picture.file.path in self.converted

    def file_of(self, picture: Labelled) -> Path:
        """Absolute."""
        if not self.is_copied(picture):
            return self.folder / picture.file.path
        assert self.copies, "copies are written whenever labels link to them"
        return self.copies / copy_name(picture)


def write_array(file: TextIO, items: Iterable[Any]) -> None:
    """As JSON, an item a line, without holding them all."""
    file.write("[")
    file.writelines((",\n" if index else "\n") + json.dumps(item) for index, item in enumerate(items))
    file.write("\n]")
