"""Scores, with intervals."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from deixis.boxes import generalised_iou
from deixis.evaluation.outcomes import Outcome

RESAMPLES = 1000
CONFIDENCE_BINS = 10
HALF = 0.5 - 1e-9  # "at least 0.5", for an IoU whose divisor is padded against zero


@dataclass(frozen=True)
class Share:
    """A percentage of `rows`, with its 95% interval."""

    percent: float
    low: float
    high: float
    rows: int

    def __str__(self) -> str:
        return f"{self.percent:.1f} ({self.low:.1f}-{self.high:.1f})"


Summary = dict[str, dict[str, Share]]
"""By dataset, then by the name of the score."""
Test = Callable[[Outcome], bool | None]
"""None for a row that the score leaves out."""


def share(hits: Sequence[bool], photos: Sequence[object]) -> Share:
    """The interval resamples photos, since the rows of one photo fail together."""
    _, photo = np.unique([str(each) for each in photos], return_inverse=True)
    right, rows = np.bincount(photo, np.array(hits, float)), np.bincount(photo)
    rng = np.random.default_rng(0)
    draws = (rng.integers(len(rows), size=len(rows)) for _ in range(RESAMPLES))
    low, high = np.percentile([100 * right[draw].sum() / rows[draw].sum() for draw in draws], [2.5, 97.5])
    return Share(100 * float(np.mean(hits)), float(low), float(high), len(hits))


def share_of(outcomes: Sequence[Outcome], test: Callable[[Outcome], object]) -> Share:
    return share([bool(test(each)) for each in outcomes], [each.example.image for each in outcomes])


def set_f1(found: np.ndarray, truth: np.ndarray) -> float:
    """gRefCOCO's rule: pair the best remaining boxes while their generalised IoU is at least 0.5."""
    if not len(found) or not len(truth):
        return float(len(found) == len(truth))
    overlap, pairs = generalised_iou(found, truth), 0
    while overlap.max() >= HALF:
        row, column = np.unravel_index(overlap.argmax(), overlap.shape)
        overlap[row, :] = overlap[:, column] = -1
        pairs += 1
    return 2 * pairs / (len(found) + len(truth))


def matched_f1(outcome: Outcome) -> float:
    return set_f1(np.array([match.xyxy for match in outcome.matches]), outcome.truth)


def grouped(outcomes: Iterable[Outcome], keys: Callable[[Outcome], Iterable[str]]) -> dict[str, list[Outcome]]:
    groups = defaultdict(list)
    for outcome in outcomes:
        for key in keys(outcome):
            groups[key].append(outcome)
    return dict(groups)


def shares(rows: Sequence[Outcome], tests: dict[str, Test]) -> dict[str, Share]:
    counted = {name: [each for each in rows if test(each) is not None] for name, test in tests.items()}
    return {name: share_of(subset, tests[name]) for name, subset in counted.items() if subset}


def summarise(outcomes: Sequence[Outcome]) -> Summary:
    """For each dataset, every score that its rows allow."""
    tests: dict[str, Test] = {
        "accuracy": lambda each: each.is_right if each.has_one_answer else None,
        "accuracy_at_75": lambda each: each.iou > 0.75 if each.has_one_answer else None,
        "answered": lambda each: bool(each.matches) if len(each.truth) else None,
        "rejected": lambda each: None if len(each.truth) else not each.matches,
        "all_found": lambda each: matched_f1(each) == 1 if len(each.truth) and not each.has_one_answer else None,
    }
    return {name: shares(rows, tests) for name, rows in grouped(outcomes, lambda each: [each.example.dataset]).items()}


def binned(confidences: np.ndarray, right: np.ndarray) -> np.ndarray:
    """For each occupied bin of confidence: the mean confidence, the share right, the rows."""
    pairs = np.column_stack([confidences, right])
    bins = np.minimum(confidences * CONFIDENCE_BINS, CONFIDENCE_BINS - 1).astype(int)
    return np.array([(*pairs[bins == b].mean(axis=0), (bins == b).sum()) for b in np.unique(bins)]).reshape(-1, 3)


def expected_error(bins: np.ndarray) -> float:
    """The expected calibration error, from 0 to 1, of what `binned` gives."""
    confidence, right, rows = bins.T
    return float(np.average(np.abs(confidence - right), weights=rows))


def reliability(outcomes: Iterable[Outcome]) -> np.ndarray:
    """The bins of the chosen box's confidence."""
    rows = [each for each in outcomes if each.has_one_answer or not len(each.truth)]
    return binned(*np.array([(each.chosen.confidence, each.is_right) for each in rows if each.chosen]).reshape(-1, 2).T)


def calibration_error(outcomes: Iterable[Outcome]) -> float | None:
    bins = reliability(outcomes)
    return expected_error(bins) if len(bins) else None
