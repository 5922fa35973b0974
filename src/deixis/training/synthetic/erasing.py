"""A row's own photo without its object. From true rows alone, a finder learns that their words are always there."""

from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np

from deixis.boxes import area, iou, share_inside
from deixis.training.data.cases import Case
from deixis.training.synthetic.collage import collage, piece_of
from deixis.training.synthetic.side_by_side import SPATIAL
from deixis.vision.scene import Scene

LARGEST = 0.6  # of the frame: too little would be left


def erased(rows: Iterable[Case]) -> Iterator[Case]:
    """Texts such as "the left one" are passed over, since they would then mean the next one."""
    for row in rows:
        if 0 < area(row.boxes).sum() < LARGEST and not SPATIAL & {*row.text.lower().split()}:
            yield Case(partial(_without_target, row), row.text)


def _without_target(row: Case) -> Scene:
    scene = row.scene()
    boxes = scene.xyxy / scene.frame
    closeness = np.maximum(iou(boxes, row.boxes) / 0.3, share_inside(boxes, row.boxes) / 0.7).max(axis=1)
    return collage([piece_of(scene, (closeness < 1) | (closeness == closeness.min()))])
