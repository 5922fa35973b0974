"""The transformer that all towers share, rewritten so that every layer tolerates int8.

A few channels of the residual stream are far larger than the rest, which wastes an 8-bit range. Here the
stream is centred and turned by a fixed rotation, which spreads them over all channels. The rotation and
the norms' gains fold into the weights, so the function is unchanged and nothing needs calibration.
"""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from deixis.encoders.onnx_graph import Graph, Linear

Tensors = Callable[[str], np.ndarray]

LAYERS = 12
HEAD_WIDTH = 64
# After the rotation, a normalised row is close to a unit Gaussian.
NORMALISED_BOUND = 4.0


def read_linear(tensors: Tensors, name: str) -> Linear:
    return Linear(tensors(f"{name}.weight").T, tensors(f"{name}.bias"))


def join(*layers: Linear) -> Linear:
    return Linear(np.hstack([layer.weight for layer in layers]), np.hstack([layer.bias for layer in layers]))


def rotation(width: int) -> np.ndarray:
    """An orthogonal matrix that mixes every channel: the type-IV cosine transform, with scattered signs."""
    index = np.arange(width) + 0.5
    signs = np.where(np.arange(width) ** 2 % 1009 % 2, 1.0, -1.0)
    cosines = np.sqrt(2 / width) * np.cos(np.pi / width * np.outer(index, index))
    return (signs[:, None] * cosines).astype(np.float32)


class Stream(NamedTuple):
    """The residual stream (batch, tokens, width), and its layer norm without the gain and offset."""

    values: str
    normalised: str


class Transformer:
    """Writes one tower's layers into a graph."""

    def __init__(
        self,
        graph: Graph,
        tensors: Tensors,
        prefix: str,
        width: int,
        *,
        gelu: Literal["quick", "tanh"] = "quick",
        epsilon: float = 1e-5,
    ) -> None:
        self.gelu, self.epsilon = gelu, epsilon
        self.graph, self.tensors, self.prefix = graph, tensors, prefix
        self.heads = width // HEAD_WIDTH
        self.no_gain = np.ones(width, np.float32)
        self.rotation = rotation(width)
        self.into_stream = self.rotation - self.rotation.mean(axis=0)  # centres, then turns

    def start(self, tokens: str) -> Stream:
        values = self.graph.op("MatMul", tokens, self.into_stream)
        return Stream(values, self.graph.op("SimplifiedLayerNormalization", values, self.no_gain, epsilon=self.epsilon))

    def layer(
        self,
        stream: Stream,
        index: int,
        attention_bias: str = "",
        *,
        last_token: bool = False,
        extend: Callable[[int, str, str], list[str]] | None = None,
        kept: str | None = None,
    ) -> Stream:
        """With `last_token` only that token is carried on, and with `kept` (n, 2) only those at these indices.

        `extend` adds to the layer's keys and values.
        """
        graph, name = self.graph, f"encoder.layers.{index}"
        projections = join(*(self._linear(f"{name}.self_attn.{part}_proj") for part in "qkv"))
        projected = self._read(stream, f"{name}.layer_norm1", projections)
        query, key, value = graph.op_with_outputs("Split", 3, projected, axis=-1, num_outputs=3)
        if extend:
            key, value = extend(index, key, value)
        if last_token:
            query, values = (graph.op("Gather", x, np.array([-1]), axis=1) for x in (query, stream.values))
            stream = stream._replace(values=values)
        mixed = graph.op("MultiHeadAttention", query, key, value, "", "", attention_bias, num_heads=self.heads)
        if kept:
            mixed, values = (graph.op("GatherND", x, kept) for x in (mixed, stream.values))
            stream = stream._replace(values=values)
        stream = self._write(stream, mixed, f"{name}.self_attn.out_proj")

        hidden = self._read(stream, f"{name}.layer_norm2", self._linear(f"{name}.mlp.fc1"))
        hidden = graph.op("QuickGelu", hidden, alpha=1.702) if self.gelu == "quick" else graph.op("FastGelu", hidden)
        return self._write(stream, hidden, f"{name}.mlp.fc2", after_gelu=True)

    def after_norm(self, norm: str, layer: Linear) -> Linear:
        """The layer as it reads `Stream.normalised`: with the rotation undone, and the norm's gain and offset."""
        gain, offset = (self.tensors(f"{self.prefix}.{norm}.{part}") for part in ("weight", "bias"))
        return Linear(self.rotation.T @ (gain[:, None] * layer.weight), offset @ layer.weight + layer.bias)

    def output(self, stream: Stream, norm: str) -> str:
        """The tokens after the tower's last norm."""
        width = len(self.no_gain)
        identity = Linear(np.eye(width, dtype=np.float32), np.zeros(width, np.float32))
        return self.graph.linear(stream.normalised, self.after_norm(norm, identity))

    def _linear(self, name: str) -> Linear:
        return read_linear(self.tensors, f"{self.prefix}.{name}")

    def _read(self, stream: Stream, norm: str, layer: Linear) -> str:
        return self.graph.bounded_linear(stream.normalised, self.after_norm(norm, layer), NORMALISED_BOUND)

    def _write(self, stream: Stream, x: str, name: str, *, after_gelu: bool = False) -> Stream:
        layer = self._linear(name)
        update = self.graph.row_scaled_product(x, layer.weight @ self.into_stream, after_gelu=after_gelu)
        inputs = update, stream.values, self.no_gain, layer.bias @ self.into_stream
        normalised, *_, values = self.graph.op_with_outputs(
            "SkipSimplifiedLayerNormalization", 4, *inputs, epsilon=self.epsilon
        )
        return Stream(values, normalised)
