"""Decides which grounded phrases name one thing."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from deixis.boxes import iou
from deixis.language.grammar import FUNCTION_WORDS
from deixis.paraphrase.clustering import cluster_sparsely
from deixis.paraphrase.groundings import Groundings
from deixis.paraphrase.inputs import InputPhrase
from deixis.paraphrase.phrases import Phrase
from deixis.paraphrase.results import Comparison, Group
from deixis.paraphrase.scorer import ParaphraseScorer
from deixis.paraphrase.word_features import WordVector, all_pairs
from deixis.results import Match
from deixis.vision.scene import Scene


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
    if not phrases:
        return []
    score = scorer.scoring(scene, phrases, groundings)
    labels = cluster_sparsely(_similarities(scorer.word_vector, phrases, groundings), lambda pairs: score(pairs)[0])
    group_of = dict(zip(phrases, labels, strict=True))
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


def _similarities(word_vector: WordVector, phrases: Sequence[Phrase], groundings: Groundings) -> np.ndarray:
    """(N, N): a cheap guess at which pairs are worth scoring, from their head words, their names and their boxes."""
    heads = [word_vector(each.words[each.head]) for each in phrases]
    names = [sum(map(word_vector, [x for x in each.name if x not in FUNCTION_WORDS] or each.name)) for each in phrases]
    vectors = np.hstack([each / np.linalg.norm(each, axis=1, keepdims=True) for each in map(np.array, (heads, names))])
    boxes = np.array([match.xyxy if (match := groundings[each].closest) else (0,) * 4 for each in phrases], np.float32)
    return vectors @ vectors.T + iou(boxes, boxes) / 2


def _most_agreed(matches: Sequence[Match | None]) -> Match | None:
    found = [match for match in matches if match]
    if not found:
        return None
    boxes, confidences = np.array([each.xyxy for each in found]), np.array([each.confidence for each in found])
    return found[(iou(boxes, boxes) @ confidences).argmax()]
