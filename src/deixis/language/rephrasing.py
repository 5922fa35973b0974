"""Rewrites constructions that the chunker misreads into plainer ones that mean the same."""

import re
from collections.abc import Iterable

from deixis.language import grammar, lexicon
from deixis.language.word_classes import Kind, is_verb, kind_of, lacks_object


def _any(words: Iterable[str]) -> str:
    return f"(?:{'|'.join(sorted(words))})"


_WORD = r"[^\W_]+"  # never a quoted one
_TRAIT = _any(lexicon.COLOURS | lexicon.ADJECTIVES)
_TRAITS = rf"{_TRAIT}(?: (?:and )?{_TRAIT})*"
_BUT_NOT = r"(?: ,)?(?: but| and)? (?:not|except(?: for)?)"
# Each is tried only on a text with its key word, so that an ordinary description compiles none of them.
_REWRITES = [
    ("than", r" other than ", " except "),
    ("apart", r" apart from ", " except "),
    ("excluding", r" excluding ", " except "),
    ("not", rf"^not the {_WORD} ({_WORD}) (?:, but |, |but )the ({_WORD}) ones?\b", r"the \2 \1"),
    ("not", rf"^not the (?:{_WORD} )+(?:, but |, |but )(?=the )", ""),
    ("whose", rf" whose ({_WORD}) (?:is|are) ({_TRAITS})(?=$| ,| and | on | in )", r" with \2 \1"),
    ("off", rf" with (?:his|her|their) ({_any(lexicon.CLOTHES)}) off(?=$| ,| on | in )", r" without \1"),
]
_EXCEPTION = re.compile(rf"{_BUT_NOT} the ((?:{_WORD} )*?)(ones?|(?<=the ){_WORD}(?= (?:in|on|at|with) ))\b")


def rephrased(words: list[str]) -> list[str]:
    text = " ".join(words)
    for key, pattern, replacement in _REWRITES:
        if key in words:
            text = re.sub(pattern, replacement, text)
    return _with_a_clause_marked(_EXCEPTION.sub(_as_denial, text).split())


def _as_denial(match: re.Match[str]) -> str:
    """ "The dog, but not the black one" is not black, and "everyone except the man in red" is not in red."""
    traits, noun = match[1].split(), match[2]
    earlier, later = match.string[: match.start()].split(), match.string[match.end() :].split()
    are_people = noun in lexicon.PLAIN_PEOPLE and not {"person", "people"}.isdisjoint(earlier)
    if noun in ("one", "ones") or noun in earlier or are_people:
        if traits and not later and lexicon.COLOURS.issuperset(traits):
            return " ".join([" that is not", *traits])
        if later and not traits and not is_verb(later[-1]):  # not "the one with its trunk raised"
            return " not"
    return match[0]


def _with_a_clause_marked(words: list[str]) -> list[str]:
    """The verb in "chair lady is sitting on" lacks its object, so "lady" begins a clause: "chair the lady ..."."""
    if not lacks_object(words):
        return words
    end = len(words) - 2
    while end > 0 and (is_verb(words[end]) or words[end] in grammar.COPULAS | {"next"}):
        end -= 1
    if end < 1 or kind_of(words[end]) not in (Kind.PERSON, Kind.ANIMAL):
        return words
    if words[end] not in lexicon.PLAIN_PEOPLE and kind_of(words[end + 1]) == Kind.PARTICIPLE:
        return words  # "tennis player holding" is only cut short
    start = end
    while start > 1 and kind_of(words[start - 1]) in (Kind.COLOUR, Kind.ADJECTIVE):
        start -= 1
    thing = words[start - 1]
    is_worn = kind_of(thing) == Kind.CLOTHING and words[-1] in ("wearing", "wears")
    is_thing = kind_of(thing) == Kind.OTHER or (kind_of(thing), kind_of(words[end])) == (Kind.ANIMAL, Kind.PERSON)
    is_subject = grammar.PREPOSITIONS.isdisjoint(words[:start])
    if (is_worn or is_thing) and is_subject and (thing, words[start]) not in lexicon.COMPOUNDS:
        return [*words[:start], "the", *words[start:]]
    return words
