"""Search: shortlist by the coarse descriptors, then rerank the shortlist's scenes with the finder."""

import math
from collections.abc import Iterator
from functools import partial
from numbers import Integral
from pathlib import Path

import numpy as np

from deixis.answer import Answer
from deixis.encoders.owlvit.spec import EMBEDDING, LOGIT_SCALING
from deixis.encoders.owlvit.vision_tower import logits
from deixis.errors import DeixisError, check_threshold
from deixis.grounding.decision import decide
from deixis.grounding.expression_encoder import EncodedExpression
from deixis.index.coarse_query import coarse_query
from deixis.index.hit import Hit, read_picture
from deixis.index.shortlist import Shortlist
from deixis.index.store import Store
from deixis.language import Expression
from deixis.model import Model

MAX_LIMIT = 10_000
FINDER_WEIGHT = 0.5
MAX_LOGIT = 6  # the logit of presence counts up to here, so the coarse score bounds the score
ROUND_SCENES = 64
# A caller's threshold may pass few photos, so the search then goes deeper while it has too few.
MAX_DEPTH_FACTOR = 16


def score(coarse_score: float, answer: Answer, encoded: EncodedExpression) -> float:
    """What photos are ranked by: the coarse score, the odds that the thing is there, and if it is something else."""
    presence = min(max(answer.trace.presence, 1e-9), 1 - 1e-9)
    odds = min(math.log(presence / (1 - presence)), MAX_LOGIT)
    return coarse_score + FINDER_WEIGHT * (odds - _label_margin(answer, encoded))


def min_score(scenes: int) -> float:
    """The more photos, the better the best lookalike among them: the largest of n draws grows like this."""
    return 3.4 * math.sqrt(math.log(max(scenes, 1)))


def check_search(limit: int, min_confidence: float | None, shortlist: int | None) -> None:
    check_threshold("min_confidence", min_confidence)
    if not (isinstance(limit, Integral) and 1 <= limit <= MAX_LIMIT):
        raise DeixisError(f"limit is {limit!r}; give a whole number from 1 to {MAX_LIMIT}, or label the folder.")
    if shortlist is not None and not (isinstance(shortlist, Integral) and shortlist >= limit):
        raise DeixisError(f"shortlist is {shortlist!r}; give a whole number from the limit, {limit}, or leave it out.")


class Searcher:
    def __init__(self, store: Store, model: Model) -> None:
        self._store, self._model = store, model
        self.shortlist = Shortlist(store, model.runtime)

    def search(
        self, expression: Expression, limit: int, min_confidence: float | None, shortlist: int | None, all_boxes: bool
    ) -> list[Hit]:
        [encoded] = self._model.expression_encoder.encode([expression])
        usual = shortlist or limit + max(limit, 14)
        deepest = usual if shortlist or min_confidence is None else MAX_DEPTH_FACTOR * usual
        keys, coarse_scores, scenes = self.shortlist.best(coarse_query(encoded), deepest)

        hits: list[Hit] = []
        floor = min_score(scenes) if min_confidence is None else -math.inf
        for start, end in _rounds(usual, len(keys)):
            if len(hits) == limit and start >= usual:
                break
            to_beat = hits[-1].score if len(hits) == limit else floor
            contenders = {
                key: coarse_score
                for key, coarse_score in zip(keys[start:end], coarse_scores[start:end].tolist(), strict=True)
                if coarse_score + FINDER_WEIGHT * MAX_LOGIT >= to_beat
            }
            if not contenders:
                break
            rows = self._store.rows(list(contenders))
            outputs = self._model.reason_across([row.data for row in rows.values()], [expression])
            for (key, row), (_, [output]) in zip(rows.items(), outputs, strict=True):
                answer = decide(output, None if all_boxes else 1, min_confidence)
                if answer and (points := score(contenders[key], answer, encoded)) >= floor:
                    picture = partial(read_picture, row.file, row.frame)
                    hits.append(Hit(Path(row.file.path), row.frame, row.seconds, answer, points, key, picture))
            hits = sorted(hits, key=lambda hit: (-hit.score, hit.path, hit.frame or 0))[:limit]
        return hits


def _rounds(usual: int, count: int) -> Iterator[tuple[int, int]]:
    starts = [*range(0, min(usual, count), ROUND_SCENES), *range(usual, count, ROUND_SCENES)]
    return zip(starts, [*starts[1:], count], strict=False)


def _label_margin(answer: Answer, encoded: EncodedExpression) -> float:
    """How much better, in logits, some other noun suits the chosen region: a red suitcase is no "red bus"."""
    region = answer.closest.index if answer.closest else None
    if region is None or not encoded.expression.noun(encoded.expression.subject):
        return 0
    regions = answer.scene.regions
    cosine = regions[EMBEDDING][[region]].astype(np.float32) @ encoded.nouns[encoded.subject][:, None]
    return max(float(regions.label_logit[region] - logits(cosine, regions[LOGIT_SCALING][[region]])[0, 0]), 0)
