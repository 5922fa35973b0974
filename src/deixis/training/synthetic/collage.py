"""Scenes put together from pieces of real ones: two photos side by side, or one without its object."""

import random
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from sys import intern

import numpy as np

from deixis.boxes import area, iou, share_inside
from deixis.encoders.groups import BASE_GROUPS
from deixis.encoders.regions import Regions
from deixis.encoders.siglip2.spec import REGION_VECTOR
from deixis.language import lexicon
from deixis.language.grammar import word_set
from deixis.training.data.cases import Case, SceneSource
from deixis.vision.scene import Scene

Piece = dict[str, np.ndarray]
"""The columns of some regions, with boxes as shares of the frame."""

LARGEST_ERASED = 0.6  # of the frame: too little would be left
REGIONS_A_HALF = 56
CASES_A_HALF = 4
# Types of Entities whose members are no distractors to each other, or belong to someone.
LOOSE_KINDS = {None, "other", "scene", "instruments", "clothing", "bodyparts", "notvisual"}
# These would mean something else once the photo is one half of a picture.
SPATIAL = lexicon.POSITIONS | lexicon.DISTANCES | lexicon.FRAME_PARTS
SPATIAL |= word_set("first second third 1st 2nd 3rd last big bigger biggest small smaller smallest not no without")
# So often true, and left unsaid, that a photo whose texts lack the word may still show it.
COMMONPLACE = lexicon.PLAIN_PEOPLE | word_set("""
    a an the in on at of to with and is are his her their its it by for while as that who from one up down out
    young little small large adult male female shirt t-shirt top pants clothes clothing outfit hair head hand hands
    face arm arms leg shoes wearing wears dressed standing stands holding holds looking looks something dark light
""")
SEXES = dict.fromkeys(lexicon.MALE, "he") | dict.fromkeys(lexicon.FEMALE, "she")


def piece_of(scene: Scene, rows: np.ndarray | slice) -> Piece:
    columns = scene.regions.columns() | {"xyxy": scene.xyxy / scene.frame}
    return {name: column[rows] for name, column in columns.items()}


def collage(pieces: Sequence[Piece]) -> Scene:
    columns = {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}
    groups = [group for group in (*BASE_GROUPS, REGION_VECTOR) if group.name in columns]
    return Scene(Regions.from_columns(columns, groups), width=1, height=1, fingerprint="collage")


def erased(rows: Iterable[Case]) -> Iterator[Case]:
    """From true rows alone, a finder learns that their words are always there.

    Texts such as "the left one" are passed over, since they would then mean the next one.
    """
    for row in rows:
        if 0 < area(row.boxes).sum() < LARGEST_ERASED and not SPATIAL & {*row.text.lower().split()}:
            yield Case(partial(_without_target, row), row.text)


def _without_target(row: Case) -> Scene:
    scene = row.scene()
    boxes = scene.xyxy / scene.frame
    closeness = np.maximum(iou(boxes, row.boxes) / 0.3, share_inside(boxes, row.boxes) / 0.7).max(axis=1)
    return collage([piece_of(scene, (closeness < 1) | (closeness == closeness.min()))])


def _distinctive(text: str) -> set[str]:
    words = text.lower().replace("grey", "gray").split()
    stems = {intern(word[:4]) for word in words if word not in COMMONPLACE}
    return stems | {SEXES[word] for word in words if word in SEXES}


def side_by_side(cases: Iterable[Case], rounds: int, rng: random.Random) -> Iterator[Case]:
    """Each photo meets another whose subject is of the same kind, and keeps the texts that the other's do not echo.

    A caption's subject is mostly the only one of its kind, so in one photo its appearance never had to matter.
    """
    said: dict[SceneSource, set[str]] = defaultdict(set)
    by_kind: dict[str | None, dict[SceneSource, list[Case]]] = defaultdict(lambda: defaultdict(list))
    for case in cases:
        said[case.scene] |= _distinctive(case.text)
        words = case.text.lower().split()
        if len(case.boxes) == 1 and len(words) > 1 and not SPATIAL & {*words} and case.category not in LOOSE_KINDS:
            by_kind[case.category][case.scene].append(case)
    for _ in range(rounds):
        for photos in by_kind.values():
            order = rng.sample(list(photos), len(photos))
            for pair in zip(order[::2], order[1::2], strict=False):
                yield from _paired(pair, photos, said, rng)


def _paired(
    pair: Sequence[SceneSource],
    cases: Mapping[SceneSource, Sequence[Case]],
    said: Mapping[SceneSource, set[str]],
    rng: random.Random,
) -> Iterator[Case]:
    seam = rng.uniform(0.4, 0.6)
    spans = (0, seam), (seam, 1)
    both = partial(_joined, pair, spans)
    for own, other, span in zip(pair, pair[::-1], spans, strict=True):
        distinct = [case for case in cases[own] if _distinctive(case.text) - said[other]]
        for case in rng.sample(distinct, min(len(distinct), CASES_A_HALF)):
            yield replace(case, scene=both, boxes=_squeezed(case.boxes, *span), peers=None)


def _joined(pair: Sequence[SceneSource], spans: Sequence[tuple[float, float]]) -> Scene:
    halves = [piece_of(source(), slice(REGIONS_A_HALF)) for source in pair]
    return collage([half | {"xyxy": _squeezed(half["xyxy"], *span)} for half, span in zip(halves, spans, strict=True)])


def _squeezed(boxes: np.ndarray, left: float, right: float) -> np.ndarray:
    return (boxes * [right - left, 1, right - left, 1] + [left, 0, left, 0]).astype(np.float32)
