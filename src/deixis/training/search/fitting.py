"""Fits the weights of one kind of query."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, softmax

from deixis.index.ranking import Cues, Weights, floor_cues, weighted
from deixis.training.search.cases import COLLECTIONS, Case, Ranking, stacked

RIDGE = 0.01
MIN_ABSENT = 10  # queries, to learn from
ABSENT_WEIGHT = 2  # of all absent queries against all present ones, many of which have but one faint match
TURNED_AWAY = 0.01  # the share of queries with a match that may get nothing, where there are no absent ones
BEYOND_MARGIN = 0.01  # and of right photos that may lie too far below the best
MIN_MARGIN = 4.6  # odds of 1 to 100. The short shortlists of the fit hold few of the right photos that lag


def fit_weights(shortlist: Cues, cases: Sequence[Case]) -> Weights:
    absent = [case for case in cases if case.is_absent]
    rankings = [
        _with_lookalikes(case.shortlist(collection), [each.shortlist(collection) for each in absent])
        for case in cases
        for collection in range(len(COLLECTIONS))
        if not case.is_absent
    ]
    score = fit_ranking(rankings)
    best = np.array([[weighted(score, case.cues)[rows].max() for _, rows in case.collections] for case in cases])
    sizes = stacked([floor_cues(size) for size, _ in cases[0].collections])
    table, is_present = np.column_stack([*sizes.values()]), np.array([not case.is_absent for case in cases])
    if len(absent) >= MIN_ABSENT:
        floor = _separating(best, table, is_present)
    else:
        floor = np.linalg.lstsq(table, np.quantile(best[is_present], TURNED_AWAY, axis=0))[0]
    lags = [
        top - weighted(score, case.cues)[rows & case.is_right]
        for case, tops in zip(cases, best, strict=True)
        for (_, rows), top in zip(case.collections, tops, strict=True)
    ]
    margin = max(float(np.quantile(np.concatenate(lags), 1 - BEYOND_MARGIN)), MIN_MARGIN)
    return Weights(shortlist, score, dict(zip(sizes, floor.tolist(), strict=True)), margin)


def _with_lookalikes(own: Ranking, absent: Sequence[Ranking]) -> Ranking:
    """A right photo must also beat what is found for absent things, so that one floor serves all texts."""
    rankings = [own, *absent]
    return Ranking(
        own.kind,
        {name: np.concatenate([each.cues[name] for each in rankings]) for name in own.cues},
        np.concatenate([each.is_right for each in rankings]),
        np.concatenate([each.is_wrong for each in rankings]),
    )


def _separating(best: np.ndarray, table: np.ndarray, is_present: np.ndarray) -> np.ndarray:
    """Logistic regression on the best scores (queries, collections)."""
    signs = np.where(is_present, 1, -1)[:, None]
    shares = np.where(is_present, 1 / is_present.sum(), ABSENT_WEIGHT / (~is_present).sum())[:, None]

    def loss(values: np.ndarray) -> float:
        return (shares * np.logaddexp(0, -signs * (values[0] * best - table @ values[1:]))).sum()

    slope, *floor = minimize(loss, np.zeros(1 + table.shape[1])).x
    return np.array(floor) / slope


def fit_ranking(rankings: Sequence[Ranking]) -> Cues:
    """Each right photo must beat all the wrong ones, in a softmax. Every query counts alike."""
    names = list(rankings[0].cues)
    tables = ((np.column_stack([each.cues[name] for name in names]), each) for each in rankings)
    pairs = [(table[each.is_right], table[each.is_wrong]) for table, each in tables]
    pairs = [(right, wrong) for right, wrong in pairs if len(right) and len(wrong)]

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        total, gradient = RIDGE * weights @ weights, 2 * RIDGE * weights
        for right, wrong in pairs:
            scores = wrong @ weights
            shares = softmax(scores)
            lags = scores.max() - np.log(shares.max()) - right @ weights
            total += np.logaddexp(0, lags).mean() / len(pairs)
            gradient += expit(lags) @ (shares @ wrong - right) / len(lags) / len(pairs)
        return total, gradient

    return dict(zip(names, minimize(loss, np.zeros(len(names)), jac=True, tol=1e-3).x.tolist(), strict=True))
