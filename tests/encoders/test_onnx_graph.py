import numpy as np

from deixis.encoders.onnx_graph import Graph, Linear, save
from deixis.runtime import UNPACKED, Runtime


def test_a_graph_gives_the_same_bits_prepacked_or_not_and_opens_without_its_variant(tmp_path):
    rng, graph, path = np.random.default_rng(0), Graph("int8"), tmp_path / "graph.onnx"
    layer, feed = Linear(rng.normal(size=(768, 768)), np.zeros(768)), {"x": rng.random((50, 768), np.float32)}
    floats = graph.linear(graph.input("x", np.float32, ["n", 768]), layer)
    save(graph.finish(floats=floats, both=graph.row_scaled_product(floats, layer.weight)), path)
    expected = Runtime().open(path).run(None, feed)

    moved = path.rename(tmp_path / "moved.onnx")  # so that only the variant can be opened
    assert path.with_suffix(UNPACKED).stat().st_size < 768**2  # it shares the weights
    for each in path, moved:
        assert np.array_equal(Runtime(prepacks=False).open(each).run(None, feed), expected)
