"""What a description says of something that its subject has: "with arms crossed", "whose lid is open"."""

from collections.abc import Iterator
from typing import NamedTuple

from deixis.language import grammar, lexicon
from deixis.language.expression import Expression, SubExpression
from deixis.language.grammar import word_set

_HAVING = word_set("with without has have having whose")
_STATES = word_set("""
    open opened closed shut wide crossed folded raised lifted lowered outstretched extended stretched spread apart bent
    tied pulled tucked turned tilted bowed rolled clasped lit
""")
# "With a dog up" is no state of the dog, so these count only after the things that move or switch.
_DIRECTIONS = word_set("up down out back on off")
_LEADING = grammar.COPULAS | word_set("slightly partly fully half sticking hanging held")
_MOVABLE = lexicon.BODY_PARTS | word_set("lid seat hood visor sleeves window windows light lights headlights screen")
_LIMBS = word_set("hand hands arm arms foot feet finger fingers")
_RESTS = lexicon.BODY_PARTS | word_set("pocket pockets hip hips chin waist air")


class State(NamedTuple):
    thing: str  # "arms"
    said: str  # "crossed"
    words: range  # the indices of those that need no other check
    negated: bool


def states_of(expression: Expression) -> Iterator[State]:
    words = expression.words
    for step in expression.sub_expressions:
        chunk = expression.chunks[step.object]
        is_had = not step.relation or not _HAVING.isdisjoint(words[at] for at in step.relation)
        end = _end_of_state(expression, step) if is_had and step.subject == expression.subject != step.object else 0
        if said := [word for word in words[chunk.head + 1 : end] if word not in grammar.COPULAS]:
            # Everyone has arms, but whether there is an umbrella is a question of its own.
            thing = words[chunk.head]
            start = chunk.head + (thing not in lexicon.BODY_PARTS)
            yield State(thing, " ".join(said), range(start, end), step.negated)


def _end_of_state(expression: Expression, step: SubExpression) -> int:
    words, end = (*expression.words, ","), expression.chunks[step.object].head + 1
    thing = words[end - 1]
    for link in expression.sub_expressions if thing in _LIMBS else ():  # "hands in his pockets"
        rest = expression.chunks[link.object].head
        if link.subject == step.object and rest > end and words[rest] in _RESTS:
            return rest + 1
    for at in range(end, len(words) - 1):
        if words[at] in _STATES or (thing in _MOVABLE and _is_direction(words[at], words[at + 1])):
            end = at + 1
        elif words[at] not in _LEADING:
            break
    return end


def _is_direction(word: str, following: str) -> bool:
    """In "with a beard on the left", the word is a preposition."""
    return word in _DIRECTIONS and (
        following in grammar.CONJUNCTIONS | grammar.PREPOSITIONS | _DIRECTIONS or following.endswith("ing")
    )
