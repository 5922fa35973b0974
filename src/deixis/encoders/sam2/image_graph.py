"""SAM 2's image encoder as an ONNX graph for pictures of any size, bound to the publisher's weights.

Tokens are sorted by window, and within it along a Z-shaped curve. Every window of attention and every square that is
pooled is then a run of neighbours, so the graph only ever reshapes. Int8 follows the recipe of `transformer.py`.
"""

from functools import cache

import numpy as np
import onnx

from deixis.encoders.onnx_graph import Graph, Linear
from deixis.encoders.sam2.spec import PIXEL_DEVIATION, PIXEL_MEAN, STRIDE, WIDTH
from deixis.encoders.transformer import NORMALISED_BOUND, Stream, Tensors, read_linear, rotation
from deixis.runtime import Precision

BACKBONE = "vision_encoder.backbone"
EPSILON = 1e-6
HEAD_WIDTH = 96
STAGES = (range(1), range(1, 3), range(3, 10), range(10, 12))  # each one's first block halves both sides
SMALL_WINDOWS = {0: 64, 1: 64, 2: 16, 3: 16}  # tokens, by block
GLOBAL_BLOCKS = (5, 7, 9)


def image_encoder(tensors: Tensors, precision: Precision) -> onnx.ModelProto:
    """Pixels (1, H, W, 3) and their tokens' order to each cell's embedding, and its 4 and 16 finer features."""
    graph = Graph(precision)
    hiera, stages = _Hiera(graph, tensors), []
    stream = hiera.start(_tokens(graph, tensors), HEAD_WIDTH)
    for blocks in STAGES:
        for index in blocks:
            stream = hiera.block(stream, index, halves=0 < index == blocks[0])
        stages.append(stream.values)

    def neck(stage: int, then: Linear, *shape: int) -> str:
        layer = _pointwise(tensors, f"vision_encoder.neck.convs.{3 - stage}")
        weight = _rotation(len(layer.weight)).T @ layer.weight @ then.weight
        features = graph.linear(stages[stage], Linear(weight, layer.bias @ then.weight + then.bias))
        return graph.op("Reshape", features, np.array([-1, *shape]))

    same = Linear(np.eye(WIDTH, dtype=np.float32), np.zeros(WIDTH, np.float32))
    unprompted = tensors("no_memory_embedding").ravel() + tensors("prompt_encoder.no_mask_embed.weight").ravel()
    embeddings = graph.op("Add", neck(2, Linear(same.weight, unprompted), 4, WIDTH), neck(3, same, 1, WIDTH))
    return graph.finish(
        embeddings=graph.op("Reshape", embeddings, np.array([-1, WIDTH])),
        fine=neck(1, _pointwise(tensors, "mask_decoder.conv_s1"), 4, WIDTH // 4),
        finest=neck(0, _pointwise(tensors, "mask_decoder.conv_s0"), 16, WIDTH // 8),
    )


def _pointwise(tensors: Tensors, name: str) -> Linear:
    return Linear(tensors(f"{name}.weight")[:, :, 0, 0].T, tensors(f"{name}.bias"))


def _tokens(graph: Graph, tensors: Tensors) -> str:
    """(windows, tokens, 96)"""
    pixels = graph.op("Cast", graph.input("pixels", np.uint8, [1, "h", "w", 3]), to=onnx.TensorProto.FLOAT)
    pixels = graph.op("Sub", graph.op("Transpose", pixels, perm=[0, 3, 1, 2]), PIXEL_MEAN[:, None, None])
    kernel, bias = (tensors(f"{BACKBONE}.patch_embed.projection.{part}") for part in ("weight", "bias"))
    grid = graph.op("Conv", pixels, kernel / PIXEL_DEVIATION[:, None, None], bias, strides=[STRIDE] * 2, pads=[3] * 4)
    grid = graph.op("Transpose", grid, perm=[0, 2, 3, 1])
    # Bicubic resizing is separable, and far quicker as two products.
    positions = tensors(f"{BACKBONE}.pos_embed")[0].transpose(1, 2, 0)
    down, across = (_resizing(graph, name, len(positions)) for name in ("rows", "columns"))
    rows = graph.op("Reshape", graph.op("MatMul", across, positions), np.array([0, -1]))
    positions, grid = (
        graph.op("Reshape", each, np.array([-1, HEAD_WIDTH])) for each in (graph.op("MatMul", down, rows), grid)
    )
    order = graph.input("order", np.int64, ["windows", "tokens"])
    tokens = graph.op("Gather", graph.op("Add", grid, positions), order)
    in_window = tensors(f"{BACKBONE}.pos_embed_window").reshape(HEAD_WIDTH, *[2] * 6).transpose(1, 4, 2, 5, 3, 6, 0)
    placed = graph.op("Add", graph.op("Reshape", tokens, np.array([0, -1, 64, HEAD_WIDTH])), in_window.reshape(64, -1))
    return graph.op("Reshape", placed, np.array([0, -1, HEAD_WIDTH]))


def _resizing(graph: Graph, name: str, before: int) -> str:
    """The matrix of bicubic interpolation to the frame's tokens along one side, cut to those of the picture."""
    frame, start, end = (graph.input(f"{name}_{part}", np.int64, [1]) for part in ("frame", "start", "end"))
    sizes = graph.op("Concat", frame, np.array([before]), axis=0)
    matrix = graph.op("Resize", np.eye(before, dtype=np.float32), "", "", sizes, mode="cubic")
    return graph.op("Slice", matrix, start, end)


@cache
def _rotation(width: int) -> np.ndarray:
    """One that leaves a row's mean as it is. The neck reads the stream without a norm, so it cannot be centred."""
    turn = rotation(width)
    normal = turn.sum(axis=0) - 1
    return turn - 2 * np.outer(turn @ normal, normal) / (normal @ normal)  # reflects the turned ones back onto ones


class _Hiera:
    """Writes the blocks into a graph."""

    def __init__(self, graph: Graph, tensors: Tensors) -> None:
        self.graph, self.tensors = graph, lambda name: tensors(f"{BACKBONE}.blocks.{name}")

    def start(self, tokens: str, width: int) -> Stream:
        values, no_gain = self.graph.op("MatMul", tokens, _rotation(width)), np.ones(width, np.float32)
        return Stream(values, self.graph.op("LayerNormalization", values, no_gain, epsilon=EPSILON))

    def block(self, stream: Stream, index: int, halves: bool) -> Stream:
        graph = self.graph
        projections = read_linear(self.tensors, f"{index}.attn.qkv")
        width = len(projections.bias) // 3
        query, key, value = (
            self._read(stream, f"{index}.layer_norm1", Linear(*part))
            for part in zip(np.hsplit(projections.weight, 3), np.split(projections.bias, 3), strict=True)
        )
        values = stream.values
        if halves:
            widened = self._read(stream, f"{index}.layer_norm1", read_linear(self.tensors, f"{index}.proj"))
            values = graph.op("MatMul", self._pooled(widened, width), _rotation(width))
            query = self._pooled(query, width)
        if index in SMALL_WINDOWS:
            query = graph.op("Reshape", query, np.array([-1, SMALL_WINDOWS[index] // (4 if halves else 1), width]))
            key, value = (graph.op("Reshape", x, np.array([-1, SMALL_WINDOWS[index], width])) for x in (key, value))
        elif index in GLOBAL_BLOCKS:
            query, key, value = (graph.op("Reshape", x, np.array([1, -1, width])) for x in (query, key, value))
        mixed = graph.op("MultiHeadAttention", query, key, value, num_heads=width // HEAD_WIDTH)
        stream = self._write(values, graph.op("Reshape", mixed, graph.op("Shape", values)), f"{index}.attn.proj")
        hidden = self._read(stream, f"{index}.layer_norm2", read_linear(self.tensors, f"{index}.mlp.proj_in"))
        return self._write(stream.values, graph.op("Gelu", hidden), f"{index}.mlp.proj_out", after_gelu=True)

    def _pooled(self, x: str, width: int) -> str:
        squares = self.graph.op("Reshape", x, np.array([0, -1, 4, width]))
        return self.graph.op("ReduceMax", squares, np.array([2]), keepdims=0)

    def _read(self, stream: Stream, norm: str, layer: Linear) -> str:
        gain, offset = (self.tensors(f"{norm}.{part}") for part in ("weight", "bias"))
        folded = Linear(_rotation(len(gain)).T @ (gain[:, None] * layer.weight), offset @ layer.weight + layer.bias)
        return self.graph.bounded_linear(stream.normalised, folded, NORMALISED_BOUND)

    def _write(self, values: str, x: str, name: str, *, after_gelu: bool = False) -> Stream:
        graph, layer = self.graph, read_linear(self.tensors, name)
        turn = _rotation(len(layer.bias))
        update = graph.row_scaled_product(x, layer.weight @ turn, after_gelu=after_gelu)
        inputs = update, values, np.ones(len(turn), np.float32), "", layer.bias @ turn
        normalised, *_, values = graph.op_with_outputs("SkipLayerNormalization", 4, *inputs, epsilon=EPSILON)
        return Stream(values, normalised)
