"""The image graph of DGA and CMRIN: eleven types of edge, and the words' attention to objects and types."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from deixis.grounding.settings import NetworkSettings
from deixis.networks.baselines.base import Inputs
from deixis.networks.geometry import centres, iou
from deixis.networks.layers import masked_softmax, pairs_within

TYPES = 11
INSIDE, COVER, OVERLAP, RIGHT = range(4)  # then anticlockwise, in sectors of 45 degrees
RELATION, ENTITY, LOCATION, FILLER = range(4)


def edge_types(boxes: Tensor, real: Tensor) -> Tensor:
    """The type (B, K, K) of the edge from i to j, or TYPES where there is none."""
    first, second = boxes[:, :, None], boxes[:, None]
    contains = (first[..., :2] <= second[..., :2]).all(-1) & (first[..., 2:] >= second[..., 2:]).all(-1)
    across, down = (centres(second) - centres(first)).unbind(-1)
    types = RIGHT + torch.round(torch.atan2(-down, across) * 4 / torch.pi).long() % 8
    rules = [
        (torch.hypot(across, down) > 0.5 * 2**0.5, TYPES),
        (iou(first, second) >= 0.5, OVERLAP),
        (contains.mT, COVER),
        (contains, INSIDE),
        (~pairs_within(real), TYPES),
    ]
    for holds, kind in rules:  # a later rule overrides an earlier one
        types = torch.where(holds, kind, types)
    return types


class Attention(nn.Module):
    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__()
        text, hidden = settings.text_width, settings.width // 2
        self.roles, self.types = (
            nn.Sequential(nn.Linear(text, hidden), nn.ReLU(), nn.Linear(hidden, outputs)) for outputs in (4, TYPES)
        )
        self.word, self.object = nn.Linear(text, hidden), nn.Linear(settings.width, hidden)
        self.score = nn.Linear(hidden, 1)

    def forward(self, words: Tensor, inputs: Inputs, real: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Each word's roles (B, L, 4), its attention to objects (B, L, K), and to edge types (B, L, TYPES)."""
        roles = self.roles(inputs.states).float().softmax(-1) * inputs.is_word[..., None]
        scores = self.score(torch.tanh(self.word(words)[:, :, None] + self.object(inputs.objects)[:, None]))[..., 0]
        to_objects = roles[..., [ENTITY]] * masked_softmax(scores, real[:, None])
        return roles, to_objects, roles[..., [RELATION]] * self.types(words).float().softmax(-1)


def messages(types: Tensor, type_gates: Tensor, senders: Tensor, sent: Tensor, type_vectors: Tensor) -> Tensor:
    """What each node receives, (B, K, width): each sender's vector and its edge type's, scaled by both their gates.

    Args:
        types: Of the edge into i from j, (B, K, K).
        type_gates: (B, TYPES).
        senders: (B, K).
    """
    weights = functional.pad(type_gates, (0, 1)).gather(1, types.flatten(1)).view_as(types) * senders[:, None]
    by_type = weights.new_zeros(*types.shape[:2], TYPES + 1).scatter_add(2, types, weights)
    return weights @ sent + by_type[..., :TYPES] @ type_vectors
