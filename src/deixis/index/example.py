"""Search by example: more photos like this one, or more things like the one in a box."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from deixis.boxes import iou, is_nested, nms
from deixis.encoders.owlvit.spec import EMBEDDING
from deixis.encoders.siglip2.spec import PHOTO_VECTOR, REGION_VECTOR
from deixis.errors import DeixisError
from deixis.grounding.calibration import sigmoid
from deixis.grounding.selection import NESTED, SAME_OBJECT
from deixis.index.card import SceneKind
from deixis.index.coarse_query import example_query
from deixis.index.hit import Hit, best_first, hit_of, unreasoned, whole_photo
from deixis.index.request import Request
from deixis.index.shortlist import Photos
from deixis.index.store import Store
from deixis.index.vocabulary import shipped_vocabulary
from deixis.media.photos import PhotoSource
from deixis.model import Model
from deixis.results import Match
from deixis.vision.given_boxes import checked_boxes
from deixis.vision.scene import Scene

VECTOR_WEIGHT = 20  # of the whole-photo vector against the coarse score
# Cosines at which a thing is as likely as not of the example's COCO class, and a photo of its kind.
EVEN_FOR_BOTH_ENCODERS, EVEN_FOR_THE_BACKBONE, EVEN_FOR_PHOTOS = 0.5, 0.72, 0.4
SHARPNESS = 14  # from a cosine to log odds


@dataclass(frozen=True, eq=False)
class Example:
    text: str
    vector: np.ndarray | None  # (768,), of the second encoder, as `_directions` gives it
    embedding: np.ndarray | None  # (512,), of the backbone, if one thing is meant


def example_of(model: Model, kind: SceneKind, like: Scene | PhotoSource, box: ArrayLike | None) -> Example:
    """In a scene, the box stands for the region that overlaps it most."""
    if box is None and not kind.has_second_encoder:
        raise DeixisError(f"like: this index compares things, not whole photos; give a box, or {kind.upgrade_advice}.")
    boxes = None if box is None else [box]
    scene = like if isinstance(like, Scene) else model.see(like, boxes=boxes)  # type: ignore[arg-type]
    text = f"like {scene.name or 'the photo'}"
    if boxes is None:
        if PHOTO_VECTOR not in scene.features:
            raise DeixisError(f'{scene}: was seen at the quality "fast"; give a box, or see it at "standard".')
        return Example(text, _directions(scene.features[PHOTO_VECTOR])[0], None)
    overlaps = iou(checked_boxes(boxes, scene.frame), scene.xyxy)[0]  # type: ignore[arg-type]
    if not overlaps.any():
        raise DeixisError(f"box: no region of {scene} lies there; give the photo itself.")
    regions, rows = scene.regions, [overlaps.argmax()]
    vector = _directions(regions[REGION_VECTOR][rows])[0] if REGION_VECTOR in scene.groups else None
    return Example(text, vector, regions[EMBEDDING][rows][0].astype(np.float32))


def similar_hits(store: Store, photos: Photos, example: Example, request: Request) -> list[Hit]:
    scores, among = np.zeros(len(photos.keys)), photos.has_vector | (example.embedding is not None)
    if example.vector is not None:
        scores += VECTOR_WEIGHT * photos.photo_scores(example.vector)
    if example.embedding is not None:
        scores += photos.coarse_scores(example_query(example.embedding))
    hits: list[Hit] = []
    for rows in store.rows_in_batches(photos.keys_of(photos.best(scores, request.depth, among))):
        for key, row in rows.items():
            score, matches = _compared(example, row.data, request)
            if matches[0].confidence >= request.least_confidence:
                hits.append(hit_of(key, row, unreasoned(row.data, example.text, matches), score))
        hits = best_first(hits)[: request.limit]
    return hits


def _compared(example: Example, scene: Scene, request: Request) -> tuple[float, list[Match]]:
    """The log odds of the best match, and the matches."""
    if example.embedding is None:
        cosine = float(_directions(scene.features[PHOTO_VECTOR])[0] @ example.vector)
        score = SHARPNESS * (cosine - EVEN_FOR_PHOTOS)
        return score, [whole_photo(scene, float(sigmoid(np.array(score))))]
    cosines = np.einsum("rd,d->r", scene.regions[EMBEDDING].astype(np.float32), example.embedding)
    if example.vector is None or REGION_VECTOR not in scene.groups:
        scores = SHARPNESS * (cosines - EVEN_FOR_THE_BACKBONE)
    else:
        second = np.einsum("rd,d->r", _directions(scene.regions[REGION_VECTOR]), example.vector)
        scores = SHARPNESS * ((cosines + second) / 2 - EVEN_FOR_BOTH_ENCODERS)
    confidences, labels, order = sigmoid(scores).tolist(), scene.labels, nms(scene.xyxy, scores, SAME_OBJECT)
    further = order[1:][~is_nested(scene.xyxy[order], NESTED, or_around=True)[1:]]
    kept = [order[0], *(row for row in further if confidences[row] >= request.least_confidence)][: request.boxes]
    matches = [Match(tuple(scene.xyxy[row].tolist()), confidences[row], labels[row], int(row)) for row in kept]
    return float(scores.max()), matches


def _directions(vectors: np.ndarray) -> np.ndarray:
    """Unit vectors, without what all photos share."""
    centred = vectors - shipped_vocabulary().usual_photo
    return centred / np.linalg.norm(centred, axis=1, keepdims=True)
