"""Find a video's frames by number.

A frame's number is its time multiplied by the video's frame rate, so any frame is found without decoding from the
start. At a constant rate that is its place in the video, from 0.
"""

import math
from bisect import bisect_right
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain, dropwhile
from pathlib import Path
from typing import Any

from PIL import Image

from deixis.errors import DeixisError
from deixis.extras import require
from deixis.media.photos.limits import UnusablePhotoError
from deixis.media.video.containers import check_whole, container_of, declared_seconds
from deixis.media.video.display import display_transpose, to_image
from deixis.media.video.track import MAX_DELAY, Track

SEEK_BEYOND = 10  # seconds; a nearer frame is reached sooner by decoding on
INDEXED = {"mov", "matroska", "asf"}  # elsewhere, FFmpeg's seek may land in the wrong one of several joined clips


@dataclass(frozen=True)
class Frame:
    number: int
    time: Fraction
    """In seconds from the first frame."""
    image: Image.Image

    @property
    def seconds(self) -> float:
        return round(float(self.time), 3)


@contextmanager
def open_video(path: Path) -> Iterator["Video"]:
    require("video", str(path))
    import av

    try:
        if (container := container_of(path)) is None:
            raise UnusablePhotoError("is not a video; check the path")
        with closing(Video(path, container)) as video:
            yield video
    except UnusablePhotoError as error:
        raise DeixisError(f"{path}: {error}.") from error
    except (av.FFmpegError, OSError) as error:
        raise DeixisError(f"{path}: cannot be decoded ({error.strerror}); copy or save it again.") from error


class Video:
    def __init__(self, path: Path, format: str) -> None:
        self._path, self._format = path, format
        self._keyframes = _Keyframes(path, format)
        self._next: float = 0  # the lowest number that decoding on can reach
        self._timed: Iterator[tuple[Fraction, Any]]  # the frames still to come, with their times
        self._open()

    def close(self) -> None:
        self._track.close()
        self._keyframes.close()

    @property
    def rate(self) -> Fraction:
        return self._track.rate

    @property
    def time_base(self) -> Fraction:
        return self._track.stream.time_base

    @property
    def comment(self) -> str | None:
        return self._track.container.metadata.get("comment")

    @property
    def length(self) -> int | None:
        """The number of frames, as far as the header tells."""
        return self._track.stream.frames or round((declared_seconds(self._track) or 0) * self.rate) or None

    def frames(self, every: float) -> Iterator[Frame]:
        """The first frame, and then the first from each multiple of `every` seconds on."""
        check_whole(self._path, self._format)
        step, number = Fraction(str(every)) * self._track.rate, 0
        while frame := self.at(number):
            yield frame
            number = math.ceil((frame.number // step + 1) * step)

    def played(self) -> Iterator[Frame]:
        """Every frame, even where two share a number. A broken file gives what it has, and then raises."""
        import av

        if self._next:
            self._rewind()
        self._next = math.inf
        try:
            yield from (self._shown(time, frame) for time, frame in self._timed)
        except av.FFmpegError:
            check_whole(self._path, self._format)  # which may know the cause
            raise
        check_whole(self._path, self._format)

    def at(self, number: int) -> Frame | None:
        """The first frame with this number or a later one. None past the end."""
        if number < self._next:
            self._rewind()
        # In an MPEG program stream, too few frames state their time to start anywhere else.
        if number - self._next > SEEK_BEYOND * self._track.rate and self._format != "mpeg":
            self._move_before(number)
        for time, frame in self._timed:
            if (found := self._number(time)) >= number:
                self._next = found + 1
                return self._shown(time, frame)
        self._next = math.inf
        return None

    def _shown(self, time: Fraction, frame: Any) -> Frame:
        return Frame(self._number(time), time - self._origin, to_image(frame, self._track.pixel_aspect, self._turn))

    def _number(self, time: Fraction) -> int:
        return round((time - self._origin) * self._track.rate)

    def _move_before(self, number: int) -> None:
        """A poor index or a partial keyframe makes decoding start late, so each miss aims further back."""
        margin = 0
        while (seconds := (number - 1) / self._track.rate - margin) > 0:
            if not self._jump(self._origin + seconds):
                return
            if (landed := next(self._timed, None)) and self._number(landed[0]) < number:
                return
            self._rewind()
            margin = 4 * margin + 2

    def _jump(self, time: Fraction) -> bool:
        """To the last keyframe before this time. False if decoding on is as near."""
        import av

        track = self._track
        ticks = int(time / track.stream.time_base)
        # The index of joined Matroska or ASF files covers only the first.
        if self._format == "mov" or (self._format in INDEXED and time < (declared_seconds(track) or 0)):
            with suppress(av.FFmpegError):  # without a usable index, the packets are skipped instead
                track.container.seek(ticks, stream=track.stream)
                self._packets = track.packets()
                self._timed = track.decode(self._packets)
                return True
        key = self._keyframes.before(ticks)
        # The decoder may already have read a near one.
        if key is None or self._number(key * track.stream.time_base) <= self._next + MAX_DELAY:
            return False
        track.stream.codec_context.flush_buffers()
        self._timed = track.decode(dropwhile(lambda each: _key_ticks(track, each) != key, self._packets))
        return True

    def _rewind(self) -> None:
        self._track.close()
        self._open()

    def _open(self) -> None:
        self._track = Track(self._path, self._format)
        self._packets = self._track.packets()
        timed = self._track.decode(self._packets)
        if (first := next(timed, None)) is None:
            raise UnusablePhotoError("has no frame; copy or save it again")
        self._origin, self._turn = first[0], display_transpose(first[1])
        self._timed = chain([first], timed)
        self._next = 0


class _Keyframes:
    """The times of the keyframes, read without decoding, and only as far as they are needed."""

    def __init__(self, path: Path, format: str) -> None:
        self._known: list[int] = []
        self._further = self._scan(path, format)

    def close(self) -> None:
        self._further.close()

    def before(self, ticks: int) -> int | None:
        while (not self._known or self._known[-1] < ticks) and (key := next(self._further, None)) is not None:
            self._known.append(key)
        count = bisect_right(self._known, ticks)
        return self._known[count - 1] if count else None

    @staticmethod
    def _scan(path: Path, format: str) -> Generator[int, None, None]:
        with closing(Track(path, format)) as track:
            yield from (key for packet in track.packets() if (key := _key_ticks(track, packet)) is not None)


def _key_ticks(track: Track, packet: Any) -> int | None:
    return track.ticks(packet) if packet.is_keyframe else None
