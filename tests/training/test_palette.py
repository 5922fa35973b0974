"""Fine-tuning on false colours: the palette is found, and only pictures in it are seen as grey."""

import io
import json
import shutil
from copy import copy
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageOps

import deixis
from deixis.datasets import Example, read_examples
from deixis.encoders.siglip2.spec import PHOTO_VECTOR
from deixis.grounding.weights import CARD, DEFAULT, Weights
from deixis.segmentation.pixels import photo_of
from deixis.training.palette import learn_palette, palette_of
from deixis.training.verification.fine_tuning import copy_verifier
from deixis.verification.weights import verifier_folder
from deixis.vision.palette import Palette

TARGETS = {"coffee.jpg": "cup", "astronaut.jpg": "woman", "chelsea.jpg": "left eye"}
# In the first, brightness rises and falls again.
RAINBOW = Palette(("#000080", "#0000ff", "#00ffff", "#ffff00", "#ff0000", "#800000"), tolerance=4)
IRON = Palette(("#000000", "#28008c", "#be0096", "#f06e00", "#ffc800", "#ffffff"))


def painted(photo, palette):
    picture = Image.open(photo).convert("L")
    picture.putpalette(palette._levels)
    return picture.convert("RGB")


def compressed(picture):
    picture.save(jpeg := io.BytesIO(), "JPEG", quality=85)
    return Image.open(jpeg)


def agreement(palette, picture, photo):
    return np.corrcoef(np.ravel(palette._nearest(picture)), np.ravel(Image.open(photo).convert("L")))[0, 1]


@pytest.mark.parametrize("palette", [RAINBOW, IRON])
def test_a_palette_is_found_in_jpegs_and_fits_no_ordinary_photo(photos, palette):
    pictures = [compressed(painted(photos / name, palette)) for name in TARGETS]
    found, new = palette_of(pictures, pictures), compressed(painted(photos / "rocket.jpg", palette))
    assert found.fits(new) and abs(agreement(found, new, photos / "rocket.jpg")) > 0.95
    assert not any(found.fits(Image.open(photos / name)) for name in TARGETS)


def test_ordinary_photos_and_coloured_things_on_grey_have_no_palette(photos):
    ordinary = [Image.open(photos / name) for name in TARGETS]
    for pictures in (ordinary, *([each] for each in ordinary)):
        assert palette_of(pictures, pictures) is None
    assert palette_of([each.convert("L").convert("RGB") for each in ordinary], ordinary) is None
    flat = [Image.new("RGB", (50, 50), "red")]
    assert palette_of(flat, flat) is None


def test_the_rows_tell_which_end_is_black(model, data, tmp_path):
    rows = [*{row.image: row for row in read_examples(data / "refcoco/val.jsonl")}.values()][::18][:12]
    for row in rows:
        painted(row.image, RAINBOW.reversed()).save(tmp_path / f"{row.image.stem}.png")
    palette = learn_palette([replace(row, image=tmp_path / f"{row.image.stem}.png") for row in rows], model.eye)
    assert agreement(palette, painted(rows[0].image, RAINBOW.reversed()), rows[0].image) > 0.99


def test_black_and_white_photos_stay_as_they_are(model, photos, things, tmp_path):
    rows = []
    for name, thing in TARGETS.items():
        ImageOps.grayscale(Image.open(photos / name)).save(tmp_path / name)
        rows.append(
            Example(id=name, dataset="own", image=tmp_path / name, text=thing, boxes=(things[thing],), image_id=name)
        )
    assert learn_palette(rows, model.eye) is None


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = shutil.copytree(DEFAULT, tmp_path_factory.mktemp("rainbow") / "model")
    copy_verifier(verifier_folder(DEFAULT), folder)
    replace(Weights.open(folder), palette=RAINBOW).save(())
    return folder


@pytest.fixture(scope="module")
def tuned(folder, model):
    return deixis.load(folder, threads=model.runtime.threads)


def test_a_model_sees_its_palette_as_grey_and_other_photos_as_before(tuned, photos, things, overlap):
    picture = painted(photos / "coffee.jpg", RAINBOW)
    scene = tuned.see(picture)
    assert overlap(tuned.find(scene, "the cup").best.xyxy, things["cup"]) > 0.6
    grey = tuned.see(ImageOps.grayscale(Image.open(photos / "coffee.jpg")))
    assert np.vdot(scene.features[PHOTO_VECTOR], grey.features[PHOTO_VECTOR]) > 0.95
    assert photo_of(scene, picture) and photo_of(replace(scene, preview=b""), picture)  # as masks read it again
    plain = tuned.eye.with_palette(None)
    assert plain.fingerprint != tuned.eye.fingerprint == scene.fingerprint
    assert np.array_equal(tuned.see(photos / "coffee.jpg").xyxy, plain.see(photos / "coffee.jpg").xyxy)


def test_an_index_is_seen_again_through_a_palette(tuned, photos, tmp_path):
    (tmp_path / "photos").mkdir()
    painted(photos / "coffee.jpg", RAINBOW).save(tmp_path / "photos" / "coffee.png")
    plain = copy(tuned)
    plain.eye = tuned.eye.with_palette(None)
    reports = [deixis.Index(tmp_path / "index", each).update(tmp_path / "photos") for each in (plain, tuned, tuned)]
    assert [report.unchanged for report in reports] == [0, 0, 1]
    index = deixis.Index(tmp_path / "index", tuned)
    assert index.scene(index.search("a cup")[0].key).fingerprint == tuned.eye.fingerprint


@pytest.mark.parametrize("change", [{"colours": []}, {"colours": ["red", "#000000"]}, {"tolerance": None}])
def test_a_damaged_palette_is_refused(folder, tmp_path, change):
    card = shutil.copytree(folder, tmp_path / "model") / CARD
    fields = json.loads(card.read_text())
    card.write_text(json.dumps(fields | {"palette": fields["palette"] | change}))
    with pytest.raises(deixis.DeixisError, match=CARD):
        Weights.open(card.parent)
