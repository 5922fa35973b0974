"""The shipped model on real photos: is it right, and is it honest?"""

import numpy as np
import pytest
from PIL import Image, ImageOps

import deixis
from deixis.boxes import enclosing


@pytest.mark.parametrize(
    ("text", "thing"),
    [
        ("the cup on the saucer", "cup"),
        ("the saucer under the cup", "saucer"),
        ("the spoon next to the cup", "spoon"),
        ("the cup next to the spoon", "cup"),
        ("saucer", "saucer"),
        ("something to stir with", "spoon"),
    ],
)
def test_a_relation_returns_its_subject(model, coffee, things, overlap, text, thing):
    assert overlap(model.find(coffee, text).best.xyxy, things[thing]) > 0.6


@pytest.mark.parametrize(
    ("text", "thing"),
    [("flag", "flag"), ("helmet", "helmet"), ("the woman's helmet", "helmet"), ("the woman with a helmet", "woman")],
)
def test_things_outside_cocos_classes_are_found(model, astronaut, things, overlap, text, thing):
    assert overlap(model.find(astronaut, text).best.xyxy, things[thing]) > 0.5


def test_mirroring_moves_the_left_one_to_the_other_object(model, photos, things, overlap):
    cat = Image.open(photos / "chelsea.jpg")
    x1, y1, x2, y2 = things["right eye"]
    mirrored = model.find(ImageOps.mirror(cat), "the eye on the left").best.xyxy
    assert overlap(model.find(cat, "the eye on the left").best.xyxy, things["left eye"]) > 0.5
    assert overlap(mirrored, (cat.width - x2, y1, cat.width - x1, y2)) > 0.5


@pytest.mark.parametrize(
    ("text", "index"),
    [
        ("the left cup", 0),
        ("cup on the right", 3),
        ("the second cup from the right", 2),
        ("second cup from left", 1),
        ("the smallest cup", 1),
        ("the biggest cup", 2),
        ("the rightmost of the cups", 3),
        ("of the four cups, the smallest", 1),
    ],
)
def test_position_order_and_size_choose_among_equals(model, cups, overlap, text, index):
    picture, boxes = cups(190, 130, 250, 190)
    found = model.find(picture, text).best.xyxy
    assert np.argmax([overlap(found, box) for box in boxes]) == index


@pytest.mark.parametrize(
    ("text", "indices"),
    [
        ("every cup except the leftmost", [1, 2, 3]),
        ("all the cups but the biggest one", [0, 1, 3]),
        ("all the cups except the two on the left", [2, 3]),
        ("a cup that is not the second from the right", [0, 1, 3]),
        ("every cup that is bigger than the leftmost cup", [2]),
        ("every cup with a cup to the left of it", [1, 2, 3]),
        ("the cup second closest to the rightmost cup", [1]),
        ("the two cups closest to the leftmost cup", [1, 2]),
    ],
)
def test_exceptions_and_comparisons_leave_exactly_the_rest(model, cups, overlap, text, indices):
    picture, boxes = cups(190, 130, 250, 160)
    matches = model.find(scene := model.see(picture), text, limit=None).matches
    assert sorted(np.argmax([overlap(match.xyxy, box) for box in boxes]) for match in matches) == indices
    if (answer := model.find(scene, text)).trace.expression.plural:
        assert overlap(answer.best.xyxy, enclosing(np.array(boxes)[indices])) > 0.75


@pytest.mark.parametrize(
    ("text", "indices"),
    [
        ("the second cup from the left in the bottom row", [4]),
        ("the rightmost cup in the top row", [2]),
        ("the cups in the top row", [0, 1, 2]),
        ("all cups in the left column", [0, 3]),
    ],
)
def test_things_are_counted_within_their_row(model, cups, overlap, text, indices):
    row, boxes = cups(200, 200, 200)
    picture = Image.fromarray(np.vstack([np.asarray(row)[120:400]] * 2))
    boxes = [box + np.array([0, down] * 2) for down in (-120, 160) for box in boxes]
    matches = model.find(picture, text, limit=None).matches
    assert sorted(np.argmax([overlap(match.xyxy, box) for box in boxes]) for match in matches) == indices


@pytest.mark.parametrize(
    ("text", "is_there"),
    [
        ("the brown-haired woman", True),
        ("the black-haired woman", False),
        ("female", True),
        ("male", False),
        ("a woman wearing a hat or an orange suit", True),
        ("a woman who doesn't wear a hat", True),
    ],
)
def test_compounds_and_alternatives_are_checked_on_the_person(model, astronaut, things, overlap, text, is_there):
    answer = model.find(astronaut, text)
    assert bool(answer) == is_there and overlap(answer.closest.xyxy, things["woman"]) > 0.5


@pytest.mark.parametrize(
    "text",
    ["Where is the spoon next to the cup?", "FIND THE SPOON NEXT TO THE CUP", "  the  spoon next to the cup. "],
)
def test_how_a_person_asks_makes_no_difference(model, coffee, text):
    assert model.find(coffee, text).matches == model.find(coffee, "the spoon next to the cup").matches != ()


def test_a_long_description_is_read_to_its_end(model, cups, overlap):
    picture, boxes = cups(220, 220)
    scene = model.see(picture)
    start = "the small shiny round ceramic espresso cup that has a white rim and a handle and fresh coffee in it,"
    for side, meant in (("left", 0), ("right", 1)):
        found = model.find(scene, f"{start} on the {side}", min_confidence=0).best.xyxy
        assert np.argmax([overlap(found, box) for box in boxes]) == meant


def test_200_words_are_answered_and_201_refused(model, coffee):
    words = ("the cup near " * 67).split()
    assert len(model.find(coffee, " ".join(words[:200])).trace.expression.words) == 200
    with pytest.raises(deixis.DeixisError, match="200"):
        model.find(coffee, " ".join(words))


@pytest.mark.parametrize("text", ["", "   ", "?!#", "左边的杯子", "чашка слева", None])
def test_unreadable_text_gets_a_message_and_no_box(model, coffee, text):
    with pytest.raises(deixis.DeixisError):
        model.find(coffee, text)


@pytest.mark.parametrize(
    "text", ["a dog", "the man on the left", "laptop", "the blue cup", "the cup on the laptop", "something to sit on"]
)
def test_what_is_absent_is_not_there(model, coffee, text):
    answer = model.find(coffee, text)
    assert not answer and answer.matches == () and answer.best is None
    assert answer.closest.confidence < model.find(coffee, "the cup").best.confidence / 2
    assert model.find(coffee, text, min_confidence=0).best == answer.closest


@pytest.mark.parametrize("text", ["every dog", "laptops", "all the chairs", "every bottle", "two cars"])
def test_an_absent_plural_is_not_there(model, coffee, astronaut, text):
    assert not model.find(coffee, text, limit=None) and not model.find(astronaut, text, limit=None)


@pytest.mark.parametrize("fill", ["white", "black", "noise"])
def test_a_blank_picture_holds_nothing(model, fill):
    noise = np.random.default_rng(1).integers(0, 256, (300, 400, 3), np.uint8)
    picture = noise if fill == "noise" else Image.new("RGB", (400, 300), fill)
    assert not any(
        model.find_each(picture, ["a cup", "the person on the left", "the left one", "dogs", "the sky", "a field"])
    )


def test_a_speck_a_texture_and_a_dark_photo_are_not_blank(model, photos):
    speck, wood = Image.new("RGB", (640, 480), "white"), Image.open(photos / "coffee.jpg").crop((490, 0, 600, 200))
    speck.paste("grey", (300, 200, 304, 204))
    dark = np.asarray(Image.open(photos / "coffee.jpg")) // 16
    assert not any(model.see(picture).blank for picture in (speck, wood, dark))


def test_equal_candidates_both_score_high_and_are_flagged(model, cups):
    scene = model.see(cups(220, 220)[0])
    answer = model.find(scene, "a cup", limit=None)
    assert answer.ambiguous and len(answer.matches) == 2
    assert answer.matches[1].confidence > 0.5
    assert model.find(scene, "a cup").best == answer.best
    assert not model.find(scene, "the left cup").ambiguous


@pytest.mark.parametrize(
    ("text", "meant"), [("every cup", [0, 1, 2]), ("cups", [0, 1, 2]), ("the two cups on the left", [0, 1])]
)
def test_all_that_fit_come_once_each(model, cups, overlap, text, meant):
    picture, boxes = cups(220, 220, 220)
    matches = model.find(picture, text, limit=None).matches
    assert sorted(np.argmax([overlap(match.xyxy, box) for box in boxes]) for match in matches) == meant
    assert [match.confidence for match in matches] == sorted((match.confidence for match in matches), reverse=True)


def test_one_box_for_a_plural_is_the_box_around_them(model, cups, overlap):
    picture, (first, second) = cups(220, 220)
    assert overlap(model.find(picture, "two cups").best.xyxy, (*first[:2], *second[2:])) > 0.6


def test_a_crowd_of_100_keeps_a_region_for_each(photos):
    model = deixis.load(quality="high")
    cup = Image.open(photos / "coffee.jpg").crop((150, 5, 430, 315)).resize((80, 80))
    picture = np.tile(np.asarray(cup), (10, 10, 1))  # any larger, and it would take nine tiles instead of four

    def cells(boxes):
        boxes = np.array([box for box in boxes if 40 < box[2] - box[0] < 104 and 40 < box[3] - box[1] < 104])
        return {tuple(cell) for cell in (boxes[:, :2] + boxes[:, 2:]) // 160}

    scene = model.see(picture)
    assert len(cells(scene.xyxy)) == 100
    matches = model.find(scene, "every cup", limit=None).matches
    assert 90 <= len(cells(match.xyxy for match in matches)) == len(matches)
