"""Class files, merging, the split, the journal and the outputs: all that needs no model."""

import json
import os
import sqlite3
from collections import Counter
from contextlib import closing
from dataclasses import replace
from itertools import combinations
from pathlib import PureWindowsPath

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deixis import DeixisError
from deixis.datasets.classes import ObjectClass, class_specs, read_classes
from deixis.labelling.formats.csv_files import as_text
from deixis.labelling.formats.label_studio import document_root
from deixis.labelling.formats.yolo import val_files
from deixis.labelling.journal import FORMAT, open_journal
from deixis.labelling.labels import Doubt, Label, Labelled, merge
from deixis.labelling.output import Output
from deixis.media.folders import UNKNOWN, File, Skipped, digest
from deixis.storage import Guard

pytestmark = pytest.mark.usefixtures("no_usual_index")

quick = settings(derandomize=True, max_examples=100, deadline=None)
HERE, NEARLY, THERE = (0, 0, 10, 10), (1, 0, 11, 10), (50, 0, 60, 10)
CLASSES = [
    ObjectClass("helmet", (), limit=1, group="head"),
    ObjectClass("bare", (), group="head"),
    ObjectClass("head", ()),
]


def test_a_class_file_and_texts_give_the_classes_in_order(tmp_path):
    file = tmp_path / "classes.toml"
    file.write_text(
        '[no_helmet]\nphrases = "a bare head"\ngroup = "head"\nthreshold = 0\n[Hard_hat]\ngroup = "head"\nlimit = 2\n'
    )
    assert class_specs([" a  vest"], file, 5, 0.4) == [
        ObjectClass("no_helmet", ("a bare head",), 5, 0, "head"),
        ObjectClass("Hard_hat", ("hard hat",), 2, 0.4, "head"),
        ObjectClass("a vest", ("a vest",), 5, 0.4),
    ]
    assert read_classes(file) == {"no_helmet": ("a bare head",), "Hard_hat": ("hard hat",)}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[cup]\nlimit = 0", "the limit of 'cup' is 0"),
        ("[cup]\nlimit = true", "the limit of 'cup' is True"),
        ("[cup]\nthreshold = 40", "the threshold of 'cup' is 40"),
        ("[cup]\nthreshold = nan", "the threshold of 'cup' is nan"),
        ("[cup]\ntreshold = 0.4", "it has 'treshold'"),
        ("[cup]\ngroup = ['mug']", "the group of 'cup'"),
        ("[cup]\ngroup = 'a'\n[mug]\ngroup = 'A'", "'cup' is alone in the group 'a'"),
        ("[cup]\nphrases = '???'", "class 'cup'"),
        ('["a\\nb"]\nphrases = "a cup"', "no printable name"),
        ("[dog]", "'dog' is given twice"),
    ],
)
def test_a_bad_class_is_named(tmp_path, text, cause):
    (tmp_path / "classes.toml").write_text(text)
    with pytest.raises(DeixisError, match=cause):
        class_specs(["dog"], tmp_path / "classes.toml", None, None)


@pytest.mark.parametrize(
    "text",
    ["cat\nHard_hat", "\ufeff# pets\r\n cat \r\n\r\nHard_hat\r\n", "[cat]\n[Hard_hat]", "cat = {}\nHard_hat = {}"],
)
def test_a_class_file_may_list_names(tmp_path, text):
    (file := tmp_path / "classes.txt").write_bytes(text.encode())
    assert class_specs([], file, None, None) == [
        ObjectClass("cat", ("cat",)),
        ObjectClass("Hard_hat", ("hard hat",)),
    ]


@pytest.mark.parametrize("line", ["dog, bird", "1\tdog", "1 dog", "2. dog", "- dog", "names:", '"dog"', "d\0g", "cat"])
def test_a_line_that_is_no_new_name_is_refused(tmp_path, line):
    (file := tmp_path / "classes.txt").write_text(f"cat\n{line}")
    with pytest.raises(DeixisError, match="line 2"):
        read_classes(file)


def test_label_studio_s_root_lies_above_the_photos_and_the_copies_on_one_drive():
    photos = PureWindowsPath("C:/work/shoot/photos")
    assert document_root(photos, PureWindowsPath("c:/work/tasks.json.frames")) == PureWindowsPath("C:/work")
    with pytest.raises(DeixisError, match=r"another drive.*put --out on C:"):
        document_root(photos, PureWindowsPath("D:/tasks.json.frames"))


def test_a_group_shares_no_box_and_the_contest_is_the_doubt():
    helmet, bare, head = Label(0, 0.9, HERE), Label(1, 0.8, NEARLY), Label(2, 0.95, HERE)
    assert merge(CLASSES, [bare, helmet, head], []) == ([head, helmet], Doubt(0.8, "may be this class instead", bare))


def test_an_object_past_its_class_s_limit_does_not_fall_to_a_rival():
    first = Label(0, 0.9, HERE)
    assert merge(CLASSES, [first, Label(0, 0.8, THERE), Label(1, 0.6, THERE)], [])[0] == [first]


def test_a_near_miss_is_a_doubt_unless_a_synonym_took_it():
    kept, missed = Label(2, 0.9, HERE), Label(2, 0.3, THERE)
    assert merge(CLASSES, [kept], [Label(2, 0.45, NEARLY), missed]) == ([kept], Doubt(0.3, "may be missing", missed))


boxes = st.builds(lambda x, side: (x, 0, x + side, side), st.integers(0, 30), st.integers(5, 15))
labels = st.lists(st.builds(Label, st.integers(0, 2), st.floats(0, 1), boxes), max_size=10)


@quick
@given(labels, labels)
def test_merging_keeps_one_box_an_object_and_drops_none_without_cause(overlap, accepted, refused):
    def clash(first, second):
        most = 0.5 if first.class_id == second.class_id else 0.35  # two people in a crowd overlap more than that
        return (first.class_id == 2) == (second.class_id == 2) and overlap(first.xyxy, second.xyxy) > most

    kept, _ = merge(CLASSES, accepted, refused)
    assert not Counter(kept) - Counter(accepted)
    assert not any(clash(*pair) for pair in combinations(kept, 2))
    assert sum(label.class_id == 0 for label in kept) <= 1
    for label in accepted:
        rivals = accepted if label.class_id == 1 else kept
        assert label.class_id == 0 or any(clash(label, each) and each.confidence >= label.confidence for each in rivals)


@quick
@given(st.dictionaries(st.text(max_size=3), st.sampled_from([1, 1, 1, 7, 500]), min_size=2))
def test_both_sides_of_a_split_get_a_file(pictures):
    assert set() < val_files(pictures) < set(pictures)


def test_a_split_takes_a_fifth_and_barely_moves_as_files_are_added():
    before, after = (val_files({f"{number}.jpg": 1 for number in range(count)}) for count in (1000, 1100))
    assert len(before) == 200 and len(before - after) < 15


def test_text_that_a_spreadsheet_would_change_is_guarded():
    for text in ("=1+1", "+a", "-a", "@a", " =a", "\ta", "\uff1da", "007", "1-2", "3/4", "1e5", "1" * 16):
        assert as_text(text, "'") == f"'{text}"
    for text in ("a=b", "0", "12", "1.jpg", "e", "日本"):
        assert as_text(text, "'") == text


def picture(file, frame=None, last=True):
    return Labelled(file, frame, None, 10, 10, [Label(0, 0.5, HERE)], Doubt(0.5, "why", Label(0, 0.5, HERE)), last)


def written(path, content):
    """With a date too late for SQLite's integers, where the disk allows one."""
    path.write_text(content)
    os.utime(path, ns=(0, 2**63))
    return File(path.name, len(content), path.stat().st_mtime_ns, digest(path))


def test_a_journal_keeps_whole_files_alone(tmp_path):
    path, (photo, broken, edited, cut) = tmp_path / "run", (written(tmp_path / name, "x") for name in "abcd")
    results = [picture(photo), Skipped("b", ""), picture(edited), picture(cut, 0, False)]
    with pytest.raises(KeyboardInterrupt), open_journal(path, "settings") as journal:
        list(journal.record(results))
        with pytest.raises(DeixisError, match="another run"), open_journal(path, "settings"):
            pass
        raise KeyboardInterrupt
    files = [photo, broken, written(tmp_path / "c", "xx"), cut]
    with pytest.raises(KeyboardInterrupt), open_journal(path, "settings") as journal:
        assert journal.remaining(tmp_path, files) == files[1:]
        assert list(journal) == [picture(photo)]
        raise KeyboardInterrupt
    with open_journal(path, "other settings") as journal:
        assert journal.remaining(tmp_path, files) == files
    assert not any(tmp_path.glob("run*"))


def test_a_journal_forgets_a_file_that_changed_with_its_size_and_date_kept(tmp_path):
    chmodded, turned, racing = files = [written(tmp_path / name, "x") for name in "abc"]
    with pytest.raises(KeyboardInterrupt), open_journal(tmp_path / "run", "") as journal:
        list(journal.record(map(picture, [chmodded, turned, replace(racing, digest=UNKNOWN)])))
        raise KeyboardInterrupt
    (tmp_path / "a").chmod(0o600)
    assert written(tmp_path / "b", "y") == turned
    with open_journal(tmp_path / "run", "") as journal:
        assert journal.remaining(tmp_path, files) == [turned, racing]
        assert [each.file for each in journal] == [chmodded]


def test_a_journal_that_is_newer_or_damaged_is_refused(tmp_path):
    with closing(sqlite3.connect(tmp_path / "newer")) as database:
        database.execute(f"PRAGMA user_version = {FORMAT + 1}")
    (tmp_path / "damaged").write_text("?" * 1000)
    for name in ("newer", "damaged"):
        with pytest.raises(DeixisError, match=rf"{name}: .*{name}"), open_journal(tmp_path / name, ""):
            pass


def fill(output, *names):
    output.check(output.path.parent / "photos")
    with output.writing() as draft:
        for name in names:
            (draft / name).write_text("ours")


def test_a_folder_loses_only_what_we_put_there_and_only_when_asked(tmp_path):
    out = tmp_path / "out"
    fill(Output(out, Guard(), "dataset"), "old", "both")
    (out / "weights").write_text("theirs")
    with pytest.raises(DeixisError, match="--overwrite"):
        fill(Output(out, Guard(), "dataset"), "new")
    with pytest.raises(DeixisError, match="other than deixis's previews"):
        fill(Output(out, Guard(True), "previews"), "new")
    fill(Output(out, Guard(True), "dataset"), "new", "both")
    assert sorted(path.name for path in out.iterdir()) == [".deixis-output", "both", "new", "weights"]
    with pytest.raises(DeixisError, match="holds the photos"):
        Output(out, Guard(True), "dataset").check(out / "images")


def test_only_a_newer_mark_is_refused(tmp_path):
    def mark(version):
        (tmp_path / ".deixis-output").write_text(json.dumps({"format": version, "holds": "set", "entries": ["old"]}))

    (tmp_path / "old").touch()
    mark(2)
    with pytest.raises(DeixisError, match="newer deixis"):
        fill(Output(tmp_path, Guard(True), "set"), "new")
    mark(0)
    fill(Output(tmp_path, Guard(True), "set"), "new")
    assert [path.name for path in tmp_path.glob("[!.]*")] == ["new"]


def test_a_file_survives_a_full_disk_and_one_that_appears_meanwhile_is_kept(tmp_path):
    out = tmp_path / "labels.json"
    with pytest.raises(DeixisError, match="exists already"), Output(out, Guard()).writing() as draft:
        draft.write_text("ours")
        out.write_text("theirs")
    with pytest.raises(DeixisError, match="No space left"), Output(out, Guard(True)).writing() as draft:
        draft.write_text("half")
        raise OSError(28, "No space left on device")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["theirs"]
