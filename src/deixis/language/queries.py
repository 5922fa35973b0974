"""A description as a query over objects: a kind, parts that must hold, relations to others, and a ranking."""

from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache
from itertools import pairwise

from deixis.errors import DeixisError
from deixis.language import grammar, lexicon
from deixis.language.expression import Expression, SubExpression
from deixis.language.grammar import word_set
from deixis.language.inscriptions import inscriptions_of
from deixis.language.parser import parse
from deixis.language.parts import Part, PartKind, kind_sought, parts_of
from deixis.language.plurals import singular_of
from deixis.language.ranking import Measure, Ranking, exclusion_of, ranking_of
from deixis.language.rows import Row, row_of
from deixis.language.words import written


class Relation(StrEnum):
    LEFT = "left of"
    RIGHT = "right of"
    ABOVE = "above"
    BELOW = "below"
    BETWEEN = "between"
    IN_FRONT = "in front of"
    BEHIND = "behind"
    NEAREST = "nearest to"
    FARTHEST = "farthest from"
    NEAR = "near"
    BIGGER = "bigger than"
    SMALLER = "smaller than"
    TALLER = "taller than"
    SHORTER = "shorter than"
    WITHIN = "part of"
    TOUCHING = "touching"  # whatever else joins two things: on, in, with, holding


# In order, so that "left" decides in "next to and left of".
_WORDS = {
    Relation.BIGGER: word_set("bigger larger"),
    Relation.SMALLER: word_set("smaller"),
    Relation.TALLER: word_set("taller"),
    Relation.SHORTER: word_set("shorter"),
    Relation.LEFT: word_set("left"),
    Relation.RIGHT: word_set("right"),
    Relation.ABOVE: word_set("above over top atop higher"),
    Relation.BELOW: word_set("below beneath under underneath lower"),
    Relation.BETWEEN: word_set("between"),
    Relation.IN_FRONT: word_set("front"),
    Relation.BEHIND: word_set("behind back"),
    Relation.FARTHEST: word_set("farthest furthest farther further far"),
    Relation.NEAREST: word_set("nearest closest nearer closer"),
    Relation.NEAR: word_set("next near beside besides by close adjacent alongside"),
}
_OPPOSITES = {Relation.LEFT: Relation.RIGHT, Relation.ABOVE: Relation.BELOW, Relation.IN_FRONT: Relation.BEHIND}
_CONVERSE = _OPPOSITES | {second: first for first, second in _OPPOSITES.items()}
_COMPARISONS = frozenset({Relation.BIGGER, Relation.SMALLER, Relation.TALLER, Relation.SHORTER})
DEFINITE = _COMPARISONS | {Relation.LEFT, Relation.RIGHT, Relation.ABOVE, Relation.BELOW, Relation.BETWEEN}
"""These are true or false of two boxes. The others only make a thing likelier to be meant."""
BY_DISTANCE = frozenset({Relation.NEAREST, Relation.FARTHEST})
_PLACING = lexicon.POSITIONS | lexicon.DISTANCES | lexicon.FRAME_PARTS | lexicon.PARTS | grammar.ORDINALS
_COMPONENTS = (lexicon.BODY_PARTS | lexicon.COMPONENTS) - {"back", "body", "butt", "hair", "lap", "torso", "trunk"}
_COVERS = word_set("blanket blankets sheet sheets cover covers quilt duvet comforter towel tarp cloth water snow")
_REACHING = word_set("looking leaning bending bent reaching peeking peering hunched draped slung")
_COUNTING = grammar.DETERMINERS - {"no", "neither"} | lexicon.GROUPS - {"number", "numbers"} | {*grammar.NUMBERS, "of"}


@dataclass(frozen=True, slots=True)
class Link:
    relation: Relation
    anchor: "Query"
    negated: bool
    position: int = 1
    """Of the nearest or the farthest: 2 in "second closest to"."""

    @property
    def is_spatial(self) -> bool:
        return self.relation in DEFINITE or self.relation in BY_DISTANCE


@dataclass(frozen=True, slots=True)
class Query:
    chunk: int
    noun: str
    """Singular, and empty in "the left one"."""
    kind: str
    """What is sought before the parts are checked: "person" for "the woman" and for "the one in a hat"."""
    parts: tuple[Part, ...]
    """Without the kind, and without what a link says."""
    links: tuple[Link, ...]
    ranking: Ranking | None
    exclusion: Ranking | None
    """A rank that it must not have."""
    row: Row | None
    is_complete: bool
    """Whether the fields above decide exactly which objects fit. "The cup near the laptop" needs the finder."""
    is_bare: bool
    """Whether the text is only a noun, with any article or number."""

    @property
    def is_plain(self) -> bool:
        """Whether the recogniser can answer alone. "A woman" is bare, but has a part to check."""
        return self.is_bare and not self.parts

    @property
    def is_ranked(self) -> bool:
        """Whether an order singles the thing out: by its own measure, or by its distance from an anchor."""
        return bool(self.ranking) or any(link.relation in BY_DISTANCE and not link.negated for link in self.links)

    @property
    def denies(self) -> bool:
        """Whether the thing must lack a look, or be away from another."""
        is_away = any(link.negated and link.relation == Relation.NEAR for link in self.links)
        return is_away or any(part.negated for part in self.parts)

    @property
    def names_part(self) -> bool:
        """Whether the thing is a part of something: "the dog's nose", "the side mirror"."""
        return _is_component(self.noun)

    @property
    def is_exact(self) -> bool:
        """Whether geometry settles which object is meant, once the objects are known."""
        ranking = self.ranking or self.exclusion
        is_by_depth = ranking is not None and ranking.measure in (Measure.NEAREST, Measure.FARTHEST)
        return (
            self.is_spatial
            and not is_by_depth
            and all(x.is_spatial or x.relation == Relation.TOUCHING for x in self.links)
        )

    @property
    def is_spatial(self) -> bool:
        return bool(self.ranking or self.exclusion or self.row) or any(link.is_spatial for link in self.links)


@lru_cache(2048)
def query_of(expression: Expression) -> Query:
    return _query(expression, expression.subject, {expression.subject})


def _query(expression: Expression, index: int, visited: set[int]) -> Query:
    chunk, words, noun = expression.chunks[index], expression.masked_words, expression.noun(index)
    ranking = ranking_of(expression, index)
    exclusion = None if ranking else exclusion_of(expression, index)  # "the left one, not the right" says it twice
    row = row_of(expression, index)
    ranked = {at for each in (ranking, exclusion, row) if each for at in each.words}
    own, links = {*range(chunk.start, chunk.end)}, []
    for step in (step for step in expression.sub_expressions if step.subject == index):
        other = expression.chunks[step.object]
        said = {*step.relation, *range(other.start, other.end)}
        if step.object in visited - {index}:  # "on it" says nothing of how the thing looks
            continue
        if step.object not in visited and expression.noun(step.object) and not expression.is_exception(step):
            relation = _relation(expression, step)
            visited.add(step.object)
            links.append(
                Link(relation, _query(expression, step.object, visited), step.negated, _position(expression, step))
            )
            said = said if relation == Relation.TOUCHING else set()
        own |= said
    own -= ranked | ({chunk.start} if words[chunk.start] in ("no", "neither") else set())  # the link is what is denied

    alone = expression
    if index != expression.subject:
        with suppress(DeixisError):
            alone = parse(written([expression.words[at] for at in sorted(own)]))
    is_read = index == expression.subject or alone is not expression
    parts = parts_of(alone) if is_read else ()
    is_settled = all(
        link.relation == Relation.TOUCHING or (link.is_spatial and link.anchor.is_complete) for link in links
    )
    checked = {word for part in parts for word in part.text.split()} | {*noun.split()}
    is_placed = any(words[at] in _PLACING | _SIZES and words[at] not in checked for at in own)
    is_written = bool(inscriptions_of(expression))
    return Query(
        chunk=index,
        noun=singular_of(noun) if noun else "",
        kind=singular_of(kind_sought(alone)) if is_read else singular_of(noun),
        parts=tuple(part for part in parts if part.kind not in (PartKind.NOUN, PartKind.ANCHOR)),
        links=tuple(links),
        ranking=ranking,
        exclusion=exclusion,
        row=row,
        is_complete=bool(noun) and not is_written and is_settled and not is_placed,
        is_bare=bool(noun)
        and not is_written
        and [word for word in words if word not in _COUNTING and not word.isdigit()] == noun.split(),
    )


_SIZES = word_set("big bigger biggest large larger largest small smaller smallest tall taller tallest shorter shortest")


def _is_component(noun: str) -> bool:
    return noun in _COMPONENTS or noun.rpartition(" ")[2] in _COMPONENTS


def _position(expression: Expression, step: SubExpression) -> int:
    """The ordinal may stand before the noun or after it: "the second closest chair to the door"."""
    words = expression.words[expression.chunks[step.subject].start : expression.chunks[step.object].start]
    ordinals = (word for word, after in pairwise(words) if after in lexicon.DISTANCES)
    return next(filter(None, map(grammar.ORDINAL_VALUES.get, ordinals)), 1)


def _is_no_height(expression: Expression, step: SubExpression) -> bool:
    """One who is "under a blanket", "leaning over a table" or "looking over his shoulder" may be at any height."""
    said = [expression.words[at] for at in step.relation]
    heads = {expression.words[expression.chunks[index].head] for index in (step.subject, step.object)}
    is_own = expression.words[expression.chunks[step.object].start] in ("his", "her", "their")
    is_covered = not _COVERS.isdisjoint(heads) and {"above", "below"}.isdisjoint(said)
    return is_covered or ("over" in said and (is_own or not _REACHING.isdisjoint(said)))


def _relation(expression: Expression, step: SubExpression) -> Relation:
    said, chunk = [expression.words[at] for at in step.relation], expression.chunks[step.subject]
    if said in (["of"], [grammar.POSSESSIVE_MARK]):
        return Relation.WITHIN if _is_component(expression.noun(step.subject)) else Relation.NEAR
    if "than" not in said:
        said = [word for word in said if word not in lexicon.COMPARATIVES]
    if said in (["to"], ["from"]):  # "the closest cup to the laptop"
        said = [word for word in expression.words[chunk.start : chunk.end] if word in lexicon.DISTANCES]
    if "right" in said and said[said.index("right") + 1 :][:1] not in (["of"], ["side"], ["hand"], ["from"], ["to"]):
        said.remove("right")  # "right next to"
    relation = next((relation for relation, words in _WORDS.items() if not words.isdisjoint(said)), Relation.TOUCHING)
    if relation in (Relation.ABOVE, Relation.BELOW) and _is_no_height(expression, step):
        return Relation.TOUCHING
    return _CONVERSE.get(relation, relation) if expression.is_reversed(step) else relation
