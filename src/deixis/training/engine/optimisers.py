"""What the training loops of the finder and the paraphrase model share."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from deixis.training.engine.muon import Float32Muon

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


def papers_adam(network: nn.Module, decay: float) -> Optimizer:
    return torch.optim.AdamW(network.parameters(), weight_decay=decay, betas=(0.8, 0.9), fused=True)


def take_step(optimisers: Sequence[Optimizer], learning_rate: float) -> None:
    for optimiser in optimisers:
        optimiser.param_groups[0]["lr"] = learning_rate
        optimiser.step()


def has_bfloat16(device_type: str) -> bool:
    if device_type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
