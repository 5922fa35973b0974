"""How much of its training a fine-tuned finder keeps."""

import numpy as np
import pytest
import torch
from torch import nn

from deixis.training.averaging import average_with_start, best_share

BOXES = torch.tensor([[0, 0, 0.4, 1], [0.6, 0, 1, 1]])


class Chooser(nn.Module):
    """Favours the first of two boxes by its one weight."""

    def __init__(self, logit):
        super().__init__()
        self.logit = nn.Parameter(torch.tensor(logit))

    def forward(self, batch):
        rows = len(batch["wholes"])
        return {"which": (self.logit * torch.tensor([1, 0])).expand(rows, 2), "refined": BOXES.expand(rows, 2, 4)}


@pytest.mark.parametrize("teaches_more", [False, True])
@pytest.mark.parametrize(("target", "kept"), [(0, 2.0), (1, -2.0)])
def test_training_is_kept_if_it_helps_and_undone_if_it_harms(target, kept, teaches_more):
    finder = Chooser(2.0)
    average_with_start(finder, Chooser(-2.0), [{"wholes": BOXES[target].expand(30, 1, 4)}], teaches_more)
    assert finder.logit.item() == kept


def test_a_gain_within_the_noise_counts_only_if_the_rows_teach_more():
    noise = np.resize([0.3, -0.3], 40)
    chances = 0.5 + np.outer([0, 0.5, 1], noise + 0.01)
    assert (best_share(chances, teaches_more=False), best_share(chances, teaches_more=True)) == (0, 1)
    assert best_share(chances + np.c_[[0, 0.2, 0.2]], teaches_more=False) == 0.5
