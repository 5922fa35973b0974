"""What both encoders say of one part at each region.

Only scores and geometry enter, never a word or a vector, so what is learned from them holds for any word.
The factors bring each feature to about unit size.
"""

from functools import lru_cache

import numpy as np

from deixis.boxes import TINY, area, iou, share_inside
from deixis.encoders.owlvit.spec import LABELS, LOGIT_SCALING, TYPICAL_LOGIT
from deixis.encoders.owlvit.vision_tower import logits
from deixis.encoders.siglip2.spec import PHOTO_VECTOR, REGION_VECTOR
from deixis.grounding.evidence import converted
from deixis.language.parts import PartKind
from deixis.verification.part_encoder import EncodedPart
from deixis.vision.scene import Scene

CONTEXT_ZOOM = 4  # beyond it, the whole photo says nothing of what only a tile could see
PLAIN_LOGIT = -2.5
INSIDE, TOUCHING = 0.7, 0.05  # the share of a region that lies in the subject's box


class SceneScores:
    """What every part needs of a scene. The second encoder's rows are the whole photo, then each region."""

    def __init__(self, scene: Scene, vocabulary: np.ndarray) -> None:
        self.scene = scene
        self.vectors = np.vstack([scene.features[PHOTO_VECTOR], scene.regions[REGION_VECTOR]]).astype(np.float32)
        self.colours = np.sqrt(converted(scene)[1])
        self.vocabulary = np.vecdot(self.vectors[:, None], vocabulary)  # `@` would leave BLAS threads spinning
        labels = self.vocabulary[:, : len(LABELS)]
        self.best_label, self.best, self.mean = labels.argmax(axis=1), labels.max(axis=1), labels.mean(axis=1)
        self.soft_best = self.best + np.log(np.exp(100 * (labels - self.best[:, None])).sum(axis=1)) / 100


def backbone_logits(scene: Scene, phrases: np.ndarray) -> np.ndarray:
    """(regions, n), for the backbone's embeddings (n, 512) of some phrases."""
    return logits(np.vecdot(converted(scene)[0][:, None], phrases), scene.regions[LOGIT_SCALING])


def part_features(scores: SceneScores, encoded: EncodedPart, regions: np.ndarray) -> dict[str, np.ndarray]:
    """The inputs of `networks.verifier.PartScorer`, with a row for each of K regions as the subject.

    Returns:
        subject: (K, features), of the region, its near twins and the whole photo.
        support: (K, 9, features), of the regions that may show the part, and where they lie from the subject.
        context: (K, features), of the text alone.
    """
    boxes, rows = scores.scene.boxes, np.arange(len(regions))[:, None]
    second, each_region, baseline, contrast, fit, favoured = _of_all_regions(scores, encoded)

    inside, overlap = share_inside(boxes, boxes[regions]).T, iou(boxes[regions], boxes)
    support = np.hstack(
        [
            regions[:, None],
            _best(fit, inside > INSIDE, 3),
            _best(fit, (inside > TOUCHING) & (inside <= INSIDE), 1),
            _best(fit, overlap > 0.5, 1),
            _best(fit, inside >= 0, 1),
            _best(favoured, inside > INSIDE, 2),
        ]
    )
    placement = _placement(
        boxes[regions, None], boxes[support], inside[rows, support], overlap[rows, support], scores.scene.zooms[regions]
    )

    twins = (overlap > 0.5) | (np.arange(len(boxes)) == regions[:, None])
    # In a group, the whole photo cannot say which one the part is true of.
    peers = (baseline > baseline[regions, None] - 0.02) & (overlap < 0.3) & (scores.scene.regions.objectness > -1)
    lead = contrast[regions] - np.where(peers, contrast, -1).max(axis=1)
    subject = [
        each_region[regions],
        np.einsum("kr,rf->kf", twins / twins.sum(axis=1, keepdims=True), second[1:]),
        np.where(scores.scene.zooms[regions, None] > CONTEXT_ZOOM, second[1:][regions], second[0]),
        np.log(scores.scene.apparent_areas[regions] + 1e-4) / 2 + 1,
        30 * lead.clip(-0.03, 0.03),
        np.log1p(peers.sum(axis=1)) / 2,
    ]
    return {
        "subject": np.column_stack(subject).astype(np.float32),
        "support": np.concatenate([each_region[support], placement], axis=-1).astype(np.float32),
        "context": np.tile(_context(encoded), (len(regions), 1)),
    }


@lru_cache(8)  # the solver and the verifier ask in turn, each for its own regions
def _of_all_regions(scores: SceneScores, encoded: EncodedPart) -> tuple[np.ndarray, ...]:
    """Only the first has a row for the whole photo."""
    prompt, baseline, noun = np.vecdot(encoded.captions[:, None], scores.vectors)
    phrase_logit, noun_logit = backbone_logits(scores.scene, encoded.things).T
    second = _second_encoder(scores, encoded, prompt, baseline, noun)
    each_region = np.hstack([second[1:], _backbone(scores, encoded, phrase_logit, noun_logit)])
    contrast = (prompt - baseline)[1:]
    favoured = (noun - scores.best)[1:] if encoded.part.kind == PartKind.NOUN else contrast
    return second, each_region, baseline[1:], contrast, (phrase_logit + noun_logit) / 2, favoured


def is_only_carried(scene: Scene, encoded: EncodedPart, regions: np.ndarray) -> np.ndarray:
    """For each upright person: whether the part's thing is plainly seen on them, but only below the head."""
    logit, people = backbone_logits(scene, encoded.things[1:])[:, 0], scene.boxes[regions]
    sides = (people[:, 2:] - people[:, :2]) * scene.frame[:2]
    depth = (scene.boxes[:, 1] - people[:, 1:2]) / (people[:, 3:] - people[:, 1:2] + TINY)  # of each region's top
    is_on = share_inside(scene.boxes, people).T > 0.3
    is_whole = iou(people, scene.boxes) > 0.5
    worn, low = (np.where(is_on & ~is_whole & zone, logit, -9).max(axis=1) for zone in (depth < 0.3, depth > 0.4))
    is_low = (low > PLAIN_LOGIT) & (low > worn + 1) & (sides[:, 1] > sides[:, 0])
    # Another box of the same person may have cut the thing off.
    return ((iou(people, people) > 0.4) & is_low & (low > worn[:, None] + 1)).any(axis=1)


def _second_encoder(
    scores: SceneScores, encoded: EncodedPart, prompt: np.ndarray, baseline: np.ndarray, noun: np.ndarray
) -> np.ndarray:
    """From the cosines (1 + regions,) with the part's three captions."""
    (contrast_mean, contrast_deviation), (noun_mean, noun_deviation) = encoded.usual_contrast, encoded.usual_noun
    own = scores.vocabulary[:, encoded.own].max(axis=1) if len(encoded.own) else prompt
    rivals = scores.vocabulary[:, encoded.rivals] if len(encoded.rivals) else own[:, None]
    features = {
        "contrast": 30 * (prompt - baseline),
        "standardised contrast": (prompt - baseline - contrast_mean) / contrast_deviation / 2,
        "prompt": 20 * prompt - 1,
        "prompt over the best label": 20 * (prompt - scores.best),
        "noun over the best label": 20 * (noun - scores.best),
        "noun over all labels": 20 * (noun - scores.soft_best),
        "noun over the mean label": 20 * (noun - scores.mean),
        "standardised noun": (noun - noun_mean) / noun_deviation / 3,
        "noun over its lookalikes": 50 * _lead(noun, scores.vocabulary[:, encoded.lookalikes]),
        "likeness of noun and best label": 8 * (encoded.label_likeness[0, scores.best_label] - 0.85),
        "lead over the best rival": 50 * _lead(own, rivals),
        "lead over the mean rival": 30 * (own - rivals.mean(axis=1)),
    }
    return np.column_stack([*features.values()])


def _backbone(scores: SceneScores, encoded: EncodedPart, phrase: np.ndarray, noun: np.ndarray) -> np.ndarray:
    """From the logits (regions,) of the thing that the part names."""
    regions = scores.scene.regions
    features = {
        "phrase": phrase - TYPICAL_LOGIT,
        "noun": noun - TYPICAL_LOGIT,
        "phrase gap": phrase - phrase.max(),
        "noun gap": noun - noun.max(),
        "modifiers": 2 * (phrase - noun),
        "noun over label": noun - regions.label_logit,
        "noun over its lookalikes": _lead(noun, backbone_logits(scores.scene, encoded.lookalike_embeddings)),
        "label": regions.label_logit - TYPICAL_LOGIT,
        "objectness": regions.objectness / 2,
        "likeness of noun and label": 12 * (encoded.label_likeness[1, regions.label] - 0.7),
        "pixels of its colour": 8 * scores.colours[:, encoded.colours].max(axis=1, initial=0),
        "pixels of another": 4 * scores.colours[:, ~encoded.colours].max(axis=1, initial=0) * encoded.colours.any(),
    }
    return np.column_stack([*features.values()]).clip(-8, 8) / 2


def _lead(own: np.ndarray, rivals: np.ndarray) -> np.ndarray:
    return own - rivals.max(axis=1) if rivals.size else np.zeros_like(own)


def _best(scores: np.ndarray, allowed: np.ndarray, count: int) -> np.ndarray:
    """The best regions (K, count) among those allowed. Others fill in, which their placement gives away."""
    costs, best = 100 * ~allowed - scores, []
    for _ in range(count):  # quicker than sorting
        best.append(costs.argmin(axis=1))
        costs[np.arange(len(costs)), best[-1]] = np.inf
    return np.column_stack(best)


def _placement(
    subject: np.ndarray, boxes: np.ndarray, inside: np.ndarray, overlap: np.ndarray, zooms: np.ndarray
) -> np.ndarray:
    """Where boxes (K, J, 4) lie from their subject's (K, 1, 4). Left and right count alike."""
    subject, boxes = (each * np.sqrt(zooms)[:, None, None] for each in (subject, boxes))  # as large as they were seen
    size = subject[..., 2:] - subject[..., :2] + 0.01
    offset = ((boxes[..., :2] + boxes[..., 2:] - subject[..., :2] - subject[..., 2:]) / size).clip(-3, 3)
    scale = np.log((boxes[..., 2:] - boxes[..., :2] + 0.01) / size) / 1.5
    extent = np.log(area(boxes) + 1e-4) / 3 + 1
    return np.dstack([np.abs(offset[..., 0]), offset[..., 1], scale, 2 * inside - 1, 2 * overlap, extent])


def _context(encoded: EncodedPart) -> np.ndarray:
    kind = [encoded.part.kind == each for each in PartKind]
    is_label = encoded.label_likeness[0].max() > 0.99
    return np.array(
        [*kind, encoded.colours.any(), len(encoded.rivals) > 0, bool(encoded.lookalikes), is_label], np.float32
    )
