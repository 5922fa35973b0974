"""The ranking of scenes that have the second encoder's features. Each stage costs more, and sees fewer photos."""

import math
from bisect import insort
from dataclasses import replace

import numpy as np

from deixis.grounding.calibration import sigmoid
from deixis.index.appearance import appearance_cues
from deixis.index.hit import Hit, hit_of, sort_key, with_confidence
from deixis.index.query import Query
from deixis.index.ranking import answer_in, floor_cues, score_cues, shipped_weights, shortlist_cues, weighted
from deixis.index.request import Request
from deixis.index.shortlist import Photos
from deixis.index.store import Store
from deixis.model import Model

FEWEST_READ = 40  # scenes, each of which costs a tenth of reasoning about it
FEWEST_REASONED = 10  # so that a smaller limit gives the first of the same hits


def fused_hits(model: Model, store: Store, photos: Photos, count: int, query: Query, request: Request) -> list[Hit]:
    """`photos` stand for `count` of them."""
    weights, hits = shipped_weights()[query.kind], list[Hit]()
    floor = float(weighted(weights.floor, floor_cues(query, count)))
    least = None if request.min_confidence is None else 0  # the threshold is for the hits' own confidences

    def confidence(score: float) -> float:
        return float(sigmoid(np.array(score - max(floor, hits[0].score - weights.margin if hits else -math.inf))))

    def can_enter(score: float) -> bool:
        return confidence(score) >= request.least_confidence and (len(hits) < request.limit or score >= hits[-1].score)

    depth = request.shortlist or max(request.depth, FEWEST_READ)
    shortlist = photos.best(weighted(weights.shortlist, shortlist_cues(query, photos)), depth, photos.has_vector)
    places = dict(zip(photos.keys_of(shortlist), shortlist, strict=True))
    for rows in filter(None, store.rows_in_batches(list(places))):
        keys, wanted = sorted(rows), request.shortlist or max(request.limit, FEWEST_REASONED)
        cues = appearance_cues(query, photos, np.array([places[key] for key in keys]), [rows[x].data for x in keys])
        appearances = dict(zip(keys, weighted(weights.appearance, cues).tolist(), strict=True))
        # Without a shortlist of the caller's, the finder stops at enough hits, or after twice as many photos.
        for key in sorted(keys, key=lambda key: -appearances[key])[: 2 * wanted]:
            if not (wanted and can_enter(weights.score["appearance"] * appearances[key])):
                break
            answer = answer_in(model, query, rows[key].data, request.boxes, least)
            score = float(weighted(weights.score, score_cues(appearances[key], answer)))
            insort(hits, hit_of(key, rows[key], answer, score), key=sort_key)
            del hits[request.limit :]
            wanted -= confidence(score) >= request.least_confidence
    return [_with(hit, confidence(hit.score), request) for hit in hits if can_enter(hit.score)]


def _with(hit: Hit, confidence: float, request: Request) -> Hit:
    answer = with_confidence(hit.answer, confidence)
    matches = tuple(match for match in answer.matches if match.confidence >= (request.min_confidence or 0))
    return replace(hit, answer=replace(answer, matches=matches))
