"""Follows what a text describes through a video file or a stream of photos."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from deixis.boxes import is_visible
from deixis.errors import DeixisError, check_limit, check_threshold
from deixis.extras import require
from deixis.language import parse
from deixis.media.photos import PhotoSource, read_photo
from deixis.media.video import open_video
from deixis.segmentation.segmenter import Segmenter
from deixis.tracking.results import TrackedFrame, TrackedMatch
from deixis.vision.image_encoder import Channels

if TYPE_CHECKING:
    from deixis.model import Model

VideoSource: TypeAlias = str | os.PathLike[str] | Iterable[PhotoSource]
BOX_FORM = "give (x1, y1, x2, y2) in pixels of the first frame"


@dataclass(frozen=True, eq=False)
class Request:
    """Making one refuses all that can be refused without a model."""

    source: VideoSource
    text: str | None
    limit: int | None
    box: ArrayLike | None
    min_confidence: float | None
    masks: bool
    channels: Channels = "rgb"

    def __post_init__(self) -> None:
        source, box = self.source, self.box
        require("video", "track")
        check_limit("limit", self.limit, "None for all that fit")
        check_threshold("min_confidence", self.min_confidence)
        if self.text is None and box is None:
            raise DeixisError("track: has nothing to follow; give a description, or a box in the first frame.")
        if self.text is not None:
            parse(self.text)
        if box is not None:
            _check_box(box)
        if isinstance(source, str | os.PathLike):
            if self.channels != "rgb":
                raise DeixisError(f"{source}: only arrays can have channels={self.channels!r}; leave it out.")
            with open_video(Path(source)) as video:
                if box is not None:
                    _first_box(box, next(video.played()).image)
        elif _is_one_photo(source) or not (isinstance(source, Iterable) or hasattr(source, "__getitem__")):
            kind = type(source).__name__
            raise DeixisError(f"the {kind} given to track: is no video; give a video's path, or an iterable of photos.")

    def frames(self, model: "Model") -> Iterator[TrackedFrame]:
        from deixis.tracking.follower import Follower  # SciPy belongs to the extra

        follower = Follower(model, self.text, self.limit, self.min_confidence)
        for number, (image, seconds, name) in enumerate(_pictures(self.source, self.channels)):
            box = None if number or self.box is None else _first_box(self.box, image)
            matches = follower.matches(image, seconds, box)
            if self.masks and matches:
                segmenter = Segmenter.reading(model.mask_model, image)
                matches = [_masked(each, segmenter) for each in matches]
            yield TrackedFrame(number, seconds, tuple(matches), self.text, name, *image.size)


def _check_box(box: ArrayLike) -> None:
    try:
        xyxy = np.asarray(box, float)
    except (TypeError, ValueError):
        xyxy = np.zeros(0)
    if xyxy.shape != (4,) or not np.isfinite(xyxy).all() or (xyxy[2:] <= xyxy[:2]).any():
        raise DeixisError(f"box is {' '.join(str(box).split())}; {BOX_FORM}, with x1 < x2 and y1 < y2.")


def _first_box(given: ArrayLike, image: Image.Image) -> np.ndarray:
    box = np.asarray(given, float)
    if not is_visible(box[None], image.size * 2)[0]:
        raise DeixisError(f"box is {box.tolist()}, outside the {image.width}x{image.height} frame; {BOX_FORM}.")
    if box.max() <= 1:
        raise DeixisError(f"box is {box.tolist()}, which looks like shares of the frame; {BOX_FORM}.")
    return box.clip(0, image.size * 2)


def _is_one_photo(source: object) -> bool:
    if isinstance(source, np.ndarray):
        return source.ndim < 3 or (source.ndim == 3 and source.shape[2] <= 4)
    return isinstance(source, bytes | bytearray | memoryview | Image.Image) or hasattr(source, "read")


def _pictures(source: VideoSource, channels: Channels) -> Iterator[tuple[Image.Image, float | None, str | None]]:
    if isinstance(source, str | os.PathLike):
        with open_video(Path(source)) as video:
            yield from ((frame.image, frame.seconds, os.fspath(source)) for frame in video.played())
    else:
        photos = (read_photo(each, channels=channels) for each in source)
        yield from ((photo.image, None, photo.name) for photo in photos)


def _masked(match: TrackedMatch, segmenter: Segmenter) -> TrackedMatch:
    mask = segmenter.mask(match.xyxy, is_exact=False)
    return replace(match, xyxy=mask.xyxy, held_mask=mask)
