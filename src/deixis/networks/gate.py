"""The dynamic gating constraint: which nodes take part in a step, and how much (eq. 4 to 6)."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from deixis.grounding.settings import NetworkSettings
from deixis.networks.layers import ABSENT, GraphLinear, SharedToGraphs, at_least_mean, masked_softmax

GATE_WIDTH = 32


class SubGraph(NamedTuple):
    relevance: Tensor  # (G, B, chunks, K), eq. 4 before its maximum
    gates: Tensor  # (G, B, K)
    active: Tensor  # (B, K)
    weights: Tensor  # (G, B, K)


class Gate(nn.Module):
    """The same in the gated head and in the baselines. Switched off, it weighs the nodes but leaves all of them on."""

    def __init__(self, settings: NetworkSettings, graphs: int) -> None:
        super().__init__()
        self.enabled = settings.gate
        self.node = GraphLinear(graphs, settings.width, GATE_WIDTH)
        self.chunk = SharedToGraphs(graphs, settings.text_width, GATE_WIDTH)
        self.score = nn.Linear(GATE_WIDTH, 1)

    def forward(self, nodes: Tensor, chunks: Tensor, real: Tensor, affinity: Tensor | float = 0) -> SubGraph:
        """For nodes (G, B, K, width) and the step's chunks (B, 2, text width).

        Each chunk's scores are log-probabilities, so that a chunk which fits weakly still opens some gates.
        """
        hidden = torch.tanh(self.node(nodes)[:, :, None] + self.chunk(chunks)[:, :, :, None])
        scores = self.score(hidden)[..., 0].float() + affinity
        relevance = torch.where(real[:, None], scores, ABSENT).log_softmax(-1)
        return SubGraph(relevance, *sub_graph(relevance.amax(2), real, self.enabled))


def sub_graph(relevance: Tensor, real: Tensor, gated: bool = True) -> tuple[Tensor, Tensor, Tensor]:
    """From tau (G, B, K): each graph's gates (eq. 5), the active nodes (B, K), and their weights (eq. 6)."""
    gates = at_least_mean(relevance, real) if gated else real.expand_as(relevance)
    both = gates[0] & gates[-1]
    active = both | (gates[-1] & ~both.any(-1, keepdim=True))
    return gates, active, masked_softmax(relevance, active)
