"""What the encoders say of a noun at each region, and how the surviving boxes lie to each other.

As in the verifier, only scores and geometry enter, so what is learned holds for nouns that training never saw.
The factors bring each feature to about unit size.
"""

from dataclasses import dataclass

import numpy as np

from deixis.boxes import area, iou, share_inside
from deixis.encoders.owlvit.spec import LOGIT_SCALING, TYPICAL_LOGIT
from deixis.grounding.calibration import sigmoid
from deixis.grounding.evidence import converted
from deixis.verification.features import CONTEXT_ZOOM, SceneScores, backbone_logits
from deixis.verification.part_encoder import EncodedPart
from deixis.vision.scene import Scene

FEWEST, MOST = 12, 1500  # candidates for one noun
MARGIN, FLOOR = 3.0, -5.5  # how far any further one may lie below the best, and at the lowest
SECOND_FEATURES = 15


@dataclass(frozen=True, slots=True)
class EncodedNoun:
    embedding: np.ndarray  # (512,), from the backbone, with the noun's article
    label_likeness: np.ndarray  # (labels,)
    lookalikes: list[int]
    part: EncodedPart | None  # what the second encoder makes of it


class LabelScores:
    """What every noun needs of a scene: how well each region suits each label."""

    def __init__(self, scene: Scene, label_embeddings: np.ndarray) -> None:
        self.scene, self.logits = scene, backbone_logits(scene, label_embeddings)
        self.best_label, self.best = self.logits.argmax(axis=1), self.logits.max(axis=1)
        self.soft_best = self.best + np.log(np.exp(2 * (self.logits - self.best[:, None])).sum(axis=1)) / 2


def region_features(
    labels: LabelScores, second: SceneScores | None, noun: EncodedNoun
) -> tuple[np.ndarray, np.ndarray]:
    """The K regions that may be the thing, best first, and their features (K, F). The second encoder's come last."""
    scene = labels.scene
    everywhere = backbone_logits(scene, noun.embedding[None])[:, 0]
    regions = np.argsort(-everywhere, kind="stable")
    if not scene.given_boxes:
        regions = regions[: np.clip((everywhere > max(everywhere.max() - MARGIN, FLOOR)).sum(), FEWEST, MOST)]
    logit, boxes, objectness = everywhere[regions], scene.boxes[regions], scene.regions.objectness[regions]
    overlap, inside = iou(boxes, boxes), share_inside(boxes, boxes) > 0.8
    twins = (overlap > 0.5) | np.eye(len(boxes), dtype=bool)
    # A crowd's members score low, but they look like each other.
    exemplar = (logit + objectness / 2).argmax()
    embeddings = converted(scene)[0][regions]
    lookalikes = labels.logits[regions][:, noun.lookalikes]
    features = {
        "logit": logit - TYPICAL_LOGIT,
        "gap": logit - logit[0],
        "over the scene's mean": logit - everywhere.mean() - 3,
        "scale": scene.regions[LOGIT_SCALING][regions, 1] / 4,
        "shift": 10 * scene.regions[LOGIT_SCALING][regions, 0],
        "objectness": objectness,
        "detector's label": scene.regions.label_logit[regions] - labels.best[regions],
        "over the best label": 2 * (logit - labels.best[regions]),
        "over all labels": 2 * (logit - labels.soft_best[regions]),
        "over its lookalikes": logit - lookalikes.max(axis=1) if noun.lookalikes else 0 * logit,
        "likeness of noun and label": 12 * (noun.label_likeness[labels.best_label[regions]] - 0.8),
        "over its twins": 2 * _lead(logit, twins),
        "over its parts": _lead(logit, inside.T & ~twins),
        "over its wholes": _lead(logit, inside & ~twins),
        "objectness over its twins": _lead(objectness, twins),
        "twins": 2 * np.log(twins.sum(axis=1)),
        "likeness to the exemplar": 6 * (np.einsum("kd,d->k", embeddings, embeddings[exemplar]) - 0.7),
        "size against the exemplar": np.log((area(boxes) + 1e-8) / (area(boxes[exemplar]) + 1e-8)),
        "given": np.full(len(regions), 2.0 * scene.given_boxes),
        "size": np.log(scene.apparent_areas[regions] + 1e-5) + 4,
    }
    own = np.column_stack([*features.values()]).clip(-8, 8) / 2
    if second is None or noun.part is None:
        seen = np.zeros((len(regions), SECOND_FEATURES))
    else:
        seen = _second_encoder(second, noun.part, regions, exemplar)
    return regions, np.hstack([own, seen]).astype(np.float32)


def own_logits(features: np.ndarray) -> np.ndarray:
    """The backbone's logits, back from `region_features`."""
    return 2 * features[:, 0] + TYPICAL_LOGIT


def _second_encoder(scores: SceneScores, part: EncodedPart, regions: np.ndarray, exemplar: int) -> np.ndarray:
    rows, (mean, deviation) = np.append(0, regions + 1), part.usual_noun  # the whole photo first
    vectors = scores.vectors[rows]
    cosine = np.einsum("rd,d->r", vectors, part.captions[2])
    rivals = scores.vocabulary[rows][:, part.lookalikes].max(axis=1) if part.lookalikes else cosine
    each = np.column_stack(
        [
            20 * cosine - 1,
            (cosine - mean) / deviation / 3,
            20 * (cosine - scores.soft_best[rows]),
            20 * (cosine - scores.mean[rows]),
            40 * (cosine - rivals),
            8 * (part.label_likeness[0, scores.best_label[rows]] - 0.85),
        ]
    )
    context = np.where(scores.scene.zooms[regions, None] > CONTEXT_ZOOM, each[1:], each[0])
    likeness = np.einsum("kd,d->k", vectors[1:], vectors[1 + exemplar])
    gap = cosine[1:] - cosine[1:].max()
    return np.column_stack([each[1:], context, 30 * gap, 5 * (likeness - 0.8), np.ones(len(regions))])


def _lead(own: np.ndarray, is_rival: np.ndarray) -> np.ndarray:
    """Of each over the best of its rivals (K, K)."""
    return (own - np.where(is_rival, own, -np.inf).max(axis=1)).clip(max=3)


def rivalry_features(boxes: np.ndarray, logits: np.ndarray) -> np.ndarray:
    """(N, F) for boxes that suppression has left, best first: signs of a double, a part or a box around several."""
    chances, overlap, inside = sigmoid(logits), iou(boxes, boxes), share_inside(boxes, boxes)
    better = np.tril(np.tile(chances, (len(boxes), 1)), -1)
    others = chances * ~np.eye(len(boxes), dtype=bool)
    contents = others * (inside.T > 0.7)
    features = [
        logits / 2,
        (logits - logits[0]) / 2,
        np.log1p(better.sum(axis=1)),
        np.log1p(others.sum(axis=1)),
        *(3 * (better * closeness).max(axis=1) for closeness in (overlap, inside**2, inside.T**2)),
        *(3 * ((better > 0) * closeness).max(axis=1) for closeness in (overlap, inside**2, inside.T**2)),
        3 * (others * inside**2).max(axis=1),
        2 * np.log1p(contents.sum(axis=1)),
        3 * (contents * overlap).sum(axis=1).clip(max=1),
    ]
    return np.column_stack(features).astype(np.float32)
