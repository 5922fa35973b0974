"""One step of message passing, for one sub-expression (eq. 4 to 10)."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from deixis.grounding.expression_encoder import IS_PLACE
from deixis.grounding.settings import NetworkSettings
from deixis.networks.edges import EdgeWeights
from deixis.networks.gate import Gate
from deixis.networks.layers import (
    ABSENT,
    Batch,
    GraphLinear,
    SharedToGraphs,
    floats,
    masked_softmax,
    of_mention,
    pairs_within,
    parts,
)
from deixis.networks.spatial import LAYOUT, RANK_FEATURES, rank_features


class StepOutput(NamedTuple):
    nodes: Tensor  # (G, B, K, width)
    visited: Tensor  # (B, text width), f_s
    gates: Tensor  # (G, B, K)
    node_weights: Tensor  # (G, B, K)
    edge_weights: Tensor  # (G, B, K, K)
    anchors: Tensor  # (B, K), the probability that a node is the relation's object


class ReasoningStep(nn.Module):
    """All steps share their weights, since the data has few long expressions; the relation modulates them."""

    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__()
        self.width, self.graphs = settings.width, settings.graph_count
        width, text, match = settings.width, settings.text_width, settings.match_width
        self.enabled = settings.steps
        self.gate, self.edge_weights = Gate(settings, self.graphs), EdgeWeights(settings)
        self.anchor_standing = nn.Linear(text, RANK_FEATURES)
        self.anchor_match = nn.Linear(match, 16)
        self.send = GraphLinear(self.graphs, width, width // 2)
        self.receive = GraphLinear(self.graphs, width // 2 + 16 + LAYOUT + 2, width)
        self.own = GraphLinear(self.graphs, width, width)
        self.context = SharedToGraphs(self.graphs, 2 * match + RANK_FEATURES + LAYOUT, width)
        self.modulation = SharedToGraphs(self.graphs, text, 2 * width)
        self.update = GraphLinear(self.graphs, width, width)

    def forward(self, batch: Batch) -> StepOutput:
        nodes, ends, relation, real = batch["nodes"], batch["ends"], batch["relation"], batch["real"]
        normalised = functional.layer_norm(nodes, (self.width,))
        # A place such as "the left" is no region, so the step looks at the subject's rivals instead.
        is_place = of_mention(batch["mention_kinds"], ends)[..., IS_PLACE]
        things = torch.where(is_place, ends[:, :1], ends)
        chunks = of_mention(batch["mentions"], things)
        relevance, gates, active, node_weights = self.gate(
            normalised, chunks, real, of_mention(batch["affinity"], things)
        )

        ranks = rank_features(batch["directions"], of_mention(batch["peers"], things))
        anchors = relevance[:, :, 1].mean(0) + (ranks[:, 1] * self.anchor_standing(chunks[:, 1:])).sum(-1) / 8
        anchors = torch.where(active, anchors, ABSENT).log_softmax(-1).clamp(min=-20)
        linked = pairs_within(active)
        visited = (batch["visited"] + relation) / 2
        edge_weights = self.edge_weights(
            normalised, batch["edges"], torch.cat([relation, visited], -1), linked, anchors
        )

        # Eq. 9. A neighbour also tells how well it fits the object chunk, and where it lies.
        subject_match, object_match = of_mention(batch["matches"], ends).unbind(1)
        as_anchor = torch.cat(
            [self.anchor_match(object_match), floats(torch.stack([anchors.exp(), anchors / 4], -1))], -1
        )
        sent = self.send(normalised) * floats(2 * (node_weights[..., None] + 1e-3).sqrt())
        messages = edge_weights @ torch.cat([sent, as_anchor.expand(self.graphs, -1, -1, -1)], -1)
        views = torch.stack([*edge_weights, masked_softmax(anchors[:, None], linked)], 2)
        neighbour_layouts = (views @ batch["layouts"]).permute(2, 0, 1, 3)  # each graph's, then the anchor's
        context = torch.cat([subject_match, object_match, floats(ranks[:, 0]), neighbour_layouts[self.graphs]], -1)
        hidden = (
            self.receive(torch.cat([messages, neighbour_layouts[: self.graphs]], -1))
            + self.own(normalised)
            + self.context(context)
        )
        scale, shift = parts(self.modulation(relation[:, None]), 2)
        change = self.update(functional.gelu(hidden * (1 + scale) + shift))
        if self.enabled:
            nodes = nodes + active[..., None] * change  # eq. 10
        return StepOutput(nodes, visited, gates, node_weights, edge_weights, anchors.exp())
