"""Reads how a description singles a thing out among its kind: "the second cup from the left", "the biggest dog"."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import pairwise, takewhile

from deixis.language import grammar, lexicon
from deixis.language.expression import Expression, SubExpression
from deixis.language.grammar import word_set
from deixis.language.plurals import singular_of
from deixis.language.word_classes import Kind, kind_of
from deixis.language.words import written


class Measure(StrEnum):
    LEFT = "left"
    RIGHT = "right"
    TOP = "top"
    BOTTOM = "bottom"
    MIDDLE = "middle"
    BIGGEST = "biggest"
    SMALLEST = "smallest"
    TALLEST = "tallest"
    SHORTEST = "shortest"
    WIDEST = "widest"
    LONGEST = "longest"
    THINNEST = "thinnest"
    NEAREST = "nearest"
    FARTHEST = "farthest"


@dataclass(frozen=True, slots=True)
class Ranking:
    """The thing is at `position`, counted from 1, when its kind is sorted by `measure`."""

    measure: Measure
    position: int
    strict: bool
    """An ordinal or a superlative ("far left" is one), as against "on the left", "the middle one" or "bigger"."""
    words: tuple[int, ...]
    """The indices of the words that say it."""
    count: int = 1
    """How many places an exclusion covers: 2 in "except the two on the left"."""


_MEASURES = {
    word: measure
    for measure, words in {
        Measure.LEFT: "left leftmost",
        Measure.RIGHT: "right rightmost",
        Measure.TOP: "top topmost upper uppermost higher highest",
        Measure.BOTTOM: "bottom bottommost lower lowermost lowest",
        Measure.MIDDLE: "middle center centre central middlemost centermost",
        Measure.BIGGEST: "big bigger biggest large larger largest huge hugest",
        Measure.SMALLEST: "small smaller smallest little littler littlest tiny tinier tiniest",
        Measure.TALLEST: "tall taller tallest",
        Measure.SHORTEST: "short shorter shortest",
        Measure.WIDEST: "wide wider widest broadest",
        Measure.LONGEST: "longer longest",
        Measure.THINNEST: "thinner thinnest narrower narrowest",
        Measure.NEAREST: "near nearer nearest close closer closest front frontmost foremost foreground forefront",
        Measure.FARTHEST: "far farther farthest further furthest distant back backmost rear rearmost background",
    }.items()
    for word in words.split()
}
_ENDS = {Measure.LEFT: Measure.RIGHT, Measure.TOP: Measure.BOTTOM, Measure.NEAREST: Measure.FARTHEST}
_OTHER_END = _ENDS | {last: first for first, last in _ENDS.items()}
_PLACES = {*_OTHER_END, Measure.MIDDLE}
# Before a side, these only say how far towards it: "furthest left", "closest to the top".
_DISTANCES = word_set("near nearer nearest close closer closest far farther farthest further furthest")
_COUNTED_FROM = {"down": Measure.TOP, "up": Measure.BOTTOM}
_EXTREMES = word_set("most very far extreme way")
_VIEWERS = grammar.VIEWERS | lexicon.FRAMES | word_set("camera cam screen my our your")
_FILLERS = grammar.DEGREES | word_set("all way hand side edge end away")
_LINKS = grammar.COPULAS | word_set(
    "that which who it he she and the on in at to from of toward towards located positioned placed ,"
)
_VOCABULARY = {*_MEASURES, *_COUNTED_FROM} | grammar.ORDINALS | _FILLERS | _LINKS | _VIEWERS | {"one", "size"}
_DENYING_A_RANK = _VOCABULARY | grammar.NEGATIONS | {"for", "ones", *grammar.NUMBERS}
_AIMING = word_set("looking pointing staring facing aiming")
# A ranking word is part of a name, or of another modifier, before one of these: "first base", "short sleeved".
_NAMED_AFTER = word_set("""
    base baseman aid class responder field fielder handed aged age sleeve sleeved haired eyed necked brim brimmed
    turn arrow angle ben open up over wing row facing legged tailed eared nosed
""")
_NUMBERED = word_set("street avenue century birthday anniversary floor grade")  # "5th avenue" counts nothing
_NAMES = {("top", "hat"), ("second", "hand"), ("first", "lady"), ("little", "girl"), ("little", "boy")}
# A thing's own left and front are not the photo's.
_OWN_PARTS = lexicon.BODY_PARTS | word_set("wheel wheels tire tires door seat window bumper headlight yard porch cover")


def ranking_of(expression: Expression, chunk: int) -> Ranking | None:
    """None unless one measure decides. Others stay in the text: "the big dog on the left" ranks big dogs by left."""
    words = expression.masked_words
    expression = replace(expression, words=words)
    if not (chunk == expression.subject or expression.noun(chunk) or words[expression.chunks[chunk].head] == "one"):
        return None
    phrases, denied = [*_modifiers(expression, chunk), *_attached(expression, chunk)], _denied(expression, chunk)
    chosen = _chosen(words, [[at for at in phrase if at not in denied] for phrase in phrases])
    if chosen is None:
        return None
    return replace(chosen, words=tuple(sorted({*chosen.words, *_choice_among(expression, chunk, chosen)})))


def exclusion_of(expression: Expression, chunk: int) -> Ranking | None:
    """The rank that a thing must not have: "every cup except the smallest", "the man who is not on the right"."""
    words, denied = expression.masked_words, _denied(expression, chunk)
    if (ranking := _chosen(words, [[*denied]])) is None:
        return None
    count = max(grammar.NUMBERS.get(words[at], 1) for at in denied)
    is_plain = ranking.strict or ranking.measure in _PLACES - {Measure.NEAREST, Measure.FARTHEST}
    return replace(ranking, count=count, strict=ranking.strict or count > 1) if is_plain else None


def _denied(expression: Expression, chunk: int) -> range:
    """The last words, from a negation on, if they do nothing but rank."""
    own = (step for step in expression.sub_expressions if step.subject == chunk and step.negated)
    for start in (at for step in own for at in step.relation[:1]):
        said, noun = expression.masked_words[start:], expression.noun(chunk).split()
        only_ranks = {*said} - _DENYING_A_RANK <= {*noun, *map(singular_of, noun)}
        is_unseen = not _VIEWERS.isdisjoint(takewhile(lambda word: word not in _MEASURES, said))
        if only_ranks and not is_unseen:  # "not in view, far right" denies no rank
            return range(start, len(expression.words))
    return range(0)


def _chosen(words: Sequence[str], phrases: Sequence[Sequence[int]]) -> Ranking | None:
    ordinals = [at for phrase in phrases for at in phrase if words[at] in grammar.ORDINALS]
    found = [ranking for phrase in phrases for ranking in _read(words, phrase, bool(ordinals))]
    return _counted(words, found, ordinals) if ordinals else _deciding(found)


def text_without(expression: Expression, words: Collection[int]) -> str:
    """The description less the words at these indices: "the cup" for "the second cup from the left"."""
    marked = [grammar.QUOTE * (at in expression.quoted) + word for at, word in enumerate(expression.words)]
    kept = [word for at, word in enumerate(marked) if at not in words]
    subject = expression.chunks[expression.subject]
    if subject.head in words:  # "second from the left"
        before = sum(at not in words for at in range(subject.head))
        kept.insert(before, "one" if before else "the one")
    return written([word for word, after in pairwise([*kept, ""]) if not word == after == ","])


def _modifiers(expression: Expression, index: int) -> Iterator[list[int]]:
    """The runs of ranking words inside the chunk. Each word of size is a run of its own."""
    chunk, words = expression.chunks[index], expression.words
    is_part = words[chunk.head] in lexicon.POSITIONS | lexicon.PARTS and words[chunk.end : chunk.end + 1] == ("of",)
    if is_part and not chunk.is_place:  # "the top of the table"
        return
    run = [at for at in range(chunk.start) if words[at] in _LINKS] if chunk.is_place else []  # "on the left"
    for at in range(chunk.start, chunk.end):
        is_link = bool(run) and words[at] in ("from", "to", "the", "hand", "side", "most")
        if _is_size(words[at]) and _ranks(expression, index, at):
            yield [*run[-1:], at] if run and words[run[-1]] == "most" else [at]
        elif is_link or _ranks(expression, index, at):
            run.append(at)
            continue
        yield run
        run = []
    yield run


def _is_size(word: str) -> bool:
    return word in _MEASURES and _MEASURES[word] not in _PLACES


def _ranks(expression: Expression, index: int, at: int) -> bool:
    """Whether a word of the chunk compares the thing with others of its kind."""
    chunk, words = expression.chunks[index], expression.words
    word, after = words[at], words[at + 1] if at + 1 < chunk.end else ""
    if word in _EXTREMES - {"far"}:
        return after in _MEASURES and (word == "most" or not _is_size(after))
    if word not in _MEASURES and word not in grammar.ORDINALS:
        return False
    if word in expression.noun(index).split() or after in _NAMED_AFTER or (word, after) in _NAMES:
        return False
    if word in grammar.ORDINALS:
        return after not in _NUMBERED
    if _is_size(word):  # in "the short hair man" it is the hair that is short
        return not (at + 1 < chunk.head and kind_of(after) in (Kind.CLOTHING, Kind.BODY_PART))
    if word in _DISTANCES and after not in _MEASURES:  # "the closest cup to the laptop"
        return not any(
            step.subject == index
            and [words[link] for link in step.relation] in (["to"], ["from"])
            and not expression.chunks[step.object].is_place
            for step in expression.sub_expressions
        )
    is_owned = not grammar.POSSESSIVES.isdisjoint(words[chunk.start : at]) or words[chunk.start - 1] == "'s"
    is_sided = word in ("left", "right", "front", "back", "rear", "middle", "upper", "lower")
    is_own = words[chunk.head] in _OWN_PARTS or (is_owned and kind_of(words[chunk.head]) == Kind.CLOTHING)
    return not (is_sided and is_own)


def _attached(expression: Expression, index: int) -> Iterator[list[int]]:
    """The phrases outside the chunk that place or size it: "on the far left", "that is the biggest"."""
    words, phrase = expression.words, list[int]()
    for step in expression.sub_expressions:
        continues = bool(phrase) and phrase[-1] + 1 in (*step.relation[:1], expression.chunks[step.object].start)
        said = _ranking_words(expression, step) if step.subject == index or continues else []
        if index != expression.subject and [words[at] for at in said] == ["on", "top"]:
            said = []  # "a cake with a cherry on top"
        if continues and not said and words[phrase[-1] + 1] in ("of", "than", "to", "from"):
            phrase = []  # "that is bigger than the cat"
        if not (continues and said):
            yield phrase
            phrase = []
        phrase += said
    yield phrase
    if index == expression.subject:
        yield _unattached(expression)


def _ranking_words(expression: Expression, step: SubExpression) -> list[int]:
    """The step's words, less any verb, if they do nothing but rank."""
    words, chunk = expression.words, expression.chunks[step.object]
    named = [] if step.object == step.subject else [*range(chunk.start, chunk.end)]
    if step.negated or (named and expression.noun(step.object)):
        return []
    others = [at for at in step.relation if words[at] not in _VOCABULARY or words[at] in _COUNTED_FROM]
    last_verb = max(others, default=-1)
    said = [at for at in step.relation if at > last_verb] + named
    if not said:  # "the third book down"
        return others if len(step.relation) == 1 and words[last_verb] in _COUNTED_FROM else []
    if others:
        verb, link = words[last_verb], words[said[0]]
        says_where = link in ("on", "in", "at") or link in _DISTANCES - {"far"} or link in grammar.ORDINALS
        if verb in _AIMING or not (says_where or verb in lexicon.STATIONARY):  # "facing left", "walking to the left"
            return []
    return said if all(words[at] in _VOCABULARY for at in said) else []


def _unattached(expression: Expression) -> list[int]:
    """Last words that no step holds, as in "the dog on the sofa, farthest away"."""
    end = max(expression.chunks[-1].end, *(at + 1 for step in expression.sub_expressions for at in (0, *step.relation)))
    tail = [*range(end, len(expression.words))]
    is_own = bool(tail) and expression.words[end] in (",", "is")
    return tail if is_own and all(expression.words[at] in _VOCABULARY for at in tail) else []


def _read(words: Sequence[str], phrase: Sequence[int], is_counted: bool) -> Iterator[Ranking]:
    """A ranking for each measure that the phrase names: "the upper left" names two."""
    said = [words[at] for at in phrase]
    named = [word for word in said if word in _MEASURES]
    sides = [word for word in named if word not in _DISTANCES]
    measures = list(dict.fromkeys(_MEASURES[word] for word in sides or named))
    if is_counted and not measures:
        measures = [_COUNTED_FROM[word] for word in said if word in _COUNTED_FROM]
    if is_counted and "to" in said and len(measures) == 2 and _OTHER_END.get(measures[0]) == measures[1]:
        measures.pop()  # "from left to right"
    if sides and "from" in said and any(_MEASURES[word] == Measure.FARTHEST for word in _DISTANCES.intersection(said)):
        is_away = said.index("from") > min(said.index(word) for word in _DISTANCES.intersection(said))
        measures = [_OTHER_END.get(measure, measure) if is_away else measure for measure in measures]
    is_superlative = any(word.endswith(("est", "most")) for word in said)
    strict = is_superlative or (bool(sides) and not _is_size(sides[0]) and not _EXTREMES.isdisjoint(said))
    for measure in measures:
        yield Ranking(measure, 1, strict, tuple(phrase))


def _deciding(found: Sequence[Ranking]) -> Ranking | None:
    """A superlative outranks a loose word, and a place outranks a size."""
    best = [each for each in found if each.strict] or [each for each in found if each.measure in _PLACES] or found
    if len({each.measure for each in best}) != 1:
        return None
    said = {at for each in found if each.measure == best[0].measure for at in each.words}
    if any(each.measure != best[0].measure and said.issuperset(each.words) for each in found):
        return None
    return replace(best[0], words=tuple(said))


def _counted(words: Sequence[str], found: Sequence[Ranking], ordinals: Sequence[int]) -> Ranking | None:
    """An ordinal counts along the measure after "from", or else along the one that decides."""
    starts = [each for each in found if any(words[at] == "from" for at in each.words)]
    along = _deciding(starts or found)
    places = [grammar.ORDINAL_VALUES[words[at]] for at in ordinals if words[at] != "last"]
    if along is None or len(places) > 1 or along.measure == Measure.MIDDLE:
        return None
    if along.measure not in _PLACES and not along.strict:  # "the second small cup"
        return None
    is_reversed = len(places) < len(ordinals) and bool(starts)  # "the last from the left" is on the right
    measure = _OTHER_END.get(along.measure, along.measure) if is_reversed else along.measure
    return Ranking(measure, places[0] if places else 1, True, (*along.words, *ordinals))


def _choice_among(expression: Expression, index: int, ranking: Ranking) -> range:
    """The words that only lead to the noun: "one of the three" in "the left one of the three cups"."""
    chunk, words = expression.chunks[index], expression.words
    start = end = max((at + 1 for at in ranking.words if chunk.start <= at < chunk.head), default=chunk.head)
    while end < chunk.head and (words[end] in ("of", "one") or kind_of(words[end]) in (Kind.DETERMINER, Kind.NUMBER)):
        end += 1
    return range(start, end if "of" in words[start - 1 : end] else start)
