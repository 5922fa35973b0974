"""Which of a chunk's words say how a thing looks, and which of them belong together: "heart shaped", "red haired"."""

from collections.abc import Collection, Sequence
from itertools import pairwise

from deixis.language import grammar, lexicon
from deixis.language.grammar import word_set
from deixis.language.word_classes import NOUN_KINDS, Kind, kind_of

_NOT_APPEARANCE = lexicon.DISTANCES | lexicon.PORTIONS | lexicon.STAND_INS | lexicon.PARTS | lexicon.GROUPS
_NOT_APPEARANCE |= (
    lexicon.FRAME_PARTS
    | lexicon.FRAMES
    | grammar.VIEWERS
    | word_set("""
    big bigger biggest large larger largest small smaller smallest little tiny huge giant tall taller tallest short
    shorter shortest medium mid sized high low whole entire partial single lone main other same different visible hidden
    blurry cut cutoff shown showing seen facing located placed positioned nearby distant central inner outer non
    color colour colored coloured forward nothing something anything everything situated pictured dressed mentioned
    longer longest thinner thinnest narrower narrowest widest utmost handed someone somebody
""")
)
_TELLING = NOUN_KINDS | {Kind.COLOUR, Kind.ADJECTIVE, Kind.PARTICIPLE}
# What a thing has, when it is "red haired" or "blue shirted".
FEATURES = {
    "hair": "hair",
    "haired": "hair",
    "bearded": "beard",
    "eyed": "eyes",
    "faced": "face",
    "headed": "head",
    "nosed": "nose",
    "eared": "ears",
    "tailed": "tail",
    "roofed": "roof",
    "handled": "handle",
    "shirted": "shirt",
    "jacketed": "jacket",
    "hatted": "hat",
    "helmeted": "helmet",
}
_COMPLETE = word_set("bearded hatted helmeted handled roofed")  # these also stand alone: "a young bearded man"
_NEEDS_THE_WORD_BEFORE = FEATURES.keys() - _COMPLETE | word_set("""
    shaped covered sleeved legged necked skinned rimmed brimmed wheeled tiered toned backed topped filled stained
    fashioned aged shaven themed print dot dotted story storey tier free
""")
_PAIRS = {("upside", "down"), ("well", "dressed"), ("stainless", "steel"), ("hard", "boiled"), ("pick", "up")}


def compounds_joined(words: Sequence[str]) -> list[str]:
    joined: list[str] = []
    for before, word in pairwise(["", *words]):
        if joined and _is_compound(before, word):
            joined[-1] += f" {word}"
            while word in FEATURES and joined[1:] and _is_trait(joined[-2]):  # "long dark brown haired"
                joined[-2:] = [" ".join(joined[-2:])]
        else:
            joined.append(word)
    return joined


def _is_compound(before: str, word: str) -> bool:
    if word in _COMPLETE:
        return _is_trait(before)
    if before == "half":
        return word in ("full", "empty", "open", "eaten") or word.endswith("ed")
    is_content = kind_of(before) not in (Kind.DETERMINER, Kind.FUNCTION, Kind.ORDINAL, Kind.POSITION)
    return (before, word) in _PAIRS or (word in _NEEDS_THE_WORD_BEFORE and (is_content or before == "middle"))


def _is_trait(word: str) -> bool:
    return kind_of(word) == Kind.COLOUR or word in lexicon.HAIRSTYLES


def descriptive(words: Sequence[str], also: Collection[str] = ()) -> list[str]:
    """Without place, order, size and other words that no region shows. A compound is one item."""
    return [
        word
        for word in compounds_joined(words)
        if " " in word or word in also or (kind_of(word) in _TELLING and word not in _NOT_APPEARANCE)
    ]


def listed(modifiers: Sequence[str]) -> str:
    """With an "and" between two colours, as in "black and white", but not in "navy blue"."""
    colours = pairwise(map(lexicon.COLOUR_NAMES.get, ["", *modifiers]))
    said = zip(modifiers, colours, strict=True)
    return " ".join(f"and {word}" if before and own and before != own else word for word, (before, own) in said)
