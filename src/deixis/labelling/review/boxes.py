"""The pictures and boxes of an export, whatever its format."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image

from deixis.datasets.checking import upright_size
from deixis.errors import DeixisError
from deixis.index.hit import read_picture
from deixis.masks.mask import Mask
from deixis.media.folders import File
from deixis.media.photos import read_photo
from deixis.results import Box

WRONG, MISSING, ADDED = "may be wrong", "may be missing", "was added"


class Decision(NamedTuple):
    accepted: bool
    label: str
    xyxy: Box
    mask: Mask | None = None
    """For a new or moved box of a segmentation dataset."""


@dataclass(eq=False)
class Picture:
    file: Path
    stated_size: tuple[int, int] | None
    frame: int | None = None
    """If the file is a video."""
    boxes: list["Candidate"] = field(default_factory=list)

    @cached_property
    def size(self) -> tuple[int, int]:
        return self.stated_size or upright_size(self.file)

    def read(self, min_pixels: int | None = None) -> Image.Image:
        if self.frame is not None and self.file.is_file():
            status = self.file.stat()
            return read_picture(File(str(self.file), status.st_size, status.st_mtime_ns), self.frame, min_pixels)
        photo = read_photo(self.file, min_pixels=min_pixels)
        if (photo.width, photo.height) != self.size:
            raise DeixisError(f"{self.file}: has another size than when it was labelled; give the run's --images.")
        return photo.image


@dataclass(eq=False)
class Candidate:
    """A box to decide on."""

    label: str
    xyxy: Box
    confidence: float | None
    record: Any = None
    """The box as its format holds it. None for one that the export lacks."""
    reason: str = WRONG
    doubt: float = 0
    decision: Decision | None = None

    @property
    def outcome(self) -> Decision:
        """Without a decision, the export stays as it is."""
        return self.decision or Decision(self.record is not None, self.label, self.xyxy)

    @property
    def is_moved(self) -> bool:
        return self.record is None or self.outcome.xyxy != self.xyxy
