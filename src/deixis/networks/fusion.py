"""The gates, fusion and classifier of Otani et al. 2020, and the ablations without them."""

import torch
from torch import Tensor, nn

from deixis.networks.phrase_pairs import PAIR_WIDTH
from deixis.networks.region_pairs import WIDTH, RegionPairs
from deixis.paraphrase.weights import Variant

FUSED_WIDTH = 128


class Fusion(nn.Module):
    def __init__(self, variant: Variant, embeddings: Tensor, dropout: float) -> None:
        super().__init__()
        self.variant = variant
        self.regions = RegionPairs(embeddings, dropout)
        self.dropout = nn.Dropout(dropout)
        self.gates = nn.Linear(PAIR_WIDTH + 1 + WIDTH, 2 * FUSED_WIDTH)
        self.language = nn.Linear(PAIR_WIDTH + 1, FUSED_WIDTH)
        self.vision = nn.Linear(WIDTH, FUSED_WIDTH)
        self.classifier = nn.Sequential(nn.Linear(FUSED_WIDTH, FUSED_WIDTH), nn.ReLU(), nn.Linear(FUSED_WIDTH, 1))

    def forward(self, text: Tensor, text_logits: Tensor, *visual: Tensor) -> tuple[Tensor, Tensor]:
        """Each pair's logit (P,), and how far its language and vision gates opened on average (P, 2).

        It takes the outputs of `PhrasePairs`, and then the arguments of `RegionPairs`.
        """
        x_language, x_vision = torch.cat([self.dropout(text), text_logits[:, None]], 1), self.regions(*visual)
        evidence = torch.stack([self.language(x_language), self.vision(x_vision)], 1).tanh()
        if self.variant == "gated":
            gates = self.gates(torch.cat([x_language, x_vision], 1)).sigmoid().view(-1, 2, FUSED_WIDTH)
        else:
            gates = torch.ones_like(evidence) * torch.tensor([[0.5 * (self.variant == "ungated")], [0.5]])
        opened = gates.mean(2)
        # The words' own logit passes the language gate too, so an untrained network starts as good as they are.
        return self.classifier(self.dropout((gates * evidence).sum(1)))[:, 0] + 2 * opened[:, 0] * text_logits, opened
