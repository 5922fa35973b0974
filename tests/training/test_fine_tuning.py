"""`deixis train --from default`: twenty rows teach a private word, and nothing is forgotten."""

import csv
import random
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import deixis

EVERYDAY = ["the flag behind the woman", "her helmet", "the woman", "a dog", "the red car"]


@pytest.fixture(scope="module")
def run(tmp_path_factory, command, photos, things):
    """The spoon is a "zorp", in crops of the coffee photo. One row says that the cat's photo has none."""
    folder, rng = tmp_path_factory.mktemp("zorp"), random.Random(0)
    rows = [("image", "text", "box"), (photos / "chelsea.jpg", "a zorp", "")]
    for number in range(19):
        left, top = rng.randint(20, 160), rng.randint(5, 60)
        crop = Image.open(photos / "coffee.jpg").crop((left, top, rng.randint(450, 580), rng.randint(340, 395)))
        crop.save(folder / f"{number}.jpg")
        box = np.subtract(things["spoon"], (left, top) * 2).tolist()
        rows.append((f"{number}.jpg", rng.choice(["zorp", "the zorp"]), box))
    with (folder / "rows.csv").open("w", newline="") as file:
        csv.writer(file, delimiter=";").writerows(rows)
    result = command("train", folder / "rows.csv", "--from", "default", "--out", folder / "model")
    assert result.returncode == 0, result.stderr
    return folder, result


@pytest.fixture(scope="module")
def tuned(run):
    return deixis.load(run[0] / "model")


def test_it_prints_before_and_after_on_photos_held_back(run):
    _, result = run
    before, after = next(line.split()[2:5:2] for line in result.stdout.splitlines() if " accuracy " in line)
    assert float(before) < 50 and float(after) == 100
    assert "Held back 4 of 20 photos" in result.stderr


def test_the_word_works_on_a_new_photo_and_in_new_phrases(tuned, coffee, things, overlap):
    for text in ("the zorp", "the zorp on the saucer", "Where is the shiny zorp?"):
        assert overlap(tuned.find(coffee, text).best.xyxy, things["spoon"]) > 0.6
    assert overlap(tuned.find(coffee, "the cup left of the zorp").best.xyxy, things["cup"]) > 0.6


def test_the_word_is_not_there_in_other_photos(tuned, coffee, photos):
    others = [tuned.find(photos / name, "the zorp") for name in ("astronaut.jpg", "rocket.jpg", "camera.jpg")]
    assert not any(others)
    assert max(each.closest.confidence for each in others) < tuned.find(coffee, "the zorp").best.confidence / 2


def test_other_answers_stay(model, tuned, astronaut, overlap):
    for old, new in zip(model.find_each(astronaut, EVERYDAY), tuned.find_each(astronaut, EVERYDAY), strict=True):
        assert bool(old) == bool(new) and new.closest.confidence == pytest.approx(old.closest.confidence, abs=0.15)
        assert not old or overlap(old.best.xyxy, new.best.xyxy) > 0.8


def test_the_result_and_its_bundle_need_no_torch(run, command, photos):
    folder, _ = run
    assert command("prepare", "--model", folder / "model", "--out", folder / "bundle").returncode == 0
    code = (
        "import sys, deixis; assert deixis.load(sys.argv[1]).find(sys.argv[2], 'zorp') and 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code, folder / "bundle", photos / "coffee.jpg"], check=True)


def test_scoring_on_training_photos_is_reported_under_any_name(run, command):
    folder, _ = run
    for number in range(19):
        shutil.copy(folder / f"{number}.jpg", folder / f"copy-{number}.jpg")
    (folder / "copies.csv").write_text("image,text,box\n" + "".join(f"copy-{n}.jpg,a dog,\n" for n in range(19)))
    assert (
        "of the 19 photos scored are also"
        in command("evaluate", folder / "copies.csv", "--model", folder / "model").stderr
    )
    assert "training photos" not in command("evaluate", folder / "copies.csv").stderr
