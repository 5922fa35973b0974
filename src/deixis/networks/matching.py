"""From final nodes to answers: which one (eq. 11), its box (eq. 14), whether each fits, whether any does."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from deixis.grounding.evidence import CHANNELS
from deixis.grounding.expression_encoder import HAS_NOUN, IS_DENIED, IS_PLACE, IS_WHOLE, MENTION_KINDS
from deixis.grounding.settings import NetworkSettings
from deixis.networks.geometry import regressed
from deixis.networks.layers import ABSENT, Batch, GraphLinear, SharedToGraphs, floats, masked_softmax, of_mention, parts


class MatchOutput(NamedTuple):
    """Logits, but for the boxes. `fits` assumes that the thing is there."""

    which: Tensor  # (B, K), for a softmax
    refined: Tensor  # (B, K, 4)
    fits: Tensor  # (B, K, 2): as one of the things described, and as all of them together
    present: Tensor  # (B,)


class CosineMatcher(nn.Module):
    def __init__(self, settings: NetworkSettings, temperature: float) -> None:
        super().__init__()
        self.width, self.box, graphs = settings.width, settings.box, settings.graph_count
        self.node = GraphLinear(graphs, self.width, self.width // 2)
        self.query = SharedToGraphs(graphs, settings.text_width, self.width // 2)
        self.log_temperature = nn.Parameter(torch.tensor(temperature).log())

    def similarity(self, nodes: Tensor, query: Tensor) -> Tensor:
        """Eq. 11 with a temperature, (B, K)."""
        directions = (functional.normalize(x.float(), dim=-1) for x in (self.node(nodes), self.query(query)))
        return self.log_temperature.exp() * torch.mul(*directions).sum(-1).sum(0)


class Matcher(CosineMatcher):
    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__(settings, temperature=math.e)
        width, text, match = settings.width, settings.text_width, settings.match_width
        self.joint = nn.Linear(settings.graph_count * width + 2 * match, width)
        self.modulation = nn.Linear(text, 2 * width)
        self.deepen = nn.Linear(width, width)
        self.score_and_offset = nn.Linear(width, 5)
        nn.init.zeros_(self.score_and_offset.weight)
        self.fits = nn.Sequential(nn.Linear(width + 5, 64), nn.GELU(), nn.Linear(64, 2))
        self.mention_found = nn.Sequential(
            nn.Linear(2 * len(CHANNELS) + match + MENTION_KINDS, 64), nn.GELU(), nn.Linear(64, 32)
        )
        self.present = nn.Sequential(nn.Linear(width + 3 * 32, 64), nn.GELU(), nn.Linear(64, 1))

    def forward(self, batch: Batch) -> MatchOutput:
        matches, affinity, subject, real = batch["matches"], batch["affinity"], batch["subject"], batch["real"]
        query = batch["mentions"][:, :1]
        nodes = functional.layer_norm(batch["nodes"], (self.width,))
        scale, shift = parts(self.modulation(query), 2)
        hidden = self.joint(torch.cat([*nodes, matches[:, 0], of_mention(matches, subject)], -1))
        hidden = functional.gelu(hidden * (1 + scale) + shift)
        hidden = hidden + functional.gelu(self.deepen(hidden))
        outputs = self.score_and_offset(hidden).float()
        # With the backbone's scores as a residual, an untrained finder starts at the backbone's accuracy.
        prior = (affinity[:, 0] + of_mention(affinity, subject)) / 2
        which = torch.where(real, self.similarity(nodes, query) + outputs[..., 0] + prior, ABSENT)

        chance = which.detach().softmax(-1)
        behind = (which - which.amax(-1, keepdim=True)).detach().clamp(min=-12)
        with_doubles = ((batch["overlaps"] > 0.6) * chance[:, None]).sum(-1)
        rivalry = torch.stack(
            [behind / 3, 2 * behind.exp(), 3 * chance, 3 * with_doubles, (with_doubles + 1e-3).log() / 2], -1
        )
        fits = self.fits(torch.cat([hidden, floats(rivalry)], -1)).float()

        found = self._mentions_found(batch)
        kinds = batch["mention_kinds"].unbind(-1)
        must_be_there = kinds[IS_WHOLE] | (kinds[HAS_NOUN] & ~kinds[IS_PLACE] & ~kinds[IS_DENIED])
        weakest = torch.where(must_be_there[..., None], found, -ABSENT).amin(1)
        summary = [(chance[:, None] @ hidden)[:, 0], found[:, 0], of_mention(found, subject), weakest]
        present = self.present(torch.cat(summary, -1))[:, 0].float()
        return MatchOutput(which, regressed(batch["boxes"], outputs[..., 1:], self.box), fits, present)

    def _mentions_found(self, batch: Batch) -> Tensor:
        """What the scene offers each mention at best, (B, C, 32)."""
        evidence, real = batch["evidence"].float().transpose(1, 2), batch["real"]
        likeliest = masked_softmax(batch["affinity"].detach(), real[:, None])[:, :, None]
        strongest = torch.where(real[:, None, :, None], evidence, ABSENT).amax(2).clamp(min=-3)
        parts = [(likeliest @ evidence)[:, :, 0], (likeliest @ batch["matches"])[:, :, 0], strongest]
        return self.mention_found(torch.cat([*parts, batch["mention_kinds"].float()], -1))
