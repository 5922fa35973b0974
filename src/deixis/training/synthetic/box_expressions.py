"""Expressions generated from boxes: positions, order, size, relations over several hops, negation, plurals."""

import random
from collections.abc import Iterator

import numpy as np

from deixis.boxes import area, iou, nms, share_inside
from deixis.encoders.colours import COLOURS, NAMES, name_shares
from deixis.language.plurals import plural_of
from deixis.training.data.cases import Case, Layout, SceneSource

HUMAN_LABELS = {"person", "man", "woman", "boy", "girl", "child", "baby", "player"}
VAGUE_LABELS = {"people", "crowd", "animal", "food", "text", "shadow", "head", "face", "hair", "arm", "leg"}
ALIASES = {"dining table": "table", "cell phone": "phone", "potted plant": "plant", "sports ball": "ball"}
ORDINALS = (("second", "2nd"), ("third", "3rd"), ("fourth", "4th"), ("fifth", "5th"))
SMALLEST = 0.004  # of the frame
CLEAR_GAP = 0.05  # of the frame's side

Described = tuple[str, list[int]]  # a text, and the indices of the boxes that it means

# How a thing is ranked, and what the lowest and the highest are called.
EXTREMES = {
    "x": (
        ("left {}", "{} on the left", "leftmost {}", "{} on the far left", "{} to the left"),
        ("right {}", "{} on the right", "rightmost {}", "{} on the far right", "{} to the right"),
    ),
    "y": (("top {}", "{} at the top", "upper {}", "highest {}"), ("bottom {}", "{} at the bottom", "lowest {}")),
    "size": (
        ("smallest {}", "smaller {}", "small {}", "little {}"),
        ("biggest {}", "largest {}", "bigger {}", "large {}"),
    ),
    "depth": (
        ("farthest {}", "{} in the back", "{} in the background", "furthest {}"),
        ("closest {}", "nearest {}", "front {}", "{} in the foreground", "{} closest to the camera"),
    ),
}
RELATIONS = {
    "left": ("left of", "to the left of", "on the left of"),
    "right": ("right of", "to the right of", "on the right of"),
    "above": ("above", "over"),
    "below": ("below", "under", "beneath"),
    "on": ("on", "in", "on top of"),
    "with": ("with",),
    "near": ("next to", "beside", "near", "by"),
    "nearest": ("closest to", "nearest to", "nearest"),
    "farthest": ("farthest from", "furthest from"),
    "front": ("in front of",),
    "behind": ("behind",),
}


def detected_layout(source: SceneSource) -> Layout:
    """The things that the backbone is sure of. They stand in for annotation, and reach beyond COCO's classes."""
    scene = source()
    regions, boxes = scene.regions, (scene.xyxy / scene.frame).astype(np.float32)
    names = ["person" if label in HUMAN_LABELS else label for label in scene.labels]
    sure = np.flatnonzero((regions.label_logit > -1.9) & ~np.isin(names, list(VAGUE_LABELS)))
    sure = sure[nms(boxes[sure], regions.label_logit[sure], 0.45)]
    nested = np.triu(share_inside(boxes[sure], boxes[sure]).T > 0.8, 1) & np.equal.outer(*[np.take(names, sure)] * 2)
    sure = sure[~nested.any(axis=0)]
    return Layout(source, boxes[sure], tuple(names[index] for index in sure))


def _relations(boxes: np.ndarray) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """For each relation and pair (i, j): whether i clearly stands so to j, and whether it arguably does."""
    centre, size = (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]
    across, down = np.moveaxis((centre[:, None] - centre) / ((size[:, None] + size) / 2 + 1e-6), -1, 0)
    inside, smaller = share_inside(boxes, boxes), area(boxes)[:, None] < 0.6 * area(boxes)
    nearer = boxes[:, 3:] - boxes[:, 3]
    level, aligned, touching = np.abs(down) < 1, np.abs(across) < 0.8, inside > 0.1
    peers_in_size = ~smaller & ~smaller.T | (np.maximum(inside, inside.T) < 0.8)
    return {
        "left": ((across < -0.6) & level, across < 0),
        "right": ((across > 0.6) & level, across > 0),
        "above": ((down < -0.7) & aligned, down < -0.1),
        "below": ((down > 0.6) & aligned, down > 0.1),
        "on": ((inside > 0.85) & smaller, inside > 0.2),
        "with": (((inside > 0.8) & smaller).T, inside.T > 0.2),
        "near": ((np.abs(np.abs(across) - 1) < 0.35) & (np.abs(down) < 0.6), np.hypot(across, down) < 2),
        "front": ((nearer > 0.08) & touching & peers_in_size, nearer > 0),
        "behind": ((nearer < -0.08) & touching & peers_in_size, nearer < 0),
    }


class ExpressionGenerator:
    def __init__(self, layout: Layout, rng: random.Random, *, synthetic: bool = False) -> None:
        self.layout, self.rng, self.synthetic = layout, rng, synthetic
        boxes, categories = layout.boxes, np.array(layout.categories)
        self.centres, sizes = (boxes[:, :2] + boxes[:, 2:]) / 2, area(boxes)
        self.peers = {name: np.flatnonzero(categories == name) for name in layout.categories}
        # People ignore the specks in the background when they say "the left one".
        self.notable = {
            name: peers[sizes[peers] > max(SMALLEST, sizes[peers].max() / 8)] for name, peers in self.peers.items()
        }
        self.things = [index for peers in self.notable.values() for index in peers]
        self.relations = _relations(boxes)
        size = np.log(sizes + 1e-6) / 6
        self.ranks = {"x": self.centres[:, 0], "y": self.centres[:, 1], "size": size, "depth": (boxes[:, 3] + size) / 2}

    def cases(self, count: int) -> Iterator[Case]:
        makers = [self._placed] * 4 + [self._counted] * 3 + [self._related] * 7 + [self._several, self._bare]
        makers += [] if self.synthetic else [self._coloured, self._coloured, self._unrelated, self._several]
        texts: set[str] = set()
        for _ in range(6 * count if self.things else 0):
            (target,) = self.rng.choices(self.things, list(area(self.layout.boxes[self.things]).clip(max=0.06)))
            made = self.rng.choice(makers)(target)
            if made and made[0] not in texts and len(texts) < count:
                text, members = made
                texts.add(text)
                category = self.layout.categories[target]
                is_bare = text in (category, ALIASES.get(category))
                article = "" if text.startswith(("every", "all")) else self.rng.choice(["", "the ", *["a "] * is_bare])
                boxes, peers = self.layout.boxes[members], self.layout.boxes_of(category)
                yield Case(self.layout.scene, article + text, boxes, False, category, peers, self.synthetic)

    def _name(self, index: int) -> str:
        name = self.layout.categories[index]
        return self.rng.choice([name, ALIASES.get(name, name)])

    def _distractors(self, index: int) -> np.ndarray:
        peers = self.notable[self.layout.categories[index]]
        return peers[peers != index]

    def _bare(self, target: int) -> Described:
        return self._name(target), list(self.peers[self.layout.categories[target]])

    def _counted(self, target: int) -> Described | None:
        return self._placed(target, "x") if len(self._distractors(target)) > 1 else None

    def _placed(self, target: int, axis: str | None = None) -> Described | None:
        axis = axis or self.rng.choice(["x", "x", "y", "size", "size", "size", "depth"])
        ahead = self.ranks[axis][self._distractors(target)] - self.ranks[axis][target]
        if not len(ahead) or np.abs(ahead).min() < CLEAR_GAP:
            return None
        name = self._name(target)
        before, after = int((ahead < 0).sum()), int((ahead > 0).sum())
        if not before or not after:
            forms = list(EXTREMES[axis][bool(before)])
        elif axis in "xy":
            ends = ("left", "right") if axis == "x" else ("top", "bottom")
            forms = ["middle {}", "{} in the middle", "center {}"] * (before == after)
            for passed, end in zip((before, after), ends, strict=True):
                for nth in ORDINALS[passed - 1] if passed <= len(ORDINALS) else ():
                    forms += [f"{nth} {{}} from the {end}", f"{{}} {nth} from {end}", f"{nth} {{}} on {end}"]
        else:
            forms = []
        return (self.rng.choice(forms).format(name), [target]) if forms else None

    def _anchor(self, anchor: int, used: set[int]) -> str | None:
        """Words that single out the anchor: its name alone, or else a further hop."""
        if not len(self._distractors(anchor)):
            return self._name(anchor)
        may_hop = len(used) < 3 and self.rng.random() < 0.5
        made = self._related(anchor, used) if may_hop else self._placed(anchor)
        return made[0] if made else None

    def _related(self, target: int, used: set[int] | None = None) -> Described | None:
        used = {target} | (used or set())
        distractors, category = self._distractors(target), self.layout.categories[target]
        if not len(distractors) and self.rng.random() < 0.7:
            return None
        anchors = [index for index in self.things if index not in used]
        for anchor in self.rng.sample(anchors, min(len(anchors), 4)):
            others = distractors[distractors != anchor]
            links = [
                name
                for name, (clearly, arguably) in self.relations.items()
                if clearly[target, anchor] and not arguably[others, anchor].any()
            ]
            distance = np.linalg.norm(self.centres - self.centres[anchor], axis=1)
            # Of several on that side, "left of the lamp" means the adjacent one.
            for side in ("left", "right"):
                clearly, arguably = (pairs[:, anchor] for pairs in self.relations[side])
                further = distance[others[arguably[others]]]
                links += [side] * bool(clearly[target] and len(further) and further.min() > 1.3 * distance[target])
            if len(others) and self.rng.random() < 0.3:
                links += ["nearest"] * bool(1.6 * distance[target] < distance[others].min())
                links += ["farthest"] * bool(distance[target] > 1.6 * distance[others].max())
            kind = self.layout.categories[anchor]
            holds, may_hold = (pairs[:, self.peers[kind]].max(axis=1) for pairs in self.relations["with"])
            if kind != category and len(others) and holds[others].all() and not may_hold[target]:
                lack = self.rng.choice(["without a", "without", "with no", "without the"])
                return f"{self._name(target)} {lack} {self._name(anchor)}", [target]
            if kind != category and holds[target] and not may_hold[others].any() and self.rng.random() < 0.5:
                return f"{self._name(target)} with a {self._name(anchor)}", [target]
            if links and (words := self._anchor(anchor, used)):
                link = self.rng.choice(RELATIONS[self.rng.choice(links)])
                return f"{self._name(target)} {link} {self.rng.choice(['the ', 'the ', ''])}{words}", [target]
        return None

    def _unrelated(self, target: int) -> Described | None:
        """Both things are there, but not in this relation."""
        anchor = self.rng.choice(self.things)
        peers, anchors = (self.peers[self.layout.categories[index]] for index in (target, anchor))
        link = self.rng.choice(["left", "right", "above", "below"])
        opposite = {"left": "right", "right": "left", "above": "below", "below": "above"}[link]
        if self.relations[link][1][np.ix_(peers, anchors)].any() or not self.relations[opposite][0][target, anchor]:
            return None
        return f"{self._name(target)} {self.rng.choice(RELATIONS[link])} the {self._name(anchor)}", []

    def _several(self, target: int) -> Described | None:
        category, name = self.layout.categories[target], self._name(target)
        peers, notable, names = self.peers[category], self.notable[category], plural_of(name)
        order = notable[np.argsort(self.ranks["x"][notable])]
        side = self.rng.choice(["left", "right"])
        order = order if side == "left" else order[::-1]
        if len(order) > 2 and abs(np.diff(self.ranks["x"][order])[1]) > CLEAR_GAP and self.rng.random() < 0.6:
            return f"two {names} on the {side}", list(order[:2])
        forms = [f"every {name}", f"all the {names}", f"all {names}", names, names]
        forms += [f"{('two', 'three', 'four')[len(peers) - 2]} {names}"] * 2 if 2 <= len(peers) <= 4 else []
        return (self.rng.choice(forms), list(peers)) if len(peers) > 1 or self.rng.random() < 0.3 else None

    def _coloured(self, target: int) -> Described | None:
        category = self.layout.categories[target]
        peers = self.peers[category]
        if category == "person" or len(peers) < 2:
            return None
        scene = self.layout.scene()
        nearest = iou(self.layout.boxes[peers], scene.xyxy / scene.frame).argmax(axis=1)
        shares = name_shares(scene.regions[COLOURS][nearest])
        colour = shares[peers == target].argmax()
        clearly = shares[:, colour] > 0.4
        if not clearly.any() or clearly.all() or (shares[~clearly, colour] > 0.15).any():
            return None
        name = f"{NAMES[colour]} {self._name(target)}"
        return self.rng.choice([name, f"every {name}"]), list(peers[clearly])
