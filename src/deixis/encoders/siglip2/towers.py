"""Runs SigLIP 2. Nothing is downloaded or loaded before it is needed."""

from functools import cached_property
from pathlib import Path

import numpy as np
from PIL import Image

from deixis.boxes import share_inside
from deixis.encoders import cache
from deixis.encoders.regions import Features, PreparedPhoto
from deixis.encoders.remembering import remembering
from deixis.encoders.siglip2.captions import common_caption
from deixis.encoders.siglip2.spec import FINGERPRINT, GRID, PATCH, PHOTO_VECTOR, REGION_VECTOR, TEXT_RECIPE
from deixis.encoders.siglip2.text_tower import TextTower
from deixis.runtime import Runtime, Session

# A box's edges are mostly background, and the head's own attention would dwell on one salient patch.
CORE, EDGE_WEIGHT, ATTENTION_SCALE = 0.6, 0.25, 0.5
_Y, _X = np.divmod(np.arange(GRID**2), GRID)
CELLS = np.stack([_X, _Y, _X + 1, _Y + 1], axis=1) / GRID


class Siglip2:
    """`bundle` is a model's folder, which may hold the prepared files."""

    def __init__(self, runtime: Runtime, bundle: Path | None = None) -> None:
        self._runtime, self._bundle = runtime, bundle
        self.embed_each = remembering(self._embed)

    @cached_property
    def folder(self) -> Path:
        precision = self._runtime.precision
        earlier = f"siglip2-{FINGERPRINT}-{precision}"  # its text graph is slower, but needs no network
        is_brought = self._bundle is not None and (self._bundle / earlier).exists()
        name = earlier if is_brought else f"siglip2-{FINGERPRINT}-{TEXT_RECIPE}-{precision}"
        return cache.prepared(name, cache.builder("siglip2", precision), self._bundle)

    @cached_property
    def _vision(self) -> Session:
        return self._runtime.open(self.folder / "vision.onnx")

    @cached_property
    def text(self) -> TextTower:
        return TextTower(self.folder, self._runtime)

    def preload(self, *, text: bool = True) -> None:
        _ = self._vision, text and self.text

    def encode(self, photo: PreparedPhoto, boxes: np.ndarray) -> Features:
        """The tower runs once. A region's vector is what its head pools from the patches under the box."""
        pixels = np.asarray(photo.decoded.resize((GRID * PATCH,) * 2, Image.Resampling.BILINEAR))
        margins = (boxes[:, 2:] - boxes[:, :2]) * (1 - CORE) / 2
        coverage = share_inside(CELLS, boxes + np.hstack([margins, -margins])) + EDGE_WEIGHT * share_inside(
            CELLS, boxes
        )
        feed = {
            "patches": pixels.reshape(GRID, PATCH, GRID, -1).swapaxes(1, 2).reshape(1, GRID**2, -1),
            "attention_scale": np.array([1] + [ATTENTION_SCALE] * len(boxes), np.float32)[:, None],
            "attention_bias": np.vstack([np.zeros(GRID**2), np.log(coverage.T + 1e-9)]).astype(np.float32),
        }
        [vectors] = self._vision.run(None, feed)
        return {REGION_VECTOR: REGION_VECTOR.rounded(vectors[1:]), PHOTO_VECTOR: vectors[:1]}

    def embed(self, text: str) -> np.ndarray:
        """A unit embedding (768,). Only the first 63 tokens count."""
        return self.embed_each([text])[0]

    def _embed(self, texts: list[str]) -> list[np.ndarray]:
        common = {text: common_caption(text) for text in texts}
        rare = [text for text in texts if common[text] is None]
        fresh = iter(self.text.embed(rare) if rare else ())
        return [next(fresh) if vector is None else vector for vector in common.values()]
