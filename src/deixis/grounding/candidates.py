"""Puts an expression to a scene: picks the regions worth reasoning over, with the backbone's evidence."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from deixis.boxes import enclosing, iou, nms, share_inside
from deixis.encoders.colours import name_shares
from deixis.encoders.owlvit.vision_tower import logits
from deixis.grounding.expression_encoder import IS_PLACE, EncodedExpression
from deixis.vision.scene import Scene

CANDIDATES = 28
# Every region that fits the subject's noun about as well as the best one is a candidate too: crowds.
# The backbone scores a dense crowd low, so below the floor it is enough to share a label with the best few.
CROWD_MARGIN, CROWD_FLOOR = 1.5, -2.8
GROUP_SIZES = (2, 3, 4, 6, 9)
EVIDENCE, TRAITS = 15, 5
TYPICAL_LOGIT = -3


@dataclass(frozen=True, slots=True)
class Candidates:
    """K nodes: single regions and, for a plural, the rectangles around its likeliest few."""

    scene: Scene
    encoded: EncodedExpression
    regions: np.ndarray  # (K,), whose features each node has: for a group, its weakest member's
    is_group: np.ndarray  # (K,)
    boxes: np.ndarray  # (K, 4), as shares of the frame
    traits: np.ndarray  # (K, TRAITS)
    evidence: np.ndarray  # (K, C, EVIDENCE)


class Survey:
    """What every question needs to know of a scene."""

    def __init__(self, scene: Scene) -> None:
        self.boxes = (scene.xyxy / scene.frame).clip(0, 1).astype(np.float32)
        self.embeddings = scene.regions.embedding.astype(np.float32)
        self.colour_shares = name_shares(scene.regions.colours)

    def relatives_of(self, boxes: np.ndarray) -> np.ndarray:
        """For each box (3, n, regions): which regions are much the same box, its parts, and the bulk of it."""
        overlap, inside = iou(boxes, self.boxes), share_inside(self.boxes, boxes).T > 0.8
        alike = overlap > 0.6
        return np.stack([alike, inside & ~alike, (inside & (overlap > 0.2)) | alike])


_survey = lru_cache(4)(Survey)


def build_candidates(scene: Scene, encoded: EncodedExpression, *, crowds: bool = True) -> Candidates:
    """Training leaves out `crowds`, which would pad a whole batch to its largest."""
    regions, survey = scene.regions, _survey(scene)
    all_boxes = survey.boxes
    texts, count = np.array(encoded.phrases + encoded.nouns, np.float32), len(encoded.phrases)
    cosines = np.einsum("rd,cd->rc", survey.embeddings, texts)
    scores = logits(cosines, regions.calibration)
    phrase, noun = scores[:, :count], scores[:, count:]

    singles = np.arange(len(scene)) if scene.given_boxes else _candidates(scene, encoded, phrase, noun, crowds)
    groups = []
    if encoded.expression.plural and not scene.given_boxes:
        groups = _groups(all_boxes, (phrase + noun)[:, encoded.subject] / 2, encoded.expression.count)
        singles = singles if crowds else singles[: CANDIDATES - len(groups)]
    nodes = np.array([*singles, *(members[-1] for members, _ in groups)])
    boxes = np.vstack([all_boxes[singles], *(enclosing(all_boxes[members]) for members, _ in groups)])
    traits = np.zeros((len(nodes), TRAITS), np.float16)
    traits[:, 0] = regions.label_logit[nodes] - TYPICAL_LOGIT
    traits[:, 1] = regions.objectness[nodes] / 2
    for row, (members, margin) in enumerate(groups, len(singles)):
        traits[row, 2:] = np.log(len(members)), len(members) == encoded.expression.count, margin

    def best_among(penalties: np.ndarray, values: np.ndarray) -> np.ndarray:
        return (np.ascontiguousarray(values.T)[:, None] + penalties).max(axis=2, initial=-8).T

    alike, parts, bulk = (~survey.relatives_of(boxes)) * np.float32(-20)
    best_phrase, best_noun = phrase.max(axis=0), noun.max(axis=0)
    phrase_cosine, noun_cosine = cosines[nodes, :count], cosines[nodes, count:]
    colour = np.sqrt(survey.colour_shares @ encoded.mention_colours.T)
    coloured = (phrase + noun) / 2 + 3 * colour  # "blue shirt": a shirt, whose pixels are blue
    evidence = [
        phrase[nodes] - TYPICAL_LOGIT,
        phrase[nodes] - best_phrase,
        noun[nodes] - TYPICAL_LOGIT,
        noun[nodes] - best_noun,
        noun[nodes] - regions.label_logit[nodes, None],
        2 * (phrase - noun)[nodes],
        20 * (phrase_cosine - noun_cosine),
        best_among(alike, phrase) - best_phrase,
        best_among(alike, noun) - best_noun,
        best_among(parts, phrase) - best_phrase,
        best_among(parts, 2 * phrase - noun) - best_noun,
        6 * colour[nodes],
        best_among(bulk, phrase) - best_phrase,
        best_among(bulk, coloured) - coloured.max(axis=0),
        best_among(parts, coloured) - coloured.max(axis=0),
    ]
    is_group = np.arange(len(nodes)) >= len(singles)
    scaled = (np.stack(evidence, axis=-1).clip(-6, 6) / 2).astype(np.float16)
    return Candidates(scene, encoded, nodes, is_group, boxes, traits, scaled)


def _candidates(
    scene: Scene, encoded: EncodedExpression, phrase: np.ndarray, noun: np.ndarray, crowds: bool
) -> np.ndarray:
    """Each mention nominates its best regions, and the subject the most. Plain objects come in as well."""
    regions = scene.regions
    soundness = -np.logaddexp(0, -regions.objectness)
    fits = (phrase + noun) / 2 + 0.5 * soundness[:, None]
    ranks = np.argsort(np.argsort(-np.column_stack([fits, soundness + regions.label_logit / 2]), axis=0), axis=0)
    cost = np.append(np.where(encoded.mention_kinds[:, IS_PLACE], 100.0, 3.0), 1.6)
    cost[[0, encoded.subject]] = 1.5, 1
    order = np.argsort(((ranks + 0.5) * cost).min(axis=1), kind="stable")
    wanted = np.arange(len(order)) < CANDIDATES
    if crowds:
        subject = noun[order, encoded.subject]
        labels = regions.label[order]
        is_like_the_best = (labels[:, None] == labels[np.argsort(-subject)[:3]]).any(axis=1)
        wanted |= (subject > subject.max() - CROWD_MARGIN) & ((subject > CROWD_FLOOR) | is_like_the_best)
    return order[wanted]


def _groups(boxes: np.ndarray, scores: np.ndarray, count: int | None) -> list[tuple[np.ndarray, float]]:
    """The members of each group, best first, and how far the next region falls behind them."""
    best = np.argsort(-scores)[:32]
    best = best[nms(boxes[best], scores[best], 0.4)]
    nested = np.triu(share_inside(boxes[best], boxes[best]).T > 0.85, 1)
    best = best[~nested.any(axis=0)]
    margins = np.append(-np.diff(scores[best]), 1)
    sizes = sorted({*GROUP_SIZES, count or 2})
    return [(best[:size], min(2 * margins[size - 1], 3)) for size in sizes if 1 < size <= len(best)]


def names_subject(candidates: Candidates) -> np.ndarray:
    """For each node, whether the subject's noun suits it about as well as its own label."""
    return candidates.evidence[:, candidates.encoded.subject, 4] > -0.75
