"""Descriptions, true and false, from photos that the finder has never seen."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from deixis.boxes import area
from deixis.datasets import Example
from deixis.datasets.coco import AnnotatedPhoto
from deixis.language.parts import Part, PartKind
from deixis.language.plurals import plural_of
from deixis.training.data.cases import Layout, SceneSource
from deixis.training.synthetic.box_expressions import ORDINALS, ExpressionGenerator
from deixis.training.verification.annotated import SMALLEST_THING, Suspicion
from deixis.training.verification.statements import PERSON, CaptionedThings

MOST_PEOPLE = 2  # with more, captions leave too much unsaid
ARRANGEMENTS = 10  # for each photo


def descriptions_of_people(phrases: Sequence[Example], rng: random.Random) -> Iterator[Example]:
    """Each thing that a caption says of a person, put to that photo and to others, and its denial too."""
    boxes: dict[object, set] = {}
    for phrase in phrases:
        boxes.setdefault(phrase.image, set()).update(phrase.boxes if phrase.category == "people" else ())
    things = CaptionedThings([phrase for phrase in phrases if len(boxes[phrase.image]) <= MOST_PEOPLE], rng)

    def described(row: Example, part: Part) -> Example:
        """A true noun beside a false part teaches that no part makes up for another."""
        is_named = part.kind != PartKind.PERSON and rng.random() < 0.4
        return replace(
            row, text=part.prompt.replace(PERSON, things.name_of(row) if is_named else PERSON), dataset="description"
        )

    for row, part in things.true:
        if part.baseline != PERSON or part.kind in (PartKind.NOUN, PartKind.ANCHOR):
            continue
        yield described(row, part)
        strangers = things.elsewhere(row, part)
        alone = [each for each in strangers if len(boxes[each.image]) == 1]
        if part.kind == PartKind.PERSON:  # judged by the one box, so nobody else may be there
            yield from (replace(described(each, part), boxes=(), dataset="wrong person") for each in alone)
        else:
            yield from (replace(described(each, part), boxes=()) for each in strangers)
        if denial := _denial(part, rng):
            yield from (
                replace(each, text=denial, dataset="denial") for each in (*alone[:1], *things.beside(row, part))
            )
            if len(boxes[row.image]) == 1:
                yield replace(row, text=denial, boxes=(), dataset="denial")


def _denial(part: Part, rng: random.Random) -> str | None:
    if part.kind == PartKind.POSSESSION and part.text.startswith(("wearing", "with")):
        return rng.choice([f"{PERSON} without {part.phrase}", f"{PERSON} not {part.text}"])
    return (
        f"{PERSON} not {part.text}"
        if part.kind in (PartKind.ACTION, PartKind.INTERACTION) and rng.random() < 0.3
        else None
    )


def categories_in(
    row: Example, annotation: AnnotatedPhoto, suspicion: Suspicion, rng: random.Random
) -> Iterator[Example]:
    """Each category of the row's photo with all its boxes, and the absent ones that are likeliest to get a box."""
    categories, photo = np.array(annotation.categories), replace(row, size=annotation.size, dataset="category")

    def worded(name: str) -> str:
        """Every other plural in val is true, which would teach that plurals are always there."""
        return rng.choice([f"a {name}", f"a {name}", f"a {name}", plural_of(name), f"every {name}"])

    for name in sorted(set(categories[area(annotation.boxes) > SMALLEST_THING * np.prod(annotation.size)])):
        yield replace(photo, text=worded(name), boxes=tuple(map(tuple, annotation.boxes[categories == name])))
    for name in suspicion.besides(categories)[:4]:
        yield replace(photo, text=worded(name), boxes=())


def arrangements_in(
    row: Example, annotation: AnnotatedPhoto, scene: SceneSource, rng: random.Random
) -> Iterator[Example]:
    """Orders, sizes and chains, which people's expressions seldom have, and places beyond the last of a row."""
    frame, photo = np.tile(annotation.size, 2), replace(row, size=annotation.size, dataset="arrangement")
    layout = Layout(scene, (annotation.boxes / frame).astype(np.float32), annotation.categories)
    for case in ExpressionGenerator(layout, rng).cases(ARRANGEMENTS):
        yield replace(photo, text=case.text, boxes=tuple(map(tuple, case.boxes * frame)))
    name, count = rng.choice(sorted(Counter(annotation.categories).items()))
    if count < len(ORDINALS):
        side = rng.choice(["left", "right"])
        yield replace(photo, text=f"the {rng.choice(ORDINALS[count:])[0]} {name} from the {side}", boxes=())
