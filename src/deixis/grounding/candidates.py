"""Picks the regions of a scene that are worth reasoning over for an expression."""

from dataclasses import dataclass

import numpy as np

from deixis.boxes import enclosing, is_nested, nms
from deixis.encoders.owlvit.spec import CROWD_FLOOR, CROWD_MARGIN, TYPICAL_LOGIT
from deixis.grounding.evidence import CHANNELS, gather_evidence, score_mentions
from deixis.grounding.expression_encoder import IS_PLACE, EncodedExpression
from deixis.grounding.settings import Nodes
from deixis.grounding.solution import Solution
from deixis.vision.scene import Scene

CANDIDATES, LARGEST_CROWD = 28, 400  # the finder's memory grows with the square of its nodes
DETECTIONS, DETECTION_IOU = 20, 0.5  # these hold the target of 95% of RefCOCO's train rows
GROUP_SIZES = (2, 3, 4, 6, 9)
TRAITS = 5  # a node's label logit and objectness; a group's size, whether that is the stated one, and its margin


@dataclass(frozen=True, slots=True)
class Candidates:
    """K nodes: single regions and, for a plural, the rectangles around its likeliest few."""

    scene: Scene
    encoded: EncodedExpression
    regions: np.ndarray  # (K,), whose features each node has: for a group, its weakest member's
    is_group: np.ndarray  # (K,)
    boxes: np.ndarray  # (K, 4), as shares of the frame
    traits: np.ndarray  # (K, TRAITS)
    evidence: np.ndarray  # (K, C, CHANNELS)
    solution: Solution | None = None


def build_candidates(
    scene: Scene,
    encoded: EncodedExpression,
    solution: Solution | None = None,
    *,
    crowds: bool = True,
    nodes: Nodes = "by-text",
) -> Candidates:
    """Training leaves out `crowds`, which would pad a whole batch to its largest."""
    regions, all_boxes, scores = scene.regions, scene.boxes, score_mentions(scene, encoded)
    phrase, noun = scores.phrase, scores.noun
    by_text = nodes == "by-text"
    if scene.given_boxes:
        singles = np.arange(len(scene))
    else:
        singles = _select(scene, encoded, phrase, noun, crowds) if by_text else _detections(scene)
    if by_text and solution:
        singles = np.array([*dict.fromkeys([*singles, *solution.nominated()])])
    groups = []
    if by_text and encoded.expression.plural and not scene.given_boxes:
        groups = _groups(all_boxes, (phrase + noun)[:, encoded.subject] / 2, encoded.expression.count)
        if solution:
            sets, chances = solution.groups(encoded.expression.count)
            likeliest = (sets[index] for index in np.argsort(-chances)[:2])
            groups += [(solution.objects.regions[each], 1.0) for each in likeliest if len(each) > 1]
        singles = singles if crowds else singles[: CANDIDATES - len(groups)]
    chosen = np.array([*singles, *(members[-1] for members, _ in groups)])
    boxes = np.vstack([all_boxes[singles], *(enclosing(all_boxes[members]) for members, _ in groups)])
    traits = np.zeros((len(chosen), TRAITS), np.float16)
    traits[:, 0] = regions.label_logit[chosen] - TYPICAL_LOGIT
    traits[:, 1] = regions.objectness[chosen] / 2
    for row, (members, margin) in enumerate(groups, len(singles)):
        traits[row, 2:] = np.log(len(members)), len(members) == encoded.expression.count, margin
    is_group = np.arange(len(chosen)) >= len(singles)
    evidence = gather_evidence(scene, scores, chosen, boxes)
    return Candidates(scene, encoded, chosen, is_group, boxes, traits, evidence, solution)


def _log_objectness(scene: Scene) -> np.ndarray:
    return -np.logaddexp(0, -scene.regions.objectness)


def _detection_scores(scene: Scene) -> np.ndarray:
    """How surely each region is an object with some label."""
    return _log_objectness(scene) + scene.regions.label_logit / 2


def _detections(scene: Scene) -> np.ndarray:
    return nms(scene.boxes, _detection_scores(scene), DETECTION_IOU)[:DETECTIONS]


def _select(scene: Scene, encoded: EncodedExpression, phrase: np.ndarray, noun: np.ndarray, crowds: bool) -> np.ndarray:
    """Each mention nominates its best regions, and the subject the most. Plain objects come in as well."""
    fits = (phrase + noun) / 2 + 0.5 * _log_objectness(scene)[:, None]
    ranks = np.argsort(np.argsort(-np.column_stack([fits, _detection_scores(scene)]), axis=0), axis=0)
    cost = np.append(np.where(encoded.mention_kinds[:, IS_PLACE], 100.0, 3.0), 1.6)
    cost[[0, encoded.subject]] = 1.5, 1
    order = np.argsort(((ranks + 0.5) * cost).min(axis=1), kind="stable")
    is_kept = np.arange(len(order)) < CANDIDATES
    if crowds:  # the backbone scores a dense crowd low, so below the floor it is enough to share a label with the best
        subject = noun[order, encoded.subject]
        labels = scene.regions.label[order]
        is_like_the_best = (labels[:, None] == labels[np.argsort(-subject)[:3]]).any(axis=1)
        is_kept |= (subject > subject.max() - CROWD_MARGIN) & ((subject > CROWD_FLOOR) | is_like_the_best)
    return order[is_kept][:LARGEST_CROWD]


def _groups(boxes: np.ndarray, scores: np.ndarray, count: int | None) -> list[tuple[np.ndarray, float]]:
    """The members of each group, best first, and how far the next region falls behind them."""
    best = np.argsort(-scores)[:32]
    best = best[nms(boxes[best], scores[best], 0.4)]
    best = best[~is_nested(boxes[best], 0.85)]
    margins = np.append(-np.diff(scores[best]), 1)
    sizes = sorted({*GROUP_SIZES, count or 2})
    return [(best[:size], min(2 * margins[size - 1], 3)) for size in sizes if 1 < size <= len(best)]


def solved_nodes(candidates: Candidates) -> np.ndarray:
    """See `Solution.at_nodes`. All is zero without a solution."""
    solution, expression = candidates.solution, candidates.encoded.expression
    if solution is None:
        return np.zeros((len(candidates.boxes), 4))
    is_together = expression.plural and not candidates.scene.given_boxes
    return solution.at_nodes(candidates.regions, candidates.boxes, expression.count, is_together)


def names_subject(candidates: Candidates) -> np.ndarray:
    """For each node, whether the subject's noun suits it about as well as its own label."""
    return candidates.evidence[:, candidates.encoded.subject, CHANNELS.index("noun_over_label")] > -0.75
