"""A transformer over the candidates and the words together, which sees both encoders' features."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from deixis.networks.geometry import area, centres, intersection, sides
from deixis.networks.layers import ABSENT, parts, span_means

HEADS, EDGE_WIDTH, PLACES = 4, 24, 24
HIDDEN = 0.3  # the share of training cases without the regions' vectors, and without the mentions'


class Matched(NamedTuple):
    """Logits."""

    which: Tensor  # (B, K), that a node is the one meant
    fits: Tensor  # (B, K), that it is as described, even if the thing may not be there
    present: Tensor  # (B,)


class Layer(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.attend = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.mix = nn.Linear(width, width)
        self.mlp = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 3 * width), nn.GELU(), nn.Linear(3 * width, width)
        )

    def forward(self, tokens: Tensor, bias: Tensor) -> Tensor:
        shape = 3 * HEADS, self.mix.in_features // HEADS
        query, key, value = self.attend(tokens).unflatten(-1, shape).transpose(1, 2).split(HEADS, 1)
        attention = (query @ key.transpose(2, 3) * shape[1] ** -0.5 + bias).softmax(-1)
        tokens = tokens + self.mix((attention @ value).transpose(1, 2).flatten(2))
        return tokens + self.mlp(tokens)


class Matcher(nn.Module):
    """`sizes` holds the last axis of each of `verification.matching.matcher_inputs`. Padding is all zeros."""

    region_mean: Tensor
    region_deviation: Tensor

    def __init__(self, sizes: dict[str, int], width: int = 64, layers: int = 2) -> None:
        super().__init__()
        self.register_buffer("region_mean", torch.zeros(sizes["regions"]))
        self.register_buffer("region_deviation", torch.ones(sizes["regions"]))
        self.look, self.caption, self.word = (
            nn.Linear(sizes[name], width) for name in ("regions", "captions", "words")
        )
        self.place = nn.Sequential(nn.Linear(9 + sizes["traits"], width), nn.GELU(), nn.Linear(width, width))
        self.role, self.kind = (nn.Linear(sizes[name], width) for name in ("word_roles", "mention_kinds"))
        self.word_places = nn.Parameter(0.1 * torch.randn(PLACES, width))
        self.read = Layer(width)
        self.evidence, self.modulation = nn.Linear(sizes["evidence"], width), nn.Linear(width, 3 * width)
        self.weighed = nn.Linear(width, width)
        self.edges = nn.Sequential(nn.Linear(10, EDGE_WIDTH), nn.GELU(), nn.Linear(EDGE_WIDTH, layers * HEADS))
        self.layers = nn.ModuleList(Layer(width) for _ in range(layers))
        self.logits = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3))

    def forward(
        self,
        regions: Tensor,
        boxes: Tensor,
        traits: Tensor,
        evidence: Tensor,
        words: Tensor,
        word_roles: Tensor,
        captions: Tensor,
        mention_words: Tensor,
        mention_kinds: Tensor,
    ) -> Matched:
        is_node, is_word, is_mention = traits[..., -1], mention_words[:, 0], mention_words.amax(-1)
        places = torch.arange(words.shape[1], device=words.device).clamp(max=PLACES - 1)
        text = self._sometimes(self.word(_of_unit_size(words)), 0.2, each_token=True)
        text = self.read(text + self.role(word_roles) + self.word_places[places], _mask(is_word))
        meaning = self._sometimes(self.caption(_of_unit_size(captions)), 1)
        mentions = span_means(mention_words, text) + self.kind(mention_kinds) + meaning

        look = self._sometimes(self.look((regions - self.region_mean) / self.region_deviation), 1)
        scale, shift, sought = parts(self.modulation(mentions)[:, None], 3)
        weighed = functional.gelu(self.evidence(evidence) * (1 + scale) + shift + 0.5 * sought * look[:, :, None])
        weighed = self.weighed((weighed * is_mention[:, None, :, None]).sum(2))
        nodes = 0.5 * look + self.place(torch.cat([_place(boxes), traits], -1)) + weighed

        tokens, count = torch.cat([nodes, mentions, text], 1), boxes.shape[1]
        mask = _mask(torch.cat([is_node, is_mention, is_word], 1))
        edges = self.edges(_edges(boxes)).permute(0, 3, 1, 2)
        edges = functional.pad(edges, (0, tokens.shape[1] - count, 0, tokens.shape[1] - count))
        for layer, bias in zip(self.layers, edges.split(HEADS, 1), strict=True):
            tokens = layer(tokens, 3 * bias + mask.to(bias.dtype))
        which, fits, present = self.logits(tokens).float().unbind(-1)
        return Matched(which[:, :count] + ABSENT * (1 - is_node), fits[:, :count], present[:, count])

    def _sometimes(self, values: Tensor, share: float, each_token: bool = False) -> Tensor:
        """Hides vectors in training, so that the encoders' scores alone suffice for what it never showed."""
        if not self.training:
            return values
        return values * (torch.rand_like(values[:, : None if each_token else 1, :1]) > share * HIDDEN)


def _of_unit_size(vectors: Tensor) -> Tensor:
    return vectors * (vectors.square().mean(-1, keepdim=True) + 1e-9).rsqrt()


def _mask(is_real: Tensor) -> Tensor:
    return ABSENT * (1 - is_real[:, None, None])


def _place(boxes: Tensor) -> Tensor:
    size = sides(boxes).log() + 1.5
    return torch.cat([4 * boxes - 2, 4 * centres(boxes) - 2, size, 4 * area(boxes)[..., None] - 1], -1)


def _edges(boxes: Tensor) -> Tensor:
    """(B, K, K, 10): where the second box lies from the first."""
    first, second = boxes[:, :, None], boxes[:, None]
    offset, shared = centres(second) - centres(first), intersection(first, second)
    relative = (offset / (sides(first) + sides(second)) * 2).clamp(-3, 3)
    shares = shared / area(first), shared / area(second), shared / (area(first) + area(second) - shared)
    lower = 4 * (second[..., 3] - first[..., 3])
    scale = (sides(second).log() - sides(first).log()) / 2
    return torch.cat([3 * offset, relative, scale, 2 * torch.stack([*shares, lower / 2], -1)], -1)
