"""`deixis study`, named configurations, a head of one's own and precomputed features, on a few rows."""

import json
import os
import shutil
import sys
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest

import deixis
from deixis.boxes import iou
from deixis.datasets import read_examples
from deixis.evaluation.outcomes import run_examples
from deixis.evaluation.precomputed import scenes_with_features
from deixis.grounding.candidates import DETECTIONS, build_candidates
from deixis.grounding.weights import TENSORS, Weights
from deixis.language import parse
from deixis.networks.finder import Finder
from deixis.study import trials
from deixis.study.run import Plan, run_study
from deixis.training.data.training_data import Run
from deixis.training.engine import trainer
from deixis.training.run import train_finder
from deixis.training.settings import Settings, read_settings

BUDGET = """epochs = 30
batch = 3
learning_rate = 3e-3
[network]
width = 32
text_width = 32
edge_width = 4
dropout = 0
"""
OWN_HEAD = Path(__file__).parents[2] / "recipes" / "own_head.py"
NAMES = ("cup", "spoon", "saucer")


@pytest.fixture
def run(tmp_path, photos, things):
    shutil.copy(photos / "coffee.jpg", tmp_path)
    rows = [{"image": "coffee.jpg", "image_id": 7, "text": f"the {name}", "box": things[name]} for name in NAMES]
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    boxes = [things[name] for name in NAMES]
    instances = {
        "images": [{"id": 7, "file_name": "coffee.jpg", "width": 600, "height": 400}],
        "categories": [{"id": 1, "name": "thing"}],
        "annotations": [{"image_id": 7, "category_id": 1, "bbox": [x, y, r - x, b - y]} for x, y, r, b in boxes],
    }
    (tmp_path / "instances.json").write_text(json.dumps(instances))
    (tmp_path / "budget.toml").write_text(BUDGET)
    return Run((tmp_path / "rows.jsonl",), (tmp_path / "rows.jsonl",), instances=tmp_path / "instances.json")


def cells(table):
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines()[2:]]


def test_named_configurations(tmp_path):
    paper = read_settings(Path("paper"))
    assert (paper.epochs, paper.batch, paper.learning_rate, paper.network.box) == (30, 32, 1e-4, "absolute")
    assert read_settings(Path("shipped")) == Settings() and not paper.network.has_additions
    (mine := tmp_path / "mine.toml").write_text('base = "paper"\n[network]\ngate = false')
    assert (read_settings(mine).network.gate, read_settings(mine).network.additions) == (False, False)


def test_tables_share_their_networks_and_resume(run, tmp_path, monkeypatch):
    plan = Plan(tmp_path / "budget.toml", only=["no-regression"], seeds=2, sources=["detected", "truth"])
    out, take_step, steps = tmp_path / "study", trainer.Trainer.step, []

    def step(self, number):
        steps.append(number)
        if len(steps) == 40:
            raise KeyboardInterrupt
        return take_step(self, number)

    monkeypatch.setattr(trainer, "CHECKPOINT_SECONDS", -1)
    monkeypatch.setattr(trainer.Trainer, "step", step)
    with pytest.raises(KeyboardInterrupt):
        run_study("ablations", run, plan, out, threads=1)
    ((name, _, overall, _, published),) = cells(run_study("ablations", run, plan, out, threads=1))
    assert (name, overall, published) == ("no-regression", "100.0 ± 0.0", "78.09")
    assert [row[:2] for row in cells(run_study("detectors", run, plan, out))] == [
        ["detected", "100.0"],
        ["truth", "100.0"],
    ]
    assert cells(run_study("lengths", run, plan, out)) == [["no-regression", "100.0 ± 0.0"]]
    assert len(steps) == 61
    first, second = ((out / name / f"seed-{seed}" / TENSORS).read_bytes() for seed in (0, 1))
    assert first != second

    (tmp_path / "budget.toml").write_text(BUDGET.replace("30", "31"))
    with pytest.raises(deixis.DeixisError, match="other data or settings"):
        run_study("ablations", run, plan, out)


def test_the_detectors_nodes_are_the_same_for_every_text_and_hold_the_objects(model, coffee, things):
    encoded = model.expression_encoder.encode([parse("the spoon"), parse("two cups on a table")])
    one, other = (build_candidates(coffee, each, nodes="by-detector") for each in encoded)
    assert one.regions.tolist() == other.regions.tolist() and len(one.regions) == DETECTIONS
    assert iou(np.array([things[name] for name in NAMES]), coffee.xyxy[one.regions]).max(axis=1).min() > 0.5
    assert build_candidates(coffee, encoded[0]).regions.tolist() != one.regions.tolist()


@pytest.fixture
def counts(monkeypatch):
    """Whether the finder was training, and how many nodes it got, in each of its runs."""
    forward, counts = Finder.forward, set()

    def counting(self, batch):
        counts.add((self.training, batch["real"].shape[1]))
        return forward(self, batch)

    monkeypatch.setattr(Finder, "forward", counting)
    return counts


def test_the_gate_table_trains_and_scores_on_the_detectors_nodes(run, tmp_path, counts):
    plan = Plan(tmp_path / "budget.toml", only=["detections-paper"], seeds=1)
    ((name, *_, by_node),) = cells(run_study("gate", run, plan, tmp_path / "study", threads=1))
    assert (name, by_node, counts) == ("detections-paper", "100.0", {(True, DETECTIONS), (False, DETECTIONS)})


def test_a_network_stored_before_a_setting_existed_is_still_used(run, tmp_path, monkeypatch):
    def without_nodes(settings):
        table = asdict(settings)
        del table["network"]["nodes"]
        return table

    (tmp_path / "budget.toml").write_text(BUDGET.replace("30", "2"))
    plan = Plan(tmp_path / "budget.toml", only=["neither"], seeds=1)
    with monkeypatch.context() as older:
        older.setattr(trials, "asdict", without_nodes)
        table = run_study("ablations", run, plan, tmp_path / "study", threads=1)
    assert run_study("ablations", run, plan, tmp_path / "study", threads=1) == table
    assert Weights.open(tmp_path / "study/neither/seed-0").network.nodes == "by-text"


def test_ones_own_head_is_trained_and_evaluated_without_an_export(run, tmp_path, monkeypatch, things, overlap, process):
    monkeypatch.syspath_prepend(OWN_HEAD.parent)
    config, out = OWN_HEAD.with_suffix(".toml"), tmp_path / "study"
    plan = Plan(tmp_path / "budget.toml", ideas=[config], only=["own_head"], seeds=1)
    ((_, parameters, _, milliseconds, _),) = cells(run_study("costs", run, plan, out, threads=1))
    assert int(parameters.replace(",", "")) > 1000 and float(milliseconds) > 0
    folder = out / "own_head" / "seed-0"
    answer = deixis.load(folder, threads=1).find(tmp_path / "coffee.jpg", "the spoon")
    assert overlap(answer.best.xyxy, things["spoon"]) > 0.5 and not list(folder.glob("*.onnx"))
    assert answer.draw(explain=True).width > 0
    (album := tmp_path / "album").mkdir()
    shutil.copy(tmp_path / "coffee.jpg", album)
    own = deixis.load(folder, threads=1)
    assert deixis.label(album, ["the spoon"], format="csv", out=tmp_path / "labels.csv", limit=1, model=own).boxes == {
        "the spoon": 1
    }

    path = os.pathsep.join(sys.path)  # it starts with the head's folder
    result = process("evaluate", *run.val, "--model", folder, "--config", config, "--json", PYTHONPATH=path)
    assert json.loads(result.stdout)["datasets"]["rows"]["accuracy"]["percent"] == 100
    monkeypatch.delitem(sys.modules, "own_head")
    with pytest.raises(deixis.DeixisError, match="import its module first"):
        deixis.load(folder)
    assert "own_head" not in sys.modules  # weights alone never get code run


@pytest.mark.parametrize(("head", "width"), [("gated", 7), ("cmrin", 2048)])
def test_precomputed_features_of_any_width_are_what_is_learned_from(run, tmp_path, things, head, width):
    (features := tmp_path / "features").mkdir()
    values = np.random.default_rng(0).normal(size=(3, width))
    np.savez(features / "7.npz", boxes=[things[name] for name in NAMES], features=values, size=(600, 400))
    (config := tmp_path / "mine.toml").write_text(f'base = "paper"\n{BUDGET}head = "{head}"\nbox = "none"')
    scores = train_finder(Run(run.data, run.val, features=features), tmp_path / "out", config, threads=1)
    assert scores["after"]["rows"]["accuracy"].percent == 100

    model = deixis.load(tmp_path / "out", threads=1)
    with pytest.raises(deixis.DeixisError, match=f"features of width {width}"):
        model.find(tmp_path / "coffee.jpg", "the cup")
    examples = read_examples(run.val[0])
    scenes = scenes_with_features(model.eye, examples, features)
    before = [each.chosen.confidence for each in run_examples(model, examples, scenes=scenes)]
    np.savez(features / "7.npz", boxes=[things[name] for name in NAMES], features=values[::-1], size=(600, 400))
    assert [each.chosen.confidence for each in run_examples(model, examples, scenes=scenes)] != before


def test_train_and_find_obey_the_choice_of_nodes(run, tmp_path, counts):
    (config := tmp_path / "mine.toml").write_text(f'base = "paper"\n{BUDGET.replace("30", "2")}nodes = "by-detector"')
    train_finder(Run(run.data), tmp_path / "out", config, threads=1)
    deixis.load(tmp_path / "out", threads=1).find(tmp_path / "coffee.jpg", "two spoons")
    assert counts == {(True, DETECTIONS), (False, DETECTIONS)}
