"""Fits the confidence scale and the "not there" threshold on rows that training has not seen."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from deixis.datasets import Example
from deixis.datasets.coco import AnnotatedPhoto
from deixis.datasets.negatives import negatives_for
from deixis.evaluation.outcomes import Scenes, outcome_of, reason_over
from deixis.grounding.calibration import Calibration, sigmoid
from deixis.model import Model

ANSWERED = 0.935  # of true descriptions, at the default threshold
MIN_ROWS = 30  # of each outcome; with fewer, a fit is noise
MIN_TRUE_ROWS = 200  # for a threshold that only a few in a hundred fall below


def fit_logistic(
    logits: np.ndarray, outcomes: np.ndarray, default: tuple[float, float] = (1.0, 0.0)
) -> tuple[float, float]:
    """The scale and shift of Platt scaling, by Newton's method, with a weak pull towards no change."""
    unchanged = np.array([1.0, 0.0])
    if min(outcomes.sum(), (~outcomes).sum()) < MIN_ROWS:
        return default
    inputs, line = np.column_stack([logits, np.ones(len(logits))]), np.zeros(2)
    for _ in range(25):
        chance = sigmoid(inputs @ line)
        curvature = inputs.T @ (inputs * (chance * (1 - chance))[:, None]) + np.eye(2)
        line -= np.linalg.solve(curvature, inputs.T @ (chance - outcomes) + line - unchanged)
    return float(line[0]), float(line[1])


def calibrate(
    model: Model,
    val: Sequence[Example],
    scenes: Scenes,
    train: Sequence[Example],
    annotations: Mapping[str, AnnotatedPhoto],
) -> Calibration:
    """`train` only tells which nouns name which category, for the negatives that are made from `val`.

    What `val` is too small to fit stays as the model has it.
    """
    old = model.weights.calibration
    if sum(bool(each.boxes) for each in val) < MIN_TRUE_ROWS:
        return old
    negatives = negatives_for(val, train, annotations, random.Random("calibration"))
    examples = [*val, *(negative.example() for negative in negatives)]
    presence, fits = [], []
    for index, scene, finder_output in reason_over(model, examples, scenes, revised=False):
        if finder_output is not None:
            outcome = outcome_of(examples[index], scene, finder_output)
            presence.append((finder_output.present, len(outcome.truth) > 0))
            if outcome.has_one_answer:
                is_plural = int(finder_output.candidates.encoded.expression.plural)
                fits.append((finder_output.fits[finder_output.which.argmax(), is_plural], outcome.is_right))

    (present, is_there), (fit, is_right) = (np.array(pairs).reshape(-1, 2).T for pairs in (presence, fits))
    calibration = Calibration(
        *fit_logistic(present, is_there > 0, (old.presence_scale, old.presence_shift)),
        *fit_logistic(fit, is_right > 0, (old.fit_scale, old.fit_shift)),
    )
    threshold = np.quantile(calibration.presence(present[is_there > 0]), 1 - ANSWERED)
    return replace(calibration, min_presence=min(float(threshold), 0.5))
