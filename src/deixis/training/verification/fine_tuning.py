"""Gives a trained finder its verifier, which must not overrule what the user's rows have taught."""

import shutil
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from deixis.boxes import iou
from deixis.datasets import Example
from deixis.evaluation.outcomes import Scenes, reason_over, truth_in
from deixis.language.grammar import FUNCTION_WORDS
from deixis.model import Model
from deixis.progress import tell
from deixis.verification.weights import VERIFIER_FOLDER

MOST_ROWS, FEWEST_ROWS = 300, 3
REFUTED = 0.3  # the median probability of a word's parts, at the boxes that they are true of


def copy_verifier(folder: Path, out: Path) -> None:
    shutil.copytree(folder, out / VERIFIER_FOLDER, dirs_exist_ok=True, copy_function=shutil.copyfile)


def exempt_refuted_words(model: Model, rows: Sequence[Example], scenes: Scenes) -> None:
    """A word whose check fails on most of the user's true rows is no longer checked, as "red" in a thermal image."""
    rows = [row for row in rows if row.image and row.boxes]
    rows = rows[:: len(rows) // MOST_ROWS + 1]
    checks: list[tuple[set[str], float]] = []
    for index, scene, output in reason_over(model, rows, scenes):
        if output and output.parts:
            overlaps = iou(output.refined, truth_in(scene, rows[index]) / scene.frame).max(axis=1)
            if overlaps.max() > 0.5:
                chances = output.parts.probabilities[overlaps.argmax()]
                checks += zip(
                    (set(part.text.split()) - FUNCTION_WORDS for part in output.parts.parts), chances, strict=True
                )
    if refuted := sorted(_refuted(checks)):
        tell(f"Words that will no longer be checked: {', '.join(refuted)}")
        weights = model.verifier.weights
        replace(weights, unchecked_words=(*weights.unchecked_words, *refuted)).save()


def _refuted(checks: Sequence[tuple[set[str], float]]) -> Iterator[str]:
    """The worst word takes the blame for its parts, so that "shirt" does not fall with "red"."""
    while True:
        chances = defaultdict(list)
        for words, chance in checks:
            for word in words:
                chances[word].append(chance)
        medians = [(np.median(own), word) for word, own in chances.items() if len(own) >= FEWEST_ROWS]
        median, worst = min(medians, default=(1, ""))
        if median >= REFUTED:
            return
        yield worst
        checks = [check for check in checks if worst not in check[0]]
