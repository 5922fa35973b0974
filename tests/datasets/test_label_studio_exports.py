"""COCO exports as Label Studio's own converter writes them."""

import json
import shutil
from urllib.parse import quote

import numpy as np
import pytest
from label_studio_sdk.converter import Converter
from PIL import Image

from deixis import DeixisError
from deixis.datasets import read_examples
from deixis.datasets.instances import ground_truth

CONFIG = """<View><Image name="image" value="$image"/>
<RectangleLabels name="box" toName="image"><Label value="cup"/></RectangleLabels>
<PolygonLabels name="outline" toName="image"><Label value="spoon"/></PolygonLabels></View>"""
CUP = {"x": 10, "y": 20, "width": 30, "height": 40, "rotation": 0, "rectanglelabels": ["cup"]}
SPOON = {"points": [[50, 10], [90, 10], [70, 60]], "polygonlabels": ["spoon"]}
BOXES = {"cup": [[30, 40, 120, 120]], "spoon": [[150, 20, 270, 120]]}  # of the upright 300x200
NAMES = ["plain.jpg", "trip/my turned (1).jpg", "empty.jpg"]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "photos/trip").mkdir(parents=True)
    for name in NAMES:
        exif = Image.Exif()
        exif[0x0112] = 6 if "turned" in name else 1
        Image.new("RGB", (200, 300) if "turned" in name else (300, 200)).save(tmp_path / "photos" / name, exif=exif)
    return tmp_path / "photos"


def exported(folder, addresses, **options):
    frame = {"to_name": "image", "original_width": 300, "original_height": 200}
    regions = [frame | {"from_name": "box", "value": CUP}, frame | {"from_name": "outline", "value": SPOON}]
    tasks = [
        {"id": number, "data": {"image": address}, "annotations": [{"result": [] if "empty" in address else regions}]}
        for number, address in enumerate(addresses)
    ]
    (source := folder.parent / "tasks.json").write_text(json.dumps(tasks))
    converter = Converter(CONFIG, str(folder.parent), upload_dir=str(folder.parent / "uploads"), **options)
    converter.convert_to_coco(str(source), str(folder.parent / "export"), is_dir=False)
    return folder.parent / "export/result.json"


def without_photos(folder, addresses):
    """Nothing is downloaded, so the host is only part of each name's hash."""
    return exported(folder, addresses, download_resources=False, hostname="http://studio.test", access_token="any")


def assert_right(export, **options):
    rows = read_examples(export, check=True, **options)
    truth = ground_truth([export], rows)
    assert len(rows) == 6
    for row in rows:
        is_empty = "empty" in row.image.name
        assert row.size == truth[row.image_id].size == (300, 200)
        np.testing.assert_allclose(row.boxes, [] if is_empty else BOXES[row.text])
        np.testing.assert_allclose(
            truth[row.image_id].boxes, np.empty((0, 4)) if is_empty else np.vstack([*BOXES.values()])
        )
    return list(dict.fromkeys(row.image for row in rows))


def test_a_turned_photos_rectangles_and_polygons_land_upright(folder):
    export = exported(folder, [str(folder / name) for name in NAMES])
    assert json.loads(export.read_text())["images"][1]["width"] == 200
    assert_right(export)


@pytest.mark.parametrize(
    "addresses",
    [
        [f"/data/local-files/?d=photos/{quote(name)}" for name in NAMES],
        [f"/data/upload/1/0a1b2c3d-{name}" for name in ("plain.jpg", "my_turned_1.jpg", "empty.jpg")],
    ],
    ids=["local storage", "uploads"],
)
def test_an_export_without_photos_finds_the_originals(folder, addresses):
    export = without_photos(folder, addresses)
    empty = json.loads(export.read_text())["images"][2]
    assert empty["width"] is None and "__" in empty["file_name"]
    assert assert_right(export, images=folder) == [folder / name for name in NAMES]
    with pytest.raises(DeixisError, match=r"no such file.*--images"):
        read_examples(export, check=True)


def test_photos_of_one_name_are_never_guessed_at(folder):
    export = without_photos(folder, ["/data/local-files/?d=plain.jpg", "/data/local-files/?d=trip/plain.jpg"])
    with pytest.raises(DeixisError, match="several photos have that name"):
        read_examples(export, images=folder)
    shutil.copy(folder / "empty.jpg", folder / "trip/plain.jpg")
    with pytest.raises(DeixisError, match="several photos have that name"):
        read_examples(without_photos(folder, ["/data/local-files/?d=plain.jpg"]), images=folder)
