"""What 0.2.0 stored keeps opening and keeps its answers, and what a newer deixis stored is refused."""

import hashlib
import json
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import lancedb
import numpy as np
import pytest
import safetensors.numpy
from safetensors import safe_open
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import deixis
from deixis.cli import app

RELEASED = Path(__file__).parent / "released"
ANSWERS = json.loads((RELEASED / "answers.json").read_bytes())
SHIPPED = Path(deixis.__file__).parent / "weights"
NEWER = 1000


@pytest.fixture(scope="module")
def tuned():
    return deixis.load(RELEASED / "weights", threads=1)


@pytest.fixture
def copy(tmp_path, monkeypatch):
    """Opening an index or a run may write to it."""
    monkeypatch.chdir(tmp_path)
    return lambda name, home=RELEASED: shutil.copytree(home / name, tmp_path / name)


@pytest.fixture
def check(overlap):
    """The tolerances allow for another CPU's rounding in the int8 text tower."""

    def check(answer, expected):
        assert bool(answer) == expected["found"]
        assert answer.closest.confidence == pytest.approx(expected["confidence"], abs=0.05)
        assert not answer or overlap(answer.best.xyxy, expected["xyxy"]) > 0.85

    return check


def set_version(card, version):
    card.write_text(json.dumps(json.loads(card.read_bytes()) | {"format": version}))


@pytest.mark.parametrize("quality", ["fast", "high"])
def test_a_scene_and_fine_tuned_weights_keep_their_answers(model, tuned, check, overlap, quality):
    scene, expected = deixis.Scene.load(RELEASED / f"{quality}.scene"), ANSWERS["scenes"][quality]
    assert [scene.name, scene.width, scene.height, len(scene), len(scene.preview)] == expected["heading"]
    assert (scene.quality, scene.labels[:5], scene.colours[:5]) == (quality, expected["labels"], expected["colours"])
    for text, then in expected["tuned"].items():
        check(tuned.find(scene, text), then)
    for text, then in expected["shipped"].items():  # loosely, since the shipped weights may be trained anew
        answer = model.find(scene, text)
        assert bool(answer) == then["found"]
        assert not answer or overlap(answer.best.xyxy, then["xyxy"]) > 0.6


def test_fine_tuned_weights_know_their_word_in_a_new_scene(tuned, photos, things, overlap):
    assert overlap(tuned.find(photos / "coffee.jpg", "the zorp").best.xyxy, things["spoon"]) > 0.6


def test_an_index_keeps_its_hits(tuned, copy, check):
    index = deixis.Index(copy("index"), tuned)
    assert len(index) == 3
    for text, then in ANSWERS["index"].items():
        hit = index.search(text, min_confidence=0)[0]
        assert hit.path == Path(then["path"])
        check(hit.answer, then)


def test_an_index_takes_further_photos(tuned, copy, photos, tmp_path):
    (more := tmp_path / "more").mkdir()
    shutil.copy(photos / "rocket.jpg", more)
    index = deixis.Index(copy("index"), tuned)
    assert (index.update(more).added, len(index)) == (1, 4)
    assert index.search("the zorp")[0].path == Path("/photos/coffee.jpg")


@pytest.fixture
def label_run(tuned, copy, photos, tmp_path):
    """The journal of the unfinished run, moved to a new folder of photos, and the call that resumes it."""
    (folder := tmp_path.resolve() / "photos").mkdir()
    for name in ("astronaut.jpg", "chelsea.jpg", "coffee.jpg"):
        os.utime(shutil.copy(photos / name, folder), (1_700_000_000,) * 2)
    out = copy("labelling")
    (journal,) = out.iterdir()
    parts = [repr(str(folder)), *ANSWERS["label"]["settings"]]
    settings = hashlib.sha256(b"".join(hashlib.sha256(part.encode()).digest() for part in parts)).hexdigest()[:16]
    with closing(sqlite3.connect(journal)) as database, database:
        database.execute("UPDATE run SET settings = ?", (settings,))
    options = {"format": "coco", "out": out / "labels.json", "limit": 1, "min_confidence": 0.99, "model": tuned}
    return journal, lambda: deixis.label(folder, ["the cup", "the helmet"], **options)


def test_a_label_run_resumes(label_run):
    journal, resume = label_run
    report = resume()
    assert (report.resumed, report.pictures) == (2, 3)
    coco = json.loads(journal.with_name("labels.json").read_bytes())
    files = {image["id"]: image["file_name"] for image in coco["images"]}
    classes = {category["id"]: category["name"] for category in coco["categories"]}
    for label, (file, name, box) in zip(coco["annotations"], ANSWERS["label"]["boxes"], strict=True):
        assert (files[label["image_id"]], classes[label["category_id"]]) == (file, name)
        assert label["bbox"] == pytest.approx(box, abs=20)


def train(photos, out):
    arguments = [RELEASED / "rows.csv", "--images", photos, "--config", RELEASED / "narrow.toml", "--out", out]
    app(["train", *map(str, arguments), "--threads", "1"], standalone_mode=False)


def test_a_checkpoint_resumes(copy, photos, overlap):
    train(photos, out := copy("checkpoint"))
    assert [each.step for each in EventAccumulator(str(out / "curves")).Reload().Scalars("loss")] == [3, 4]
    resumed, scene = deixis.load(out, threads=1), deixis.Scene.load(RELEASED / "fast.scene")
    for text in ("the cup", "the spoon on the saucer"):
        closest, then = resumed.find(scene, text).closest, ANSWERS["resumed"][text]
        assert overlap(closest.xyxy, then["xyxy"]) > 0.85
        assert closest.confidence == pytest.approx(then["confidence"], abs=0.05)
    assert json.loads((out / "model.json").read_bytes())["checksums"].keys() >= {"match.onnx", "finder.safetensors"}


def scene_of_version(version, path):
    with safe_open(RELEASED / "fast.scene", "numpy") as file:
        header = json.loads(file.metadata()["deixis.scene"]) | {"format": version}
    arrays = safetensors.numpy.load_file(RELEASED / "fast.scene")
    safetensors.numpy.save_file(arrays, path, {"deixis.scene": json.dumps(header)})
    return deixis.Scene.load(path)


def test_only_a_newer_scene_is_refused(tmp_path):
    assert np.array_equal(scene_of_version(0, tmp_path / "old").xyxy, deixis.Scene.load(RELEASED / "fast.scene").xyxy)
    with pytest.raises(deixis.DeixisError, match="newer deixis"):
        scene_of_version(NEWER, tmp_path / "new")
    with pytest.raises(deixis.DeixisError, match="damaged"):
        scene_of_version("one", tmp_path / "odd")


def test_only_newer_weights_are_refused(copy, coffee):
    weights, paraphrases = copy("weights"), copy("paraphrases", SHIPPED)
    paraphrases = paraphrases.rename(weights / "paraphrases") / "paraphrases.json"
    set_version(weights / "model.json", NEWER)
    with pytest.raises(deixis.DeixisError, match="newer deixis"):
        deixis.load(weights)

    set_version(weights / "model.json", 0)
    set_version(paraphrases, NEWER)
    older = deixis.load(weights, threads=1)
    with pytest.raises(deixis.DeixisError, match=r"paraphrases: .*newer deixis"):
        older.same(coffee, "the cup", "the cup")
    set_version(paraphrases, 0)
    assert older.same(coffee, "the cup", "a cup") > 0.5


def test_a_newer_checkpoint_is_refused_and_kept(copy, photos):
    set_version((out := copy("checkpoint")) / "unfinished.json", NEWER)
    before = {file: file.read_bytes() for file in out.iterdir()}
    with pytest.raises(deixis.DeixisError, match="newer deixis"):
        train(photos, out)
    assert {file: file.read_bytes() for file in out.iterdir()} == before


def test_a_newer_index_is_refused(tuned, copy):
    rows = lancedb.connect(copy("index")).open_table("scenes").to_arrow()
    card = json.loads(rows.schema.metadata[b"deixis"]) | {"format": NEWER}
    lancedb.connect("newer").create_table("scenes", rows.replace_schema_metadata({"deixis": json.dumps(card)}))
    with pytest.raises(deixis.DeixisError, match="newer deixis"):
        deixis.Index("newer", tuned).search("the cup")


def test_a_newer_label_run_is_refused_and_kept(label_run):
    journal, resume = label_run
    with closing(sqlite3.connect(journal)) as database:
        database.execute(f"PRAGMA user_version = {NEWER}")
    with pytest.raises(deixis.DeixisError, match="newer deixis"):
        resume()
    assert journal.exists()
