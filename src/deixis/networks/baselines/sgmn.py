"""SGMN (Yang et al., CVPR 2020): solves the phrase's graph from its leaves, passing one number for each object."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from deixis.grounding.settings import NetworkSettings
from deixis.networks.baselines.base import Batch, Head, Inputs, Match
from deixis.networks.geometry import area, centres, sides
from deixis.networks.layers import masked_softmax, of_mention, pairs_within, span_means

NEIGHBOURS = 5


def nearest(boxes: Tensor, real: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Each node's nearest others (B, K, n), which of them exist, and where they lie from it (B, K, n, 5)."""
    distances = torch.where(pairs_within(real), torch.cdist(centres(boxes), centres(boxes)), torch.inf)
    distances, others = distances.topk(min(NEIGHBOURS, boxes.shape[1]), largest=False)
    own, theirs = boxes[:, :, None], _of_others(boxes, others)
    corners = (theirs - centres(own).tile(2)) / sides(own).tile(2)
    offsets = torch.cat([corners, (area(theirs) / area(own))[..., None]], -1)
    return others, distances.isfinite(), functional.normalize(offsets, dim=-1) * 5**0.5


def _of_others(values: Tensor, others: Tensor) -> Tensor:
    return of_mention(values, others.flatten(1)).unflatten(1, others.shape[1:])


def _norm(values: Tensor) -> Tensor:
    return values / values.detach().abs().amax(-1, keepdim=True).clamp(min=1)


class Sgmn(Head):
    """Its units are the parser's sub-expressions. The gate says between which nodes a relation transfers."""

    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__(settings)
        width, text = settings.width, settings.text_width
        self.poolers, self.module_weights = nn.Linear(text, 4), nn.Linear(text, 3)
        self.edge_object, self.edge_offset = nn.Linear(width, width), nn.Linear(5, width)
        self.appearance, self.location, self.relation = (Match(width, settings) for _ in range(3))

    def score(self, inputs: Inputs, batch: Batch) -> Tensor:
        real, words = batch["real"], batch["mention_words"]
        others, exists, offsets = nearest(batch["boxes"], real)
        edges = (_of_others(self.edge_object(inputs.objects), others) + self.edge_offset(offsets)).flatten(1, 2)
        attention = self.poolers(inputs.states).mT
        maps = inputs.objects.new_zeros(*words.shape[:2], real.shape[1], dtype=torch.float32)  # one for each chunk
        solved = torch.zeros_like(words[..., 0])

        for step in reversed(range(batch["step_ends"].shape[1])):
            subject, anchor = batch["step_ends"][:, step].unbind(-1)
            unit = (of_mention(words, subject) | batch["step_words"][:, step] | of_mention(words, anchor))[:, None]
            as_subject, as_place, as_relation, as_object = (masked_softmax(attention, unit) @ inputs.embeddings).unbind(
                1
            )
            weights = self.module_weights(span_means(unit, inputs.states)).sigmoid()
            openness = self.openness(inputs.objects, inputs, batch, step)

            fresh = self.appearance(inputs.objects, as_object)
            objects = torch.where(of_mention(solved, anchor)[:, None], of_mention(maps, anchor), fresh) * openness
            related = self.relation(edges, as_relation).relu().view_as(others) * exists
            transfer = _norm((related * _of_others(objects, others)).sum(-1) * (openness > 0))
            modules = (
                self.appearance(inputs.objects, as_subject),
                self.location(inputs.positions, as_place),
                transfer * (subject != anchor)[:, None],
            )
            own = _norm((weights * torch.stack(modules, -1)).sum(-1))
            is_subject = functional.one_hot(subject, words.shape[1]).bool()
            maps = torch.where(is_subject[..., None], _norm(own + of_mention(maps, subject))[:, None], maps)
            solved = solved | is_subject
        return of_mention(maps, batch["subject"])
