"""Damaged weights and scenes are refused, and no answer holds a NaN."""

import json
import random
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import pytest
import safetensors.numpy
from safetensors import safe_open

import deixis
from deixis.encoders import cache
from deixis.encoders.owlvit import prepared
from deixis.grounding.inference import BatchedFinder
from deixis.grounding.weights import TRAINED, Weights
from deixis.integrity import checksum
from deixis.paraphrase.weights import ParaphraseWeights
from deixis.runtime import Runtime
from deixis.storage import SHIPPED

RELEASED = Path(__file__).parent / "released"


@pytest.fixture
def old(tmp_path):
    """Weights without checksums."""
    return shutil.copytree(RELEASED / "weights", tmp_path / "old")


@pytest.fixture
def opened(model):
    return lambda folder: Weights.open(folder)


def spoil(file, value):
    """Puts the value in one place of a file's largest array of floats."""
    if file.suffix == ".onnx":
        graph = onnx.load(file)
        tensor = max(graph.graph.initializer, key=lambda each: len(each.raw_data))
        tensor.raw_data = np.float32(value).tobytes() + tensor.raw_data[4:]
        onnx.save(graph, file)
    else:
        arrays = {name: array.copy() for name, array in safetensors.numpy.load(file.read_bytes()).items()}
        with np.errstate(over="ignore"):
            max(arrays.values(), key=np.size).flat[0] = value
        safetensors.numpy.save_file(arrays, file)


def check_any_flipped_bit_is_refused(files, open_them):
    rng = random.Random(0)
    for file in files:
        whole = file.read_bytes()
        for _ in range(3):
            flipped = bytearray(whole)
            flipped[rng.randrange(len(whole))] ^= 1 << rng.randrange(8)
            file.write_bytes(flipped)
            with pytest.raises(deixis.DeixisError, match=f"{file.name}: is damaged"):
                open_them()
        file.write_bytes(whole)
    assert open_them()


def test_one_flipped_bit_in_a_copy_of_the_shipped_weights_is_refused(opened, tmp_path):
    folder = shutil.copytree(SHIPPED / "finder", tmp_path / "copy")
    check_any_flipped_bit_is_refused([*folder.glob("*.onnx"), folder / "finder.safetensors"], lambda: opened(folder))


def test_one_flipped_bit_in_new_weights_is_refused(opened, old):
    opened(old).save([])
    check_any_flipped_bit_is_refused([old / name for name in TRAINED], lambda: opened(old))


@pytest.mark.parametrize("saved_anew", [False, True])
def test_one_flipped_bit_in_a_paraphrase_graph_is_refused(model, tmp_path, saved_anew):
    folder = shutil.copytree(SHIPPED / "paraphrases", tmp_path / "paraphrases")
    if saved_anew:
        weights = ParaphraseWeights.open(tmp_path)
        for graph in folder.glob("*.onnx"):
            spoil(graph, 0.5)  # so that none is a shipped file
        weights.save()
    graphs = folder.glob("*.onnx")
    check_any_flipped_bit_is_refused(graphs, lambda: ParaphraseWeights.open(tmp_path))


@pytest.mark.parametrize("name", TRAINED)
@pytest.mark.parametrize("value", [np.nan, -np.inf, 1e30, "cut"])
def test_weights_without_checksums_are_judged_by_their_numbers(old, name, value):
    if value == "cut":
        (old / name).write_bytes((old / name).read_bytes()[:-1000])
    else:
        spoil(old / name, value)
    with pytest.raises(deixis.DeixisError, match=f"{name}: is damaged"):
        deixis.load(old)


@pytest.mark.parametrize("vector", [np.zeros(512, np.float32), np.ones(1, np.float32)])
def test_a_glossary_holds_embeddings(old, vector):
    safetensors.numpy.save_file({"zorp": vector}, old / "glossary.safetensors")
    with pytest.raises(deixis.DeixisError, match=r"glossary\.safetensors: is damaged"):
        deixis.load(old)


@pytest.mark.parametrize("value", [float("nan"), float("inf"), "0.5", None])
def test_a_damaged_calibration_is_refused(model, old, value):
    folder = shutil.copytree(SHIPPED / "paraphrases", old / "paraphrases")
    card = json.loads((folder / "paraphrases.json").read_bytes())
    (folder / "paraphrases.json").write_text(json.dumps(card | {"shift": value}))
    with pytest.raises(deixis.DeixisError, match=r"paraphrases\.json: is damaged"):
        ParaphraseWeights.open(old)

    card = json.loads((old / "model.json").read_bytes())
    for name in card["calibration"]:
        (old / "model.json").write_text(json.dumps(card | {"calibration": card["calibration"] | {name: value}}))
        with pytest.raises(deixis.DeixisError, match=r"model\.json: is damaged"):
            deixis.load(old)


def test_training_that_diverged_leaves_no_model(opened, old):
    weights = opened(old)
    (old / "model.json").unlink()
    spoil(old / "finder.safetensors", np.nan)
    with pytest.raises(deixis.DeixisError, match="lower learning_rate"):
        weights.save([])
    assert not (old / "model.json").exists()


def test_a_graph_that_gives_nan_or_cannot_run_is_refused(tmp_path):
    graph = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["": 17]> root (float[n] x) => (float[n] y) { y = Sqrt(x) }'
    )
    onnx.save(graph, tmp_path / "root.onnx")
    session = Runtime(threads=1).open(tmp_path / "root.onnx")
    assert session.run(None, {"x": np.float32([4])})[0].tolist() == [2]
    with pytest.raises(deixis.DeixisError, match=r"root\.onnx: gives NaN"):
        session.run(None, {"x": np.float32([4, -1])})
    with pytest.raises(deixis.DeixisError, match=r"root\.onnx: cannot be run"):
        session.run(None, {"z": np.float32([4])})


@pytest.mark.parametrize("name", ["which", "refined", "fits", "present"])
def test_a_network_outside_onnx_cannot_answer_nan_either(model, coffee, name):
    (sound,) = model.reason(coffee, [model.find(coffee, "the cup").trace.expression])
    spoilt = replace(sound, **{name: getattr(sound, name) * np.nan})
    verdicts = {each: np.array([getattr(spoilt, each)]) for each in ("which", "refined", "fits", "present")}
    with pytest.raises(deixis.DeixisError, match="not finite"):
        BatchedFinder(lambda batch: verdicts | {"trace": {}}, sound.calibration).run([sound.candidates])


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *((name, np.nan) for name in ("xyxy", "embedding", "calibration", "label_logit", "texture", "width")),
        ("objectness", np.inf),
        ("label", 30_000),
        ("label", -1),
        ("height", 0),
    ],
)
def test_a_scene_with_impossible_numbers_is_refused(tmp_path, name, value):
    with safe_open(RELEASED / "fast.scene", "numpy") as file:
        header = json.loads(file.metadata()["deixis.scene"])
    arrays = {key: array.copy() for key, array in safetensors.numpy.load_file(RELEASED / "fast.scene").items()}
    if name in arrays:
        arrays[name].flat[-1] = value
    else:
        header[name] = value
    safetensors.numpy.save_file(arrays, tmp_path / "scene", {"deixis.scene": json.dumps(header)})
    with pytest.raises(deixis.DeixisError, match="damaged"):
        deixis.Scene.load(tmp_path / "scene")


def test_a_flipped_bit_in_a_backbone_is_noticed(tmp_path, monkeypatch, capsys):
    """One small file stands in for the towers, whose building `test_owlvit.py` covers."""
    monkeypatch.setattr(
        "deixis.encoders.owlvit.building.build", lambda folder, *_: (folder / "text.onnx").write_bytes(b"0")
    )
    monkeypatch.setenv("DEIXIS_CACHE", str(tmp_path / "cache"))
    own = prepared("int8")
    sound = checksum(own / "text.onnx")
    bundled = shutil.copytree(own, tmp_path / "bundle" / own.name)
    assert prepared("int8", bundled.parent) == bundled
    for folder in (own, bundled):
        (folder / "text.onnx").write_bytes(b"1")
    assert prepared("int8", bundled.parent) == own
    assert checksum(own / "text.onnx") == sound
    assert f"{bundled}: is damaged" in capsys.readouterr().err

    (bundled / cache.CHECKSUMS).unlink()  # as 0.2.0 prepared it
    (bundled / cache.MANIFEST).write_text('{"text.onnx": 1}')
    assert prepared("int8", bundled.parent) == bundled
