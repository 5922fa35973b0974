"""RefCOCO, its kin and gRefCOCO."""

import copy
import pickle
import shutil
from collections import OrderedDict
from pathlib import Path

import pytest
from PIL import Image

from deixis import DeixisError
from deixis.datasets import Example, read_examples
from deixis.datasets.files import read_plain_pickle
from deixis.datasets.instances import ground_truth, instances_for_training
from deixis.datasets.sources import read_sources
from deixis.media.photos import read_photo

CUP, SPOON = (171, 17, 410, 306), (324, 66, 425, 327)
PHOTOS = "images/mscoco/images/train2014"


def texts(*arguments, **options):
    return [each.text for each in read_examples(*arguments, **options)]


def test_a_row_for_each_sentence_on_the_real_file(root):
    first, second = read_examples(root / "refcoco", split="unc/train", check=True)
    assert first == Example(
        id="refcoco/unc/1/10",
        image=root / PHOTOS / "COCO_train2014_000000000009.jpg",
        text="frontmiddle cup",
        boxes=(CUP,),
        size=(600, 400),
        dataset="refcoco",
        split="train",
        scheme="unc",
        category="cup",
        image_id="9",
    )
    assert (second.id, second.boxes) == ("refcoco/unc/1/11", (CUP,))
    assert texts(root / "refcoco", split="train", raw_text=True) == ["Front/middle cup", "the cup"]


@pytest.mark.parametrize(
    ("split", "expected"),
    [("val", ["the spoon"]), ("google/val", ["a cup"]), ("UNC/testa", ["cup"]), ("test", ["cup", "spoon"])],
)
def test_splits_and_schemes(root, split, expected):
    assert texts(root / "refcoco", split=split) == expected


def test_refcocog_is_split_by_umd_unless_told_otherwise(root):
    folder = (root / "refcoco").rename(root / "renamed")
    (folder / "refs(unc).p").rename(folder / "refs(umd).p")
    assert [each.id for each in read_examples(folder, split="val")] == ["refcocog/umd/2/20"]


def test_training_takes_a_folder_or_one_schemes_file_with_its_instances(root):
    sources = [root / "refcoco", root / "refcoco/refs(google).p"]
    examples = read_sources(sources, "train")
    assert [each.scheme for each in examples] == ["unc", "unc", "google"]
    assert instances_for_training(sources, examples)["9"].categories == ("cup", "cutlery", "cutlery")
    assert len(ground_truth(sources[1:], examples)["9"].boxes) == 3  # the crowd is no object


@pytest.mark.parametrize("place", ["images/train2014", "train2014", "refcoco/images"])
def test_photos_lie_where_other_projects_put_them(root, place):
    (root / PHOTOS).rename(root / place)
    assert read_examples(root / "refcoco", split="val", check=True)[0].image.parent == root / place


def test_photos_elsewhere(root):
    (root / "coco").mkdir()
    folder = (root / PHOTOS).rename(root / "coco/train2014")
    with pytest.raises(DeixisError, match=r"1 of its 1 photos are missing.*--images.*mscoco/images/train2014"):
        read_examples(root / "refcoco", split="val", check=True)
    for images in (folder, folder.parent):
        assert read_examples(root / "refcoco", split="val", images=images, check=True)[0].image.parent == folder


@pytest.mark.parametrize("photos_folder", ["saiapr_tc-12", "saiaprtc12"])
def test_refclefs_oddities(root, documents, save, photos_folder):
    coco, ref = copy.deepcopy(documents["instances.json"]), documents["refs(unc).p"][2]
    coco["images"][0]["file_name"] = "19/images/19579.jpg"
    for each in coco["annotations"]:
        each |= {"id": f"9_{each['id']}", "segmentation": [{"counts": "0b1", "size": [400, 600]}]}
    coco["annotations"].append(coco["annotations"][1] | {"id": "91"})  # int("9_1") is 91
    labels = ("testA", "testAB", "testBC", "testAC", "testC")
    refs = [ref | {"ref_id": n, "ann_id": "9_1", "split": label} for n, label in enumerate(labels)]
    folder = save(root / "refclef/instances.json", coco).parent
    save(folder / "refs(unc).p", refs)
    save(folder / "refs(berkeley).p", [refs[0] | {"split": "test"}])
    Image.new("P", (600, 400)).save(save(root / "images" / photos_folder / "19/images/19579.jpg", b""), "GIF")

    for split, expected in {"A": "A AB AC", "B": "AB BC", "C": "BC AC C", "AB": "AB", "": "A AB BC AC C"}.items():
        assert [each.split[4:] for each in read_examples(folder, split=f"unc/test{split}")] == expected.split()
    [row] = read_examples(folder, split="test", check=True)
    assert (row.scheme, row.boxes, read_photo(row.image).width) == ("berkeley", (CUP,), 600)
    assert instances_for_training([folder, root / "refcoco"], [row]).keys() == {row.image_id, "9"} != {"9"}


@pytest.mark.parametrize("name", ["grefs(unc).json", "grefs(unc).p"])
def test_grefcoco_has_several_targets_or_none(root, documents, save, name):
    (root / "grefcoco/grefs(unc).json").unlink()
    save(root / "grefcoco" / name, documents["grefs(unc).json"])
    rows = read_examples(root / "grefcoco", split="val", check=True)
    assert [each.boxes for each in rows] == [(CUP, SPOON), (), (), (CUP,), ((0, 0, 50, 50),)]
    assert {(each.benchmark, each.merged) for each in rows} == {("grefcoco", False)}


def test_python_2s_strings_become_text(tmp_path, save):
    protocol_0 = b"(lp0\n(dp1\nS'sent'\np2\nS'caf\\xe9'\np3\nsS'raw'\nVcaf\xe9\nsS'ann_id'\nL7L\nsa."
    assert read_plain_pickle(save(tmp_path / "a.p", protocol_0)) == [{"sent": "café", "raw": "café", "ann_id": 7}]


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_every_global_is_refused_and_nothing_runs(root, save, protocol):
    class Touches:
        def __reduce__(self):
            return Path.touch, (root / "ran",)

    for thing in (Touches(), OrderedDict(), len):
        save(root / "refcoco/refs(unc).p", pickle.dumps([thing], protocol))
        with pytest.raises(DeixisError, match=r"refs\(unc\)\.p: not a pickle of plain data .*runs no code"):
            read_examples(root / "refcoco", split="val")
    assert not (root / "ran").exists()


@pytest.mark.parametrize(
    ("name", "content", "split", "message"),
    [
        (
            None,
            None,
            None,
            "needs a split; choose among unc/testA, unc/testB, unc/train, unc/val, or the scheme google",
        ),
        (None, None, "google/testA", "has no split 'google/testA'; choose among google/train, google/val"),
        (None, None, "umd/val", "has no scheme 'umd' here; choose among unc, google"),
        ("instances.json", None, "val", r"instances\.json is missing; lay the data out as <root>/<set>/"),
        ("instances.json", b'{"images": [', "val", r"instances\.json: not valid JSON"),
        ("instances.json", {"images": [], "annotations": [], "categories": []}, "val", "the object of ref 2"),
        ("refs(unc).p", b"<html>Not found", "val", "not a pickle"),
        ("refs(unc).p", b"", "val", "not a pickle"),
        ("refs(unc).p", [{"split": "val"}], "val", "not a list of refs .'image_id' is missing"),
    ],
)
def test_refusals(root, save, name, content, split, message):
    if name:
        (root / "refcoco" / name).unlink() if content is None else save(root / "refcoco" / name, content)
    with pytest.raises(DeixisError, match=message):
        read_examples(root / "refcoco", split=split)


def test_a_wrong_folder_gets_the_layouts(root):
    with pytest.raises(DeixisError, match=r"name one of .*refcoco, .*grefcoco"):
        read_examples(root, split="val")
    shutil.rmtree(root / "gqa/refvg")
    with pytest.raises(DeixisError, match="not a dataset's folder") as caught:
        read_examples(root / "gqa", split="val")
    layouts = " ".join(caught.value.__notes__)
    assert all(name in layouts for name in ("refs(<scheme>).p", "refvg/<split>_expressions.json", "Sentences/<id>"))
