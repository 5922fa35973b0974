"""A decoded frame as a player shows it: in standard dynamic range, with square pixels, and upright."""

from fractions import Fraction
from functools import lru_cache
from threading import Lock
from typing import Any

import numpy as np
from PIL import Image
from PIL.Image import Transpose

from deixis.media.photos.limits import check_size

HDR_TRANSFERS = {16, 18}  # PQ and HLG, by their numbers in ITU-T H.273
# By the signs of the display matrix's a, b, c and d, which show the pixel (x, y) at (ax + cy, bx + dy).
TRANSPOSES = {
    (-1, 0, 0, 1): Transpose.FLIP_LEFT_RIGHT,
    (-1, 0, 0, -1): Transpose.ROTATE_180,
    (1, 0, 0, -1): Transpose.FLIP_TOP_BOTTOM,
    (0, 1, 1, 0): Transpose.TRANSPOSE,
    (0, 1, -1, 0): Transpose.ROTATE_270,
    (0, -1, -1, 0): Transpose.TRANSVERSE,
    (0, -1, 1, 0): Transpose.ROTATE_90,
}

_tone_mapping = Lock()  # threads share the filter graphs


def display_transpose(frame: Any) -> Transpose | None:
    if not (matrix := frame.side_data.get("DISPLAYMATRIX")):
        return None
    entries = np.frombuffer(bytes(matrix), np.int32)[[0, 1, 3, 4]]
    return TRANSPOSES.get(tuple(np.rint(entries / max(np.abs(entries).max(), 1)).astype(int).tolist()))


def to_image(frame: Any, pixel_aspect: Fraction, turn: Transpose | None) -> Image.Image:
    width = max(1, round(frame.width * pixel_aspect))
    check_size(width, frame.height)
    if frame.color_trc in HDR_TRANSFERS:
        frame = _tone_mapped(frame)
    image: Image.Image = frame.to_image(width=width, threads=1)
    return image if turn is None else image.transpose(turn)


def _tone_mapped(frame: Any) -> Any:
    source = (
        f"video_size={frame.width}x{frame.height}:pix_fmt={frame.format.name}:time_base=1/1"
        f":colorspace={frame.colorspace}:range={frame.color_range}"
    )
    with _tone_mapping:
        graph = _tone_mapper(source, frame.color_trc)
        graph.vpush(frame)
        return graph.vpull()


@lru_cache(maxsize=8)
def _tone_mapper(source: str, transfer: int) -> Any:
    """Kept for each kind of frame, since FFmpeg takes seconds to build its colour table."""
    from av.filter import Graph

    graph = Graph()
    graph.threads = 1
    graph.link_nodes(
        graph.add("buffer", source),
        graph.add("scale", f"in_transfer={transfer}:out_transfer=iec61966-2-1:out_primaries=bt709:intent=perceptual"),
        graph.add("format", "rgb24"),
        graph.add("buffersink"),
    ).configure()
    return graph
