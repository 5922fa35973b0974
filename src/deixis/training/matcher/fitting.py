"""The matcher's batches and its loss."""

import random
from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from deixis.boxes import iou, mirrored
from deixis.encoders.siglip2.spec import REGION_VECTOR
from deixis.grounding.batch import padded
from deixis.networks.layers import ABSENT
from deixis.networks.matcher import Matched
from deixis.training.data.batches import BatchBuilder
from deixis.training.data.cases import Case
from deixis.training.engine.loss import choice_loss, target_arrays
from deixis.verification.matching import matcher_inputs

# Each input's axes of varying length, as in `grounding.batch`.
AXES = {
    "regions": "bk",
    "boxes": "bk",
    "traits": "bk",
    "evidence": "bkc",
    "words": "bl",
    "word_roles": "bl",
    "captions": "bc",
    "mention_words": "bcl",
    "mention_kinds": "bc",
}


def batch_of(
    cases: Sequence[Case], builder: BatchBuilder, translation: np.ndarray, rng: random.Random
) -> dict[str, Tensor]:
    """The inputs, half of them mirrored; each node's `overlap` with the answer; and whether the thing `is_there`."""
    rows = []
    for case in cases:
        candidates = builder.candidates(case)
        arrays = matcher_inputs(candidates, candidates.scene.regions[REGION_VECTOR].astype(np.float32), translation)
        if rng.random() < 0.5:
            arrays |= {"boxes": mirrored(candidates.boxes), "words": np.array(candidates.encoded.mirrored_word_vectors)}
        overlap = iou(candidates.boxes, target_arrays([(case, candidates)], [False])["wholes"][0]).max(axis=1)
        rows.append(arrays | {"overlap": overlap, "is_there": np.array(len(case.boxes) > 0)})
    return {name: torch.tensor(padded([row[name].astype(np.float32) for row in rows])) for name in rows[0]}


def matcher_loss(output: Matched, batch: Mapping[str, Tensor], pairs: int) -> Tensor:
    """The batch ends with the true cases of so many minimal pairs, and then their false ones."""
    logistic, overlap = functional.binary_cross_entropy_with_logits, batch["overlap"]
    is_node, is_right, known = batch["traits"][..., -1], overlap > 0.5, len(overlap) - pairs
    emphasis = (output.which.detach().softmax(-1) + 0.05) * is_node
    fits = (logistic(output.fits, is_right.float(), reduction="none") * emphasis).sum(-1)
    present = logistic(output.present, batch["is_there"], reduction="none")
    losses = (choice_loss(output.which, overlap) + 0.4 * fits + 0.4 * present)[:known]

    # Something else may fit a pair's false text, so it is judged only at the true text's target.
    at_target, is_reached = output.fits.where(is_right, ABSENT).amax(-1), is_right.any(-1)
    true, false = at_target[known - pairs : known], at_target[known:]
    ranking = functional.softplus(false - true) + 0.5 * functional.softplus(false)
    return torch.cat([losses, ranking * is_reached[known:] * is_reached[known - pairs : known]]).mean()
