"""The first stage of a search: a score for every photo, from its coarse descriptor and its whole-photo vector."""

import threading
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from deixis.encoders.siglip2.spec import PHOTO_VECTOR
from deixis.index.coarse_descriptor import FOLDER, REGIONS, STEPS, WIDTH, ZERO
from deixis.index.store import Store
from deixis.index.vocabulary import shipped_vocabulary
from deixis.runtime import WEIGHT_LEVELS, Runtime

SCAN = FOLDER / "scan.onnx"  # NumPy has no fast product of bytes
SCALE = 100  # about SigLIP 2's own, from a cosine to a logit
BLOCK_SCENES = 1024
COLUMNS = ["key", "sketch", "vector"]
VECTOR_STEP = 1 / 512  # of a whole-photo vector's difference from the usual one
VECTOR_INDEX_CANDIDATES = 4096


class Block(NamedTuple):
    """Without the scenes in which nothing can be found."""

    keys: np.ndarray  # (n,)
    descriptors: np.ndarray  # (REGIONS, n, WIDTH), so that the best region is a maximum over whole planes
    has_vector: np.ndarray  # (n,)
    vectors: np.ndarray  # (those that have one, 768) bytes


class Scanner:
    def __init__(self, runtime: Runtime) -> None:
        self._session = runtime.open(SCAN)

    def products(self, rows: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        """(n, v), for bytes (n, width) that count from ZERO, and vectors (width, v)."""
        scales = (np.abs(vectors).max(axis=0) / WEIGHT_LEVELS).astype(np.float32)
        feed = {"rows": rows, "vectors": np.rint(vectors / scales).astype(np.int8), "scales": scales}
        return self._session.run(None, feed)[0]

    def coarse_scores(self, descriptors: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        """For (REGIONS, n, WIDTH) and vectors (WIDTH, v): the sum of each vector's best product."""
        products = self.products(descriptors.reshape(-1, WIDTH), vectors * STEPS[:, None])
        return products.reshape(REGIONS, -1, vectors.shape[1]).max(axis=0).sum(axis=1)


@dataclass(frozen=True)
class Photos:
    """Those that a search chooses from."""

    blocks: list[Block]
    keys: np.ndarray
    has_vector: np.ndarray
    scanner: Scanner

    def coarse_scores(self, vectors: np.ndarray) -> np.ndarray:
        scores = (self.scanner.coarse_scores(block.descriptors, vectors) for block in self.blocks)
        return np.concatenate([np.zeros(0, np.float32), *scores])

    def photo_scores(self, vector: np.ndarray) -> np.ndarray:
        """Products with the whole-photo vectors, less that with the usual one. Zero where there is none."""
        scores, scaled = np.zeros(len(self.keys), np.float32), VECTOR_STEP * vector[:, None]
        if parts := [self.scanner.products(block.vectors, scaled) for block in self.blocks if len(block.vectors)]:
            scores[self.has_vector] = np.concatenate(parts)[:, 0]
        return scores

    @cached_property
    def usual_caption_scores(self) -> np.ndarray:
        return self.photo_scores(shipped_vocabulary().usual_caption)

    def descriptors(self, rows: np.ndarray) -> np.ndarray:
        """(rows, REGIONS, WIDTH)"""
        starts = np.cumsum([0, *(len(block.keys) for block in self.blocks)])
        blocks = np.searchsorted(starts, rows, "right") - 1
        places = zip(blocks, rows - starts[blocks], strict=True)
        return np.array([self.blocks[block].descriptors[:, row] for block, row in places])

    def keys_of(self, rows: np.ndarray) -> list[str]:
        return [key.decode() for key in self.keys[rows]]

    def best(self, scores: np.ndarray, count: int, among: np.ndarray) -> np.ndarray:
        """That many rows, best first, of those that are true in `among`."""
        rows = np.flatnonzero(among)
        if count < len(rows):
            rows = rows[scores[rows] >= np.partition(scores[rows], -count)[-count]]
        return rows[np.lexsort((self.keys[rows], -scores[rows]))][:count]  # copies of a photo tie


class Shortlist:
    """It follows the index's commits, and reads again only the blocks that they touched."""

    def __init__(self, runtime: Runtime) -> None:
        self._scanner, self._lock = Scanner(runtime), threading.Lock()
        self._card: object = None
        # By their keys with checksums, since a row may be replaced under its key.
        self._blocks: list[tuple[list[tuple[str, int | None]], Block]] = []
        self._photos = self._of([])

    def everything(self, store: Store) -> Photos:
        """Kept in memory."""
        with self._lock:
            if (card := store.card()) != self._card:
                rows = store.scan(["key", "checksum"])
                missing = dict.fromkeys(zip(rows["key"].to_pylist(), rows["checksum"].to_pylist(), strict=True))
                blocks = [
                    (requested, block)
                    for requested, block in self._blocks
                    if len(requested) == BLOCK_SCENES and all(key in missing for key in requested)
                ]
                for key in (key for requested, _ in blocks for key in requested):
                    del missing[key]
                keys = list(missing)
                for start in range(0, len(keys), BLOCK_SCENES):
                    requested = keys[start : start + BLOCK_SCENES]
                    blocks.append((requested, _block(store.fetch([key for key, _ in requested], COLUMNS))))
                self._blocks, self._photos, self._card = blocks, self._of([block for _, block in blocks]), card
            return self._photos

    def nearest(self, store: Store, vector: np.ndarray, count: int) -> Photos:
        """The candidates that LanceDB's vector index gives, for a shortlist of `count`. Nothing stays in memory."""
        return self._of([_block(store.nearest(vector, max(count, VECTOR_INDEX_CANDIDATES), COLUMNS))])

    def _of(self, blocks: list[Block]) -> Photos:
        blocks = [block for block in blocks if len(block.keys)]
        keys = np.concatenate([np.zeros(0, "S32"), *(block.keys for block in blocks)])
        has_vector = np.concatenate([np.zeros(0, bool), *(block.has_vector for block in blocks)])
        return Photos(blocks, keys, has_vector, self._scanner)


def _block(rows: pa.Table) -> Block:
    rows = rows.filter(pc.equal(pc.binary_length(rows["sketch"]), REGIONS * WIDTH))
    descriptors = np.frombuffer(b"".join(rows["sketch"].to_pylist()), np.uint8).reshape(-1, REGIONS, WIDTH)
    column = rows["vector"].combine_chunks()
    vectors = column.flatten().to_numpy(zero_copy_only=False).reshape(-1, PHOTO_VECTOR.width)
    levels = np.nan_to_num(vectors - shipped_vocabulary().usual_photo) / VECTOR_STEP
    return Block(
        np.array(rows["key"].to_pylist(), "S32"),
        np.ascontiguousarray(descriptors.swapaxes(0, 1)),
        column.is_valid().to_numpy(zero_copy_only=False),
        (np.rint(levels) + ZERO).clip(0, 255).astype(np.uint8),
    )
