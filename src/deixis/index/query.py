"""What a search asks for, and which kind of question that is."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from deixis.grounding.expression_encoder import EncodedExpression
from deixis.index.coarse_query import FAR, NEAR, coarse_query
from deixis.index.vocabulary import SCENES, THINGS, shipped_vocabulary
from deixis.language import Expression, NotEnglishError, parse
from deixis.language.lexicon import COLOURS, DIRECTIONS, MIDDLE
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
_SINGLING_OUT = {*DIRECTIONS, *MIDDLE, *NEAR, *FAR}


class QueryKind(StrEnum):
    """Each has its own weights."""

    NAME = "name"  # "a penguin", "people eating"
    DESCRIPTION = "description"  # "the dog under the table"
    SENTENCE = "sentence"  # a long one, or "a boy jumps into a pool"
    SCENE = "scene"  # "birthday party", or a few words of another language
    CAPTION = "caption"  # more words of either


@dataclass(frozen=True, eq=False)
class Query:
    text: str
    kind: QueryKind
    vector: np.ndarray  # (768,), of SigLIP 2
    rivals: np.ndarray  # for each text of the vocabulary, whether it says something else
    coarse: np.ndarray | None = None  # (WIDTH, vectors), unless the whole photo is meant
    encoded: EncodedExpression | None = None  # if the finder reasons about it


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
    if expression and not _names_a_scene(expression, embed):
        vector = embed(with_article(caption) if caption == expression.noun(expression.subject) else caption)
        [encoded] = model.expression_encoder.encode([expression])
        rivals = vocabulary.likeness(vector) < SYNONYM_LIKENESS
        return Query(text, _kind_of(expression), vector, rivals, coarse_query(encoded), encoded)
    vector = embed(caption)
    rivals = vocabulary.likeness(vector) < RELATED_SCENE_LIKENESS
    if len(text.split()) >= (CAPTION_WORDS if expression else FOREIGN_CAPTION_WORDS):
        return Query(text, QueryKind.CAPTION, vector, rivals)
    vector = vector + embed(f"a photo of {caption}")  # a bare word ranks better, and this tells better if it is there
    return Query(text, QueryKind.SCENE, vector / np.linalg.norm(vector), rivals)


def _is_mostly_english(expression: Expression) -> bool:
    """`parse` refuses only what it is sure of, and the finder would add noise to the rest."""
    words = [word for at, word in enumerate(expression.words) if word.isalpha() and at not in expression.quoted]
    return 2 * sum(map(is_english, words)) >= len(words)


def _names_a_scene(expression: Expression, embed: Callable[[str], np.ndarray]) -> bool:
    noun, words = expression.noun(expression.subject), expression.words
    if " ".join(words) in SCENES:
        return True
    if not _SINGLING_OUT.isdisjoint(words):
        return False
    if not noun and len(words) == 1 and kind_of(words[0]) == Kind.PARTICIPLE:  # "housewarming"
        return True
    if not noun:
        return (
            words[0] in ("at", "in", "on", "during") and expression.nouns[-1] in SCENES and len(expression.chunks) < 3
        )
    if noun in SCENES or singular_of(noun) in SCENES:
        return True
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
