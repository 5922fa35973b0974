"""Where the finder puts each phrase, as the arrays that the visual network reads.

Only boxes, regions and calibrated confidences enter, so any finder will do.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from deixis.encoders.owlvit.spec import EMBEDDING, EMBEDDING_WIDTH
from deixis.grounding.decision import decide
from deixis.grounding.inference import FinderOutput
from deixis.language import Expression
from deixis.paraphrase.phrases import Phrase, is_selective
from deixis.results import Match
from deixis.vision.scene import Scene

CANDIDATES = 6
TRAITS = 3


@dataclass(frozen=True, slots=True)
class PhraseGrounding:
    closest: Match | None = None
    """As `find` gives it: for a plural, one box around them all."""
    candidates: tuple[Match, ...] = ()
    """The separate objects that fit best."""
    presence: float = 0.0
    is_there: bool = False
    is_plural: bool = False
    is_selective: bool = False

    @property
    def best(self) -> Match | None:
        return self.closest if self.is_there else None


Groundings = Mapping[Phrase, PhraseGrounding]


def needs_checking(expression: Expression) -> bool:
    """Whether the recogniser and the verifier help to compare it. A plain name does better with the finder alone."""
    return is_selective(expression) or bool(expression.quoted)


def grounding_of(output: FinderOutput) -> PhraseGrounding:
    # The visual network was trained on the finder's own ranking, not on recognised objects.
    answer = decide(replace(output, candidates=replace(output.candidates, solution=None)), CANDIDATES, 0)
    expression = answer.trace.expression
    closest = (decide(output, 1, 0) if expression.plural or output.candidates.solution else answer).closest
    return PhraseGrounding(
        closest, answer.matches, output.presence, output.is_there, expression.plural, is_selective(expression)
    )


def grounding_arrays(scene: Scene, groundings: Sequence[PhraseGrounding]) -> dict[str, np.ndarray]:
    """For each of N groundings, its closest match and then its candidates, padded with zeros.

    Returns, by the names of the ONNX inputs:
        boxes: (N, 1 + CANDIDATES, 4), as shares of the frame.
        fits: (N, 1 + CANDIDATES), the confidence of each box, given that the thing is there.
        looks: (N, EMBEDDING_WIDTH), the candidates' embeddings, weighted towards the best.
        traits: (N, TRAITS), the presence, and whether it is plural and selective.
    """
    matches = np.zeros((len(groundings), 1 + CANDIDATES, 5), np.float32)
    embeddings = np.zeros((len(groundings), EMBEDDING_WIDTH), np.float32)
    for row, grounding in enumerate(groundings):
        if grounding.closest:
            found = [(*each.xyxy, each.confidence) for each in (grounding.closest, *grounding.candidates)]
            matches[row, : len(found)] = found
            singles = {each.index: each.confidence for each in grounding.candidates if each.index is not None}
            weights = np.array(list(singles.values()), np.float32) ** 2 + 1e-12
            embeddings[row] = weights / weights.sum() @ scene.regions[EMBEDDING][list(singles)]
    traits = np.array([(each.presence, each.is_plural, each.is_selective) for each in groundings], np.float32)
    return {
        "boxes": (matches[..., :4] / scene.frame).astype(np.float32),
        "fits": (matches[..., 4] / np.maximum(traits[:, :1], 1e-12)).clip(max=1),
        "looks": embeddings,
        "traits": traits,
    }
