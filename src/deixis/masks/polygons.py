"""A mask's outline as polygons (n, 2), in pixels. A hole hangs on its outline by a cut of no width."""

from collections.abc import Sequence
from typing import cast

import numpy as np
from contourpy import contour_generator

from deixis.masks.mask import Mask

AREA_ERROR = 0.015  # how far an outline may move, as a share of the mask's area over the outline's length
MOST_COMPARED = 1000  # corners of each polygon, when looking for the shortest cut


def polygons(mask: Mask, *, through_pixels: bool = False) -> list[np.ndarray]:
    """One for each piece, for a reader that fills the pixels whose centres lie inside.

    Args:
        through_pixels: Gives the indices of the outermost pixels instead, for a reader that also paints the outline,
            as OpenCV does.
    """
    array, (x1, y1, _, _) = mask.cropped()
    padded = np.pad(array, 1)
    corners, starts = cast(tuple[list, list], contour_generator(z=padded, fill_type="OuterOffset").filled(0.5, 2))
    rings = [np.split(points, offsets[1:-1]) for points, offsets in zip(corners, starts, strict=True)]
    tolerance = AREA_ERROR * np.count_nonzero(array) / sum(map(len, corners))

    def placed(ring: np.ndarray) -> np.ndarray:
        if through_pixels:  # each corner lies between a pixel of the mask and one outside it
            low, high = np.floor(ring).astype(int), np.ceil(ring).astype(int)
            ring = np.where(padded[low[:, 1], low[:, 0], None], low, high)
        return _simplified(ring, tolerance)[:-1] + np.subtract((x1, y1), 1 if through_pixels else 0.5)

    return [_joined([*map(placed, piece)]) for piece in rings]


def single_polygon(mask: Mask, *, through_pixels: bool = False) -> np.ndarray:
    """For the formats that hold no more. Where cuts get painted, a piece smaller than its cut is left out."""
    pieces = sorted(polygons(mask, through_pixels=through_pixels), key=_pixels_in, reverse=True)
    return _joined(pieces, are_cuts_painted=through_pixels)


def _joined(rings: Sequence[np.ndarray], *, are_cuts_painted: bool = False) -> np.ndarray:
    """It has three or more corners."""
    whole, *others = rings
    while others:
        cuts = [_shortest_cut(whole, ring) for ring in others]
        nearest = min(range(len(cuts)), key=cuts.__getitem__)
        (length, here, there), ring = cuts[nearest], others.pop(nearest)
        if not are_cuts_painted or length - 1 <= _pixels_in(ring):
            whole = np.vstack([whole[: here + 1], ring[there:], ring[: there + 1], whole[here:]])
    return whole if len(whole) > 2 else whole[[0, -1, -1]]


def _pixels_in(ring: np.ndarray) -> float:
    """With those on its outline, by Pick's theorem."""
    steps = np.roll(ring, -1, axis=0) - ring
    return abs(ring[:, 0] @ steps[:, 1] - ring[:, 1] @ steps[:, 0]) / 2 + np.abs(steps).max(axis=1).sum() / 2 + 1


def _shortest_cut(first: np.ndarray, second: np.ndarray) -> tuple[float, int, int]:
    steps = [-(-len(ring) // MOST_COMPARED) for ring in (first, second)]
    lengths = np.abs(first[:: steps[0], None] - second[:: steps[1]]).max(axis=2)
    here, there = np.unravel_index(lengths.argmin(), lengths.shape)
    return lengths.min(), int(here) * steps[0], int(there) * steps[1]


def _simplified(line: np.ndarray, tolerance: float) -> np.ndarray:
    """Douglas and Peucker's method, by the distance from a segment so that a spur of one pixel's width stays."""
    kept, spans = [0, len(line) - 1], [(0, len(line) - 1)]
    while spans:
        start, end = spans.pop()
        chord, points = line[end] - line[start], line[start:end] - line[start]
        along = (points @ chord / max(chord @ chord, 1e-9)).clip(0, 1)
        distances = np.hypot(*(points - along[:, None] * chord).T)
        if distances.max() > tolerance:
            kept.append(middle := start + int(distances.argmax()))
            spans += [(start, middle), (middle, end)]
    return line[sorted(kept)]
