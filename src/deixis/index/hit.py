"""What a search returns."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from deixis.answer import Answer
from deixis.collection.encoding import MediaItem
from deixis.drawing import draw_marks
from deixis.errors import DeixisError
from deixis.language import Chunk, Expression, SubExpression
from deixis.media.folders import File
from deixis.media.photos import read_photo
from deixis.media.video import open_video
from deixis.results import Match, Trace
from deixis.vision.scene import Scene

WHOLE_PHOTO = "whole photo"


@dataclass(frozen=True, eq=False)
class Hit:
    """A photo, or a frame of a video, that holds what was searched for."""

    path: Path
    """Absolute."""
    frame: int | None
    """From 0. None for a photo, as is `seconds`."""
    seconds: float | None
    answer: Answer
    """The boxes that `find` gives for this picture, or the whole photo, with the hit's confidence."""
    score: float
    """What hits are ranked by. It compares photos for one query."""
    key: str
    """Names the picture to `Index.picture` and `Index.scene`."""
    picture: Callable[..., Image.Image] = field(repr=False)
    """Call it to read the upright picture from its file. With `min_pixels`, it may be a smaller copy."""

    @property
    def confidence(self) -> float:
        """That the picture fits the query. It falls down a list of hits."""
        return self.answer.matches[0].confidence

    @property
    def whole_photo(self) -> bool:
        """Whether no one object is meant, so that the box is the whole photo."""
        return self.answer.matches[0].label == WHOLE_PHOTO

    def to_dict(self) -> dict[str, Any]:
        """The form that `--json` prints."""
        when = {} if self.frame is None else {"frame": self.frame, "seconds": round(self.seconds or 0, 3)}
        return self.answer.to_dict() | when

    def draw(self, min_pixels: int | None = None) -> Image.Image:
        scene = self.answer.scene
        return draw_marks(self.picture(min_pixels), (scene.width, scene.height), [self.answer.marks()])

    def _repr_png_(self) -> bytes | None:
        return self.draw(min_pixels=300_000)._repr_png_()


def hit_of(key: str, row: MediaItem[Scene], answer: Answer, score: float) -> Hit:
    picture = partial(read_picture, row.file, row.frame)
    return Hit(Path(row.file.path), row.frame, row.seconds, answer, score, key, picture)


def sort_key(hit: Hit) -> tuple[float, Path, int]:
    return -hit.score, hit.path, hit.frame or 0


def best_first(hits: Iterable[Hit]) -> list[Hit]:
    return sorted(hits, key=sort_key)


def whole_photo(scene: Scene, confidence: float = 1) -> Match:
    return Match((0.0, 0.0, float(scene.width), float(scene.height)), confidence, WHOLE_PHOTO)


def unreasoned(scene: Scene, text: str, matches: Sequence[Match]) -> Answer:
    """An answer that the finder had no part in, so its text is one chunk and its trace has no step."""
    step = SubExpression(0, 0, (), negated=False)
    expression = Expression(text, (text,), (Chunk(0, 1, 0, is_place=False),), 0, (step,), ("",), False, None)
    boxes, labels = np.array([match.xyxy for match in matches]), tuple(match.label for match in matches)
    trace = Trace(expression, (matches[0].xyxy,), boxes, labels, (), 1.0)
    return Answer(text, tuple(matches), matches[0], False, trace, scene)


def with_confidence(answer: Answer, confidence: float) -> Answer:
    """The best match gets it, and the others keep their share of that."""
    best, *others = answer.matches
    scaled = (replace(each, confidence=confidence * (each.confidence / (best.confidence or 1))) for each in others)
    return replace(answer, matches=(replace(best, confidence=confidence), *scaled))


def read_picture(file: File, frame: int | None, min_pixels: int | None = None) -> Image.Image:
    """For an indexed file, whose path is absolute. It needs no index, so a hit can be pickled with it."""
    file.check_unchanged(Path(), "indexed", "index its folder again")
    if frame is None:
        return read_photo(file.path, min_pixels=min_pixels).image
    with open_video(Path(file.path)) as video:
        if not (found := video.at(frame)):
            raise DeixisError(f"{file.path}: has no frame {frame}; it has changed, so index its folder again.")
    return read_photo(found.image, min_pixels=min_pixels).image
