"""Runs a trained network on sets of candidates."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from deixis.boxes import iou
from deixis.errors import DeixisError
from deixis.grounding.batch import collate
from deixis.grounding.calibration import Calibration
from deixis.grounding.candidates import Candidates
from deixis.grounding.stages import STAGES, State, run_stages
from deixis.language.parts import Part
from deixis.runtime import Runtime

BATCH_EDGES = 16_000  # memory grows with the square of the nodes
NEVER = -20  # a logit
NEXT = "next_"  # ONNX cannot give an input and an output one name


class PartScores(NamedTuple):
    """What the verifier says of each of K nodes and P parts."""

    parts: tuple[Part, ...]
    probabilities: np.ndarray  # (K, P)
    doubts: np.ndarray  # (K, P), how far each part lowers the logit of presence


@dataclass(frozen=True)
class FinderOutput:
    """The network's outputs for one expression; see `networks.matching.MatchOutput` and `networks.step.StepOutput`."""

    candidates: Candidates
    which: np.ndarray
    refined: np.ndarray
    fits: np.ndarray
    present: np.ndarray
    steps: dict[int, State]
    """By sub-expression, in the order of running. A baseline has none."""
    calibration: Calibration
    parts: PartScores | None = None

    @property
    def presence(self) -> float:
        return float(self.calibration.presence(self.present))

    @property
    def chances(self) -> np.ndarray:
        """That each node is the one meant."""
        return np.exp(self.which - np.logaddexp.reduce(self.which))

    def favourite(self, boxes: np.ndarray) -> int:
        """Which of these boxes gets most of the choice."""
        return int(((iou(boxes, self.candidates.boxes) > 0.5) @ self.chances).argmax())

    def rechosen(self, which: np.ndarray) -> Self:
        """With other logits for the choice. What was thought of the old favourite's fit passes to the new one."""
        fits = self.fits.copy()
        fits[which.argmax()] = fits[[which.argmax(), self.which.argmax()]].max(axis=0)
        return replace(self, which=which, fits=fits)

    def with_presence(self, chance: float) -> Self:
        return replace(self, present=self.calibration.raw_presence(chance))

    def doubted(self, chance: float) -> Self:
        """With no more than this presence."""
        return self.with_presence(min(self.presence, chance))

    def affirmed(self, chance: float) -> Self:
        """With at least this presence, and enough to be there."""
        return self.with_presence(max(self.presence, chance, self.calibration.min_presence + 0.01))

    @property
    def is_there(self) -> bool:
        return self.presence >= self.calibration.min_presence


class OnnxFinder:
    """The network as three ONNX graphs."""

    def __init__(self, folder: Path, runtime: Runtime, order: str) -> None:
        self._order = order
        self._sessions = {stage: runtime.open(folder / f"{stage}.onnx") for stage in STAGES}
        self._outputs = {
            stage: [x.name.removeprefix(NEXT) for x in session.get_outputs()]
            for stage, session in self._sessions.items()
        }

    def __call__(self, batch: State) -> State:
        return run_stages(self._run, batch, self._order)

    def _run(self, stage: str, state: State) -> State:
        outputs = self._sessions[stage].run(None, state)
        return dict(zip(self._outputs[stage], outputs, strict=True))


class BatchedFinder:
    def __init__(self, network: Callable[[State], State], calibration: Calibration) -> None:
        self._network, self._calibration = network, calibration

    def run(self, candidate_sets: Sequence[Candidates]) -> list[FinderOutput]:
        alike = defaultdict(list)
        for index, candidates in enumerate(candidate_sets):
            alike[len(candidates.encoded.step_ends), len(candidates.boxes)].append(index)
        results = {}
        for (_, nodes), indices in alike.items():
            size = max(BATCH_EDGES // nodes**2, 1)
            for start in range(0, len(indices), size):
                batch = indices[start : start + size]
                state = self._network(collate([candidate_sets[index] for index in batch]))
                _check_finite(state, candidate_sets[batch[0]])
                state["present"][[candidate_sets[index].scene.blank for index in batch]] = NEVER
                for row, index in enumerate(batch):
                    which, refined, fits, present = (
                        state[name][row] for name in ("which", "refined", "fits", "present")
                    )
                    steps = {number: _row(step, row) for number, step in state["trace"].items()}
                    results[index] = FinderOutput(
                        candidate_sets[index], which, refined, fits, present, steps, self._calibration
                    )
        return [results[index] for index in range(len(candidate_sets))]


def _check_finite(state: State, candidates: Candidates) -> None:
    """`which` may be infinite, since a head may rule a node out that way."""
    if np.isnan(state["which"]).any() or not all(np.isfinite(state[x]).all() for x in ("refined", "fits", "present")):
        raise DeixisError(
            f"{candidates.scene}: its scores are not finite, so the weights or the scene are damaged; "
            "see the photo again, or copy the weights again."
        )


def _row(step: State, row: int) -> State:
    """Copies, which do not keep the whole batch alive. A network with one graph shows it as both."""
    return {name: values[row].copy() if name == "anchors" else values[[0, -1], row] for name, values in step.items()}
