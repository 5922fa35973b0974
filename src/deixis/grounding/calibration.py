"""Turns the network's logits into probabilities that hold on photos it has not seen."""

from dataclasses import dataclass

import numpy as np


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(np.asarray(logits, np.float64) / 2)


@dataclass(frozen=True)
class Calibration:
    presence_scale: float = 1.0
    presence_shift: float = 0.0
    fit_scale: float = 1.0
    fit_shift: float = 0.0
    min_presence: float = 0.5
    """Below this chance that the thing is there, the default answer is "not there"."""

    def presence(self, logits: np.ndarray) -> np.ndarray:
        return sigmoid(self.presence_logits(logits))

    def presence_logits(self, logits: np.ndarray) -> np.ndarray:
        return self.presence_scale * logits + self.presence_shift

    def raw_presence(self, chance: float) -> np.ndarray:
        """The inverse of `presence`."""
        chance = np.clip(chance, 1e-9, 1 - 1e-9)
        return np.array((np.log(chance / (1 - chance)) - self.presence_shift) / self.presence_scale)

    def fit(self, logits: np.ndarray) -> np.ndarray:
        return sigmoid(self.fit_logits(logits))

    def fit_logits(self, logits: np.ndarray) -> np.ndarray:
        return self.fit_scale * logits + self.fit_shift
