"""Scenes for rows without photos, put together from the regions of real ones.

As in copy-paste augmentation, each annotated box gets the regions of a real object of its category and about its
shape, parts and near misses included, so that the finder meets the same clutter as in a photo.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np

from deixis.boxes import area, centred_to_corners, iou, share_inside
from deixis.datasets import Example
from deixis.datasets.coco import AnnotatedPhoto
from deixis.datasets.negatives import noun_categories
from deixis.language import Expression, lexicon, parse_each
from deixis.language.parts import AGES_AND_SEXES, PartKind, parts_of
from deixis.language.plurals import singular_of
from deixis.training.data.cases import Layout
from deixis.training.synthetic.collage import Piece, collage, piece_of
from deixis.vision.scene import Scene

REGIONS_AN_OBJECT = 7
BACKGROUND_REGIONS = 16
MAX_OBJECTS = 24
SIMILAR_CUTOUTS = 12
BANK_PHOTOS = 2500  # their regions stay in memory
APPEARANCE = frozenset().union(lexicon.COLOURS, lexicon.CLOTHES, AGES_AND_SEXES)  # wherever in a text they stand


@dataclass(frozen=True, slots=True)
class Cutout:
    box: np.ndarray
    regions: Piece
    background: Piece  # the regions of its scene that belong to no annotated object


def spatial_rows(rows: Sequence[Example], annotations: Mapping[str, AnnotatedPhoto]) -> list[Example]:
    """The rows that stay true of borrowed regions: they name only annotated things, and their places and sizes.

    Any other would teach "red shirt" with a random shirt, or "woman" with a random person.
    """
    expressions, categories = parse_each(row.text for row in rows), noun_categories(rows, annotations)

    def is_spatial(expression: Expression, photo: AnnotatedPhoto) -> bool:
        nouns = (expression.noun(at) for at, chunk in enumerate(expression.chunks) if not chunk.is_place)
        named = {categories.get(noun) or categories.get(singular_of(noun)) for noun in nouns if noun}
        named |= APPEARANCE.intersection(expression.words)  # "orange" and "tie" may be annotated things
        return named <= {*photo.categories} and all(
            part.kind in (PartKind.NOUN, PartKind.ANCHOR) and part.phrase == part.noun for part in parts_of(expression)
        )

    known = (row for row in rows if row.text in expressions and row.image_id in annotations)
    return [row for row in known if is_spatial(expressions[row.text], annotations[row.image_id])]


def _shape(boxes: np.ndarray) -> np.ndarray:
    return np.log(boxes[..., 2:] - boxes[..., :2] + 0.01)


def _scene(cutouts: Sequence[Cutout], boxes: np.ndarray) -> Scene:
    pieces = [cutouts[0].background]
    for cutout, box in zip(cutouts, boxes, strict=True):
        stretch = np.tile(np.exp(_shape(box) - _shape(cutout.box)), 2)
        moved = (cutout.regions["xyxy"] - np.tile(cutout.box[:2], 2)) * stretch + np.tile(box[:2], 2)
        pieces.append(cutout.regions | {"xyxy": moved.clip(0, 1)})
    return collage(pieces)


class ObjectBank:
    def __init__(self, layouts: Iterable[Layout]) -> None:
        self._cutouts: dict[str, list[Cutout]] = defaultdict(list)
        for layout in islice((layout for layout in layouts if layout.categories), BANK_PHOTOS):
            scene = layout.scene()
            boxes = scene.xyxy / scene.frame
            overlap, inside = iou(boxes, layout.boxes), share_inside(boxes, layout.boxes)
            belongs = (overlap > 0.35) | (inside > 0.8)
            owner = np.where(belongs.any(axis=1), (overlap * belongs).argmax(axis=1), -1)
            background = piece_of(scene, np.flatnonzero(owner < 0)[:BACKGROUND_REGIONS])
            for index, category in enumerate(layout.categories):
                regions = piece_of(scene, np.flatnonzero(owner == index)[:REGIONS_AN_OBJECT])
                self._cutouts[category].append(Cutout(layout.boxes[index], regions, background))
        self._shapes = {name: _shape(np.array([each.box for each in own])) for name, own in self._cutouts.items()}

    def layout(self, boxes: np.ndarray, categories: tuple[str, ...], rng: np.random.Generator) -> Layout | None:
        """None when no category has a cutout."""
        filled = [index for index in np.argsort(-area(boxes))[:MAX_OBJECTS] if categories[index] in self._shapes]
        cutouts = []
        for index in filled:
            distance = np.abs(self._shapes[categories[index]] - _shape(boxes[index])).sum(axis=1)
            cutouts.append(self._cutouts[categories[index]][rng.choice(np.argsort(distance)[:SIMILAR_CUTOUTS])])
        if not any(len(cutout.regions["xyxy"]) for cutout in cutouts):
            return None
        return Layout(partial(_scene, cutouts, boxes[filled]), boxes, categories)

    def arrangement(self, rng: np.random.Generator) -> Layout | None:
        """A made-up row of like things with one or two others among them, where order and size are plain to see."""
        if len(self._cutouts) < 3:
            return None
        count = rng.integers(2, 7)
        names = [str(name) for name in rng.choice(list(self._cutouts), rng.integers(2, 4), replace=False)]
        categories = (names[0],) * count + tuple(names[1:])
        slots = rng.permutation(len(categories)) + rng.uniform(0.35, 0.65, len(categories))
        pitch = rng.uniform(0.7, 1) / len(categories)
        x = slots * pitch + rng.uniform(0, 1 - pitch * len(categories))
        y = rng.uniform(0.3, 0.7) + rng.normal(0, rng.choice([0.02, 0.15]), len(x))
        shapes = {name: np.exp(rng.choice(self._shapes[name])) for name in names}
        tallness = np.array([np.clip(shapes[name][1] / shapes[name][0], 0.6, 3) for name in categories])
        width = pitch * rng.uniform(0.55, 1.15, len(x))
        boxes = centred_to_corners(np.stack([x, y.clip(0.1, 0.9), width, width * tallness], axis=1))
        return self.layout(boxes.clip(0, 1).astype(np.float32), categories, rng)
