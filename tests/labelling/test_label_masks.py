"""Segmentation datasets, each read back by the tool that it is meant for."""

import json
from pathlib import Path

import numpy as np
import pytest
import supervision
from label_studio_sdk.converter.brush import decode_rle
from label_studio_sdk.label_interface import LabelInterface
from PIL import Image
from PIL.ExifTags import Base as Tag
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO

from deixis import DeixisError
from deixis.labelling.formats.destination import Destination
from deixis.labelling.run import label

pytestmark = pytest.mark.usefixtures("no_usual_index")

TEXTS = ["a cup", "a saucer"]


@pytest.fixture(scope="module")
def fast(model):
    return model.seeing("fast", ())


@pytest.fixture(scope="module")
def folder(tmp_path_factory, photos):
    folder, exif = tmp_path_factory.mktemp("turned"), Image.Exif()
    exif[Tag.Orientation] = 6
    Image.open(photos / "coffee.jpg").transpose(Image.Transpose.ROTATE_90).save(folder / "turned.jpg", exif=exif)
    (folder / "empty.jpg").touch()
    return folder


@pytest.fixture(scope="module")
def run(fast, folder):
    options = {"masks": True, "limit": 1, "min_confidence": 0, "model": fast}
    return lambda **others: label(folder, TEXTS, **options | others)


@pytest.fixture(scope="module")
def check(fast, folder):
    answers = fast.find_each(folder / "turned.jpg", TEXTS, min_confidence=0, masks=True)

    def check(masks):
        assert sorted(masks) == [0, 1]
        for class_id, mask in masks.items():
            expected = answers[class_id].best.mask
            assert np.logical_and(mask, expected).sum() / np.logical_or(mask, expected).sum() >= 0.98

    return check


@pytest.mark.parametrize("polygons", [False, True])
def test_coco(run, check, polygons):
    assert len(run(format="coco", out="out.json", polygons=polygons).skipped) == 1
    coco = COCO("out.json")
    check({each["category_id"] - 1: coco.annToMask(each) for each in coco.anns.values()})
    for each in coco.anns.values():
        assert isinstance(each["segmentation"], list) == polygons
        assert each["area"] == pytest.approx(int(coco.annToMask(each).sum()), rel=0.02)


def test_yolo(run, check):
    run(format="yolo", out="out", draw="drawn")
    [(_, _, found)] = supervision.DetectionDataset.from_yolo("out/images/train", "out/labels/train", "out/data.yaml")
    check(dict(zip(found.class_id, found.mask, strict=True)))


@pytest.mark.parametrize("control", ["BrushLabels", "PolygonLabels"])
def test_label_studio(run, check, control):
    run(format="label-studio", out="tasks.json", polygons=control == "PolygonLabels")
    [prediction] = json.loads(Path("tasks.json").read_text())[0]["predictions"]
    labels = "".join(f'<Label value="{text}"/>' for text in TEXTS)
    config = (
        f'<View><Image name="image" value="$image"/><{control} name="label" toName="image">{labels}</{control}></View>'
    )
    assert LabelInterface(config).validate_prediction(prediction)

    def mask_of(value, height, width):
        if "rle" in value:
            return decode_rle(value["rle"]).reshape(height, width, 4)[..., 3]
        corners = np.multiply(value["points"], (width / 100, height / 100)).ravel().tolist()
        return coco_mask.decode(coco_mask.frPyObjects([corners], height, width)[0])

    regions = [(each["value"], each["original_height"], each["original_width"]) for each in prediction["result"]]
    check({TEXTS.index(*each[0][control.lower()]): mask_of(*each) for each in regions})


def test_a_run_resumes_with_its_masks_but_not_from_one_without(run, check, monkeypatch):
    def cut_short(**options):
        with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
            patch.setattr(Destination, "write", lambda *_: 1 / 0)
            run(format="coco", out="out.json", **options)

    cut_short(masks=False)
    cut_short()
    assert run(format="coco", out="out.json").resumed == 1
    coco = COCO("out.json")
    check({each["category_id"] - 1: coco.annToMask(each) for each in coco.anns.values()})


def test_each_frame_of_a_video_gets_its_own_masks(fast, photos, write_video, tmp_path):
    picture = Image.open(photos / "coffee.jpg")
    (tmp_path / "clips").mkdir()
    write_video(tmp_path / "clips/a.mp4", [picture, picture.transpose(Image.Transpose.FLIP_LEFT_RIGHT)], rate=1)
    label("clips", ["a spoon"], format="coco", out="out.json", masks=True, limit=1, every=1, model=fast)
    coco = COCO("out.json")
    first, second = (coco.annToMask(each) > 0 for each in coco.anns.values())
    assert (first & second[:, ::-1]).sum() / (first | second[:, ::-1]).sum() > 0.7


def test_csv_is_refused(run):
    with pytest.raises(DeixisError, match="holds no masks"):
        run(format="csv", out="out.csv")
