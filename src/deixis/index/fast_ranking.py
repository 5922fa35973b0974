"""The ranking of scenes that lack the second encoder's features: by the coarse descriptors, then by the finder."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from deixis.answer import Answer
from deixis.encoders.owlvit.spec import EMBEDDING, LOGIT_SCALING
from deixis.encoders.owlvit.vision_tower import logits
from deixis.grounding.decision import decide
from deixis.grounding.expression_encoder import EncodedExpression
from deixis.index.coarse_query import coarse_query
from deixis.index.hit import Hit, best_first, hit_of, with_confidence
from deixis.index.request import Request
from deixis.index.shortlist import Photos
from deixis.index.store import Store
from deixis.language import Expression
from deixis.model import Model

FINDER_WEIGHT = 0.5
MAX_LOGIT = 6  # the logit of presence counts up to here, so the coarse score bounds the score
ROUND_SCENES = 64
# A caller's threshold may pass few photos, so the search then goes deeper while it has too few.
MAX_DEPTH_FACTOR = 16


def presence_logit(answer: Answer) -> float:
    presence = min(max(answer.trace.presence, 1e-9), 1 - 1e-9)
    return min(math.log(presence / (1 - presence)), MAX_LOGIT)


def _label_margin(answer: Answer, encoded: EncodedExpression) -> float:
    """How much better, in logits, some other noun suits the chosen region: a red suitcase is no "red bus"."""
    region = answer.closest.index if answer.closest else None
    if region is None or not encoded.expression.noun(encoded.expression.subject):
        return 0
    regions = answer.scene.regions
    cosine = regions[EMBEDDING][[region]].astype(np.float32) @ encoded.nouns[encoded.subject][:, None]
    return max(float(regions.label_logit[region] - logits(cosine, regions[LOGIT_SCALING][[region]])[0, 0]), 0)


def score(coarse_score: float, answer: Answer, encoded: EncodedExpression) -> float:
    """What photos are ranked by: the coarse score, the odds that the thing is there, and if it is something else."""
    return coarse_score + FINDER_WEIGHT * (presence_logit(answer) - _label_margin(answer, encoded))


def min_score(scenes: int) -> float:
    """The more photos, the better the best lookalike among them: the largest of n draws grows like this."""
    return 3.4 * math.sqrt(math.log(max(scenes, 1)))


def fast_hits(
    model: Model, store: Store, photos: Photos, among: np.ndarray, expression: Expression, request: Request
) -> list[Hit]:
    [encoded] = model.expression_encoder.encode([expression])
    limit, min_confidence, usual = request.limit, request.min_confidence, request.depth
    coarse_scores = photos.coarse_scores(coarse_query(encoded).heads)
    deepest = usual if request.shortlist or min_confidence is None else MAX_DEPTH_FACTOR * usual
    shortlist = photos.best(coarse_scores, deepest, among)

    hits: list[Hit] = []
    floor = min_score(len(photos.keys)) if min_confidence is None else -math.inf
    for start, end in _rounds(usual, len(shortlist)):
        if len(hits) == limit and start >= usual:
            break
        to_beat = hits[-1].score if len(hits) == limit else floor
        contenders = {
            photos.keys[row].decode(): float(coarse_scores[row])
            for row in shortlist[start:end]
            if coarse_scores[row] + FINDER_WEIGHT * MAX_LOGIT >= to_beat
        }
        if not contenders:
            break
        rows = store.rows(list(contenders))
        outputs = model.reason_across([row.data for row in rows.values()], [expression])
        for (key, row), (_, [output]) in zip(rows.items(), outputs, strict=True):
            answer = decide(output, request.boxes, min_confidence)
            if answer and (points := score(contenders[key], answer, encoded)) >= floor:
                hits.append(hit_of(key, row, answer, points))
        hits = best_first(hits)[:limit]
    # The finder's confidence speaks of one box, so a hit claims no more than those above it.
    falling = np.minimum.accumulate([hit.confidence for hit in hits]).tolist()
    return [replace(hit, answer=with_confidence(hit.answer, most)) for hit, most in zip(hits, falling, strict=True)]


def _rounds(usual: int, count: int) -> Iterator[tuple[int, int]]:
    starts = [*range(0, min(usual, count), ROUND_SCENES), *range(usual, count, ROUND_SCENES)]
    return zip(starts, [*starts[1:], count], strict=False)
