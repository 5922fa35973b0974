"""One picture's labels: the matches of all phrases, merged into one box for each object and class."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from deixis.boxes import iou
from deixis.datasets.classes import ObjectClass
from deixis.grounding.selection import SAME_INSTANCE, SAME_OBJECT
from deixis.masks.mask import Mask
from deixis.media.folders import File
from deixis.results import Box


class Label(NamedTuple):
    class_id: int
    """The class's place in the list, from 0."""
    confidence: float
    xyxy: Box
    mask: Mask | None = None


class Doubt(NamedTuple):
    """The decision in a picture that is likeliest to be wrong."""

    chance: float
    reason: str
    label: Label


@dataclass(frozen=True)
class Labelled:
    """A photo, or a frame of a video."""

    file: File
    frame: int | None
    seconds: float | None
    width: int
    height: int
    labels: list[Label]
    doubt: Doubt | None
    last: bool = True
    """Whether this picture completes its file."""


def merge(
    classes: Sequence[ObjectClass], accepted: Sequence[Label], rejected: Sequence[Label]
) -> tuple[list[Label], Doubt | None]:
    """An object goes to the surest class of a group. `rejected` are the candidates that fell short."""
    candidates = [*sorted(accepted, key=lambda label: -label.confidence), *rejected]
    if not candidates:
        return [], None
    ids, xyxy = np.array([each.class_id for each in candidates]), np.array([each.xyxy for each in candidates])
    groups = np.array([f"group {each.group}" if each.group else f"class {each.name}" for each in classes])[ids]
    # Two objects of one class may overlap more than one object's boxes for two classes agree.
    rivals = (iou(xyxy, xyxy) > np.where(ids[:, None] == ids, SAME_INSTANCE, SAME_OBJECT)) & (groups[:, None] == groups)

    owners: list[int] = []
    labels, doubts, counts = [], [], Counter[int]()
    for index, label in enumerate(candidates):
        owner = next((owner for owner in owners if rivals[index, owner]), None)
        if owner is not None:
            if ids[owner] != label.class_id:
                doubts.append(Doubt(label.confidence, "may be this class instead", label))
            continue
        is_full = counts[label.class_id] == classes[label.class_id].limit
        if index < len(accepted):
            owners.append(index)  # even past the limit, so that the object does not fall to a rival class
            if not is_full:
                labels.append(label)
                counts[label.class_id] += 1
                doubts.append(Doubt(round(1 - label.confidence, 4), "may be wrong", label))
        elif not is_full:
            doubts.append(Doubt(label.confidence, "may be missing", label))
    return labels, max(doubts, key=lambda doubt: doubt.chance, default=None)
