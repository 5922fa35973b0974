"""Wins back what the small input loses: tighter boxes, and boxes for large things that no patch claims."""

import torch
from torch import Tensor, nn

from deixis.encoders.owlvit.spec import TEXTURE, TOKEN_WIDTH
from deixis.networks.geometry import regressed, sides


class RegionHead(nn.Module):
    """Each patch proposes two boxes: the backbone's own, tightened, and one for the whole that it is part of."""

    texture_mean: Tensor
    texture_axes: Tensor

    def __init__(self, width: int = 160) -> None:
        super().__init__()
        self.embed = nn.Linear(TOKEN_WIDTH, width)
        self.place = nn.Linear(11, width)
        self.mix = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width)
        )
        self.propose = nn.Linear(width, 2 * 5)
        nn.init.zeros_(self.propose.weight)
        self.register_buffer("texture_mean", torch.zeros(TOKEN_WIDTH))
        self.register_buffer("texture_axes", torch.zeros(TOKEN_WIDTH, TEXTURE.width))

    def proposals(self, tokens: Tensor, boxes: Tensor, cells: Tensor, label_logits: Tensor) -> tuple[Tensor, Tensor]:
        """Boxes (..., N, 2, 4), and the logits (..., N, 2) that each fits an object well."""
        place = torch.cat([4 * boxes - 2, 4 * cells - 2, sides(boxes).log() + 1.5, label_logits[..., None] + 3], -1)
        hidden = self.embed(tokens) + self.place(place)
        outputs = self.propose(hidden + self.mix(hidden)).float().unflatten(-1, (2, 5))
        return regressed(boxes[..., None, :], outputs[..., :4], "offset"), outputs[..., 4]

    def forward(
        self, tokens: Tensor, boxes: Tensor, cells: Tensor, label_logits: Tensor, texture: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The proposals, and each patch's texture on its principal axes."""
        principal = (texture - self.texture_mean) @ self.texture_axes
        return *self.proposals(tokens, boxes, cells, label_logits), principal
