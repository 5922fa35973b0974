"""Every object, once, whatever the wording."""

import json
import shutil

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

import deixis
from deixis.boxes import share_inside


@pytest.fixture(scope="module")
def rocket(model, photos):
    return model.see(photos / "rocket.jpg")


@pytest.fixture(scope="module")
def cat(model, photos):
    return model.see(photos / "chelsea.jpg")


def boxes_of(answer):
    return sorted(match.xyxy for match in answer.matches)


def test_wording_does_not_change_the_set(model, rocket):
    first, *others = model.find_each(rocket, ["a tower", "tower", "towers", "every tower", "the towers"], limit=None)
    assert len(first.matches) == 4
    for other in others:
        assert boxes_of(other) == boxes_of(first) and other.trace.presence == pytest.approx(first.trace.presence)
    assert model.find(rocket, "a tower").best == first.best


def test_labels_are_the_likely_matches_and_the_doubtful_go_to_review(model, rocket, photos, tmp_path, no_usual_index):
    (folder := tmp_path / "photos").mkdir()
    shutil.copy(photos / "rocket.jpg", folder)
    report = deixis.label(folder, ["a tower", "every tower", "light"], format="coco", out="out.json", model=model)
    assert report.boxes == {"a tower": 4, "every tower": 4, "light": 0}
    scores = [each["score"] for each in json.loads((tmp_path / "out.json").read_bytes())["annotations"]]
    assert set(scores) == {round(each.confidence, 4) for each in model.find(rocket, "towers", limit=None).matches}
    assert "may be missing" in report.review.read_text(encoding="utf-8-sig")


def test_a_stated_number_is_a_limit_and_invents_nothing(model, coffee, rocket):
    assert len(model.find(coffee, "three cups", limit=None).matches) == 1
    assert len(model.find(rocket, "two towers", limit=None).matches) == 2


@pytest.mark.parametrize("text", ["both eyes", "an eye", "eyes"])
def test_no_box_surrounds_other_matches(model, cat, things, overlap, text):
    left, right = boxes_of(model.find(cat, text, limit=None))
    assert overlap(left, things["left eye"]) > 0.5 and overlap(right, things["right eye"]) > 0.5
    assert share_inside(np.array([left]), np.array([right])).max() == 0


def test_a_description_that_singles_one_out_gives_one(model, rocket):
    towers = boxes_of(model.find(rocket, "towers", limit=None))
    for text, place in ("the left tower", 0), ("the second tower from the left", 1), ("2nd tower from right", 2):
        answer = model.find(rocket, text, limit=None)
        (match,) = answer.matches
        assert np.abs(np.array(towers)[:, 0] - match.xyxy[0]).argmin() == place
    assert (answer.trace.standings[0].place, answer.trace.standings[0].among) == (2, 4)
    assert not model.find(rocket, "the fifth tower from the left")


@pytest.mark.parametrize(
    ("text", "labels"),
    [("cup, spoon, saucer", "cup saucer spoon"), ("cup . spoon .", "cup spoon"), ("a dog or a cup", "cup")],
)
def test_each_thing_of_a_list_is_sought(model, coffee, text, labels):
    answer = model.find(coffee, text, limit=None)
    assert answer.text == text and sorted(match.label for match in answer.matches) == labels.split()
    assert model.find(coffee, text).matches == answer.matches[:1] and not answer.ambiguous
    assert sorted(mark.caption.split()[0] for mark in answer.marks()) == labels.split()


def test_a_list_of_absent_things_is_not_there(model, coffee):
    assert not model.find(coffee, "a dog or a laptop", limit=None)


@pytest.mark.parametrize(
    "text",
    [
        "a fork",
        "the zebra on the saucer",
        "the spoon left of the giraffe",
        "asdfgh",
        "the qwrtp on the saucer",
        "cup number 3",
        "the Try now button",
    ],
)
def test_a_lookalike_nonsense_and_unread_writing_get_no_box(model, coffee, text):
    assert not model.find(coffee, text)


def test_a_missing_part_is_not_replaced_by_another_thing(model, cat, astronaut):
    x1, y1, x2, y2 = model.find(cat, "the cat's nose").best.xyxy
    assert x1 < 265 < x2 and y1 < 240 < y2 and x2 - x1 < 120
    for answer in model.find(cat, "the cat's tail"), model.find(astronaut, "the side mirror"):
        assert not answer and "high quality" in answer.advice


def test_a_helmet_in_the_lap_is_not_worn(model, astronaut):
    assert not model.find(astronaut, "a person wearing a helmet")
    assert model.find(astronaut, "a person not wearing a helmet") and model.find(astronaut, "a person with a helmet")


def test_writing_chooses_among_equals(model):
    picture = Image.new("RGB", (640, 480), "white")
    pen, buttons = ImageDraw.Draw(picture), {"Sign in": (60, 80, 300, 170), "Try now": (340, 280, 580, 370)}
    for words, (x1, y1, x2, y2) in buttons.items():
        pen.rounded_rectangle((x1, y1, x2, y2), 16, "navy")
        pen.text(((x1 + x2) / 2, (y1 + y2) / 2), words, "white", ImageFont.load_default(44), "mm")
    scene = model.see(picture)
    for words, box in buttons.items():
        assert (
            share_inside(np.array([model.find(scene, f'the button that says "{words}"').best.xyxy]), np.array([box]))
            > 0.7
        )
    assert not model.find(scene, 'the button that says "Download"')


@pytest.mark.parametrize("quality", ["fast", "standard"])
def test_given_boxes_are_ranked_exactly(cups, quality, model):
    model = model if quality == "standard" else deixis.load(quality=quality, threads=1)
    picture, boxes = cups(150, 220, 120, 180, 240)
    scene = model.see(picture, boxes=boxes)
    meant = {"the fourth cup from the left": 3, "the fifth cup from the right": 0, "the middle cup": 2}
    meant |= {"the smallest cup": 2, "the tallest cup": 4, "the cup right of the second cup from the right": 4}
    assert {text: model.find(scene, text).best.index for text in meant} == meant


def test_what_geometry_refutes_is_not_there(model, cups):
    picture, boxes = cups(200, 200, 200)
    for scene in model.see(picture), model.see(picture, boxes=boxes):
        assert model.find(scene, "the third cup from the left") and model.find(scene, "the cup left of the middle cup")
        for text in "the fourth cup from the left", "the cup left of the leftmost cup", "the cup above the middle cup":
            assert not model.find(scene, text), text
