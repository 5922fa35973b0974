"""Checks what a description says is written on a thing. What cannot be read is taken not to be there."""

from dataclasses import replace

import numpy as np

from deixis.boxes import share_inside
from deixis.grounding.calibration import sigmoid
from deixis.grounding.inference import FinderOutput, PartScores
from deixis.language.inscriptions import Inscription, inscriptions_of
from deixis.language.parts import Part, PartKind
from deixis.verification.verifier import Verifier

OTHER_WORDS = ("stop", "welcome", "sale", "menu", "london", "cancel")
OTHER_NUMBERS = ("1", "2", "3", "4", "5", "7", "8", "10", "23", "46")
CLEAR, NAMED = 0.9, 0.2
LEGIBLE, SCALE = 0.015, 200  # the lead in cosine over other writing at which the odds are even, and their slope


def with_writing_checked(output: FinderOutput, verifier: Verifier | None) -> FinderOutput:
    """Without the second encoder nothing can be read."""
    candidates = output.candidates
    written = inscriptions_of(candidates.encoded.expression)
    if not written:
        return output
    if verifier is None:
        return output.doubted(0)
    vectors = verifier.scene_scores(candidates.scene).vectors[1:]
    legible = [SCALE * (_lead(vectors, each, verifier) - LEGIBLE) for each in written]
    expression, holds = candidates.encoded.expression, []
    for each, logits in zip(written, legible, strict=True):
        if each.chunk == expression.subject:
            holds.append(logits[candidates.regions])
        else:  # on another thing, such as the subject's shirt
            inside = share_inside(candidates.scene.boxes, candidates.boxes).T > 0.7
            holds.append(np.where(inside, logits, logits.max() - 3).max(axis=1))
    holds = np.column_stack(holds) * [-1 if each.negated else 1 for each in written]
    doubts = np.logaddexp(0, -holds)
    output = output.rechosen(output.which - 2 * doubts.sum(axis=1))
    chance = float(np.exp(-doubts[output.which.argmax()].sum()))
    is_named = output.parts is None or output.parts.probabilities[output.which.argmax(), 0] >= NAMED
    if chance < 0.5:
        output = output.doubted(chance)
    elif chance > CLEAR and is_named and not any(each.negated for each in written):
        output = output.affirmed(chance)  # the finder doubts words that it cannot read
    parts = output.parts and PartScores(
        (*output.parts.parts, *map(_as_part, written)),
        np.hstack([output.parts.probabilities, sigmoid(holds)]),
        np.hstack([output.parts.doubts, 10 * doubts]),
    )
    fits = np.minimum(output.fits, 6 - 6 * doubts.sum(axis=1, keepdims=True))
    return replace(output, fits=fits, parts=parts)


def _lead(vectors: np.ndarray, written: Inscription, verifier: Verifier) -> np.ndarray:
    """For each region, how much better this writing suits it than any other does."""
    is_number = written.text.isdecimal()
    others = [other for other in (OTHER_NUMBERS if is_number else OTHER_WORDS) if other not in written.text.split()]
    captions = [f"the number {text}" if is_number else f'the text "{text}"' for text in (written.text, *others)]
    cosines = np.einsum("rd,cd->rc", vectors, np.array([*map(verifier.encoder.caption, captions)]))
    return cosines[:, 0] - cosines[:, 1:].max(axis=1)


def _as_part(written: Inscription) -> Part:
    text = f'legibly marked "{written.text}"'
    return Part(PartKind.ATTRIBUTE, text, text, text, text, text, written.negated)
