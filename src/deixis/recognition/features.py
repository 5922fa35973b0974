"""What the encoders say of a noun at each region, and how the surviving boxes lie to each other.

As in the verifier, only scores and geometry enter, so what is learned holds for nouns that training never saw.
The factors bring each feature to about unit size.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from deixis.boxes import area, centre, iou, share_inside
from deixis.encoders.owlvit.spec import LOGIT_SCALING, TYPICAL_LOGIT
from deixis.grounding.calibration import sigmoid
from deixis.grounding.evidence import converted
from deixis.verification.features import CONTEXT_ZOOM, SceneScores, backbone_logits
from deixis.verification.part_encoder import EncodedPart
from deixis.vision.scene import Scene

FEWEST, MOST = 12, 1500  # candidates for one noun
MARGIN, FLOOR = 3.0, -5.5  # how far any further one may lie below the best, and at the lowest
SECOND_FEATURES = 15
BATCH_REGIONS = 1024  # memory grows with their square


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


class Shortlists(NamedTuple):
    """For each of N nouns, the regions that may be the thing, best first, and padded to K by the next best."""

    everywhere: np.ndarray  # (N, regions), the backbone's logits
    regions: np.ndarray  # (N, K)
    is_listed: np.ndarray  # (N, K)


def shortlists(scene: Scene, nouns: Sequence[EncodedNoun]) -> Iterator[tuple[np.ndarray, Shortlists]]:
    """In batches of about equal length, each with the places of its nouns."""
    logits = backbone_logits(scene, np.array([noun.embedding for noun in nouns])).T
    plausible = (logits > np.maximum(logits.max(axis=1, keepdims=True) - MARGIN, FLOOR)).sum(axis=1)
    lengths = np.full(len(nouns), len(scene)) if scene.given_boxes else plausible.clip(FEWEST, MOST)
    lengths = np.minimum(lengths, len(scene))
    octaves = np.ceil(np.log2(lengths / FEWEST))
    for octave in set(octaves.tolist()):
        alike = np.flatnonzero(octaves == octave)
        size = max(BATCH_REGIONS // lengths[alike].max(), 1)
        for places in np.split(alike, range(size, len(alike), size)):
            is_listed = np.arange(lengths[places].max()) < lengths[places, None]
            regions = np.argsort(-logits[places], axis=1, kind="stable")[:, : is_listed.shape[1]]
            yield places, Shortlists(logits[places], regions, is_listed)


def region_features(
    labels: LabelScores, second: SceneScores | None, nouns: Sequence[EncodedNoun], listed: Shortlists
) -> np.ndarray:
    """(N, K, F) for N nouns. The second encoder's come last."""
    scene, rows, (everywhere, regions, is_listed) = labels.scene, np.arange(len(nouns))[:, None], listed
    logit, objectness, sizes = everywhere[rows, regions], scene.regions.objectness[regions], area(scene.boxes[regions])
    overlap, inside = _overlaps(scene, regions)
    inside, twins = inside > 0.8, ((overlap > 0.5) & is_listed[:, None]) | np.eye(regions.shape[1], dtype=bool)
    others = is_listed[:, None] & ~twins
    # A crowd's members score low, but they look like each other.
    in_view = (_in_view(scene, regions) & is_listed[:, None]) | twins
    exemplar = np.where(in_view, (logit + objectness / 2)[:, None], -np.inf).argmax(axis=2)
    likeness = np.array([noun.label_likeness for noun in nouns])
    features = {
        "logit": logit - TYPICAL_LOGIT,
        "gap": _lead(logit, in_view),
        "over the scene's mean": logit - everywhere.mean(axis=1, keepdims=True) - 3,
        "scale": scene.regions[LOGIT_SCALING][regions, 1] / 4,
        "shift": 10 * scene.regions[LOGIT_SCALING][regions, 0],
        "objectness": objectness,
        "detector's label": scene.regions.label_logit[regions] - labels.best[regions],
        "over the best label": 2 * (logit - labels.best[regions]),
        "over all labels": 2 * (logit - labels.soft_best[regions]),
        "over its lookalikes": _over_lookalikes(logit, labels.logits, regions, nouns),
        "likeness of noun and label": 12 * (likeness[rows, labels.best_label[regions]] - 0.8),
        "over its twins": 2 * _lead(logit, twins),
        "over its parts": _lead(logit, inside.swapaxes(1, 2) & others),
        "over its wholes": _lead(logit, inside & others),
        "objectness over its twins": _lead(objectness, twins),
        "twins": 2 * np.log(twins.sum(axis=2)),
        "likeness to the exemplar": 6 * (_likeness(converted(scene)[0][regions], exemplar) - 0.7),
        "size against the exemplar": np.log((sizes + 1e-8) / (sizes[rows, exemplar] + 1e-8)),
        "given": np.full(regions.shape, 2.0 * scene.given_boxes),
        "size": np.log(scene.apparent_areas[regions] + 1e-5) + 4,
    }
    own = _stacked(features.values()).clip(-8, 8) / 2
    if second is None:
        seen = np.zeros((*regions.shape, SECOND_FEATURES), np.float32)
    else:
        seen = _second_encoder(second, [noun.part for noun in nouns if noun.part], regions, in_view, exemplar)
    return np.concatenate([own, seen], axis=2)


def own_logits(features: np.ndarray) -> np.ndarray:
    """The backbone's logits, back from `region_features`."""
    return 2 * features[..., 0] + TYPICAL_LOGIT


def _second_encoder(
    scores: SceneScores, parts: Sequence[EncodedPart], regions: np.ndarray, in_view: np.ndarray, exemplar: np.ndarray
) -> np.ndarray:
    rows = np.pad(regions + 1, ((0, 0), (1, 0)))  # the whole photo first
    mean, deviation = np.array([part.usual_noun for part in parts], np.float32).T[..., None]
    vectors, likeness = scores.vectors[rows], np.array([part.label_likeness[0] for part in parts])
    cosine = np.einsum("nrd,nd->nr", vectors, np.array([part.captions[2] for part in parts]))
    each = _stacked(
        [
            20 * cosine - 1,
            (cosine - mean) / deviation / 3,
            20 * (cosine - scores.soft_best[rows]),
            20 * (cosine - scores.mean[rows]),
            40 * _over_lookalikes(cosine, scores.vocabulary, rows, parts),
            8 * (np.take_along_axis(likeness, scores.best_label[rows], axis=1) - 0.85),
        ]
    )
    # Where the whole photo is too large to say anything, the best region in view stands in for it.
    best = 1 + np.where(in_view, cosine[:, None, 1:], -1).argmax(axis=2)
    context = np.take_along_axis(each, (best * (scores.scene.zooms[regions] > CONTEXT_ZOOM))[..., None], axis=1)
    rest = [30 * _lead(cosine[:, 1:], in_view), 5 * (_likeness(vectors[:, 1:], exemplar) - 0.8), np.ones(regions.shape)]
    return np.concatenate([each[:, 1:], context, _stacked(rest)], axis=2)


def _stacked(features: Iterable[np.ndarray]) -> np.ndarray:
    """F of (N, K) to (N, K, F)."""
    return np.array([*features], np.float32).transpose(1, 2, 0)


def _overlaps(scene: Scene, regions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Twice (N, K, K), among each row of regions: their IoU, and the share of one inside another."""
    if len(regions) == 1:
        boxes = scene.boxes[regions[0]]
        return iou(boxes, boxes)[None], share_inside(boxes, boxes)[None]
    distinct, places = np.unique(regions, return_inverse=True)
    boxes, places = scene.boxes[distinct], places.reshape(regions.shape)
    pairs = places[:, :, None], places[:, None]
    return iou(boxes, boxes)[pairs], share_inside(boxes, boxes)[pairs]


def _in_view(scene: Scene, regions: np.ndarray) -> np.ndarray:
    """(N, K, K): whether region j lies in the surroundings of region i, which in a large photo are about a tile."""
    zooms = scene.zooms[regions]
    if (zooms <= CONTEXT_ZOOM).all():
        return np.ones((*regions.shape, regions.shape[1]), bool)
    reach = np.where(zooms > CONTEXT_ZOOM, np.sqrt(scene.width * scene.height / zooms) / 2, np.inf)[..., None]
    across, down = (np.abs(each[:, :, None] - each[:, None]) for each in np.moveaxis(centre(scene.xyxy[regions]), 2, 0))
    return np.maximum(across, down) < reach


def _likeness(vectors: np.ndarray, exemplar: np.ndarray) -> np.ndarray:
    """(N, K): the cosine of each vector (N, K, D) with the one at its exemplar's place (N, K)."""
    return np.einsum("nkd,nkd->nk", vectors, vectors[np.arange(len(vectors))[:, None], exemplar])


def _over_lookalikes(
    own: np.ndarray, table: np.ndarray, rows: np.ndarray, nouns: Sequence[EncodedNoun | EncodedPart]
) -> np.ndarray:
    """The lead of scores (N, K) over each noun's best lookalike in those rows of the table, or 0 if it has none."""
    best = own.copy()
    for at, noun in enumerate(nouns):
        if noun.lookalikes:
            best[at] = table[rows[at, :, None], noun.lookalikes].max(axis=1)
    return own - best


def _lead(own: np.ndarray, is_rival: np.ndarray) -> np.ndarray:
    """Of each (N, K) over the best of its rivals (N, K, K)."""
    return (own - np.where(is_rival, own[:, None], -np.inf).max(axis=2)).clip(max=3)


def rivalry_features(scene: Scene, regions: np.ndarray, logits: np.ndarray, is_kept: np.ndarray) -> np.ndarray:
    """(N, K, F) for regions (N, K), best first: signs of a double, a part or a box around several.

    Only those in view that suppression has kept count as rivals.
    """
    (overlap, inside), is_itself = _overlaps(scene, regions), np.eye(regions.shape[1], dtype=bool)
    in_view = ((_in_view(scene, regions) | (overlap > 0)) & is_kept[:, None]) | is_itself
    chances = sigmoid(logits)[:, None] * in_view
    better = chances * np.tri(regions.shape[1], k=-1, dtype=bool)
    others = chances * ~is_itself
    contents = others * (inside.swapaxes(1, 2) > 0.7)
    closenesses = overlap, inside**2, inside.swapaxes(1, 2) ** 2
    features = [
        logits / 2,
        _lead(logits, in_view) / 2,
        np.log1p(better.sum(axis=2)),
        np.log1p(others.sum(axis=2)),
        *(3 * (better * closeness).max(axis=2) for closeness in closenesses),
        *(3 * ((better > 0) * closeness).max(axis=2) for closeness in closenesses),
        3 * (others * inside**2).max(axis=2),
        2 * np.log1p(contents.sum(axis=2)),
        3 * (contents * overlap).sum(axis=2).clip(max=1),
    ]
    return _stacked(features)
