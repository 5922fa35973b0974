"""The parser's steps in order."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from deixis.errors import DeixisError
from deixis.language import grammar, lexicon
from deixis.language.denials import spell_out_denials
from deixis.language.expression import Chunk, Expression
from deixis.language.linking import link_chunks
from deixis.language.nouns import head_of, is_one_of_several, noun_of, number_of
from deixis.language.plurals import singular_of
from deixis.language.rephrasing import rephrased
from deixis.language.spans import PLACE_WORDS, Span, find_spans, is_place, names_frame
from deixis.language.word_classes import Kind, kind_of
from deixis.language.words import masked, read_marked_words, unmarked

_RELATING = grammar.PREPOSITIONS | grammar.PARTICLES | {"has", "no"}
# "The edge of a table" and "a reflection of a cat" are found by looking for a table and a cat.
_ASPECTS = (lexicon.PARTS | PLACE_WORDS) - {"left", "right", "column"} | grammar.word_set(
    "view image shot closeup reflection silhouette outline backside"
)


def parse(text: str) -> Expression:
    """Parses a description, question or command. Raises `DeixisError` for text that cannot be read."""
    return parse_words(text, read_marked_words(text))


def parse_words(text: str, marked: list[str]) -> Expression:
    """Parses what `read_marked_words` gave, or a part of it."""
    return _parsed(text, spell_out_denials(rephrased(marked)))


def parse_as_written(text: str) -> Expression:
    """With no word moved or replaced by a plainer one, for finding a phrase within its caption."""
    return _parsed(text, read_marked_words(text))


def _parsed(text: str, marked: list[str]) -> Expression:
    words = masked(marked)
    spans = _with_a_subject(words, find_spans(words))
    chunks = tuple(_chunk(words, spans, index) for index in range(len(spans)))
    subject, sub_expressions = link_chunks(words, chunks)
    referent = chunks[subject]
    plural, count = number_of(words[referent.start : referent.end], referent.head - referent.start)
    quoted = tuple(at for at, word in enumerate(words) if word == grammar.QUOTE)
    nouns = _nouns(words, chunks)
    return Expression(text, unmarked(marked), chunks, subject, sub_expressions, nouns, plural, count, quoted)


def parse_each(texts: Iterable[str]) -> dict[str, Expression]:
    """By text. Those that `parse` refuses, such as a bare number or German, are left out."""
    expressions: dict[str, Expression] = {}
    for text in texts:
        with suppress(DeixisError):
            expressions[text] = expressions.get(text) or parse(text)
    return expressions


def _with_a_subject(words: Sequence[str], spans: list[Span]) -> list[Span]:
    """Lets the first word stand for a subject that is not named: "sitting on the couch", "behind the dog"."""
    opening = range(spans[0][0] if spans else len(words))
    content = [at for at in opening if words[at] not in grammar.FUNCTION_WORDS]
    if not spans:
        at = content[0] if content else 0
        return [(at, at + 1)]
    if not any(words[at] in _RELATING or kind_of(words[at]) == Kind.PARTICIPLE for at in opening):
        return spans
    start, end = spans[0]
    is_fronted = len(spans) > 1 and words[end : spans[1][0]] in ((",",), ("is",), ("there", "is"))
    if not content and (is_fronted or is_place(words[start:end], words[start - 1], False)):
        return spans  # "on the left", "on the table, the mug"
    return [(0, 1), *spans]


def _chunk(words: Sequence[str], spans: Sequence[Span], index: int) -> Chunk:
    start, end = spans[index]
    whole = spans[index + 1] if index + 1 < len(spans) else None
    owned = whole is not None and words[end : whole[0]] == ("of",) and not names_frame(words[slice(*whole)])
    place = is_place(words[start:end], words[start - 1] if start else "", owned)
    return Chunk(start, end, end - 1 if place else start + head_of(words[start:end]), place)


def _nouns(words: Sequence[str], chunks: Sequence[Chunk]) -> tuple[str, ...]:
    nouns = [""] * len(chunks)
    for index, chunk in reversed(list(enumerate(chunks))):
        is_colour = chunk.start > 0 and words[chunk.start - 1] in ("in", "wearing")
        if chunk.is_place or (is_colour and words[chunk.head] in lexicon.COLOURS):  # "the man in orange"
            continue
        nouns[index] = noun_of(words[chunk.start : chunk.end], chunk.head - chunk.start)
        if is_one_of_several(words[chunk.start : chunk.end], chunk.head - chunk.start):
            nouns[index] = nouns[index] and singular_of(nouns[index])
        is_aspect = words[chunk.head] in _ASPECTS and words[chunk.end : chunk.end + 1] == ("of",)
        if is_aspect and index + 1 < len(chunks):
            nouns[index] = nouns[index + 1]
    return tuple(nouns)
