"""Overlapping tiles of a photo, in which small things are large enough to be seen, and how their regions merge."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from deixis.boxes import iou, nms
from deixis.encoders.owlvit.detector import TWIN_IOU
from deixis.encoders.regions import Regions

Tile = tuple[int, int, int, int]

SMALLEST_PHOTO = 400  # pixels along the longer side; below that, the whole view already has every pixel twice
SMALLEST_SIDE = 448  # pixels
SHARE = 1 / 20  # of a large photo's area, for the finest tiles
MOST_TILES = 48  # at the finest level
OVERLAP = 0.2
GROWTH = 2.6  # what the edge of one level's tiles cuts is still two patches wide at the next
EDGE = 0.012  # of a tile's side
BATCH = 128  # boxes that are compared with all others at once
PIXELS = 10_000_000  # the tiles of a larger photo lose nothing if it is decoded at this size


def tiles_of(width: int, height: int) -> list[Tile]:
    """The coarser levels first. The whole photo is not among them."""
    longer = max(width, height)
    if longer < SMALLEST_PHOTO:
        return []
    side = min(max(SMALLEST_SIDE, math.sqrt(SHARE * width * height)), 0.6 * longer)
    while _count(width, side) * _count(height, side) > MOST_TILES:
        side *= 1.1
    tiles: list[Tile] = []
    while not tiles or 1.5 * side < longer:
        tiles[:0] = [(x1, y1, x2, y2) for y1, y2 in _spans(height, side) for x1, x2 in _spans(width, side)]
        side *= GROWTH
    return tiles


def _count(length: int, side: float) -> int:
    return max(math.ceil((length / side - OVERLAP) / (1 - OVERLAP)), 1)


def _spans(length: int, side: float) -> Iterator[tuple[int, int]]:
    count = _count(length, side)
    size = length / (count - OVERLAP * (count - 1))
    for index in range(count):
        start = index * size * (1 - OVERLAP)
        yield round(start), round(start + size)


def is_cut(boxes: np.ndarray, tile: Tile, size: tuple[int, int]) -> np.ndarray:
    """Whether each box, in shares of the tile, reaches an edge that is not the photo's own."""
    is_inner = np.array(tile) != (0, 0, *size)
    return (is_inner & (np.abs(boxes - (0, 0, 1, 1)) < EDGE)).any(axis=1)


def merged(views: Sequence[Regions]) -> Regions:
    """Of the boxes that several views share, the one that is best recognised stays. The order is kept."""
    regions = Regions.joined(views)
    scores = regions.label_logit - np.logaddexp(0, -regions.objectness)
    boxes, is_kept = regions.xyxy.astype(np.float32), np.ones(len(regions), bool)
    # A large photo has thousands of boxes, so a table of all pairs would take more memory than the encoders do.
    batches = np.split(boxes, range(BATCH, len(boxes), BATCH))
    shared = np.flatnonzero(np.concatenate([(iou(batch, boxes) > TWIN_IOU).sum(axis=1) > 1 for batch in batches]))
    is_kept[np.delete(shared, nms(boxes[shared], scores[shared], TWIN_IOU))] = False
    return regions.where(is_kept)
