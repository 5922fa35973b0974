"""Decides which class names a fine-tuned finder answers itself. The others stay with the recogniser."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from more_itertools import map_reduce

from deixis.datasets import Example
from deixis.evaluation.outcomes import Scenes, run_examples
from deixis.evaluation.scores import matched_f1
from deixis.language import parse_each
from deixis.language.queries import query_of
from deixis.model import Model

MOST_ROWS = 30  # of a class


def better_taught(model: Model, rows: Sequence[Example], scenes: Scenes) -> tuple[str, ...]:
    """The nouns whose rows the finder now gets more right than the recogniser does, and those taught before."""
    queries = {text: query_of(each) for text, each in parse_each(row.text for row in rows).items()}
    classes = map_reduce(
        (row for row in rows if row.image and row.text in queries and queries[row.text].is_bare),
        lambda row: queries[row.text].noun,
    )
    before = model.weights.taught_nouns or ()
    rival = Model(replace(model.weights, taught_nouns=(*before, *classes)), model.runtime, None)

    def score(each: Model, own: Sequence[Example]) -> float:
        return float(np.mean([*map(matched_f1, run_examples(each, own[:MOST_ROWS], scenes=scenes))]))

    return (*before, *(noun for noun, own in sorted(classes.items()) if score(rival, own) > score(model, own)))
