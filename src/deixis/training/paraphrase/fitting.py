"""The settings and the loop that both stages of training share."""

import math
from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from deixis.progress import track
from deixis.training.configuring import blaming, check_types, read_table
from deixis.training.engine.optimisers import WARM_UP, optimisers_for, take_step

Item = TypeVar("Item")


@dataclass(frozen=True)
class ParaphraseSettings:
    """The defaults are those of the shipped weights."""

    language_epochs: float = 11.0
    fusion_epochs: float = 10.0
    learning_rate: float = 3e-3
    weight_decay: float = 0.3
    dropout: float = 0.25
    fusion_dropout: float = 0.15
    absent_weight: float = 0.4
    """Of a pair with an absent thing, against 1 for the others."""
    seed: int = 0


def read_settings(config: Path | None) -> ParaphraseSettings:
    with blaming(config, "paraphrases"):
        settings = ParaphraseSettings(**read_table(config))
        check_types(settings)
        if not all(0 <= value < math.inf for value in astuple(settings)):
            raise ValueError("every value must be a number from 0")
        if not (settings.language_epochs and settings.fusion_epochs and settings.learning_rate):
            raise ValueError("epochs and learning_rate must be positive")
        if max(settings.dropout, settings.fusion_dropout) >= 1:
            raise ValueError("a dropout must be below 1")
    return settings


def fit(
    network: nn.Module,
    items: Sequence[Item],
    loss_of: Callable[[list[Item]], Tensor],
    epochs: float,
    batch: int,
    settings: ParaphraseSettings,
) -> None:
    """Leaves the weights rounded to float16, which halves their files once compressed."""
    rng = np.random.default_rng(settings.seed)
    order = np.concatenate([rng.permutation(len(items)) for _ in range(int(epochs) + 1)])
    steps = max(round(epochs * len(items) / batch), 1)
    matrices = (each.weight for each in network.modules() if isinstance(each, nn.Linear))
    optimisers = optimisers_for(network, matrices, settings.weight_decay, settings.weight_decay)
    network.train()
    for step in track(range(steps), "Training"):
        progress = (step + 0.5) / steps
        loss = loss_of([items[index] for index in order[step * batch : (step + 1) * batch]])
        network.zero_grad()
        loss.backward()
        take_step(optimisers, settings.learning_rate * min(progress / WARM_UP, 1 - progress))
    network.eval().half().float()


def pair_loss(logits: Tensor, same: np.ndarray, weights: np.ndarray) -> Tensor:
    """Logits beyond the labels are padding."""
    targets = torch.from_numpy(same).float()
    losses = nn.functional.binary_cross_entropy_with_logits(logits[: len(same)].float(), targets, reduction="none")
    return (losses * torch.from_numpy(weights)).sum() / max(weights.sum(), 1)
