"""Scores each part of a description at the finder's candidates, and revises the finder's answer."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np

from deixis.boxes import area, iou, share_inside
from deixis.grounding.calibration import Calibration, sigmoid
from deixis.grounding.inference import NEVER, FinderOutput, PartScores
from deixis.language import Expression
from deixis.language.parts import Part, PartKind, appearance_of, parts_of
from deixis.runtime import Runtime
from deixis.verification.features import SceneScores, part_features
from deixis.verification.part_encoder import PartEncoder
from deixis.verification.weights import FUSION, PART_SCORER, VerifierWeights

NESTED = 0.8  # the share of a box inside another
# The fusion weighs these apart.
KINDS = (*PartKind, "coloured thing")


def _kind_of(part: Part) -> str:
    return "coloured thing" if part.colours and part.kind != PartKind.COLOUR else part.kind


def _details(parts: Sequence[Part]) -> list[Part]:
    """All but the subject's name."""
    return [part for part in parts if part.kind not in (PartKind.NOUN, PartKind.PERSON)]


class Verifier:
    def __init__(self, weights: VerifierWeights, encoder: PartEncoder, private_terms: Collection[str] = ()) -> None:
        """`private_terms` were given a meaning by fine-tuning, which the second encoder does not know."""
        self.weights, self.encoder, self._private_terms = weights, encoder, (*private_terms, *weights.unchecked_words)
        runtime = Runtime(threads=1)  # too small to gain from threads or a GPU
        self._open = lru_cache(lambda name: runtime.open(weights.folder / name))
        self._scene_scores = lru_cache(4)(partial(SceneScores, vocabulary=weights.tables.vocabulary))
        self._parts = lru_cache(2048)(parts_of)

    def verify(self, output: FinderOutput) -> FinderOutput:
        """A description with no part, or with a private term, is left to the finder."""
        candidates = output.candidates
        parts, words = self._parts(candidates.encoded.expression), " ".join(candidates.encoded.expression.words)
        if not parts or any(f" {term} " in f" {words} " for term in self._private_terms):
            return output
        inputs = self.fusion_inputs(output)
        fused = self._open(FUSION).run(None, {name: array[None] for name, array in inputs.items()})
        which, fits, present, doubts = (array[0] for array in fused)
        return replace(
            output,
            which=which,
            fits=fits,
            present=np.array(NEVER) if candidates.scene.blank else present,
            calibration=Calibration(min_presence=self.weights.min_presence),
            parts=PartScores(parts, sigmoid(inputs["holds"][:, : len(parts)]), doubts[:, : len(parts)]),
        )

    def fusion_inputs(self, output: FinderOutput) -> dict[str, np.ndarray]:
        """For `networks.verifier.VerifierFusion`, without its batch axis. A last, empty part keeps P above 0."""
        candidates, calibration = output.candidates, output.calibration
        expression, scores = candidates.encoded.expression, self._scene_scores(candidates.scene)
        parts = self._parts(expression)
        holds, kinds = np.zeros((len(candidates.regions), len(parts) + 1)), np.zeros((len(parts) + 1, len(KINDS) + 1))
        for index, part in enumerate(parts):
            features = part_features(scores, self.encoder.encode(part), candidates.regions)
            [logits] = self._open(PART_SCORER).run(None, features)
            holds[:, index] = -logits if part.negated else logits
            kinds[index, [KINDS.index(_kind_of(part)), -1]] = 1, part.negated
        inside = share_inside(candidates.boxes, candidates.boxes)
        twins, first = iou(output.refined, output.refined) > 0.5, output.which.argmax()
        # A failed check means more where the subject is beyond doubt, and large.
        chances = np.exp(output.which - np.logaddexp.reduce(output.which))
        details = len(_details(parts))
        form = any(part.negated for part in parts), expression.plural, details == 0, np.log(max(details, 1))
        inputs = {
            "which": output.which,
            "fits": calibration.fit_logits(output.fits),
            "present": calibration.presence_logits(output.present),
            "twins": twins,
            "nested": np.maximum(inside, inside.T) > NESTED,
            "appearance": self._appearance(expression, scores, candidates.regions),
            "holds": holds,
            "kinds": kinds,
            "form": [*form, 2 * chances[twins[first]].sum() - 1, np.log(area(candidates.boxes[first]) + 1e-3) / 2 + 1],
        }
        return {name: np.asarray(values, np.float32) for name, values in inputs.items()}

    def _appearance(self, expression: Expression, scores: SceneScores, regions: np.ndarray) -> np.ndarray:
        """The whole description against each region. A bare noun needs no caption of its own."""
        parts = self._parts(expression)
        if not parts:
            return np.zeros(len(regions))
        caption = self.encoder.caption(appearance_of(expression) if _details(parts) else parts[-1].prompt)
        cosines = np.einsum("rd,d->r", scores.vectors[1:], caption)
        return 30 * (cosines[regions] - cosines.max())
