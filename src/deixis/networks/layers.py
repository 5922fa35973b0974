"""Small pieces that the finder's parts share. Padding enters none of their means or softmaxes."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

Batch = Mapping[str, Tensor]
"""The inputs of `grounding/batch.py`, and what earlier stages have computed."""

ABSENT = -1e4


class GraphLinear(nn.Module):
    """One linear layer for each graph, on (G, B, K, width)."""

    def __init__(self, graphs: int, inputs: int, outputs: int) -> None:
        super().__init__()
        self.graphs, self.outputs = graphs, outputs
        self.weight = nn.Parameter(torch.empty(graphs * inputs, outputs).uniform_(-1, 1) * inputs**-0.5)
        self.bias = nn.Parameter(torch.zeros(graphs, 1, outputs))

    def forward(self, x: Tensor) -> Tensor:
        if torch.onnx.is_in_onnx_export():  # the same product without reshaping, which costs the runtime more
            return x @ self.weight.view(self.graphs, 1, -1, self.outputs) + self.bias[:, None]
        rows = torch.baddbmm(self.bias, x.flatten(1, 2), self.weight.view(self.graphs, -1, self.outputs))
        return rows.view(self.graphs, x.shape[1], x.shape[2], self.outputs)


class SharedToGraphs(nn.Linear):
    """From one input (B, K, inputs) to a different projection for each graph, (G, B, K, outputs)."""

    def __init__(self, graphs: int, inputs: int, outputs: int) -> None:
        super().__init__(inputs, graphs * outputs)
        self.graphs = graphs

    def forward(self, x: Tensor) -> Tensor:
        return torch.stack(parts(super().forward(x), self.graphs))


def parts(values: Tensor, count: int) -> tuple[Tensor, ...]:
    """Equal parts of the last axis. Unlike `chunk`, this exports as one operation."""
    return values.split([int(values.shape[-1]) // count] * count, -1)


def floats(values: Tensor) -> Tensor:
    """In the precision that matrix products take just now."""
    device = values.device.type
    return values.to(torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else torch.float32)


def masked_softmax(scores: Tensor, mask: Tensor) -> Tensor:
    """Zero outside the mask, and everywhere if the mask is empty."""
    return torch.where(mask, scores.float(), ABSENT).softmax(-1) * mask


def at_least_mean(scores: Tensor, mask: Tensor) -> Tensor:
    """The paper says "above the mean", which leaves nothing of a single score or a tie."""
    scores = scores.detach().float()
    mean = (scores * mask).sum(-1, keepdim=True) / mask.sum(-1, keepdim=True).clamp(min=1)
    return mask & (scores > mean - 1e-5)


def pairs_within(nodes: Tensor) -> Tensor:
    """From a mask of nodes (B, K), the pairs of two different ones, (B, K, K)."""
    index = torch.arange(nodes.shape[1], device=nodes.device)
    return nodes[:, :, None] & nodes[:, None] & (index[:, None] != index)


def span_means(spans: Tensor, values: Tensor) -> Tensor:
    """The mean (B, S, width) of values (B, L, width) over each of S spans, given as masks (B, S, L)."""
    spans = spans.float()
    return (spans / spans.sum(-1, keepdim=True).clamp(min=1)) @ values


def of_mention(values: Tensor, mention: Tensor) -> Tensor:
    """From (B, C, ...), each question's row for the given mentions, (B,) or (B, n)."""
    if torch.onnx.is_in_onnx_export():
        return _GatherRows.apply(values, mention[..., None])
    return _rows(values, mention)


def _rows(values: Tensor, mention: Tensor) -> Tensor:
    questions = torch.arange(values.shape[0], device=values.device)
    return values[questions if mention.dim() == 1 else questions[:, None], mention]


class _GatherRows(torch.autograd.Function):
    """Indexing exports as some fifteen small operations, where one will do."""

    @staticmethod
    def forward(context: Any, values: Tensor, indices: Tensor) -> Tensor:
        return _rows(values, indices[..., 0])

    @staticmethod
    def symbolic(graph: Any, values: Any, indices: Any) -> Any:
        return graph.op("GatherND", values, indices, batch_dims_i=1)
