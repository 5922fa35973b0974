"""SigLIP 2's two towers as ONNX graphs, bound to the publisher's weights."""

import numpy as np
import onnx

from deixis.encoders.onnx_graph import Graph, Linear
from deixis.encoders.siglip2.spec import GRID, PATCH, WIDTH
from deixis.encoders.transformer import HEAD_WIDTH, LAYERS, Tensors, Transformer, read_linear
from deixis.runtime import Precision

EPSILON = 1e-6
HEADS = WIDTH // HEAD_WIDTH


def text_tower(tensors: Tensors, precision: Precision) -> onnx.ModelProto:
    """Token vectors (B, T, 768) at T of the 64 places, to unit embeddings (B, 1, 768).

    The keys and values at the S other places are predicted from those, by `mixes` and `offsets`.
    For fitting these, the graph also gives each layer's keys and values.
    """
    graph = Graph(precision)
    transformer = Transformer(graph, tensors, "text_model", WIDTH, gelu="tanh", epsilon=EPSILON)
    vectors = graph.input("vectors", np.float32, ["b", "t", WIDTH])
    places = graph.input("places", np.int64, ["t"])
    states: dict[str, str] = {}

    def with_skipped(index: int, *own: str) -> list[str]:
        extended = []
        for kind, known in enumerate(own):
            states[f"states_{index}_{kind}"] = known
            mixed = graph.op("MatMul", graph.input(f"mixes_{index}_{kind}", np.float32, ["s", "t"]), known)
            predicted = graph.op("Add", mixed, graph.input(f"offsets_{index}_{kind}", np.float32, ["s", WIDTH]))
            extended.append(graph.op("Concat", known, predicted, axis=1))
        return extended

    positions = graph.op("Gather", tensors("text_model.embeddings.position_embedding.weight"), places)
    stream = transformer.start(graph.op("Add", vectors, positions))
    for index in range(LAYERS):
        stream = transformer.layer(stream, index, last_token=index == LAYERS - 1, extend=with_skipped)
    head = transformer.after_norm("final_layer_norm", read_linear(tensors, "text_model.head"))
    return graph.finish(embeddings=graph.op("LpNormalization", graph.linear(stream.normalised, head)), **states)


def vision_tower(tensors: Tensors, precision: Precision) -> onnx.ModelProto:
    """Patches (1, 196, 16 x 16 x 3) to their tokens (196, 768)."""
    graph, prefix = Graph(precision), "vision_model.embeddings"
    transformer = Transformer(graph, tensors, "vision_model", WIDTH, gelu="tanh", epsilon=EPSILON)
    kernel = tensors(f"{prefix}.patch_embedding.weight").transpose(2, 3, 1, 0).reshape(-1, WIDTH)  # y, x, colour
    projection = Linear(kernel / 127.5, tensors(f"{prefix}.patch_embedding.bias") - kernel.sum(axis=0))
    patches = graph.input("patches", np.uint8, [1, GRID**2, PATCH * PATCH * 3])
    with graph.in_float32():  # these two alone cause four fifths of int8's error
        tokens = graph.op("Add", graph.byte_linear(patches, projection), tensors(f"{prefix}.position_embedding.weight"))
        stream = transformer.layer(transformer.start(tokens), 0)
    for index in range(1, LAYERS):
        stream = transformer.layer(stream, index)
    tokens = graph.op("Squeeze", transformer.output(stream, "post_layernorm"), np.array([0]))
    return graph.finish(tokens=tokens)


def pooling_head(tensors: Tensors, precision: Precision) -> onnx.ModelProto:
    """Tokens (196, 768) to one unit embedding for each of K ways of pooling them."""
    graph = Graph(precision)
    tokens = graph.input("tokens", np.float32, [GRID**2, WIDTH])
    return graph.finish(embeddings=_attention_pool(graph, lambda name: tensors(f"vision_model.head.{name}"), tokens))


def _attention_pool(graph: Graph, tensors: Tensors, tokens: str) -> str:
    """The publisher's head, with each of K rows scaling its attention logits and adding its own bias to them."""
    weights, biases = (np.split(tensors(f"attention.in_proj_{part}"), 3) for part in ("weight", "bias"))
    query = (weights[0] @ tensors("probe").ravel() + biases[0]).reshape(HEADS, HEAD_WIDTH) / HEAD_WIDTH**0.5
    # The query is a constant, so it folds into the keys. Their bias is the same for every patch, and cancels.
    scoring = np.einsum("hd,hdi->ih", query, weights[1].reshape(HEADS, HEAD_WIDTH, WIDTH))
    logits = graph.op("Unsqueeze", graph.op("Transpose", graph.op("MatMul", tokens, scoring)), np.array([1]))
    logits = graph.op("Mul", logits, graph.input("attention_scale", np.float32, ["k", 1]))
    attention = graph.op("Softmax", graph.op("Add", logits, graph.input("attention_bias", np.float32, ["k", GRID**2])))

    values = graph.op("Reshape", graph.linear(tokens, Linear(weights[2].T, biases[2])), np.array([0, HEADS, -1]))
    mixed = graph.op("MatMul", attention, graph.op("Transpose", values, perm=[1, 0, 2]))  # (heads, K, head width)
    mixed = graph.op("Reshape", graph.op("Transpose", mixed, perm=[1, 0, 2]), np.array([0, WIDTH]))
    pooled = graph.linear(mixed, read_linear(tensors, "attention.out_proj"))
    norm = tensors("layernorm.weight"), tensors("layernorm.bias")
    hidden = graph.linear(
        graph.op("LayerNormalization", pooled, *norm, epsilon=EPSILON), read_linear(tensors, "mlp.fc1")
    )
    update = graph.linear(graph.op("FastGelu", hidden), read_linear(tensors, "mlp.fc2"))
    return graph.op("LpNormalization", graph.op("Add", pooled, update))
