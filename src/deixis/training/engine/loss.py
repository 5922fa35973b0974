"""The losses of eq. 12, 13 and 15, and those of the finder's further outputs."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from deixis.boxes import enclosing, mirrored
from deixis.grounding.batch import padded
from deixis.grounding.candidates import Candidates
from deixis.grounding.stages import State
from deixis.networks.geometry import iou, sides
from deixis.networks.layers import ABSENT, of_mention
from deixis.training.data.cases import NO_BOXES, Case
from deixis.training.settings import Settings

UNREACHABLE = np.full((1, 4), -1, np.float32)  # keeps an empty list of boxes from being an empty axis
MARGIN = 0.1
BOX_WEIGHT = 4  # boxes are in shares of the frame, so their errors are small beside the choice's


def target_arrays(batch: Sequence[tuple[Case, Candidates]], mirror: Sequence[bool]) -> dict[str, np.ndarray]:
    """`members` are the things described; `wholes` are the boxes that count as the one answer."""
    cases = [case for case, _ in batch]
    wholes = [
        enclosing(case.boxes)[None]
        if len(case.boxes) > 1 and (case.merged or candidates.encoded.expression.plural)
        else case.boxes
        for case, candidates in batch
    ]

    def stacked(lists: Sequence[np.ndarray]) -> np.ndarray:
        shown = [mirrored(boxes) if flip else boxes for boxes, flip in zip(lists, mirror, strict=True)]
        return padded([boxes if len(boxes) else UNREACHABLE for boxes in shown])

    return {
        "wholes": stacked(wholes),
        "members": stacked([case.boxes for case in cases]),
        "known_peers": stacked([NO_BOXES if case.peers is None else case.peers for case in cases]),
        "is_there": np.array([len(case.boxes) > 0 for case in cases]),
        "borrowed": np.array([case.synthetic for case in cases]),
        "rehearsed": np.array([case.rehearsed for case in cases]),
    }


def choice_loss(scores: Tensor, overlap: Tensor) -> Tensor:
    """Any node above IoU 0.5 is right (eq. 12 has the best one alone), and tighter ones are favoured."""
    log_chance = scores.log_softmax(-1)
    best = overlap.amax(-1, keepdim=True)
    right = (overlap > 0.5) | (overlap == best)
    soft = functional.normalize(right * overlap**6, p=1, dim=-1)
    any_right = torch.where(right, log_chance, ABSENT).logsumexp(-1)
    return -(0.6 * any_right + 0.4 * (soft * log_chance).sum(-1)) * (best[:, 0] > 0.35)


def finder_loss(state: State) -> Tensor:
    """Each case's loss, (B,)."""
    boxes, real, is_there = state["boxes"], state["real"], state["is_there"]

    def overlap_with(own: Tensor, name: str) -> Tensor:
        return iou(own[:, :, None], state[name][:, None]) * real[..., None]

    overlap, nearest = overlap_with(boxes, "wholes").max(-1)
    affinity = torch.where(real, of_mention(state["affinity"], state["subject"]), ABSENT)
    which = choice_loss(state["which"], overlap) + 0.25 * choice_loss(affinity, overlap)

    as_member, nearest_member = overlap_with(boxes, "members").max(-1)
    targets = torch.where(
        (as_member > overlap)[..., None],
        state["members"].take_along_dim(nearest_member[..., None], 1),
        state["wholes"].take_along_dim(nearest[..., None], 1),
    )
    error = (state["refined"] - targets) / sides(targets).repeat(1, 1, 2)
    weight = (torch.maximum(overlap, as_member) > 0.35) * (state["which"].detach().softmax(-1) + 0.05)
    offsets = functional.smooth_l1_loss(error.clamp(-2, 2), torch.zeros_like(error), beta=0.03, reduction="none")
    regression = (weight * offsets.sum(-1)).sum(-1)

    logistic = functional.binary_cross_entropy_with_logits
    refined = state["refined"].detach()
    fitting = torch.stack([overlap_with(refined, name).amax(-1) > 0.5 for name in ("members", "wholes")], -1)
    fits = (logistic(state["fits"], fitting.float(), reduction="none") * real[..., None]).sum((1, 2))

    is_peer = overlap_with(boxes, "known_peers").amax(-1) > 0.5
    kinship = logistic(of_mention(state["kinship"], state["subject"]), is_peer.float(), reduction="none")
    kinship = (kinship * real).sum(-1) * is_peer.any(-1)

    present = logistic(state["present"], is_there.float(), reduction="none") * ~state["borrowed"]
    return is_there * (which + regression + 0.06 * fits + 0.03 * kinship) + present


def plain_loss(state: State, settings: Settings) -> Tensor:
    """Eq. 12, 13 and 15 as printed, (B,): the node of highest IoU is the target, and its box is regressed."""
    overlaps = torch.where(state["real"][..., None], iou(state["boxes"][:, :, None], state["wholes"][:, None]), -1)
    overlap, nearest = overlaps.max(-1)
    target = overlap.argmax(-1)
    if settings.loss == "triplet":
        losses = _triplet_loss(state["scores" if "scores" in state else "which"], target)
    else:
        losses = functional.cross_entropy(state["which"], target, reduction="none")
    if "refined" in state:
        box, truth = of_mention(state["refined"], target), of_mention(state["wholes"], of_mention(nearest, target))
        losses = losses + BOX_WEIGHT * functional.smooth_l1_loss(box, truth, beta=0.02, reduction="none").sum(-1)
    return losses * state["is_there"]


def _triplet_loss(scores: Tensor, target: Tensor) -> Tensor:
    """DGA and CMRIN draw one of the nodes that violate the margin. This is the mean over that draw."""
    violations = (MARGIN + scores - of_mention(scores, target)[:, None]).relu().scatter(1, target[:, None], 0)
    return violations.sum(-1) / (violations > 0).sum(-1).clamp(min=1)


def imitation_loss(state: State, teacher: State) -> Tensor:
    """How far each case's answers (B,) have moved from a teacher's."""
    logistic, chance = functional.binary_cross_entropy_with_logits, teacher["which"].softmax(-1)
    which = -(chance * state["which"].log_softmax(-1)).sum(-1)
    drift = ((state["refined"] - teacher["refined"]) / sides(state["boxes"]).repeat(1, 1, 2)).abs().sum(-1)
    fits = logistic(state["fits"], teacher["fits"].sigmoid(), reduction="none").sum(-1) * state["real"]
    present = logistic(state["present"], teacher["present"].sigmoid(), reduction="none")
    return which + (chance * drift).sum(-1) + 0.06 * fits.sum(-1) + present
