"""The middle and the size of boxes (..., 4)."""

import numpy as np

from deixis.boxes import iou


def centre(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def sides(boxes: np.ndarray) -> np.ndarray:
    return boxes[..., 2:] - boxes[..., :2]


def grown(box: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """Wider and taller by so much, around the same centre."""
    return box + np.concatenate([-pixels, pixels]) / 2


def overlap(first: np.ndarray, second: np.ndarray) -> float:
    return iou(first[None], second[None])[0, 0]
