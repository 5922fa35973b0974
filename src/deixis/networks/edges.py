"""Edge scores and pruning (eq. 3, 7 and 8)."""

import torch
from torch import Tensor, nn

from deixis.grounding.settings import NetworkSettings
from deixis.networks.layers import GraphLinear, at_least_mean, masked_softmax, parts

ANCHOR_PULL = {"visual": 0.2, "categorical": 0.7}


class EdgeWeights(nn.Module):
    """Eq. 3 is a term in i plus a term in j, so no K x K x width product is needed.

    The graphs' edge vectors lie side by side on the last axis, where elementwise work is fastest. The additions let
    the words choose how an edge is read out, and draw edges towards the relation's object.
    """

    own_part: Tensor

    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__()
        self.graphs, self.pruning, self.additions = settings.graph_count, settings.pruning, settings.additions
        width, doubled = self.graphs * settings.edge_width, 2 if self.additions else 1
        self.ends = GraphLinear(self.graphs, settings.width, 2 * settings.edge_width)
        self.language = nn.Linear(doubled * settings.text_width, doubled * width)
        if self.additions:
            pull = torch.tensor([ANCHOR_PULL[name] for name in settings.graph_names])
            self.anchor_pull = nn.Parameter(pull.view(-1, 1, 1, 1))
        else:
            self.readout = nn.Parameter(torch.randn(1, width) * settings.edge_width**-0.5)
        self.register_buffer("own_part", torch.eye(self.graphs).repeat_interleave(settings.edge_width, 0), False)

    def forward(
        self, nodes: Tensor, edges: Tensor, language: Tensor, linked: Tensor, anchors: Tensor | None = None
    ) -> Tensor:
        """Weights (G, B, K, K) of the edges from j into i.

        Args:
            edges: What the boxes add to each pair, (B, K, K, G x edge width).
            language: f_s; with the additions, after this step's relation.
            linked: The pairs within the sub-graph, (B, K, K).
            anchors: The log-probability (B, K) that each node is the relation's object.
        """
        into, out_of = (torch.cat(end.unbind(), -1) for end in parts(self.ends(nodes), 2))
        words = self.language(language)
        shift, readout = parts(words, 2) if self.additions else (words, self.readout)
        hidden = torch.tanh(edges + (into + shift[:, None])[:, :, None] + out_of[:, None])
        scores = (hidden.flatten(1, 2) @ (readout[..., None] * self.own_part)).permute(2, 0, 1).float().contiguous()
        scores = scores.view(self.graphs, -1, linked.shape[1], linked.shape[2])  # eq. 7
        if anchors is not None:
            scores = scores + self.anchor_pull * anchors[:, None]
        return masked_softmax(scores, at_least_mean(scores, linked) if self.pruning else linked)  # eq. 8
