"""Names a region's colour from both encoders' features and its pixels."""

import torch
from torch import Tensor, nn

from deixis.encoders.colours import COLOURS

WIDTH, DROPOUT = 64, 0.5


class ColourHead(nn.Module):
    """For each colour name, the log of how much likelier the region makes it than its `prior`.

    `examples` (n, features) give the mean and spread of the inputs, which end with the colour histogram.
    """

    mean: Tensor
    deviation: Tensor
    log_prior: Tensor

    def __init__(self, examples: Tensor, prior: Tensor) -> None:
        super().__init__()
        examples = _rooted(examples)
        deviation = examples.std(0) + 0.2 * examples.std(0).quantile(0.3)
        deviation[-COLOURS.width :] = examples[:, -COLOURS.width :].std()  # most bins are mostly empty
        for name, value in ("mean", examples.mean(0)), ("deviation", deviation), ("log_prior", prior.log()):
            self.register_buffer(name, value)
        layers = nn.Dropout(DROPOUT), nn.Linear(examples.shape[1], WIDTH), nn.GELU(), nn.Linear(WIDTH, len(prior))
        self.logits = nn.Sequential(*layers)

    def forward(self, regions: Tensor) -> Tensor:
        logits = self.logits((_rooted(regions) - self.mean) / self.deviation)
        return (logits + self.log_prior).log_softmax(-1) - self.log_prior


def _rooted(regions: Tensor) -> Tensor:
    return torch.cat([regions[:, : -COLOURS.width], regions[:, -COLOURS.width :].sqrt()], -1)
