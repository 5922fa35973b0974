"""A review of each format of `deixis label`, without the page."""

import json

import numpy as np
import pytest
from PIL import Image

import deixis
from deixis import DeixisError
from deixis.datasets import read_examples
from deixis.labelling.review.brush import brush_array
from deixis.labelling.review.session import open_review
from deixis.masks.mask import Mask, Patch
from deixis.masks.rle import brush_rle

MOVED, NEW = (170.0, 20.0, 400.0, 290.0), (320.0, 70.0, 420.0, 280.0)


def state(review):
    return [
        (picture.file, box.outcome.label, box.outcome.xyxy)
        for picture in review.export.pictures
        for box in picture.boxes
        if box.outcome.accepted
    ]


def exported(review):
    return [place for place, (_, box) in enumerate(review.queue) if box.record is not None]


def contents(out):
    return {file: file.read_bytes() for file in (out.glob("labels/*/*") if out.is_dir() else [out])}


@pytest.mark.parametrize(
    ("format", "options"),
    [("csv", {}), ("yolo", {}), ("label-studio", {}), ("coco", {"masks": True}), ("yolo", {"masks": True})]
    + [("label-studio", {kind: True}) for kind in ("masks", "polygons")],
    ids=str,
)
def test_decisions_reach_the_export_and_can_be_taken_back(label_run, indexed, model, format, options):
    out = label_run(format, exclude=["large.jpg"], **options)
    before = contents(out)
    with open_review(out, indexed) as review:
        doubts = [box.doubt for _, box in review.queue]
        assert doubts == sorted(doubts, reverse=True) and review.is_written
        places = {review.queue[place][1].label: place for place in exported(review)}
        number, spoon = review.queue[places["a spoon"]]
        review.decide(places["a cat"], False, None, model.segment)
        review.decide(places["a cup"], True, ("a cup", MOVED), model.segment)
        review.decide(places["a spoon"], True, ("a cat", spoon.xyxy), model.segment)
        review.add(number, "a spoon", NEW, model.segment)
        decided = state(review)
    assert contents(out) == before

    with open_review(out, indexed) as review:
        assert state(review) == decided and not review.is_written
        review.write()
        rows = {(row.image.name[:6], row.text): row.boxes for row in read_examples(review.rows_file, check=True)}
        assert rows.items() >= {("chelse", "a cat"): (), ("coffee", "a spoon"): (NEW,)}.items()
        written = type(review.export)(out, indexed)
        written.load(lambda file: file.read_bytes())
        boxes = [(picture, box) for picture in written.pictures for box in picture.boxes]
        assert [(picture.file, box.label, box.xyxy) for picture, box in boxes] == [
            (file, label, pytest.approx(xyxy, abs=25 if options else 0.02)) for file, label, xyxy in decided
        ]
        assert all(bool(written.outline(picture, box.record)) == bool(options) for picture, box in boxes)
        [kept] = [written.outline(picture, box.record) for picture, box in boxes if box.label == "a cat"]
        assert kept == review.export.outline(review.export.pictures[number], spoon.record)

    with open_review(out, indexed) as review:
        assert state(review) == decided and review.is_written
        assert sorted(map(bytes, contents(out).values())) != sorted(before.values())
        backups = [file.read_bytes() for file in (review.rows_file.parent / "original").rglob("*") if file.is_file()]
        assert sorted(backups) == sorted(before.values())


def test_what_a_review_does_not_know_stays(label_run, indexed, model):
    out = label_run("coco")
    document = json.loads(out.read_bytes()) | {"notes": "mine"}
    for each in document["annotations"]:
        each["track_id"] = each["id"] + 40
    out.write_text(before := json.dumps(document))
    with open_review(out, indexed) as review:
        place = exported(review)[0]
        box = review.queue[place][1]
        review.decide(place, True, (box.label, MOVED), model.segment)
        review.write()
        [fixed] = [each for each in document["annotations"] if each["id"] == box.record["id"]]
        fixed |= {"bbox": [170, 20, 230, 270], "area": 230 * 270, "score": 1}
        assert json.loads(out.read_bytes()) == document
        review.decide(place, None, None, model.segment)
        review.write()
    assert out.read_text() == before


def test_the_frames_of_a_video_are_shown_and_keep_their_track_ids(model, photos, write_video, tmp_path, no_usual_index):
    (folder := tmp_path / "videos").mkdir()
    write_video(folder / "=clip.mp4", [Image.open(photos / "coffee.jpg")] * 2)
    deixis.label(folder, ["a cup"], format="csv", out=(out := tmp_path / "labels.csv"), every=5, model=model)
    header, row = out.read_text().splitlines()
    out.write_text(f"{header},track_id\n{row},7\n")
    with open_review(out, folder) as review:
        assert review.export.pictures[0].read().size == (600, 400)
        review.decide(exported(review)[0], True, ("a cup", MOVED), model.segment)
        assert review.write() == 0
    assert out.read_text().splitlines()[1] == "./=clip.mp4,0,0.0,600,400,0,a cup,1.0,170.0,20.0,400.0,290.0,7"


def test_a_box_that_fell_short_can_be_accepted(label_run, indexed, model):
    out = label_run("csv", min_confidence=1)
    with open_review(out, indexed) as review:
        assert {box.reason for _, box in review.queue} == {"may be missing"}
        review.decide(0, True, None, model.segment)
        review.write()
        [(file, label, xyxy)] = state(review)
    rows = [(row.image, row.text, row.boxes) for row in read_examples(out, images=indexed) if row.boxes]
    assert rows == [(file, label, (xyxy,))]


def test_labels_that_changed_meanwhile_are_never_replaced(label_run, indexed, model, capsys):
    out = label_run("csv")
    with open_review(out, indexed) as review:
        with pytest.raises(DeixisError, match="another server is reviewing"), open_review(out, indexed):
            pass
        for fix, cause in (("a dog", MOVED), "is no class"), (("a cup", (0, 0, 1, 1)), "too thin"):
            with pytest.raises(DeixisError, match=cause):
                review.decide(0, True, fix, model.segment)
        review.decide(exported(review)[0], False, None, model.segment)
        out.write_bytes(edited := out.read_bytes().replace(b"a spoon", b"a ladle"))
        with pytest.raises(DeixisError, match="changed during the review"):
            review.write()
    with open_review(out, indexed) as review:
        assert not any(box.decision for _, box in review.queue)
    assert out.read_bytes() == edited and f"{out}.review-1" in capsys.readouterr().err


def test_only_a_runs_own_export_and_photos_are_taken(label_run, indexed, tmp_path):
    out = label_run("coco")
    (tmp_path / "other.json").write_text('{"name": "no labels"}')
    (tmp_path / "beyond.json").write_text(out.read_text().replace('"coffee.jpg"', '"../photos/coffee.jpg"'))
    for path, images, cause in [
        (out, None, "as --images"),
        (tmp_path / "other.json", indexed, "is not an export"),
        (tmp_path / "beyond.json", indexed, "outside the labelled folder"),
        (out.with_name(f"{out.name}.review.csv"), indexed, "list of doubts"),
    ]:
        with pytest.raises(DeixisError, match=cause), open_review(path, images):
            pass
    assert not list(tmp_path.glob("*.review"))


def test_a_brush_mask_reads_back():
    random = np.random.default_rng(0)
    for _ in range(5):
        mask = Mask(310, 207, (Patch.of(random.normal(size=(6, 6)), (20, 0, 310, 150)),))
        assert (brush_array(brush_rle(mask), (310, 207)) == mask.to_array()).all()
