"""Search: shortlist by a glance at every sketch, then reason over the shortlist's scenes."""

import math
from collections.abc import Iterator
from functools import partial
from numbers import Integral

import numpy as np

from deixis.answer import Answer
from deixis.encoders.owlvit.spec import EMBEDDING, LOGIT_SCALING
from deixis.encoders.owlvit.vision_tower import logits
from deixis.errors import DeixisError
from deixis.grounding.expression_encoder import EncodedExpression
from deixis.index.coarse_query import coarse_query
from deixis.index.hit import Hit
from deixis.index.shortlist import Shortlist
from deixis.index.store import Store
from deixis.language import parse
from deixis.model import Model

MAX_LIMIT = 10_000
REASONING_WEIGHT = 0.5
SUREST = 6  # the logit of presence counts up to here, so a glance bounds the score
ROUND_SCENES = 64
# A caller's threshold may pass few photos, so the search then goes deeper while it has too few.
DEEPER = 16


def score(coarse_score: float, answer: Answer, encoded: EncodedExpression) -> float:
    """What photos are ranked by: the glance, the odds that the thing is there, and whether it is something else."""
    presence = min(max(answer.trace.presence, 1e-9), 1 - 1e-9)
    odds = min(math.log(presence / (1 - presence)), SUREST)
    return coarse_score + REASONING_WEIGHT * (odds - _misnaming(answer, encoded))


def least_score(scenes: int) -> float:
    """The more photos, the better the best lookalike among them: the largest of n draws grows like this."""
    return 3.4 * math.sqrt(math.log(max(scenes, 1)))


def check_search(text: str, limit: int, shortlist: int | None) -> None:
    parse(text)
    if not (isinstance(limit, Integral) and 1 <= limit <= MAX_LIMIT):
        raise DeixisError(f"limit is {limit!r}; give a whole number from 1 to {MAX_LIMIT}, or label the folder.")
    if shortlist is not None and not (isinstance(shortlist, Integral) and shortlist >= limit):
        raise DeixisError(f"shortlist is {shortlist!r}; give a whole number from the limit, {limit}, or leave it out.")


class Searcher:
    def __init__(self, store: Store, model: Model) -> None:
        self._store, self._model = store, model
        self.shortlist = Shortlist(store, model.runtime)

    def search(
        self, text: str, limit: int, min_confidence: float | None, shortlist: int | None, all_boxes: bool
    ) -> list[Hit]:
        find = partial(self._model.find_across, limit=None if all_boxes else 1, min_confidence=min_confidence)
        find((), [text])  # refuses a bad threshold, even if no scene gets as far as reasoning
        [encoded] = self._model.expression_encoder.encode([parse(text)])
        usual = shortlist or limit + max(limit, 14)
        deepest = usual if shortlist or min_confidence is None else DEEPER * usual
        keys, coarse_scores, scenes = self.shortlist.best(coarse_query(encoded), deepest)

        hits: list[Hit] = []
        floor = least_score(scenes) if min_confidence is None else -math.inf
        for start, end in _rounds(usual, len(keys)):
            if len(hits) == limit and start >= usual:
                break
            to_beat = hits[-1].score if len(hits) == limit else floor
            hopeful = {
                key: coarse_score
                for key, coarse_score in zip(keys[start:end], coarse_scores[start:end].tolist(), strict=True)
                if coarse_score + REASONING_WEIGHT * SUREST >= to_beat
            }
            if not hopeful:
                break
            rows = self._store.rows(list(hopeful)).values()
            for row, [answer] in zip(rows, find([row.scene for row in rows], [text]), strict=True):
                if answer and (points := score(hopeful[row.key], answer, encoded)) >= floor:
                    source = row.source
                    hits.append(Hit(source.path, row.frame, row.seconds, answer, points, row.key, source.picture))
            hits = sorted(hits, key=lambda hit: (-hit.score, hit.path, hit.frame or 0))[:limit]
        return hits


def _rounds(usual: int, count: int) -> Iterator[tuple[int, int]]:
    starts = [*range(0, min(usual, count), ROUND_SCENES), *range(usual, count, ROUND_SCENES)]
    return zip(starts, [*starts[1:], count], strict=False)


def _misnaming(answer: Answer, encoded: EncodedExpression) -> float:
    """How much better, in logits, some other noun suits the chosen region: a red suitcase is no "red bus"."""
    region = answer.closest.index if answer.closest else None
    if region is None or not encoded.expression.noun(encoded.expression.subject):
        return 0
    regions = answer.scene.regions
    cosine = regions[EMBEDDING][[region]].astype(np.float32) @ encoded.nouns[encoded.subject][:, None]
    return max(float(regions.label_logit[region] - logits(cosine, regions[LOGIT_SCALING][[region]])[0, 0]), 0)
