"""The shipped embeddings of the captions that descriptions need most often, which spare runs of the text tower."""

from collections.abc import Mapping
from functools import cache

import numpy as np
import safetensors.numpy
from xxhash import xxh3_64_intdigest

from deixis.encoders.siglip2.spec import COMMON_CAPTIONS


def _key(text: str) -> int:
    return xxh3_64_intdigest(text.lower().encode(errors="replace"))


@cache
def _table() -> dict[int, np.ndarray]:
    arrays = safetensors.numpy.load_file(COMMON_CAPTIONS)
    return dict(zip(arrays["keys"].tolist(), arrays["levels"], strict=True))


def common_caption(text: str) -> np.ndarray | None:
    if (levels := _table().get(_key(text))) is None:
        return None
    vector = np.sign(levels) * np.square(levels, dtype=np.float32)
    return vector / np.linalg.norm(vector)


def save_captions(embeddings: Mapping[str, np.ndarray]) -> None:
    """A byte holds each value's root, since a few values are far larger than the rest."""
    vectors = np.array([*embeddings.values()])
    levels = np.sign(vectors) * np.rint(127 * np.sqrt(np.abs(vectors) / np.abs(vectors).max(axis=1, keepdims=True)))
    arrays = {"keys": np.array([*map(_key, embeddings)], np.uint64), "levels": levels.astype(np.int8)}
    COMMON_CAPTIONS.write_bytes(safetensors.numpy.save(arrays))
