"""Descriptions that fit nothing in a photo, made from true ones so that the text alone does not give them away."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from deixis.datasets.coco import AnnotatedPhoto
from deixis.datasets.example import Example
from deixis.language import Expression, parse_each

NegativeKind = Literal["absent", "attribute", "anchor"]

# One thing often goes by both names, so neither is surely absent where the other is present.
LOOKALIKES = (
    {"chair", "couch", "bench"},
    {"car", "truck"},
    {"cup", "wine glass"},
    {"sandwich", "hot dog"},
    {"cake", "donut"},
    {"backpack", "handbag"},
    {"bear", "teddy bear"},
    {"tv", "laptop"},
    {"vase", "potted plant"},
)
CLOSE_COLOURS = (
    {"black", "gray"},
    {"white", "gray"},
    {"red", "orange", "pink"},
    {"red", "brown", "orange"},
    {"yellow", "orange"},
    {"black", "brown"},
    {"blue", "purple"},
    {"pink", "purple"},
    {"green"},
)
COLOURS = frozenset().union(*CLOSE_COLOURS)


@dataclass(frozen=True)
class Negative:
    """The text of `source`, perhaps with one word replaced, put to the photo of `host`."""

    kind: NegativeKind
    source: Example
    host: Example
    swap: tuple[str, str] | None = None

    def example(self) -> Example:
        words = self.source.text.lower().split()
        text = " ".join(self.swap[1] if self.swap and word == self.swap[0] else word for word in words)
        identity = f"{self.kind}/{self.source.id}/{self.host.image_id}"
        return replace(self.host, id=identity, text=text, boxes=(), dataset=self.kind, category=self.source.category)


class NegativeMiner:
    """Moves a description to a photo that lacks its object or its anchor, among things that go with them."""

    def __init__(
        self, hosts: Iterable[Example], annotations: Mapping[str, AnnotatedPhoto], nouns: Mapping[str, str]
    ) -> None:
        self._hosts = list({host.image_id: host for host in hosts if host.image_id in annotations}.values())
        self._nouns = nouns
        names = sorted({name for photo in annotations.values() for name in photo.categories} | {*nouns.values()})
        holds = {key: set(photo.categories) for key, photo in annotations.items()}
        everywhere = np.array([[name in held for name in names] for held in holds.values()], float)
        here = np.array([[name in holds[host.image_id] for name in names] for host in self._hosts], float)
        goes_with = everywhere.T @ everywhere / np.maximum(everywhere.sum(axis=0), 1)[:, None]
        self._has = dict(zip(names, here.T > 0, strict=True))
        self._plausible = dict(zip(names, (here[:, :, None] * goes_with).max(axis=1).T, strict=True))

    def negatives(self, examples: Sequence[Example], rng: random.Random) -> Iterator[Negative]:
        for example, expression in _parsed(examples):
            subject = self._nouns.get(expression.noun(expression.subject))
            if subject is None or subject != example.category:
                continue
            yield from self._place("absent", example, self._lacking(subject), rng)
            if anchor := self._anchor(expression, subject):
                yield from self._place("anchor", example, self._lacking(anchor) * self._has[subject], rng)

    def _anchor(self, expression: Expression, subject: str) -> str | None:
        for step in expression.sub_expressions:
            anchor = self._nouns.get(expression.noun(step.object))
            is_thing = not expression.chunks[step.object].is_place and not step.negated
            if is_thing and step.relation and anchor not in (None, subject):
                return anchor
        return None

    def _lacking(self, category: str) -> np.ndarray:
        """Each host's weight: zero if it may hold the category, else how well the category would suit it."""
        alike = {category}.union(*(group for group in LOOKALIKES if category in group))
        return self._plausible[category] * ~np.any([self._has[name] for name in alike & self._has.keys()], axis=0)

    def _place(
        self, kind: NegativeKind, example: Example, weights: np.ndarray, rng: random.Random
    ) -> Iterator[Negative]:
        if weights.any():
            totals = weights.cumsum()
            yield Negative(kind, example, self._hosts[np.searchsorted(totals, rng.random() * totals[-1], "right")])


def near_colours(colours: set[str]) -> set[str]:
    """These, and those that people confuse with them."""
    return colours.union(*(close for close in CLOSE_COLOURS if close & colours))


def recoloured(examples: Sequence[Example], rng: random.Random) -> Iterator[Negative]:
    """Change a text's one colour to a distant one, usual for its category, that no text of the photo names."""
    named: dict[str, set[str]] = defaultdict(set)
    usual: dict[str | None, list[str]] = defaultdict(list)
    for example in examples:
        colours = [word for word in example.text.lower().replace("grey", "gray").split() if word in COLOURS]
        named[example.image_id].update(colours)
        usual[example.category] += colours
    for example in examples:
        words = example.text.lower().split()
        own = [word for word in words if word in COLOURS]
        if len(own) != 1 or {"not", "no", "without"} & {*words} or example.category == own[0]:
            continue
        excluded = named[example.image_id] | near_colours({own[0]})
        others = [colour for colour in rng.choices(usual[example.category], k=12) if colour not in excluded]
        if others:
            yield Negative("attribute", example, example, (own[0], others[0]))


def _parsed(examples: Sequence[Example]) -> list[tuple[Example, Expression]]:
    expressions = parse_each(each.text for each in examples)
    return [(each, expressions[each.text]) for each in examples if each.text in expressions]


def noun_categories(examples: Iterable[Example], annotations: Mapping[str, AnnotatedPhoto]) -> dict[str, str]:
    """The nouns that nearly always name one category, as the rows themselves show: "guy" is a person."""
    names = {name for photo in annotations.values() for name in photo.categories}
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for example, expression in _parsed([example for example in examples if example.category in names]):
        if example.category and (noun := expression.noun(expression.subject)):
            counts[noun][example.category] += 1
    best = {noun: seen.most_common(1)[0] for noun, seen in counts.items()}
    sure = {noun: name for noun, (name, count) in best.items() if count >= max(3, 0.75 * counts[noun].total())}
    return sure | {name: name for name in names}


def negatives_for(
    examples: Sequence[Example],
    vocabulary: Iterable[Example],
    annotations: Mapping[str, AnnotatedPhoto],
    rng: random.Random,
) -> list[Negative]:
    """Negatives of all three kinds, on those of the examples' photos that are fully annotated."""
    rows = [each for each in examples if each.boxes and each.caption is None and each.image_id in annotations]
    if not rows:
        return []
    miner = NegativeMiner(rows, annotations, noun_categories(vocabulary, annotations))
    return [*miner.negatives(rows, rng), *recoloured(rows, rng)]
