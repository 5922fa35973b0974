"""The second stage: fits the weights with which the finder and the parts are combined."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from deixis.boxes import enclosing, iou
from deixis.datasets import Example
from deixis.evaluation.outcomes import truth_in
from deixis.grounding.batch import padded
from deixis.grounding.inference import FinderOutput
from deixis.networks.export import export
from deixis.networks.layers import ABSENT
from deixis.networks.verifier import Fused, VerifierFusion
from deixis.verification.verifier import Verifier

AXES = {
    "which": "bk",
    "fits": "bk",
    "present": "b",
    "twins": "bkk",
    "nested": "bkk",
    "appearance": "bk",
    "holds": "bkp",
    "kinds": "bp",
    "form": "b",
    "solved": "bk",
    "found": "b",
    "query": "b",
    "truth": "b",
    "matched": "bk",
}
NODES = 20  # the likeliest; the others have no chance, and would only slow the fit
FALSE_WEIGHT = 0.18  # of an absent case against a present one; most of what people ask for is there
WEIGHTS = {"anchor": 3.0, "attribute": 2.5, "category": 1.5, "description": 1.3, "wrong person": 6.0}  # scarce cases
RIDGE = 2e-4


class FusionCase(NamedTuple):
    row: Example
    arrays: dict[str, np.ndarray]
    """The fusion's inputs; `right` (K, 2), whether each node is one of the things and all of them; and `real`."""

    @property
    def is_expression(self) -> bool:
        """Whether a person wrote it to single something out."""
        return self.row.caption is None and self.row.dataset not in ("category", "arrangement")


def fusion_case(row: Example, output: FinderOutput, verifier: Verifier) -> FusionCase:
    scene, arrays = output.candidates.scene, verifier.fusion_inputs(output)
    members = truth_in(scene, row) / scene.frame
    is_one = len(members) > 1 and (row.merged or output.candidates.encoded.expression.plural)
    wholes = enclosing(members)[None] if is_one else members
    right = [iou(output.refined, boxes).max(axis=1, initial=0) > 0.5 for boxes in (members, wholes)]
    arrays |= {"right": np.stack(right, axis=-1), "real": np.ones(len(output.which), bool)}
    best = np.argsort(-output.which - 2 * arrays["solved"][:, 2])[:NODES]
    arrays |= {name: arrays[name][:, best] for name in ("twins", "nested")}
    return FusionCase(row, {name: x[best] if AXES.get(name, "bk")[1:2] == "k" else x for name, x in arrays.items()})


def collate(cases: Sequence[FusionCase]) -> dict[str, Tensor]:
    batch = {name: torch.tensor(padded([case.arrays[name] for case in cases])) for name in cases[0].arrays}
    is_there = torch.tensor([bool(case.row.boxes) for case in cases])
    return batch | {"which": batch["which"].where(batch["real"], ABSENT), "is_there": is_there}


def fuse(fusion: VerifierFusion, batch: Mapping[str, Tensor]) -> Fused:
    return fusion(*(batch[name] for name in AXES))


def fit_fusion(cases: Sequence[FusionCase]) -> VerifierFusion:
    by_parts = defaultdict(list)  # so that little is padding
    for index, case in enumerate(cases):
        by_parts[min(len(case.arrays["kinds"]), 5)].append(index)
    weights = [WEIGHTS.get(case.row.dataset, 1.0) for case in cases]
    shares = torch.tensor(weights) / sum(weights)
    batches = [(collate([cases[index] for index in alike]), shares[alike]) for alike in by_parts.values()]
    first = cases[0].arrays
    fusion = VerifierFusion(first["kinds"].shape[-1] - 1, len(first["form"]), len(first["query"]))
    start = torch.nn.utils.parameters_to_vector(fusion.parameters()).detach()
    optimiser = torch.optim.LBFGS(fusion.parameters(), max_iter=100, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        total = RIDGE * (torch.nn.utils.parameters_to_vector(fusion.parameters()) - start).square().sum()
        total = total + sum(share @ _losses(fuse(fusion, batch), batch) for batch, share in batches)
        optimiser.zero_grad()
        total.backward()
        return total

    optimiser.step(loss)
    return fusion.requires_grad_(False)


def _losses(fused: Fused, batch: Mapping[str, Tensor]) -> Tensor:
    logistic, is_there, right = functional.binary_cross_entropy_with_logits, batch["is_there"], batch["right"]
    choice = -fused.which.where(right[..., 1], -12).logsumexp(-1) * right[..., 1].any(-1)
    # The chosen node's fit is the confidence that users see.
    emphasis = (fused.which.detach().exp() + 0.03) * batch["real"]
    fits = (logistic(fused.fits, right.float(), reduction="none").mean(-1) * emphasis).sum(-1) * is_there
    presence = logistic(fused.present, is_there.float(), reduction="none")
    return choice + fits + 2 * presence * torch.where(is_there, 1, FALSE_WEIGHT)


def export_fusion(fusion: VerifierFusion, cases: Sequence[FusionCase], out: Path) -> None:
    batch = collate(cases[:2])
    export(fusion, {name: batch[name] for name in AXES}, AXES, [f"fused_{name}" for name in Fused._fields], out)
