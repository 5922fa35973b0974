"""The verifier's two small networks: whether a part holds, and what that does to the finder's answer."""

from itertools import chain
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from deixis.networks.layers import parts

WIDTH = 48


class PartScorer(nn.Module):
    """The log odds that a part holds of a region, where true and false statements are equally common.

    The arguments are the widths of the inputs that `verification.features.part_features` gives.
    """

    def __init__(self, subject: int, support: int, context: int) -> None:
        super().__init__()
        self.support, self.support_modulation = nn.Linear(support, WIDTH), nn.Linear(context, 2 * WIDTH)
        self.pooled = nn.Linear(WIDTH, WIDTH)
        self.joint, self.joint_modulation = nn.Linear(subject + WIDTH, 2 * WIDTH), nn.Linear(context, 4 * WIDTH)
        self.logit = nn.Sequential(nn.GELU(), nn.Dropout(0.15), nn.Linear(2 * WIDTH, 1))

    def forward(self, subject: Tensor, support: Tensor, context: Tensor) -> Tensor:
        scale, shift = parts(self.support_modulation(context)[:, None], 2)
        shown = self.pooled(functional.gelu(self.support(support) * (1 + scale) + shift)).amax(1)
        scale, shift = parts(self.joint_modulation(context), 2)
        return self.logit(self.joint(torch.cat([subject, shown], -1)) * (1 + scale) + shift)[:, 0]


class Ensemble(nn.ModuleList):
    def forward(self, *inputs: Tensor) -> Tensor:
        return torch.stack([member(*inputs) for member in self]).mean(0)


class Fused(NamedTuple):
    """Calibrated logits, as in `matching.MatchOutput`."""

    which: Tensor  # (B, K)
    fits: Tensor  # (B, K, 2)
    present: Tensor  # (B,)
    doubts: Tensor  # (B, K, P), how much each part lowers the presence of each node


class VerifierFusion(nn.Module):
    """A weighted product of the finder, the matcher and the parts. It is small, since only val can teach it.

    On its own training photos the finder is nearly always right, and would be trusted too much.
    """

    def __init__(self, kinds: int, forms: int, queries: int) -> None:
        super().__init__()
        # For the choice and for presence: the scale and shift of each kind's logit, and the weight of its doubt.
        self.by_kind = nn.Parameter(torch.tensor([[1.0, 0.0, 1.0]]).repeat(kinds, 2))
        self.denial = nn.Parameter(torch.zeros(1, 3))  # added to those for presence
        self.kind_bias, self.sharing = (nn.Parameter(torch.zeros(kinds + 1)) for _ in range(2))
        # By the expression's form: the weights of the finder's two outputs, the whole text and the doubts; a bias.
        self.by_form = nn.Linear(forms, 5)
        self.appearance = nn.Parameter(torch.zeros(()))
        # By the query's form: the weights of the solution for the choice and for presence; the changes to `by_form`'s.
        self.by_query = nn.Linear(queries, 4 + 4 + 5, bias=False)
        self.truth = nn.Parameter(torch.zeros(()))
        self.by_match = nn.Linear(forms, 3)  # by the expression's form: the weights of the matcher's three outputs
        self.fit_change = nn.Linear(12, 2)
        for weight in chain(*(x.parameters() for x in (self.by_form, self.by_query, self.by_match, self.fit_change))):
            nn.init.zeros_(weight)

    def forward(
        self,
        which: Tensor,
        fits: Tensor,
        present: Tensor,
        twins: Tensor,
        nested: Tensor,
        appearance: Tensor,
        holds: Tensor,
        kinds: Tensor,
        form: Tensor,
        solved: Tensor,
        found: Tensor,
        query: Tensor,
        truth: Tensor,
        matched: Tensor,
    ) -> Fused:
        """The finder's three outputs, and the other inputs that `verification.verifier.fusion_inputs` gives."""
        for_choice, for_presence, change = self.by_query(query).split([4, 4, 5], -1)
        trust_in_choice, trust_in_presence, likeness, caution, bias = (self.by_form(form) + change).unbind(-1)
        before = which.log_softmax(-1)
        # A torso wears no hat either, so a part is also judged at the likelier boxes around and within a node.
        mixing = functional.normalize(nested * (before.exp()[:, None] + 1e-9), p=1, dim=-1, eps=1e-12)
        share = (kinds @ self.sharing).sigmoid()[:, None]
        holds = holds + share * (mixing @ holds - holds)

        by_kind = torch.cat([self.by_kind, functional.pad(self.denial, (3, 0))])
        scale, shift, weight = (kinds @ by_kind)[:, None].unflatten(-1, (2, 3)).unbind(-1)
        doubts = weight.abs() * functional.softplus(-(scale * holds[..., None] + shift))  # (B, K, P, 2)
        against_choice, against_presence = doubts.sum(2).unbind(-1)
        after = trust_in_choice.exp()[:, None] * before + likeness[:, None] * appearance - against_choice
        match_choice, match_fit, match_presence = (self.by_match(form)[:, None] * matched.clamp(-10, 10)).unbind(-1)
        after = (after + match_choice + (solved * for_choice[:, None]).sum(-1)).log_softmax(-1)
        support = self.appearance * appearance + match_fit - caution.exp()[:, None] * against_presence
        support = (after + support).logsumexp(-1) + match_presence[:, 0]
        present = trust_in_presence.exp() * present + support + kinds.sum(1) @ self.kind_bias + bias
        present = present + (found * for_presence).sum(-1) + self.truth * truth

        # Several boxes on one object share its chance.
        was, now = ((twins @ each.exp()[..., None])[..., 0] * 0.98 + 0.01 for each in (before, after))
        was, now = was.log() - (1 - was).log(), now.log() - (1 - now).log()
        behind = (after.exp() * against_choice).sum(-1, keepdim=True) - against_choice
        cues = torch.stack(
            [now - was, was, behind.clamp(-8, 8), against_choice.log1p(), *fits.clamp(-8, 8).unbind(-1)], -1
        )
        cues = torch.cat([cues, solved, matched[..., :2].clamp(-8, 8)], -1)
        return Fused(after, fits + self.fit_change(cues), present, doubts[..., 1])
