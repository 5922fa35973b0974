"""Scores the benchmark's pairs with the model and its baselines, through the path that users run."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import repeat

import numpy as np

from deixis.datasets import Example
from deixis.datasets.entities.pairs import distinct_forms, referents, scored_pairs, word_overlap
from deixis.errors import DeixisError
from deixis.evaluation.outcomes import Outcome, truth_in
from deixis.model import Model
from deixis.paraphrase.clustering import cluster
from deixis.paraphrase.phrases import Phrase, on_its_own, within
from deixis.paraphrase.word_features import all_pairs
from deixis.progress import track
from deixis.vision.scene import Scene
from deixis.vision.scene_cache import StoredScene

WORD_OVERLAP, PHRASE_ONLY, GATED = "word overlap", "phrase only", "gated"
WITH_CAPTIONS = ", with captions"
NAMES = {"visual": "visual only", "ungated": "fusion without gates", "gated": GATED}
UNREADABLE = "something"


@dataclass(frozen=True)
class ScoredPairs:
    """A split's scored pairs, as arrays with one row for each."""

    photo: np.ndarray
    same: np.ndarray
    iou: np.ndarray
    """The mean IoU of the two phrases' boxes with their true ones; NaN without a photo."""
    scores: dict[str, np.ndarray]
    rand_indices: dict[str, list[float]]
    """For each method that gives probabilities, the adjusted Rand index of each photo's clustering."""


def score_pairs(model: Model, photos: Sequence[Sequence[Example]], with_photos: bool) -> ScoredPairs:
    inputs = scenes_of(model, photos) if with_photos else zip(photos, repeat(None))
    scored = (_score_photo(model, *each) for each in track(inputs, "Comparing phrases", len(photos)))
    if not (parts := list(filter(None, scored))):
        raise DeixisError("the split has no pair to score; it needs a photo whose captions name things differently.")
    return ScoredPairs(
        photo=np.concatenate([each.photo for each in parts]),
        same=np.concatenate([each.same for each in parts]),
        iou=np.concatenate([each.iou for each in parts]),
        scores={name: np.concatenate([each.scores[name] for each in parts]) for name in parts[0].scores},
        rand_indices={name: [each.rand_indices[name][0] for each in parts] for name in parts[0].rand_indices},
    )


def adjusted_rand_index(first: np.ndarray, second: np.ndarray) -> float:
    """Of two labellings of the same items, by counting pairs. The core install has no scikit-learn."""
    pairs = all_pairs(len(first)).T
    in_first, in_second = np.equal(*first[pairs]), np.equal(*second[pairs])
    if (in_first == in_second).all():
        return 1.0
    by_chance = in_first.sum() * in_second.mean()
    return float(((in_first & in_second).sum() - by_chance) / ((in_first.sum() + in_second.sum()) / 2 - by_chance))


def _score_photo(model: Model, mentions: Sequence[Example], scene: Scene | None) -> ScoredPairs | None:
    pairs, named, clustered = scored_pairs(mentions), referents(mentions), np.array(distinct_forms(mentions))
    if not len(pairs):
        return None
    to_cluster = all_pairs(len(clustered))
    scored = np.concatenate([pairs, clustered[to_cluster]])
    views = {suffix: [phrase_of(each, bool(suffix)) for each in mentions] for suffix in ("", WITH_CAPTIONS)}
    groundings = model.ground_phrases(scene, [*views[""], *views[WITH_CAPTIONS]]) if scene is not None else {}

    scorer, probabilities, ious = model.paraphrase_scorer, {}, np.full(len(mentions), np.nan)
    for suffix, phrases in views.items():
        probabilities[PHRASE_ONLY + suffix] = scorer.score_text(phrases, scored)
        if scene is not None:
            for variant in scorer.weights.variants():
                probabilities[NAMES[variant] + suffix], _ = scorer.score(scene, phrases, groundings, scored, variant)
    if scene is not None:
        chosen = [groundings[phrase].closest for phrase in views[""]]
        ious[:] = [
            Outcome(each, truth_in(scene, each), chosen=box).iou for each, box in zip(mentions, chosen, strict=True)
        ]

    overlaps = np.array([word_overlap(mentions[first].text, mentions[second].text) for first, second in pairs])
    return ScoredPairs(
        photo=np.full(len(pairs), mentions[0].image_id),
        same=np.equal(*named[pairs.T]),
        iou=ious[pairs].mean(axis=1),
        scores={WORD_OVERLAP: overlaps} | {name: each[: len(pairs)] for name, each in probabilities.items()},
        rand_indices={
            name: [adjusted_rand_index(named[clustered], cluster(len(clustered), to_cluster, each[len(pairs) :]))]
            for name, each in probabilities.items()
        },
    )


def phrase_of(mention: Example, in_caption: bool) -> Phrase:
    """A mention that the parser refuses, such as a bare number, stays in the pairs as "something"."""
    if in_caption and mention.caption and mention.span:
        with suppress(DeixisError):
            return within(mention.text, mention.caption, near=mention.span[0])
    return _on_its_own(mention.text)


def scenes_of(model: Model, photos: Sequence[Sequence[Example]]) -> Iterator[tuple[Sequence[Example], Scene]]:
    """Each photo's mentions with its scene, one scene in memory at a time."""
    for mentions in photos:
        assert mentions[0].image is not None
        yield mentions, StoredScene(model.eye, mentions[0].image)()


@lru_cache(100_000)
def _on_its_own(text: str) -> Phrase:
    try:
        return on_its_own(text)
    except DeixisError:
        return on_its_own(UNREADABLE)
