"""The frames of a video file, upright, by number.

A frame's number is its time multiplied by the video's frame rate, so any frame is found without counting from the
start. At a constant rate that is its place in the video, from 0.
"""

import math
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from PIL.Image import Transpose

from deixis.errors import DeixisError
from deixis.extras import require
from deixis.photos.limits import UnusablePhotoError, check_size

# FFmpeg is told the container. Left to guess, it would follow a playlist to other files and to web addresses.
CONTAINERS = {
    "mov": rb"....(ftyp(?!hei[cxms]|hev[cxms]|mif1|msf1|crx |(....){0,8}avi[fs])|moov|mdat|wide)",
    "matroska": rb"\x1a\x45\xdf\xa3",
    "avi": rb"RIFF....AVI ",
    "mpegts": rb"(G.{187}){3}G|(....G.{187}){3}",
    "mpeg": rb"\x00\x00\x01\xba",
    "asf": rb"\x30\x26\xb2\x75",
    "flv": rb"FLV\x01",
}
COUNTED = {"avi", "mpeg"}  # not every frame has a time there, so they are counted from the start
SIGNATURE_BYTES = 576
SEEK_BEYOND = 10  # seconds; a nearer frame is reached sooner by decoding on
# By the signs of the display matrix's a, b, c and d, which show the pixel (x, y) at (ax + cy, bx + dy).
TURNS = {
    (-1, 0, 0, 1): Transpose.FLIP_LEFT_RIGHT,
    (-1, 0, 0, -1): Transpose.ROTATE_180,
    (1, 0, 0, -1): Transpose.FLIP_TOP_BOTTOM,
    (0, 1, 1, 0): Transpose.TRANSPOSE,
    (0, 1, -1, 0): Transpose.ROTATE_270,
    (0, -1, -1, 0): Transpose.TRANSVERSE,
    (0, -1, 1, 0): Transpose.ROTATE_90,
}


@dataclass(frozen=True)
class Frame:
    number: int
    seconds: float
    image: Image.Image


def container_of(path: Path) -> str | None:
    """By the file's content. None when it is no video."""
    with path.open("rb") as file:
        start = file.read(SIGNATURE_BYTES)
    return next((name for name, signature in CONTAINERS.items() if re.match(signature, start, re.DOTALL)), None)


@contextmanager
def open_video(path: Path) -> Iterator["Video"]:
    require("video", str(path))
    import av

    try:
        if (container := container_of(path)) is None:
            raise UnusablePhotoError("is not a video; check the path")
        opener = partial(av.open, str(path.absolute()), format=container, metadata_errors="ignore")
        video = Video(opener, counted=container in COUNTED)
    except (av.FFmpegError, OSError, UnusablePhotoError) as error:
        raise _refusal(path, error) from error
    try:
        yield video
    except (av.FFmpegError, UnusablePhotoError) as error:
        raise _refusal(path, error) from error
    finally:
        video.close()


def _refusal(path: Path, error: Exception) -> DeixisError:
    if isinstance(error, UnusablePhotoError):
        return DeixisError(f"{path}: {error}.")
    return DeixisError(f"{path}: cannot be decoded ({getattr(error, 'strerror', error)}); copy or save it again.")


class Video:
    def __init__(self, opener: Callable[[], Any], counted: bool) -> None:
        self._opener, self._counted = opener, counted
        self._next: float = 0  # the lowest number that decoding on can reach
        self._rewind()

    def close(self) -> None:
        self._container.close()

    def frames(self, every: float) -> Iterator[Frame]:
        """The first frame, and then the first from each multiple of `every` seconds on."""
        step, wanted = Fraction(str(every)) * self._rate, 0
        while frame := self.at(wanted):
            yield frame
            wanted = math.ceil((frame.number // step + 1) * step)

    def at(self, number: int) -> Frame | None:
        """The first frame with this number or a later one. None past the end."""
        if number < self._next or (number - self._next > SEEK_BEYOND * self._rate and not self._counted):
            self._seek_before(number)
        for seconds, frame in self._timed:
            if (found := round(seconds * self._rate)) >= number:
                self._next, image = found + 1, frame.to_image(threads=1)
                upright = image if self._turn is None else image.transpose(self._turn)
                return Frame(found, round(float(seconds), 3), upright)
        self._next = math.inf
        return None

    def _seek_before(self, number: int) -> None:
        """A container without an index may land late, so each miss aims further back."""
        margin = 0
        while not self._counted and (target := (number - 1) / self._rate - margin) > 0:
            self._container.seek(self._origin + int(target / self._stream.time_base), stream=self._stream)
            self._timed = self._with_times(self._container.decode(self._stream))
            if (landed := next(self._timed, None)) and round(landed[0] * self._rate) < number:
                return
            margin = 4 * margin + 2
        self.close()
        self._rewind()

    def _rewind(self) -> None:
        self._container = self._opener()
        streams = self._container.streams.video
        moving = [stream for stream in streams if not stream.disposition & stream.disposition.attached_pic]
        if not moving or moving[0].codec_context is None:
            raise UnusablePhotoError("has no picture in a known video format; save it as H.264")
        self._stream = moving[0]
        check_size(max(self._stream.width, 1), max(self._stream.height, 1))
        decoded = self._container.decode(self._stream)
        if (first := next(decoded, None)) is None:
            raise UnusablePhotoError("has no frame; copy or save it again")
        self._rate = Fraction(self._stream.guessed_rate or self._stream.average_rate or 25)
        self._origin = first.pts or 0
        matrix = first.side_data.get("DISPLAYMATRIX")
        self._turn = TURNS.get(_signs(matrix)) if matrix else None
        self._timed = self._with_times(chain([first], decoded))
        self._next = 0

    def _with_times(self, frames: Iterator[Any]) -> Iterator[tuple[Fraction, Any]]:
        """In seconds from the first frame."""
        if self._counted:
            return ((count / self._rate, frame) for count, frame in enumerate(frames))
        return ((((frame.pts or 0) - self._origin) * self._stream.time_base, frame) for frame in frames)


def _signs(matrix: Any) -> Any:
    entries = np.frombuffer(bytes(matrix), np.int32)[[0, 1, 3, 4]]
    return tuple(np.rint(entries / max(np.abs(entries).max(), 1)).astype(int).tolist())
