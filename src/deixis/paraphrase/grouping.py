"""Decides which located phrases name one thing."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from deixis.boxes import iou
from deixis.paraphrase.clustering import cluster
from deixis.paraphrase.groundings import PhraseGrounding
from deixis.paraphrase.inputs import Asked
from deixis.paraphrase.phrases import Phrase
from deixis.paraphrase.results import Comparison, Group
from deixis.paraphrase.scorer import ParaphraseScorer
from deixis.paraphrase.word_features import all_pairs
from deixis.results import Match
from deixis.vision.scene import Scene

THE_PAIR = all_pairs(2)
TILE = 90  # pairs go in squares of this many phrases a side, so that a batch names few


def compare(
    paraphrase_scorer: ParaphraseScorer,
    scene: Scene,
    asked: Sequence[Asked],
    groundings: Mapping[Phrase, PhraseGrounding],
) -> Comparison:
    first, second = asked
    phrases = sorted([first.phrase, second.phrase])  # so that not even rounding depends on their order
    (probability,), (gates,) = paraphrase_scorer.in_scene(
        scene, phrases, [groundings[each] for each in phrases], THE_PAIR
    )
    return Comparison(
        (first.text, second.text),
        1.0 if first.phrase == second.phrase else float(probability),
        (groundings[first.phrase].best, groundings[second.phrase].best),
        *gates.tolist(),
    )


def group(
    paraphrase_scorer: ParaphraseScorer,
    scene: Scene,
    asked: Sequence[Asked],
    groundings: Mapping[Phrase, PhraseGrounding],
) -> list[Group]:
    """Repeats count once, and the groups do not depend on the order of the phrases."""
    phrases = sorted(groundings)
    pairs, probabilities = all_pairs(len(phrases)), np.zeros(0)
    if len(pairs):
        pairs = pairs[np.lexsort((pairs // TILE).T)]
        probabilities, _ = paraphrase_scorer.in_scene(scene, phrases, [groundings[each] for each in phrases], pairs)
    group_of = dict(zip(phrases, cluster(len(phrases), pairs, probabilities), strict=True))
    groups = defaultdict(list)
    for each in asked:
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
