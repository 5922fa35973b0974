"""Reads which row or column of its kind a thing stands in: "the second donut from the left in the top row"."""

from typing import NamedTuple

from deixis.language.expression import Expression
from deixis.language.grammar import word_set
from deixis.language.ranking import Measure

# Seen from above the ground, a row further back lies higher in the photo.
_ROWS = dict.fromkeys(("top", "upper", "topmost", "back", "rear"), Measure.TOP)
_ROWS |= dict.fromkeys(("bottom", "lower", "lowest", "front"), Measure.BOTTOM)
_COLUMNS = dict.fromkeys(("left", "leftmost"), Measure.LEFT) | dict.fromkeys(("right", "rightmost"), Measure.RIGHT)
_MIDDLE = dict.fromkeys(("middle", "center", "centre"), Measure.MIDDLE)
_SIDES = {"row": _ROWS | _MIDDLE, "shelf": _ROWS | _MIDDLE, "column": _COLUMNS | _MIDDLE}
_IN = word_set("in on of from at that which who is")


class Row(NamedTuple):
    side: Measure
    is_column: bool
    words: range


def row_of(expression: Expression, index: int) -> Row | None:
    """Only an outer or a middle one. "The second row" does not say from where."""
    words = expression.masked_words
    steps = (step for step in expression.sub_expressions if step.subject == index and not step.negated)
    placed = [step.object for step in steps if _IN.issuperset(words[at] for at in step.relation)]
    for chunk in map(expression.chunks.__getitem__, (index, *placed)):
        for at in range(chunk.start + 1, chunk.end):
            is_named = chunk == expression.chunks[index] and at >= chunk.head  # "the top shelf" is in no row
            if (side := _SIDES.get(words[at], {}).get(words[at - 1])) and not is_named:
                return Row(side, words[at] == "column", range(at - 1, at + 1))
    return None
