"""Fuller descriptions of a photo's mentions. Users write "the man on the left", where Entities has "a man"."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace

from deixis.datasets import Example
from deixis.evaluation.paraphrase.pairs import phrase_of
from deixis.language.grammar import FUNCTION_WORDS

APART = 0.15  # of the frame's side
# For each axis, the wordings of its low and its high end.
PLACES = (
    (("the {} on the left", "left {}", "the leftmost {}"), ("the {} on the right", "right {}", "the rightmost {}")),
    (("the {} at the top", "top {}"), ("the {} at the bottom", "bottom {}")),
)


def described(mentions: Sequence[Example]) -> Iterator[Example]:
    """As its caption goes on: "a man in a red shirt"."""
    for mention in mentions:
        phrase = phrase_of(mention, in_caption=True)
        if phrase.in_caption and phrase.description() != phrase.name:
            yield replace(mention, text=" ".join(phrase.description()))


def placed(mentions: Sequence[Example], rng: random.Random) -> Iterator[Example]:
    """The two outermost things of one kind, each named by its side as if in a further caption; one of them twice."""
    kinds: dict[object, list[Example]] = {}
    for each in mentions:
        if len(each.boxes) == 1 and _noun(each) not in FUNCTION_WORDS:
            kinds.setdefault(each.category if each.category in ("people", "animals") else _noun(each), []).append(each)
    choices = [
        (alike, axis)
        for alike in kinds.values()
        for axis in (0, 1)
        if max(_centre(each, axis) for each in alike) - min(_centre(each, axis) for each in alike) > APART * (1 + axis)
    ]
    if not choices:
        return
    alike, axis = rng.choice(choices)
    for number, side in enumerate((0, 1, rng.randrange(2))):
        outermost = (min, max)[side](_centre(each, axis) for each in alike)
        mention = rng.choice([each for each in alike if _centre(each, axis) == outermost])
        noun = "person" if mention.category == "people" and rng.random() < 0.3 else _noun(mention)
        yield replace(mention, text=rng.choice(PLACES[axis][side]).format(noun), id=f"placed/{number}/1")


def _noun(mention: Example) -> str:
    return phrase_of(mention, in_caption=False).name[-1]


def _centre(mention: Example, axis: int) -> float:
    assert mention.size is not None
    return (mention.boxes[0][axis] + mention.boxes[0][axis + 2]) / 2 / mention.size[axis]
