"""The gated graph network of Ke et al., in three stages that are exported one by one."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from deixis.grounding.settings import NetworkSettings
from deixis.grounding.stages import STAGES, State, run_stages
from deixis.networks.language import LanguageEncoder
from deixis.networks.layers import Batch
from deixis.networks.matching import Matcher
from deixis.networks.nodes import NodeEncoder
from deixis.networks.paper import PaperEncoder, PaperMatcher, PaperStep
from deixis.networks.spatial import LAYOUT, layout
from deixis.networks.step import ReasoningStep


class EncoderOutput(NamedTuple):
    mentions: Tensor  # (B, C, text width)
    relations: Tensor  # (B, T, text width)
    visited: Tensor  # (B, text width)
    nodes: Tensor  # (G, B, K, width)
    matches: Tensor  # (B, C, K, match width)
    affinity: Tensor  # (B, C, K)
    kinship: Tensor  # (B, C, K)
    peers: Tensor  # (B, C, K), how much each node counts as one more thing of the mention's kind
    edges: Tensor  # (B, K, K, G x edge width)
    layouts: Tensor  # (B, K, K, LAYOUT)
    directions: Tensor  # (B, K, K, DIRECTIONS)
    overlaps: Tensor  # (B, K, K)


class Encoder(nn.Module):
    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__()
        self.language, self.nodes = LanguageEncoder(settings), NodeEncoder(settings)
        self.edges = nn.Linear(LAYOUT, settings.graph_count * settings.edge_width)

    def forward(self, batch: Batch) -> EncoderOutput:
        boxes, real = batch["boxes"], batch["real"]
        mentions, relations = self.language(batch)
        nodes, matches, affinity, kinship = self.nodes(batch, mentions)
        layouts, directions, sameness, overlaps = layout(boxes)
        peers = torch.sigmoid(kinship) * real[:, None]
        peers = peers / (peers @ sameness).clamp(min=1)  # several boxes on one object count once
        layouts, directions = (
            pairs.to(nodes.dtype).permute(1, 2, 3, 0).contiguous() for pairs in (layouts, directions)
        )
        edges = self.edges(layouts)
        visited = torch.zeros_like(relations[:, 0])
        return EncoderOutput(
            mentions, relations, visited, nodes, matches, affinity, kinship, peers, edges, layouts, directions, overlaps
        )


class Finder(nn.Module):
    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__()
        self.order = settings.order
        kinds = (Encoder, ReasoningStep, Matcher) if settings.additions else (PaperEncoder, PaperStep, PaperMatcher)
        self.stages = nn.ModuleDict({stage: kind(settings) for stage, kind in zip(STAGES, kinds, strict=True)})

    def forward(self, batch: Batch) -> State:
        return run_stages(self.run_stage, batch, self.order)

    def run_stage(self, stage: str, state: State) -> State:
        return self.stages[stage](state)._asdict()
