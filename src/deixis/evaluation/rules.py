"""Each benchmark's own way of scoring, beside the scores that all data gets."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from deixis.boxes import enclosing, generalised_iou, iou
from deixis.datasets.example import Benchmark
from deixis.evaluation.outcomes import Outcome
from deixis.evaluation.scores import HALF, Summary, Test, grouped, set_f1, shares, summarise
from deixis.results import Match

TRUTH = ("truth", "precomputed truth")
KEPT_FROM = 0.7  # gRefCOCO's threshold on a box's score


@dataclass(frozen=True)
class Rule:
    description: str
    tests: dict[str, Test] = field(default_factory=dict)


def _corners(matches: Sequence[Match]) -> np.ndarray:
    return np.array([match.xyxy for match in matches]).reshape(-1, 4)


def _merged_at(depth: int, outcome: Outcome) -> bool:
    """A plural's first answer is the box around its members, which then follow."""
    answers = list(dict.fromkeys(filter(None, [outcome.chosen, *outcome.ranked])))
    return bool((iou(_corners(answers[:depth]), enclosing(outcome.truth)[None]) >= HALF).any())


def _any_at(depth: int, outcome: Outcome) -> bool:
    return bool((iou(_corners(outcome.ranked[:depth]), outcome.truth) >= HALF).any())


def _kept(outcome: Outcome) -> np.ndarray:
    return _corners([match for match in outcome.ranked if match.confidence >= KEPT_FROM])


def _generalised(outcome: Outcome) -> bool | None:
    if len(outcome.truth) != 1:
        return None
    return outcome.chosen is not None and bool(generalised_iou(_corners([outcome.chosen]), outcome.truth) >= HALF)


def _reachable(outcome: Outcome) -> bool | None:
    return outcome.best_iou > 0.5 if outcome.has_one_answer else None


def _same_object(outcome: Outcome) -> bool:
    """The target is the annotated object that overlaps the row's box most."""
    return outcome.is_right and outcome.iou >= outcome.best_iou


MERGED: dict[str, Test] = {f"merged_at_{depth}": partial(_merged_at, depth) for depth in (1, 5, 10)}
ANY: dict[str, Test] = {f"any_at_{depth}": partial(_any_at, depth) for depth in (1, 5, 10)}
PLAIN = "accuracy, where the chosen box has an IoU above 0.5"
RECALL = "recall at 1, 5 and 10 with an IoU of at least 0.5, for the box around a phrase's boxes (merged)"
SAME_OBJECT = Rule("same_object, where the chosen box is the target's own", {"same_object": _same_object})
RULES: dict[Benchmark | None, Rule] = {
    None: Rule(PLAIN),
    "ref-reasoning": Rule(f"{PLAIN}; its own rule, the same object, needs --boxes truth"),
    "mdetr": Rule(
        f"{PLAIN}; MDETR reports generalised, a generalised IoU of at least 0.5", {"generalised": _generalised}
    ),
    "merged-flickr30k": Rule(RECALL, MERGED),
    "flickr30k": Rule(f"{RECALL} or for any one of them (any)", MERGED | ANY),
    "grefcoco": Rule(
        f"exact_set, which is Pr@(F1=1, generalised IoU>=0.5), n_acc and t_acc, from confidence {KEPT_FROM}",
        {
            "exact_set": lambda each: set_f1(_kept(each), each.truth) == 1,
            "n_acc": lambda each: None if len(each.truth) else not len(_kept(each)),
            "t_acc": lambda each: bool(len(_kept(each))) if len(each.truth) else None,
        },
    ),
}


@dataclass(frozen=True)
class BenchmarkScores:
    datasets: Summary
    rules: dict[str, str]
    """For each dataset, the scores that its owners report, in words."""
    types: Summary
    """Flickr30k Entities' recalls for each type of phrase. A phrase counts under each of its types."""


def score_by_rules(outcomes: Sequence[Outcome], boxes: str = "detected") -> BenchmarkScores:
    """`summarise`, with each benchmark's own scores, and `reachable`: some region of the scene is right."""
    datasets, rules, types = summarise(outcomes), {}, {}
    for dataset, rows in grouped(outcomes, lambda each: [each.example.dataset]).items():
        benchmark = rows[0].example.benchmark
        rule = SAME_OBJECT if benchmark == "ref-reasoning" and boxes in TRUTH else RULES[benchmark]
        datasets[dataset] |= shares(rows, {"reachable": _reachable} | rule.tests)
        rules[dataset] = rule.description
        for kind, of_kind in sorted(grouped(rows, lambda each: each.example.types).items()):
            types[kind] = shares(of_kind, rule.tests)
    return BenchmarkScores(datasets, rules, types)
