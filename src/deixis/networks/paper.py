"""The finder's three stages without the additions: the equations as the paper prints them."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from deixis.grounding.settings import NetworkSettings
from deixis.networks.edges import EdgeWeights
from deixis.networks.gate import GATE_WIDTH, Gate
from deixis.networks.geometry import regressed
from deixis.networks.language import WordEncoder, final_states
from deixis.networks.layers import (
    ABSENT,
    Batch,
    GraphLinear,
    SharedToGraphs,
    of_mention,
    pairs_within,
    parts,
    span_means,
)
from deixis.networks.matching import CosineMatcher
from deixis.networks.nodes import best_chunk
from deixis.networks.region_embedding import RegionEmbedding
from deixis.networks.spatial import POSITION, position
from deixis.networks.step import StepOutput


class PaperEncoderOutput(NamedTuple):
    query: Tensor  # (B, text width)
    mentions: Tensor  # (B, C, text width)
    relations: Tensor  # (B, T, text width), each a whole sub-expression
    visited: Tensor  # (B, text width)
    nodes: Tensor  # (G, B, K, width)
    edges: Tensor  # (B, K, K, G x edge width)


class PaperMatchOutput(NamedTuple):
    which: Tensor  # (B, K)
    refined: Tensor  # (B, K, 4)


class PaperEncoder(nn.Module):
    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__()
        width, text, graphs = settings.width, settings.text_width, settings.graph_count
        self.words, self.regions = WordEncoder(settings), RegionEmbedding(settings, settings.graph_names)
        self.beta_region, self.beta_chunk = (
            GraphLinear(graphs, width, GATE_WIDTH),
            SharedToGraphs(graphs, text, GATE_WIDTH),
        )
        self.beta = nn.Linear(GATE_WIDTH, 1)
        self.position, self.chunk = SharedToGraphs(graphs, POSITION, width), SharedToGraphs(graphs, text, width)
        self.edges = nn.Linear(POSITION, 2 * graphs * settings.edge_width)

    def forward(self, batch: Batch) -> PaperEncoderOutput:
        mention_words, step_ends, boxes = batch["mention_words"], batch["step_ends"], batch["boxes"]
        lengths = mention_words[:, 0].sum(-1)
        _, states = self.words.encode(batch)
        mentions, query = span_means(mention_words, states), final_states(states, lengths)
        subjects, objects = (of_mention(mention_words, step_ends[..., end]) for end in (0, 1))
        relations = span_means(subjects | batch["step_words"] | objects, states)

        regions = self.regions.embed(batch)
        regions, chunks, mu = (
            torch.stack(parts(regions, len(self.regions.graph_names))),
            mentions[:, 1:],
            position(boxes),
        )
        beta = self.beta(torch.tanh(self.beta_region(regions)[:, :, :, None] + self.beta_chunk(chunks)[:, :, None]))
        choice = best_chunk(beta[..., 0], mention_words[:, None, 1:].any(-1))  # eq. 2
        nodes = regions + self.position(mu) + choice @ self.chunk(chunks)  # eq. 1, one term for each part of W
        into, out_of = parts(self.edges(mu), 2)  # eq. 3's terms in mu
        return PaperEncoderOutput(
            query, mentions, relations, torch.zeros_like(query), nodes, into[:, :, None] + out_of[:, None]
        )


class PaperStep(nn.Module):
    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__()
        self.enabled, graphs = settings.steps, settings.graph_count
        self.gate, self.edge_weights = Gate(settings, graphs), EdgeWeights(settings)
        self.send, self.own, self.update = (GraphLinear(graphs, settings.width, settings.width) for _ in range(3))

    def forward(self, batch: Batch) -> StepOutput:
        nodes, real = batch["nodes"], batch["real"]
        relevance, gates, active, node_weights = self.gate(nodes, of_mention(batch["mentions"], batch["ends"]), real)
        visited = (batch["visited"] + batch["relation"]) / 2
        edge_weights = self.edge_weights(nodes, batch["edges"], visited, pairs_within(active))
        weighted = nodes * node_weights[..., None]
        if self.enabled:
            nodes = nodes + active[..., None] * self.update(edge_weights @ self.send(weighted) + self.own(weighted))
        return StepOutput(nodes, visited, gates, node_weights, edge_weights, relevance[:, :, 1].mean(0).exp())


class PaperMatcher(CosineMatcher):
    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__(settings, temperature=10 / settings.graph_count)
        if self.box != "none":
            self.box_nodes = nn.Linear(settings.graph_count * self.width, self.width)
            self.box_query, self.box_outputs = nn.Linear(settings.text_width, self.width), nn.Linear(self.width, 4)

    def forward(self, batch: Batch) -> PaperMatchOutput:
        nodes, query, boxes, real = batch["nodes"], batch["query"], batch["boxes"], batch["real"]
        which = torch.where(real, self.similarity(nodes, query[:, None]), ABSENT)
        if self.box == "none":
            return PaperMatchOutput(which, boxes)
        hidden = self.box_nodes(torch.cat(nodes.unbind(), -1)) + self.box_query(query)[:, None]
        return PaperMatchOutput(which, regressed(boxes, self.box_outputs(functional.relu(hidden)).float(), self.box))
