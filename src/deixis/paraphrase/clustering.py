"""Average-linkage clustering from the probabilities of pairs. SciPy is too heavy for the core install."""

from collections.abc import Callable

import numpy as np

from deixis.paraphrase.results import THRESHOLD

ALL_PAIRS_UP_TO = 128  # items
NEIGHBOURS = ALL_PAIRS_UP_TO**2  # of all groups together


def cluster(count: int, pairs: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """Merges the two likeliest groups while their given pairs (P, 2) are, on average, more likely than not.

    Returns each item's group (count,), named by its first member.
    """
    means, weights = np.zeros((2, count, count))
    for cells in (tuple(pairs.T), tuple(pairs.T[::-1])):
        means[cells], weights[cells] = probabilities, 1
    # No merge raises a row's greatest mean, so a row is searched only when its last known one leads.
    groups, bounds = np.arange(count), means.max(axis=1, initial=0)
    while bounds.max(initial=0) > THRESHOLD:
        kept = bounds.argmax()
        merged = means[kept].argmax()
        if means[kept, merged] < bounds[kept]:
            bounds[kept] = means[kept, merged]
            continue
        joined = weights[kept] + weights[merged]
        mean = (means[kept] * weights[kept] + means[merged] * weights[merged]) / np.maximum(joined, 1)
        means[kept] = means[:, kept] = mean
        weights[kept] = weights[:, kept] = joined
        means[kept, kept] = means[merged] = means[:, merged] = bounds[merged] = 0
        groups[groups == merged] = kept
    return groups


def cluster_sparsely(similarities: np.ndarray, score: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """`cluster`, without scoring most pairs of many items. `score` gives the probabilities (P,) of pairs (P, 2).

    Each round scores every pair within a group, and each group's first member against those of its nearest groups,
    by the rough `similarities` (N, N). It ends when the groups call for no further pair.
    """
    count = len(similarities)
    groups, probabilities = np.arange(count), np.full((count, count), np.nan)
    while True:
        wanted, firsts = groups[:, None] == groups, np.unique(groups)
        nearest = np.argsort(-similarities[np.ix_(firsts, firsts)], axis=1)[:, : NEIGHBOURS // len(firsts)]
        wanted[firsts[:, None], firsts[nearest]] = True
        missing = np.argwhere(np.tril(wanted | wanted.T, -1) & np.isnan(probabilities))
        if not len(missing):
            return groups
        probabilities[tuple(missing.T)] = score(missing)
        is_scored = ~np.isnan(probabilities)
        groups = cluster(count, np.argwhere(is_scored), probabilities[is_scored])
