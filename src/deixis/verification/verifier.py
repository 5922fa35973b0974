"""Scores each part of a description at the finder's candidates, and revises the finder's answer."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from itertools import chain

import numpy as np

from deixis.boxes import area, iou, share_inside
from deixis.grounding.calibration import Calibration, sigmoid
from deixis.grounding.candidates import Candidates, solved_nodes
from deixis.grounding.inference import NEVER, FinderOutput, PartScores
from deixis.grounding.solution import Solution
from deixis.language import Expression
from deixis.language.parts import Part, PartKind, appearance_of, parts_of
from deixis.language.queries import Relation
from deixis.runtime import Runtime
from deixis.verification.features import SceneScores, is_only_carried, part_features
from deixis.verification.matching import OnnxMatcher
from deixis.verification.part_encoder import PartEncoder
from deixis.verification.weights import FUSION, PART_SCORER, VerifierWeights
from deixis.vision.scene import Scene

CARRIED = -3.0  # the logit that a helmet in the hand is worn
FIT_SHIFT = 0.15  # on the logit, since a confidence also carries the doubt that the thing is there; chosen on val
NESTED = 0.8  # the share of a box inside another
# The fusion weighs these apart.
KINDS = (*PartKind, "coloured thing")


def _kind_of(part: Part) -> str:
    return "coloured thing" if part.colours and part.kind != PartKind.COLOUR else part.kind


def _details(parts: Sequence[Part]) -> list[Part]:
    """All but the subject's name."""
    return [part for part in parts if part.kind not in (PartKind.NOUN, PartKind.PERSON)]


def _caption_of(expression: Expression) -> str | None:
    """A bare noun needs no caption of its own."""
    parts = parts_of(expression)
    return appearance_of(expression) if _details(parts) else parts[-1].prompt if parts else None


def _found(solution: Solution | None) -> np.ndarray:
    """The log odds of the best object of the kind, and how much of its chance each later stage leaves."""
    if solution is None:
        return np.zeros(4)
    stages = solution.objects.probabilities, solution.fits, solution.meant, solution.joint
    best = np.array([each.max() for each in stages]).clip(1e-4, 0.99)
    return np.append(np.log(best[0] / (1 - best[0])), np.diff(np.log(best)).clip(-4, 0))


def _query_form(candidates: Candidates) -> list[bool]:
    """What decides how far the solution can be trusted."""
    if candidates.solution is None:
        return [False] * 9
    query = candidates.solution.query
    ranking, relations = query.ranking, {link.relation for link in query.links}
    return [
        True,
        query.is_bare,
        query.is_complete,
        candidates.encoded.expression.plural,
        ranking is not None,
        ranking is not None and (ranking.strict or ranking.measure == "middle"),
        any(link.is_spatial for link in query.links),
        Relation.WITHIN in relations,
        any(part.negated for part in query.parts),
    ]


class Verifier:
    def __init__(self, weights: VerifierWeights, encoder: PartEncoder, private_terms: Collection[str] = ()) -> None:
        """`private_terms` were given a meaning by fine-tuning, which the second encoder does not know."""
        self.weights, self.encoder, self._private_terms = weights, encoder, (*private_terms, *weights.unchecked_words)
        runtime = Runtime(threads=1)  # too small to gain from threads or a GPU
        self._open = lru_cache(lambda name: runtime.open(weights.folder / name))
        self.scene_scores = lru_cache(4)(partial(SceneScores, vocabulary=weights.tables.vocabulary))

    @cached_property
    def matcher(self) -> OnnxMatcher:
        return OnnxMatcher()

    def prepare(self, expressions: Sequence[Expression]) -> None:
        """Embeds at once what will be asked for one by one."""
        self.encoder.prepare([*chain(*map(parts_of, expressions))], [*filter(None, map(_caption_of, expressions))])

    def verify(self, output: FinderOutput) -> FinderOutput:
        """A description with no part, or with a private term, is left to the finder."""
        candidates = output.candidates
        parts, words = parts_of(candidates.encoded.expression), " ".join(candidates.encoded.expression.words)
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
            calibration=Calibration(fit_shift=FIT_SHIFT, min_presence=self.weights.min_presence),
            parts=PartScores(parts, sigmoid(inputs["holds"][:, : len(parts)]), doubts[:, : len(parts)]),
        )

    def part_logits(self, scene: Scene, parts: Sequence[Part], regions: np.ndarray) -> np.ndarray:
        """(K, P): that each region is as each part says, which for a denied part is that it is not."""
        holds, scene = np.zeros((len(regions), len(parts))), scene.with_context
        for index, part in enumerate(parts):
            encoded = self.encoder.encode(part)
            [logits] = self._open(PART_SCORER).run(None, part_features(self.scene_scores(scene), encoded, regions))
            if part.is_headwear:
                logits = np.where(is_only_carried(scene, encoded, regions), np.minimum(logits, CARRIED), logits)
            holds[:, index] = -logits if part.negated else logits
        return holds

    def fusion_inputs(self, output: FinderOutput) -> dict[str, np.ndarray]:
        """For `networks.verifier.VerifierFusion`, without its batch axis. A last, empty part keeps P above 0."""
        candidates, calibration = output.candidates, output.calibration
        expression, scores = candidates.encoded.expression, self.scene_scores(candidates.scene)
        parts, solution = parts_of(expression), candidates.solution
        holds, kinds = np.zeros((len(candidates.regions), len(parts) + 1)), np.zeros((len(parts) + 1, len(KINDS) + 1))
        holds[:, :-1] = self.part_logits(candidates.scene, parts, candidates.regions)
        for index, part in enumerate(parts):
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
            "matched": self.matcher.logits(candidates, scores.vectors[1:]),
            "holds": holds,
            "kinds": kinds,
            "solved": solved_nodes(candidates),
            "found": _found(solution),
            "truth": np.log(max(solution.truth, 0.01)) if solution and solution.query.is_exact else 0,
            "query": _query_form(candidates),
            "form": [*form, 2 * chances[twins[first]].sum() - 1, np.log(area(candidates.boxes[first]) + 1e-3) / 2 + 1],
        }
        return {name: np.asarray(values, np.float32) for name, values in inputs.items()}

    def _appearance(self, expression: Expression, scores: SceneScores, regions: np.ndarray) -> np.ndarray:
        """The whole description against each region."""
        if not (caption := _caption_of(expression)):
            return np.zeros(len(regions))
        cosines = np.vecdot(scores.vectors[1:], self.encoder.caption(caption))
        return 30 * (cosines[regions] - cosines.max())
