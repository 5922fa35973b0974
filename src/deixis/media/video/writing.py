"""Writes pictures as an H.264 video, each at the time of the frame that it stands for."""

from fractions import Fraction
from pathlib import Path
from typing import Any

from PIL import Image

QUALITY = {"crf": "20", "preset": "veryfast"}


class VideoWriter:
    def __init__(self, path: Path, size: tuple[int, int], rate: Fraction, time_base: Fraction, comment: str) -> None:
        import av

        self._file = av.open(str(path.absolute()), "w", format="mp4", options={"movflags": "faststart"})
        self._file.metadata["comment"] = comment
        self._stream = self._file.add_stream("libx264", rate, options=QUALITY)
        codec = self._stream.codec_context
        codec.width, codec.height = (side + side % 2 for side in size)  # 4:2:0 needs even sides
        codec.time_base = self._time_base = time_base
        self._ticks, self._step = -1, max(round(1 / rate / time_base), 1)

    def write(self, picture: Image.Image, time: Fraction) -> None:
        import av

        frame = av.VideoFrame.from_image(picture)
        frame.pts = self._ticks = max(round(time / self._time_base), self._ticks + 1)
        frame.time_base = self._time_base
        self._encode(frame)

    def close(self) -> None:
        try:
            self._encode(None)
        finally:
            self._file.close()

    def _encode(self, frame: Any) -> None:
        for packet in self._stream.encode(frame):
            packet.duration = self._step  # it counts only for the last one
            self._file.mux(packet)
