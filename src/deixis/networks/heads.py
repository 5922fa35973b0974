"""Builds the network that the settings name, and runs one that has no ONNX export."""

import sys
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from safetensors import SafetensorError
from torch import nn

from deixis.errors import DeixisError
from deixis.grounding.settings import NetworkSettings
from deixis.grounding.stages import State
from deixis.networks.baselines.cmrin import Cmrin
from deixis.networks.baselines.dga import Dga
from deixis.networks.baselines.sgmn import Sgmn
from deixis.networks.finder import Finder

HEADS = {"gated": Finder, "dga": Dga, "cmrin": Cmrin, "sgmn": Sgmn}
SURE = 20.0  # a logit


def build(settings: NetworkSettings) -> nn.Module:
    """Imports nothing, so that a folder of weights cannot choose code to run."""
    module, _, name = settings.head.partition(":")
    head = HEADS.get(settings.head) or getattr(sys.modules.get(module), "__dict__", {}).get(name)
    if not (isinstance(head, type) and issubclass(head, nn.Module)):
        raise DeixisError(
            f"head {settings.head!r}: is none of {', '.join(HEADS)}, nor an imported torch module class; "
            "give the --config that names it, or import its module first."
        )
    return head(settings)


def restore(settings: NetworkSettings, tensors: Path) -> nn.Module:
    network = build(settings)
    try:
        network.load_state_dict(safetensors.torch.load_file(tensors))
    except (OSError, RuntimeError, SafetensorError) as error:
        raise DeixisError(
            f"{tensors}: is damaged, or does not fit the head {settings.head!r}; train it again."
        ) from error
    return network.eval()


@torch.inference_mode()
def run_in_torch(network: nn.Module, batch: Mapping[str, np.ndarray]) -> State:
    """A head that only chooses is taken to keep its box, and always to find the thing."""
    state = network({name: torch.from_numpy(array) for name, array in batch.items()})
    which = state["which"]
    unsaid = {
        "refined": torch.from_numpy(batch["boxes"]),
        "fits": which.softmax(-1).logit(eps=1e-6)[..., None].expand(-1, -1, 2),
        "present": torch.full_like(which[:, 0], SURE),
    }
    verdicts = {name: state.get(name, default).numpy() for name, default in (unsaid | {"which": which}).items()}
    trace = {index: {name: x.numpy() for name, x in step.items()} for index, step in state.get("trace", {}).items()}
    return verdicts | {"trace": trace}
