"""Reads the brush masks that `masks.rle.brush_rle` writes."""

from typing import Any

import numpy as np


def brush_array(content: list[int], size: tuple[int, int]) -> np.ndarray:
    """Booleans (height, width)."""
    bits, at = (np.unpackbits(np.array(content, np.uint8)) + ord("0")).tobytes(), 0

    def take(count: int) -> int:
        nonlocal at
        return int(bits[at : (at := at + count)], 2)

    left, word = take(32), take(5) + 1
    widths = [take(4) + 1 for _ in range(4)]
    values, lengths = list[int](), list[int]()
    while left > 0:
        is_run, length = take(1), take(widths[take(2)]) + 1
        values += [take(word) for _ in range(1 if is_run else length)]
        lengths += [length] if is_run else [1] * length
        left -= length
    return np.repeat(np.array(values) > 0, lengths)[3::4].reshape(size[::-1])  # the alpha of each pixel


def column_runs(array: np.ndarray) -> dict[str, Any]:
    """COCO's uncompressed run lengths."""
    changes = np.flatnonzero(np.diff(array.T.ravel(), prepend=False))
    return {"size": list(array.shape), "counts": np.diff(changes, prepend=0, append=array.size).tolist()}
