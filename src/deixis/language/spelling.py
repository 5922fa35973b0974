"""Shorthand and common misspellings, corrected so that they reach the chunker and the detector as words.

Only known forms and slips in the parser's own words change: a general corrector would also change the rare nouns of
an open vocabulary.
"""

import re
from functools import cache

from deixis.language import lexicon
from deixis.language.grammar import word_set
from deixis.language.vocabulary import is_english
from deixis.language.word_classes import NOUN_KINDS, Kind, kind_of

_VARIANTS = {
    "left": "lft lef leftt letf lefy elft lefft",
    "right": "rt rght rigth righ riht rigt rihgt ight rright roght righty",
    "leftmost": "leftest",
    "rightmost": "rightest",
    "left hand": "lefthand",
    "right hand": "righthand",
    "middle": "midle middel mddle mdl midddle",
    "center": "ctr cneter centr",
    "bottom": "botton bottm btm botom bttom bottome botto",
    "front": "frt frnt fron fornt frotn",
    "in front": "infront",
    "in between": "inbetween",
    "on top": "ontop",
    "next to": "nextto",
    "corner": "coner cornr conrer",
    "closest": "clostest closests",
    "behind": "behing behid",
    "second": "secnd seond",
    "black": "blk balck blck blak",
    "white": "wht whit whte wite whie",
    "blue": "blu bleu",
    "green": "grn gren",
    "yellow": "yello yelow",
    "the": "teh th hte",
    "with": "w wth wiht",
    "wearing": "waering wering weaing",
    "please": "pls plz",
    "woman": "woma womn wman woamn",
    "person": "peron perosn persn preson pesron peson",
    "catcher": "cathcer",
    "monitor": "moniter",
    "piece": "pice peice",
    "chocolate": "choc choco",
    "people": "ppl",
    "shirt": "shrt shir shirtt",
    "zebra": "zeb zbra zebar zerba zeebra zibra",
    "giraffe": "gir giraff girafe girafee giraffee girrafe girraffe giraf girraf girraff girffe girf",
    "elephant": "elefant elphant elepant elephan eleph",
    "broccoli": "broc brocolli brocoli broccolli brocc broccli broccolo",
    "banana": "bannana bananna",
    "sandwich": "sandwhich sandwitch sandwish sammich",
    "motorcycle": "motorcyle motercycle motocycle motorcylce",
    "umbrella": "umbrela umberella umb unbrella umbrealla",
    "skier": "skiier",
    "skis": "skiis",
    "dining table": "diningtable",
    "potted plant": "pottedplant",
    "tv monitor": "tvmonitor",
    "man 's": "mans",
    "woman 's": "womans",
    "lady 's": "ladys",
    "child 's": "childs",
    "that is": "thats",
    "who is": "whos",
    "where is": "wheres",
    "what is": "whats",
    "he is": "hes",
    "she is": "shes",
    "i am": "im",
    "can not": "cant cannot",
    "do not": "dont",
    "does not": "doesnt",
    "is not": "isnt",
    "are not": "arent",
    "has not": "hasnt",
    "any person": "anyone anybody",
    "every person": "everyone everybody",
    "hat less": "bareheaded",
    "mask less": "unmasked",
    "helmet less": "unhelmeted",
}
_CORRECTED = {variant: tuple(word.split()) for word, variants in _VARIANTS.items() for variant in variants.split()}
_RUN_TOGETHER = re.compile(r"(left|right|bottom|middle)(.{3,})|(.{3,})(left|right|bottom|middle)")
_DENIED = re.compile(r"(non|no)(.{3,})")
_CAMEL_CASE = re.compile(r"(?<![^\W_])[A-Za-z]*(?:[a-z][A-Z]|[A-Z]{2}[a-z]{2})[A-Za-z]*")
_GLOSSED = re.compile(r"(\w+(?: \w+){0,2}) ?\((\w+)\)")
_GENERAL = word_set("animal fruit food vegetable clothing tool vehicle equipment container instrument weapon furniture")
_HUMP = re.compile(r"[A-Z]+s?(?![a-z])|[A-Z]?[a-z]+")


def split_camel_case(text: str) -> str:
    """ "NoHelmet" is two words. "iPhone" and "YouTube" are one."""

    def split(match: re.Match[str]) -> str:
        humps = _HUMP.findall(match[0])
        is_compound = not is_english(match[0].lower()) and any(
            len(hump) > 2 and is_english(hump.lower()) for hump in humps
        )
        return " ".join(humps) if is_compound else match[0]

    return _CAMEL_CASE.sub(split, text)


def without_gloss(text: str) -> str:
    """Class lists tell a word's senses apart in brackets: "mouse (computer)" is a computer mouse, not two things."""
    match = _GLOSSED.fullmatch(text)
    if match and match[2].lower() in _GENERAL:
        return match[1]
    is_compound = match and " " not in match[1] and all(kind_of(each.lower()) in NOUN_KINDS for each in match.groups())
    return f"{match[2]} {match[1]}" if match and is_compound else text


def correct(word: str) -> tuple[str, ...]:
    """The word or words that were meant: "blk" is "black", and "bottomright" is "bottom right"."""
    if word in _CORRECTED:
        return _CORRECTED[word]
    if len(word) > 6 and (match := _RUN_TOGETHER.fullmatch(word)):
        halves = tuple(half for half in match.groups() if half)
        if all(half == "side" or kind_of(half) not in (Kind.OTHER, Kind.FUNCTION) for half in halves):
            return halves
    if match := _DENIED.fullmatch(word):  # "nohelmet", "nonsmoking"
        kinds = (Kind.CLOTHING,) if match[1] == "no" else (Kind.COLOUR, Kind.PARTICIPLE)
        if kind_of(match[2]) in kinds:
            return match.groups()
    if kind_of(word) in (Kind.OTHER, Kind.PARTICIPLE) and not is_english(word):
        return (_slips().get(word, word),)
    return (word,)


@cache
def _slips() -> dict[str, str]:
    """The word meant by each form with an inner letter dropped, doubled or swapped, where only one can be meant."""
    known = lexicon.COLOURS | lexicon.POSITIONS | lexicon.ADJECTIVES | lexicon.MATERIALS | lexicon.TRANSITIVE_VERBS
    known |= lexicon.PEOPLE | lexicon.ANIMALS | lexicon.CLOTHES | lexicon.STATIONARY | {"striped", "checkered"}
    meant: dict[str, set[str]] = {}
    for word in (word for word in known if len(word) > 4):
        for at in range(1, len(word) - (2 if word.endswith("er") else 1)):  # "bikr" is a bike
            start, letter, following, end = word[:at], word[at], word[at + 1], word[at + 2 :]
            for middle in (following, 2 * letter + following, following + letter):
                meant.setdefault(start + middle + end, set()).add(word)
    return {slip: words.pop() for slip, words in meant.items() if len(words) == 1}
