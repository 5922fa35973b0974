"""SAM 2's prompt encoder and mask decoder as one ONNX graph, for one box and any set of cells."""

import numpy as np
import onnx

from deixis.encoders.onnx_graph import Graph, Linear
from deixis.encoders.sam2.spec import WIDTH
from deixis.encoders.transformer import Tensors, read_linear

HEADS = 8
MASKS = 4


def mask_decoder(tensors: Tensors) -> onnx.ModelProto:
    """N cells and a box to four masks' logits (N, 16, 4)."""
    graph = Graph("float32")
    decoder = _Decoder(graph, lambda name: tensors(f"mask_decoder.{name}"))

    def waves(points: str, name: str) -> str:
        """Of points given as shares of the frame, in a batch of one."""
        frequencies = 2 * np.pi * tensors(f"{name}.positional_embedding")
        angles = graph.linear(points, Linear(2 * frequencies, -frequencies.sum(axis=0)))
        return graph.op("Concat", graph.op("Sin", angles), graph.op("Cos", angles), axis=-1)

    corners = waves(graph.input("corners", np.float32, [1, 2, 2]), "prompt_encoder.shared_embedding")
    corners = graph.op("Add", corners, tensors("prompt_encoder.point_embed.weight")[2:])
    outputs = np.vstack(
        [tensors(f"mask_decoder.{name}.weight") for name in ("obj_score_token", "iou_token", "mask_tokens")]
    )
    prompt = graph.op(
        "Concat", outputs[None], corners, tensors("prompt_encoder.not_a_point_embed.weight")[None], axis=1
    )
    places = waves(graph.input("centres", np.float32, [1, "n", 2]), "shared_image_embedding")
    tokens, cells = decoder.transformer(prompt, graph.input("embeddings", np.float32, [1, "n", WIDTH]), places)

    def filter_of(mask: int) -> str:
        token = graph.op("Gather", tokens, np.int64(len(outputs) - MASKS + mask), axis=1)
        return decoder.mlp(token, f"output_hypernetworks_mlps.{mask}", "layers.0")

    fine = decoder.upscaled(cells, "upscale_conv1", graph.input("fine", np.float32, ["n", 4, WIDTH // 4]))
    fine = graph.op("Gelu", decoder.norm(fine, "upscale_layer_norm", 1e-6))
    finest = decoder.upscaled(fine, "upscale_conv2", graph.input("finest", np.float32, ["n", 16, WIDTH // 8]))
    filters = graph.op("Concat", *map(filter_of, range(MASKS)), axis=0)
    logits = graph.op("MatMul", graph.op("Gelu", finest), graph.op("Transpose", filters))
    return graph.finish(logits=logits)


class _Decoder:
    def __init__(self, graph: Graph, tensors: Tensors) -> None:
        self.graph, self.tensors = graph, tensors

    def transformer(self, prompt: str, cells: str, places: str) -> tuple[str, str]:
        """The prompt's tokens and the cells attend to each other in turn."""

        def add(first: str, second: str) -> str:
            return self.graph.op("Add", first, second)

        tokens = prompt
        for index in range(2):
            name, asking = f"transformer.layers.{index}", add(tokens, prompt) if index else tokens
            update = self._attend(f"{name}.self_attn", asking, asking, tokens)
            tokens, placed = (
                self.norm(add(tokens, update) if index else update, f"{name}.layer_norm1"),
                add(cells, places),
            )
            update = self._attend(f"{name}.cross_attn_token_to_image", add(tokens, prompt), placed, cells)
            tokens = self.norm(add(tokens, update), f"{name}.layer_norm2")
            tokens = self.norm(add(tokens, self.mlp(tokens, f"{name}.mlp")), f"{name}.layer_norm3")
            update = self._attend(f"{name}.cross_attn_image_to_token", placed, add(tokens, prompt), tokens)
            cells = self.norm(add(cells, update), f"{name}.layer_norm4")
        update = self._attend("transformer.final_attn_token_to_image", add(tokens, prompt), add(cells, places), cells)
        return self.norm(add(tokens, update), "transformer.layer_norm_final_attn"), cells

    def mlp(self, x: str, name: str, *middle: str) -> str:
        for layer in ("proj_in", *middle):
            x = self.graph.op("Relu", self._linear(x, f"{name}.{layer}"))
        return self._linear(x, f"{name}.proj_out")

    def norm(self, x: str, name: str, epsilon: float = 1e-5) -> str:
        gain, offset = (self.tensors(f"{name}.{part}") for part in ("weight", "bias"))
        return self.graph.op("LayerNormalization", x, gain, offset, epsilon=epsilon)

    def upscaled(self, x: str, name: str, features: str) -> str:
        """A transposed convolution with a stride of 2 makes four tokens of each, which is one product."""
        graph, kernel = self.graph, self.tensors(f"{name}.weight").transpose(0, 2, 3, 1)
        product = graph.linear(x, Linear(kernel.reshape(len(kernel), -1), np.tile(self.tensors(f"{name}.bias"), 4)))
        return graph.op("Add", graph.op("Reshape", product, graph.op("Shape", features)), features)

    def _attend(self, name: str, *inputs: str) -> str:
        projected = (self._linear(x, f"{name}.{part}_proj") for x, part in zip(inputs, "qkv", strict=True))
        return self._linear(self.graph.op("MultiHeadAttention", *projected, num_heads=HEADS), f"{name}.o_proj")

    def _linear(self, x: str, name: str) -> str:
        return self.graph.linear(x, read_linear(self.tensors, name))
