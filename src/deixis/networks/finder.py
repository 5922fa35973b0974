"""The gated graph network of Ke et al., in three stages that are exported one by one."""

import inspect
from collections.abc import Mapping
from typing import NamedTuple

import torch
from torch import Tensor, nn

from deixis.grounding.settings import NetworkSettings
from deixis.grounding.stages import STAGES, State, run_stages
from deixis.networks.language import LanguageEncoder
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

    def forward(
        self,
        word_vectors: Tensor,
        word_roles: Tensor,
        phrases: Tensor,
        mention_words: Tensor,
        mention_kinds: Tensor,
        step_ends: Tensor,
        step_words: Tensor,
        step_negated: Tensor,
        real: Tensor,
        boxes: Tensor,
        traits: Tensor,
        evidence: Tensor,
        embedding: Tensor,
        texture: Tensor,
        label: Tensor,
        colours: Tensor,
        borrowed: Tensor,
    ) -> EncoderOutput:
        mentions, relations = self.language(
            word_vectors,
            word_roles,
            phrases,
            mention_words,
            mention_kinds,
            step_ends,
            step_words,
            step_negated,
        )
        nodes, matches, affinity, kinship = self.nodes(
            mentions, mention_words, boxes, traits, evidence, embedding, texture, label, colours, borrowed
        )
        layouts, directions, sameness, overlaps = layout(boxes)
        peers = torch.sigmoid(kinship) * real[:, None]
        peers = peers / (peers @ sameness).clamp(min=1)  # several boxes on one object count once
        layouts, directions = (
            pairs.to(nodes.dtype).permute(1, 2, 3, 0).contiguous() for pairs in (layouts, directions)
        )
        edges = self.edges(layouts)
        visited = torch.zeros_like(relations[:, 0])
        return EncoderOutput(
            mentions,
            relations,
            visited,
            nodes,
            matches,
            affinity,
            kinship,
            peers,
            edges,
            layouts,
            directions,
            overlaps,
        )


class Finder(nn.Module):
    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__()
        self.order = settings.order
        kinds = (Encoder, ReasoningStep, Matcher) if settings.additions else (PaperEncoder, PaperStep, PaperMatcher)
        self.stages = nn.ModuleDict({stage: kind(settings) for stage, kind in zip(STAGES, kinds, strict=True)})

    def forward(self, batch: Mapping[str, Tensor]) -> State:
        return run_stages(self.run_stage, batch, self.order)

    def inputs_of(self, stage: str, state: State) -> dict[str, Tensor]:
        return {name: state[name] for name in inspect.signature(self.stages[stage].forward).parameters}

    def run_stage(self, stage: str, state: State) -> State:
        return self.stages[stage](**self.inputs_of(stage, state))._asdict()
