"""Runs SigLIP 2. Nothing is downloaded or loaded before it is needed."""

from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
from PIL import Image

from deixis.boxes import share_inside
from deixis.encoders import cache
from deixis.encoders.regions import Features, PreparedPhoto
from deixis.encoders.remembering import remembering
from deixis.encoders.siglip2.captions import common_caption
from deixis.encoders.siglip2.spec import FINGERPRINT, GRID, LAYOUT, PATCH, PHOTO_VECTOR, POOLING, REGION_VECTOR, VISION
from deixis.encoders.siglip2.text_tower import Feed, TextTower
from deixis.runtime import Runtime, Session
from deixis.storage import cache_folder

# A box's edges are mostly background, and the head's own attention would dwell on one salient patch.
CORE, EDGE_WEIGHT, ATTENTION_SCALE = 0.6, 0.25, 0.5
_Y, _X = np.divmod(np.arange(GRID**2), GRID)
CELLS = np.stack([_X, _Y, _X + 1, _Y + 1], axis=1) / GRID


class Siglip2:
    """`bundle` is a model's folder, which may hold the prepared files."""

    def __init__(self, runtime: Runtime, bundle: Path | None = None) -> None:
        self._runtime, self._bundle = runtime, bundle
        self.embed_each = remembering(self._embed)
        self._open = lru_cache(lambda name, runtime: runtime.open(self.folder / name))

    @cached_property
    def _earlier(self) -> Path | None:
        """An earlier version's folder, unless a current one is nearer. It is slower, but needs no network."""
        names = [self._name(layout) for layout in (f"-{LAYOUT}", "-2", "")]
        folders = (place / name for place in (self._bundle, cache_folder()) if place for name in names)
        nearest = next(filter(Path.exists, folders), None)
        return nearest if nearest and nearest.name != names[0] else None

    def _name(self, layout: str) -> str:
        return f"siglip2-{FINGERPRINT}{layout}-{self._runtime.precision}"

    @cached_property
    def folder(self) -> Path:
        name = self._earlier.name if self._earlier else self._name(f"-{LAYOUT}")
        return cache.prepared(name, cache.builder("siglip2", self._runtime.precision), self._bundle)

    @property
    def is_split(self) -> bool:
        """Whether the tower can run before the boxes are known. In earlier folders, its graph includes the head."""
        return not self._earlier or (self.folder / POOLING).exists()

    def _head(self, runtime: Runtime) -> Session:
        return self._open(POOLING if self.is_split else VISION, runtime)

    @cached_property
    def text(self) -> TextTower:
        return TextTower(self.folder, self._runtime)

    def preload(self, towers: Runtime, heads: Runtime) -> None:
        """Opens what `look` and `encode` need, on their runtimes."""
        self._open(VISION, towers)
        self._head(heads)

    def look(self, photo: PreparedPhoto, runtime: Runtime) -> Feed:
        """All the work that needs no boxes, which is the tower's one run."""
        pixels = np.asarray(photo.decoded.resize((GRID * PATCH,) * 2, Image.Resampling.BILINEAR))
        feed = {"patches": pixels.reshape(GRID, PATCH, GRID, -1).swapaxes(1, 2).reshape(1, GRID**2, -1)}
        return {"tokens": self._open(VISION, runtime).run(None, feed)[0]} if self.is_split else feed

    def encode(self, looked: Feed, boxes: np.ndarray, runtime: Runtime) -> Features:
        """A region's vector is what the head pools from the patches under its box, given as shares of the frame."""
        margins = (boxes[:, 2:] - boxes[:, :2]) * (1 - CORE) / 2
        coverage = share_inside(CELLS, boxes + np.hstack([margins, -margins])) + EDGE_WEIGHT * share_inside(
            CELLS, boxes
        )
        feed = looked | {
            "attention_scale": np.array([1] + [ATTENTION_SCALE] * len(boxes), np.float32)[:, None],
            "attention_bias": np.vstack([np.zeros(GRID**2), np.log(coverage.T + 1e-9)]).astype(np.float32),
        }
        [vectors] = self._head(runtime).run(None, feed)
        return {REGION_VECTOR: REGION_VECTOR.rounded(vectors[1:]), PHOTO_VECTOR: vectors[:1]}

    def embed(self, text: str) -> np.ndarray:
        """A unit embedding (768,). Only the first 63 tokens count."""
        return self.embed_each([text])[0]

    def _embed(self, texts: list[str]) -> list[np.ndarray]:
        common = {text: common_caption(text) for text in texts}
        rare = [text for text in texts if common[text] is None]
        fresh = iter(self.text.embed(rare) if rare else ())
        return [next(fresh) if vector is None else vector for vector in common.values()]
