"""Our int8 towers against the publisher's model in float32, and the cache that holds them."""

import os
import shutil
import subprocess
import sys
from functools import cache

import numpy as np
import onnx
import pytest
import torch
from PIL import Image
from transformers import AutoTokenizer, OwlViTForObjectDetection

from deixis.boxes import centred_to_corners, iou
from deixis.encoders.cache import MANIFEST
from deixis.encoders.owlvit import prepared
from deixis.encoders.owlvit.graphs import PIXEL_DEVIATION, PIXEL_MEAN
from deixis.encoders.owlvit.spec import LABELS, REPOSITORY, REVISION
from deixis.encoders.owlvit.text_tower import TextTower
from deixis.encoders.owlvit.vision_tower import VisionTower, fit_to_grid, logits
from deixis.runtime import Runtime

PHRASES = ["cup", "cup of coffee", "cup of tea", "woman's café au lait", "number 23 t-shirt", "a xylophonist"]


@pytest.fixture(scope="module")
def published(photos):
    model = OwlViTForObjectDetection.from_pretrained(REPOSITORY, revision=REVISION)
    tokenizer = AutoTokenizer.from_pretrained(REPOSITORY, revision=REVISION)

    @cache
    @torch.no_grad()
    def run(name):
        image = fit_to_grid(Image.open(photos / name), 576)
        pixels = torch.tensor((np.asarray(image) - PIXEL_MEAN) / PIXEL_DEVIATION).permute(2, 0, 1)[None]
        return image, model(**tokenizer(PHRASES, padding=True, return_tensors="pt"), pixel_values=pixels)

    return run


@pytest.mark.parametrize("name", ["coffee.jpg", "astronaut.jpg"])
@pytest.mark.parametrize(("precision", "cosine", "tightness"), [("float32", 0.9999, 0.99), ("int8", 0.975, 0.9)])
def test_towers_agree_with_the_published_model(published, name, precision, cosine, tightness):
    (image, expected), folder = published(name), prepared(precision)
    seen = VisionTower(folder, Runtime()).predict(image)
    (phrases,) = TextTower(folder, Runtime()).embed([PHRASES])

    assert (phrases * expected.text_embeds[0].numpy()).sum(axis=1).min() > cosine
    assert (seen.embeddings * expected.class_embeds[0].numpy()).sum(axis=1).mean() > cosine
    best = np.argsort(-seen.label_logits)[:10]
    boxes = centred_to_corners(expected.pred_boxes[0].numpy()).clip(0, 1)
    assert np.median(iou(seen.boxes[best], boxes[best]).diagonal()) > tightness
    error = logits(seen.embeddings @ phrases.T, seen.logit_scaling) - expected.logits[0].numpy()
    assert np.abs(error[best]).mean() < (0.01 if precision == "float32" else 0.3)


@pytest.mark.parametrize("tower", ["vision.onnx", "text.onnx"])
def test_no_pair_of_byte_products_can_saturate_without_vnni(tower):
    constants = onnx.load(prepared("int8") / tower).graph.initializer
    weights = [onnx.numpy_helper.to_array(each) for each in constants if each.data_type == onnx.TensorProto.INT8]
    assert len(weights) >= 48  # four in each layer
    assert 2 * 255 * max(int(np.abs(each.astype(np.int16)).max()) for each in weights) <= 32767


def test_a_phrase_longer_than_the_tower_is_not_cut():
    start = "very " * 20
    ((dog, bus, plain_dog, plain_bus),) = TextTower(prepared("int8"), Runtime()).embed(
        [[start + "dog", start + "bus", "dog", "bus"]]
    )
    assert (dog - bus) @ (plain_dog - plain_bus) > 0.05


@pytest.mark.parametrize(
    ("size", "patches", "grid"),
    [((640, 480), 192, (16, 12)), ((480, 640), 192, (12, 16)), ((9000, 100), 192, (24, 8)), ((64, 48), 576, (24, 24))],
)
def test_the_grid_follows_the_photos_shape(size, patches, grid):
    assert fit_to_grid(Image.new("RGB", size), patches).size == (32 * grid[0], 32 * grid[1])


def test_a_cut_file_a_kill_then_two_processes_at_once_leave_one_sound_cache(tmp_path):
    reference = prepared("int8")
    folder = shutil.copytree(reference, tmp_path / reference.name)
    (folder / "vision.onnx").write_bytes(b"cut")
    script = "import deixis; deixis.load(threads=1)"

    def start():
        environment = os.environ | {"DEIXIS_CACHE": str(tmp_path), "OPENBLAS_NUM_THREADS": "1"}
        return subprocess.Popen([sys.executable, "-c", script], env=environment, stderr=subprocess.PIPE, text=True)

    victim = start()
    assert any("Preparing" in line for line in victim.stderr)  # the bar's first line ends at its first step
    victim.kill()
    victim.communicate()
    assert (folder / "tokens.npy").exists() and not (folder / MANIFEST).exists()

    rivals = [start(), start()]
    assert sum("Preparing" in rival.communicate()[1] for rival in rivals) == 1
    assert [rival.returncode for rival in rivals] == [0, 0]
    assert np.load(folder / "labels.npy").shape == (len(LABELS), 512)
    built, expected = (onnx.load(each / "vision.onnx").graph.initializer for each in (folder, reference))
    assert all(a.raw_data == b.raw_data for a, b in zip(built, expected, strict=True))  # on any number of threads
    assert (folder / "vision.weights").stat().st_mode == (folder / "vision.onnx").stat().st_mode
