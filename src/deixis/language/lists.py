"""Tells a list of things ("cup, spoon", "a dog or a cup") from one description that has commas or "and" in it."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from deixis.language import grammar, lexicon
from deixis.language.expression import Expression
from deixis.language.grammar import word_set
from deixis.language.parser import parse_words
from deixis.language.purposes import serving
from deixis.language.word_classes import MODIFIER_KINDS, Kind, kind_of
from deixis.language.words import read_marked_words, written

_SEPARATORS = word_set(", and or")
_OTHER_SEPARATORS = re.compile(r"(?<=\w)\s*[\n|+]\s*(?=\w)|(?<=\w\w) ?/ ?(?=\w\w)")
_AS_WELL = re.compile(r"\b(?:as well as|and also|and/or)\b", re.IGNORECASE)
# Only tools and class files write these, so each of their entries is a thing.
_LIST_SYNTAX = re.compile(r"\w\s*[;|\n]\s*\w|\w \. \w|\w\. .*\w\.$|_")
_ON_A_BODY = lexicon.CLOTHES | lexicon.BODY_PARTS | {"top"}
_ALSO_THINGS = lexicon.ALSO_NOUNS | lexicon.MATERIALS
_ONE_THING = {
    tuple(pair.split())
    for pair in ("mac cheese", "macaroni cheese", "fish chips", "butter jelly", "gin tonic", "ball chain", "m m")
}
# "A ham and cheese sandwich" is one thing.
_MADE_OF_SEVERAL = word_set("sandwich salad soup pie cake pizza omelet omelette stand stall shop store set shaker dish")


class _Entry(NamedTuple):
    separator: list[str]
    words: list[str]


def alternatives(text: str) -> tuple[str, ...]:
    """A text for each thing that is asked for. An ordinary description comes back alone, as it is.

    Raises `DeixisError` where `parse` does.
    """
    words = read_marked_words(text)
    if suitable := serving(words):
        return suitable
    if (plain := _OTHER_SEPARATORS.sub(", ", _AS_WELL.sub("and", text))) != text:
        words = read_marked_words(plain)
    entries = _entries(words[1:] if words[0] in ("either", "both") else words)
    if len(entries) < 2:
        return (text,)
    things = _with_a_shared_noun(entries) or _things(entries, bool(_LIST_SYNTAX.search(text)))
    things = things if len(things) > 1 else _with_a_shared_subject(entries)
    return tuple(dict.fromkeys(map(written, things))) if len(things) > 1 else (text,)


def _entries(words: Sequence[str]) -> list[_Entry]:
    entries = [_Entry([], [])]
    for word in words:
        if word in _SEPARATORS and entries[-1].words:
            entries.append(_Entry([], []))
        (entries[-1].separator if word in _SEPARATORS else entries[-1].words).append(word)
    return [entry for entry in entries if entry.words]


def _only_modifies(words: Sequence[str]) -> bool:
    kinds = MODIFIER_KINDS | {Kind.DETERMINER, Kind.PARTICIPLE}
    return all(kind_of(word) in kinds or word in lexicon.MATERIALS | grammar.DEGREES for word in words)


def _with_a_shared_noun(entries: Sequence[_Entry]) -> list[list[str]]:
    """ "A red or blue car" is two cars, and so is "the red and the blue car". "A red and blue car" is one."""
    *others, last = entries
    if not all(_only_modifies(entry.words) for entry in others):
        return []
    article = [word for word in others[0].words[:1] if word in grammar.DETERMINERS]
    modifiers = [[word for word in entry.words if word not in grammar.DETERMINERS] for entry in others]
    has_article = last.words[0] in grammar.DETERMINERS
    own, *noun = last.words[has_article:] or [""]
    if not (noun and all(modifiers) and kind_of(own) == kind_of(modifiers[-1][-1])):
        return []
    while len(noun) > 1 and own in ("light", "dark", "far"):
        own = f"{own} {noun.pop(0)}"
    are_exclusive = kind_of(own) == Kind.ORDINAL or lexicon.OTHER_SIDE.get(own) == modifiers[-1][-1]
    if not ("or" in last.separator or ("and" in last.separator and (has_article or are_exclusive))):
        return []
    named = parse_words("", [*article, *own.split(), *noun])
    if not named.noun(named.subject):
        return []
    return [[*article, *words, *noun] for words in (*modifiers, own.split())]


def _with_a_shared_subject(entries: Sequence[_Entry]) -> list[list[str]]:
    """ "A man in a hat or a helmet" needs only one of them, and so does "a man in a red or blue hat"."""
    if len(entries) != 2 or entries[1].separator != ["or"]:
        return []
    first, second = [word for word in entries[0].words if word != "either"], entries[1].words
    if not grammar.NEGATIONS.isdisjoint([*first, *second]):  # "without a hat or a helmet" is without both
        return []
    if kind_of(first[-1]) == kind_of(second[0]) == Kind.COLOUR:
        return [[*first, *second[1:]], [*first[:-1], *second]]
    whole, other = parse_words("", first), parse_words("", second)
    last = len(whole.chunks) - 1
    is_one_chunk = len(other.chunks) == 1 and not _has_relation(other) and _names_a_thing(other)
    if not (is_one_chunk and last != whole.subject and whole.noun(last) and whole.words == tuple(first)):
        return []
    start, end = whole.chunks[last].start, whole.chunks[last].end
    return [first, [*first[:start], *second]] if end == len(first) else []


def _things(entries: Sequence[_Entry], is_list: bool) -> list[list[str]]:
    entries = _with_modifiers_joined(entries)
    things = [entries[0].words]
    for separator, words in entries[1:]:
        if _are_separate(parse_words("", things[-1]), separator, parse_words("", words), is_list):
            things.append(words)
        else:
            things[-1] = [*things[-1], *separator, *words]
    # In "a dog or a cat on the sofa", both are on the sofa.
    last = parse_words("", things[-1])
    shares = "or" in entries[-1].separator or ("and" in entries[-1].separator and not _has_determiner(last))
    if shares and _has_relation(last) and last.words == tuple(things[-1]):
        bare = [words for words in things[:-1] if not _has_relation(parse_words("", words))]
        if len(bare) == len(things) - 1:
            return [*([*words, *things[-1][last.chunks[last.subject].end :]] for words in bare), things[-1]]
    return things


def _with_modifiers_joined(entries: Sequence[_Entry]) -> list[_Entry]:
    """Keeps "tall, thin man" and "orange and white cat" whole, but not "orange, apple"."""
    joined = [entries[0]]
    for previous, entry in pairwise(entries):
        following = entry.words[0]
        goes_on = len(joined) == 1 or kind_of(following) in MODIFIER_KINDS
        if previous.words[-1] in _ALSO_THINGS:
            is_alike = kind_of(following) == Kind.COLOUR or following in lexicon.MATERIALS
            is_modifier = _only_modifies(entry.words) and entry.words[-1] not in _ALSO_THINGS
            goes_on = is_alike and (is_modifier or (len(entry.words) > 1 and entry.separator != [","]))
        if goes_on and _only_modifies(previous.words):
            joined[-1] = _Entry(joined[-1].separator, [*joined[-1].words, *entry.separator, *entry.words])
        else:
            joined.append(entry)
    return joined


def _are_separate(first: Expression, separator: Sequence[str], second: Expression, is_list: bool) -> bool:
    if not (_names_a_thing(first) and _names_a_thing(second)):
        return False
    if is_list and separator == [","] and not (_describes(second, first) and _has_relation(first)):
        return True
    if _is_denied_class(first):  # "no vest, vest"
        return len(second.words) == 1 or _is_denied_class(second) or second.words == first.words[3:]
    if _is_denied_class(second) and _has_relation(first):  # "man in a blue shirt, no glasses"
        return second.words[-1] in first.words
    if _has_relation(first):
        return _are_parallel(first, second)
    if "or" in separator:
        return True
    if _has_relation(second) and _has_determiner(first) and not _has_determiner(second):
        return False  # "the truck and trailer on the left"
    if "and" in separator and _are_one_name(first, second):
        return False
    is_apposition = separator == [","] and first.words[0] == "the" and second.words[0] in ("a", "an")
    return not (is_apposition or _describes(second, first) or _describes(first, second))


def _head(expression: Expression, chunk: int | None = None) -> str:
    return expression.words[expression.chunks[expression.subject if chunk is None else chunk].head]


def _is_denied_class(expression: Expression) -> bool:
    """Whether it is what "no hat" is spelt out as."""
    return expression.words[:3] == ("person", "with", "no")


def _has_determiner(expression: Expression) -> bool:
    return kind_of(expression.words[0]) in (Kind.DETERMINER, Kind.NUMBER)


def _has_relation(expression: Expression) -> bool:
    last = expression.chunks[expression.subject]
    return last.end < len(expression.words) and kind_of(expression.words[-1]) != Kind.NUMBER


def _names_a_thing(expression: Expression) -> bool:
    """Not "on the left", "holding a cup", "his arm is up" or "the big one"."""
    words, first = expression.words, expression.chunks[0]
    is_remark = words[0] in ("his", "her", "its", "their") or words[first.end : first.end + 1] in (("is",), ("are",))
    is_remark |= words[-1] in ("it", "them") and not {"with", "has"} & {*words}  # "the table under it"
    return first.start == 0 and bool(expression.noun(expression.subject)) and not is_remark


def _describes(detail: Expression, whole: Expression) -> bool:
    """Terse text lists what a person wears: "left guy, blue shirt, glasses". "Person, helmet" lists classes."""
    is_denial = _is_denied_class(detail) and kind_of(_head(whole)) == Kind.PERSON
    if _has_determiner(detail) or not (is_denial or _head(detail) in _ON_A_BODY | lexicon.MARKINGS):
        return False
    can_bear = kind_of(_head(whole)) in (Kind.PERSON, Kind.ANIMAL) or _head(whole) in _ON_A_BODY
    is_described = detail.chunks[0].end < len(detail.words) or any(
        kind_of(word) in MODIFIER_KINDS and word not in each.noun(each.subject).split()
        for each in (detail, whole)
        for word in each.words
    )
    return (can_bear or _head(detail) in lexicon.MARKINGS) and (is_described or _has_relation(whole))


def _are_one_name(first: Expression, second: Expression) -> bool:
    """ "Fish and chips", "the salt and pepper grinder"."""
    if _has_determiner(second):
        return False
    noun = second.noun(second.subject).split()
    is_compound = len(noun) > 1 and second.words[0] == noun[0] and tuple(noun) not in lexicon.COMPOUNDS
    is_mixture = second.chunks[0].head > 0 and noun[-1] in _MADE_OF_SEVERAL
    shares_head = not first.plural and (is_mixture or (is_compound and _has_determiner(first)))
    return shares_head or (first.words[-1], second.words[0]) in _ONE_THING


def _are_parallel(first: Expression, second: Expression) -> bool:
    """After a relation, a further noun is its object ("with a hat and a cap"), unless it is built like the first."""
    if "between" in first.words or _head(second) in _ON_A_BODY - {_head(first)}:
        return False
    last = len(first.chunks) - 1
    if _has_determiner(first) != _has_determiner(second):
        return False
    if all(chunk.is_place for chunk in first.chunks[first.subject + 1 :]) and first.chunks[last].is_place:
        return _has_determiner(second) or second.chunks[-1].is_place
    if not _has_relation(second):
        return False
    are_people = kind_of(_head(first)) == kind_of(_head(second)) == Kind.PERSON != kind_of(_head(first, last))
    links = [each.words[each.chunks[each.subject].end] for each in (first, second)]
    is_alike = links[0] == links[1] and first.words[0] == second.words[0] and last == len(second.chunks) - 1 == 1
    return are_people or is_alike or _head(first) == _head(second)
