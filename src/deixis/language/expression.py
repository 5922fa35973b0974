"""The parsed form of a description."""

from collections.abc import Iterable
from dataclasses import dataclass

from deixis.language.grammar import ARTICLES, COPULAS, QUOTE
from deixis.language.word_classes import lacks_object


@dataclass(frozen=True)
class Chunk:
    """A noun chunk: `words[start:end]`, with its head at `words[head]`."""

    start: int
    end: int
    head: int
    is_place: bool
    """A part of the frame ("the left", "background"), not a thing."""


@dataclass(frozen=True)
class SubExpression:
    """One step of reasoning: two chunk indices, which are equal where no other thing is named ("not smiling")."""

    subject: int
    object: int
    relation: tuple[int, ...]
    """Word indices; empty in terse text such as "guy blue shirt"."""
    negated: bool


@dataclass(frozen=True)
class Expression:
    """A description as a graph of chunks, all connected to the subject."""

    text: str
    words: tuple[str, ...]
    chunks: tuple[Chunk, ...]
    subject: int
    """The index of the chunk that the description refers to."""
    sub_expressions: tuple[SubExpression, ...]
    """In reading order. Run last first, they carry evidence towards the subject."""
    nouns: tuple[str, ...]
    plural: bool
    """Whether the subject names several things."""
    count: int | None
    """How many, when the description says so."""
    quoted: tuple[int, ...] = ()
    """The indices of the words that are quoted from a sign or a label."""

    @property
    def masked_words(self) -> tuple[str, ...]:
        """`words`, with a quotation mark for each quoted one: the "left" of a sign's "keep left" is no side."""
        return tuple(QUOTE if at in self.quoted else word for at, word in enumerate(self.words))

    def phrase(self, chunk_index: int) -> str:
        """The chunk's words: "the red tennis racket"."""
        chunk = self.chunks[chunk_index]
        return " ".join(self.words[chunk.start : chunk.end]).replace(" ,", ",")

    def has_any(self, terms: Iterable[str]) -> bool:
        """Whether one of the terms occurs as whole words."""
        words = f" {' '.join(self.words)} "
        return any(f" {term} " in words for term in terms)

    def denied_words(self) -> set[int]:
        """The indices of the words that say what is not so: "without a hat"."""
        denied = set()
        for step in self.sub_expressions:
            if step.negated:
                chunk = self.chunks[step.object]
                denied |= {*step.relation, *(range(chunk.start, chunk.end) if self.is_denied(step.object) else ())}
        return denied

    def is_denied(self, chunk_index: int) -> bool:
        """Whether the chunk is what a negated step leads to: the hat in "without a hat"."""
        steps = [step for step in self.sub_expressions if step.negated and step.object != step.subject]
        return chunk_index != self.subject and any(step.object == chunk_index for step in steps)

    def is_reversed(self, step: SubExpression) -> bool:
        """Whether the step's object does the verb: it is the cat that is under "the table the cat sleeps under"."""
        after = [self.words[at] for at in step.relation if at >= self.chunks[step.object].end]
        is_clause = len(after) > 1 and after[-2] in COPULAS and after[-1].endswith("ing")  # "that the boy is kicking"
        is_clause = is_clause and self.words[self.chunks[step.object].start] in ARTICLES and "whose" not in self.words
        return step.object > step.subject and (is_clause or lacks_object(after))

    def is_exception(self, step: SubExpression) -> bool:
        """Whether the step says what its subject is not: "every car except the taxi"."""
        said = [self.words[at] for at in step.relation]
        return step.object != step.subject and (said[-1:] in (["not"], ["except"]) or said[-2:] == ["except", "for"])

    def noun(self, chunk_index: int) -> str:
        """What a detector should look for: "tennis racket". Empty for "the left" and "the red one"."""
        return self.nouns[chunk_index]
