"""Muon in float32. Torch's own works in bfloat16, which on a CPU without it made a step fifteen times as long."""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor


class Float32Muon(torch.optim.Muon):
    """The same settings and state, so a run may resume on the other kind of CPU."""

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
