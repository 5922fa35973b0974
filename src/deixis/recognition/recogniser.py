"""Scores the regions for a noun, keeps one box for each object, and says how sure each is."""

from functools import lru_cache, partial

import numpy as np

from deixis.boxes import nms, surrounds_several
from deixis.encoders.owlvit.spec import LABELS
from deixis.encoders.owlvit.text_tower import TextTower
from deixis.grounding.calibration import sigmoid
from deixis.grounding.solution import Objects
from deixis.language.parts import noun_part, with_article
from deixis.language.plurals import singular_of
from deixis.recognition.features import EncodedNoun, LabelScores, own_logits, region_features, rivalry_features
from deixis.recognition.weights import OBJECT_SCORER, REGION_SCORER, RecogniserWeights
from deixis.runtime import Runtime
from deixis.verification.lookalikes import lookalikes_of
from deixis.verification.verifier import Verifier
from deixis.vision.scene import Scene

MAX_IOU = 0.6
# The scorers trust objectness too much, since the region head knows their training photos. So the backbone's own
# logit is added once more: in suppression, and from this neutral value in the result.
BACKBONE_WEIGHT, NEUTRAL_LOGIT = 0.5, -2.0
SHIFT, FAST_SHIFT = 0.25, -0.3  # so that over 70% of the objects above one half are right, on COCO val
SURE = -0.6  # the logit from which an object rules out a box around it and its neighbours
REMEMBERED = 2048


class Recogniser:
    def __init__(self, weights: RecogniserWeights, tower: TextTower) -> None:
        self.weights, self._tower = weights, tower
        self._known = dict(zip(map(with_article, LABELS), weights.labels, strict=True))
        runtime = Runtime(threads=1)  # too small to gain from threads or a GPU
        self._open = lru_cache(lambda name: runtime.open(weights.folder / name))
        self._label_scores = lru_cache(4)(partial(LabelScores, label_embeddings=weights.labels))
        self.encoded = lru_cache(REMEMBERED)(self._encode)

    def recognise(self, scene: Scene, noun: str, verifier: Verifier | None) -> Objects:
        """For a singular noun. With a verifier, the second encoder has a say too."""
        regions, features = self.features(scene, noun, verifier)
        fits, tightness = self._open(REGION_SCORER).run(None, {"features": features})[0].T
        kept, boxes, rivalry = suppressed(scene, regions, features, fits, tightness)
        logits = self._open(OBJECT_SCORER).run(None, {"features": np.hstack([features[kept], rivalry])})[0][:, 0]
        if not scene.given_boxes:
            logits = logits + (SHIFT if verifier else FAST_SHIFT)
            logits = logits + BACKBONE_WEIGHT * (own_logits(features[kept]) - NEUTRAL_LOGIT)
            logits = np.where(surrounds_several(boxes, logits > SURE), np.minimum(logits, SURE - 2), logits)
        order = np.argsort(-logits, kind="stable")
        everywhere = np.full(len(scene), min(fits.min(), -6.0))
        everywhere[regions] = fits
        return Objects(regions[kept[order]], boxes[order], sigmoid(logits[order]), everywhere)

    def lookalike_at(self, scene: Scene, noun: str, region: int) -> str | None:
        """Of the things that the noun excludes, the one that the region looks most like."""
        lookalikes = lookalikes_of(with_article(noun))
        logits = self._label_scores(scene).logits[region]
        return singular_of(LABELS[max(lookalikes, key=logits.__getitem__)]) if lookalikes else None

    def features(self, scene: Scene, noun: str, verifier: Verifier | None) -> tuple[np.ndarray, np.ndarray]:
        second = verifier.scene_scores(scene) if verifier else None
        return region_features(self._label_scores(scene), second, self.encoded(noun, verifier))

    def _encode(self, noun: str, verifier: Verifier | None) -> EncodedNoun:
        text = with_article(noun)
        embedding = self._known[text] if text in self._known else self._tower.embed([[text]])[0][0]
        likeness = np.einsum("ld,d->l", self.weights.labels, embedding)
        part = verifier.encoder.encode(noun_part(noun)) if verifier else None
        return EncodedNoun(embedding.astype(np.float32), likeness, lookalikes_of(text), part)


def suppressed(
    scene: Scene, regions: np.ndarray, features: np.ndarray, fits: np.ndarray, tightness: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Which of the regions stand for an object each, their boxes, and their `rivalry_features`."""
    boxes = scene.boxes[regions]
    most = 1 if scene.given_boxes else MAX_IOU  # a caller's boxes are all different objects
    kept = nms(boxes, tightness + own_logits(features), most)
    kept = kept[np.argsort(-fits[kept], kind="stable")]
    return kept, boxes[kept], rivalry_features(boxes[kept], fits[kept])
