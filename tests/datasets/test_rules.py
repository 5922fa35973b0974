"""Each benchmark's scoring rule, on known answers and from its files to the command's output."""

import json

import numpy as np
import pytest
from click.testing import CliRunner

import deixis
from deixis import Match
from deixis.cli import app
from deixis.datasets import Example
from deixis.evaluation.outcomes import Outcome
from deixis.evaluation.rules import score_by_rules

ONE, TWO, AROUND, FAR = (0, 0, 10, 10), (20, 0, 30, 10), (0, 0, 30, 10), (50, 50, 60, 60)


def outcome(benchmark, truth, ranked, confidence=0.9, chosen=None, best_iou=0.0, types=()):
    merged = "flickr" in benchmark
    example = Example(
        id="",
        image=None,
        text="",
        boxes=truth,
        merged=merged,
        dataset="d",
        benchmark=benchmark,
        types=types,
        image_id="",
    )
    matches = tuple(Match(box, confidence, "thing") for box in ranked)
    best = Match(chosen, confidence, "things") if chosen else next(iter(matches), None)
    return Outcome(example, np.array(truth, float).reshape(-1, 4), chosen=best, best_iou=best_iou, ranked=matches)


def scores(*outcomes, boxes="detected"):
    return {name: each.percent for name, each in score_by_rules(outcomes, boxes).datasets["d"].items()}


@pytest.mark.parametrize(
    ("ranked", "chosen", "merged", "any_box"),
    [
        ([ONE], None, [0, 0, 0], [100, 100, 100]),
        ([AROUND], None, [100, 100, 100], [0, 0, 0]),
        ([ONE, TWO], AROUND, [100, 100, 100], [100, 100, 100]),
        ([FAR, TWO, *((n, 70, 80, 80) for n in range(3)), AROUND], None, [0, 0, 100], [0, 100, 100]),
        ([], None, [0, 0, 0], [0, 0, 0]),
    ],
)
def test_flickrs_two_protocols(ranked, chosen, merged, any_box):
    found = scores(outcome("flickr30k", (ONE, TWO), ranked, chosen=chosen))
    assert [[found[f"{name}_at_{k}"] for k in (1, 5, 10)] for name in ("merged", "any")] == [merged, any_box]


def test_an_iou_of_one_half_counts_for_flickr_but_not_for_refcoco():
    found = scores(outcome("flickr30k", (ONE,), [(0, 0, 10, 5)]))
    assert (found["merged_at_1"], found["any_at_1"], found["accuracy"]) == (100, 100, 0)


def test_a_phrase_counts_under_each_of_its_types():
    rows = [outcome("flickr30k", (ONE,), [box], types=types) for box, types in ((ONE, ("a", "b")), (FAR, ("b",)))]
    assert {kind: each["any_at_1"].percent for kind, each in score_by_rules(rows).types.items()} == {"a": 100, "b": 50}


def test_generalised_iou_is_stricter():
    found = scores(outcome("mdetr", (ONE,), [(1.7, 1.7, 11.7, 11.7)]))
    assert (found["accuracy"], found["generalised"]) == (100, 0)


def test_grefcoco_wants_the_exact_set_of_confident_boxes():
    found = scores(
        outcome("grefcoco", (ONE, TWO), [TWO, ONE]),
        outcome("grefcoco", (ONE, TWO), [ONE]),
        outcome("grefcoco", (ONE,), [FAR]),
        outcome("grefcoco", (ONE,), [ONE], confidence=0.69),
        *[outcome("grefcoco", (), [ONE], confidence=0.69)] * 3,
        outcome("grefcoco", (), [ONE], confidence=0.7),
    )
    assert (found["exact_set"], found["t_acc"], found["n_acc"]) == (50, 75, 75)


def test_a_neighbour_that_overlaps_well_is_not_the_same_object():
    row = outcome("ref-reasoning", (ONE,), [(0, 0, 10, 9)], best_iou=1.0)
    assert (scores(row, boxes="truth")["same_object"], scores(row)["accuracy"]) == (0, 100)
    assert "same_object" not in scores(row) and "needs --boxes truth" in score_by_rules([row]).rules["d"]


@pytest.mark.parametrize(
    ("data", "options", "dataset", "score", "least"),
    [
        ("refcoco", ["--split", "unc/test", "--boxes", "truth"], "refcoco", "accuracy", 100),
        ("grefcoco", ["--split", "val"], "grefcoco", "n_acc", 100),
        ("gqa", ["--split", "val", "--boxes", "truth"], "ref-reasoning", "same_object", 100),
        ("mdetr/finetune_refcoco_testA.json", [], "refcoco", "generalised", 50),
        ("mdetr/final_flickr_separateGT_val.json", [], "flickr", "any_at_10", 100),
    ],
)
def test_evaluate_names_each_benchmarks_rule(gqa, model, monkeypatch, data, options, dataset, score, least):
    monkeypatch.setattr(deixis, "load", lambda *_, **__: model)
    arguments = ["evaluate", str(gqa.parent / data), *options, "--json"]
    result = json.loads(CliRunner().invoke(app, arguments, catch_exceptions=False).stdout)
    assert result["datasets"][dataset][score]["percent"] >= least
    assert score.partition("_at_")[0] in result["rules"][dataset]


def test_features_must_suit_the_model(gqa, model, monkeypatch):
    monkeypatch.setattr(deixis, "load", lambda *_, **__: model)
    arguments = ["evaluate", str(gqa), "--split", "val", "--features", str(gqa)]
    assert "trained on other features; leave out" in str(CliRunner().invoke(app, arguments).exception)
    assert "leave out --boxes" in str(CliRunner().invoke(app, [*arguments, "--boxes", "truth"]).exception)


@pytest.mark.parametrize("data", ["refcoco", "refcoco/refs(unc).p"])
def test_predictions_never_replace_a_benchmarks_file(root, data):
    arguments = ["evaluate", str(root / data), "--split", "val", "--predictions", str(root / "refcoco/instances.json")]
    assert "is the data itself" in str(CliRunner().invoke(app, arguments).exception)
