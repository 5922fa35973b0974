"""The second encoder's int8 graphs, against the publisher's model in float32."""

import numpy as np
import onnx
import pytest
import torch
from PIL import Image
from sentencepiece import SentencePieceProcessor
from transformers import SiglipModel

from deixis.encoders.cache import MANIFEST
from deixis.encoders.onnx_graph import Graph
from deixis.encoders.siglip2.captions import common_caption
from deixis.encoders.siglip2.spec import FINGERPRINT, PHOTO_VECTOR, REGION_VECTOR, REPOSITORY, REVISION
from deixis.encoders.siglip2.towers import Siglip2
from deixis.runtime import WEIGHT_LEVELS, Runtime
from deixis.vision.image_encoder import ImageEncoder


@pytest.fixture(scope="module")
def original():
    return SiglipModel.from_pretrained(REPOSITORY, revision=REVISION).eval().requires_grad_(False)


def test_photos_are_embedded_as_by_the_original(model, original, photos):
    for path in sorted(photos.glob("*.jpg")):
        pixels = np.asarray(Image.open(path).convert("RGB").resize((224, 224), Image.Resampling.BILINEAR))
        expected = original.vision_model(torch.tensor(pixels).permute(2, 0, 1)[None] / 127.5 - 1).pooler_output[0]
        assert model.see(path).features[PHOTO_VECTOR][0] @ (expected / expected.norm()).numpy() > 0.99, path.name


@pytest.fixture(scope="module")
def embed_exactly(model, original):
    tokenizer = SentencePieceProcessor(str(model.eye.second.folder / "tokenizer.model"))

    def embed(text):
        tokens = tokenizer.encode(text)[:63]
        vector = original.text_model(torch.tensor([[*tokens, 1] + [0] * (63 - len(tokens))])).pooler_output[0]
        return (vector / vector.norm()).numpy()

    return embed


@pytest.mark.parametrize("text", ["a person wearing a hat", "a café's <eos> crème brûlée", "a red cup, " * 30])
def test_texts_are_embedded_as_by_the_original(model, embed_exactly, text):
    assert model.eye.second.embed(text.upper()) @ embed_exactly(text) > 0.995


@pytest.mark.parametrize(
    "texts",
    [("a rusty anvil", "an anvil"), ("a person juggling", "a person"), ('the text "exit"', 'the text "menu"')],
)
def test_predicted_padding_keeps_the_contrast_between_captions(model, embed_exactly, texts):
    ours, expected = (np.subtract(*map(embed, texts)) for embed in (model.eye.second.embed, embed_exactly))
    assert ours @ expected / np.linalg.norm(ours) / np.linalg.norm(expected) > 0.97


def test_a_caption_is_embedded_alike_alone_in_a_batch_and_from_the_table(model):
    texts, tower = ["a person wearing a blue shirt", "an anvil", "a red cup, " * 4], model.eye.second.text
    alone = [tower.embed([text])[0] for text in texts]
    assert np.array_equal(tower.embed(texts), alone)
    assert common_caption(texts[0]) @ alone[0] > 0.998 and common_caption(texts[1]) is None


def test_a_prepared_folder_whose_graph_takes_all_the_padding_still_runs(model, tmp_path):
    (folder := tmp_path / f"siglip2-{FINGERPRINT}-int8").mkdir()
    for name in ("tokenizer.model", "tokens.bin"):
        (folder / name).symlink_to(model.eye.second.folder / name)
    graph = Graph("int8")
    vectors = graph.input("vectors", np.float32, ["b", 64, 768])
    onnx.save(graph.finish(embeddings=graph.op("LpNormalization", vectors)), folder / "text.onnx")
    (folder / MANIFEST).write_text("{}")
    second = Siglip2(model.runtime, tmp_path)
    assert second.folder == folder and np.linalg.norm(second.embed("an anvil")) == pytest.approx(1)


def test_a_cached_folder_from_0_3_gives_the_same_scene_without_a_network(model, photos, coffee, tmp_path, monkeypatch):
    (folder := tmp_path / f"siglip2-{FINGERPRINT}-2-int8").mkdir()
    tower, head = (onnx.load(model.eye.second.folder / name) for name in ("vision.onnx", "pooling.onnx"))
    tower = onnx.compose.add_prefix(tower, "tower_", rename_inputs=False, rename_outputs=False)
    tower.graph.node.extend(head.graph.node)
    tower.graph.initializer.extend(head.graph.initializer)
    tower.graph.input.extend(each for each in head.graph.input if each.name != "tokens")
    tower.graph.output[0].name = "embeddings"
    onnx.save(tower, folder / "vision.onnx")
    (folder / MANIFEST).write_text("{}")
    monkeypatch.setenv("DEIXIS_CACHE", str(tmp_path))
    second = Siglip2(model.runtime)
    scene = model.eye.like("standard", second, tiled=False).see(photos / "coffee.jpg")
    assert second.folder == folder and not second.is_split
    assert np.array_equal(scene.regions[REGION_VECTOR], coffee.regions[REGION_VECTOR])


def test_the_towers_give_the_same_scene_side_by_side_as_in_turn(model, photos, uncached):
    in_turn, side_by_side = (
        ImageEncoder(model.backbone, Runtime(threads), "standard", model.eye.second).see(photos / "coffee.jpg")
        for threads in (1, 2)
    )
    assert all(np.array_equal(side_by_side.regions[group], x) for group, x in in_turn.regions.features.items())


@pytest.mark.parametrize("graph", ["vision.onnx", "text.onnx"])
def test_no_product_can_saturate_without_vnni(model, graph):
    arrays = map(onnx.numpy_helper.to_array, onnx.load(model.eye.second.folder / graph).graph.initializer)
    peaks = [np.abs(array.astype(int)).max() for array in arrays if array.dtype == np.int8]
    assert len(peaks) >= 44 and max(peaks) <= WEIGHT_LEVELS


def test_a_region_is_described_by_what_is_in_its_box(model, photos, things):
    names = ["flag", "helmet", "woman"]
    scene = model.see(photos / "astronaut.jpg", boxes=[things[name] for name in names])
    cosines = scene.regions[REGION_VECTOR] @ np.array([model.eye.second.embed(f"a {name}") for name in names]).T
    assert cosines.argmax(axis=0).tolist() == [0, 1, 2]
