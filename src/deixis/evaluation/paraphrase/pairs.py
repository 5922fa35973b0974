"""Puts the benchmark's pairs to the model and its comparisons, through the path that users run."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from deixis.datasets import Example
from deixis.datasets.entities.pairs import distinct_forms, referents, scored_pairs, word_overlap
from deixis.errors import DeixisError
from deixis.evaluation.outcomes import Outcome, truth_in
from deixis.evaluation.paraphrase.mentions import phrase_of, scenes_of
from deixis.model import Model
from deixis.paraphrase.clustering import cluster
from deixis.paraphrase.weights import VARIANTS
from deixis.paraphrase.word_features import all_pairs
from deixis.progress import track
from deixis.vision.scene import Scene

WORD_OVERLAP, PHRASE_ONLY, GATED = "word overlap", "phrase only", "gated"
WITH_CAPTIONS = ", with captions"
NAMES = {"visual": "visual only", "ungated": "fusion without gates", "gated": GATED}


@dataclass(frozen=True)
class Trials:
    """A split's scored pairs, as arrays with one row for each."""

    photo: np.ndarray
    same: np.ndarray
    iou: np.ndarray
    """The mean IoU of the two phrases' boxes with their true ones; NaN without a photo."""
    scores: dict[str, np.ndarray]
    rand_indices: dict[str, list[float]]
    """For each method that gives probabilities, the adjusted Rand index of each photo's clustering."""


def run_without_photos(model: Model, photos: Sequence[Sequence[Example]]) -> Trials:
    return _joined(_try_photo(model, mentions, None) for mentions in track(photos, "Comparing words"))


def run_with_photos(model: Model, photos: Sequence[Sequence[Example]]) -> Trials:
    seen = track(scenes_of(model, photos), "Comparing in photos", len(photos))
    return _joined(_try_photo(model, mentions, scene) for mentions, scene in seen)


def adjusted_rand_index(first: np.ndarray, second: np.ndarray) -> float:
    """Of two labellings of the same items, by counting pairs."""
    pairs = all_pairs(len(first)).T
    in_first, in_second = np.equal(*first[pairs]), np.equal(*second[pairs])
    if (in_first == in_second).all():
        return 1.0
    by_chance = in_first.sum() * in_second.mean()
    return float(((in_first & in_second).sum() - by_chance) / ((in_first.sum() + in_second.sum()) / 2 - by_chance))


def _try_photo(model: Model, mentions: Sequence[Example], scene: Scene | None) -> Trials | None:
    pairs, named, clustered = scored_pairs(mentions), referents(mentions), np.array(distinct_forms(mentions))
    if not len(pairs):
        return None
    to_cluster = all_pairs(len(clustered))
    asked = np.concatenate([pairs, clustered[to_cluster]])
    views = {suffix: [phrase_of(each, bool(suffix)) for each in mentions] for suffix in ("", WITH_CAPTIONS)}
    sighted = model.ground_phrases(scene, [*views[""], *views[WITH_CAPTIONS]]) if scene is not None else {}

    probabilities, ious = {}, np.full(len(mentions), np.nan)
    for suffix, phrases in views.items():
        probabilities[PHRASE_ONLY + suffix] = model.paraphrase_scorer.by_words(phrases, asked)
        if scene is not None:
            groundings = [sighted[phrase] for phrase in phrases]
            for variant in VARIANTS:
                probabilities[NAMES[variant] + suffix] = model.paraphrase_scorer.in_scene(
                    scene, phrases, groundings, asked, variant
                )[0]
    if scene is not None:
        chosen = [sighted[phrase].closest for phrase in views[""]]
        ious[:] = [
            Outcome(each, truth_in(scene, each), chosen=box).iou for each, box in zip(mentions, chosen, strict=True)
        ]

    overlaps = np.array([word_overlap(mentions[first].text, mentions[second].text) for first, second in pairs])
    return Trials(
        photo=np.full(len(pairs), mentions[0].image_id),
        same=np.equal(*named[pairs.T]),
        iou=ious[pairs].mean(axis=1),
        scores={WORD_OVERLAP: overlaps} | {name: each[: len(pairs)] for name, each in probabilities.items()},
        rand_indices={
            name: [adjusted_rand_index(named[clustered], cluster(len(clustered), to_cluster, each[len(pairs) :]))]
            for name, each in probabilities.items()
        },
    )


def _joined(photos: Iterable[Trials | None]) -> Trials:
    parts = [each for each in photos if each]
    if not parts:
        raise DeixisError("the split has no pair to score; it needs a photo whose captions name things differently.")
    return Trials(
        photo=np.concatenate([each.photo for each in parts]),
        same=np.concatenate([each.same for each in parts]),
        iou=np.concatenate([each.iou for each in parts]),
        scores={name: np.concatenate([each.scores[name] for each in parts]) for name in parts[0].scores},
        rand_indices={name: [each.rand_indices[name][0] for each in parts] for name in parts[0].rand_indices},
    )
