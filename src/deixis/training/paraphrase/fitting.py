"""The loop that both stages of training share."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from deixis.progress import track
from deixis.training.engine.optimisers import WARM_UP, optimisers_for, take_step
from deixis.training.paraphrase.settings import Settings

Item = TypeVar("Item")


def fit(
    network: nn.Module,
    items: Sequence[Item],
    loss_of: Callable[[list[Item]], Tensor],
    epochs: float,
    batch: int,
    settings: Settings,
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
