"""Whatever a data file holds, reading it gives sound rows or a refusal, and never another exception."""

import copy
import json
import math
import os

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from deixis import DeixisError
from deixis.datasets import read_examples
from deixis.datasets.instances import ground_truth

ROUNDS = int(os.environ.get("DEIXIS_FUZZ_ROUNDS", 40))
seeded = settings(
    max_examples=ROUNDS, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)

AWKWARD = [None, True, "", " ", -1, 0, 0.5, 1e308, 10**400, math.nan, math.inf, [], {}, [[]], "1,2,3,4", "null"]
AWKWARD += ["\0", "\ud800", "a\nb", "x" * 300, "..", "/", "²", [1e308] * 2, [-1e308, 0, 1e308, 9], [0, 0, 1e200, 1e200]]
values = st.sampled_from(AWKWARD) | st.recursive(
    st.sampled_from(AWKWARD) | st.integers(-5, 700) | st.floats() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=5),
    max_leaves=6,
)
ROW = {"image": "gqa/images/9.jpg", "text": "a cup", "box": [1, 2, 30, 40], "split": "val", "dataset": "d"}
ROWS = [ROW, {"text": "cups", "boxes": [[1, 2, 30, 40]], "image_id": 9, "original_size": [600, 400], "category": "c"}]
CSV = 'image,text,box,boxes\ngqa/images/9.jpg,a cup,"[1, 2, 30, 40]",\ngqa/images/9.jpg,cups,,"[[1, 2, 30, 40]]"\n'


def places(node):
    """Every (container, key) of a document."""
    keys = range(len(node)) if isinstance(node, list) else node if isinstance(node, dict) else ()
    return [place for key in keys for place in [(node, key), *places(node[key])]]


def damaged(data, document):
    document = copy.deepcopy(document)
    for _ in range(data.draw(st.integers(1, 2))):
        if found := places(document):
            node, key = found[data.draw(st.integers(0, len(found) - 1))]
            if data.draw(st.integers(0, 5)) == 5:
                del node[key]
            else:
                node[key] = copy.deepcopy(data.draw(values))
    return document


def read_or_refuse(source, **options):
    try:
        rows = read_examples(source, check=True, **options)
        ground_truth([source], rows)
    except DeixisError as error:
        assert str(source.parent) in str(error)
        return
    assert rows
    for row in rows:
        f"{row.id} {row.text} {row.dataset}".encode()  # they are printed, and written into pages
        assert isinstance(row.image_id, str) and isinstance(row.split, str | None)
        assert all(abs(value) < 1e10 for box in row.boxes for value in (*box, *(row.size or ())))
        assert all(x1 <= x2 and y1 <= y2 for x1, y1, x2, y2 in row.boxes)


def test_every_awkward_value_in_every_place_of_a_row(root, save):
    for row in copy.deepcopy(ROWS):
        for node, key in places(row):
            original = node[key]
            for node[key] in AWKWARD:
                read_or_refuse(save(root / "rows.jsonl", json.dumps(row).encode()))
            node[key] = original


@settings(seeded, max_examples=2 * ROUNDS)
@given(data=st.data())
def test_json_lines(root, save, data):
    read_or_refuse(save(root / "rows.jsonl", "\n".join(map(json.dumps, damaged(data, ROWS))).encode()))


@settings(seeded, max_examples=4 * ROUNDS)
@given(
    at=st.integers(0, len(CSV)), cut=st.integers(0, 8), new=st.text('",;\t|[]()\n\r\0 -.e19', max_size=4) | st.text()
)
def test_csv(root, save, at, cut, new):
    read_or_refuse(save(root / "rows.csv", (CSV[:at] + new + CSV[at + cut :]).encode()))


@seeded
@given(content=st.binary(max_size=40), name=st.sampled_from(["a.jsonl", "a.csv", "a.json", "a.jsonl.gz"]))
@example(content=b"[" * 100_000, name="a.jsonl")
@example(content=b"[" * 100_000, name="a.json")
@example(content=b'{"box": ' + b"9" * 5000 + b"}", name="a.jsonl")
@example(content=b'{"box": ' + b"9" * 5000 + b"}", name="a.json")
def test_any_bytes(root, save, content, name):
    read_or_refuse(save(root / name, content))


@pytest.mark.parametrize(
    ("file", "source", "split"),
    [
        ("refcoco/refs(unc).p", "refcoco", "train"),
        ("refcoco/instances.json", "refcoco", "train"),
        ("grefcoco/grefs(unc).json", "grefcoco", "val"),
        ("gqa/refvg/val_expressions.json", "gqa", "val"),
        ("gqa/gt_objects/gt_objects_info.json", "gqa", "val"),
        ("mdetr/finetune_refcoco_testA.json", None, None),
        ("mdetr/final_flickr_separateGT_val.json", None, None),
        ("images/mscoco/images/train2014/instances.json", None, None),
    ],
)
@seeded
@given(data=st.data())
def test_native_files_and_exports(root, gqa, documents, save, file, source, split, data):
    path = save(root / file, damaged(data, documents[(root / file).name]))
    read_or_refuse(root / source if source else path, split=split)
