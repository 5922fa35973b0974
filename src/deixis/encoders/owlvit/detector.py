"""Chooses regions among the backbone's predictions, or describes boxes that a caller brings."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from deixis.boxes import TINY, area, iou, nms, share_inside
from deixis.encoders.owlvit.spec import EMBEDDING, FULL_GRID, LOGIT_SCALING, RECOGNISED_LOGIT, TEXTURE
from deixis.encoders.owlvit.vision_tower import Predictions
from deixis.encoders.regions import Regions
from deixis.runtime import Runtime

MAX_IOU = 0.8
TWIN_IOU = 0.9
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


class Detector:
    def __init__(self, head: Path, runtime: Runtime) -> None:
        self._session = runtime.open(head)

    def find(self, predictions: Predictions, frame: np.ndarray, always_kept: int, thorough: bool = False) -> Regions:
        """`thorough` keeps more of what the backbone says, for the recogniser."""
        proposals = self._propose(predictions)
        if thorough and len(predictions.boxes) == FULL_GRID**2:  # where the backbone's own boxes are as good
            proposals.boxes[:, 0] = (proposals.boxes[:, 0] + predictions.boxes) / 2
        boxes = proposals.boxes.reshape(-1, 4)
        # A patch's embedding describes its own object, so its second box yields to any rival.
        label_logits = (predictions.label_logits[:, None] - [0, 0.75]).ravel()
        scores = label_logits - np.logaddexp(0, -proposals.objectness.ravel())
        # Among boxes that nothing vouches for, the small ones are noise and the large ones may be meant.
        scores += 0.5 * np.log(np.maximum(area(boxes), TINY))
        usable = (boxes[:, 2:] - boxes[:, :2]).min(axis=1) > MIN_SIDE
        recognised = (label_logits > RECOGNISED_LOGIT) & (np.arange(len(boxes)) % 2 == 0)
        shortlisted = recognised.copy()
        shortlisted[np.argsort(-np.where(usable, scores, -np.inf))[: 3 * always_kept]] = True
        order = np.flatnonzero(shortlisted & usable)
        order = order[nms(boxes[order], scores[order], MAX_IOU)]
        kept = order[(np.arange(len(order)) < always_kept) | recognised[order]]
        if thorough:
            # Suppression favours the better box, and so may drop the patch that knows best what the object is.
            sure = np.flatnonzero(usable & recognised)
            sure = sure[nms(boxes[sure], label_logits[sure], TWIN_IOU)]
            kept = np.append(kept, sure[~np.isin(sure, kept)])
        patches = kept // 2
        return Regions(
            xyxy=boxes[kept] * frame,
            label=predictions.labels[patches],
            label_logit=label_logits[kept],
            objectness=proposals.objectness.ravel()[kept],
            features={
                EMBEDDING: EMBEDDING.rounded(predictions.embeddings[patches]),
                LOGIT_SCALING: predictions.logit_scaling[patches],
                TEXTURE: TEXTURE.rounded(pooled(proposals.texture, predictions.cells, boxes[kept])),
            },
        )

    def describe(self, predictions: Predictions, frame: np.ndarray, xyxy: np.ndarray) -> Regions:
        """A given box takes the features of the predictions that match it, or else of the patches under it."""
        proposals = self._propose(predictions)
        boxes = (xyxy / frame).clip(0, 1).astype(np.float32)
        overlap = iou(boxes, proposals.boxes[:, 0])
        matching = (overlap > 0.4) * overlap**12 * np.exp(2 * predictions.label_logits)
        weights = np.where(matching.any(axis=1, keepdims=True), matching, share_inside(predictions.cells, boxes).T)
        weights = weights / (weights.max(axis=1, keepdims=True) + 1e-30)
        embedding = _mean(predictions.embeddings, weights)
        label_logit, objectness = _mean(np.stack([predictions.label_logits, proposals.objectness[:, 0]], 1), weights).T
        return Regions(
            xyxy=xyxy,
            label=predictions.labels[weights.argmax(axis=1)],
            label_logit=label_logit,
            objectness=np.maximum(objectness, 0),  # the caller vouches for the box
            features={
                EMBEDDING: embedding / (np.linalg.norm(embedding, axis=1, keepdims=True) + TINY),
                LOGIT_SCALING: _mean(predictions.logit_scaling, weights),
                TEXTURE: pooled(proposals.texture, predictions.cells, boxes),
            },
        )

    def _propose(self, predictions: Predictions) -> Proposals:
        return Proposals(*self._session.run(None, vars(predictions)))
