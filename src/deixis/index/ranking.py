"""How well a photo fits a text: a weighted sum of what both encoders and the finder say."""

import json
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from deixis.answer import Answer
from deixis.encoders.siglip2.spec import PHOTO_VECTOR, REGION_VECTOR
from deixis.grounding.decision import decide
from deixis.index.coarse_descriptor import FOLDER
from deixis.index.fast_ranking import presence_logit
from deixis.index.hit import unreasoned, whole_photo
from deixis.index.query import Query, QueryKind
from deixis.index.shortlist import Photos
from deixis.index.vocabulary import WORDS, shipped_vocabulary
from deixis.model import Model
from deixis.vision.scene import Scene

WEIGHTS = FOLDER / "ranking.json"
SCALE = 100  # about SigLIP 2's own, from a cosine to a logit
FEWEST_PHOTOS = 20  # that the floor was fitted for

Cues = dict[str, float]


@dataclass(frozen=True)
class Weights:
    """Of one kind of query."""

    shortlist: Cues
    """Of `shortlist_cues`."""
    score: Cues
    """Of `score_cues`. A score is in log odds."""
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
    return cues if query.coarse is None else cues | {"coarse": photos.coarse_scores(query.coarse)}


def floor_cues(photos: int) -> Cues:
    """The more photos, the better the best lookalike among them: the largest of n draws grows like this."""
    return {"constant": 1, "photos": math.sqrt(math.log(max(photos, FEWEST_PHOTOS)))}


def score_cues(query: Query, found: Iterable[Answer], coarse_scores: Iterable[float]) -> list[Cues]:
    """For each of `answers`."""
    vocabulary = shipped_vocabulary()
    of_text = {"usual_photo": SCALE * float(vocabulary.usual_photo @ query.vector)}
    if query.kind == QueryKind.SCENE:
        of_text["everydayness"] = 10 * vocabulary.everydayness(query.vector)
    if query.encoded is None:
        return [_appearance(query, answer.scene, None) | of_text for answer in found]
    return [
        _appearance(query, answer.scene, answer.matches[0].index)
        | {"coarse": coarse_score, "presence": presence_logit(answer)}
        | of_text
        for answer, coarse_score in zip(found, coarse_scores, strict=True)
    ]


def answers(
    model: Model, query: Query, scenes: list[Scene], boxes: int | None = 1, least: float | None = None
) -> list[Answer]:
    """The photo may fit although `find` doubts it, so each has a match: if need be, its closest box."""
    if query.encoded is None:
        return [unreasoned(scene, query.text, [whole_photo(scene)]) for scene in scenes]
    outputs = model.reason_across(scenes, [query.encoded.expression])
    found = (decide(output, boxes, least) for _, [output] in outputs)
    return [answer if answer or not answer.closest else replace(answer, matches=(answer.closest,)) for answer in found]


def _appearance(query: Query, scene: Scene, region: int | None) -> Cues:
    """SigLIP 2's logits for the query and for its rivals together. Without a region, the best one counts."""
    regions = scene.regions[REGION_VECTOR].astype(np.float32)
    logits = SCALE * np.einsum("rd,d->r", regions, query.vector)
    region = int(logits.argmax()) if region is None else region
    photo = scene.features[PHOTO_VECTOR][0].astype(np.float32)
    others = SCALE * np.einsum("nd,vd->vn", shipped_vocabulary().texts, np.array([photo, regions[region]]))
    others = np.where(query.rivals, others, -np.inf)
    photo_words, region_words = np.logaddexp.reduce(others[:, :WORDS], axis=1).tolist()
    return {
        "photo": SCALE * float(photo @ query.vector),
        "photo_words": photo_words,
        "photo_captions": float(np.logaddexp.reduce(others[0, WORDS:])),
        "region": float(logits[region]),
        "region_words": region_words,
        "best_region": float(logits.max()),
    }
