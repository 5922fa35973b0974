"""Box arithmetic in NumPy. A box is its corners (x1, y1, x2, y2), unless a name says otherwise."""

import numpy as np
from numpy.typing import ArrayLike

TINY = 1e-9


def centred_to_corners(centred: np.ndarray) -> np.ndarray:
    centres, half_sizes = centred[..., :2], centred[..., 2:] / 2
    return np.concatenate([centres - half_sizes, centres + half_sizes], axis=-1)


def centre(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def sides(boxes: np.ndarray) -> np.ndarray:
    return boxes[..., 2:] - boxes[..., :2]


def area(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])


def intersection(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The area (N, M) that each of N boxes shares with each of M."""
    width = np.minimum(first[:, None, 2], second[:, 2]) - np.maximum(first[:, None, 0], second[:, 0])
    height = np.minimum(first[:, None, 3], second[:, 3]) - np.maximum(first[:, None, 1], second[:, 1])
    return np.maximum(width, 0) * np.maximum(height, 0)


def iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    shared = intersection(first, second)
    return shared / (area(first)[:, None] + area(second) - shared + TINY)


def share_inside(inner: np.ndarray, outer: np.ndarray) -> np.ndarray:
    """How much (N, M) of each of N boxes lies within each of M."""
    return intersection(inner, outer) / (area(inner)[:, None] + TINY)


def is_visible(boxes: np.ndarray, frame: ArrayLike) -> np.ndarray:
    """Whether each box covers some of the frame, which is (width, height, width, height)."""
    inside = np.clip(boxes, 0, np.asarray(frame))
    return (inside[:, 2:] > inside[:, :2]).all(axis=1)


def enclosing(boxes: np.ndarray) -> np.ndarray:
    return np.concatenate([boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0)])


def mirrored(boxes: np.ndarray) -> np.ndarray:
    """Left for right, for boxes given as shares of the frame."""
    return np.stack([1 - boxes[..., 2], boxes[..., 1], 1 - boxes[..., 0], boxes[..., 3]], axis=-1)


def nms(boxes: np.ndarray, scores: np.ndarray, max_iou: float) -> np.ndarray:
    """Non-maximum suppression: the indices of the boxes that no better one repeats, best first."""
    repeats = iou(boxes, boxes) > max_iou
    dropped = np.zeros(len(boxes), bool)
    kept = []
    for index in np.argsort(-scores, kind="stable"):
        if not dropped[index]:
            kept.append(index)
            dropped |= repeats[index]
    return np.array(kept, np.int64)


def is_nested(boxes: np.ndarray, min_share: float, *, or_around: bool = False, min_iou: float = 0) -> np.ndarray:
    """For boxes in order of merit: whether that share of each lies inside a better one, or also the other way round."""
    inside = share_inside(boxes, boxes)
    nested = (np.maximum(inside, inside.T) if or_around else inside.T) > min_share
    return np.triu(nested & (iou(boxes, boxes) > min_iou), 1).sum(axis=0) > 0


def surrounds_several(boxes: np.ndarray, is_object: np.ndarray) -> np.ndarray:
    """Whether each box is little more than the rectangle around two or more objects, as a box around both eyes is."""
    holds = (share_inside(boxes, boxes).T > 0.8) & is_object & ~np.eye(len(boxes), dtype=bool)
    surrounds = np.zeros(len(boxes), bool)
    for index in np.flatnonzero(holds.sum(axis=1) > 1):
        surrounds[index] = iou(boxes[[index]], enclosing(boxes[holds[index]])[None])[0, 0] > 0.6
    return surrounds


def generalised_iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """IoU, less the share of the rectangle around both boxes that neither covers."""
    shared = intersection(first, second)
    union = area(first)[:, None] + area(second) - shared + TINY
    corners = np.minimum(first[:, None, :2], second[:, :2]), np.maximum(first[:, None, 2:], second[:, 2:])
    return shared / union - 1 + union / (area(np.concatenate(corners, axis=-1)) + TINY)
