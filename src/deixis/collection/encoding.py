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
from typing import Generic, TypeVar

from deixis.errors import DeixisError
from deixis.extras import require
from deixis.media.folders import UNKNOWN, File, Skipped, digest, unreadable
from deixis.media.video import container_of, open_video
from deixis.model import Model
from deixis.vision.image_encoder import ImageEncoder, PreparedPhoto
from deixis.vision.scene import Scene

Data = TypeVar("Data")

PREFETCH = 8  # decoded pictures that may wait, each under 2 MB


@dataclass(frozen=True)
class MediaItem(Generic[Data]):
    """A photo or a frame of a video: its pixels, or its scene."""

    file: File
    data: Data
    frame: int | None = None
    seconds: float | None = None
    last: bool = True
    """Whether it completes its file."""


def check_every(every: float | None) -> None:
    if every is not None:
        if not (isinstance(every, Real) and 0 < every < math.inf):
            raise DeixisError(f"every is {every!r}; give the seconds from one video frame to the next, such as 2.")
        require("video", "--every")


def encode_files(
    model: Model, files: Iterable[File], *, folder: Path, every: float | Mapping[str, float] | None = None
) -> Generator[MediaItem[Scene] | Skipped, None, None]:
    """In order. Each file ends with its last scene or, even after some frames of a video, with a `Skipped`.

    `every` is the seconds between frames, for all videos or for each by its path.
    """
    intervals = ((file, every.get(file.path) if isinstance(every, Mapping) else every) for file in files)
    decoded = (each for file, interval in intervals for each in decode(model.eye, folder, file, interval))
    for each in _prefetched(decoded):
        if isinstance(each, Skipped):
            yield each
        else:
            scene = model.eye.encode(replace(each.data, name=each.file.path))
            yield MediaItem(each.file, scene, each.frame, each.seconds, each.last)


def decode(
    encoder: ImageEncoder, folder: Path, file: File, every: float | None
) -> Generator[MediaItem[PreparedPhoto] | Skipped, None, None]:
    path = folder / file.path
    try:
        ctime_ns = path.stat().st_ctime_ns
        if not container_of(path):
            photo = encoder.prepare(path)
            yield MediaItem(_with_digest(file, path, ctime_ns), photo)
        elif every is None:
            yield Skipped(file.path, "is a video; add --every SECONDS to take its frames.")
        elif not find_spec("av"):  # a remembered interval needs no --every, so nothing has asked for the extra yet
            yield Skipped(file.path, 'is a video; install the extra "video" to take its frames.', unreadable=True)
        else:
            yield from _decode_video(encoder, path, _with_digest(file, path, ctime_ns), every)
    except (DeixisError, OSError) as error:
        if not folder.is_dir():
            raise DeixisError(f"{folder}: no such folder; mount it, at this path on every machine.") from error
        cause = error if isinstance(error, OSError) else error.__cause__
        if isinstance(cause, OSError) and cause.errno:  # decoders raise OSError too, but without a number
            yield unreadable(file.path, cause)
        else:
            yield Skipped(file.path, str(error).removeprefix(f"{path}: "))


def _with_digest(file: File, path: Path, ctime_ns: int) -> File:
    """Unknown if the file has changed since decoding began. Taken before, it would read files that are no photos."""
    found = digest(path, file.digest)
    return replace(file, digest=found if found.ctime_ns == ctime_ns else UNKNOWN)


def _decode_video(encoder: ImageEncoder, path: Path, file: File, every: float) -> Iterator[MediaItem[PreparedPhoto]]:
    previous = None  # until it is known whether another follows
    with open_video(path) as video:
        for frame in video.frames(every):
            if previous:
                yield replace(previous, last=False)
            previous = MediaItem(file, encoder.prepare(frame.image), frame.number, frame.seconds)
    assert previous, "a video that opens has a frame"
    yield previous


def _prefetched(items: Generator[Data, None, None]) -> Iterator[Data]:
    """The same items, made a little earlier by another thread."""
    with closing(items):
        thread = ThreadPoolExecutor(1, "deixis-decode")
        try:
            coming = deque(thread.submit(next, items, None) for _ in range(PREFETCH))
            while (item := coming.popleft().result()) is not None:
                coming.append(thread.submit(next, items, None))
                yield item
        finally:
            thread.shutdown(cancel_futures=True)
