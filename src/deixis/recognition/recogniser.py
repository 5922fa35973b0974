"""Scores the regions for a noun, keeps one box for each object, and says how sure each is."""

from collections.abc import Iterator, Sequence
from functools import lru_cache, partial

import numpy as np

from deixis.boxes import iou, nms, surrounds_several
from deixis.encoders.groups import ZOOM
from deixis.encoders.owlvit.spec import LABELS
from deixis.encoders.owlvit.text_tower import TextTower
from deixis.grounding.calibration import sigmoid
from deixis.grounding.solution import Objects
from deixis.language.parts import noun_part, with_article
from deixis.language.plurals import singular_of
from deixis.recognition.features import (
    EncodedNoun,
    LabelScores,
    Shortlists,
    own_logits,
    region_features,
    rivalry_features,
    shortlists,
)
from deixis.recognition.weights import OBJECT_SCORER, REGION_SCORER, RecogniserWeights
from deixis.runtime import Runtime
from deixis.verification.lookalikes import lookalikes_of
from deixis.verification.verifier import Verifier
from deixis.vision.scene import Scene

MAX_IOU = 0.5
# The scorers trust objectness too much, since the region head knows their training photos. So the backbone's own
# logit is added once more: in suppression, and from this neutral value in the result.
BACKBONE_WEIGHT, NEUTRAL_LOGIT = 0.5, -2.0
# So that over 70% of the objects above one half are right, on COCO val. Tiles give more chances to be wrong.
SHIFT, FAST_SHIFT, TILED_SHIFT = 0.25, -0.3, -0.45
CROWD, CROWD_SHIFT = 20, 0.9  # among so many likely objects, a doubtful one is likelier to be one more
SURE = -0.6  # the logit from which an object rules out a box around it and its neighbours
REMEMBERED = 2048


class Recogniser:
    def __init__(self, weights: RecogniserWeights, tower: TextTower) -> None:
        self.weights, self._tower = weights, tower
        self._known = dict(zip(map(with_article, LABELS), weights.labels, strict=True))
        runtime = Runtime(threads=1)  # too small to gain from threads or a GPU
        self._open = lru_cache(lambda name: runtime.open(weights.folder / name))
        self._label_scores = lru_cache(4)(partial(LabelScores, label_embeddings=weights.labels))
        self._lookalikes = lru_cache(REMEMBERED)(lambda noun: lookalikes_of(with_article(noun)))
        self.encoded = lru_cache(REMEMBERED)(self._encode)

    def recognise(self, scene: Scene, nouns: Sequence[str], verifier: Verifier | None) -> dict[str, Objects]:
        """For singular nouns. With a verifier, the second encoder has a say too."""
        found = {}
        for batch, (_, regions, is_listed), features in self._batches(scene, nouns, verifier):
            scores = self._scores(REGION_SCORER, features)
            fits, merits = scores[..., 0], scores[..., 1] + own_logits(features)
            kept, order, rivalry = _suppressed(scene, regions, is_listed, fits, merits)
            features = features[np.arange(len(batch))[:, None], order]
            logits = self._scores(OBJECT_SCORER, np.concatenate([features, rivalry], axis=2))[..., 0]
            if not scene.given_boxes:
                logits = logits + (FAST_SHIFT if not verifier else TILED_SHIFT if ZOOM in scene.groups else SHIFT)
                logits = logits + BACKBONE_WEIGHT * (own_logits(features) - NEUTRAL_LOGIT)
            for at, (noun, own) in enumerate(zip(batch, is_listed, strict=True)):
                listed = regions[at, own], fits[at, own], merits[at, own]
                found[noun] = _objects(scene, *listed, kept[at], logits[at, : len(kept[at])])
        return found

    def lookalike_at(self, scene: Scene, noun: str, region: int) -> str | None:
        """Of the things that the noun excludes, the one that the region looks most like."""
        lookalikes = self._lookalikes(noun)
        logits = self._label_scores(scene).logits[region]
        return singular_of(LABELS[max(lookalikes, key=logits.__getitem__)]) if lookalikes else None

    def features(self, scene: Scene, noun: str, verifier: Verifier | None) -> tuple[np.ndarray, np.ndarray]:
        """The K regions that may be the thing, best first, and their features (K, F)."""
        [(_, listed, features)] = self._batches(scene, [noun], verifier)
        return listed.regions[0], features[0]

    def _batches(
        self, scene: Scene, nouns: Sequence[str], verifier: Verifier | None
    ) -> Iterator[tuple[list[str], Shortlists, np.ndarray]]:
        """N of the nouns at a time, with their regions and features (N, K, F)."""
        labels, second = self._label_scores(scene), verifier.scene_scores(scene) if verifier else None
        self._tower.embed_each([text for text in map(with_article, nouns) if text not in self._known])  # in one batch
        encoded = [self.encoded(noun, verifier) for noun in nouns]
        for places, listed in shortlists(scene, encoded):
            features = region_features(labels, second, [encoded[at] for at in places], listed)
            yield [nouns[at] for at in places], listed, features

    def _scores(self, scorer: str, features: np.ndarray) -> np.ndarray:
        [scores] = self._open(scorer).run(None, {"features": features.reshape(-1, features.shape[2])})
        return scores.reshape(*features.shape[:2], -1)

    def _encode(self, noun: str, verifier: Verifier | None) -> EncodedNoun:
        text = with_article(noun)
        embedding = self._known[text] if text in self._known else self._tower.embed_each([text])[0]
        likeness = np.einsum("ld,d->l", self.weights.labels, embedding)
        part = verifier.encoder.encode(noun_part(noun)) if verifier else None
        return EncodedNoun(embedding.astype(np.float32), likeness, self._lookalikes(noun), part)


def suppressed(
    scene: Scene, regions: np.ndarray, features: np.ndarray, fits: np.ndarray, tightness: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Which of the regions stand for an object each, their boxes, and their `rivalry_features`."""
    is_listed, merits = np.ones((1, len(regions)), bool), tightness + own_logits(features)
    [kept], _, [rivalry] = _suppressed(scene, regions[None], is_listed, fits[None], merits[None])
    return kept, _voted(scene, regions, merits, kept), rivalry


def _suppressed(
    scene: Scene, regions: np.ndarray, is_listed: np.ndarray, fits: np.ndarray, merits: np.ndarray
) -> tuple[list[np.ndarray], np.ndarray, np.ndarray]:
    """For each of N nouns, the places of the regions that are kept; those padded to (N, K); and their rivalry."""
    most = 1 if scene.given_boxes else MAX_IOU  # a caller's boxes are all different objects
    kept = [nms(scene.boxes[regions[at, own]], merits[at, own], most) for at, own in enumerate(is_listed)]
    kept = [places[np.argsort(-own[places], kind="stable")] for places, own in zip(kept, fits, strict=True)]
    counts, rows = np.array([*map(len, kept)]), np.arange(len(kept))[:, None]
    is_kept = np.arange(counts.max()) < counts[:, None]
    order = np.zeros(is_kept.shape, int)
    order[is_kept] = np.concatenate(kept)
    return kept, order, rivalry_features(scene, regions[rows, order], fits[rows, order], is_kept)


def _voted(scene: Scene, regions: np.ndarray, merits: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """Box voting: each kept box becomes the weighted mean of itself and those that repeat it."""
    boxes = scene.boxes[regions]
    if scene.given_boxes:
        return boxes[kept]
    weights = np.where(iou(boxes[kept], boxes) > MAX_IOU, np.exp(merits - merits[kept, None]), 0)
    weights[np.arange(len(kept)), kept] = 1  # even if it has no area
    return np.einsum("kn,nd->kd", weights / weights.sum(axis=1, keepdims=True), boxes).clip(0, 1)


def _objects(
    scene: Scene, regions: np.ndarray, fits: np.ndarray, merits: np.ndarray, kept: np.ndarray, logits: np.ndarray
) -> Objects:
    """From the `fits` and `merits` of a noun's regions, and the `logits` of those that are kept."""
    boxes, is_sure = _voted(scene, regions, merits, kept), logits > SURE
    if not scene.given_boxes and is_sure.any():
        logits = np.where(surrounds_several(boxes, is_sure), np.minimum(logits, SURE - 2), logits)
        if (logits > 0).sum() >= CROWD:
            logits = logits + CROWD_SHIFT
    order = np.argsort(-logits, kind="stable")
    everywhere = np.full(len(scene), min(fits.min(), -6.0))
    everywhere[regions] = fits
    return Objects(regions[kept[order]], boxes[order], sigmoid(logits[order]), everywhere)
