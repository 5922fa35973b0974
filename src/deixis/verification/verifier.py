"""Scores each part of a description at the finder's candidates, and revises the finder's answer."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from itertools import chain

import numpy as np

from deixis.boxes import area, iou, share_inside
from deixis.grounding.calibration import Calibration, sigmoid
from deixis.grounding.candidates import Candidates, solved_nodes
from deixis.grounding.expression_encoder import EncodedExpression
from deixis.grounding.inference import NEVER, FinderOutput, PartScores
from deixis.grounding.solution import Solution
from deixis.language import Expression
from deixis.language.parts import Part, PartKind, appearance_of, noun_part, parts_of
from deixis.language.queries import Query, Relation, query_of
from deixis.runtime import Runtime
from deixis.storage import SHIPPED
from deixis.verification.features import SceneScores, is_only_carried, part_features
from deixis.verification.matching import OnnxMatcher, region_vectors, translated
from deixis.verification.part_encoder import PartEncoder
from deixis.verification.weights import FUSION, PART_SCORER, VerifierWeights
from deixis.vision.scene import Scene

COLOUR_HEAD = SHIPPED / "colours.onnx"
SCORERS_SHARE, HEADS_SHARE = 0.7, 1.1  # in the logit of a thing's colour; chosen on val, like the next
WHOLE, KIND, CONTRAST = 0.5, 0.6, 0.5  # the weights of the stand-in for the whole description's embedding
CLEAR = 0.6  # the chance from which a choice needs no exact embedding, which is the text tower's longest run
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


def _of_anchors(query: Query) -> Iterator[Part]:
    """What the solver will check of the other things that a text names."""
    for link in query.links:
        yield from (noun_part(link.anchor.kind), *link.anchor.parts, *_of_anchors(link.anchor))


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
        self.weights, self.encoder, self._private_terms = weights, encoder, private_terms
        runtime = Runtime(threads=1)  # too small to gain from threads or a GPU
        self._open = lru_cache(runtime.open)
        self.scene_scores = lru_cache(4)(partial(SceneScores, vocabulary=weights.tables.vocabulary))

    @cached_property
    def matcher(self) -> OnnxMatcher:
        return OnnxMatcher()

    def prepare(self, expressions: Sequence[Expression]) -> None:
        """Embeds at once what will be asked for one by one."""
        self.encoder.prepare([*chain(*map(parts_of, expressions), *(_of_anchors(query_of(x)) for x in expressions))])

    def verify(self, output: FinderOutput) -> FinderOutput:
        """A description with no part, or with a private term, is left to the finder."""
        candidates = output.candidates
        parts = parts_of(candidates.encoded.expression)
        if not parts or candidates.encoded.expression.has_any(self._private_terms):
            return output
        inputs = self.fusion_inputs(output, is_rough=True)
        which, fits, present, doubts = self._fused(inputs)
        if _details(parts) and np.exp(which) @ inputs["twins"][which.argmax()] < CLEAR:
            exact = self._appearance(candidates, parts, is_rough=False)
            which, fits, present, doubts = self._fused(inputs | {"appearance": exact})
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
            features = part_features(self.scene_scores(scene), encoded, regions)
            [logits] = self._open(self.weights.folder / PART_SCORER).run(None, features)
            if part.kind == PartKind.COLOUR and part.colours and part.baseline != "a person":
                [ratios] = self._open(COLOUR_HEAD).run(None, {"regions": region_vectors(scene, regions)})
                logits = SCORERS_SHARE * logits + HEADS_SHARE * ratios[:, encoded.colours].mean(axis=1)
            logits = logits + self.weights.adapter.shift(scene, part)
            if part.is_headwear:
                logits = np.where(is_only_carried(scene, encoded, regions), np.minimum(logits, CARRIED), logits)
            holds[:, index] = -logits if part.negated else logits
        return holds

    def fusion_inputs(self, output: FinderOutput, is_rough: bool = False) -> dict[str, np.ndarray]:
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
        chances = output.chances
        details = len(_details(parts))
        form = any(part.negated for part in parts), expression.plural, details == 0, np.log(max(details, 1))
        inputs = {
            "which": output.which,
            "fits": calibration.fit_logits(output.fits),
            "present": calibration.presence_logits(output.present),
            "twins": twins,
            "nested": np.maximum(inside, inside.T) > NESTED,
            "appearance": self._appearance(candidates, parts, is_rough),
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

    def _fused(self, inputs: dict[str, np.ndarray]) -> list[np.ndarray]:
        feed = {name: array[None] for name, array in inputs.items()}
        return [array[0] for array in self._open(self.weights.folder / FUSION).run(None, feed)]

    def _appearance(self, candidates: Candidates, parts: Sequence[Part], is_rough: bool) -> np.ndarray:
        """The whole description against each node. A bare noun needs no caption of its own."""
        if not parts:
            return np.zeros(len(candidates.regions), np.float32)
        if not _details(parts):
            whole = self.encoder.caption(parts[-1].prompt)
        elif is_rough:
            whole = self._stand_in(candidates.encoded, parts)
        else:
            whole = self.encoder.caption(appearance_of(candidates.encoded.expression))
        cosines = np.vecdot(self.scene_scores(candidates.scene).vectors[1:], whole)
        return 30 * (cosines[candidates.regions] - cosines.max())

    def _stand_in(self, encoded: EncodedExpression, parts: Sequence[Part]) -> np.ndarray:
        """For the whole description's embedding: the backbone's, translated, and what each part adds to the noun."""
        whole = WHOLE * translated(encoded.phrases[0].astype(np.float32), self.matcher.translation)
        whole += KIND * self.encoder.encode(parts[0]).captions[1]
        for part in (part for part in parts if not part.negated and part.kind != PartKind.ANCHOR):
            prompt, baseline, _ = self.encoder.encode(part).captions
            whole += CONTRAST * (prompt - baseline)
        return whole
