"""Finds the words that a text quotes from a sign, a shirt or a button, so that the parser does not obey them.

In 'the sign that says no left turn', nothing is denied and nothing is on the left.
"""

import re

from deixis.language import lexicon
from deixis.language.grammar import ARTICLES, word_set
from deixis.language.word_classes import MODIFIER_KINDS, Kind, kind_of

_MARKS = str.maketrans(dict.fromkeys("\u201c\u201d\u201e\u00ab\u00bb", '"'))
_QUOTED = re.compile(r"""(?<!\w)(?:"([^"]*[^\W_][^"]*)"|'([^\W_](?:[^'"]|'(?=\w))*)(?<! )')(?!\w)""")
_CONTROL = "button|tab|link|menu|checkbox|key|field|option"
_BOARD = "sign|banner|poster|label|sticker|placard|billboard|text"
_SAYING = re.compile(
    rf"""\b(?: says | saying | spells | spelling | (?:that|which|not|doesn't)\ say | labell?ed | titled | marked
          | (?:that|which|{_BOARD})\ read(?:s|ing)?(?!\ (?:an?|the|his|her|books)\ )
          | the\ (?:words?|text|name|letters?|caption|inscription) | with\ (?:words?|letter) )
        (?:\ as)?[:,]?\ (?!(?:on|in|at|of|with|by|is|that|which|written|printed|something|and|to)\b)
        ([^\W_](?:[^,;.!?()"]|(?<=\b\w)\.|(?<=\b\w\ )\.|\.(?=\w))*?)
        (?= \ (?:written|printed|painted|parked|next\ to|(?:and|that|which)\ (?:is|has))\b
          | \ (?:on|across)\ (?:it|them|chest|front|back|side)\b
          | \ (?:on|in|at|to|near|behind|above|below|under|beside|by|across)\ (?:the|a|an|his|her|its|left|right)\b
          | \ in\ (?:{"|".join(sorted(lexicon.COLOURS))}|big|large|front)\b
          | \ ?[,;!?()] | (?<=\w\w)\ ?\.(?!\w) | \.?$ )""",
    re.VERBOSE | re.IGNORECASE,
)
_WRITTEN_ON = re.compile(r"\b(?:with|has) ((?:(?!with |has )[\w']+ ){0,5}?[\w']+)(?= (?:written|printed)\b)", re.I)
_BEARER = re.compile(f"{_CONTROL}|{_BOARD}")
_BEFORE_A_BEARER = re.compile(rf"(?<![\w'-])((?:(?!(?:the|an?) )[\w'-]+ ){{1,6}}?)(?=({_BEARER.pattern})s?\b)", re.I)
# Labels that people write without capitals. "Play" and "power" are missing since those buttons bear symbols.
_COMMANDS = word_set("""
    ok okay submit cancel save delete try buy sign log login logout signup register subscribe continue accept decline
    apply confirm download upload add checkout learn get read contact donate send reset skip
""")
_ALSO_MODIFIERS = ("saying", "spelling", "labeled", "labelled", "titled", "marked")
_BEAR_NO_WRITING = MODIFIER_KINDS | {Kind.DETERMINER, Kind.PERSON}
_UNSPECIFIC = lexicon.MARKINGS | lexicon.STAND_INS | ARTICLES | word_set("nothing some his her its")


def pieces_of(text: str) -> list[str]:
    """The text cut at its quotations, which are the pieces with odd indices."""
    text = _QUOTED.sub(lambda match: f"\0{match[1] or match[2]}\0", text.replace("\0", " ").translate(_MARKS))
    labels = [(_BEFORE_A_BEARER, _label)] if _BEARER.search(text.lower()) else []  # the costliest pattern
    for pattern, find in [(_SAYING, _said), (_WRITTEN_ON, _said), *labels]:
        pieces = text.split("\0")
        for index in range(0, len(pieces), 2):
            for match in reversed([*pattern.finditer(pieces[index])]):
                if span := find(match):
                    piece, (start, end) = pieces[index], span
                    pieces[index] = f"{piece[:start]}\0{piece[start:end]}\0{piece[end:]}"
        text = "\0".join(pieces)
    return text.split("\0")


def _said(match: re.Match[str]) -> tuple[int, int] | None:
    words, before = match[1].lower().split(), match.string[: match.start()].lower().split()[-1:]
    if match[0].lower().startswith(_ALSO_MODIFIERS) and (not before or kind_of(before[0]) in _BEAR_NO_WRITING):
        return None  # "the marked car", "the man saying hello"
    is_vague = words[-1] in _UNSPECIFIC - ARTICLES or words[0] == "number" or (len(words) > 1 and words[0] == "a")
    is_introduced = match.re is _WRITTEN_ON and words[0] in _UNSPECIFIC
    return None if is_vague or is_introduced else match.span(1)


def _label(match: re.Match[str]) -> tuple[int, int] | None:
    """ "The Try now button" has a label, and so has "the red sign in button". "The elevator button" has none."""
    is_control, has_case = match[2].lower() in _CONTROL.split("|"), match[2].islower()
    for word in re.finditer(r"\S+", match[1]):
        start, lower = match.start() + word.start(), word[0].lower()
        is_capital = has_case and (word[0].isupper() or (word[0][0].isupper() and start > 0)) and len(lower) > 1
        if (lower, match[2]) in lexicon.COMPOUNDS and word.end() + 1 == len(match[1]):
            break  # "the STOP sign" is a kind of thing
        if (is_control and lower.split("-")[0] in _COMMANDS) or (is_capital and kind_of(lower) not in MODIFIER_KINDS):
            return None if lower in ARTICLES else (start, match.end() - 1)
        if lower not in ARTICLES and kind_of(lower) not in MODIFIER_KINDS:
            break
    return None
