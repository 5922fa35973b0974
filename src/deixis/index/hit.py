"""What a search returns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from PIL import Image

from deixis.answer import Answer
from deixis.drawing import draw_marks
from deixis.errors import DeixisError
from deixis.media.folders import File
from deixis.media.photos import read_photo
from deixis.media.video import open_video


@dataclass(frozen=True, eq=False)
class Hit:
    """A photo, or a frame of a video, that holds what was searched for."""

    path: Path
    """Absolute."""
    frame: int | None
    """From 0. None for a photo, as is `seconds`."""
    seconds: float | None
    answer: Answer
    """What `find` gives for this picture."""
    score: float
    """What hits are ranked by. It compares photos for one text, where a confidence speaks of one box."""
    key: str
    """Names the picture to `Index.picture` and `Index.scene`."""
    picture: Callable[..., Image.Image] = field(repr=False)
    """Call it to read the upright picture from its file. With `min_pixels`, it may be a smaller copy."""

    def to_dict(self) -> dict[str, Any]:
        """The form that `--json` prints."""
        when = {} if self.frame is None else {"frame": self.frame, "seconds": round(self.seconds or 0, 3)}
        return self.answer.to_dict() | when

    def draw(self, min_pixels: int | None = None) -> Image.Image:
        scene = self.answer.scene
        return draw_marks(self.picture(min_pixels), (scene.width, scene.height), [self.answer.marks()])

    def _repr_png_(self) -> bytes | None:
        return self.draw(min_pixels=300_000)._repr_png_()


def read_picture(file: File, frame: int | None, min_pixels: int | None = None) -> Image.Image:
    """For an indexed file, whose path is absolute. It needs no index, so a hit can be pickled with it."""
    file.check_unchanged(Path(), "indexed", "index its folder again")
    if frame is None:
        return read_photo(file.path, min_pixels=min_pixels).image
    with open_video(Path(file.path)) as video:
        if not (found := video.at(frame)):
            raise DeixisError(f"{file.path}: has no frame {frame}; it has changed, so index its folder again.")
    return read_photo(found.image, min_pixels=min_pixels).image
