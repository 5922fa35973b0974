"""From a folder's files to their scenes. One thread decodes ahead while the backbone works."""

import math
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace
from importlib.util import find_spec
from numbers import Real
from pathlib import Path
from typing import TypeVar

from deixis.errors import DeixisError
from deixis.extras import require
from deixis.media.folders import File, Skipped, unreadable
from deixis.media.photos import Photo, read_photo
from deixis.media.video import container_of, open_video
from deixis.model import Model
from deixis.vision.image_encoder import ImageEncoder, PreparedPhoto
from deixis.vision.scene import Scene

Item = TypeVar("Item")

AHEAD = 8  # decoded pictures that may wait, each under 2 MB


@dataclass(frozen=True)
class Seen:
    file: File
    scene: Scene
    """Its name is the file's path."""
    frame: int | None = None
    seconds: float | None = None
    last: bool = True
    """Whether this scene completes its file."""


@dataclass(frozen=True)
class Decoded:
    file: File
    picture: PreparedPhoto
    frame: int | None = None
    seconds: float | None = None
    last: bool = True


def check_every(every: float | None) -> None:
    if every is not None:
        if not (isinstance(every, Real) and 0 < every < math.inf):
            raise DeixisError(f"every is {every!r}; give the seconds from one video frame to the next, such as 2.")
        require("video", "--every")


def see_files(
    model: Model, files: Iterable[File], *, folder: Path, every: float | Mapping[str, float] | None = None
) -> Iterator[Seen | Skipped]:
    """In order. Each file ends with its last scene or, even after some frames of a video, with a `Skipped`.

    `every` is the seconds between frames, for all videos or for each by its path.
    """
    intervals = ((file, every.get(file.path) if isinstance(every, Mapping) else every) for file in files)
    decoded = (each for file, interval in intervals for each in decode(model.eye, folder, file, interval))
    for each in _ahead(decoded):
        if isinstance(each, Skipped):
            yield each
        else:
            scene = model.eye.encode(replace(each.picture, name=each.file.path))
            yield Seen(each.file, scene, each.frame, each.seconds, each.last)


def read_picture(folder: Path, path: str, frame: int | None = None, min_pixels: int | None = None) -> Photo:
    """The photo, or that frame of the video, once more."""
    if frame is None:
        return read_photo(folder / path, min_pixels=min_pixels)
    with open_video(folder / path) as video:
        found = video.at(frame)
    if found is None:
        raise DeixisError(f"{folder / path}: has no frame {frame}; it has changed, so run the command again.")
    return replace(read_photo(found.image, min_pixels=min_pixels), name=str(folder / path))


def decode(
    eye: ImageEncoder, folder: Path, file: File, every: float | None
) -> Generator[Decoded | Skipped, None, None]:
    path = folder / file.path
    try:
        if not container_of(path):
            yield Decoded(file, eye.prepare(path))
        elif every is None:
            yield Skipped(file.path, "is a video; add --every SECONDS to take its frames.")
        elif not find_spec("av"):  # a remembered interval needs no --every, so nothing has asked for the extra yet
            yield Skipped(file.path, 'is a video; install the extra "video" to take its frames.', unreadable=True)
        else:
            yield from _decode_video(eye, path, file, every)
    except (DeixisError, OSError) as error:
        if not folder.is_dir():
            raise DeixisError(f"{folder}: no such folder; mount it, at this path on every machine.") from error
        cause = error if isinstance(error, OSError) else error.__cause__
        if isinstance(cause, OSError) and cause.errno:  # decoders raise OSError too, but without a number
            yield unreadable(file.path, cause)
        else:
            yield Skipped(file.path, str(error).removeprefix(f"{path}: "))


def _decode_video(eye: ImageEncoder, path: Path, file: File, every: float) -> Iterator[Decoded]:
    held = None  # until it is known whether another follows
    with open_video(path) as video:
        for frame in video.frames(every):
            if held:
                yield replace(held, last=False)
            held = Decoded(file, eye.prepare(frame.image), frame.number, frame.seconds)
    assert held, "a video that opens has a frame"
    yield held


def _ahead(items: Generator[Item, None, None]) -> Iterator[Item]:
    """The same items, made a little earlier by another thread."""
    with closing(items):
        thread = ThreadPoolExecutor(1, "deixis-decode")
        try:
            coming = deque(thread.submit(next, items, None) for _ in range(AHEAD))
            while (item := coming.popleft().result()) is not None:
                coming.append(thread.submit(next, items, None))
                yield item
        finally:
            thread.shutdown(cancel_futures=True)
