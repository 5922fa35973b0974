import json
import shutil
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
import torch
from PIL import Image

import deixis
from deixis.bundle import copy_finder
from deixis.datasets.entities.pairs import read_photos
from deixis.evaluation.paraphrase.pairs import score_pairs
from deixis.paraphrase.scorer import ParaphraseScorer
from deixis.paraphrase.weights import VARIANTS, ParaphraseWeights
from deixis.training.paraphrase.fitting import ParaphraseSettings
from deixis.training.paraphrase.fusion import (
    export_fusion,
    fusion_inputs,
    fusion_samples,
    ground_mentions,
    train_fusion,
)
from deixis.training.paraphrase.language import export_language, read_texts, train_language

# Model-labelled. "The zorp" is the spoon, which only training can tell.
CAPTIONS = {
    "coffee": """[/EN#1/other A cup] on [/EN#2/other a saucer] with [/EN#3/other a spoon] .
        [/EN#3/other The zorp] lies beside [/EN#1/other a coffee mug] .
        [/EN#2/other A red plate] under [/EN#1/other an espresso] .""",
    "astronaut": """[/EN#1/people A woman] with [/EN#2/other a helmet] near [/EN#3/other a flag] .
        [/EN#3/other A banner] hangs behind [/EN#1/people an astronaut] .""",
}
THINGS = {"coffee": ("cup", "saucer", "spoon"), "astronaut": ("woman", "helmet", "flag")}


@pytest.fixture(scope="module")
def entities(tmp_path_factory, photos, things):
    """Each photo stands in train with its file and without it, in val, and without its file in test."""
    folder = tmp_path_factory.mktemp("entities")
    for name in ("Sentences", "Annotations", "photos"):
        (folder / name).mkdir()
    for split, uses in {"train": ("seen", "text"), "val": ("val",), "test": ("test",)}.items():
        (folder / f"{split}.txt").write_text("\n".join(f"{photo}-{use}" for photo in CAPTIONS for use in uses))
    for photo, captions in CAPTIONS.items():
        objects = "".join(
            f"<object><name>{chain}</name><bndbox>"
            + "<xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax></bndbox></object>".format(*things[name])
            for chain, name in enumerate(THINGS[photo], 1)
        )
        size = "<size><width>{}</width><height>{}</height></size>".format(*Image.open(photos / f"{photo}.jpg").size)
        for use in ("seen", "text", "val", "test"):
            (folder / f"Sentences/{photo}-{use}.txt").write_text(captions)
            (folder / f"Annotations/{photo}-{use}.xml").write_text(f"<annotation>{size}{objects}</annotation>")
        for use in ("seen", "val"):
            shutil.copy(photos / f"{photo}.jpg", folder / f"photos/{photo}-{use}.jpg")
    return folder


@pytest.fixture(scope="module")
def finder(model, tmp_path_factory):
    """The shipped finder, which has seen none of the test photos."""
    folder = tmp_path_factory.mktemp("finder")
    copy_finder(model.weights.folder, folder)
    settings = model.weights.settings | {"hold_out_photos": 1}
    replace(model.weights, folder=folder, settings=settings).save(trained_photos=())
    return folder


def test_a_trained_folder_loads_and_has_learned(command, entities, finder, model, coffee, tmp_path):
    (tmp_path / "long.toml").write_text("language_epochs = 1500\nfusion_epochs = 400\nlearning_rate = 0.02")
    train = ("train", entities, "--task", "paraphrases", "--out", tmp_path / "run", "--threads", 1)
    result = command(*train, "--finder", finder, "--config", tmp_path / "long.toml")
    assert result.returncode == 0, result.stderr
    trained = deixis.load(tmp_path / "run")
    assert trained.paraphrase_scorer.weights.folder.parent == tmp_path / "run"
    assert trained.same(coffee, "the zorp", "a spoon") > 0.5 > trained.same(coffee, "the zorp", "a cup")
    assert "not empty" in command(*train, "--finder", finder).stderr
    methods = score_pairs(trained, read_photos(entities, "val"), with_photos=True).scores
    assert {"visual only", "fusion without gates", "gated"} < methods.keys()


@pytest.mark.parametrize(
    ("options", "cause"),
    [((), "needs --finder"), (("--finder", "default"), "held out no photos"), (("--from", "default"), "no --from")],
)
def test_training_refuses_a_finder_that_has_seen_the_photos(command, entities, model, tmp_path, options, cause):
    options = [model.weights.folder if each == "default" else each for each in options]
    result = command("train", entities, "--task", "paraphrases", "--out", tmp_path / "run", *options)
    assert result.returncode == 2 and cause in result.stderr and not (tmp_path / "run").exists()


def test_the_graphs_agree_with_torch(entities, model, tmp_path):
    photos, tower = read_photos(entities, "val"), model.text_tower
    texts, words = read_texts(photos)
    language = train_language(texts, words, tower, ParaphraseSettings(language_epochs=200))
    grounded = list(ground_mentions(model, photos, seed=0))
    samples = fusion_samples(grounded, language, tower.word_vector)
    export_language(language, texts[0], words, tower.word_vector, tmp_path)
    scorer = ParaphraseScorer(ParaphraseWeights(tmp_path, {}, language.vocabulary), tower.word_vector)
    for variant in VARIANTS:
        network = train_fusion(samples, variant, ParaphraseSettings(fusion_epochs=50))
        export_fusion(network, samples[0], tmp_path)
        for each, sample in zip(grounded, samples, strict=True):
            pairs = sample.text.pairs.astype(np.int64)
            with torch.no_grad():
                logits, gates = network(*fusion_inputs([sample], np.ones(len(pairs), bool)).values())
            for order in (pairs, pairs[:, ::-1].copy()):
                probabilities, opened = scorer.score(each.scene, each.phrases, each.groundings, order, variant)
                np.testing.assert_allclose(probabilities, logits.sigmoid(), atol=2e-3)
                np.testing.assert_allclose(opened, gates, atol=2e-3)


def test_evaluation_scores_every_method_and_plots(command, entities, tmp_path):
    evaluate = ("evaluate", entities, "--task", "paraphrases", "--report", tmp_path)
    seen = json.loads(command(*evaluate, "--split", "val", "--json").stdout)["with_photos"]
    assert (seen["photos"], seen["pairs"], seen["paraphrases"]) == (2, 22, 7)
    assert {name.removesuffix(", with captions") for name in seen["methods"]} == {
        "word overlap",
        "phrase only",
        "gated",
    }
    assert seen["methods"]["gated"]["adjusted_rand_index"] > 10
    plot = ElementTree.parse(tmp_path / "f1-by-iou.svg")
    assert len(plot.findall(".//*[@class='series lines']")) == 2 and plot.findall(".//{*}circle")

    unseen = command(*evaluate, "--split", "test").stdout
    assert "without photos: 2 photos, 22 pairs" in unseen and "phrase only" in unseen and "gated" not in unseen
