"""Averages a fine-tuned finder with the one that it started from (WiSE-FT), as far as held-out rows advise."""

from collections.abc import Mapping, Sequence
from copy import deepcopy

import numpy as np
import torch
from torch import Tensor, nn

from deixis.language import parse_each
from deixis.networks.geometry import iou
from deixis.progress import tell
from deixis.training.data.cases import Case
from deixis.training.data.mixture import case_of
from deixis.training.data.training_data import TrainingData

SHARES = (0.0, 0.5, 1.0)  # of the way from the starting weights to the tuned ones
FEWEST_ROWS, MOST_ROWS = 30, 500


def held_out_cases(data: TrainingData) -> list[Case]:
    """Empty if there are too few to judge by. All of the training is then kept."""
    rows = [row for row in data.val if row.boxes]
    rows = rows[:: len(rows) // MOST_ROWS + 1]
    readable, scenes = parse_each(row.text for row in rows), data.scenes_of(rows)
    cases = [case_of(row, scenes[row.image]) for row in rows if row.image and row.text in readable]
    return cases if len(cases) >= FEWEST_ROWS else []


def average_with_start(
    finder: nn.Module, start: nn.Module, held_out: Sequence[Mapping[str, Tensor]], teaches_more: bool
) -> None:
    """Changes `finder`. `held_out` are batches with their targets; see `best_share` for `teaches_more`."""
    before, after = start.state_dict(), deepcopy(finder.state_dict())

    def move(share: float) -> nn.Module:
        finder.load_state_dict({name: before[name].lerp(value, share) for name, value in after.items()})
        return finder

    share = best_share(np.array([_chances(move(share), held_out) for share in SHARES]), teaches_more)
    move(share)
    if share < 1:
        kept = "half of its training" if share else "its starting weights"
        tell(f"The finder keeps {kept}, since more did not clearly help on the held-back rows.")


def best_share(chances: np.ndarray, teaches_more: bool) -> float:
    """From the chance (SHARES, rows) of a right box. Of the shares within a standard error of the best, the smallest.

    With `teaches_more`, training has a use that the choice of a box does not show, and the largest is taken.
    """
    gaps = chances[chances.mean(axis=1).argmax()] - chances
    is_as_good = gaps.mean(axis=1) <= gaps.std(axis=1, ddof=1) / gaps.shape[1] ** 0.5
    return float(np.array(SHARES)[is_as_good][-1 if teaches_more else 0])


@torch.inference_mode()
def _chances(finder: nn.Module, batches: Sequence[Mapping[str, Tensor]]) -> np.ndarray:
    """For each row. This varies far less than whether the one best box is right."""
    chances = []
    for batch in batches:
        state = finder(batch)
        is_right = iou(state["refined"][:, :, None], batch["wholes"][:, None]).amax(-1) > 0.5
        chances.append((state["which"].softmax(-1) * is_right).sum(-1))
    return torch.cat(chances).numpy()
