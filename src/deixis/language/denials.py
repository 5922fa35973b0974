"""Spells out the short ways of denying, so that each becomes a negated step: "no_helmet", "hatless", "non red"."""

from deixis.language import grammar, lexicon
from deixis.language.grammar import word_set
from deixis.language.spans import find_spans
from deixis.language.vocabulary import is_english
from deixis.language.word_classes import NOUN_KINDS, Kind, kind_of
from deixis.language.words import masked

_PREDICATES = (Kind.COLOUR, Kind.ADJECTIVE, Kind.PARTICIPLE)
# "A no entry sign" and "the non-smoking area" deny nothing.
_NOTICES = word_set("sign signs symbol sticker notice zone area section room parking entry")
_ON_PEOPLE = lexicon.WORN | lexicon.BODY_PARTS
_CAN_LACK = _ON_PEOPLE | lexicon.PEOPLE | word_set("lid leaf roof window handle cloud")
# These are looks in their own right, which the encoders know.
_LOOKS = word_set("shirtless sleeveless backless armless")


def spell_out_denials(words: list[str]) -> list[str]:
    """Gives a class name its subject, and moves a denied modifier behind its noun."""
    words = _with_a_bearer(words)
    for at in reversed(range(len(words))):
        if denial := _denial_at(words, at):
            words = _moved(words, at, *denial)
    return words


def _with_a_bearer(words: list[str]) -> list[str]:
    """ "No helmet" is a person with no helmet, and "no lid" a thing with none."""
    first, *rest = words
    if first == "not" and len(rest) > 1 and rest[0].endswith("ing") and kind_of(rest[1]) != Kind.PERSON:
        return ["person", *words]  # "not wearing a helmet"
    if first not in ("no", "non", "without") or not 0 < len(rest) <= 3 or not _NOTICES.isdisjoint(rest):
        return words
    kinds = [kind_of(word) for word in rest]
    if kinds == [Kind.PARTICIPLE] and first != "without":
        return ["non", *rest]
    if Kind.FUNCTION in kinds or kinds[-1] not in NOUN_KINDS or (first == "non" and kinds[0] in _PREDICATES):
        return words
    denial = ["without"] if first == "without" else ["with", "no"]
    if len(rest) > 1 and rest[-2] in _ON_PEOPLE and kinds[-1] == Kind.PERSON:  # "no hat guy"
        return [rest[-1], *denial, *rest[:-1]]
    if rest[-1] in _ON_PEOPLE:
        return ["person", *denial, *rest]
    return words if first == "non" else ["thing", *denial, *rest]


def _denial_at(words: list[str], at: int) -> tuple[int, list[str]] | None:
    """How many words deny something here, and the same as a clause."""
    word, (before, after) = words[at], (words[at - 1] if at else "", "".join(words[at + 1 : at + 2]))
    if not _NOTICES.isdisjoint(words[at + 1 : at + 3]):
        return None
    is_prefix = word == "non" or (word == "not" and before in grammar.ARTICLES | {""})
    if is_prefix and after and kind_of(after) in _PREDICATES:
        return 2, ["that", "is", "not", after]
    stem = word.removesuffix("less")
    if stem != word and word not in _LOOKS and (stem in _CAN_LACK or (is_english(stem) and not is_english(word))):
        return 1, ["with", "no", stem]
    return (2, ["with", "no", word]) if after == "less" and word in _CAN_LACK else None


def _moved(words: list[str], at: int, length: int, clause: list[str]) -> list[str]:
    before, after = words[:at], words[at + length :]
    if before and before[-1] in grammar.COPULAS:  # "the man who is hatless"
        return [*before, *(clause[2:] if clause[0] == "that" else ["without", clause[-1]]), *after]
    if not after or kind_of(after[0]) == Kind.FUNCTION:
        if grammar.DETERMINERS.issuperset(before):
            is_person = clause[-1] in _ON_PEOPLE or clause[-1].endswith("ing")
            before = [*before, "person" if is_person else "thing"]
        return [*before, *clause, *after]
    rest = [*before, *after]
    start, end = next((span for span in find_spans(masked(rest)) if span[0] <= at < span[1]), (at, at))
    if start and rest[start - 1] in ("in", "wearing") and clause[0] == "that":  # "the man in a non red shirt"
        return [*rest[: start - 1], "not", *rest[start - 1 : at], clause[-1], *after]
    return [*rest[:end], *clause, *rest[end:]]
