"""Keeps identities: which of a frame's things is which of those seen before."""

from collections.abc import Iterable, Sequence
from itertools import combinations, count

import numpy as np
from PIL import Image
from scipy.optimize import linear_sum_assignment
from scipy.special import expit

from deixis.boxes import centre, iou, nms, share_inside, sides
from deixis.tracking.appearance import appearances
from deixis.tracking.correlation import Pyramid
from deixis.tracking.cuts import CutDetector
from deixis.tracking.geometry import overlap
from deixis.tracking.target import COASTING, STEADY, Identity, Target
from deixis.vision.scene import Scene

# Similarities of appearance.
STAYS, LOOK_ALIKE, RETURNS_NEAR, RETURNS = 0.52, 0.58, 0.64, 0.7
MOVES, MOVING_LEAD = 0.75, 0.12
CROWDED, IN_PLACE, SAME_THING, MERGED = 0.15, 0.3, 0.4, 0.6  # IoUs
NESTED, WITHIN = 0.5, 0.8  # shares of a box that lie in another
NEAR = 1.5  # in a target's own sizes
LOOK_ALIKES, REMEMBERED = 4, 50  # the most that are followed, and the most hidden things that may return
OTHERS_A_SCENE, MOST_MISSES = 6, 3


class Tracker:
    """Give each frame to `follow`. For some frames, then give the scene to `correct`, and boxes in it to `place`."""

    def __init__(self) -> None:
        self._cuts, self._ids = CutDetector(), count(1)
        self._targets: list[Target] = []

    @property
    def named(self) -> dict[Identity, Target]:
        """Hidden or not, in the order of their ids."""
        return dict(sorted((each.identity, each) for each in self._targets if each.identity))

    @property
    def is_in_doubt(self) -> bool:
        near = (each for each in self.named.values() if each.is_near)
        return any(each.hidden_for or each.score < STEADY or not each.is_settled for each in near)

    def follow(self, image: Image.Image) -> bool:
        """Moves every target. True at the first frame and after a cut, which leave none."""
        self._frame = Pyramid(image)
        if self._cuts.is_cut(image):
            self._targets = []
            return True
        for target in self._targets:
            target.advance()
        near = [each for each in self._targets if each.is_near]
        for target, overlaps in zip(near, iou(_boxes(near), _boxes(near)), strict=True):
            target.crowded_for = target.crowded_for + 1 if (overlaps > CROWDED).sum() > 1 else 0
        for target in self._targets:
            target.follow(self._frame)
        self._separate()
        return False

    def correct(self, scene: Scene) -> None:
        """Gives each target its region: first where it is expected, and else wherever it is known again."""
        self._scene, self._appearances = scene, appearances(scene)
        near = [each for each in self._targets if each.is_near]
        for target, region in self._assigned(near, map(self._staying, near)):
            self._confirm(target, region, is_in_place=True)
        for target in self._targets:
            target.count_miss()
        movable = [each for each in self._targets if each.identity or not each.is_visible]
        for target, region in self._assigned(movable, map(self._returning, movable)):
            self._confirm(target, region, is_in_place=False)
        for target in self.named.values():
            if not target.missed:
                self._note_others(target)
        self._forget()

    def place(self, boxes: np.ndarray, *, is_exact: bool = False) -> list[Target]:
        """A target for each box in the last scene: the one that is there, one that returns, or a new one."""
        visible = [each for each in self._targets if each.is_visible]
        overlaps = iou(boxes, _boxes(visible))
        affinities = (overlaps > IN_PLACE) * (overlaps + [bool(each.identity) for each in visible])
        placed = {row: visible[column] for row, column in _pairs(affinities)}
        for row, box in enumerate(boxes):
            if row not in placed or not placed[row].identity:
                placed[row] = self._returned(box) or placed.get(row) or self._new(box, is_exact)
        return [placed[row] for row in range(len(boxes))]

    def name(self, target: Target, label: str, confidence: float) -> Identity:
        target.identity = target.identity or Identity(next(self._ids), label, confidence)
        self._note_others(target)
        return target.identity

    def label_at(self, box: np.ndarray) -> str:
        return self._scene.labels[self._region(box)]

    def _separate(self) -> None:
        """Of two that have come to follow the same pixels, one is hidden, and keeps its course."""

        def claim(target: Target) -> float:
            return target.score + overlap(target.box, target.expected) / 2 + 0.1 * bool(target.identity)

        for first, second in combinations([each for each in self._targets if each.is_visible], 2):
            if first.is_visible and second.is_visible and overlap(first.box, second.box) > MERGED:
                min(first, second, key=claim).hide()

    def _assigned(self, targets: Sequence[Target], rows: Iterable[np.ndarray]) -> list[tuple[Target, int]]:
        """A thing has several regions, so only the best claim on overlapping ones holds."""
        affinities = np.reshape([*rows], (len(targets), len(self._scene)))
        pairs = _pairs(affinities)
        regions, scores = self._scene.xyxy[pairs[:, 1]], affinities[pairs[:, 0], pairs[:, 1]]
        return [(targets[row], region) for row, region in pairs[nms(regions, scores, MERGED)]]

    def _staying(self, target: Target) -> np.ndarray:
        """The affinity of each region, or 0."""
        boxes = target.framed(self._scene.xyxy)
        overlaps = iou(target.box[None], boxes)[0]
        is_whole = target.has_shrunk & (share_inside(target.box[None], boxes)[0] > WITHIN)
        similarity = target.appearance.similarity(self._appearances)
        fits = (similarity >= (STAYS if target.identity else RETURNS_NEAR)) & ~target.appearance.is_other(
            self._appearances
        )
        fits = fits if target.is_visible else self._may_be(target, RETURNS_NEAR)
        return ((overlaps > IN_PLACE) | is_whole) * fits * (0.7 * overlaps + self._merit(target))

    def _returning(self, target: Target) -> np.ndarray:
        """A visible target moves only to a region that is far more like it than what it has."""
        closeness = target.is_near / (1 + (_distances(self._scene.xyxy, target.box) / NEAR) ** 2)
        if target.is_visible:
            fits = self._may_be(target, max(MOVES, target.similarity + MOVING_LEAD))
        else:
            fits = self._may_be(target, RETURNS + (RETURNS_NEAR - RETURNS) * closeness)
        return fits * (closeness / 2 + self._merit(target))

    def _merit(self, target: Target) -> np.ndarray:
        """Each region's, above 0."""
        return 3 * target.appearance.similarity(self._appearances) + 0.8 * expit(self._scene.regions.objectness)

    def _may_be(self, target: Target, needed: float | np.ndarray) -> np.ndarray:
        """The regions that look like a lost target, and are not what was seen beside it."""
        fits = target.appearance.similarity(self._appearances) >= needed
        fits[fits] = ~target.appearance.is_other(self._appearances[fits])
        taken = [each for each in self._targets if each.is_visible and each is not target and not each.may_be(target)]
        return fits & ~_belongs(self._scene.xyxy, _boxes(taken), SAME_THING, WITHIN)

    def _confirm(self, target: Target, region: int, is_in_place: bool) -> None:
        was_hidden = not target.is_visible
        target.confirm(self._frame, self._scene.xyxy[region], self._appearances[region], is_in_place)
        if was_hidden:  # it may have been followed as a look-alike since it came back
            self._targets = [
                each
                for each in self._targets
                if each is target or each.identity or overlap(each.box, target.box) < MERGED
            ]

    def _returned(self, box: np.ndarray) -> Target | None:
        """The description vouches for this box, so less likeness is needed."""
        region = self._region(box)
        lost = [each for each in self.named.values() if each.hidden_for and self._may_be(each, RETURNS_NEAR)[region]]
        target = max(lost, key=lambda each: each.appearance.similarity(self._appearances)[region], default=None)
        if target:
            self._confirm(target, region, is_in_place=False)
        return target

    def _new(self, box: np.ndarray, is_exact: bool) -> Target:
        region = self._region(box)
        xyxy = self._scene.xyxy[region]
        target = Target(self._frame, box, xyxy if is_exact else box, self._appearances[region])
        if not is_exact:
            target.trim(self._frame)
        self._targets.append(target)
        return target

    def _region(self, box: np.ndarray) -> int:
        overlaps = iou(box[None], self._scene.xyxy)[0]
        return int((overlaps * (2 + expit(self._scene.regions.objectness))).argmax())

    def _note_others(self, target: Target) -> None:
        """Whatever is seen beside a thing is another thing. The most alike are remembered, and followed too."""
        xyxy, similarity = self._scene.xyxy, target.appearance.similarity(self._appearances)
        others = np.flatnonzero(~_belongs(xyxy, target.box[None], CROWDED, NESTED))
        others = others[np.argsort(-similarity[others])[:OTHERS_A_SCENE]]
        target.appearance.note_others(self._appearances[others])
        is_sized = (np.abs(np.log2(sides(target.framed(xyxy)) / sides(target.box))) < 1).all(axis=1)
        others = others[((similarity >= LOOK_ALIKE) & is_sized & (self._scene.regions.objectness > -1))[others]]
        for region in others[np.argsort(-self._merit(target)[others])]:
            visible = _boxes(each for each in self._targets if each.is_visible)
            if not (share_inside(xyxy[[region]], visible) + share_inside(visible, xyxy[[region]]).T > CROWDED).any():
                self._targets.append(Target(self._frame, xyxy[region], xyxy[region], self._appearances[region]))

    def _forget(self) -> None:
        named = sorted(self.named.values(), key=lambda each: each.hidden_for)
        named = [each for rank, each in enumerate(named) if each.is_visible or rank < REMEMBERED]
        unnamed = [each for each in self._targets if not each.identity and each.is_near and each.missed < MOST_MISSES]
        unnamed = [each for each in unnamed if each.crowded_for < COASTING // 2]  # or it is the same thing again
        unnamed.sort(key=lambda each: (not each.is_proposed, _distances(_boxes(named), each.box).min(initial=np.inf)))
        self._targets = named + unnamed[: LOOK_ALIKES + sum(each.is_proposed for each in unnamed)]


def _boxes(targets: Iterable[Target]) -> np.ndarray:
    return np.reshape([each.box for each in targets], (-1, 4))


def _distances(boxes: np.ndarray, box: np.ndarray) -> np.ndarray:
    """Between the centres, in sizes of the one box."""
    return np.linalg.norm(centre(boxes) - centre(box), axis=1) / sides(box).mean()


def _belongs(regions: np.ndarray, boxes: np.ndarray, max_iou: float, max_share: float) -> np.ndarray:
    """Whether each region is one of these things, or a part of one."""
    return ((iou(regions, boxes) > max_iou) | (share_inside(regions, boxes) > max_share)).sum(axis=1) > 0


def _pairs(affinities: np.ndarray) -> np.ndarray:
    """The rows and columns (n, 2) of the best assignment, where they have any affinity."""
    rows, columns = linear_sum_assignment(affinities, maximize=True)
    return np.stack([rows, columns], axis=1)[affinities[rows, columns] > 0]
