"""CMRIN (Yang et al., CVPR 2019): the phrase gates objects and edge types once, for two graph convolutions."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from deixis.grounding.settings import NetworkSettings
from deixis.networks.baselines.base import Batch, Head, Inputs, Match
from deixis.networks.baselines.typed_edges import FILLER, TYPES, Attention, edge_types, messages
from deixis.networks.layers import parts


class Cmrin(Head):
    """It has no steps, so a node is as open as in the sub-expression that opens it most."""

    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__(settings)
        width = settings.width
        self.attention = Attention(settings)
        sizes = (settings.text_width + width, width)
        self.layers = nn.ModuleList(nn.Linear(inputs, 3 * width, bias=False) for inputs in sizes)
        self.type_vectors = nn.Parameter(torch.empty(len(sizes), TYPES, width).uniform_(-1, 1) * width**-0.5)
        self.match = Match(2 * width, settings)

    def score(self, inputs: Inputs, batch: Batch) -> Tensor:
        words = functional.layer_norm(inputs.states, inputs.states.shape[-1:])
        roles, to_objects, to_types = self.attention(words, inputs, batch["real"])
        object_gates, type_gates = to_objects.sum(1)[..., None], to_types.sum(1)
        types, steps = edge_types(batch["boxes"], batch["real"]), range(batch["step_ends"].shape[1])
        openness = torch.stack([self.openness(inputs.objects, inputs, batch, step) for step in steps]).amax(0)

        nodes = torch.cat([to_objects.mT @ words, inputs.objects], -1)
        for layer, type_vectors in zip(self.layers, self.type_vectors, strict=True):
            along, against, own = parts(layer(nodes), 3)
            received = messages(types.mT, type_gates, openness, object_gates * along, type_vectors)
            received = received + messages(types, type_gates, openness, object_gates * against, type_vectors)
            nodes = functional.relu((openness > 0)[..., None] * received + own)

        meaningful = roles[..., :FILLER].sum(-1, keepdim=True)
        phrase = (meaningful * words).sum(1) / meaningful.sum(1).clamp(min=1e-6)
        return self.match(torch.cat([nodes, inputs.positions], -1), phrase)
