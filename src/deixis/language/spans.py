"""Finds the noun chunks: the CRF proposes, and rules about closed classes of words correct it.

The CRF learnt the conventions of Flickr30k Entities, where "a glass of water" and "a man 's hat" are one
chunk, and so is "the left" of "to the left of". A graph needs the first two split and the last as a relation.
"""

from collections.abc import Sequence

from deixis.language import grammar, lexicon
from deixis.language.tagger import BEGIN, INSIDE, OUTSIDE, shipped_tagger, spans_of
from deixis.language.word_classes import MODIFIER_KINDS, NOUN_KINDS, Kind, kind_of

Span = tuple[int, int]

PLACE_WORDS = lexicon.POSITIONS | lexicon.FRAME_PARTS
PLACE_FILLERS = grammar.DEGREES | grammar.ORDINALS | lexicon.DISTANCES | {"the", "hand", "way"}
_SIDES = grammar.word_set("left right front top back middle center centre side bottom rear")
_AFTER_ADVERB_RIGHT = grammar.word_set("above below behind next under underneath beside over by near before")
_QUANTITIES = lexicon.PORTIONS | lexicon.GROUPS | grammar.QUANTIFIERS | {"some", "any", "most", "either"}
_IN_A_PLACE = PLACE_FILLERS | lexicon.PARTS | lexicon.FRAMES | grammar.POSSESSIVES | {"and", ","}
_TOWARDS_THE_VIEWER = lexicon.DISTANCES | grammar.word_set("to at from facing toward towards into of near")
_SAYING = grammar.word_set("says say saying reads read reading spells spelling labeled labelled titled marked")
_IRREGULAR_PARTICIPLES = grammar.word_set("worn held eaten bitten taken torn broken hidden lit cut bent")
_VERBS_AFTER_CAN = grammar.word_set("see not be only barely just tell")


def find_spans(words: Sequence[str]) -> list[Span]:
    """Half-open word ranges in reading order. Pronouns and relations lie between them."""
    tags = shipped_tagger().tag(words)
    padded = ["", *words, ""]
    awaits_noun = True  # so far there are only modifiers, as in "far right" before "bus"
    for at, word in enumerate(words):
        previous_tag = tags[at - 1] if at else OUTSIDE
        tag = _corrected(tags[at], previous_tag, padded[at], word, padded[at + 2])
        if awaits_noun and tag != INSIDE and _opens_description(padded[at], word, padded[at + 2]):
            tag = INSIDE
        is_modifier = kind_of(word) not in NOUN_KINDS and word not in ("one", "orange")
        awaits_noun = awaits_noun and tag != OUTSIDE and (is_modifier or word in PLACE_WORDS)
        tags[at] = BEGIN if tag == INSIDE and previous_tag == OUTSIDE else tag
    spans = [span for span in (_trimmed(words, span) for span in spans_of(tags)) if span[0] < span[1]]
    return _joined(words, _without_relations(words, spans))


def _opens_description(before: str, word: str, after: str) -> bool:
    """Whether a word that follows only modifiers belongs with them in the first chunk."""
    kind = kind_of(word)
    if kind == Kind.PARTICIPLE:  # "kneeling guy", but not "holding baby"
        return bool(after) and kind_of(after) == Kind.PERSON and word not in ("holding", "carrying")
    is_verb = kind == Kind.OTHER and after in grammar.DETERMINERS
    return (
        (kind in NOUN_KINDS or kind in MODIFIER_KINDS)
        and not is_verb
        and not (word in _SAYING and after == grammar.QUOTE)
        and not (word in grammar.VIEWERS or word == "can" or _is_relation_word(before, word, after))
    )


def _corrected(tag: str, previous_tag: str, before: str, word: str, after: str) -> str:
    in_chunk = previous_tag != OUTSIDE
    return _by_grammar(tag, in_chunk, before, word, after) or _by_meaning(tag, in_chunk, before, word, after)


def _kinds(*words: str) -> list[Kind | None]:
    return [kind_of(word) if word else None for word in words]


def _by_grammar(tag: str, in_chunk: bool, before: str, word: str, after: str) -> str | None:
    """The tag that compounds and function words dictate, if they do."""
    kind_before, kind, kind_after = _kinds(before, word, after)
    if (before, word) in lexicon.COMPOUNDS and in_chunk:
        return INSIDE
    if word in grammar.NEVER_IN_A_CHUNK or (word in lexicon.PRESENT_VERBS and kind_before in NOUN_KINDS - {Kind.OTHER}):
        return OUTSIDE
    if word == grammar.QUOTE:
        return INSIDE
    if word in _SAYING and after == grammar.QUOTE:
        return OUTSIDE
    if before == grammar.QUOTE and kind != Kind.FUNCTION:
        return INSIDE if kind in NOUN_KINDS and word != "written" else OUTSIDE if kind != Kind.POSITION else BEGIN
    if word == "us" and (not before or before in grammar.ARTICLES) and after:
        return INSIDE  # "the US flag"
    if word in grammar.VIEWERS:
        return BEGIN if before in grammar.PREPOSITIONS | lexicon.DISTANCES | {"facing", "near"} else OUTSIDE
    if (word == "can" and after in _VERBS_AFTER_CAN) or (word == "left" and before in ("i", "we")):
        return OUTSIDE
    if word == "that":
        return BEGIN if not before or before in grammar.PREPOSITIONS else OUTSIDE
    if kind == Kind.DETERMINER:
        return INSIDE if in_chunk and (before in grammar.QUANTIFIERS or before == "half") else BEGIN
    if word in grammar.CONJUNCTIONS:
        joins_colours = kind_before == kind_after == Kind.COLOUR
        joins_modifiers = tag == INSIDE and kind_before not in NOUN_KINDS and kind_after != Kind.DETERMINER
        return INSIDE if in_chunk and (joins_colours or joins_modifiers) else OUTSIDE
    follows_determiner = kind_before == Kind.DETERMINER and (before != "her" or tag != OUTSIDE)
    if in_chunk and (follows_determiner or before in grammar.CONJUNCTIONS):
        return INSIDE
    return OUTSIDE if before and _is_relation_word(before, word, after) else None


def _by_meaning(tag: str, in_chunk: bool, before: str, word: str, after: str) -> str:
    """Terse text has no function words between its chunks, so the kinds of its words must part them."""
    kind_before, kind, kind_after = _kinds(before, word, after)
    is_verb = kind == Kind.PARTICIPLE or word == "cut"
    no_noun_follows = kind_after in (None, Kind.FUNCTION, Kind.DETERMINER) or after in ("left", "right")
    if before in lexicon.POSITIONS and is_verb and no_noun_follows:
        return OUTSIDE  # "on the left facing right"
    if word in _IRREGULAR_PARTICIPLES and after == "by":
        return OUTSIDE  # "the hat worn by" is not worn out
    if word == "way" and kind_before in NOUN_KINDS and after in PLACE_WORDS | grammar.PREPOSITIONS:
        return OUTSIDE  # "guy way in the back"
    if tag == INSIDE and before in lexicon.PLAIN_PEOPLE and kind not in (Kind.PERSON, Kind.ANIMAL):
        return OUTSIDE if kind == Kind.PARTICIPLE or (no_noun_follows and kind == Kind.ADJECTIVE) else BEGIN
    if kind_before == Kind.CLOTHING and kind == Kind.COLOUR and not no_noun_follows:
        return BEGIN  # "red coat blue goggles"
    if word in grammar.DEGREES and after in lexicon.POSITIONS and before in ("on", "in", "at", "to"):
        return BEGIN
    if kind in (Kind.POSITION, Kind.ORDINAL, Kind.COLOUR):
        if kind_before == Kind.PERSON or (word in ("left", "right") and kind_before in NOUN_KINDS):
            is_modified = before in PLACE_WORDS or before in ("hand", "baby")  # "side left", "baby blue"
            return INSIDE if in_chunk and is_modified and tag == INSIDE else BEGIN
        if tag == OUTSIDE:
            return INSIDE if kind_before in MODIFIER_KINDS else BEGIN
    if tag == OUTSIDE and (kind in NOUN_KINDS - {Kind.OTHER} or (word, after) in lexicon.COMPOUNDS):
        return INSIDE if kind_before in MODIFIER_KINDS else BEGIN
    return tag


def _is_relation_word(before: str, word: str, after: str) -> bool:
    if word == "right" and (after in _AFTER_ADVERB_RIGHT or after in ("there", "here")):
        return kind_of(before) in NOUN_KINDS or before in grammar.COPULAS  # "the cup right behind it"
    if word in ("nearest", "closest") and kind_of(before) in NOUN_KINDS and before not in PLACE_WORDS:
        return bool(after) and (after in ("to", "the") or kind_of(after) in NOUN_KINDS)  # "cup nearest laptop"
    if word in lexicon.DISTANCES or word in ("next", "far"):
        return after in ("to", "from", "the", "away") and before not in grammar.PREPOSITIONS
    return False


def _trimmed(words: Sequence[str], span: Span) -> Span:
    """Without dangling function words; so "her" or "the" alone is no chunk."""
    start, end = span
    while end > start and words[end - 1] in grammar.FUNCTION_WORDS:
        end -= 1
    if end == span[0] and words[start] in _QUANTITIES and words[span[1] : span[1] + 1] == ("of",):
        return span
    return start, end


def _without_relations(words: Sequence[str], spans: Sequence[Span]) -> list[Span]:
    """Drops "the left" from "to the left of the man", but not from "on the left of the photo"."""
    kept = []
    for index, (start, end) in enumerate(spans):
        if words[end - 1] in _SIDES and words[end : end + 1] == ("of",) and end + 1 < len(words):
            after = spans[index + 1] if index + 1 < len(spans) else None
            of_frame = after is not None and after[0] == end + 1 and names_frame(words[after[0] : after[1]])
            side = end
            while side > start and (words[side - 1] in PLACE_WORDS or words[side - 1] in PLACE_FILLERS):
                side -= 1
            is_subject = side == 0 and words[end - 1] not in ("left", "right")  # "the back of the chair"
            if not of_frame and not is_subject and (side == start or words[end - 1] in ("left", "right")):
                end = side
        if start < end:
            kept.append((start, end))
    return kept


def names_frame(chunk: Sequence[str]) -> bool:
    """Whether the chunk can mean the photo itself."""
    is_frame = chunk[-1] in lexicon.FRAMES or chunk[-1] == "screen"
    return is_frame and all(word in ("the", "this") for word in chunk[:-1])


def _joined(words: Sequence[str], spans: Sequence[Span]) -> list[Span]:
    joined: list[Span] = []
    last_part = 0  # where the newest piece of the last chunk starts; looking only there keeps the work linear
    for start, end in spans:
        if joined and _continues(words[last_part : joined[-1][1]], words[joined[-1][1] : start], words[start:end]):
            joined[-1] = (joined[-1][0], end)
        else:
            joined.append((start, end))
        last_part = start
    return joined


def _continues(first: Sequence[str], gap: Sequence[str], second: Sequence[str]) -> bool:
    """Whether two neighbouring chunks name one thing."""
    has_noun = any(kind_of(word) in NOUN_KINDS and word not in PLACE_WORDS for word in first)
    if gap == ("of",):
        chooses = not has_noun and first[-1] not in PLACE_WORDS | {"inside", "outside"}  # "the taller of the two"
        return (first[-1] in _QUANTITIES or chooses) and not names_frame(second)
    if has_noun or first[-1] == "one" or (kind_of(second[0]) == Kind.DETERMINER and not gap):
        return False
    if (first[-1], *gap)[-2:] == ("cut", "off") and kind_of(second[0]) != Kind.DETERMINER:
        return first[-1] == "cut" or kind_of(second[-1]) == Kind.PERSON  # "cut off person"
    if gap in (("from",), ("to",)):  # "second from right bottle"
        ends_in_noun = kind_of(second[-1]) in NOUN_KINDS and second[-1] not in PLACE_WORDS | {"end"}
        return first[-1] in grammar.ORDINALS and ends_in_noun and any(word in PLACE_WORDS for word in second)
    return False


def is_place(chunk: Sequence[str], before: str, owned_by_a_thing: bool) -> bool:
    """Tells parts of the frame ("the top right corner") from things ("a red top", "her right hand").

    `before` is the word before the chunk; `owned_by_a_thing` holds for "the corner of the table".
    """
    last = chunk[-1]
    if last in grammar.VIEWERS:
        return True
    if names_frame(chunk):  # "the picture on the wall" hangs in the photo
        return before == "of" or (last != "screen" and before in _TOWARDS_THE_VIEWER | {"in", "on"})
    if last in ("camera", "cam"):
        return before in _TOWARDS_THE_VIEWER and chunk[:-1] in ((), ("the",))
    if owned_by_a_thing or last == "hand" or (last in lexicon.FRAMES and not before):
        return False
    if last == "column" and (not before or chunk[:-1] in ((), ("the",))):
        return False
    if last == "back" and (before in ("with", "'s") or chunk[0] in grammar.POSSESSIVES):
        return False
    return not PLACE_WORDS.isdisjoint(chunk) and set(chunk) - PLACE_WORDS <= _IN_A_PLACE
