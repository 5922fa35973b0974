"""Writes a trained finder as the folder that `deixis.load` reads."""

from pathlib import Path

import safetensors.torch
import torch
from torch import nn

from deixis.grounding.batch import INPUTS, collate
from deixis.grounding.candidates import Candidates
from deixis.grounding.inference import NEXT
from deixis.grounding.stages import State, run_stages
from deixis.grounding.weights import TENSORS
from deixis.networks.export import export
from deixis.networks.finder import Finder
from deixis.storage import replacing

# As in `INPUTS`, for what the stages hand on. A dot stands for an axis of fixed length.
STATE_AXES = {
    "ends": "b",
    "relation": "b",
    "visited": "b",
    "mentions": "bc",
    "nodes": ".bk",
    **dict.fromkeys(["matches", "affinity", "peers"], "bck"),
    **dict.fromkeys(["edges", "layouts", "directions", "overlaps"], "bkk"),
}


def save_tensors(finder: nn.Module, folder: Path) -> None:
    """The network's own weights are rounded to float16 too, so that an export equals the halved file."""
    halved = {
        name: tensor.half() if tensor.is_floating_point() else tensor for name, tensor in finder.state_dict().items()
    }
    finder.eval().load_state_dict(halved)
    with replacing(folder / TENSORS) as scratch:
        scratch.write_bytes(safetensors.torch.save(halved))


class _Positional(nn.Module):
    """A stage as the exporter calls it. The inputs that it does not read are left out of its graph."""

    def __init__(self, stage: nn.Module, names: list[str]) -> None:
        super().__init__()
        self.stage, self.names = stage, names

    def forward(self, *inputs: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return self.stage(dict(zip(self.names, inputs, strict=True)))


def export_finder(finder: nn.Module, example: Candidates, folder: Path) -> None:
    assert isinstance(finder, Finder)
    axes = {name: axes for name, (axes, _) in INPUTS.items()} | STATE_AXES
    axes |= {group.name: "bk" for group in example.scene.groups}
    exported = set()

    def export_stage(stage: str, state: State) -> State:
        inputs, outputs = {name: state[name] for name in axes if name in state}, finder.run_stage(stage, state)
        if stage not in exported:
            exported.add(stage)
            names = [NEXT + name for name in outputs]
            export(_Positional(finder.stages[stage], list(inputs)), inputs, axes, names, folder / f"{stage}.onnx")
        return outputs

    with torch.no_grad():
        run_stages(export_stage, {name: torch.from_numpy(array) for name, array in collate([example] * 3).items()})
