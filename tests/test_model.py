"""The Python interface."""

import dataclasses
import io
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from PIL import Image

import deixis
from deixis import runtime

TEXTS = [
    "the cup",
    "the mug",
    "spoon",
    "the spoon on the saucer",
    "the red saucer under the cup on the table",
    "two cups",
    "a dog without a hat",
    "left",
]


def test_every_form_of_a_photo_gives_the_same_answer(model, photos):
    path = photos / "coffee.jpg"
    pixels = np.asarray(Image.open(path))
    with path.open("rb") as file:
        scenes = [model.see(form) for form in (path, str(path), path.read_bytes(), file, Image.open(path), pixels)]
    scenes.append(model.see(pixels[..., ::-1], channels="bgr"))
    assert len({model.find(scene, "the spoon").best for scene in scenes}) == 1


def test_boxes_are_those_of_the_upright_original(model, photos, things, overlap):
    exif, file = Image.Exif(), io.BytesIO()
    exif[0x0112] = 6
    large = Image.open(photos / "coffee.jpg").resize((4200, 2800))
    large.transpose(Image.Transpose.ROTATE_90).save(file, "JPEG", exif=exif)
    scene = model.see(file.getvalue())
    assert (scene.width, scene.height) == (4200, 2800)
    assert overlap(model.find(scene, "the cup").best.xyxy, np.multiply(things["cup"], 7)) > 0.85


@pytest.mark.parametrize(("mode", "kind"), [("L", "BMP"), ("P", "GIF"), ("RGBA", "WEBP"), ("CMYK", "TIFF")])
def test_other_colour_modes_find_the_same_thing(model, photos, things, overlap, mode, kind):
    file = io.BytesIO()
    Image.open(photos / "coffee.jpg").convert(mode).save(file, kind)
    assert overlap(model.find(file.getvalue(), "the cup").best.xyxy, things["cup"]) > 0.8


@pytest.mark.parametrize("size", [(1, 1), (3000, 2), (2, 3000)])
def test_odd_shapes_give_boxes_inside_the_photo(model, size):
    x1, y1, x2, y2 = model.find(Image.new("RGB", size), "a cup").closest.xyxy
    assert 0 <= x1 < x2 <= size[0] and 0 <= y1 < y2 <= size[1]


def test_a_region_has_a_box_a_label_and_a_colour(coffee, things, overlap):
    saucer = np.argmax([overlap(box, things["saucer"]) for box in coffee.xyxy])
    assert coffee.labels[saucer] in {"saucer", "plate"}
    assert coffee.colours[saucer] == "red"


def test_a_batch_gives_the_answers_of_one_by_one(model, coffee, monkeypatch):
    monkeypatch.setattr("deixis.model.TEXTS_A_BATCH", 7)
    for together, text in zip(model.find_each(coffee, TEXTS * 2), TEXTS * 2, strict=True):
        alone = model.find(coffee, text)
        assert bool(together) == bool(alone)
        assert together.closest.xyxy == pytest.approx(alone.closest.xyxy, abs=0.01)
        assert together.closest.confidence == pytest.approx(alone.closest.confidence, abs=1e-4)


def test_threads_may_share_a_model(model, photos, uncached):
    jobs = [(photos / name, text) for name in ("coffee.jpg", "astronaut.jpg") for text in TEXTS[:4]]
    with ThreadPoolExecutor(4) as pool:
        shared = list(pool.map(lambda job: model.find(*job).closest, jobs))
    scenes = {photo: model.see(photo) for photo in dict(jobs)}
    assert shared == [model.find(scenes[photo], text).closest for photo, text in jobs]


def test_given_boxes_are_chosen_unchanged(model, photos, things):
    boxes = [things["saucer"], (500.25, 10, 501, 11), things["spoon"], things["cup"], (-20, 300, 60, 450)]
    scene = model.see(photos / "coffee.jpg", boxes=boxes)
    for text, index in (("the cup", 3), ("the spoon", 2), ("the saucer under the cup", 0)):
        best = model.find(scene, text).best
        assert (best.index, best.xyxy) == (index, boxes[index])
    everything = model.find(scene, "the cup", limit=None, min_confidence=0).matches
    assert sorted(match.xyxy for match in everything) == sorted(boxes)


def test_one_given_box_or_none(model, photos, things):
    assert model.find(model.see(photos / "coffee.jpg", boxes=[things["cup"]]), "the cup").best.index == 0
    nothing = model.find(model.see(photos / "coffee.jpg", boxes=[]), "the cup", min_confidence=0)
    assert not nothing and nothing.closest is None


@pytest.mark.parametrize(
    ("boxes", "cause"),
    [
        ([1, 2, 3, 4], "shape"),
        ("cup", "numbers"),
        ([[50, 50, 20, 80]], "row 0"),
        ([[0, 0, 9, 9], [700, 0, 800, 50]], "row 1"),
        ([[0, 0, np.nan, 9]], "row 0"),
        ([[0.1, 0.1, 0.5, 0.5]], "shares"),
        ([[0, 0, 9, 9]] * 501, "limit"),
    ],
)
def test_bad_boxes_are_refused(model, photos, boxes, cause):
    with pytest.raises(deixis.DeixisError, match=cause):
        model.see(photos / "coffee.jpg", boxes=boxes)


@pytest.mark.parametrize("options", [{"limit": 0}, {"limit": 1.5}, {"min_confidence": 50}, {"min_confidence": "x"}])
def test_bad_options_are_refused(model, coffee, options):
    with pytest.raises(deixis.DeixisError, match=next(iter(options))):
        model.find(coffee, "the cup", **options)


@pytest.mark.parametrize("options", [{"quality": "best"}, {"threads": 0}, {"device": "tpu"}, {"model": "nowhere"}])
def test_bad_load_options_are_refused(options):
    with pytest.raises(deixis.DeixisError, match=str(next(iter(options.values())))):
        deixis.load(**options)


@pytest.mark.skipif("CUDAExecutionProvider" in onnxruntime.get_available_providers(), reason="this runtime has CUDA")
def test_cuda_without_its_provider_says_what_to_install():
    with pytest.raises(deixis.DeixisError, match="onnxruntime-gpu"):
        deixis.load(device="cuda")


def test_cuda_loads_its_libraries_before_the_first_graph(monkeypatch, capsys):
    def without_a_driver(*_, **__):
        print("graph", file=sys.stderr)
        raise RuntimeError("no driver")

    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [runtime.CUDA])
    monkeypatch.setattr(onnxruntime, "preload_dlls", lambda: print("libraries"))
    monkeypatch.setattr(onnxruntime, "InferenceSession", without_a_driver)
    for device in ("cpu", "cuda", "cuda:1"):
        with pytest.raises(deixis.DeixisError, match="no driver"):
            runtime.Runtime(device=device).open(Path("any.onnx"))
    assert capsys.readouterr() == ("", "graph\nlibraries\ngraph\ngraph\n")


def test_min_confidence_filters_exactly(model, coffee):
    everything = model.find(coffee, "the spoon", limit=None, min_confidence=0).matches
    assert len(everything) > 1
    for count in (1, 2):
        threshold = everything[count - 1].confidence
        assert model.find(coffee, "the spoon", limit=None, min_confidence=threshold).matches == everything[:count]


def test_a_scene_is_immutable_and_survives_saving(model, coffee, tmp_path):
    with pytest.raises(ValueError, match="read-only"):
        coffee.xyxy[0] = 0
    with pytest.raises(dataclasses.FrozenInstanceError):
        coffee.width = 1
    coffee.save(tmp_path / "coffee.scene")
    loaded = deixis.Scene.load(tmp_path / "coffee.scene")
    assert (loaded.name, loaded.preview) == (coffee.name, coffee.preview)
    assert model.find(loaded, "the spoon").matches == model.find(coffee, "the spoon").matches


def test_damaged_and_stale_scenes_are_refused(model, coffee, tmp_path):
    coffee.save(path := tmp_path / "coffee.scene")
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(deixis.DeixisError, match="damaged"):
        deixis.Scene.load(path)
    features = {dataclasses.replace(group, space="older"): rows for group, rows in coffee.regions.features.items()}
    dataclasses.replace(coffee, regions=dataclasses.replace(coffee.regions, features=features)).save(path)
    with pytest.raises(deixis.DeixisError, match="see the photo again"):
        model.find(deixis.Scene.load(path), "the cup")


def test_another_way_of_choosing_regions_outdates_no_scene(model, coffee):
    scene = dataclasses.replace(coffee, fingerprint="another region head")
    assert model.find(scene, "the cup").matches == model.find(coffee, "the cup").matches


def test_the_trace_shows_each_chunk_and_step(model, coffee, things, overlap):
    answer = model.find(coffee, "the spoon next to the cup on the table")
    trace = answer.trace
    assert trace.chunk_boxes[0] == answer.best.xyxy
    assert overlap(trace.chunk_boxes[1], things["cup"]) > 0.6
    assert [step.sub_expression for step in trace.steps] == list(trace.expression.sub_expressions[::-1])
    for step in trace.steps:
        active = step.gates.all(axis=0)
        assert 0 < active.sum() < len(trace.xyxy)
        assert step.node_weights[:, active].sum(axis=1) == pytest.approx(1, abs=1e-5)
        assert not step.edge_weights[:, ~active].any() and not step.edge_weights[:, :, ~active].any()


def test_an_answer_shows_as_a_picture(model, coffee):
    answer = model.find(coffee, "the cup")
    picture = answer.draw()
    x1, y1, _, y2 = np.multiply(answer.best.xyxy, picture.width / 600)
    assert picture.size == (640, 427)
    assert picture.getpixel((x1 + 1, (y1 + y2) / 2)) == (255, 210, 63)


def test_finding_loads_no_torch_and_may_outlast_the_main_thread(model, photos):
    script = f"""
import sys, threading, deixis, deixis.cli
assert "onnxruntime" not in sys.modules
model = deixis.load()

def later():
    threading.main_thread().join()
    answer = model.find({str(photos / "coffee.jpg")!r}, "the cup")
    print(bool(answer), {{"torch", "transformers", "huggingface_hub"}} & set(sys.modules))

threading.Thread(target=later).start()
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "True set()\n"
