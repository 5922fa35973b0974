"""Rewrites constructions that the chunker misreads into plainer ones that mean the same."""

import re
from functools import cache

from deixis.language import grammar, lexicon
from deixis.language.rewrites import REWRITES, WORD
from deixis.language.vocabulary import is_english
from deixis.language.word_classes import NOUN_KINDS, Kind, is_verb, kind_of, lacks_object

_BUT_NOT = r"(?: ,)?(?: but| and)? (?:not|except(?: for)?)"
_EXCEPTION = re.compile(rf"{_BUT_NOT} the ((?:{WORD} )*?)(ones?|(?<=the ){WORD}(?= (?:in|on|at|with) ))\b")


def rephrased(words: list[str]) -> list[str]:
    text, present = " ".join(words), {*words}
    for keys, pattern, replacement in REWRITES:
        if not any(map(present.isdisjoint, _choices(keys))):
            text = " ".join(re.sub(pattern, replacement, text).split())
    return _with_a_clause_marked(_with_participles(_EXCEPTION.sub(_as_denial, text).split()))


@cache
def _choices(keys: str) -> list[list[str]]:
    return [key.split("|") for key in keys.split()]


def _with_participles(words: list[str]) -> list[str]:
    """ "Does not smile" becomes "is not smiling", since a bare verb looks like a noun."""
    words = [*words]
    for at, word in reversed([*enumerate(words)]):
        before = " ".join(words[max(at - 3, 0) : at])
        is_denied = before.endswith(("does not", "who do not", "that do not", "which do not")) and word != "have"
        is_relative = before.endswith((" who", " that")) and kind_of(words[at - 2]) in NOUN_KINDS  # not "on that ride"
        is_relative = is_relative and word + "s" in lexicon.TRANSITIVE_VERBS
        if (is_denied or is_relative) and (participle := _participle_of(word)):
            words[at - 2 * is_denied : at + 1] = ["is", "not", participle] if is_denied else ["is", participle]
    return words


def _participle_of(verb: str) -> str | None:
    stems = verb + verb[-1], verb.removesuffix("e"), verb.removesuffix("ie") + "y"
    return next((stem + "ing" for stem in stems if is_english(stem + "ing")), None)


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
