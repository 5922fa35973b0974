"""The files that `deixis track` writes. They keep what was tracked, even if the video or the user stops the run."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from deixis.drawing import DRAWING
from deixis.errors import DeixisError
from deixis.media.video import open_video
from deixis.media.video.writing import VideoWriter
from deixis.storage import Guard, is_stream, real_path, refusing_unwritable, replacing
from deixis.tracking.formats import FORMATS, SUFFIXES
from deixis.tracking.results import TrackedFrame


@dataclass(frozen=True)
class TrackFiles:
    video: Path
    out: Path | None
    format: str | None
    draw: Path | None
    guard: Guard

    def check(self) -> None:
        if self.format and not self.out:
            raise DeixisError("--out is missing; give the file that --format is for.")
        if self.out:
            if not self._format:
                raise DeixisError(f"{self.out}: its ending names no format; add --format {'|'.join(FORMATS)}.")
            self.guard.check(self.out)
        if self.draw:
            if self.draw.suffix.lower() != ".mp4" and not is_stream(self.draw):
                raise DeixisError(f"{self.draw}: a drawn video is an MP4 file; end its name in .mp4.")
            if self.out and real_path(self.out) == real_path(self.draw):
                raise DeixisError(f"{self.out}: is named by both --out and --draw; give each its own file.")
            self.guard.check(self.draw, _is_drawn)

    def write(self, frames: Iterable[TrackedFrame]) -> None:
        """An error or an interruption that ends the frames is raised once the files are in place."""
        stops: list[BaseException] = []
        frames = self._until(frames, (DeixisError, BrokenPipeError), stops)
        with ExitStack() as stack:
            scratch = self.out and stack.enter_context(replacing(self.out))
            if self.draw:
                frames = self._drawn(frames, stack.enter_context(replacing(self.draw)))
            frames = self._until(frames, (KeyboardInterrupt,), stops)
            if self.out and scratch:
                with refusing_unwritable(self.out), scratch.open("w", encoding="utf-8", newline="") as file:
                    file.writelines(f"{line}\n" for line in FORMATS[self._format](frames))
            else:
                deque(frames, maxlen=0)
            self.check()  # once more: a run may take hours
        if stops:
            raise stops[0]

    def _until(
        self, frames: Iterable[TrackedFrame], kinds: tuple[type[BaseException], ...], stops: list[BaseException]
    ) -> Iterator[TrackedFrame]:
        """An exception of these kinds ends the frames and goes into `stops`, unless there is nothing to keep."""
        frame = None
        try:
            for frame in frames:
                yield frame
        except kinds as stop:
            if frame is None:
                raise
            if kept := " and ".join(str(each) for each in (self.out, self.draw) if each):
                stop.add_note(f"Frames 0 to {frame.frame} are kept in {kept}.")
            stops.append(stop)

    @property
    def _format(self) -> str:
        return self.format or SUFFIXES.get(self.out.suffix.lower() if self.out else "", "")

    def _drawn(self, frames: Iterable[TrackedFrame], path: Path) -> Iterator[TrackedFrame]:
        """A result holds no pixels, so the video is decoded a second time, in step."""
        assert self.draw
        with open_video(self.video) as video, refusing_unwritable(self.draw), ExitStack() as stack:
            writer = None
            for tracked, frame in zip(frames, video.played(), strict=False):
                if writer is None:
                    writer = VideoWriter(path, frame.image.size, video.rate, video.time_base, DRAWING)
                    stack.callback(writer.close)
                writer.write(tracked.draw(frame.image), frame.time)
                yield tracked


def _is_drawn(path: Path) -> bool:
    try:
        with open_video(path) as video:
            return video.comment == DRAWING
    except DeixisError:
        return False
