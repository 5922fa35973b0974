"""DGA (Yang et al., ICCV 2019): a controller attends to another group of words at each step, with no parser.

Edge weights follow the step and a message is gated by its sender, as its paper is reported to have it. The released
code does neither.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from deixis.grounding.settings import NetworkSettings
from deixis.networks.baselines.base import Batch, Head, Inputs, Match
from deixis.networks.baselines.typed_edges import TYPES, Attention, edge_types, messages
from deixis.networks.layers import masked_softmax

STEPS = 3


class Controller(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.start = nn.Parameter(torch.zeros(width))
        self.queries = nn.ModuleList(
            nn.Sequential(nn.Linear(width, width), nn.Tanh(), nn.Linear(width, width)) for _ in range(STEPS)
        )
        self.direction = nn.Linear(2 * width, width)
        self.score = nn.Sequential(nn.Linear(2 * width, width), nn.Tanh(), nn.Linear(width, 1))

    def forward(self, inputs: Inputs) -> list[Tensor]:
        """Each step's attention to the words, (B, 1, L)."""
        states, summary, attentions = inputs.states, self.start.expand_as(inputs.query), []
        for query in self.queries:
            direction = self.direction(torch.cat([query(inputs.query), summary], -1))
            scores = self.score(torch.cat([direction[:, None] * states, states], -1))[..., 0]
            attentions.append(masked_softmax(scores, inputs.is_word)[:, None])
            summary = (attentions[-1] @ states)[:, 0]
        return attentions


class Dga(Head):
    """The gate follows the sub-expressions from the last, so that the first one governs the final step."""

    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__(settings)
        width = settings.width
        self.controller, self.attention = Controller(settings.text_width), Attention(settings)
        self.start = nn.Linear(settings.text_width + width, width)
        self.send, self.own = nn.Linear(width, width, bias=False), nn.Linear(width, width, bias=False)
        self.type_vectors = nn.Parameter(torch.empty(TYPES, width).uniform_(-1, 1) * width**-0.5)
        self.match = Match(2 * width, settings)

    def score(self, inputs: Inputs, batch: Batch) -> Tensor:
        words = functional.layer_norm(inputs.embeddings, inputs.embeddings.shape[-1:])
        _, to_objects, to_types = self.attention(words, inputs, batch["real"])
        types, last = edge_types(batch["boxes"], batch["real"]).mT, batch["step_ends"].shape[1] - 1
        nodes = self.start(torch.cat([to_objects.mT @ words, inputs.objects], -1))

        first, *further = self.controller(inputs)
        so_far = (first @ to_objects)[:, 0]
        for step, attention in enumerate(further):
            openness = self.openness(nodes, inputs, batch, last * (len(further) - 1 - step) // (len(further) - 1))
            received = messages(
                types, (attention @ to_types)[:, 0], so_far * openness, self.send(nodes), self.type_vectors
            )
            now = (attention @ to_objects)[:, 0] * (openness > 0)
            so_far = so_far + now
            share = (now / so_far.clamp(min=1e-8))[..., None]
            nodes = share * functional.relu(received + self.own(nodes)) + (1 - share) * nodes
        return self.match(torch.cat([nodes, inputs.positions], -1), inputs.query)
