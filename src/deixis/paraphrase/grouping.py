"""Decides which grounded phrases name one thing."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from deixis.boxes import iou
from deixis.paraphrase.groundings import Groundings
from deixis.paraphrase.inputs import InputPhrase
from deixis.paraphrase.results import THRESHOLD, Comparison, Group
from deixis.paraphrase.scorer import ParaphraseScorer
from deixis.paraphrase.word_features import all_pairs
from deixis.results import Match
from deixis.vision.scene import Scene

TILE = 90  # pairs go in squares of this many phrases a side, so that a batch names few


def compare(
    scorer: ParaphraseScorer, scene: Scene, inputs: Sequence[InputPhrase], groundings: Groundings
) -> Comparison:
    first, second = inputs
    phrases = sorted([first.phrase, second.phrase])  # so that not even rounding depends on their order
    (probability,), (gates,) = scorer.score(scene, phrases, groundings, all_pairs(2))
    return Comparison(
        (first.text, second.text),
        1.0 if first.phrase == second.phrase else float(probability),
        (groundings[first.phrase].best, groundings[second.phrase].best),
        *gates.tolist(),
    )


def group(scorer: ParaphraseScorer, scene: Scene, inputs: Sequence[InputPhrase], groundings: Groundings) -> list[Group]:
    """Repeats count once, and the groups do not depend on the order of the phrases."""
    phrases = sorted(groundings)
    pairs, probabilities = all_pairs(len(phrases)), np.zeros(0)
    if len(pairs):
        pairs = pairs[np.lexsort((pairs // TILE).T)]
        probabilities, _ = scorer.score(scene, phrases, groundings, pairs)
    group_of = dict(zip(phrases, cluster(len(phrases), pairs, probabilities), strict=True))
    groups = defaultdict(list)
    for each in inputs:
        groups[group_of[each.phrase]].append(each)
    return [
        Group(
            tuple(each.text for each in members),
            tuple(each.index for each in members),
            _most_agreed([groundings[phrase].best for phrase in sorted({each.phrase for each in members})]),
        )
        for members in groups.values()
    ]


def _most_agreed(matches: Sequence[Match | None]) -> Match | None:
    found = [match for match in matches if match]
    if not found:
        return None
    boxes, confidences = np.array([each.xyxy for each in found]), np.array([each.confidence for each in found])
    return found[(iou(boxes, boxes) @ confidences).argmax()]


def cluster(count: int, pairs: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """Average linkage: merge the two likeliest groups while their pairs are, on average, more likely than not.

    Returns each item's group (count,), named by its first member. SciPy is too heavy for the core install.
    """
    linkage = np.full((count, count), -np.inf)
    linkage[pairs[:, 0], pairs[:, 1]] = linkage[pairs[:, 1], pairs[:, 0]] = probabilities
    groups, sizes = np.arange(count), np.ones(count)
    for _ in range(count - 1):
        kept, merged = divmod(int(linkage.argmax()), count)
        if linkage[kept, merged] <= THRESHOLD:
            break
        both = [kept, merged]
        linkage[kept] = linkage[:, kept] = np.average(linkage[both], axis=0, weights=sizes[both])
        linkage[merged] = linkage[:, merged] = -np.inf
        sizes[kept] += sizes[merged]
        groups[groups == merged] = kept
    return groups
