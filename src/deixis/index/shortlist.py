"""All the coarse descriptors of an index, in memory, and the exact vector search over them."""

import threading
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from deixis.index.coarse_descriptor import FOLDER, REGIONS, STEPS, WIDTH
from deixis.index.store import Store
from deixis.runtime import WEIGHT_LEVELS, Runtime

SCAN = FOLDER / "scan.onnx"  # NumPy has no fast product of bytes
BLOCK_SCENES = 1024


@dataclass(frozen=True)
class Block:
    requested: list[tuple[str, int | None]]  # keys with checksums, since a row may be replaced under its key
    keys: np.ndarray  # (n,), without the scenes in which nothing can be found
    descriptors: np.ndarray  # (REGIONS, n, WIDTH), so that the best region is a maximum over whole planes


class Scanner:
    def __init__(self, runtime: Runtime) -> None:
        self._session = runtime.open(SCAN)

    def scores(self, blocks: list[np.ndarray], vectors: np.ndarray) -> np.ndarray:
        """For blocks (REGIONS, n, WIDTH) and vectors (WIDTH, v): the sum of each vector's best product."""
        weights = vectors * STEPS[:, None]
        scales = (np.abs(weights).max(axis=0) / WEIGHT_LEVELS).astype(np.float32)
        feed = {"vectors": np.rint(weights / scales).astype(np.int8), "scales": scales}
        products = (self._session.run(None, feed | {"rows": block.reshape(-1, WIDTH)})[0] for block in blocks)
        best = [each.reshape(REGIONS, -1, len(scales)).max(axis=0) for each in products]
        return np.concatenate(best).sum(axis=1) if best else np.zeros(0, np.float32)


class Shortlist:
    """It follows the index's commits, and reads again only the blocks that they touched."""

    def __init__(self, store: Store, runtime: Runtime) -> None:
        self._store, self._scanner = store, Scanner(runtime)
        self._lock = threading.Lock()
        self._commit: object = None
        self._blocks: list[Block] = []
        self._keys = np.zeros(0, "S32")

    def best(self, vectors: np.ndarray, count: int) -> tuple[list[str], np.ndarray, int]:
        """The keys and scores of that many scenes, best first, and the number that they were chosen from."""
        blocks, keys = self._current()
        scores = self._scanner.scores([block.descriptors for block in blocks], vectors)
        least = np.partition(scores, -count)[-count] if count < len(scores) else -np.inf
        rows = np.flatnonzero(scores >= least)
        rows = rows[np.lexsort((keys[rows], -scores[rows]))][:count]  # copies of a photo tie
        return [key.decode() for key in keys[rows]], scores[rows], len(keys)

    def _current(self) -> tuple[list[Block], np.ndarray]:
        with self._lock:
            card = self._store.checked_card()
            if card != self._commit:
                rows = self._store.scan(["key", "checksum"])
                missing = dict.fromkeys(zip(rows["key"].to_pylist(), rows["checksum"].to_pylist(), strict=True))
                blocks = [
                    block
                    for block in self._blocks
                    if len(block.requested) == BLOCK_SCENES and all(key in missing for key in block.requested)
                ]
                for key in (key for block in blocks for key in block.requested):
                    del missing[key]
                keys = list(missing)
                blocks += [self._read(keys[at : at + BLOCK_SCENES]) for at in range(0, len(keys), BLOCK_SCENES)]
                self._blocks = [block for block in blocks if len(block.keys)]
                self._keys = np.concatenate([self._keys[:0], *(block.keys for block in self._blocks)])
                self._commit = card
            return self._blocks, self._keys

    def _read(self, requested: list[tuple[str, int | None]]) -> Block:
        rows = self._store.fetch([key for key, _ in requested], ["key", "sketch"])
        rows = rows.filter(pc.equal(pc.binary_length(rows["sketch"]), REGIONS * WIDTH))
        descriptors = np.frombuffer(b"".join(rows["sketch"].to_pylist()), np.uint8).reshape(-1, REGIONS, WIDTH)
        return Block(
            requested, np.array(rows["key"].to_pylist(), "S32"), np.ascontiguousarray(descriptors.swapaxes(0, 1))
        )
