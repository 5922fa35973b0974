"""Fits the weights of one kind of query."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, softmax

from deixis.index.ranking import Cues, weighted
from deixis.training.search.cases import Case

RIDGE = 0.005
MIN_ABSENT = 10  # queries, to learn from how the floor depends on the text
FLOOR_WEIGHT = 2  # of telling absent queries from present ones, against ranking
BEYOND_MARGIN = 0.01  # the share of right photos that may lie too far below the best
MIN_MARGIN = 4.6  # odds of 1 to 100. The short shortlists of the fit hold few of the right photos that lag
OUT = -1e4  # the score of a photo that is not in the running

Loss = Callable[[np.ndarray], tuple[float, np.ndarray]]  # with its gradient


def fit_ranking(cases: Sequence[Case], *, least: float | None = None) -> Cues:
    """The weights of the cases' cues, of which none is below `least`."""
    names = list(cases[0].cues)
    return dict(zip(names, _minimum(_ranking_loss(cases), [least] * len(names)), strict=True))


def fit_separating(cases: Sequence[Case], *, least: float | None = None) -> Cues:
    """`fit_ranking`, but the best score in a collection must also tell whether anything fits."""
    return _with_floor(cases, least)[0]


def fit_floor(cases: Sequence[Case], score: Cues, turned_away: float) -> Cues:
    """In a collection of any size, the share `turned_away` of the queries with a match gets nothing."""
    floor = {"constant": 0.0, "photos": 0.0}
    if sum(case.is_absent for case in cases) >= MIN_ABSENT:
        slope, floor = _with_floor([replace(case, cues={"score": weighted(score, case.cues)}) for case in cases], 0)
        floor = {name: weight / slope["score"] for name, weight in floor.items()}
    above = [_best_scores(case, score) - weighted(floor, case.floors) for case in cases if not case.is_absent]
    sizes = np.column_stack([cases[0].floors["constant"], cases[0].floors["photos"]])
    constant, photos = np.linalg.lstsq(sizes, np.quantile(above, turned_away, axis=0))[0].tolist()
    return floor | {"constant": floor["constant"] + constant, "photos": floor["photos"] + photos}


def fit_margin(cases: Sequence[Case], score: Cues) -> float:
    lags = [
        best - weighted(score, case.cues)[members & case.is_right]
        for case in cases
        for members, best in zip(case.members, _best_scores(case, score), strict=True)
    ]
    return max(float(np.quantile(np.concatenate(lags), 1 - BEYOND_MARGIN)), MIN_MARGIN)


def _with_floor(cases: Sequence[Case], least: float | None) -> tuple[Cues, Cues]:
    """The weights of the cues, and of the floor but for a constant. It adds a logistic loss to that of ranking."""
    names, floor_names = list(cases[0].cues), list(cases[0].floors)
    table, members = _table(cases), _padded([case.members.T for case in cases]).swapaxes(1, 2)
    floors = np.array([np.column_stack([*case.floors.values()]) for case in cases])
    # Without their means, the optimiser converges and the ridge does not pull the floor to 0.
    usual_cues, usual_floors = table[members.any(axis=1)].mean(axis=0), floors.mean(axis=(0, 1))
    floors = floors - usual_floors * (np.array(floor_names) != "constant")
    is_absent = np.array([[case.is_absent] for case in cases])
    signs = np.where(is_absent, -1, 1)
    shares = FLOOR_WEIGHT / np.where(is_absent, is_absent.sum(), (~is_absent).sum()) / 2 / members.shape[1]
    ranking = _ranking_loss(cases)

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        weights, floor = np.split(values, [len(names)])
        best = np.where(members, (table @ weights)[:, None], OUT).argmax(axis=2)
        inputs = np.dstack([np.take_along_axis(table, best[..., None], axis=1) - usual_cues, -floors])
        errors, (total, gradient) = -signs * (inputs @ values), ranking(weights)
        own_gradient = np.einsum("qc,qcf->f", -signs * shares * expit(errors), inputs)
        return total + (shares * np.logaddexp(0, errors)).sum(), own_gradient + np.pad(gradient, (0, len(floor)))

    values = _minimum(loss, [least] * len(names) + [None] * len(floor_names))
    return dict(zip(names, values, strict=False)), dict(zip(floor_names, values[len(names) :], strict=True))


def _best_scores(case: Case, score: Cues) -> np.ndarray:
    """In each collection."""
    return np.where(case.members, weighted(score, case.cues), OUT).max(axis=1)


def _ranking_loss(cases: Sequence[Case]) -> Loss:
    """Each right photo must beat all the wrong ones, in a softmax. Every collection of every query counts alike."""
    table = _table(cases)
    right = _padded([(case.members & case.is_right).T for case in cases])
    wrong = _padded([(case.members & case.is_wrong).T for case in cases])
    shares = right * wrong.any(axis=1, keepdims=True) / np.maximum(right.sum(axis=1, keepdims=True), 1)
    queries, rows, collections = shares.nonzero()
    shares = shares[queries, rows, collections] / shares.sum()

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        scores = table @ weights
        rivals = np.where(wrong, scores[..., None], OUT)
        chances = softmax(rivals, axis=1)
        lags = (rivals.max(axis=1) - np.log(chances.max(axis=1)))[queries, collections] - scores[queries, rows]
        differences = (chances.swapaxes(1, 2) @ table)[queries, collections] - table[queries, rows]
        return shares @ np.logaddexp(0, lags), shares * expit(lags) @ differences

    return loss


def _minimum(loss: Loss, lower_bounds: list[float | None]) -> list[float]:
    def with_ridge(values: np.ndarray) -> tuple[float, np.ndarray]:
        total, gradient = loss(values)
        return total + RIDGE * values @ values, gradient + 2 * RIDGE * values

    bounds = [(each, None) for each in lower_bounds]
    return minimize(with_ridge, np.zeros(len(bounds)), jac=True, bounds=bounds, tol=1e-5).x.tolist()


def _table(cases: Sequence[Case]) -> np.ndarray:
    """(cases, rows, cues)"""
    return _padded([np.column_stack([*case.cues.values()]) for case in cases])


def _padded(arrays: Sequence[np.ndarray]) -> np.ndarray:
    longest = max(map(len, arrays))
    return np.array([np.pad(each, [(0, longest - len(each)), (0, 0)]) for each in arrays])
