"""True and false statements about boxes, from people's captions and expressions.

A false one is a true one moved to another thing of the same kind, so its words do not give it away.
"""

import random
import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from deixis.boxes import iou
from deixis.datasets import Example
from deixis.datasets.negatives import near_colours
from deixis.errors import DeixisError
from deixis.language import grammar, lexicon, parse
from deixis.language.parts import Part, PartKind, parts_of
from deixis.training.synthetic.collage import COMMONPLACE
from deixis.verification.part_encoder import RIVALS

# Each distinct part costs a run of the second encoder's text tower, so only the commonest of a kind are kept.
MOST_PARTS = {PartKind.NOUN: 1100, PartKind.INTERACTION: 1700, PartKind.POSSESSION: 1000}
MOST_OF_OTHER_KINDS = 700
OFTEN_UNSAID = {"people", "person", "clothing", "bodyparts", "scene"}  # there, though no caption says so
PERSON = "a person"
STEM = 4  # letters


class Statement(NamedTuple):
    photo: Path
    box: np.ndarray | None
    """As shares of the frame. None stands for the region that looks most like the part's noun."""
    part: Part
    is_true: bool


def box_of(row: Example) -> np.ndarray:
    assert row.size, "checked rows know their frame"
    return (np.array(row.boxes[0]) / np.tile(row.size, 2)).astype(np.float32)


def true_parts(rows: Iterable[Example]) -> list[tuple[Example, Part]]:
    """A caption's first phrase also gets what the rest of the caption says of it."""
    found: dict[tuple, tuple[Example, Part]] = {}
    for row in (row for row in rows if len(row.boxes) == 1):
        with suppress(DeixisError):
            opens_caption = row.caption is not None and row.span is not None and row.span[0] == 0
            expression = parse(row.caption if row.caption and opens_caption else row.text)
            head = expression.words[expression.chunks[expression.subject].head]
            if not opens_caption or (expression.subject == 0 and head == row.text.lower().split()[-1]):
                found |= {
                    (row.image, row.boxes, part): (row, part) for part in parts_of(expression) if not part.negated
                }
    return list(found.values())


def commonest(parts: Iterable[Part]) -> set[Part]:
    counts, kept = Counter(parts), set()
    ranked = sorted(counts, key=lambda part: (-counts[part], zlib.crc32(repr(part).encode())))
    for kind in PartKind:
        kept |= {*[part for part in ranked if part.kind == kind][: MOST_PARTS.get(kind, MOST_OF_OTHER_KINDS)]}
    return kept


def _stems(text: str) -> set[str]:
    return {lexicon.COLOUR_NAMES.get(word, word)[:STEM] for word in re.findall(r"\w+", text.lower())}


def _colours(part: Part) -> set[str]:
    return {"gray" if name == "grey" else name for name in part.colours}


def _family(row: Example, part: Part) -> tuple:
    if part.kind == PartKind.NOUN:
        return part.kind, row.category
    return part.kind, part.baseline, part.noun, bool(part.colours)


def _telling_stems(part: Part) -> set[str]:
    """Of a coloured garment only the colour tells, since its noun is seldom what a caption leaves out."""
    words = [word for word in part.text.split() if word not in grammar.FUNCTION_WORDS | COMMONPLACE]
    colours = [word for word in words if word in lexicon.COLOUR_NAMES]
    return _stems(" ".join(colours if colours and part.kind in (PartKind.COLOUR, PartKind.POSSESSION) else words))


class CaptionedThings:
    """What is said of each photo and each box. A part is taken to be false where none of its words is said."""

    def __init__(self, rows: Sequence[Example], rng: random.Random) -> None:
        self.true, self._rng = true_parts(rows), rng
        self._of_photo: dict[Path | None, set[str]] = defaultdict(set)
        self._of_box: dict[tuple, set[Part]] = defaultdict(set)
        things: dict[str, dict[tuple, Example]] = defaultdict(dict)
        self.people: dict[Path | None, dict[tuple, Example]] = defaultdict(dict)
        for row in rows:
            self._of_photo[row.image] |= _stems(row.caption or row.text)
        for row, part in self.true:
            self._of_box[row.image, row.boxes].add(part)
            if part.kind == PartKind.NOUN and (row.caption or part.prompt != PERSON):  # one expression says too little
                things[part.prompt][row.image, row.boxes] = row
            if part.prompt == PERSON:
                self.people[row.image][row.boxes] = row
        self._things = {noun: list(alike.values()) for noun, alike in things.items()}
        self._captioned = [row for alike in self._things.values() for row in alike if row.caption]

    def statements(self, true: Sequence[tuple[Example, Part]]) -> Iterator[Statement]:
        alike = defaultdict(list)
        for row, part in true:
            alike[_family(row, part)].append(part)
        for row, part in true:
            assert row.image
            if part.prompt != PERSON or self._rng.random() < 0.2:  # every phrase of a person has this part
                yield Statement(row.image, box_of(row), part, True)
                for wrong in self._substitutes(row, part, alike[_family(row, part)]):
                    yield Statement(row.image, box_of(row), wrong, False)
                for other in (*self.elsewhere(row, part), *self.beside(row, part)):
                    assert other.image
                    yield Statement(other.image, None if part.kind == PartKind.NOUN else box_of(other), part, False)

    def name_of(self, row: Example) -> str:
        """The person by age or sex, if a caption gives one."""
        return min(
            (part.prompt for part in self._of_box[row.image, row.boxes] if part.kind == PartKind.PERSON), default=PERSON
        )

    def _substitutes(self, row: Example, part: Part, alike: Sequence[Part]) -> list[Part]:
        """A part of the same family that is false of the same box: a distant colour, or another animal or garment."""
        drawn = self._rng.choices(alike, k=8)
        if _colours(part):
            said = set().union(*map(_colours, self._of_box[row.image, row.boxes]))
            near = near_colours(said)
            return [each for each in drawn if near.isdisjoint(_colours(each))][:1]
        if part.kind not in (PartKind.NOUN, PartKind.ACTION) or not row.caption or part.prompt == PERSON:
            return []
        return [each for each in drawn if self._is_false(each, row, self._of_photo[row.image])][:1]

    def elsewhere(self, row: Example, part: Part) -> list[Example]:
        """Things in other photos of which the part is false."""
        if part.kind == PartKind.NOUN and row.category in OFTEN_UNSAID:
            return []
        names_a_thing = part.kind in (PartKind.NOUN, PartKind.ANCHOR)
        pool = self._captioned if names_a_thing else self._things.get(part.baseline, [])
        drawn = self._rng.choices(pool, k=12) if pool else []
        return [each for each in drawn if self._is_false(part, each, self._of_photo[each.image])][: 2 - names_a_thing]

    def beside(self, row: Example, part: Part) -> list[Example]:
        """The photo's other people of whom it is false. Of a crowd, or of actions, captions say too little."""
        people = self.people[row.image].values()
        is_plain = part.kind in (PartKind.PERSON, PartKind.POSSESSION, PartKind.COLOUR)
        if part.baseline != PERSON or not is_plain or len(people) > 3:
            return []
        others = (each for each in people if iou(box_of(each)[None], box_of(row)[None])[0, 0] < 0.25)
        said = {each: " ".join(own.text for own in self._of_box[each.image, each.boxes]) for each in others}
        return [each for each, text in said.items() if self._is_false(part, each, _stems(text))]

    def _is_false(self, part: Part, row: Example, said: set[str]) -> bool:
        if part.kind == PartKind.PERSON:
            names = {own.prompt for own in self._of_box[row.image, row.boxes]}
            return part.prompt not in names and not names.isdisjoint(RIVALS[part.prompt])
        stems = _telling_stems(part)
        return bool(stems) and stems.isdisjoint(said)
