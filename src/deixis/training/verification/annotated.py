"""Statements from photos in which every object has a box, so that absence is certain."""

import random
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from deixis.boxes import area, iou, share_inside
from deixis.datasets.coco import AnnotatedPhoto
from deixis.datasets.negatives import LOOKALIKES
from deixis.language import parse
from deixis.language.parts import Part, parts_of
from deixis.training.verification.statements import Statement

# Who touches one of these nearly always has it.
CARRIED = {"tie": ("wearing",)} | dict.fromkeys(
    (
        *("umbrella", "handbag", "cell phone", "tennis racket", "baseball bat", "baseball glove", "frisbee"),
        *("wine glass", "remote", "surfboard", "skateboard", "teddy bear"),
    ),
    ("with", "holding"),
)
SMALLEST_THING, SMALLEST_PERSON = 0.003, 0.02  # of the frame


def last_part(text: str) -> Part:
    return parts_of(parse(text))[-1]


@cache
def noun_part(category: str) -> Part:
    return parts_of(parse(f"the {category}"))[0]


class Suspicion(NamedTuple):
    """What the backbone takes a photo's regions for. Its mistakes teach the most."""

    categories: Sequence[str]
    boxes: np.ndarray  # (regions, 4)
    logits: np.ndarray  # (regions, categories)

    def besides(self, there: Iterable[str], box: np.ndarray | None = None) -> list[str]:
        """The categories that are surely not among these, likeliest first, in the photo or at one box."""
        logits = self.logits if box is None else self.logits[iou(box[None], self.boxes)[0] > 0.5]
        maybe = {each for name in there for alike in ({name}, *LOOKALIKES) if name in alike for each in alike}
        ranked = (self.categories[index] for index in np.argsort(-logits.max(axis=0, initial=-99), kind="stable"))
        return [name for name in ranked if name not in maybe]


def annotated_statements(
    photo: Path, annotation: AnnotatedPhoto, suspicion: Suspicion, rng: random.Random
) -> Iterator[Statement]:
    boxes, categories = annotation.boxes / np.tile(annotation.size, 2), np.array(annotation.categories)
    absent = suspicion.besides(categories)
    is_clear = area(boxes) > SMALLEST_THING
    there = sorted(set(categories[is_clear]))
    for name in rng.sample(there, min(len(there), 4)):
        own = rng.choice(boxes[is_clear & (categories == name)])
        yield Statement(photo, own, noun_part(name), True)
        lookalikes = suspicion.besides(categories[iou(own[None], boxes)[0] > 0.1], own)
        for lookalike in (*_some(lookalikes[:2], 1, rng), *_some(lookalikes[2:12], 1, rng)):
            yield Statement(photo, own, noun_part(lookalike), False)
        others = boxes[is_clear & (iou(boxes, boxes[categories == name]).max(axis=1) < 0.1)]
        if len(others) and absent and rng.random() < 0.4:
            box = rng.choice(others)
            yield Statement(photo, box, noun_part(name), False)
            for anchor, is_true in ((name, True), (rng.choice(absent[:20]), False)):
                yield Statement(photo, box, last_part(f"the thing next to the {anchor}"), is_true)
    for name in (*_some(absent[:4], 2, rng), *_some(absent, 1, rng)):
        yield Statement(photo, None, noun_part(name), False)

    people = boxes[(categories == "person") & (area(boxes) > SMALLEST_PERSON)][:5]
    for name, verbs in CARRIED.items() if len(people) else ():
        if name in categories or rng.random() < 0.03:
            part = last_part(f"a person {rng.choice(verbs)} a {name}")
            shares = share_inside(boxes[categories == name], people).max(axis=0, initial=0)
            for box, share in zip(people, shares, strict=True):
                if share == 0 or share == max(shares.max(), 0.3):
                    yield Statement(photo, box, part, bool(share))


def _some(names: Sequence[str], count: int, rng: random.Random) -> list[str]:
    return rng.sample(names, min(len(names), count))
