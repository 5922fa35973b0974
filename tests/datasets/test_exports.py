"""COCO exports and class files."""

import json

import pytest
from PIL import Image

from deixis import DeixisError
from deixis.datasets import read_examples


def export():
    boxes = [
        (1, 1, [10, 20, 30, 40], 0),
        (1, 1, [50, 20, 30, 40], 0),
        (2, 2, [5, 5, 9, 9], 0),
        (3, 1, [0, 0, 90, 60], 1),
    ]
    return {
        "categories": [{"id": 1, "name": "Hard_hat"}, {"id": 2, "name": "vest"}, {"id": 3, "name": "unused"}],
        "images": [{"id": n, "file_name": f"{n}.jpg", "width": 100, "height": 80} for n in (1, 2, 3)],
        "annotations": [
            {"id": n, "image_id": photo, "category_id": kind, "bbox": box, "iscrowd": crowd}
            for n, (photo, kind, box, crowd) in enumerate(boxes, 1)
        ],
    }


@pytest.fixture
def read(tmp_path):
    """Reads an export laid out as CVAT does."""
    for folder in ("annotations", "images/default"):
        (tmp_path / folder).mkdir(parents=True)
    for number in (1, 2, 3):
        Image.new("RGB", (100, 80)).save(tmp_path / f"images/default/{number}.jpg")

    def rows(document, classes=None):
        (path := tmp_path / "annotations/instances_default.json").write_text(json.dumps(document, indent=1))
        (tmp_path / "classes.toml").write_text(classes or "")
        examples = read_examples(path, classes=classes and tmp_path / "classes.toml", check=True)
        return {(each.image.name, each.text): each.boxes for each in examples}

    return rows


def test_category_names_are_the_texts_and_no_box_means_not_there(read):
    assert read(export()) == {
        ("1.jpg", "hard hat"): ((10, 20, 40, 60), (50, 20, 80, 60)),
        ("1.jpg", "vest"): (),
        ("2.jpg", "vest"): ((5, 5, 14, 14),),
        ("2.jpg", "hard hat"): (),
        ("3.jpg", "vest"): (),
    }


def test_numbers_written_as_text_change_nothing(read):
    assert read(json.loads(json.dumps(export()), parse_int=str)) == read(export())


def test_a_class_file_gives_the_texts(read):
    rows = read(export(), '["hard hat"]\nphrases = ["a helmet", "gear"]\n[VEST]\nphrases = "gear"')
    assert {text for _, text in rows} == {"a helmet", "gear"}
    assert (rows["2.jpg", "gear"], rows["2.jpg", "a helmet"]) == (((5, 5, 14, 14),), ())


@pytest.mark.parametrize(
    ("classes", "cause"),
    [
        ("[boot]", "has no category 'boot'"),
        ("vest = 3", "not a table"),
        ("[vest]\nphrase = 'a'", "not a table with phrases"),
        ("[vest]\nphrases = []", "the phrases of 'vest'"),
        ("vest\nhelmet", "not valid TOML"),
        ("# nothing", "names no class"),
    ],
)
def test_a_bad_class_file(read, classes, cause):
    with pytest.raises(DeixisError, match=cause):
        read(export(), classes)


@pytest.mark.parametrize(
    ("part", "change", "cause"),
    [
        ("annotations", {"bbox": [10, 20, 0, 5]}, "annotation 1: .* no area"),
        ("annotations", {"category_id": 9}, "annotation 1: .* not listed"),
        ("annotations", {"bbox": [90, 20, 50, 5]}, "image 1: .* outside"),
        ("images", {"width": 80, "height": 100}, "image 1: .* EXIF"),
        ("images", {"width": 160, "height": 200}, "image 1: .* EXIF"),
        ("images", {"file_name": "gone.jpg"}, "image 1: .* no such file"),
        ("images", {"id": 2}, "share an id"),
        ("categories", {"name": None}, "category 1 has no name"),
        ("images", {"file_name": None}, "not a whole COCO export"),
    ],
)
def test_a_bad_entry_is_named(read, part, change, cause):
    document = export()
    document[part][0] |= change
    with pytest.raises(DeixisError, match=cause):
        read(document)
