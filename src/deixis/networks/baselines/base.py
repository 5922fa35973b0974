"""What DGA, CMRIN and SGMN share, and what a head of one's own can start from."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from deixis.grounding.settings import NetworkSettings
from deixis.grounding.stages import State
from deixis.networks.gate import Gate
from deixis.networks.language import WordEncoder, final_states
from deixis.networks.layers import ABSENT, Batch, of_mention, span_means
from deixis.networks.region_embedding import RegionEmbedding
from deixis.networks.spatial import POSITION, position


class Inputs(NamedTuple):
    embeddings: Tensor  # (B, L, text width), of each word alone
    states: Tensor  # (B, L, text width), from the BiLSTM
    is_word: Tensor  # (B, L)
    query: Tensor  # (B, text width)
    mentions: Tensor  # (B, C, text width): the whole expression, then each chunk
    objects: Tensor  # (B, K, width)
    positions: Tensor  # (B, K, width)


class Match(nn.Module):
    """The cosine of two small networks' outputs. LayerNorm stands for BatchNorm, which padding would enter."""

    def __init__(self, visual: int, settings: NetworkSettings) -> None:
        super().__init__()
        width = settings.width
        self.visual, self.text = (
            nn.Sequential(nn.Linear(inputs, width), nn.LayerNorm(width), nn.ReLU(), nn.Linear(width, width))
            for inputs in (visual, settings.text_width)
        )

    def forward(self, visual: Tensor, text: Tensor) -> Tensor:
        """For things (B, n, visual) and a text (B, text width): (B, n)."""
        things, text = (functional.normalize(x.float(), dim=-1) for x in (self.visual(visual), self.text(text)))
        return (things * text[:, None]).sum(-1)


class Head(nn.Module):
    """A subclass defines `score`."""

    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__()
        self.settings = settings
        self.words, self.regions = WordEncoder(settings), RegionEmbedding(settings)
        self.position = nn.Linear(POSITION, settings.width)
        self.gate = Gate(settings, graphs=1) if settings.gate else None
        self.log_temperature = nn.Parameter(torch.tensor(math.log(20)))

    def score(self, inputs: Inputs, batch: Batch) -> Tensor:
        """How well each node fits, (B, K), on about the scale of a cosine."""
        raise NotImplementedError

    def forward(self, batch: Batch) -> State:
        is_word = batch["mention_words"][:, 0]
        embeddings, states = self.words.encode(batch)
        objects = self.regions.embed(batch)
        inputs = Inputs(
            embeddings,
            states,
            is_word,
            final_states(states, is_word.sum(-1)),
            span_means(batch["mention_words"], states),
            functional.layer_norm(objects, objects.shape[-1:]),
            self.position(position(batch["boxes"])),
        )
        scores = torch.where(batch["real"], self.score(inputs, batch), ABSENT)
        return {
            "scores": scores,
            "which": torch.where(batch["real"], self.log_temperature.exp() * scores, ABSENT),
        }

    def openness(self, nodes: Tensor, inputs: Inputs, batch: Batch, step: int) -> Tensor:
        """How far the gate lets each node (B, K) take part in a sub-expression: 0 when off, 1 for the likeliest.

        Without the gate it is 1 for all.
        """
        if self.gate is None:
            return batch["real"].float()
        chunks = of_mention(inputs.mentions, batch["step_ends"][:, step])
        weights = self.gate((nodes + inputs.positions)[None], chunks, batch["real"]).weights[0]
        return weights / weights.amax(-1, keepdim=True)
