"""The patterns by which `rephrasing` puts one wording in place of another. They see lower-case words and commas."""

from collections.abc import Iterable
from typing import NamedTuple

from deixis.language import grammar, lexicon


class Rewrite(NamedTuple):
    keys: str
    """It is tried only on a text with these words, so that ordinary ones compile no pattern. "|" stands for "or"."""
    pattern: str
    replacement: str


def _any(words: Iterable[str]) -> str:
    return f"(?:{'|'.join(sorted(words))})"


WORD = r"[^\W_]+"  # never a quoted one
_END = r"(?=$| ,| and | on | in )"
_TRAIT = _any(lexicon.COLOURS | lexicon.ADJECTIVES)
_TRAITS = rf"{_TRAIT}(?: (?:and )?{_TRAIT})*"
_HAIR, _PERSON = _any(lexicon.COLOURS | lexicon.HAIRSTYLES), _any(lexicon.PEOPLE)
_GARMENT = _any(lexicon.WORN | {"hard hat", "safety vest", "face mask"})
_THING = rf"(?:(?!{_any(grammar.NEVER_IN_A_CHUNK | grammar.CONJUNCTIONS | grammar.PARTICLES)} ){WORD} ){{1,5}}?"
_THAT_IS = r"(?: (?:that|which|who))?(?: is| are)?"
_PREPOSITION = _any(grammar.PREPOSITIONS)
_EVERY = rf"^((?:all|every|each|any|everything|anything)\b(?: {WORD}){{0,4}}?)"
_NOBODY = r"(?:nobody|no one|noone)"

_EXCEPTIONS = [
    Rewrite("than|apart|aside|excluding", r" (?:other than|apart from|aside from|excluding) ", " except "),
    Rewrite(
        "but|besides", rf"{_EVERY} (?:but|besides) (?!(?:not|no|only|one|{_PREPOSITION}|{WORD}ing) )", r"\1 except "
    ),
    Rewrite("but", r"\b(any colou?r) but ", r"\1 except "),
    Rewrite("neither", rf"^neither the ({_TRAIT}) nor the ({_TRAIT}) ({WORD})$", r"the \3 that is neither \1 nor \2"),
    Rewrite("not", rf"^not the {WORD} ({WORD}) (?:, but |, |but )the ({WORD}) ones?\b", r"the \2 \1"),
    Rewrite("not", rf"^not the (?:{WORD} )+(?:, but |, |but )(?=the )", ""),
    Rewrite("not", rf"^not the ({WORD}) (?=(?:in|on|at|with) )", r"the \1 not "),
    Rewrite("not the", rf"^not the ({_TRAIT}) ({WORD})$", r"the \2 that is not \1"),
    Rewrite("not the", rf"^not the ({_any(lexicon.POSITIONS)}|{WORD}est) ({WORD})$", r"the \2 that is not the \1"),
    Rewrite("not", rf"^not (?=(?:(?:on|in|at) )?(?:the )?{_any(lexicon.POSITIONS)}$)", "the one not "),
]
_DENIALS = [
    Rewrite("off", rf" with (?:his|her|their) ({_GARMENT}) off(?=$| ,| on | in )", r" without \1"),
    Rewrite("missing", rf"^missing (?:an? )?({_GARMENT})$", r"no \1"),
    Rewrite("missing", rf"(?: with an?|{_THAT_IS}) missing (?=(?:(?:an?|his|her|their) )?{_GARMENT}\b)", " without "),
    Rewrite("missing", rf" with (?:an? |the |his |her |their )?({_GARMENT}) missing\b", r" without \1"),
    Rewrite("not ,|but|and", rf"( {_GARMENT}(?: ,| but| and)+) not (?:an? |any )?(?={_GARMENT}\b)", r"\1 no "),
    Rewrite("nobody|no|noone", rf" (?:up)?(on|in|at) which {_NOBODY} is ({WORD}ing)\b", r" with no person \2 \1 it"),
    Rewrite(
        "nobody|no|noone",
        rf"(?: that| which| where)? {_NOBODY} is ({WORD}ing(?: {_PREPOSITION})?)(?: it)?(?=$| ,)",
        r" with no person \1 it",
    ),
    Rewrite("nobody|no|noone", rf" with {_NOBODY} ", " with no person "),
]
_SHADES = """
    sky blue, royal blue, powder blue, electric blue, midnight blue, hot pink, forest green, mint green, army green,
    sage green, emerald green, jet black, pitch black, cherry red, blood red, brick red,
    ruby red, mustard yellow, lemon yellow, charcoal gray, charcoal grey
"""
_SHADE_NAMES = [each.split() for each in _SHADES.split(",")]
_LOOKS = [
    # A shade counts as its colour: there is no sky in "a sky blue shirt". Terse text may mean a baby in blue.
    *(Rewrite(shade, rf"\b{shade} (?={colour}\b)", "") for shade, colour in _SHADE_NAMES),
    Rewrite("baby", r"\b(a|the|in|wearing|is) baby (?=(?:blue|pink)\b)", r"\1 light "),
    Rewrite("whose", rf" whose ({WORD}) (?:is|are) ({_TRAITS}){_END}", r" with \2 \1"),
    Rewrite("haired", rf"\b((?:{_HAIR} (?:and )?)+)haired ((?:{_TRAIT} )*{_PERSON})\b(?! 's)", r"\2 with \1hair"),
    Rewrite("on|off that|which", r" ((?:that|which) (?:is|are)) (on|off)$", r" \1 turned \2"),
    Rewrite("haired", rf" (?:who|that) (?:is|are) ({_TRAITS}) haired{_END}", r" with \1 hair"),
]

_OUT_OF = r"(?:among|amongst|out of)"
_CHOICE = rf"the (?:{WORD} )?(?:{WORD}(?:est|most)(?: one)?|{WORD} one)"
_NUMBER = rf"(?:{_any(grammar.NUMBERS)}|\d+)"
# Some of several: "the leftmost of the cups", "of the two dogs, the left one", "at least two dogs".
_CHOICES = [
    Rewrite("least|than", rf"^(?:at least|more than) {_NUMBER} ", "several "),
    Rewrite("or|few", rf"^(?:{_NUMBER} or (?:{_NUMBER}|more)|a few of the) ", "several "),
    Rewrite(", of|among|amongst|between", rf"^(?:of|between|{_OUT_OF}) ({_THING}), ({_CHOICE})$", r"\2 of \1"),
    Rewrite("among|amongst|out", rf"^({_CHOICE}) {_OUT_OF} ", r"\1 of "),
    Rewrite("of", rf"\b((?:left|right|top|bottom|front|upper)most) of (?=the {WORD})", r"\1 one of "),
    Rewrite("of", rf"^((?:the )?(?:left|right|middle|top|bottom)) of (?=the {_any(grammar.NUMBERS)}\b)", r"\1 one of "),
]

_SIDE, _IT = r"(?: hand)?(?: side)?", r"(?:it|him|her|them)"
_CONVERSES = {
    "left": (rf"(?:to|on|at) (?:the left{_SIDE} of {_IT}|its left{_SIDE})|left of it", "right of"),
    "right": (rf"(?:to|on|at) (?:the right{_SIDE} of {_IT}|its right{_SIDE})|right of it", "left of"),
    "behind": (rf"behind {_IT}", "in front of"),
    "front": (rf"in front of {_IT}", "behind"),
    "above": (rf"above {_IT}", "below"),
    "below": (rf"below {_IT}", "above"),
    "next|beside|near": (rf"(?:next to|beside|near) {_IT}", "next to"),
}
_HAS = r" (?:with|(?:that|which|who) (?:has|have))"
_APART = rf"(?!no |its |his |her |(?:{_THING})?{_any(lexicon.BODY_PARTS)} )"  # not "with hands behind him"
_OTHER = rf"{_APART}({_THING})(?:{_any(lexicon.STATIONARY)} |(?<!ing )(?<!ed ))(?:right |directly |just )?"
_NO_PERSON = rf"(?!{_THING}{_PERSON} 's)"
# A relation that is told from its other end: "the chair with a cat to the left of it" is right of a cat.
_FROM_THE_OTHER_END = [
    *(
        Rewrite(f"{keys} it|its|him|her|them", rf"{_HAS} {_OTHER}(?:{said})(?=$| ,)", rf" {converse} \1")
        for keys, (said, converse) in _CONVERSES.items()
    ),
    Rewrite("left is that|which", rf" (?:that|which) ({_THING})is (?:to the |on the )?left of$", r" right of \1"),
    Rewrite("right is that|which", rf" (?:that|which) ({_THING})is (?:to the |on the )?right of$", r" left of \1"),
    # A person's left depends on the way they face, which the finder judges better than a rule.
    Rewrite(
        "'s left|right", rf" (?:to|on|at) {_NO_PERSON}({_THING})'s (left|right){_SIDE}(?=$| ,| and )", r" \2 of \1"
    ),
]

_SETTINGS = "(?:room|street|road|field|court|kitchen|yard|sky|beach|park|track|stage)"
_FRAME = rf"(?:the|this) {_any(lexicon.FRAMES)}"
_PLACES = [
    Rewrite("side of", rf"\b(left|right)(?: hand)? side of (?:the|a) {_SETTINGS}{_END}", r"\1 side"),
    Rewrite("half|third of", rf"\b({_any(lexicon.POSITIONS)}) (?:half|third) of {_FRAME}\b", r"\1"),
    Rewrite("end", r" (?:at|on) the (?:far )?(left|right) end of (?=the |a )", r" on the far \1 on "),
]

_MORE = r"(?:more|farther|further)"
_COMPARISONS = [
    Rewrite("than", rf"(?<! is)(?<! are) (?={_any(lexicon.COMPARATIVES)} than )", " that is "),
    Rewrite("than", rf"({_any(lexicon.COMPARATIVES)}) than (?:all )?the (?:others?|rest)(?: ones?)?$", r"\1"),
    Rewrite("than", rf" {_MORE}(?: to| towards?| on)?(?: the)? (left|right) than ", r" \1 of "),
    Rewrite("than", rf" (?:lower(?: down)?|{_MORE} down) than ", " below "),
    Rewrite("than", rf" (?:higher(?: up)?|{_MORE} up) than ", " above "),
    Rewrite("than", rf" (?:(?:closer|nearer)(?: to (?:the camera|us|me))?|{_MORE} forward) than ", " in front of "),
    Rewrite("than", r" (?:farther|further)(?: away| back)?(?: from (?:the camera|us|me))? than ", " behind "),
    Rewrite("least", r"\bleast (?:tall|high)\b", "shortest"),
    Rewrite("least", r"\bleast (?:big|large)\b", "smallest"),
    Rewrite("dead", r" dead (?=(?:center|centre|middle)\b)", " in the "),
]

REWRITES = [*_EXCEPTIONS, *_DENIALS, *_LOOKS, *_CHOICES, *_FROM_THE_OTHER_END, *_PLACES, *_COMPARISONS]
