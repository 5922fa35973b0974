"""Minimal pairs: a true description, and the same with one thing changed so that it is false."""

import random
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from deixis.datasets.negatives import COLOURS, near_colours
from deixis.training.data.cases import Case, SceneSource

_HAVING = re.compile(r"\b(with|wearing|holding|carrying)\b")


def minimal_pairs(cases: Sequence[Case], rng: random.Random) -> list[tuple[Case, Case]]:
    """A true case, and the same with a text that is false of its boxes."""
    named: dict[SceneSource, set[str]] = defaultdict(set)
    for case in cases:
        named[case.scene] |= COLOURS & {*_words(case)}
    return [
        (case, replace(case, text=text))
        for case in cases
        if len(case.boxes) == 1 and not {"not", "no", "without"} & {*_words(case)}
        for text in _contradictions(_words(case), named[case.scene], rng)
    ]


def _words(case: Case) -> list[str]:
    return case.text.lower().replace("grey", "gray").split()


def _contradictions(words: Sequence[str], named: set[str], rng: random.Random) -> Iterator[str]:
    """Two colours swapped, one replaced by a colour that no text of the photo names, or a thing denied."""
    places = [at for at, word in enumerate(words) if word in COLOURS]
    colours = [words[at] for at in places]
    if len(places) == 2 and places[1] - places[0] > 2 and colours[0] not in near_colours({colours[1]}):
        yield " ".join(dict(zip(colours, colours[::-1], strict=True)).get(word, word) for word in words)
    if places and (others := sorted(COLOURS - near_colours(named))) and rng.random() < 0.5:
        at = rng.choice(places)
        yield " ".join([*words[:at], rng.choice(others), *words[at + 1 :]])
    text = " ".join(words)
    if len(words) < 8 and (having := _HAVING.search(text)) and rng.random() < 0.3:
        yield _HAVING.sub("without" if having[0] == "with" else rf"not {having[0]}", text, 1)
