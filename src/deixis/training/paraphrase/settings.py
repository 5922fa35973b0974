"""How the paraphrase model is trained. The defaults are those of the shipped weights."""

import math
from dataclasses import astuple, dataclass
from pathlib import Path

from deixis.training.configuring import blaming, check_types, read_table


@dataclass(frozen=True)
class Settings:
    language_epochs: float = 11.0
    fusion_epochs: float = 10.0
    learning_rate: float = 3e-3
    weight_decay: float = 0.3
    dropout: float = 0.25
    fusion_dropout: float = 0.15
    absent_weight: float = 0.4
    """Of a pair with an absent thing, against 1 for the others."""
    seed: int = 0


def read_settings(config: Path | None) -> Settings:
    with blaming(config, "paraphrases"):
        settings = Settings(**read_table(config))
        check_types(settings)
        if not all(0 <= value < math.inf for value in astuple(settings)):
            raise ValueError("every value must be a number from 0")
        if not (settings.language_epochs and settings.fusion_epochs and settings.learning_rate):
            raise ValueError("epochs and learning_rate must be positive")
        if max(settings.dropout, settings.fusion_dropout) >= 1:
            raise ValueError("a dropout must be below 1")
    return settings
