"""The query of a search's first stage: a few vectors, each of which takes its best region (MaxSim).

One vector looks for the subject, one weighs that against the rest of the photo, and one looks for each other thing
that is named. Every vector is a learned mix of cues. "The dog under the table" has the subject's vector favour low
regions and the table's favour high ones, so even this first stage knows something of relations.
"""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from deixis.grounding.expression_encoder import HAS_NOUN, IS_DENIED, IS_PLACE, EncodedExpression
from deixis.index.coarse_descriptor import FOLDER, PARTS, Projection, shipped_projection
from deixis.language.lexicon import DIRECTIONS, MIDDLE

MIXES = FOLDER / "mixes.json"
MAX_ANCHORS = 6
NEAR = {"front", "foreground", "closest", "nearest", "big", "bigger", "biggest", "large", "larger", "largest"}
FAR = {"back", "background", "behind", "farthest", "furthest", "small", "smaller", "smallest"}


@dataclass(frozen=True)
class Cues:
    """Vectors (WIDTH,) by name, in the units of a coarse descriptor's parts."""

    subject: dict[str, np.ndarray]
    anchors: list[dict[str, np.ndarray]]


class CoarseQuery(NamedTuple):
    heads: np.ndarray  # (WIDTH, vectors), the subject's first. A photo's score sums each one's best product
    noun: np.ndarray  # (WIDTH,), which gives the backbone's logit for the subject's noun


def cues(encoded: EncodedExpression, projection: Projection) -> Cues:
    expression, words = encoded.expression, set(encoded.expression.words)

    def logit(text: np.ndarray) -> np.ndarray:
        return _vector(embedding=np.einsum("d,dl->l", text - projection.usual_text, projection.texts), usual_logit=1)

    def of_mention(mention: int) -> dict[str, np.ndarray]:
        return {
            "phrase": logit(encoded.phrases[mention]),
            "noun": logit(encoded.nouns[mention]),
            "colour": _vector(colours=3 * encoded.mention_colours[mention]),
            "size": _vector(size=1),
            "objectness": _vector(objectness=0.5),
            "label_logit": _vector(label_logit=1),
        }

    def beyond(mention: int) -> np.ndarray:
        steps = [step for step in expression.sub_expressions if step.object + 1 == mention]
        return _towards(expression.words[index] for step in steps for index in step.relation)

    kinds = encoded.mention_kinds
    is_anchor = kinds[:, HAS_NOUN] & ~kinds[:, IS_PLACE] & ~kinds[:, IS_DENIED]
    is_anchor[[0, encoded.subject]] = False
    anchors = np.flatnonzero(is_anchor)[:MAX_ANCHORS]
    subject = of_mention(encoded.subject) | {
        "whole": logit(encoded.phrases[0]),
        "any_colour": _vector(colours=3 * encoded.mention_colours[0]),
        "direction": _towards(words),
        "middle": _vector(off_centre=-4 * bool(words & MIDDLE)),
        "near": _vector(size=bool(words & NEAR) - bool(words & FAR)),
    }
    share = 1 / np.sqrt(max(len(anchors), 1))
    others = (of_mention(mention) | {"direction": -beyond(mention)} for mention in anchors)
    return Cues(subject, [{name: share * vector for name, vector in each.items()} for each in others])


def coarse_query(encoded: EncodedExpression) -> CoarseQuery:
    found, mixes = cues(encoded, shipped_projection()), _mixes()
    heads = [(mixes["subject"], found.subject), (mixes["rest"], found.subject)]
    heads += [(mixes["anchor"], anchor) for anchor in found.anchors]
    vectors = [sum(weight * cue[name] for name, weight in mix.items()) for mix, cue in heads]
    return CoarseQuery(np.column_stack(vectors), found.subject["noun"])


def example_query(embedding: np.ndarray) -> np.ndarray:
    """(WIDTH, 1), which looks for a region like the one with this embedding."""
    projected = np.einsum("d,dl->l", embedding, shipped_projection().regions)
    return _vector(embedding=projected / np.linalg.norm(projected))[:, None]


@cache
def _mixes() -> dict[str, dict[str, float]]:
    return json.loads(MIXES.read_bytes())


def _towards(words: Iterable[str]) -> np.ndarray:
    return _vector(centre=4 * np.sum([(0, 0), *{DIRECTIONS[word] for word in words if word in DIRECTIONS}], axis=0))


def _vector(**parts: np.ndarray | float) -> np.ndarray:
    return np.concatenate([np.broadcast_to(parts.get(name, 0), width) for name, (width, _) in PARTS.items()])
