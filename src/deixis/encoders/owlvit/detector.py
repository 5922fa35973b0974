"""Chooses regions among the backbone's predictions, or describes boxes that a caller brings."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from deixis.boxes import TINY, area, iou, nms, share_inside
from deixis.encoders.colours import histograms
from deixis.encoders.owlvit.vision_tower import Predictions
from deixis.runtime import Runtime
from deixis.vision.scene import Regions, rounded

MAX_IOU = 0.8
# Beyond the best few, every region that the backbone recognises this well is kept, so a crowd meets no cap.
RECOGNISED = -3.1
MIN_SIDE = 0.002  # of the frame


@dataclass(frozen=True)
class Proposals:
    """Two boxes for each of N patches: its own object's, then that of the whole it belongs to."""

    boxes: np.ndarray  # (N, 2, 4)
    objectness: np.ndarray  # (N, 2)
    texture: np.ndarray  # (N, 128)


def pooled(values: np.ndarray, cells: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """The mean of the patches' values in each box, favouring patches that lie wholly inside."""
    weights = share_inside(cells, boxes).T.astype(np.float32) ** 2
    return _mean(values, weights / (weights.max(axis=1, keepdims=True) + 1e-30))


def _mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    # Not `@`: BLAS would wake its own threads, which then spin against the runtime's.
    return np.einsum("kn,nd->kd", weights / (weights.sum(axis=1, keepdims=True) + TINY), values)


class RegionFinder:
    def __init__(self, head: Path, runtime: Runtime) -> None:
        self._session = runtime.open(head)

    def find(self, seen: Predictions, image: Image.Image, frame: np.ndarray, always_kept: int) -> Regions:
        proposals = self._propose(seen)
        boxes = proposals.boxes.reshape(-1, 4)
        # A patch's embedding describes its own object, so its second box yields to any rival.
        label_logits = (seen.label_logits[:, None] - [0, 0.75]).ravel()
        scores = label_logits - np.logaddexp(0, -proposals.objectness.ravel())
        # Among boxes that nothing vouches for, the small ones are noise and the large ones may be meant.
        scores += 0.5 * np.log(np.maximum(area(boxes), TINY))
        usable = (boxes[:, 2:] - boxes[:, :2]).min(axis=1) > MIN_SIDE
        recognised = (label_logits > RECOGNISED) & (np.arange(len(boxes)) % 2 == 0)
        wanted = recognised.copy()
        wanted[np.argsort(-np.where(usable, scores, -np.inf))[: 3 * always_kept]] = True
        order = np.flatnonzero(wanted & usable)
        order = order[nms(boxes[order], scores[order], MAX_IOU)]
        kept = order[(np.arange(len(order)) < always_kept) | recognised[order]]
        patches = kept // 2
        return Regions(
            xyxy=boxes[kept] * frame,
            embedding=rounded(seen.embeddings[patches], "embedding"),
            calibration=seen.calibration[patches],
            label=seen.labels[patches],
            label_logit=label_logits[kept],
            objectness=proposals.objectness.ravel()[kept],
            texture=rounded(pooled(proposals.texture, seen.cells, boxes[kept]), "texture"),
            colours=histograms(image, boxes[kept]),
        )

    def describe(self, seen: Predictions, image: Image.Image, frame: np.ndarray, xyxy: np.ndarray) -> Regions:
        """A given box takes the features of the predictions that match it, or else of the patches under it."""
        proposals = self._propose(seen)
        boxes = (xyxy / frame).clip(0, 1).astype(np.float32)
        overlap = iou(boxes, proposals.boxes[:, 0])
        matching = (overlap > 0.4) * overlap**12 * np.exp(2 * seen.label_logits)
        weights = np.where(matching.any(axis=1, keepdims=True), matching, share_inside(seen.cells, boxes).T)
        weights = weights / (weights.max(axis=1, keepdims=True) + 1e-30)
        embedding = _mean(seen.embeddings, weights)
        label_logit, objectness = _mean(np.stack([seen.label_logits, proposals.objectness[:, 0]], 1), weights).T
        return Regions(
            xyxy=xyxy,
            embedding=embedding / (np.linalg.norm(embedding, axis=1, keepdims=True) + TINY),
            calibration=_mean(seen.calibration, weights),
            label=seen.labels[weights.argmax(axis=1)],
            label_logit=label_logit,
            objectness=np.maximum(objectness, 0),  # the caller vouches for the box
            texture=pooled(proposals.texture, seen.cells, boxes),
            colours=histograms(image, boxes),
        )

    def _propose(self, seen: Predictions) -> Proposals:
        feed = {given.name: getattr(seen, given.name) for given in self._session.get_inputs()}
        return Proposals(*self._session.run(None, feed))
