"""OWL-ViT's two towers as ONNX graphs, bound to the publisher's weights."""

import numpy as np
import onnx

from deixis.encoders.onnx_graph import Graph, Linear
from deixis.encoders.owlvit.spec import EMBEDDING_WIDTH, FULL_GRID, PATCH, TOKEN_WIDTH
from deixis.encoders.transformer import LAYERS, Tensors, Transformer, join, read_linear
from deixis.runtime import Precision

TEXTURE_LAYER = 6  # halfway up, tokens still describe their own patch
PIXEL_MEAN = 255 * np.array([0.48145466, 0.4578275, 0.40821073], np.float32)
PIXEL_DEVIATION = 255 * np.array([0.26862954, 0.26130258, 0.27577711], np.float32)


def text_tower(tensors: Tensors, precision: Precision) -> onnx.ModelProto:
    """Token vectors (B, T, 512), each attending where `attention_bias` is 0, to the embeddings at `ends`."""
    graph, prefix = Graph(precision), "owlvit.text_model"
    transformer = Transformer(graph, tensors, prefix, EMBEDDING_WIDTH)
    vectors = graph.input("vectors", np.float32, ["b", "t", EMBEDDING_WIDTH])
    places = graph.input("places", np.int64, ["b", "t"])
    attention_bias = graph.input("attention_bias", np.float32, ["b", 1, "t", "t"])
    ends = graph.input("ends", np.int64, ["e", 2])

    positions = graph.op("Gather", tensors(f"{prefix}.embeddings.position_embedding.weight"), places)
    stream = transformer.start(graph.op("Add", vectors, positions))
    for index in range(LAYERS):
        stream = transformer.layer(stream, index, attention_bias, kept=ends if index == LAYERS - 1 else None)
    projection = Linear(tensors("owlvit.text_projection.weight").T, np.zeros(EMBEDDING_WIDTH, np.float32))
    embeddings = graph.linear(stream.normalised, transformer.after_norm("final_layer_norm", projection))
    return graph.finish(embeddings=graph.op("LpNormalization", embeddings))


def vision_tower(tensors: Tensors, precision: Precision, labels: np.ndarray) -> onnx.ModelProto:
    """Patches (1, N, 32 x 32 x 3) and their cells (N) in the full grid, to one prediction for each patch.

    `labels` holds the embeddings (L, 512) of the nouns that each prediction is compared with.
    """
    graph, prefix = Graph(precision), "owlvit.vision_model"
    transformer = Transformer(graph, tensors, prefix, TOKEN_WIDTH)

    def layer_norm(x: str, name: str) -> str:
        return graph.op("LayerNormalization", x, tensors(f"{name}.weight"), tensors(f"{name}.bias"))

    def rows(x: str, start: int, end: int = FULL_GRID**2 + 1) -> str:
        return graph.op("Slice", x, np.array([start]), np.array([end]), np.array([1]))

    kernel = tensors(f"{prefix}.embeddings.patch_embedding.weight").transpose(2, 3, 1, 0)  # y, x, colour, out
    kernel = kernel / PIXEL_DEVIATION[:, None]
    projection = Linear(kernel.reshape(-1, TOKEN_WIDTH), -np.einsum("yxco,c->o", kernel, PIXEL_MEAN))
    positions = tensors(f"{prefix}.embeddings.position_embedding.weight")
    summary = tensors(f"{prefix}.embeddings.class_embedding") + positions[0]

    patches = graph.byte_linear(graph.input("patches", np.uint8, [1, "n", PATCH * PATCH * 3]), projection)
    patches = graph.op("Add", patches, graph.op("Gather", positions[1:], graph.input("cells", np.int64, ["n"])))
    tokens = layer_norm(graph.op("Concat", summary[None, None], patches, axis=1), f"{prefix}.pre_layernorm")
    stream = transformer.start(tokens)
    for index in range(LAYERS):
        if index == TEXTURE_LAYER:
            texture = rows(stream.normalised, 1)
        stream = transformer.layer(stream, index)

    last = transformer.output(stream, "post_layernorm")
    tokens = layer_norm(graph.op("Mul", rows(last, 1), rows(last, 0, 1)), "layer_norm")
    return graph.finish(tokens=tokens, texture=texture, **detection_heads(graph, tensors, tokens, labels))


def detection_heads(graph: Graph, tensors: Tensors, tokens: str, labels: np.ndarray) -> dict[str, str]:
    hidden = tokens
    for name in ("box_head.dense0", "box_head.dense1"):
        hidden = graph.op("Gelu", graph.linear(hidden, read_linear(tensors, name)))
    embeddings = graph.op("LpNormalization", graph.linear(tokens, read_linear(tensors, "class_head.dense0")))
    calibration = join(*(read_linear(tensors, f"class_head.logit_{part}") for part in ("shift", "scale")))
    return {
        "box_logits": graph.linear(hidden, read_linear(tensors, "box_head.dense2")),
        "embeddings": embeddings,
        "calibration": graph.linear(tokens, calibration),
        "label_cosines": graph.row_scaled_product(embeddings, labels.T),
    }
