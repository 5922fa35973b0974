"""Sorts expressions by what they ask of the model."""

import math
import re

from deixis.language import Expression, lexicon

LENGTHS = {"1-2": 2, "3-4": 4, "5-7": 7, "8-11": 11, "12+": math.inf}
PATTERNS = {
    "left or right": r"left|right|leftmost|rightmost",
    "top, middle or bottom": r"top|bottom|middle|center|centre|upper|lower",
    "order": r"second|third|fourth|fifth|2nd|3rd|4th|5th",
    "size": r"(big|bigg|larg|small|tall|short)(e|er|est)?|little|tiny",
    "behind": r"behind",
    "in front of": r"in front of",
    "nearest": r"nearest|closest|closer|nearer",
    "negation": r"without|not|no",
    "colour": "|".join(lexicon.COLOURS),
    "clothing": "|".join(lexicon.CLOTHES),
    "action": r"(?!wearing|thing|building|something)\w{3,}ing",
}


def hops(expression: Expression) -> int:
    """The relations between different chunks."""
    return sum(step.subject != step.object for step in expression.sub_expressions)


def kinds(expression: Expression) -> list[str]:
    """An expression may be of several kinds."""
    text = " ".join(expression.words)
    found = [kind for kind, pattern in PATTERNS.items() if re.search(rf"\b({pattern})\b", text)]
    things = sum(not chunk.is_place for chunk in expression.chunks)
    return found + ["another object"] * (things > 1) + ["plural"] * expression.plural or ["plain"]


def length(expression: Expression) -> str:
    return next(name for name, most in LENGTHS.items() if len(expression.words) <= most)
