"""What a chunk names: its head, its noun, and how many."""

from collections.abc import Sequence

from deixis.language import grammar, lexicon
from deixis.language.plurals import singular_of
from deixis.language.word_classes import NOUN_KINDS, Kind, kind_of

_NOT_IN_A_COMPOUND = (
    lexicon.MATERIALS | lexicon.PARTS | lexicon.FRAME_PARTS | lexicon.STAND_INS | lexicon.PORTIONS
) | {"pic", "stripe", "dot", "print", "story", "tier", "free", grammar.QUOTE}
_AFTER_THE_NOUN = lexicon.PORTIONS | lexicon.STAND_INS | lexicon.PARTS
_VAGUE = lexicon.STAND_INS | lexicon.PARTS | grammar.VIEWERS | (lexicon.FRAME_PARTS - {"column"}) | {grammar.QUOTE}


def head_of(chunk: Sequence[str]) -> int:
    """The position of the last noun: terse text puts adjectives on either side ("clear bottle foggy")."""
    last = len(chunk) - 1
    first = max((at + 1 for at in range(last) if chunk[at] == "of"), default=0)
    if _ends_compound(chunk, last) or _is_garment_top(chunk, last) or chunk[last] in lexicon.ALSO_NOUNS - {"orange"}:
        return last
    backwards = range(last, first - 1, -1)
    for at in backwards:
        word = chunk[at]
        if word == grammar.QUOTE:
            continue
        if word == "number" and first < at < last and _is_plain_noun(chunk[at - 1]):
            continue  # "player number 12"
        if _ends_compound(chunk, at) and word != "top":
            return at  # "traffic light red", but not "table top right"
        if word in ("one", "ones") or (kind_of(word) in NOUN_KINDS and word not in lexicon.FRAME_PARTS - {"column"}):
            return last if chunk[last] == "orange" and kind_of(word) == Kind.OTHER else at
    return next((at for at in backwards if chunk[at] == "orange"), last)


def noun_of(chunk: Sequence[str], head: int) -> str:
    """The head with the nouns that compound with it; empty when it names no kind of thing."""
    while head > 0 and chunk[head] in _AFTER_THE_NOUN and not _ends_compound(chunk, head):
        if chunk[head - 1] == "orange" and chunk[head] in lexicon.PORTIONS:
            return "orange"
        if not _is_plain_noun(chunk[head - 1]):
            break
        head -= 1  # "pizza slice"
    word = chunk[head]
    if not (_ends_compound(chunk, head) or _is_garment_top(chunk, head) or _is_noun(chunk, head)):
        return ""
    if word in ("someone", "somebody"):
        return "person"
    start = head
    while start > 0 and head - start < 2 and (_ends_compound(chunk, start) or _compounds(chunk[start - 1], word)):
        start -= 1
    if 0 < start < head and chunk[start] == "hand" and chunk[start - 1] in ("left", "right"):
        start += 1  # "the left hand cup"
    return " ".join(chunk[start : head + 1])


def _is_noun(chunk: Sequence[str], head: int) -> bool:
    word = chunk[head]
    if word in _VAGUE:
        return False
    is_disguised = word.endswith("fish") or (word.endswith("ing") and chunk[0] in grammar.ARTICLES)
    return kind_of(word) in NOUN_KINDS or word in lexicon.ALSO_NOUNS or is_disguised


def _is_plain_noun(word: str) -> bool:
    return kind_of(word) in NOUN_KINDS and word not in _NOT_IN_A_COMPOUND and len(word) > 1


def _compounds(modifier: str, head: str) -> bool:
    """In "pizza guy" and "blue shirt catcher" the modifier tells people apart; in "girls head" it owns."""
    kind = kind_of(modifier)
    if head in lexicon.PLAIN_PEOPLE or (kind == Kind.PERSON and modifier != "baby"):
        return False
    if kind_of(head) == Kind.PERSON and kind in (Kind.CLOTHING, Kind.BODY_PART):
        return False
    return _is_plain_noun(modifier)


def _ends_compound(chunk: Sequence[str], at: int) -> bool:
    return at > 0 and (chunk[at - 1], chunk[at]) in lexicon.COMPOUNDS


def _is_garment_top(chunk: Sequence[str], at: int) -> bool:
    return at > 0 and chunk[at] == "top" and kind_of(chunk[at - 1]) in (Kind.COLOUR, Kind.PARTICIPLE)


def number_of(chunk: Sequence[str], head: int) -> tuple[bool, int | None]:
    """Whether the chunk names several things, and how many if it says so."""
    counted = chunk[: chunk.index("of")] if "of" in chunk[:head] else chunk[: head + 1]
    is_partitive = len(counted) <= head
    several = _is_plural(chunk[head])
    if is_partitive and counted[-1] in lexicon.GROUPS:
        return several, 2 if several and counted[-1] == "pair" else None
    if is_partitive:  # "two slices of pizza", "one of the dogs"
        several = _is_plural(counted[-1]) or (several and counted[-1] in ("some", "any", "most"))
    count = _stated_count(counted, several or chunk[head] in ("sheep", "deer", "fish", "glasses"))
    if count is not None:
        return count > 1, count
    if "both" in counted:
        return True, 2
    return several or any(word in grammar.QUANTIFIERS for word in counted), None


def is_one_of_several(chunk: Sequence[str], head: int) -> bool:
    """As "the taller of the giraffes" is, but not "a bunch of bananas"."""
    is_choice = "of" in chunk[1:head] and chunk[chunk.index("of") - 1] not in lexicon.PORTIONS | lexicon.GROUPS
    return is_choice and not number_of(chunk, head)[0]


def _stated_count(counted: Sequence[str], noun_is_plural: bool) -> int | None:
    """A number counts only plurals or stands alone: "three tier cake" and "number 12" count nothing."""
    for at, word in enumerate(counted):
        if word == "number":
            return None
        count = int(word) if word.isdecimal() and len(word) < 3 else grammar.NUMBERS.get(word)
        stands_alone = at == len(counted) - 1 and word.isalpha()
        if count is not None and count > 1 and (noun_is_plural or stands_alone):
            return count
    return None


def _is_plural(word: str) -> bool:
    return word == "cattle" or (singular_of(word) != word and kind_of(word) in NOUN_KINDS)
