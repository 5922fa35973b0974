"""Each part of a description counts, and the answer says which one failed."""

import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import deixis
from deixis.explaining import describe
from deixis.grounding.exact import overruled
from deixis.grounding.selection import select
from deixis.language import parse


@pytest.fixture(scope="module")
def scenes(model, photos, astronaut, coffee):
    others = {name: model.see(photos / f"{name}.jpg") for name in ("camera", "chelsea")}
    return others | {"astronaut": astronaut, "coffee": coffee}


@pytest.mark.parametrize(
    ("photo", "true", "false", "reason"),
    [
        ("astronaut", "the woman", "a child", "a person is there, but not a child"),
        ("astronaut", "a woman", "a man", "a person is there, but not a man"),
        ("astronaut", "a person without a hat", "a person wearing a hat", "a person is there, but not wearing a hat"),
        ("astronaut", "a smiling woman", "a woman sleeping", "a person is there, but not sleeping"),
        ("camera", "a man with a camera", "a man without a camera", "a person is there, but with a camera"),
        ("camera", "a man", "a woman", "a person is there, but not a woman"),
        ("chelsea", "a cat", "a dog", "nothing looks like a dog"),
        ("chelsea", "a tabby cat", "a black cat", "a cat is there, but not black"),
        ("coffee", "the red cup", "the blue cup", "a cup is there, but not blue"),
        ("coffee", "the cup on the saucer", "the cup next to the laptop", "a cup is there, but not next to a laptop"),
    ],
)
def test_one_false_part_makes_the_thing_not_there(model, scenes, photo, true, false, reason):
    found, refused = model.find_each(scenes[photo], [true, false])
    assert found and found.trace.reason is None and not any(check.failed for check in found.trace.checks)
    assert not refused and refused.trace.reason == reason
    assert sum(check.failed for check in refused.trace.checks) == 1


@pytest.mark.parametrize(("chance", "is_there"), [(0.02, False), (0.2, True)])
def test_nothing_makes_up_for_a_plainly_wrong_colour(model, coffee, chance, is_there):
    [output] = model.reason(coffee, [parse("the red cup on the saucer")])
    probabilities = np.where([bool(part.colours) for part in output.parts.parts], chance, output.parts.probabilities)
    assert overruled(replace(output, parts=output.parts._replace(probabilities=probabilities))).is_there == is_there


def test_boxes_of_the_chosen_object_vote_by_their_chances(model, coffee):
    [output] = model.reason(coffee, [parse("the red cup")])
    refined, which = np.tile([0.8, 0.8, 0.9, 0.9], (len(output.which), 1)), np.zeros(len(output.which))
    refined[:2], which[:2] = [[0.1, 0.1, 0.5, 0.5], [0.1, 0.1, 0.5, 0.7]], np.log([3, 1])
    assert select(replace(output, refined=refined, which=which), 1).boxes[0] == pytest.approx([0.1, 0.1, 0.5, 0.55])


@pytest.mark.parametrize("names", [("astronaut", "camera"), ("camera", "astronaut")])
def test_each_person_of_a_group_is_checked(model, photos, names):
    halves = [Image.open(photos / f"{name}.jpg").convert("RGB").resize((400, 400)) for name in names]
    scene = model.see(np.hstack(halves))
    for text, meant in [("a woman", "astronaut"), ("a man", "camera"), ("a person smiling", "astronaut")]:
        matches = model.find(scene, text, limit=None).matches
        assert [names[int(each.xyxy[0] + each.xyxy[2] > scene.width)] for each in matches] == [meant], text


def test_the_failed_part_is_described_and_printed(model, astronaut, photos, command):
    described = json.loads(json.dumps(describe(model.find(astronaut, "a person wearing a hat"))))
    assert [(check["text"], check["failed"]) for check in described["checks"]] == [
        ("a person", False),
        ("wearing a hat", True),
    ]
    result = command("find", photos / "astronaut.jpg", "a person wearing a hat", "--explain")
    assert result.returncode == 1 and described["reason"] in result.stdout


def test_bare_heads_are_labelled_as_such(model, photos, tmp_path, no_usual_index):
    (folder := tmp_path / "people").mkdir()
    for name in ("astronaut.jpg", "camera.jpg"):
        (folder / name).write_bytes((photos / name).read_bytes())
    (classes := tmp_path / "classes.toml").write_text(
        '[hat]\nphrases = "a person with a hat"\ngroup = "head"\n'
        '[no_hat]\nphrases = "a person without a hat"\ngroup = "head"\n'
    )
    report = deixis.label(folder, classes=classes, format="csv", out="labels.csv", model=model)
    assert report.boxes == {"hat": 0, "no_hat": 2}


def test_a_match_bears_the_noun_and_a_rejected_box_its_own(model, scenes):
    assert model.find(scenes["astronaut"], "people").best.label == "people"
    assert model.find(scenes["chelsea"], "eyes").best.label == "eyes"
    assert model.find(scenes["chelsea"], "a dog").closest.label == "cat"


def test_a_description_without_parts_is_left_to_the_finder(model, coffee):
    answer = model.find(coffee, "the one on the left", min_confidence=0)
    assert answer and answer.trace.checks == ()
