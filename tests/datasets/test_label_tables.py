"""The CSV that `deixis label` writes."""

import shutil

import pytest

from deixis import DeixisError
from deixis.datasets import read_examples
from deixis.labelling.run import label

HEADER = "image,frame,seconds,width,height,class_id,label,confidence,x1,y1,x2,y2"
CUP = "a.jpg,,,600,400,0,Coffee_cup,0.9,171.5,17,410,306"


@pytest.fixture
def read(tmp_path):
    def rows(*lines, header=HEADER, **options):
        (tmp_path / "labels.csv").write_text("\n".join([header, *lines]))
        return read_examples(tmp_path / "labels.csv", **options)

    return rows


def test_what_label_writes_is_read_as_its_coco_file_is(model, photos, tmp_path):
    (folder := tmp_path / "photos").mkdir()
    shutil.copy(photos / "coffee.jpg", folder / "=café.jpg")
    shutil.copy(photos / "chelsea.jpg", folder)
    for kind, out in (("csv", "out.csv"), ("coco", "out.json")):
        label(folder, ["a spoon", "a cat"], format=kind, out=tmp_path / out, model=model)
    rows = read_examples(tmp_path / "out.csv", images=folder, check=True)
    coco = read_examples(tmp_path / "out.json", images=folder, check=True)
    assert {(each.image.name, each.text) for each in rows if each.boxes} == {
        ("=café.jpg", "a spoon"),
        ("chelsea.jpg", "a cat"),
    }
    assert [(each.id, each.size) for each in rows] == [(each.id, each.size) for each in coco]
    for ours, theirs in zip(rows, coco, strict=True):
        assert sum(ours.boxes, ()) == pytest.approx(sum(theirs.boxes, ()))
    with pytest.raises(DeixisError, match=r"no such file.*--images"):
        read_examples(tmp_path / "out.csv", check=True)
    with pytest.raises(DeixisError, match="is a list to review"):
        read_examples(tmp_path / "out.csv.review.csv")


def test_boxes_are_joined_by_class_and_frames_are_left_out(read, capsys):
    again = 'a.jpg,,,600,400,0,Coffee_cup,0.8,"1,25",2,30,40'
    rows = read(CUP, "b.jpg,,,600,400,,,,,,,", again, "c.mp4,0,0.0,600,400,,,,,,,", "./1.5,,,9,9,1,'+ sign,1,1,2,3,4")
    assert {(each.image.name, each.text): each.boxes for each in rows if each.boxes} == {
        ("a.jpg", "coffee cup"): ((171.5, 17, 410, 306), (1.25, 2, 30, 40)),
        ("1.5", "+ sign"): ((1, 2, 3, 4),),
    }
    assert {each.text for each in rows if each.image_id == "b.jpg"} == {"coffee cup", "+ sign"}
    assert "Left out 1 rows of video frames" in capsys.readouterr().err


def test_an_added_split_and_the_class_file_of_the_run_are_obeyed(read, tmp_path):
    (classes := tmp_path / "classes.toml").write_text('[Coffee_cup]\nphrases = "an espresso"\n[never_found]')
    [row] = read(f"{CUP},val", header=f"{HEADER},split", classes=classes)
    assert (row.text, row.split) == ("an espresso", "val")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (CUP.replace("Coffee_cup", ""), "has no label"),
        (CUP.replace("171.5", ""), "not four numbers"),
        (CUP.replace("171.5", '"1,715"'), "not four numbers"),
        (CUP.replace("600", "601"), "another size or split in line 2"),
        (CUP.replace("a.jpg", ""), "no image"),
    ],
)
def test_a_bad_row_is_named(read, line, cause):
    with pytest.raises(DeixisError, match=f"line 3: .*{cause}"):
        read(CUP, line)
