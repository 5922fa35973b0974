"""Scenes for rows without photos, put together from the regions of real ones.

Each annotated box borrows the regions of a real object of its category and about its shape, parts and
near misses included, so that the finder meets the same clutter as in a photo.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np

from deixis.boxes import area, centred_to_corners, iou, share_inside
from deixis.training.data.cases import Layout
from deixis.training.synthetic.collage import Piece, collage, piece_of
from deixis.vision.scene import Scene

REGIONS_AN_OBJECT = 7
BACKGROUND_REGIONS = 16
MAX_OBJECTS = 24
SIMILAR_DONORS = 12
DONOR_PHOTOS = 2500  # their regions stay in memory


@dataclass(frozen=True, slots=True)
class Donor:
    box: np.ndarray
    regions: Piece
    background: Piece  # the regions of its scene that belong to no annotated object


def _shape(boxes: np.ndarray) -> np.ndarray:
    return np.log(boxes[..., 2:] - boxes[..., :2] + 0.01)


def _scene(donors: Sequence[Donor], boxes: np.ndarray) -> Scene:
    pieces = [donors[0].background]
    for donor, box in zip(donors, boxes, strict=True):
        stretch = np.tile(np.exp(_shape(box) - _shape(donor.box)), 2)
        moved = (donor.regions["xyxy"] - np.tile(donor.box[:2], 2)) * stretch + np.tile(box[:2], 2)
        pieces.append(donor.regions | {"xyxy": moved.clip(0, 1)})
    return collage(pieces)


class Donors:
    def __init__(self, layouts: Iterable[Layout]) -> None:
        self._donors: dict[str, list[Donor]] = defaultdict(list)
        for layout in islice((layout for layout in layouts if layout.categories), DONOR_PHOTOS):
            scene = layout.scene()
            boxes = scene.xyxy / scene.frame
            overlap, inside = iou(boxes, layout.boxes), share_inside(boxes, layout.boxes)
            belongs = (overlap > 0.35) | (inside > 0.8)
            owner = np.where(belongs.any(axis=1), (overlap * belongs).argmax(axis=1), -1)
            background = piece_of(scene, np.flatnonzero(owner < 0)[:BACKGROUND_REGIONS])
            for index, category in enumerate(layout.categories):
                regions = piece_of(scene, np.flatnonzero(owner == index)[:REGIONS_AN_OBJECT])
                self._donors[category].append(Donor(layout.boxes[index], regions, background))
        self._shapes = {
            category: _shape(np.array([donor.box for donor in donors])) for category, donors in self._donors.items()
        }

    def layout(self, boxes: np.ndarray, categories: tuple[str, ...], rng: np.random.Generator) -> Layout | None:
        """None when no category has a donor."""
        filled = [index for index in np.argsort(-area(boxes))[:MAX_OBJECTS] if categories[index] in self._shapes]
        donors = []
        for index in filled:
            distance = np.abs(self._shapes[categories[index]] - _shape(boxes[index])).sum(axis=1)
            donors.append(self._donors[categories[index]][rng.choice(np.argsort(distance)[:SIMILAR_DONORS])])
        if not any(len(donor.regions["xyxy"]) for donor in donors):
            return None
        return Layout(partial(_scene, donors, boxes[filled]), boxes, categories)

    def arrangement(self, rng: np.random.Generator) -> Layout | None:
        """A made-up row of like things with one or two others among them, where order and size are plain to see."""
        if len(self._donors) < 3:
            return None
        count = rng.integers(2, 7)
        names = [str(name) for name in rng.choice(list(self._donors), rng.integers(2, 4), replace=False)]
        categories = (names[0],) * count + tuple(names[1:])
        slots = rng.permutation(len(categories)) + rng.uniform(0.35, 0.65, len(categories))
        pitch = rng.uniform(0.7, 1) / len(categories)
        x = slots * pitch + rng.uniform(0, 1 - pitch * len(categories))
        y = rng.uniform(0.3, 0.7) + rng.normal(0, rng.choice([0.02, 0.15]), len(x))
        shapes = {name: np.exp(rng.choice(self._shapes[name])) for name in names}
        tallness = np.array([np.clip(shapes[name][1] / shapes[name][0], 0.6, 3) for name in categories])
        width = pitch * rng.uniform(0.55, 1.15, len(x))
        boxes = centred_to_corners(np.stack([x, y.clip(0.1, 0.9), width, width * tallness], axis=1))
        boxes = boxes.clip(0, 1).astype(np.float32)
        return self.layout(boxes, categories, rng)
