import csv
import gzip
import json
import random

import pytest

from deixis import DeixisError
from deixis.datasets import Example, read_examples

ROWS = [
    {"image": "photos/a.jpg", "text": "the café sign, left", "box": [10.5, 20, 110, 220], "split": "val"},
    {"image": "photos/a.jpg", "text": "a dog", "box": None, "split": "val"},
    {"image": "b.jpg", "text": "every mug", "boxes": [[1, 2, 30, 40], [50, 60, 70, 80]], "split": "train"},
    {
        "text": "left man",
        "box": [5, 6, 70, 80],
        "split": "train",
        "dataset": "refcoco",
        "category": "person",
        "image_id": 581198,
        "original_size": [640, 425],
    },
]
GOOD = {"image": "a.jpg", "text": "a mug", "box": [1, 2, 3, 4]}


def write(path, text):
    data = text.encode()
    path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)
    return path


def write_jsonl(path, rows):
    return write(path, "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows))


def write_csv(path, rows, **dialect):
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, sorted({column for row in rows for column in row}), **dialect)
        writer.writeheader()
        writer.writerows(rows)
    return path


def refusal(path, **options):
    with pytest.raises(DeixisError) as caught:
        read_examples(path, **options)
    assert "\n" not in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize("name", ["mine.jsonl", "mine.jsonl.gz"])
def test_json_lines(tmp_path, name):
    sign, dog, mugs, man = read_examples(write_jsonl(tmp_path / name, ROWS))
    assert sign == Example(
        id="mine/photos/a.jpg/1",
        image=tmp_path / "photos" / "a.jpg",
        text="the café sign, left",
        boxes=((10.5, 20, 110, 220),),
        dataset="mine",
        split="val",
        image_id="photos/a.jpg",
    )
    assert (dog.id, dog.boxes) == ("mine/photos/a.jpg/2", ())
    assert (mugs.boxes, mugs.merged) == (((1, 2, 30, 40), (50, 60, 70, 80)), False)
    assert (man.id, man.image, man.size, man.category) == ("refcoco/581198/1", None, (640, 425), "person")


def test_boxes_of_a_row_with_a_photo_are_in_the_photos_own_pixels(tmp_path):
    [example] = read_examples(write_jsonl(tmp_path / "a.jsonl", [GOOD | {"original_size": [640, 480]}]))
    assert example.size is None


def test_split_and_photo_folder(tmp_path):
    path = write_jsonl(tmp_path / "mine.jsonl", ROWS)
    assert read_examples(path, split="Train") == read_examples(path)[2:]
    (tmp_path / "elsewhere").mkdir()
    assert read_examples(path, images=tmp_path / "elsewhere")[2].image == tmp_path / "elsewhere" / "b.jpg"
    assert "choose among train, val" in refusal(path, split="test")
    assert "rows name no split" in refusal(write_jsonl(path, [GOOD]), split="val")


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_csv_agrees_with_json_lines(tmp_path, delimiter, quoting):
    generator = random.Random(0)
    awkward = [GOOD | {"text": "a" + "".join(generator.choices("ab ,;\t\n\"'[é\u2028", k=8))} for _ in range(50)]
    as_csv = write_csv(tmp_path / "mine.csv", ROWS + awkward, delimiter=delimiter, quoting=quoting)
    assert read_examples(as_csv) == read_examples(write_jsonl(tmp_path / "mine.jsonl", ROWS + awkward))


def test_untidy_spreadsheet(tmp_path):
    lines = ["My labels;;;;", ";;;;", "Image; Text ;BOX;Image ID;", "shots\\a.jpg; a\xa0 mug;1,2,3,4;17.0;"]
    text = "\r\n".join([*lines, ";;;;"])
    [example] = read_examples(write(tmp_path / "mine.csv", text))
    assert (example.image, example.image_id) == (tmp_path / "shots" / "a.jpg", "17")
    assert (example.text, example.boxes) == ("a mug", ((1, 2, 3, 4),))


@pytest.mark.parametrize(
    ("column", "cell", "count"),
    [
        ("box", "(1, 2, 3, 4)", 1),
        ("box", "1 2 3 4", 1),
        ("box", "[1. 2. 3. 4.]", 1),
        ("box", "null", 0),
        ("boxes", "[]", 0),
        ("boxes", "[[1, 2, 3, 4]]", 1),
        ("boxes", "[(1, 2, 3, 4), (1, 2, 3, 4)]", 2),
    ],
)
def test_spellings_of_a_box(tmp_path, column, cell, count):
    [example] = read_examples(write(tmp_path / "a.csv", f'image,text,{column}\na.jpg,mug,"{cell}"\n'))
    assert example.boxes == ((1, 2, 3, 4),) * count


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (GOOD | {"text": " "}, "no text"),
        (GOOD | {"text": ["a", "b"]}, "one piece of text"),
        (GOOD | {"box": [1, 2, 3]}, "not four numbers"),
        (GOOD | {"box": [1, 2, float("nan"), 4]}, "not four numbers"),
        (GOOD | {"box": "1,5 2,5"}, "not four numbers"),
        (GOOD | {"box": [100, 100, 20, 30]}, "not its width and height"),
        (GOOD | {"boxes": [[1, 2, 3, 4]]}, "both box and boxes"),
        (GOOD | {"box": None, "boxes": [1, 2, 3, 4]}, "write [[x1"),
        ({"image": "a.jpg", "text": "a mug", "bbox": [1, 2, 3, 4]}, "no box"),
        (GOOD | {"image": None, "image_id": 3}, "image_id and original_size"),
        (GOOD | {"image": None, "image_id": 3, "original_size": [640, 0]}, "[width, height]"),
        ([1, 2], "not a JSON object"),
    ],
)
def test_bad_row_is_named_by_its_line(tmp_path, row, cause):
    path = write(tmp_path / "a.jsonl", f"{json.dumps(GOOD)}\n\n{json.dumps(row)}\n")
    assert refusal(path).startswith(f"{path}, line 3: ")
    assert cause in refusal(path)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", b'{"text": ', "line 1: not valid JSON"),
        ("a.jsonl", b"", "holds no rows"),
        ("a.jsonl.gz", gzip.compress(b"{}" * 100, mtime=0)[:-12], "damaged"),
        ("a.csv", b'image,text,box\na.jpg,"two\nlines",\na.jpg,mug,1,2,3,4\n', "line 4: 6 cells under 3"),
        ("a.csv", b"image,text,box\na.jpg,mug\n", "line 2: 2 cells under 3"),
        ("a.csv", b'image,text,box\na.jpg,"mug,\nb.jpg,cup,\n', "line 2: not valid CSV"),
        ("a.csv", b"image,text,box,box\n", "two columns are named box"),
        ("a.csv", b"a.jpg,mug,\n", "no column is named text"),
        ("a.csv", "image,text,box\na.jpg,café,\n".encode("cp1252"), "CSV UTF-8"),
        ("a.xlsx", b"PK", "give a .jsonl, .csv or COCO .json file"),
    ],
)
def test_bad_file(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    assert message in refusal(tmp_path / name)


def test_missing_paths(tmp_path):
    assert "gone.jsonl: no such file" in refusal(tmp_path / "gone.jsonl")
    assert "gone: no such folder" in refusal(write_jsonl(tmp_path / "a.jsonl", ROWS), images=tmp_path / "gone")
