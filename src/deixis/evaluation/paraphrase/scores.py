"""Thresholds, precision, recall and F1 of paraphrase pairs."""

from dataclasses import dataclass

import numpy as np

from deixis.datasets.entities.pairs import numbered
from deixis.evaluation.paraphrase.pairs import GATED, NAMES, PHRASE_ONLY, WORD_OVERLAP, ScoredPairs
from deixis.evaluation.scores import Share, binned, expected_error, share

FOLDS = 5
IOU_BINS = 5
ALIKE = 0.25  # the word overlap from which the paper calls two phrases lexically similar


@dataclass(frozen=True)
class PairScores:
    """Percentages. What a method or its pairs do not allow is None."""

    f1: Share | None
    precision: float | None
    recall: float | None
    f1_alike: float | None
    f1_unlike: float | None
    right_when_misled: float | None
    """On the paper's hard pairs: paraphrases that are lexically unlike, and other pairs that are alike."""
    adjusted_rand_index: float | None
    calibration_error: float | None


def best_threshold(scores: np.ndarray, same: np.ndarray) -> float:
    """The one with the best F1, when a pair is positive strictly above it."""
    values, rank = np.unique(scores, return_inverse=True)
    found, right = (np.bincount(rank, weights)[::-1].cumsum()[::-1] for weights in (None, same))
    best = (right / (found + same.sum())).argmax()
    return float(values[best - 1]) if best else -np.inf


def decisions(scored: ScoredPairs, val: ScoredPairs | None) -> dict[str, np.ndarray]:
    """Each method's decisions. Its threshold is chosen on `val`, or else for each fifth of the photos on the rest."""
    if val:
        return {name: each > best_threshold(val.scores[name], val.same) for name, each in scored.scores.items()}
    fold = numbered(scored.photo) % FOLDS
    decided = {}
    for name, scores in scored.scores.items():
        thresholds = [best_threshold(scores[fold != each], scored.same[fold != each]) for each in range(FOLDS)]
        decided[name] = scores > np.array(thresholds)[fold]
    return decided


def f1(found: np.ndarray, same: np.ndarray) -> float | None:
    return _percent(np.concatenate([same[found], found[same]]))


def f1_by_iou(scored: ScoredPairs, decided: dict[str, np.ndarray]) -> tuple[dict[str, list[float | None]], list[int]]:
    """The main methods' F1 in each bin of IoU, and the bins' sizes."""
    bins = np.minimum(scored.iou * IOU_BINS, IOU_BINS - 1).astype(int) == np.arange(IOU_BINS)[:, None]
    names = [name for name in (GATED, PHRASE_ONLY, NAMES["visual"]) if name in decided]
    return {name: [f1(decided[name][each], scored.same[each]) for each in bins] for name in names}, bins.sum(1).tolist()


def summarise(scored: ScoredPairs, decided: dict[str, np.ndarray]) -> dict[str, PairScores]:
    same, is_alike = scored.same, scored.scores[WORD_OVERLAP] >= ALIKE
    summary = {}
    for name, found in decided.items():
        # F1 is the share of hits when the found and the true pairs are put together.
        hits, photos = [*same[found], *found[same]], [*scored.photo[found], *scored.photo[same]]
        summary[name] = PairScores(
            f1=share(hits, photos) if hits else None,
            precision=_percent(same[found]),
            recall=_percent(found[same]),
            f1_alike=f1(found[is_alike], same[is_alike]),
            f1_unlike=f1(found[~is_alike], same[~is_alike]),
            right_when_misled=_percent((found == same)[is_alike != same]),
            adjusted_rand_index=_percent(np.array(scored.rand_indices.get(name, []))),
            calibration_error=None if name == WORD_OVERLAP else 100 * expected_error(binned(scored.scores[name], same)),
        )
    return summary


def _percent(values: np.ndarray) -> float | None:
    return 100 * float(values.mean()) if len(values) else None
