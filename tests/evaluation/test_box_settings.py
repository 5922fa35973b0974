"""Ground truth, other detectors' boxes, and the predictions that record them."""

import json
import shutil
import sys
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

import deixis
from deixis import DeixisError
from deixis.cli import app
from deixis.datasets import read_examples
from deixis.datasets.instances import ground_truth
from deixis.encoders.owlvit.spec import EMBEDDING
from deixis.evaluation.box_settings import box_source, scenes_for
from deixis.evaluation.outcomes import run_examples
from deixis.vision import scene_cache
from deixis.vision.box_sources import BoxSource
from deixis.vision.detr import Detr

NAMES = ("saucer", "spoon", "cup")


class Fixed(BoxSource):
    name = "fixed"

    def __init__(self, boxes):
        self._boxes = boxes

    def boxes(self, photo):
        return self._boxes


@pytest.fixture(scope="module")
def folder(tmp_path_factory, model, photos, things):
    """Rows about two of three objects, whose instances are in a frame of twice the photo's size."""
    folder = tmp_path_factory.mktemp("boxes")
    shutil.copy(photos / "coffee.jpg", folder)
    rows = [{"image": "coffee.jpg", "image_id": 7, "text": f"the {name}", "box": things[name]} for name in NAMES[1:]]
    (folder / "rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    corners = 2 * np.array([*(things[name] for name in NAMES), (5, 5, 5, 9)])
    boxes = np.hstack([corners[:, :2], corners[:, 2:] - corners[:, :2]]).tolist()
    annotations = [{"image_id": 7, "category_id": 1, "bbox": box} for box in boxes]
    instances = {"images": [{"id": 7, "width": 1200, "height": 800}], "categories": [{"id": 1, "name": "thing"}]}
    (folder / "instances.json").write_text(json.dumps(instances | {"annotations": annotations}))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DEIXIS_CACHE", str(folder / "cache"))
        patch.setattr(deixis, "load", lambda *_, **__: model)
        yield folder


@pytest.fixture(scope="module")
def rows(folder):
    return read_examples(folder / "rows.jsonl")


@pytest.fixture(scope="module")
def instances(folder, rows):
    return ground_truth([folder / "rows.jsonl"], rows, folder / "instances.json")


def evaluate(*arguments):
    return CliRunner().invoke(app, ["evaluate", *map(str, arguments)], catch_exceptions=False).stdout


def test_truth_is_every_object_with_an_area_in_the_photos_own_pixels(model, rows, instances, things):
    [scene] = scenes_for(model.eye, rows, "truth", instances).values()
    assert scene().given_boxes and scene().xyxy.tolist() == [list(things[name]) for name in NAMES]
    outcomes = run_examples(model, rows, boxes="truth", instances=instances)
    assert [(each.chosen.index, each.iou) for each in outcomes] == [(1, pytest.approx(1)), (2, pytest.approx(1))]


def test_both_adds_the_truth_to_the_detected_regions(model, rows, instances):
    detected, truth, both = (
        scenes_for(model.eye, rows, setting, instances)[rows[0].image]() for setting in ("detected", "truth", "both")
    )
    assert not both.given_boxes
    assert np.array_equal(both.regions[EMBEDDING], np.vstack([detected.regions[EMBEDDING], truth.regions[EMBEDDING]]))
    outcomes = run_examples(model, rows, boxes="both", instances=instances)
    assert all(each.is_right and each.best_iou == pytest.approx(1) for each in outcomes)


def test_each_setting_is_seen_once_and_the_detected_keep_their_place(model, rows, instances, monkeypatch):
    def boxes():
        scenes = [scenes_for(model.eye, rows, name, instances)[rows[0].image] for name in ("detected", "truth", "both")]
        return [scene().xyxy.tolist() for scene in scenes]

    detected, truth, both = boxes()
    monkeypatch.setattr(model.eye, "prepare", None)
    assert boxes() == [detected, truth, both] and both == detected + truth


def test_a_source_whose_boxes_change_gets_a_new_scene(model, rows, things):
    for name in ("cup", "spoon"):
        outcomes = run_examples(model, rows, boxes=Fixed([things[name]]))
        assert {each.chosen.xyxy for each in outcomes} == {things[name]}


def test_a_photo_without_boxes_counts_as_wrong(model, rows):
    assert [(each.chosen, each.is_right) for each in run_examples(model, rows, boxes=Fixed([]))] == [(None, False)] * 2


@pytest.mark.parametrize("boxes", ["cup", [[700, 0, 800, 50]]])
def test_a_sources_bad_boxes_name_the_photo(model, rows, boxes):
    with pytest.raises(DeixisError, match=r"coffee\.jpg: fixed boxes: "):
        run_examples(model, rows, boxes=Fixed(boxes))


@pytest.mark.parametrize("setting", ["truth", "both"])
def test_the_targets_never_stand_in_for_ground_truth(folder, rows, instances, setting):
    with pytest.raises(DeixisError, match=r"1 of the 1 photos are not known.*--instances"):
        evaluate(folder / "rows.jsonl", "--boxes", setting)
    with pytest.raises(DeixisError, match="image_ids 7 and 8"):
        box_source(setting, [rows[0], replace(rows[1], image_id="8")], instances)


@pytest.mark.parametrize(
    ("setting", "cause"),
    [("gt", "choose among"), ("no_such_module:Mine", "cannot be imported"), ("json:dumps", "no BoxSource")],
)
def test_unknown_settings_are_refused(rows, setting, cause):
    with pytest.raises(DeixisError, match=cause):
        box_source(setting, rows)


def test_a_researchers_source_is_named_on_the_command_line(folder, things, monkeypatch):
    monkeypatch.setitem(sys.modules, "mine", type(sys)("mine"))
    sys.modules["mine"].cup = Fixed([things["cup"]])
    result = json.loads(evaluate(folder / "rows.jsonl", "--boxes", "mine:cup", "--json"))
    assert result["configuration"]["boxes"] == "fixed"
    assert [result["datasets"]["rows"][name]["percent"] for name in ("accuracy", "reachable")] == [50, 50]


def test_predictions_carry_ids_and_the_configuration(folder, monkeypatch):
    hashed, fingerprint = [], scene_cache.fingerprint
    for module in ("vision.scene_cache", "evaluation.run"):
        monkeypatch.setattr(f"deixis.{module}.fingerprint", lambda *parts: hashed.extend(parts) or fingerprint(*parts))
    out, truth = folder / "out.jsonl", ("--boxes", "truth", "--instances", folder / "instances.json")
    printed = evaluate(folder / "rows.jsonl", *truth, "--predictions", out)
    assert "rule for rows: accuracy" in printed and "boxes: truth" in printed
    assert hashed.count(folder / "coffee.jpg") == 1
    spoon, cup = map(json.loads, out.read_text().splitlines())
    assert (spoon["id"], cup["id"], cup["text"]) == ("rows/7/1", "rows/7/2", "the cup")
    assert cup["chosen"]["xyxy"] == cup["matches"][0]["xyxy"] == cup["truth"][0]
    assert cup["configuration"].items() >= {"boxes": "truth", "model": "default", "quality": "standard"}.items()
    for data in ("rows.jsonl", "instances.json"):
        with pytest.raises(DeixisError, match="is the data itself"):
            evaluate(folder / "rows.jsonl", *truth, "--predictions", folder / data)


def test_see_takes_supervisions_detections(model, photos, things):
    supervision = pytest.importorskip("supervision")
    detections = supervision.Detections(np.array([things[name] for name in NAMES], np.float32), class_id=np.arange(3))
    best = model.find(model.see(photos / "coffee.jpg", boxes=detections), "the spoon").best
    assert detections[best.index].xyxy.tolist() == [list(best.xyxy)] == [list(things["spoon"])]
    assert len(model.see(photos / "coffee.jpg", boxes=supervision.Detections.empty())) == 0


def test_detr_finds_the_cup_and_is_run_once(rows, things, overlap):
    pytest.importorskip("transformers")
    boxes = Detr(side=256).boxes(rows[0].image)  # small, to be quick
    assert max(overlap(box, things["cup"]) for box in boxes) > 0.85 and len(boxes) < 10
    again = Detr(min_score=0, side=256)
    assert np.array_equal(again.boxes(rows[0].image)[: len(boxes)], boxes) and "_network" not in vars(again)
