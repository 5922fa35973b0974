"""Masks from the real model: what they cover, whose pixels they are made of, and what is made of them."""

import json
import shutil
from dataclasses import asdict, replace

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image
from PIL.ExifTags import Base as Tag
from pycocotools import mask as coco_mask

import deixis
from deixis import DeixisError, Match, Scene, detections
from deixis.cli import app
from deixis.encoders.sam2.model import Sam2
from deixis.segmentation import pixels
from deixis.segmentation.masker import _members


@pytest.fixture(scope="module")
def cup(model, coffee):
    return model.find(coffee, "the cup", masks=True)


@pytest.fixture(scope="module")
def fast(model):
    return model.seeing("fast", ())


def overlap_of(first, second):
    return (first & second).sum() / (first | second).sum()


def test_a_mask_covers_the_thing_and_not_the_rest_of_its_box(model, coffee, cup):
    mask = cup.best.mask
    assert mask.shape == (coffee.height, coffee.width) and mask.dtype == bool
    assert mask[60, 290] and mask[230, 290] and not mask[30, 180] and not mask[:, :150].any()
    assert (coco_mask.decode(cup.to_dict()["matches"][0]["mask"]) == mask).all()
    x, y, width, height = coco_mask.toBbox(cup.best.to_dict()["mask"])
    assert cup.best.xyxy == (x, y, x + width, y + height)
    assert cup.closest == cup.best and model.add_masks(cup) is cup
    plain = model.find(coffee, "the cup").best
    assert plain.mask is None and "mask" not in plain.to_dict() and json.dumps(asdict(plain))


def test_a_photo_is_encoded_once_and_not_at_all_for_what_is_not_there(model, astronaut, monkeypatch):
    calls, encode = [], Sam2.encode
    monkeypatch.setattr(Sam2, "encode", lambda *given, **options: calls.append(options) or encode(*given, **options))
    assert not model.find(astronaut, "a giraffe", masks=True) and not calls
    woman, flag = model.find_each(astronaut, ["the woman", "the flag"], masks=True)
    assert model.find(astronaut, "the flag", masks=True).best == flag.best and len(calls) == 1
    assert overlap_of(woman.best.mask, flag.best.mask) < 0.05


def test_a_callers_box_stays_and_a_tiny_thing_in_a_large_photo_is_exact(fast):
    y, x = np.ogrid[:1500, :2000]
    disc = np.hypot(x - 1400, y - 300) < 16
    photo, box = np.where(disc[..., None], np.uint8([200, 30, 30]), np.uint8([90, 140, 90])), (1382.5, 282, 1419, 319)
    answer = fast.find(fast.see(photo, boxes=[box]), "a ball", min_confidence=0, masks=True)
    assert answer.best.xyxy == box and overlap_of(answer.best.mask, disc) > 0.85
    assert fast.segment(photo[..., ::-1], [box], channels="bgr") == [answer.best.compact_mask]


@pytest.mark.parametrize("size", [(1, 1), (3000, 2), (40, 30)])
def test_every_box_gets_some_pixels(model, size):
    width, height = size
    boxes = [(-5, -5, 2, 2), (width - 0.2, height - 0.2, width + 9, height + 9)]
    for mask in model.segment(Image.new("RGB", size, "grey"), boxes):
        assert mask.to_array().shape == (height, width) and mask.to_array().any()


def test_a_plurals_one_box_gets_the_union_of_its_members(model, cups):
    picture, boxes = cups(220, 220, 220)
    mask = model.find(picture, "the cups", masks=True).best.mask
    for x1, y1, x2, y2 in np.array(boxes, int):
        assert mask[y1:y2, x1:x2].mean() > 0.5
    assert not mask[:, 255:265].any() and not mask[:, 515:525].any()


def test_members_fill_the_groups_box_and_leave_out_the_group_itself_and_strays():
    left, middle, right, stray = (0, 0, 30, 50), (35, 0, 65, 50), (70, 0, 100, 50), (40, 10, 50, 20)
    singles = {left: 0.9, (0, 0, 98, 50): 0.8, (200, 0, 230, 50): 0.8, middle: 0.7, stray: 0.3, right: 0.2}
    singles = [Match(box, confidence, "cup", 0) for box, confidence in singles.items()]
    assert _members(Match((0, 0, 100, 50), 0.9, "cups"), singles, None) == [left, middle, right]
    scissors = Match((38, 0, 68, 48), 0.9, "scissors", 3)
    assert _members(scissors, [Match(stray, 0.5, "scissors", 0)], None) == [scissors.xyxy]


def test_a_hit_of_an_index_reads_its_photo(fast, cup, photos, tmp_path):
    (tmp_path / "photos").mkdir()
    shutil.copy(photos / "coffee.jpg", tmp_path / "photos")
    (index := deixis.Index(tmp_path / "index", fast)).update(tmp_path / "photos")
    [hit] = index.search("the cup")
    assert overlap_of(fast.add_masks(hit.answer).best.mask, cup.best.mask) > 0.7


def test_a_scene_is_never_masked_with_another_photo(fast, photos, tmp_path, monkeypatch):
    array = np.array(Image.open(photos / "coffee.jpg"))
    scene = fast.see(array)
    assert pixels.photo_of(scene).image.tobytes() == array.tobytes()
    array[100:130, 250:280] = 0
    with pytest.raises(DeixisError, match="has changed since it was seen"):
        pixels.photo_of(scene)
    with pytest.raises(DeixisError, match="is not the one that the scene was made from"):
        fast.add_masks(fast.find(scene, "the cup"), array)

    monkeypatch.chdir(tmp_path)
    path = shutil.copy(photos / "coffee.jpg", "photo.jpg")
    scene = fast.see(path)
    scene.save("photo.scene")
    saved, indexed = Scene.load("photo.scene"), replace(scene, preview=b"")
    assert pixels.photo_of(saved).image == pixels.photo_of(indexed).image
    monkeypatch.chdir(photos)
    assert pixels.photo_of(scene).name == str(tmp_path / path)
    monkeypatch.chdir(tmp_path)
    Image.open(path).transpose(Image.Transpose.FLIP_LEFT_RIGHT).save(path)
    with pytest.raises(DeixisError, match=r"photo\.jpg: has changed"):
        fast.find(indexed, "the cup", masks=True)
    (tmp_path / path).unlink()
    with pytest.raises(DeixisError, match=r"photo\.jpg: is gone"):
        fast.find(indexed, "the cup", masks=True)


def test_without_its_photo_a_scene_is_masked_from_its_preview(model, coffee, cup, photos, capsys):
    answer = model.find(replace(coffee, name=None), "the cup", masks=True)
    assert overlap_of(answer.best.mask, cup.best.mask) > 0.9 and "preview" in capsys.readouterr().err
    with pytest.raises(DeixisError, match="give the photo"):
        answer.cutout()
    assert model.add_masks(model.find(answer.scene, "the cup"), (photos / "coffee.jpg").read_bytes()).best == cup.best


def test_scenes_keep_only_the_latest_photos_alive(coffee):
    scenes = [replace(coffee, name=None, width=4000, height=3000) for _ in range(4)]
    for scene in scenes:
        pixels.remember(scene, b"a photo", "rgb")
    assert [scene in pixels._sources for scene in scenes] == [False, False, True, True]


def test_detections_and_drawings_carry_masks(model, coffee, cup, photos, monkeypatch):
    mask = cup.best.mask
    assert (cup.to_detections().mask == mask[None]).all()
    monkeypatch.setattr(detections, "MOST_DENSE_BYTES", 0)
    assert (cup.to_detections().mask[0] == mask).all()
    plain = replace(cup, matches=(Match(cup.best.xyxy, cup.best.confidence, "cup"),))
    changed = (np.asarray(cup.draw()) != np.asarray(plain.draw())).any(axis=2)
    assert overlap_of(np.asarray(Image.fromarray(changed).resize(mask.shape[::-1])), mask) > 0.9


def test_the_command_cuts_out_of_the_upright_photo_and_keeps_no_metadata(model, photos, tmp_path, monkeypatch):
    monkeypatch.setattr(deixis, "load", lambda *_, **__: model)
    exif, upright = Image.Exif(), Image.open(photos / "coffee.jpg")
    exif[Tag.Orientation], exif[Tag.Artist] = 6, "somebody"
    upright.transpose(Image.Transpose.ROTATE_90).save(photo := tmp_path / "turned.png", exif=exif)

    def find(out, *options):
        return CliRunner().invoke(app, ["find", str(photo), "the cup", "--cutout", str(out), *options])

    (out := tmp_path / "cup.png").write_bytes(b"mine")
    for refused, cause in [(photo, "the photo itself"), (out, "exists already"), (tmp_path / "cup.jpg", "PNG")]:
        assert cause in str(find(refused).exception)
    rle = json.loads(find(out, "--json", "--overwrite").stdout)["matches"][0]["mask"]
    x, y, width, height = coco_mask.toBbox(rle).astype(int)
    assert b"somebody" not in out.read_bytes() and not Image.open(out).getexif()
    cutout, place = np.asarray(Image.open(out)), np.s_[y : y + height, x : x + width]
    solid = cutout[..., 3] > 127
    assert overlap_of(solid, coco_mask.decode(rle)[place] > 0) > 0.999
    assert (cutout[solid][:, :3] == np.asarray(upright)[place][solid]).all()
    assert find(out).exit_code == 0


def test_a_prepared_folder_holds_the_mask_model_on_request(model, tmp_path, monkeypatch):
    monkeypatch.setattr(deixis, "load", lambda *_, **__: model)
    monkeypatch.setattr(shutil, "copytree", lambda source, out: out.symlink_to(source))
    for name, options in {"plain": [], "masks": ["--masks"]}.items():
        assert CliRunner().invoke(app, ["prepare", "--out", str(tmp_path / name), *options]).exit_code == 0
    assert not list(tmp_path.glob("plain/sam2-*"))
    assert Sam2(model.runtime, tmp_path / "masks").folder.parent == tmp_path / "masks"
