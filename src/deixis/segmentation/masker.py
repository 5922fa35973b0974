"""Masks for the matches of an answer."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from threading import Lock
from typing import TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from deixis.boxes import enclosing, iou, share_inside
from deixis.encoders.sam2.model import Sam2
from deixis.errors import DeixisError
from deixis.masks.mask import Mask
from deixis.media.photos import PhotoSource
from deixis.progress import tell
from deixis.results import Box, Grounding, MaskedMatch, Match
from deixis.segmentation.pixels import photo_of, preview_of
from deixis.segmentation.segmenter import WORKING_PIXELS, Segmenter
from deixis.vision.scene import Scene

Found = TypeVar("Found", bound=Grounding)

HELD_SCENES = 2  # the latest keep their pixels and encoding, for further questions
INSIDE = 0.7  # the share of a box that lies in another
LIKELY = 0.6  # of the best member's confidence
ALIKE, FILLED = 0.6, 0.8  # IoUs with the group's box


class Masker:
    def __init__(self, model: Sam2) -> None:
        self._model, self._lock = model, Lock()
        self._segmenters: WeakKeyDictionary[Scene, Segmenter] = WeakKeyDictionary()

    def add_masks(self, answer: Found, photo: PhotoSource | None, singles: Callable[[], Sequence[Match]]) -> Found:
        """`singles` gives each object that the text may mean, best first. Only a plural's one box asks for them."""
        if not answer or isinstance(answer.best, MaskedMatch):
            return answer
        segmenter, is_given = self._segmenter(answer.scene, photo), answer.scene.given_boxes
        is_group = answer.trace.expression.plural and len(answer.matches) == 1 and not is_given
        matches = []
        for match in answer.matches:
            boxes = _members(match, singles(), answer.trace.expression.count) if is_group else [match.xyxy]
            mask = Mask.union(segmenter.mask(box, is_exact=is_given) for box in boxes)
            xyxy = match.xyxy if is_given else mask.xyxy  # it fits the thing better than the found box does
            matches.append(MaskedMatch(xyxy, match.confidence, match.label, match.index, held_mask=mask))
        closest = matches[0] if answer.closest == answer.best else answer.closest
        return replace(answer, matches=tuple(matches), closest=closest)

    def _segmenter(self, scene: Scene, photo: PhotoSource | None) -> Segmenter:
        with self._lock:
            if photo is None and (segmenter := self._segmenters.get(scene)):
                return segmenter
        try:
            pixels = photo_of(scene, photo, min_pixels=WORKING_PIXELS)
        except DeixisError as error:
            if photo is not None or not scene.preview:
                raise
            tell(f"{error} Its masks are made from the scene's small preview, which blurs small things.")
            pixels = preview_of(scene)
        with self._lock:
            segmenter = self._segmenters.pop(scene, None)
            if not segmenter or segmenter.image.size != pixels.image.size:
                segmenter = Segmenter(self._model, pixels)
            self._segmenters[scene] = segmenter
            for oldest in list(self._segmenters)[:-HELD_SCENES]:
                del self._segmenters[oldest]
        return segmenter


def _members(group: Match, singles: Sequence[Match], count: int | None) -> list[Box]:
    """The boxes of the likely objects in the group's box, and of as many others as it takes to fill that."""
    whole, boxes = np.array([group.xyxy]), np.array([each.xyxy for each in singles])
    confidence, is_inside = np.array([each.confidence for each in singles]), share_inside(boxes, whole)[:, 0] >= INSIDE
    is_likely = is_inside & (confidence >= LIKELY * confidence[is_inside].max(initial=0))
    held = (share_inside(boxes, boxes) >= INSIDE) & is_likely[:, None] & ~np.eye(len(boxes), dtype=bool)
    is_inside &= (held.sum(axis=0) < 2) | (iou(boxes, whole)[:, 0] < ALIKE)  # or else it is the group over again

    def filled(members: list[int]) -> float:
        return iou(enclosing(boxes[members])[None], whole)[0, 0] if members else 0

    inside = np.flatnonzero(is_inside).tolist()
    members = inside[: count or int(is_likely[inside].sum())]
    for other in inside[len(members) :]:
        if filled(members) < FILLED and filled([*members, other]) > filled(members) + 0.1:
            members.append(other)
    # One region that its parts do not fill is one thing with a plural name, or a crowd too dense to tell apart.
    is_whole = not members or (group.index is not None and filled(members) < ALIKE)
    return [group.xyxy] if is_whole else [singles[each].xyxy for each in members]
