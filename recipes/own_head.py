"""A head of one's own: it matches each region to the whole expression, with no graph at all."""

import torch

from deixis.networks.baselines.base import Head, Match


class NoGraph(Head):
    def __init__(self, settings):
        super().__init__(settings)
        self.match = Match(2 * settings.width, settings)

    def score(self, inputs, batch):
        return self.match(torch.cat([inputs.objects, inputs.positions], -1), inputs.query)
