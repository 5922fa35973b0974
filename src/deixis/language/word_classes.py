"""What kind of word a word is, out of context."""

from collections.abc import Sequence
from enum import StrEnum
from functools import lru_cache

from deixis.language import grammar, lexicon


class Kind(StrEnum):
    DETERMINER = "determiner"
    FUNCTION = "function"
    NUMBER = "number"
    ORDINAL = "ordinal"
    POSITION = "position"
    COLOUR = "colour"
    ADJECTIVE = "adjective"
    PARTICIPLE = "participle"
    PERSON = "person"
    ANIMAL = "animal"
    CLOTHING = "clothing"
    BODY_PART = "body part"
    OTHER = "other"


NOUN_KINDS = frozenset({Kind.PERSON, Kind.ANIMAL, Kind.CLOTHING, Kind.BODY_PART, Kind.OTHER})
MODIFIER_KINDS = frozenset({Kind.ORDINAL, Kind.POSITION, Kind.COLOUR, Kind.ADJECTIVE})

# The first list that holds a word decides.
_LISTS = (
    (Kind.DETERMINER, grammar.DETERMINERS),
    (Kind.FUNCTION, grammar.FUNCTION_WORDS),
    (Kind.NUMBER, frozenset(grammar.NUMBERS)),
    (Kind.ORDINAL, grammar.ORDINALS),
    (Kind.POSITION, lexicon.POSITIONS),
    (Kind.COLOUR, lexicon.COLOURS),
    (Kind.CLOTHING, lexicon.CLOTHES),
    (Kind.ADJECTIVE, lexicon.ADJECTIVES | lexicon.DISTANCES),
    (Kind.PERSON, lexicon.PEOPLE),
    (Kind.ANIMAL, lexicon.ANIMALS),
    (Kind.BODY_PART, lexicon.BODY_PARTS),
    (Kind.OTHER, lexicon.LOOKALIKE_NOUNS),
)


@lru_cache(maxsize=16384)
def kind_of(word: str) -> Kind:
    for kind, members in _LISTS:
        if word in members:
            return kind
    if word[:1].isdigit():
        return Kind.NUMBER
    if len(word) > 4 and word.endswith(("ing", "ed")):
        return Kind.PARTICIPLE
    if len(word) > 5 and word.endswith(("est", "ish", "ful", "less", "ous", "ly", "most")):
        return Kind.ADJECTIVE
    return Kind.OTHER


def is_verb(word: str) -> bool:
    return kind_of(word) == Kind.PARTICIPLE or word in lexicon.PRESENT_VERBS


def lacks_object(words: Sequence[str]) -> bool:
    """Whether the words end as a relative clause does: "(the chair) she sits on", "(the cup) he is holding"."""
    before, last = ["", "", *words][-2:]
    is_stranded = last in grammar.PREPOSITIONS and (is_verb(before) or before in grammar.COPULAS | {"next"})
    return is_stranded or last in lexicon.TRANSITIVE_VERBS
