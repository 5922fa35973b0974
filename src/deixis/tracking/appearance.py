"""What a region looks like, for knowing a thing again."""

from collections import deque
from collections.abc import Iterable

import numpy as np

from deixis.boxes import TINY
from deixis.encoders.colours import COLOURS
from deixis.encoders.owlvit.spec import EMBEDDING, TEXTURE
from deixis.vision.scene import Scene

SHARES = {EMBEDDING: 0.35, TEXTURE: 0.25, COLOURS: 0.4}  # every scene has these, at any quality
TRUSTED, TWIN, REPEAT = 0.72, 0.85, 0.93  # similarities
OTHERS_LEAD = 0.04  # by which a region must be more like some other thing, to be taken for that
OWN, OTHERS = 16, 48  # vectors that are held
RATE = 0.1


def appearances(scene: Scene) -> np.ndarray:
    """A unit vector for each region. The product of two is a weighted mean of the groups' cosines."""
    parts = []
    for group, share in SHARES.items():
        values = scene.regions[group].astype(np.float32)
        values = np.sqrt(values) if group == COLOURS else values  # for histograms, the Bhattacharyya coefficient
        parts.append(values * share**0.5 / (np.linalg.norm(values, axis=1, keepdims=True) + TINY))
    return np.concatenate(parts, axis=1)


class Appearance:
    """How a thing looked when it was chosen and lately, and how the things beside it looked. Its size is bounded."""

    def __init__(self, first: np.ndarray) -> None:
        self._usual = first.copy()
        self._own, self._others = deque([first.copy()], OWN), deque[np.ndarray](maxlen=OTHERS)

    def similarity(self, vectors: np.ndarray) -> np.ndarray:
        """Half of it is to the usual look, so that a few wrong regions cannot lead it away to another thing."""
        return (_nearest(vectors, [self._usual]) + _nearest(vectors, self._own)) / 2

    def is_other(self, vectors: np.ndarray) -> np.ndarray:
        return _nearest(vectors, self._others) > self.similarity(vectors) + OTHERS_LEAD

    def note_own(self, vector: np.ndarray) -> None:
        if self.similarity(vector[None])[0] >= TRUSTED:
            self._usual += RATE * (vector - self._usual)
            self._usual /= np.linalg.norm(self._usual)
            _extend(self._own, vector[None])

    def note_others(self, vectors: np.ndarray) -> None:
        _extend(self._others, vectors[self.similarity(vectors) < TWIN])  # only motion tells twins apart


def _extend(held: deque[np.ndarray], vectors: np.ndarray) -> None:
    held.extend(map(np.copy, vectors[_nearest(vectors, held) < REPEAT]))


def _nearest(vectors: np.ndarray, held: Iterable[np.ndarray]) -> np.ndarray:
    # Not `@`: BLAS would wake its own threads, which then spin against the runtime's.
    return np.einsum("nd,md->nm", vectors, np.reshape([*held], (-1, vectors.shape[1]))).max(axis=1, initial=0)
