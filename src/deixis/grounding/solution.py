"""What recognition and geometry alone say of a description, and the same as evidence about the finder's nodes."""

from typing import NamedTuple

import numpy as np

from deixis.boxes import enclosing, iou
from deixis.language.queries import Query

NOMINATED, LARGEST_GROUP = 5, 12
FLOOR = 0.01  # no node is ruled out, since an object or its anchor may have been missed


def nth(probabilities: np.ndarray, place: int) -> float:
    """The highest is at place 1."""
    return float(np.sort(probabilities)[-place]) if place <= len(probabilities) else 0.0


class Objects(NamedTuple):
    """The N separate objects that a noun may name, surest first."""

    regions: np.ndarray  # (N,)
    boxes: np.ndarray  # (N, 4), as shares of the frame
    probabilities: np.ndarray  # (N,)
    region_logits: np.ndarray  # (regions,), that each of the scene's regions is a box of one


class Solution(NamedTuple):
    """The arrays hold a probability for each object."""

    query: Query
    objects: Objects
    fits: np.ndarray  # that it is as described, apart from any ranking
    meant: np.ndarray  # that it also has the stated rank, and is one that a person would describe so
    joint: np.ndarray  # that the things which it is said to touch are found at it, too
    supports: dict[int, tuple["Solution", np.ndarray]]  # by chunk: an anchor, and which of its objects each rests on
    lookalikes: Objects | None = None  # where the noun is doubtful: of what it excludes, as spoons for "fork"
    order: np.ndarray | None = None  # for a ranking: the objects that were counted, by its measure
    truth: float = 1.0  # that the description holds of some object, given that there are objects of each kind it names

    @property
    def certainty(self) -> float:
        """The chance of the object that is likeliest to be meant, less the more it has rivals."""
        return float(self.meant.max() ** 2 / (self.meant.sum() + 1e-9))

    def weakest_kind(self) -> float:
        """The chance of the best object of its own kind or of any anchor's, whichever is least."""
        anchors = (self.supports[link.anchor.chunk][0] for link in self.query.links if not link.negated)
        return min([float(self.objects.probabilities[0]), *(anchor.weakest_kind() for anchor in anchors)])

    def nominated(self) -> np.ndarray:
        """The regions that the finder must consider."""
        best = np.argsort(-self.joint, kind="stable")[:NOMINATED]
        return self.objects.regions[best[self.joint[best] >= 0.1 * self.joint.max()]]

    def groups(self, count: int | None) -> tuple[list[np.ndarray], np.ndarray]:
        """The sets of the likeliest one, two, ... objects, and the chance that a plural means exactly each."""
        best = np.argsort(-self.meant, kind="stable")[:LARGEST_GROUP]
        chances = (self.meant[best] / np.clip(self.meant.max() / 0.8, 0.2, 1)).clip(1e-4, 0.99)
        sizes = np.arange(1, len(best) + 1)
        odds = np.cumprod(chances / (1 - chances)) * np.where(sizes == count, 30, np.where(sizes == 1, 0.15, 1))
        return [best[:size] for size in sizes], odds / odds.sum()

    def at_nodes(self, regions: np.ndarray, boxes: np.ndarray, count: int | None, plural: bool) -> np.ndarray:
        """(K, 4): the log of `fits`, `meant` and `joint`, each against its best, and of the region's own chance."""
        overlap = iou(boxes, self.objects.boxes)
        closeness = ((overlap - 0.3) / 0.4).clip(0, 1)
        shares = [(closeness * each).max(axis=1) / (each.max() + 1e-9) for each in (self.fits, self.meant, self.joint)]
        own = -np.logaddexp(0, -self.objects.region_logits[regions])
        if plural:
            members, chances = self.groups(count)
            overlap = iou(boxes, np.array([enclosing(self.objects.boxes[each]) for each in members]))
            shares[1] = shares[2] = ((overlap - 0.3) / 0.5).clip(0, 1) @ chances
        return np.column_stack([*np.log(np.add(shares, FLOOR)), own.clip(min=-6) - own.clip(min=-6).max()])
