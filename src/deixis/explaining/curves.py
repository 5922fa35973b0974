"""Where to draw edges, so that those between nested boxes can be told apart."""

from collections.abc import Sequence

import numpy as np

APART, LEAST_BEND = 0.2, 0.03  # of the photo's longer side
BEND = 0.25  # of an edge's length
_GRID = np.stack(np.meshgrid(*[np.linspace(-0.36, 0.36, 7)] * 2), -1).reshape(-1, 2)
SPOTS = 0.5 + _GRID[np.argsort(np.hypot(*_GRID.T), kind="stable")]  # shares of a box's sides, the middle first


def curves(xyxy: np.ndarray, edges: Sequence[tuple[int, int]], side: float) -> list[list[list[float]]]:
    """For each (source, target), a quadratic Bézier curve: a point in the source, the control, one in the target."""
    points: dict[int, np.ndarray] = {}
    for region in (region for source, target in edges for region in (target, source)):
        if region not in points:
            points[region] = _free_spot(xyxy[region], np.array([*points.values()]).reshape(-1, 2), APART * side)
    return [_bent(points[source], points[target], LEAST_BEND * side) for source, target in edges]


def _free_spot(box: np.ndarray, taken: np.ndarray, apart: float) -> np.ndarray:
    spots = box[:2] + SPOTS * (box[2:] - box[:2])
    room = np.linalg.norm(spots[:, None] - taken, axis=2).min(axis=1, initial=apart)
    return spots[room.argmax()]


def _bent(start: np.ndarray, end: np.ndarray, least: float) -> list[list[float]]:
    """Always to the same hand, which parts an edge from its reverse."""
    x, y = end - start
    length = max(float(np.hypot(x, y)), 1e-6)
    control = (start + end) / 2 + np.array([y, -x]) / length * max(BEND * length, least)
    return np.round([start, control, end], 1).tolist()
