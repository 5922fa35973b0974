"""What users of similar tools trip over, where no one feature's tests cover it."""

import shutil
import weakref
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageDraw

import deixis

COLOURINGS = ["the red cup on the blue saucer", "the blue cup on the red saucer"]


@pytest.fixture(scope="module")
def recoloured(photos):
    """The red cup and saucer, with one or the other turned blue, in the order of COLOURINGS."""
    red = Image.open(photos / "coffee.jpg").crop((70, 10, 486, 396))
    blue = Image.fromarray(np.asarray(red)[..., ::-1])
    cup, saucer = Image.new("1", red.size), Image.new("1", red.size)
    ImageDraw.Draw(saucer).ellipse((5, 58, 412, 382), 1)
    for part in (100, 5, 342, 200), (125, 80, 315, 275), (120, 210, 190, 298):
        ImageDraw.Draw(cup).ellipse(part, 1)
        ImageDraw.Draw(saucer).ellipse(part, 0)
    return [Image.composite(blue, red, mask) for mask in (saucer, cup)]


@pytest.mark.parametrize("true", [0, 1])
def test_true_colours_outscore_swapped_ones(model, recoloured, true):
    answers = model.find_each(recoloured[true], COLOURINGS)
    assert answers[true] and answers[true].best.confidence > answers[1 - true].closest.confidence


@pytest.mark.parametrize("meant", [0, 1])
def test_colours_choose_between_two_that_have_both(model, recoloured, meant):
    for order in (0, 1), (1, 0):
        picture = np.hstack([recoloured[index] for index in order])
        x1, _, x2, _ = model.find(picture, COLOURINGS[meant]).best.xyxy
        assert order[int(x1 + x2 > picture.shape[1])] == meant


@pytest.mark.parametrize("names", [("astronaut", "camera"), ("camera", "astronaut")])
def test_without_chooses_the_other_one(model, photos, names):
    scene = model.see(
        np.hstack([Image.open(photos / f"{name}.jpg").convert("RGB").resize((400, 400)) for name in names])
    )
    for text, meant in [
        ("the person with a helmet", "astronaut"),
        ("the person without a helmet", "camera"),
        ("the person with a camera", "camera"),
        ("the person without a camera", "astronaut"),
    ]:
        x1, _, x2, _ = model.find(scene, text).best.xyxy
        assert names[int(x1 + x2 > scene.width)] == meant, text


@pytest.mark.parametrize("job", ["label", "index"])
def test_a_long_run_lets_go_of_its_scenes(job, model, coffee, photos, tmp_path, monkeypatch):
    """The backbone is left out, which makes many photos cheap."""
    alive, most = weakref.WeakSet(), []

    def look(eye, photo):
        alive.add(scene := replace(coffee, name=photo.name))
        most.append(len(alive))
        return scene

    monkeypatch.setattr(type(model.eye), "encode", look)  # indexing has an eye for each core
    monkeypatch.chdir(tmp_path)
    (folder := tmp_path / "photos").mkdir()
    Image.open(photos / "coffee.jpg").reduce(20).save(folder / "0.jpg")
    for number in range(1, 200):
        shutil.copy(folder / "0.jpg", folder / f"{number}.jpg")
    if job == "label":
        deixis.label(folder, ["a cup"], format="coco", out="labels.json", model=model)
    else:
        deixis.Index("index", model).update(folder)
    assert len(most) == 200 and max(most) < 100
