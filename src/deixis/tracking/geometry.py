"""Growing one box, and the overlap of two."""

import numpy as np

from deixis.boxes import iou


def grown(box: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """Wider and taller by so much, around the same centre."""
    return box + np.concatenate([-pixels, pixels]) / 2


def overlap(first: np.ndarray, second: np.ndarray) -> float:
    return iou(first[None], second[None])[0, 0]
