"""What fine-tuning adds to the verifier: probes for words that it does not know, and shifts for checks that fail."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from deixis.encoders.colours import COLOURS, name_shares
from deixis.encoders.owlvit.spec import EMBEDDING
from deixis.encoders.siglip2.spec import REGION_VECTOR, WIDTH
from deixis.grounding.inference import FinderOutput
from deixis.language import Expression
from deixis.language.grammar import FUNCTION_WORDS
from deixis.language.parts import Part, PartKind, parts_of
from deixis.vision.scene import Scene

TRUST = 1.5  # the weight of a probe's log probability in the choice


def probe_inputs(scene: Scene, regions: np.ndarray) -> np.ndarray:
    """(K, features). The second encoder's vector weighs most, and the last column is for the bias."""
    second, backbone, colours = (scene.regions[group][regions] for group in (REGION_VECTOR, EMBEDDING, COLOURS))
    columns = [second, 0.5 * backbone, 0.7 * np.sqrt(name_shares(colours)), np.ones((len(regions), 1))]
    return np.hstack(columns, dtype=np.float32)


def words_of(part: Part) -> set[str]:
    return set(part.text.split()) - FUNCTION_WORDS


def claims_of(expression: Expression) -> dict[tuple[str, bool], bool]:
    """What is said of the subject: for each word, and whether that is its noun, whether it is affirmed or denied.

    A noun is kept apart, since a man with a zorp does not look like a zorp. A landmark says nothing of the subject.
    """
    return {
        (word, part.kind == PartKind.NOUN and word == part.text.split()[-1]): not part.negated
        for part in parts_of(expression)
        if part.kind != PartKind.ANCHOR
        for word in words_of(part)
    }


def probe_name(word: str, is_noun: bool) -> str:
    return f"{'noun' if is_noun else 'detail'} {word}"


def scene_vector(scene: Scene) -> np.ndarray:
    return scene.regions[REGION_VECTOR].mean(axis=0, dtype=np.float32)


@dataclass(frozen=True)
class Adapter:
    probes: Mapping[str, np.ndarray] = field(default_factory=dict)
    """By `probe_name`, the weights on `probe_inputs` that give the log odds that a word is true of a region."""
    shifts: Mapping[str, float] = field(default_factory=dict)
    """By word, what is added to the logit of a part that contains it, in pictures like the user's."""
    domain: np.ndarray = field(default_factory=lambda: np.zeros(WIDTH, np.float32))
    """Points from ordinary photos to the user's pictures, among scene vectors. If zero, all are like the user's."""

    def shift(self, scene: Scene, part: Part) -> float:
        shift = max((self.shifts.get(word, 0.0) for word in words_of(part)), default=0.0)
        return shift if shift and np.vecdot(scene_vector(scene), self.domain) >= 0 else 0.0

    def rechosen(self, output: FinderOutput) -> FinderOutput:
        """A probe only counts against a region: it has seen targets alone, so it cannot tell a good box from a bad."""
        candidates = output.candidates
        claims = claims_of(candidates.encoded.expression).items() if self.probes else ()
        probes = [
            self.probes[name] * (1 if is_affirmed else -1)
            for claim, is_affirmed in claims
            if (name := probe_name(*claim)) in self.probes
        ]
        if not probes:
            return output
        logits = np.vecdot(probe_inputs(candidates.scene, candidates.regions)[:, None], np.array(probes))
        return output.rechosen(output.which - TRUST * np.logaddexp(0, -logits).sum(axis=1))

    def arrays(self) -> dict[str, np.ndarray]:
        return {**self.probes, "domain": self.domain}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], shifts: Mapping[str, float]) -> Self:
        probes = {name: weights for name, weights in arrays.items() if name != "domain"}
        return cls(probes, shifts, arrays["domain"])
