"""The visual side of Otani et al. 2020: features for each pair of grounded phrases.

The paper sums the two regions' features, which hides whether they are one region. Here a pair also has
the overlap of its boxes and their confidences.
"""

import torch
from torch import Tensor, nn

from deixis.encoders.owlvit.spec import EMBEDDING_WIDTH
from deixis.networks.geometry import area, intersection, sides
from deixis.paraphrase.groundings import CANDIDATES, TRAITS

REDUCED_WIDTH = 4  # any wider, and it learns its few thousand photos by heart
WIDTH = 64
OVERLAPS = 16


class RegionPairs(nn.Module):
    mean: Tensor
    std: Tensor

    def __init__(self, samples: Tensor, dropout: float) -> None:
        """`samples` are embeddings (n, EMBEDDING_WIDTH) to standardise by."""
        super().__init__()
        self.register_buffer("mean", samples.mean(0))
        self.register_buffer("std", (samples - samples.mean(0)).square().mean().sqrt())
        self.reduce = nn.Sequential(nn.Linear(EMBEDDING_WIDTH, REDUCED_WIDTH), nn.Tanh(), nn.Dropout(dropout))
        self.own = nn.Sequential(
            nn.Linear(REDUCED_WIDTH + 2 * (1 + CANDIDATES) + TRAITS + 7, 2 * WIDTH),
            nn.ReLU(),
            nn.Dropout(dropout),
            nn.Linear(2 * WIDTH, 2 * WIDTH),
        )
        self.overlap = nn.Linear(OVERLAPS, WIDTH, bias=False)
        self.pair = nn.Sequential(nn.ReLU(), nn.Linear(WIDTH, WIDTH), nn.ReLU())

    def forward(self, boxes: Tensor, fits: Tensor, embeddings: Tensor, traits: Tensor, pairs: Tensor) -> Tensor:
        """Features (P, WIDTH) that do not depend on a pair's order; see `paraphrase.groundings` for the inputs."""
        embeddings = (embeddings - self.mean) / self.std
        reduced, closest = self.reduce(embeddings), boxes[:, 0]
        presence = traits[:, :1]
        described = [reduced, fits, _logit(fits), traits, _logit(presence), 2 * closest - 1, sides(closest).log()]
        as_first, as_second = self.own(torch.cat(described, 1)).split([WIDTH] * 2, 1)

        # Each pair in both orders, (2P,).
        first, second = torch.cat([pairs, pairs.flip(1)]).unbind(1)
        direction = nn.functional.normalize(embeddings, dim=1)
        cosine = (direction[pairs[:, 0]] * direction[pairs[:, 1]]).sum(1, keepdim=True).repeat(2, 1)
        overlaps = torch.cat([_overlaps(boxes[first], fits[first], boxes[second], fits[second]), cosine], 1)
        features = self.pair(
            as_first.index_select(0, first) + as_second.index_select(0, second) + self.overlap(4 * overlaps - 1)
        )
        return features.view(2, -1, WIDTH).sum(0)


def _logit(chance: Tensor) -> Tensor:
    return ((chance + 1e-3) / (1.001 - chance)).log() / 3


def _shares(first: Tensor, second: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The IoU, the share of the first box inside the second, and the reverse."""
    shared, first_area, second_area = intersection(first, second), area(first), area(second)
    return shared / (first_area + second_area - shared), shared / first_area, shared / second_area


def _overlaps(boxes: Tensor, fits: Tensor, other_boxes: Tensor, other_fits: Tensor) -> Tensor:
    """How one phrase's boxes lie on another's, (P, OVERLAPS - 1): the closest matches, and the candidates."""
    iou, inside, around = _shares(boxes[:, :, None], other_boxes[:, None])
    closest, other_closest = boxes[:, 0], other_boxes[:, 0]
    apart = (closest - other_closest).abs().mean(1) / (area(closest) + area(other_closest)).sqrt()
    of_closest = [iou[:, 0, 0], inside[:, 0, 0], around[:, 0, 0], apart.log1p(), iou[:, 1, 1]]

    mine, theirs = fits[:, 1:], other_fits[:, 1:]
    is_one = (4 * iou[:, 1:, 1:] - 1.2).clamp(0, 1)
    their_fit = (is_one * theirs[:, None]).amax(2)  # how well each of my candidates fits the other phrase
    share, their_share = (each / (each.sum(1, keepdim=True) + 1e-6) for each in (mine, theirs))
    sharp, their_sharp = (each**3 / ((each**3).sum(1, keepdim=True) + 1e-9) for each in (share, their_share))
    both, both_sharp = share[:, :, None] * their_share[:, None], sharp[:, :, None] * their_sharp[:, None]
    of_candidates = [
        (both * is_one).sum((1, 2)),
        (both_sharp * is_one).sum((1, 2)),
        (both_sharp * iou[:, 1:, 1:]).sum((1, 2)),
        (both_sharp * inside[:, 1:, 1:]).sum((1, 2)),
        (share * inside[:, 1:, 0]).sum(1),
        their_fit[:, 0],
        (share * their_fit).sum(1),
        (mine * their_fit).amax(1),
        (mine * their_fit).sum(1).log1p(),
        (mine - their_fit).relu().sum(1).log1p(),
    ]
    return torch.stack(of_closest + of_candidates, 1)
