"""What a search asks for, and which kind of question that is."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from deixis.index.coarse_query import FAR, NEAR, CoarseQuery, coarse_query
from deixis.index.vocabulary import SCENES, THINGS, shipped_vocabulary
from deixis.language import Expression, NotEnglishError, parse
from deixis.language.lexicon import COLOURS, DIRECTIONS, FRAMES, MIDDLE
from deixis.language.parts import appearance_of, with_article
from deixis.language.plurals import singular_of
from deixis.language.vocabulary import is_english
from deixis.language.word_classes import Kind, kind_of
from deixis.model import Model

SENTENCE_WORDS, NARRATED_WORDS = 9, 6
CAPTION_WORDS, FOREIGN_CAPTION_WORDS = 6, 4
# A text of the vocabulary that is more like the query is no rival to it. Scenes overlap more than things do.
SYNONYM_LIKENESS, RELATED_SCENE_LIKENESS = 0.6, 0.45
_THINGS = {singular_of(thing) for thing in THINGS}
_PHOTOS = FRAMES - {"frame"}
_SIDES = {"left", "right", "leftmost", "rightmost", "top", "bottom", *MIDDLE}
_SINGLING_OUT = {*DIRECTIONS, *MIDDLE, *NEAR, *FAR}


class QueryKind(StrEnum):
    """Each has its own weights."""

    NAME = "name"  # "a penguin", "people eating"
    DESCRIPTION = "description"  # "the dog under the table"
    SENTENCE = "sentence"  # a long one, or "a boy jumps into a pool"
    SCENE = "scene"  # "birthday party", or a few words of another language
    CAPTION = "caption"  # more words of either, or "a blurry photo"


@dataclass(frozen=True, eq=False)
class Query:
    text: str
    kind: QueryKind
    vector: np.ndarray  # (768,), of SigLIP 2
    rivals: np.ndarray  # for each text of the vocabulary, whether it says something else
    is_foreign: bool = False
    expression: Expression | None = None  # unless the whole photo is meant, as for the next
    coarse: CoarseQuery | None = None

    @property
    def singles_out(self) -> bool:
        """Whether it tells one thing from others of its kind by place or size."""
        return self.expression is not None and not _SINGLING_OUT.isdisjoint(self.expression.words)


def english(text: str) -> Expression | None:
    """None for a text in another language."""
    try:
        return parse(text)
    except NotEnglishError:
        return None


def text_query(model: Model, text: str, expression: Expression | None) -> Query:
    embed, vocabulary = model.verifier.encoder.caption, shipped_vocabulary()
    expression = expression if expression and _is_mostly_english(expression) else None
    # SigLIP 2 reads "without a hat" as "with a hat".
    caption = appearance_of(expression) if expression and expression.denied_words() else " ".join(text.lower().split())
    is_style = expression is not None and _names_a_style(expression)
    if expression and not (is_style or _names_a_scene(expression, embed)):
        vector = embed(with_article(caption) if caption == expression.noun(expression.subject) else caption)
        [encoded] = model.expression_encoder.encode([expression])
        rivals = vocabulary.likeness(vector) < SYNONYM_LIKENESS
        return Query(text, _kind_of(expression), vector, rivals, expression=expression, coarse=coarse_query(encoded))
    vector, is_foreign = embed(caption), expression is None
    rivals = vocabulary.likeness(vector) < RELATED_SCENE_LIKENESS
    if is_style or len(text.split()) >= (FOREIGN_CAPTION_WORDS if is_foreign else CAPTION_WORDS):
        vector = vocabulary.less_foreign(vector) if is_foreign else vector
        return Query(text, QueryKind.CAPTION, vector, rivals, is_foreign)
    vector = vector + embed(f"a photo of {caption}")  # a bare word ranks better, and this tells better if it is there
    return Query(text, QueryKind.SCENE, vector / np.linalg.norm(vector), rivals, is_foreign)


def _is_mostly_english(expression: Expression) -> bool:
    """`parse` refuses only what it is sure of, and the finder would add noise to the rest."""
    words = [word for at, word in enumerate(expression.words) if word.isalpha() and at not in expression.quoted]
    return 2 * sum(map(is_english, words)) >= len(words)


def _names_a_style(expression: Expression) -> bool:
    """As "a blurry photo" does, but not "the photo on the wall"."""
    is_plain = len(expression.chunks) == 1 and _SIDES.isdisjoint(expression.words)
    return is_plain and singular_of(expression.noun(expression.subject)) in _PHOTOS


def _names_a_scene(expression: Expression, embed: Callable[[str], np.ndarray]) -> bool:
    noun, words = expression.noun(expression.subject), expression.words
    if " ".join(words) in SCENES:
        return True
    is_scene = noun in SCENES or singular_of(noun) in SCENES
    if is_scene or not _SINGLING_OUT.isdisjoint(words):
        return is_scene and _SIDES.isdisjoint(words)  # "a big party", but not "the bar on the left"
    if not noun and len(words) == 1 and kind_of(words[0]) == Kind.PARTICIPLE:  # "housewarming"
        return True
    if not noun:
        return (
            words[0] in ("at", "in", "on", "during") and expression.nouns[-1] in SCENES and len(expression.chunks) < 3
        )
    if singular_of(noun) in _THINGS or kind_of(noun.split()[-1]) in (Kind.PERSON, Kind.ANIMAL, Kind.CLOTHING):
        return False
    return shipped_vocabulary().is_nearest_to_a_scene(embed(with_article(singular_of(noun))))


def _kind_of(expression: Expression) -> QueryKind:
    words = expression.words
    is_narrated = (words[0] in ("a", "an") or expression.plural) and _SINGLING_OUT.isdisjoint(words)
    if len(words) >= (NARRATED_WORDS if is_narrated else SENTENCE_WORDS):
        return QueryKind.SENTENCE
    modifiers = set(words).difference(expression.noun(expression.subject).split())
    is_plain = len(expression.chunks) == 1 and modifiers.isdisjoint(_SINGLING_OUT | COLOURS)
    return QueryKind.NAME if is_plain else QueryKind.DESCRIPTION
