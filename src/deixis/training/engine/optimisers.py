"""The optimisers that the networks share."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from deixis.progress import track

WARM_UP = 0.03  # of the run


def optimisers_for(
    network: nn.Module, matrices: Iterable[Tensor], matrix_decay: float, other_decay: float
) -> list[Optimizer]:
    """Muon learns large weight matrices in far fewer steps than Adam, but suits nothing else."""
    large = [weight for weight in matrices if min(weight.shape) >= 32]
    others = [weight for weight in network.parameters() if all(weight is not matrix for matrix in large)]
    adam = torch.optim.AdamW(others, weight_decay=other_decay, betas=(0.9, 0.98), fused=True)
    if not large:
        return [adam]
    muon = Float32Muon if large[0].is_cpu and not has_bfloat16("cpu") else torch.optim.Muon
    return [muon(large, weight_decay=matrix_decay, adjust_lr_fn="match_rms_adamw"), adam]


def take_step(optimisers: Sequence[Optimizer], learning_rate: float) -> None:
    for optimiser in optimisers:
        optimiser.param_groups[0]["lr"] = learning_rate
        optimiser.step()


def fit_in_one_cycle(
    network: nn.Module, loss: Callable[[Tensor], Tensor], batches: Sequence[Tensor], learning_rate: float, decay: float
) -> None:
    """For the small networks. `loss` gets each batch of row numbers."""
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=decay, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, learning_rate, total_steps=len(batches))
    for batch in track(batches, "Training"):
        optimiser.zero_grad()
        loss(batch).backward()
        optimiser.step()
        schedule.step()


def shuffled_batches(rows: int, size: int, epochs: int) -> list[Tensor]:
    return [batch for _ in range(epochs) for batch in torch.randperm(rows).split(size)]


def has_bfloat16(device_type: str) -> bool:
    if device_type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


class Float32Muon(torch.optim.Muon):
    """Torch's own works in bfloat16, which on a CPU without it made a step fifteen times as long.

    The settings and state are the same, so a run may resume on the other kind of CPU.
    """

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        by_shape = defaultdict(list)
        for weight in group["params"]:
            if weight.grad is not None:
                momentum = self.state[weight].setdefault("momentum_buffer", torch.zeros_like(weight))
                update = weight.grad.lerp(momentum.lerp_(weight.grad, 1 - group["momentum"]), group["momentum"])
                wide = (lambda x: x.T) if len(weight) > weight.shape[1] else (lambda x: x)
                by_shape[wide(weight).shape].append((wide(weight), wide(update)))
        for shape, pairs in by_shape.items():
            weights, updates = zip(*pairs, strict=True)
            for weight, update in zip(weights, _orthogonalised(torch.stack(updates), group), strict=True):
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.sub_(update, alpha=0.2 * group["lr"] * max(shape) ** 0.5)  # as large as AdamW's step


def _orthogonalised(matrices: Tensor, group: dict[str, Any]) -> Tensor:
    """Newton-Schulz iterations on (n, rows, columns), with no more rows than columns."""
    linear, cubic, quintic = group["ns_coefficients"]
    matrices = matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp(min=group["eps"])
    for _ in range(group["ns_steps"]):
        gram = matrices @ matrices.mT
        matrices = matrices.baddbmm(gram.baddbmm(gram, gram, beta=cubic, alpha=quintic), matrices, beta=linear)
    return matrices
