"""Gives a trained finder its verifier, and fits that verifier's adapter to the user's rows."""

import shutil
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from more_itertools import map_reduce

from deixis.boxes import iou
from deixis.datasets import Example
from deixis.evaluation.outcomes import Scenes, truth_in
from deixis.language import Expression, parse_each
from deixis.language.parts import parts_of
from deixis.model import Model
from deixis.progress import tell, track
from deixis.training.glossary import EVERYDAY
from deixis.verification.adapter import Adapter, claims_of, probe_inputs, probe_name, scene_vector, words_of
from deixis.verification.verifier import Verifier
from deixis.verification.weights import VERIFIER_FOLDER
from deixis.vision.scene import Scene

UNTAUGHT = EVERYDAY | {"wearing", "holding"}
MOST_ROWS, FEWEST_ROWS = 600, 3
BOXES_A_ROW, CHECKS_A_WORD = 3, 9
REFUTED, PASSING = -0.85, 2.0  # the median logit of a word's parts at the boxes that they are true of; after its shift
RIDGE = 1.0  # as a share of a target's mean square distance from the centre
SIGNIFICANT = 2.5  # standard errors between a probe's scores with and without its word, on photos that it has not seen


class Target(NamedTuple):
    """One box of a row, which some region covers."""

    expression: Expression
    scene: Scene
    overlaps: np.ndarray  # (regions,)


def copy_verifier(folder: Path, out: Path) -> None:
    shutil.copytree(folder, out / VERIFIER_FOLDER, dirs_exist_ok=True, copy_function=shutil.copyfile)


def adapt_verifier(model: Model, rows: Sequence[Example], scenes: Scenes) -> None:
    """Saves the adapter in the model's folder. What an earlier run fitted stays, but for the words fitted again."""
    targets, weights = list(_targets(rows, scenes)), model.verifier.weights
    unshifted = model.verifier_with(replace(weights, adapter=Adapter()))
    checked = [each for each in targets if model.weights.glossary.keys().isdisjoint(each.expression.words)]
    probes, shifts, domain = fit_probes(targets), dict(_shifts(_checks(unshifted, checked))), weights.adapter.domain
    if probes:
        tell(f"Words learned by their look: {', '.join(sorted({name.split()[-1] for name in probes}))}")
    if shifts:
        tell(f"Words that will be checked leniently in pictures like these: {', '.join(sorted(shifts))}")
        domain = _direction([scene_vector(each.scene) for each in targets]) - _direction([*weights.tables.prototypes])
    adapter = Adapter({**weights.adapter.probes, **probes}, {**weights.adapter.shifts, **shifts}, domain)
    replace(weights, adapter=adapter).save()


def _targets(rows: Sequence[Example], scenes: Scenes) -> Iterator[Target]:
    rows = [row for row in rows if row.boxes]
    rows = rows[:: len(rows) // MOST_ROWS + 1]
    expressions = parse_each(row.text for row in rows)
    for photo, own in map_reduce((row for row in rows if row.text in expressions), lambda row: row.image).items():
        if photo:
            scene = scenes[photo]()
            for row in own:
                overlaps = iou(truth_in(scene, row)[:BOXES_A_ROW], scene.xyxy)
                yield from (Target(expressions[row.text], scene, x) for x in overlaps if x.max(initial=0) > 0.5)


def _direction(vectors: Sequence[np.ndarray]) -> np.ndarray:
    mean = np.mean(vectors, axis=0)
    return mean / np.linalg.norm(mean)


def fit_probes(targets: Sequence[Target]) -> dict[str, np.ndarray]:
    """For each word that is no everyday one, a ridge regression tells its targets from those of the other rows.

    Its scores on photos that were left out give its scale, and drop a word that has no look, such as "port".
    """
    claims = [{claim for claim, is_affirmed in claims_of(x.expression).items() if is_affirmed} for x in targets]
    counts = Counter(claim for own in claims for claim in own if claim[0] not in UNTAUGHT)
    taught = sorted(claim for claim, count in counts.items() if FEWEST_ROWS <= count <= len(targets) - FEWEST_ROWS)
    if not taught:
        return {}
    inputs, labels = np.array([*map(_pooled, targets)]), np.array([[x in own for x in taught] for own in claims])
    photos = map_reduce(range(len(targets)), lambda index: targets[index].scene)
    solutions, unseen = _ridge(inputs, labels, [*photos.values()])
    probes = {}
    for claim, weights, scores, is_said in zip(taught, solutions.T, unseen.T, labels.T, strict=True):
        said, others = scores[is_said], scores[~is_said]
        gap, variance = said.mean() - others.mean(), (said.var(ddof=1) + others.var(ddof=1)) / 2 + 1e-4
        if gap > SIGNIFICANT * (variance / len(said) + variance / len(others)) ** 0.5:
            # The log odds between two Gaussians of equal variance.
            weights[-1] -= (said.mean() + others.mean()) / 2
            probes[probe_name(*claim)] = (gap / variance * weights).astype(np.float32)
    return probes


def _pooled(target: Target) -> np.ndarray:
    """The inputs of the regions that cover the box, with the tightest weighing most."""
    regions = np.flatnonzero(target.overlaps > 0.5)
    return np.average(probe_inputs(target.scene, regions), axis=0, weights=target.overlaps[regions] ** 8)


def _ridge(inputs: np.ndarray, labels: np.ndarray, groups: Sequence[list[int]]) -> tuple[np.ndarray, np.ndarray]:
    """The weights (features, words), and the scores (n, words) of each group of rows by a fit that leaves it out."""
    centre = inputs.mean(axis=0)
    centred = inputs - centre
    spread = np.square(centred).sum(axis=1).mean() + 1e-9
    inverse = np.linalg.inv(centred @ centred.T / spread + 1 + RIDGE * np.eye(len(inputs)))
    dual, unseen = inverse @ labels, labels.astype(float)
    for group in groups:
        unseen[group] -= np.linalg.solve(inverse[np.ix_(group, group)], dual[group])
    weights = centred.T @ dual / spread
    weights[-1] = dual.sum(axis=0) - centre @ weights
    return weights, unseen


def _checks(verifier: Verifier, targets: Sequence[Target]) -> list[tuple[set[str], float]]:
    """The words and the logit of some true parts. Each costs texts for the second encoder, so a few a word suffice."""
    parts = [(part, target) for target in targets for part in parts_of(target.expression) if not part.negated]
    counts, checked, chosen = Counter(word for part, _ in parts for word in words_of(part)), Counter[str](), []
    for part, target in parts:
        if any(counts[word] >= FEWEST_ROWS and checked[word] < CHECKS_A_WORD for word in words_of(part)):
            checked.update(words_of(part))
            chosen.append((part, target))
    verifier.encoder.prepare([part for part, _ in chosen])
    return [
        (words_of(part), verifier.part_logits(target.scene, [part], target.overlaps.argmax(0, keepdims=True)).item())
        for part, target in track(chosen, "Checking true descriptions")
    ]


def _shifts(checks: Sequence[tuple[set[str], float]]) -> Iterator[tuple[str, float]]:
    """For each word whose check fails on most of the true rows, as "red" does in a thermal image.

    The worst word takes the blame for its parts, so that "shirt" does not fall with "red".
    """
    while True:
        logits = defaultdict(list)
        for words, logit in checks:
            for word in words:
                logits[word].append(logit)
        medians = [(float(np.median(own)), word) for word, own in logits.items() if len(own) >= FEWEST_ROWS]
        median, worst = min(medians, default=(PASSING, ""))
        if median >= REFUTED:
            return
        yield worst, round(PASSING - median, 1)
        checks = [check for check in checks if worst not in check[0]]
