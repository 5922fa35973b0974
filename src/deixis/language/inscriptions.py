"""What a description says is written on a thing: "player number 3", "the sign that says STOP"."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from deixis.language import grammar, lexicon
from deixis.language.expression import Expression
from deixis.language.grammar import word_set
from deixis.language.word_classes import NOUN_KINDS, Kind, kind_of

_WRITING = word_set("number numbers word words text name letter letters caption inscription")
_NUMBERED = word_set("number numbers numbered")
_BEARS_NUMBERS = word_set("jersey shirt uniform bib bus train tram player runner")
_UNITS = word_set("oclock o pm am year years yr inch inches ft foot feet percent degree degrees from")


@dataclass(frozen=True, slots=True)
class Inscription:
    text: str
    """In lower case, with a number in digits: "try now", "3"."""
    chunk: int
    """The index of the chunk of the thing that bears it."""
    words: tuple[int, ...]
    """The indices of the words that say it, with those that lead to it ("that says")."""
    negated: bool
    """As in "the sign that does not say stop"."""


def inscriptions_of(expression: Expression) -> tuple[Inscription, ...]:
    """In reading order."""
    found = sorted([*_quotations(expression), *_numbers(expression)], key=lambda each: each[1].start)
    return tuple(_placed(expression, text, span) for text, span in found)


def _quotations(expression: Expression) -> Iterator[tuple[str, range]]:
    for _, run in groupby(enumerate(expression.quoted), lambda pair: pair[1] - pair[0]):
        indices = [at for _, at in run]
        span = range(indices[0], indices[-1] + 1)
        yield " ".join(expression.words[at] for at in span).replace(" '", "'"), span


def _numbers(expression: Expression) -> Iterator[tuple[str, range]]:
    padded = ["", *expression.masked_words, ""]
    for at, (before, word, after) in enumerate(zip(padded, padded[1:], padded[2:], strict=False)):
        if after in _UNITS or not (word.isdecimal() or word in grammar.NUMBERS):
            continue
        if before in _NUMBERED:
            yield str(grammar.NUMBERS.get(word, word)), range(at - 1, at + 1)
        elif word.isdecimal() and _labels(before, word, after):
            yield word, range(at, at + 1)


def _labels(before: str, digits: str, after: str) -> bool:
    """ "Bus 42", "the 23 jersey" and "with 10 on it" label a thing. "2 dogs" and "at 3" do not."""
    if after and kind_of(after) in NOUN_KINDS:
        return after in _BEARS_NUMBERS
    is_after_a_thing = kind_of(before) in NOUN_KINDS and before not in lexicon.FRAME_PARTS | {""}
    if (
        after
        and kind_of(after) in (Kind.COLOUR, Kind.ADJECTIVE, Kind.PARTICIPLE)
        and after not in ("written", "printed")
    ):
        return before in _BEARS_NUMBERS
    is_worn = before in ("with", "wearing", "a", "has") and (after == "on" or len(digits) > 1)
    return before in _BEARS_NUMBERS or (is_after_a_thing and len(digits) > 1) or is_worn


def _placed(expression: Expression, text: str, span: range) -> Inscription:
    """A chunk that names only the writing hands it up to the thing that it describes."""
    words, said = expression.words, set(span)
    index = max((at for at, chunk in enumerate(expression.chunks) if chunk.start <= span[-1]), default=0)
    negated = expression.is_denied(index)
    while index != expression.subject and expression.noun(index) in _WRITING | {""}:
        leading = next(step for step in expression.sub_expressions if step.object == index)
        for step in (leading, *(step for step in expression.sub_expressions if step.subject == index)):
            chunk = expression.chunks[step.object]
            is_pronoun = step.object < index and step.relation  # "with 10 on it", as against "with 10 on his shirt"
            said |= {*step.relation, *([step.relation[-1] + 1] if is_pronoun else range(chunk.start, chunk.end))}
        index = leading.subject
    if words[span.start - 1] in _WRITING and span.start:
        said.add(span.start - 1)
    return Inscription(text, index, tuple(sorted(said)), negated)
