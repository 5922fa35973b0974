"""How well a photo fits a text. Each stage of a search gives a weighted sum of its cues."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from deixis.answer import Answer
from deixis.grounding.decision import decide
from deixis.index.coarse_descriptor import FOLDER
from deixis.index.fast_ranking import MAX_LOGIT, presence_logit
from deixis.index.hit import unreasoned, whole_photo
from deixis.index.query import Query, QueryKind
from deixis.index.shortlist import SCALE, Photos
from deixis.index.vocabulary import shipped_vocabulary
from deixis.model import Model
from deixis.vision.scene import Scene

WEIGHTS = FOLDER / "ranking.json"
FEWEST_PHOTOS = 20  # that the floor was fitted for
VAGUE_WITHIN = 0.47  # this distance of the usual word

Cues = dict[str, float]


@dataclass(frozen=True)
class Weights:
    """Of one kind of query."""

    shortlist: Cues
    """Of `shortlist_cues`."""
    appearance: Cues
    """Of `appearance_cues`."""
    score: Cues
    """Of `score_cues`. A score is in log odds, and none of its weights is negative."""
    floor: Cues
    """Of `floor_cues`. A photo at the floor is as likely to fit as not."""
    margin: float
    """How far below the best photo the matches end."""


@cache
def shipped_weights() -> dict[QueryKind, Weights]:
    return {QueryKind(kind): Weights(**each) for kind, each in json.loads(WEIGHTS.read_bytes()).items()}


def weighted(weights: Cues, cues: Mapping[str, float | np.ndarray]) -> np.ndarray:
    return np.sum([weight * cues[name] for name, weight in weights.items()], axis=0)


def shortlist_cues(query: Query, photos: Photos) -> dict[str, np.ndarray]:
    """For every photo."""
    cues = {
        "photo": SCALE * photos.photo_scores(query.vector),
        "usual_caption": SCALE * photos.usual_caption_scores,
    }
    return cues if query.coarse is None else cues | {"coarse": photos.coarse_scores(query.coarse.heads)}


def score_cues(appearance: float, answer: Answer) -> Cues:
    """The finder can only lower a score, so `appearance` alone bounds it."""
    return {"appearance": appearance, "presence": presence_logit(answer) - MAX_LOGIT}


def floor_cues(query: Query, photos: int) -> Cues:
    """A vague or everyday text fits with lower logits. A rare one is asked no more than any specific text."""
    vocabulary = shipped_vocabulary()
    return {
        "constant": 1,
        # The more photos, the better the best lookalike among them: the largest of n draws grows like this.
        "photos": math.sqrt(math.log(max(photos, FEWEST_PHOTOS))),
        "usual_photo": max(SCALE * float(vocabulary.usual_photo @ query.vector), 0),
        "everydayness": 10 * vocabulary.everydayness(query.vector),
        "vagueness": 10 * max(VAGUE_WITHIN - float(np.linalg.norm(query.vector - vocabulary.usual_word)), 0),
        "foreign": float(query.is_foreign),
    }


def answer_in(model: Model, query: Query, scene: Scene, boxes: int | None = 1, least: float | None = None) -> Answer:
    """The photo may fit although `find` doubts it, so there is always a match: if need be, the closest box."""
    if query.expression is None:
        return unreasoned(scene, query.text, [whole_photo(scene)])
    answer = decide(model.reason(scene, [query.expression])[0], boxes, least)
    return answer if answer or not answer.closest else replace(answer, matches=(answer.closest,))
