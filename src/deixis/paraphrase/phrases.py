"""A phrase to compare: the words that name a thing, in the text that they stand in."""

from dataclasses import dataclass, field
from functools import lru_cache

from deixis.errors import DeixisError
from deixis.language import Expression, grammar, lexicon, parse
from deixis.language.parser import parse_as_written
from deixis.language.spans import Span, find_spans
from deixis.language.words import read_words

Words = tuple[str, ...]

# The parser splits "a pool of water" and "the man's hat", which each name one thing.
JOINING: set[Words] = {("of",), (grammar.POSSESSIVE_MARK,)}
# What follows these tells one person or animal from another.
DESCRIBING = {("in",), ("with",), ("on",), ("wearing",), ("holding",), ("carrying",), ("dressed", "in")}
BEINGS = lexicon.PEOPLE | lexicon.ANIMALS
SELECTING = lexicon.POSITIONS | lexicon.DISTANCES | grammar.ORDINALS


@dataclass(frozen=True, order=True, slots=True)
class Phrase:
    """`words[start:end]` name the thing: "the person", of "the person in red"."""

    words: Words
    start: int
    end: int
    parsed: Expression | None = field(default=None, compare=False)
    """The parse of `words` when they describe this thing alone; None when they are a whole caption."""
    in_caption: bool = False

    @property
    def name(self) -> Words:
        return self.words[self.start : self.end]

    @property
    def head(self) -> int:
        """The place in `words` of its last word, or of the one before "of"."""
        return self.start + (*self.name, "of").index("of", 1) - 1

    def written(self) -> str:
        return " ".join(self.name).replace(" ,", ",").replace(" 's", "'s")

    def description(self) -> Words:
        """What to look for in the photo. In a caption, "a man" takes along its "in a red shirt"."""
        if not self.in_caption:
            return self.words
        if self.name[-1] in BEINGS:
            for start, end in _noun_spans(self.words):
                if self.words[self.end : start] in DESCRIBING:
                    return self.words[self.start : end]
        return self.name

    def expression(self) -> Expression | None:
        """Its description, parsed. A caption may name a thing by a bare number, which cannot be looked for."""
        try:
            return self.parsed or parse(" ".join(self.description()))
        except DeixisError:
            return None


def on_its_own(text: str) -> Phrase:
    return _subject_of(parse(text))


def _subject_of(expression: Expression) -> Phrase:
    words, head = expression.words, expression.chunks[expression.subject].head
    # Terse text sets a person's clothes beside them ("guy blue shirt"); other adjacent chunks are one name.
    gaps = JOINING | {("and",)} | (set() if words[head] in BEINGS else {()})
    spans = [(each.start, each.end) for each in expression.chunks if not each.is_place or each.head == head]
    return Phrase(words, *next(span for span in _joined(words, spans, gaps) if head < span[1]), expression)


def within(text: str, caption: str, near: int = 0) -> Phrase:
    """The phrase in its caption. Of several places, it takes the nearest to word number `near`."""
    phrase, words = _subject_of(parse_as_written(text)), read_words(caption)
    places = [at for at in range(len(words)) if words[at : at + len(phrase.words)] == phrase.words]
    if not places:
        raise DeixisError(
            f"the phrase {' '.join(phrase.words)!r} is not in its caption; copy its words from the caption, "
            "or leave out the context."
        )
    at = min(places, key=lambda place: abs(place - near))
    return Phrase(words, at + phrase.start, at + phrase.end, in_caption=True)


def noun_phrases(caption: str) -> list[Phrase]:
    """The things that a caption names. A place in the frame, such as "the left", is not one."""
    expression = parse_as_written(caption)
    spans = [(chunk.start, chunk.end) for chunk in expression.chunks if not chunk.is_place]
    return [Phrase(expression.words, *span, in_caption=True) for span in _joined(expression.words, spans, JOINING)]


def is_selective(expression: Expression) -> bool:
    """Whether it says which one of its kind is meant, by a relation or a position."""
    return len(expression.chunks) > 1 or not SELECTING.isdisjoint(expression.words)


@lru_cache(256)
def _noun_spans(words: Words) -> list[Span]:
    return _joined(words, find_spans(words), JOINING)


def _joined(words: Words, spans: list[Span], gaps: set[Words]) -> list[Span]:
    joined: list[Span] = []
    for start, end in spans:
        if joined and words[joined[-1][1] : start] in gaps:
            start = joined.pop()[0]
        joined.append((start, end))
    return joined
