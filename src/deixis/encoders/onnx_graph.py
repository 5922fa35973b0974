"""A small writer of ONNX graphs, with the two int8 layers that the towers are made of.

Without VNNI, x86 multiplies bytes in pairs into 16 bits, which saturates and silently returns garbage.
Weights therefore stay within +-64: 2 x 255 x 64 fits, so every CPU computes the same integer products.
No activation scale depends on another row, so a batch cannot change its members' results.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from deixis.runtime import UNPACKED, WEIGHT_LEVELS, Precision

Value = str | np.ndarray | np.generic

CONTRIBUTED = {
    "FastGelu",
    "MatMulIntegerToFloat",
    "MultiHeadAttention",
    "QuickGelu",
    "SkipLayerNormalization",
    "SkipSimplifiedLayerNormalization",
}


def save(model: onnx.ModelProto, path: Path) -> None:
    """The weights go in a file beside it, which ONNX Runtime maps. It would copy inline ones three times."""
    onnx.save(model, path, save_as_external_data=True, location=f"{path.stem}.weights", size_threshold=4096)
    shutil.copymode(path, path.with_suffix(".weights"))  # onnx lets only the owner read it
    # ONNX Runtime prepacks no weight that is also an input. Its option for that would change how floats are summed.
    integers = (each for each in model.graph.initializer if each.data_type == onnx.TensorProto.INT8)
    model.graph.input.extend([helper.make_tensor_value_info(x.name, x.data_type, x.dims) for x in integers])
    path.with_suffix(UNPACKED).write_bytes(model.SerializeToString())


@dataclass(frozen=True)
class Linear:
    """`x @ weight + bias`, with `weight` of shape (inputs, outputs)."""

    weight: np.ndarray
    bias: np.ndarray


class Graph:
    """Collects nodes. Values are known by name; an array given as an input becomes a constant."""

    def __init__(self, precision: Precision) -> None:
        self.precision = precision
        self._model = helper.make_model(
            helper.make_graph([], "tower", [], []),
            opset_imports=[helper.make_opsetid("", 20), helper.make_opsetid("com.microsoft", 1)],
            ir_version=10,
        )

    @contextmanager
    def in_float32(self) -> Iterator[None]:
        """For a layer that does not tolerate int8."""
        usual, self.precision = self.precision, "float32"
        yield
        self.precision = usual

    def input(self, name: str, dtype: type, shape: list[int | str]) -> str:
        element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self._model.graph.input.append(helper.make_tensor_value_info(name, element, shape))
        return name

    def op(self, kind: str, *inputs: Value, **attributes: Any) -> str:
        return self.op_with_outputs(kind, 1, *inputs, **attributes)[0]

    def op_with_outputs(self, kind: str, count: int, *inputs: Value, **attributes: Any) -> list[str]:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        outputs = [f"{kind}_{len(self._model.graph.node)}_{index}" for index in range(count)]
        domain = "com.microsoft" if kind in CONTRIBUTED else ""
        self._model.graph.node.append(helper.make_node(kind, names, outputs, domain=domain, **attributes))
        return outputs

    def finish(self, **outputs: str) -> onnx.ModelProto:
        for name, value in outputs.items():
            self._model.graph.node.append(helper.make_node("Identity", [value], [name]))
            self._model.graph.output.append(helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None))
        return self._model

    def linear(self, x: str, layer: Linear) -> str:
        """Always in float32."""
        product = self.op("MatMul", x, layer.weight.astype(np.float32))
        return self.op("Add", product, layer.bias.astype(np.float32))

    def byte_linear(self, x: str, layer: Linear) -> str:
        """For inputs that are bytes already, such as pixels."""
        if self.precision == "float32":
            return self.linear(self.op("Cast", x, to=onnx.TensorProto.FLOAT), layer)
        # Centred bytes keep the weights' rounding errors from adding up to an offset.
        bias = layer.bias + 128 * layer.weight.sum(axis=0)
        return self._integer_product(x, np.float32(1), np.uint8(128), layer.weight, bias)

    def bounded_linear(self, x: str, layer: Linear, bound: float) -> str:
        """For inputs known to lie within +-bound."""
        if self.precision == "float32":
            return self.linear(x, layer)
        step, zero = np.float32(bound / 127), np.uint8(128)
        return self._integer_product(self.op("QuantizeLinear", x, step, zero), step, zero, layer.weight, layer.bias)

    def row_scaled_product(self, x: str, weight: np.ndarray, *, after_gelu: bool = False) -> str:
        """For inputs of unknown range: each row is scaled by its own peak."""
        if self.precision == "float32":
            return self.op("MatMul", x, weight.astype(np.float32))
        last_axis = np.array([-1])
        if after_gelu:
            # GELU never falls below -0.17, so most levels go to the positive side.
            zero = np.uint8(20)
            peak = self.op("Max", self.op("ReduceMax", x, last_axis), np.float32(0.17 * 235 / 20))
        else:
            zero = np.uint8(128)
            peak = self.op("ReduceMax", self.op("Abs", x), last_axis)
        step = np.float32(1 / (255 - int(zero)))
        levels = self.op("QuantizeLinear", self.op("Div", x, peak), step, zero)
        return self.op("Mul", self._integer_product(levels, step, zero, weight), peak)

    def _integer_product(
        self,
        levels: str,
        step: np.float32,
        zero: np.uint8,
        weight: np.ndarray,
        bias: np.ndarray | None = None,
    ) -> str:
        weight_steps = np.maximum(np.abs(weight).max(axis=0), 1e-12).astype(np.float32) / WEIGHT_LEVELS
        weight_levels = np.round(weight / weight_steps).astype(np.int8)
        added = "" if bias is None else bias.astype(np.float32)
        return self.op("MatMulIntegerToFloat", levels, weight_levels, step, weight_steps, zero, "", added)

    def _constant(self, value: np.ndarray | np.generic) -> str:
        name = f"constant_{len(self._model.graph.initializer)}"
        self._model.graph.initializer.append(numpy_helper.from_array(np.asarray(value), name))
        return name
