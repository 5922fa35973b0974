"""One pass through a video's packets, on a clock that never restarts."""

from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

from deixis.media.photos.limits import UnusablePhotoError, check_size

MPEG_STREAMS = {"mpegts", "mpeg"}  # these may be joined at any packet, and leave the pixels' shape to the codec
NEVER_RESTART = {"mov", "avi"}  # these store durations, not times
MAX_GAP = 10  # seconds; as in FFmpeg, an MPEG stream that jumps further has changed its clock
MAX_JITTER = 0.5  # seconds; an MPEG program stream may give a frame the time of a neighbour
MAX_DELAY = 16  # the frames that a decoder may read ahead


class Track:
    """The first stream of moving pictures in a file, newly opened."""

    def __init__(self, path: Path, format: str) -> None:
        import av
        from packaging.version import Version

        self.format = format
        # The option keeps joined MPEG-TS clips in one stream though they number their streams differently.
        options = {"merge_pmt_versions": "1"} if format == "mpegts" else {}
        # Before version 19, PyAV refuses a file whose tags are not UTF-8. Since then it takes no such argument.
        lenient: dict[str, Any] = {"metadata_errors": "ignore"} if Version(av.__version__).major < 19 else {}
        self.container: Any = av.open(str(path.absolute()), format=format, container_options=options, **lenient)
        streams: Any = self.container.streams.video
        moving = [stream for stream in streams if not stream.disposition & stream.disposition.attached_pic]
        if not moving or moving[0].codec_context is None:
            raise UnusablePhotoError("has no picture in a known video format; save it as H.264")
        self.stream = moving[0]
        check_size(max(self.stream.codec_context.width, 1), max(self.stream.codec_context.height, 1))
        coded_rate = self.stream.codec_context.framerate if format == "mpeg" else None  # too few times to guess from
        self.rate = Fraction(coded_rate or self.stream.guessed_rate or self.stream.average_rate or 25)
        self.step = 1 / self.rate / self.stream.time_base  # from one frame to the next, in the stream's ticks

    def close(self) -> None:
        self.container.close()

    @property
    def pixel_aspect(self) -> Fraction:
        """A pixel's width over its height, at the frame last decoded."""
        owner = self.stream.codec_context if self.format in MPEG_STREAMS else self.stream
        return Fraction(owner.sample_aspect_ratio or 1)

    def ticks(self, item: Any) -> int | None:
        """When a packet or frame is shown. AVI stores only the order of decoding, with a slot for a dropped frame."""
        return item.dts if self.format == "avi" else item.pts

    def packets(self) -> Iterator[Any]:
        """From the current position. A joined clip's times are moved to follow those of the clip before it."""
        offset, latest, last_dts = 0, None, None
        for packet in self.container.demux(self.stream):
            if packet.pts is not None and self.format not in NEVER_RESTART:
                if latest is not None and self._begins_clip(packet, latest - offset, last_dts):
                    offset = latest + round(self.step) - packet.pts
                last_dts = packet.dts
                packet.pts += offset
                latest = packet.pts if latest is None else max(latest, packet.pts)
            yield packet

    def _begins_clip(self, packet: Any, latest_pts: int, last_dts: int | None) -> bool:
        if packet.is_keyframe and packet.pts < latest_pts:  # only other frames are stored out of order
            return True
        if self.format not in MPEG_STREAMS or packet.dts is None or last_dts is None:
            return False
        return not 0 <= packet.dts - last_dts <= MAX_GAP / self.stream.time_base + self.step

    def decode(self, packets: Iterator[Any]) -> Iterator[tuple[Fraction, Any]]:
        """Each frame with its time in seconds."""
        ticks, waited = None, 0  # packets from a keyframe on that gave no frame
        for packet in packets:
            if waited or packet.is_keyframe:
                waited += 1
            if waited > 2 * MAX_DELAY and ticks is not None and self.format in MPEG_STREAMS:
                raise UnusablePhotoError("changes its video format midway; give each clip as a file of its own")
            for frame in packet.decode():
                ticks, waited = self._time_after(ticks, self.ticks(frame)), 0
                yield ticks * self.stream.time_base, frame

    def _time_after(self, previous: Fraction | None, stated: int | None) -> Fraction:
        """A frame that states no time, or an unsure one, follows the frame before it."""
        if previous is None:
            return Fraction(stated or 0)
        following: Fraction = previous + self.step
        if stated is None or (self.format == "mpeg" and (stated - following) * self.stream.time_base < MAX_JITTER):
            return following
        return Fraction(stated)
