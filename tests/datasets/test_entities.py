import shutil
from pathlib import Path

import pytest

from deixis import DeixisError
from deixis.datasets import Example, read_examples
from deixis.datasets.entities import Caption, Mention, read_captions, read_phrases
from deixis.datasets.instances import ground_truth

RELEASE = Path(__file__).parents[3] / "shared" / "data" / "flickr30k-entities"

SENTENCES = """\
[/EN#7/people Two girls] throw [/EN#8/other/clothing a hat] in [/EN#9/scene a park] .
[/EN#0/notvisual It] hits [/EN#10/people someone]
"""
ANNOTATION = """\
<annotation>
  <size><width>500</width><height>375</height><depth>3</depth></size>
  <object><name>7</name>
    <bndbox><xmin>1</xmin><ymin>11</ymin><xmax>101</xmax><ymax>201</ymax></bndbox></object>
  <object><name>7</name><name>10</name>
    <bndbox><xmin>201</xmin><ymin>21</ymin><xmax>301</xmax><ymax>211</ymax></bndbox></object>
  <object><name>8</name>
    <bndbox><xmin>151</xmin><ymin>31</ymin><xmax>171</xmax><ymax>41</ymax></bndbox></object>
  <object><name>9</name><nobndbox>0</nobndbox><scene>1</scene></object>
</annotation>
"""


@pytest.fixture
def folder(tmp_path):
    """Photo 1 is in val, 2 in val with its picture missing, and 3 in train."""
    folder = tmp_path / "entities"
    for name in ("Sentences", "Annotations", "flickr30k-images"):
        (folder / name).mkdir(parents=True)
    for image_id in "123":
        (folder / "Sentences" / f"{image_id}.txt").write_text(SENTENCES)
        (folder / "Annotations" / f"{image_id}.xml").write_text(ANNOTATION)
    (folder / "val.txt").write_text("1\n2\n")
    (folder / "train.txt").write_text("3\n")
    (folder / "flickr30k-images" / "1.jpg").touch()
    (folder / "flickr30k-images" / "3.jpg").touch()
    return folder


def pack(folder, format, names):
    staging = folder.parent / "staging"
    staging.mkdir()
    for name in names:
        shutil.move(folder / name, staging)
    return Path(shutil.make_archive(str(folder / "annotations"), format, staging))


def test_captions(folder):
    first, second = read_captions(folder / "Sentences" / "1.txt")
    assert first == Caption(
        ("Two", "girls", "throw", "a", "hat", "in", "a", "park", "."),
        (
            Mention(0, 2, 7, ("people",)),
            Mention(3, 5, 8, ("other", "clothing")),
            Mention(6, 8, 9, ("scene",)),
        ),
    )
    assert second.mentions == (Mention(0, 1, 0, ("notvisual",)), Mention(2, 3, 10, ("people",)))


def test_unclosed_phrase(tmp_path):
    (tmp_path / "1.txt").write_text("Fine .\n[/EN#1/people A man holds [/EN#2/other a cup] .\n")
    with pytest.raises(DeixisError, match=r"1\.txt, line 2: a phrase is broken"):
        read_captions(tmp_path / "1.txt")


def test_only_phrases_with_a_box_and_a_photo(folder):
    girls, hat, someone = read_examples(folder, split="val")
    assert girls == Example(
        id="flickr30k/1/1/1",
        image=folder / "flickr30k-images" / "1.jpg",
        text="Two girls",
        boxes=((0, 10, 100, 200), (200, 20, 300, 210)),
        size=(500, 375),
        merged=True,
        dataset="flickr30k",
        split="val",
        benchmark="flickr30k",
        category="people",
        types=("people",),
        image_id="1",
        chain=7,
        caption="Two girls throw a hat in a park .",
        span=(0, 2),
    )
    assert (hat.text, hat.category, hat.types, hat.span) == ("a hat", "other", ("other", "clothing"), (3, 5))
    assert (someone.id, someone.boxes) == ("flickr30k/1/2/2", ((200, 20, 300, 210),))


def test_photos_elsewhere(folder, tmp_path):
    (tmp_path / "2.WEBP").touch()
    (tmp_path / "1.txt").touch()
    examples = read_examples(folder, split="val", images=tmp_path)
    assert {example.image for example in examples} == {tmp_path / "2.WEBP"}


def test_phrases_without_photos(folder):
    phrases = read_phrases(folder, split="val")
    assert [(phrase.image_id, phrase.image) for phrase in phrases] == [("1", None)] * 3 + [("2", None)] * 3


@pytest.mark.parametrize(("format", "lists"), [("zip", []), ("xztar", ["train.txt", "val.txt"])])
def test_archive_is_read_in_place(folder, format, lists):
    unpacked = read_examples(folder, split="val")
    archive = pack(folder, format, ["Sentences", "Annotations", *lists])
    before = set(folder.rglob("*"))
    assert read_examples(folder, split="val") == unpacked
    assert set(folder.rglob("*")) == before

    archive.write_bytes(archive.read_bytes()[:200])
    with pytest.raises(DeixisError, match="damaged or unreadable archive"):
        read_examples(folder, split="val")


@pytest.mark.parametrize(
    ("removed", "split", "message"),
    [
        (None, None, "needs a split; choose among train, val, test"),
        (None, "testA", "has no split 'testA'"),
        (None, "test", "test.txt is missing"),
        ("Annotations/1.xml", "val", "Annotations/1.xml is missing"),
        ("flickr30k-images/1.jpg", "val", "no photo of the val split .* flickr30k-images/<id>.jpg"),
    ],
)
def test_refusals(folder, removed, split, message):
    if removed:
        (folder / removed).unlink()
    with pytest.raises(DeixisError, match=message):
        read_examples(folder, split=split)


def test_damaged_annotation(folder):
    (folder / "Annotations" / "1.xml").write_text(ANNOTATION[:100])
    with pytest.raises(DeixisError, match=r"1\.xml: damaged annotation"):
        read_examples(folder, split="val")


def test_a_folder_without_its_annotations(folder):
    shutil.rmtree(folder / "Annotations")
    with pytest.raises(DeixisError, match=r"not a Flickr30k Entities folder.*Annotations/<id>\.xml"):
        read_examples(folder, split="val")


@pytest.mark.parametrize("packed", [False, True])
def test_ground_truth_is_every_box_of_the_photo_once(folder, packed):
    if packed:
        pack(folder, "zip", ["Sentences", "Annotations"])
    [(image_id, photo)] = ground_truth([folder], read_examples(folder, split="val")[1:2]).items()
    assert (image_id, photo.size) == ("1", (500, 375))
    assert photo.boxes.tolist() == [[0, 10, 100, 200], [200, 20, 300, 210], [150, 30, 170, 40]]


@pytest.mark.skipif(not RELEASE.is_dir(), reason=f"the Flickr30k Entities release is not in {RELEASE}")
def test_the_test_split_has_the_published_number_of_phrases():
    assert len(read_phrases(RELEASE, split="test")) == 14_481
