"""The nodes of the visual and the categorical graph (eq. 1 and 2)."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from deixis.grounding.candidates import TRAITS
from deixis.grounding.evidence import CHANNELS
from deixis.grounding.settings import NetworkSettings
from deixis.networks.layers import Batch, SharedToGraphs, masked_softmax, parts
from deixis.networks.region_embedding import RegionEmbedding
from deixis.networks.spatial import PLACE, place


def best_chunk(scores: Tensor, chunks: Tensor) -> Tensor:
    """Eq. 2's argmax over the last axis, one-hot, with a straight-through gradient. `chunks` masks out padding."""
    soft = masked_softmax(scores, chunks)
    hard = (soft == soft.amax(-1, keepdim=True)).float()
    return hard / hard.sum(-1, keepdim=True) + soft - soft.detach()


class NodeEncoder(RegionEmbedding):
    """Departs from eq. 2 in multiplying region and chunk, and in adding the backbone's own evidence."""

    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__(settings, settings.graph_names)
        width, match, graphs = settings.width, settings.match_width, settings.graph_count
        self.place = nn.Sequential(nn.Linear(PLACE + TRAITS, match), nn.GELU(), nn.Linear(match, match))
        self.region = nn.Linear(graphs * width, match)
        self.mention = nn.Linear(settings.text_width, 4 * match)
        self.evidence = nn.Linear(len(CHANNELS), match)
        self.mix = nn.Linear(match, match)
        self.verdicts = nn.Linear(match, 2)
        self.node = SharedToGraphs(graphs, 2 * match, width)

    def forward(self, batch: Batch, mentions: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Nodes (G, B, K, width); then, for each mention and node, their match vector and two logits.

        `affinity` (B, C, K) says that the mention means this node, `kinship` that the node is of its kind.
        """
        features = self.embed(batch)
        location = self.place(torch.cat([place(batch["boxes"]), batch["traits"].float()], -1))

        evidence = batch["evidence"].float().transpose(1, 2)  # (B, C, K, CHANNELS)
        appearance_gain, place_gain, evidence_gain, offset = parts(self.mention(mentions)[:, :, None], 4)
        matches = functional.gelu(
            self.region(features)[:, None] * appearance_gain
            + location[:, None] * (1 + place_gain)
            + self.evidence(evidence) * (1 + evidence_gain)
            + offset
        )
        matches = matches + functional.gelu(self.mix(matches))
        affinity, kinship = self.verdicts(matches).float().unbind(-1)
        phrase_gap, noun_gap = (evidence[..., CHANNELS.index(name)] for name in ("phrase_gap", "noun_gap"))
        affinity, kinship = affinity + 2 * phrase_gap, kinship + 4 * noun_gap + 2

        # The match vector carries the chosen chunk's gamma.
        choice = best_chunk(affinity.transpose(1, 2), batch["mention_words"].any(-1)[:, None]).transpose(1, 2)
        best_match = (choice[..., None].to(matches.dtype) * matches).sum(1)
        own = torch.stack(parts(features, len(self.graph_names)))
        return own / 2 + self.node(torch.cat([location, best_match], -1)), matches, affinity, kinship  # eq. 1
