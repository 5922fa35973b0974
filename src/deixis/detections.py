"""Answers as the package supervision holds them."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from deixis.extras import require
from deixis.masks.mask import Mask
from deixis.masks.rle import coco_rle
from deixis.results import Grounding

if TYPE_CHECKING:
    from supervision import CompactMask, Detections

MOST_DENSE_BYTES = 2**28


def to_detections(answers: Iterable[Grounding]) -> "Detections":
    """Each answer is a class: its place is the id, and its text the name."""
    require("supervision", "to_detections")
    from supervision import Detections

    found = [(index, answer.text, match) for index, answer in enumerate(answers) for match in answer.matches]
    return Detections(
        xyxy=np.array([match.xyxy for _, _, match in found], np.float32).reshape(-1, 4),
        mask=_stacked([match.compact_mask for _, _, match in found if match.compact_mask]),
        confidence=np.array([match.confidence for _, _, match in found], np.float32),
        class_id=np.array([index for index, _, _ in found], int),
        data={"class_name": np.array([text for _, text, _ in found], str)},
    )


def _stacked(masks: Sequence[Mask]) -> "np.ndarray | CompactMask | None":
    if not masks:
        return None
    shape = masks[0].height, masks[0].width
    if len(masks) * shape[0] * shape[1] <= MOST_DENSE_BYTES:
        return np.fromiter((mask.to_array() for mask in masks), np.dtype((bool, shape)), len(masks))
    from supervision import CompactMask

    return CompactMask.from_coco_rle([*map(coco_rle, masks)], np.array([mask.extent for mask in masks], float), shape)
