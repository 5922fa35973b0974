"""An expression with the vectors of its words and phrases. It depends on no scene."""

from collections import ChainMap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from deixis.encoders.colours import NAMES
from deixis.encoders.owlvit.text_tower import TextTower
from deixis.language import Expression
from deixis.language.lexicon import COLOUR_NAMES, OTHER_SIDE

FEW = 4
WHOLE_WORDS = 11  # about what fits in the text tower's 16 tokens
# The backbone judges appearance. Hiding sides from it also makes a mirrored training case exact.
UNSEEN = {*OTHER_SIDE, "a", "an", "the", ",", "every", "all", "each", "no"}
WORD_ROLES = 6
# Columns of `mention_kinds`.
IS_WHOLE, HAS_NOUN, IS_PLACE, IS_PLURAL, IS_DENIED = range(5)
MENTION_KINDS = 5


@dataclass(frozen=True, slots=True)
class EncodedExpression:
    """Its C "mentions" are the whole expression and then each chunk."""

    expression: Expression
    word_vectors: tuple[np.ndarray, ...]  # L of (512,)
    mirrored_word_vectors: tuple[np.ndarray, ...]
    phrases: tuple[np.ndarray, ...]  # C of (512,)
    nouns: tuple[np.ndarray, ...]  # C of (512,)
    word_roles: np.ndarray  # (L, WORD_ROLES)
    mention_words: np.ndarray  # (C, L)
    mention_kinds: np.ndarray  # (C, MENTION_KINDS)
    mention_colours: np.ndarray  # (C, colour names)
    step_ends: np.ndarray  # (T, 2), the mentions of each step's subject and object
    step_words: np.ndarray  # (T, L)
    step_negated: np.ndarray  # (T,)

    @property
    def subject(self) -> int:
        return self.expression.subject + 1


class ExpressionEncoder:
    def __init__(self, tower: TextTower, known: dict[str, np.ndarray], glossary: Mapping[str, np.ndarray]) -> None:
        """`known` holds phrases that are embedded already, and `glossary` those that were given a new meaning."""
        self._tower, self._known, self._glossary = tower, known, glossary
        self._word_vector = lru_cache(30_000)(lambda word: tower.word_vector(word).astype(np.float16))
        self._remembered = lru_cache(256)(lambda expression: self._encode([expression])[0])

    def encode(self, expressions: Sequence[Expression]) -> list[EncodedExpression]:
        """A few texts are remembered, since a camera loop or a search asks them again; many go as one batch."""
        return [*map(self._remembered, expressions)] if len(expressions) <= FEW else self._encode(expressions)

    def anticipate(self, expressions: Sequence[Expression]) -> None:
        """Encodes those that will be remembered."""
        if len(expressions) <= FEW:
            self.encode(expressions)

    def sharing_tokens(self, tower: TextTower) -> "ExpressionEncoder":
        return SharingEncoder(tower, self._known, self._glossary)

    def _encode(self, expressions: Sequence[Expression]) -> list[EncodedExpression]:
        """Each expression is embedded on its own, so its result is the same in any company."""
        groups = [[text for text in texts_to_embed(each) if text not in self._known] for each in expressions]
        return [
            self.assemble(expression, dict(zip(texts, embeddings, strict=True)))
            for expression, texts, embeddings in zip(expressions, groups, self._tower.embed(groups), strict=True)
        ]

    def assemble(self, expression: Expression, fresh: dict[str, np.ndarray]) -> EncodedExpression:
        embedding = ChainMap(fresh, self._known).__getitem__
        words, steps = expression.words, expression.sub_expressions
        phrases, nouns = self._mention_vectors(expression, embedding)
        mention_words, mention_kinds, step_words, word_roles = _structure(expression)
        word_colours = np.array([[COLOUR_NAMES.get(word) == name for name in NAMES] for word in words])
        return EncodedExpression(
            expression=expression,
            word_vectors=tuple(map(self._word_vector, words)),
            mirrored_word_vectors=tuple(self._word_vector(OTHER_SIDE.get(word, word)) for word in words),
            phrases=phrases,
            nouns=nouns,
            word_roles=word_roles,
            mention_words=mention_words,
            mention_kinds=mention_kinds,
            mention_colours=mention_words @ word_colours,
            step_ends=np.array([(step.subject + 1, step.object + 1) for step in steps], np.int64),
            step_words=step_words,
            step_negated=np.array([step.negated for step in steps]),
        )

    def _mention_vectors(
        self, expression: Expression, embedding: Callable[[str], np.ndarray]
    ) -> tuple[tuple[np.ndarray, ...], tuple[np.ndarray, ...]]:
        """Each mention's phrase and noun."""
        parts, phrases, nouns = _texts(expression)
        whole = embedding(parts[0]) if len(parts) == 1 else _unit(np.sum([*map(embedding, parts)], axis=0))
        # A learned term stands in for the tower's own idea of it, in its chunk and in the whole that is about it.
        terms = [(phrases[chunk], nouns[chunk]) for chunk in (expression.subject, *range(len(phrases)))]
        vectors = [whole, *map(embedding, phrases)]
        for mention, own in enumerate(terms):
            if term := next(filter(self._glossary.__contains__, own), None):
                vectors[mention] = _unit(vectors[mention] - embedding(term) + self._glossary[term])
        return tuple(vectors), tuple(self._glossary.get(noun, embedding(noun)) for _, noun in terms)


class SharingEncoder(ExpressionEncoder):
    """Embeds a batch's texts together. That takes half the time, but their rounding then depends on the batch."""

    def _encode(self, expressions: Sequence[Expression]) -> list[EncodedExpression]:
        texts = sorted({text for each in expressions for text in texts_to_embed(each)} - self._known.keys())
        fresh = dict(zip(texts, self._tower.embed([texts])[0], strict=True))
        return [self.assemble(expression, fresh) for expression in expressions]


def _structure(expression: Expression) -> tuple[np.ndarray, ...]:
    """The parse as masks: the mentions' words and kinds, the steps' words, and the words' roles."""
    words, steps = expression.words, expression.sub_expressions
    mention_words = np.zeros((len(expression.chunks) + 1, len(words)), bool)
    mention_words[0] = True
    kinds = np.zeros((len(mention_words), MENTION_KINDS), bool)
    kinds[0, :IS_DENIED] = True, bool(expression.noun(expression.subject)), False, expression.plural
    roles = np.zeros((len(words), WORD_ROLES), bool)
    for index, chunk in enumerate(expression.chunks):
        is_subject = index == expression.subject
        mention_words[index + 1, chunk.start : chunk.end] = True
        is_denied = expression.is_denied(index)
        is_plural = is_subject and expression.plural
        kinds[index + 1] = False, bool(expression.noun(index)), chunk.is_place, is_plural, is_denied
        roles[chunk.start : chunk.end, :3] = True, is_subject, chunk.is_place
        roles[chunk.head, 3] = True
        roles[chunk.start : chunk.end, 5] = is_denied
    step_words = np.zeros((len(steps), len(words)), bool)
    for index, step in enumerate(steps):
        step_words[index, list(step.relation)] = True
        roles[list(step.relation), 4:] = True, step.negated
    return mention_words, kinds, step_words, roles


def texts_to_embed(expression: Expression) -> list[str]:
    return sorted({text for texts in _texts(expression) for text in texts})


def subject_terms(expression: Expression) -> tuple[str, str]:
    """The subject's phrase and noun, as a glossary spells them."""
    _, phrases, nouns = _texts(expression)
    return phrases[expression.subject], nouns[expression.subject]


def _texts(expression: Expression) -> tuple[list[str], list[str], list[str]]:
    """The parts whose mean stands for the whole expression; each chunk's phrase; each chunk's noun."""
    words = expression.words
    phrases = [visible(words[chunk.start : chunk.end]) for chunk in expression.chunks]
    nouns = [expression.noun(index) or phrase for index, phrase in enumerate(phrases)]
    # The backbone reads "without a hat" as "with a hat", so the whole leaves out what is denied.
    steps = [step for step in expression.sub_expressions if not step.negated]
    denied = expression.denied_words()
    parts = [visible([word for index, word in enumerate(words) if index not in denied])]
    if len(parts[0].split()) > WHOLE_WORDS and len(phrases) > 1 and steps:
        parts = [
            visible([phrases[step.subject], *(words[index] for index in step.relation), phrases[step.object]])
            for step in steps
        ]
    return parts, phrases, nouns


def visible(words: Sequence[str]) -> str:
    return " ".join(word for word in words if word not in UNSEEN) or "object"


def _unit(vector: np.ndarray) -> np.ndarray:
    return vector / np.linalg.norm(vector.astype(np.float32))
