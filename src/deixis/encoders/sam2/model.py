"""Runs SAM 2. Nothing is downloaded or loaded before it is needed."""

from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from deixis.encoders import cache
from deixis.encoders.sam2.spec import CELL, FINGERPRINT, FULL_GRID, STRIDE
from deixis.runtime import Runtime, Session

TOKENS = CELL // STRIDE  # a side of a cell
LARGEST_WINDOW = 18  # cells a side; the publisher's have 14


class Encoded(NamedTuple):
    features: list[np.ndarray]
    """Coarse to fine. Each array starts with the rows and columns of cells."""
    size: np.ndarray
    """The picture's width and height, in cells."""
    frame: np.ndarray
    """Likewise, of the grid whose positions it took."""


class Sam2:
    """`bundle` is a model's folder, which may hold the prepared files."""

    def __init__(self, runtime: Runtime, bundle: Path | None = None) -> None:
        self._runtime, self._bundle = runtime, bundle

    @cached_property
    def folder(self) -> Path:
        precision = self._runtime.precision
        return cache.prepared(f"sam2-{FINGERPRINT}-{precision}", cache.builder("sam2", precision), self._bundle)

    @cached_property
    def _sessions(self) -> tuple[Session, Session]:
        return self._runtime.open(self.folder / "image.onnx"), self._runtime.open(self.folder / "mask.onnx")

    def encode(self, picture: Image.Image, *, is_crop: bool = False) -> Encoded:
        """Each side must be a multiple of 32 pixels, and above 288 a multiple of 64.

        A crop takes the positions of the full grid's middle. Stretched over so few cells, they ruin its masks.
        """
        size = np.array(picture.size) // CELL
        frame = np.full(2, FULL_GRID) if is_crop else size
        order = _token_order(size[1], size[0])
        feed = {"pixels": np.asarray(picture)[None], "order": order}
        for part, cells in {"frame": frame, "start": (frame - size) // 2, "end": (frame + size) // 2}.items():
            feed[f"columns_{part}"], feed[f"rows_{part}"] = cells[:, None] * TOKENS
        places = np.argsort(order.ravel()[:: TOKENS**2]).reshape(size[::-1])
        return Encoded([each[places] for each in self._sessions[0].run(None, feed)], size, frame)

    def decode(self, encoded: Encoded, box: np.ndarray, window: np.ndarray) -> np.ndarray:
        """The logits (4, h, w) of four guesses at the mask, over the window. It and the box are in cells.

        The decoder sees nothing but the window, so a small thing costs little.
        """
        left, top, right, bottom = window
        embeddings, fine, finest = (x[top:bottom, left:right].reshape(-1, *x.shape[2:]) for x in encoded.features)
        centres = np.dstack(np.meshgrid(np.arange(left, right), np.arange(top, bottom))) + 0.5
        feed = {"embeddings": embeddings[None], "fine": fine, "finest": finest}
        for name, points in {"corners": box, "centres": centres}.items():
            feed[name] = ((points.reshape(1, -1, 2) - encoded.size / 2) / encoded.frame + 0.5).astype(np.float32)
        [logits] = self._sessions[1].run(None, feed)
        logits = logits.reshape(bottom - top, right - left, 2, 2, 2, 2, -1).transpose(6, 0, 2, 4, 1, 3, 5)
        return logits.reshape(len(logits), TOKENS * (bottom - top), -1)


def _token_order(rows: int, columns: int) -> np.ndarray:
    """(windows, tokens). The windows divide the picture evenly, where the publisher pads it."""
    down, across = (1 if cells <= LARGEST_WINDOW else 2 for cells in (rows, columns))
    tokens = np.arange(rows * columns * TOKENS**2).reshape(down, rows // down // 2, 2, 2, 2, across, -1, 2, 2, 2)
    return tokens.transpose(0, 5, 1, 6, 2, 7, 3, 8, 4, 9).reshape(down * across, -1)
