"""The one rule for what a command may replace, and writing through links and into pipes."""

import io
import json
import os
import shutil
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from click.testing import CliRunner
from PIL import Image

import deixis
from deixis import DeixisError
from deixis.cli import app
from deixis.drawing import DRAWING, Mark, draw_marks, encode, is_drawing, save_drawing
from deixis.storage import Guard

PHOTO = "photos/cat.jpg"
# Each command, the file that it writes, and whether it replaces its own earlier one unasked.
WRITERS = {
    "find": (["find", PHOTO, "a cat", "--draw", "out.jpg"], "out.jpg", True),
    "explain": (["find", PHOTO, "a cat", "--explain", "--draw", "out.png"], "out.png", True),
    "same": (["same", PHOTO, "a cat", "the cat", "--draw", "out.webp"], "out.webp", True),
    "group": (["group", PHOTO, "a cat", "--draw", "out.png"], "out.png", True),
    "search": (["search", "a cat", "--draw", "out.jpg"], "out.jpg", True),
    "predictions": (["evaluate", "rows.jsonl", "--predictions", "out.jsonl"], "out.jsonl", True),
    "report": (["evaluate", "rows.jsonl", "--report", "."], "report.html", True),
    "labels": (["label", "photos", "a cat", "--format", "coco", "--out", "out.json"], "out.json", False),
    "review": (["label", "photos", "a cat", "--format", "csv", "--out", "out"], "out.review.csv", False),
}


@pytest.fixture(scope="module")
def home(tmp_path_factory, model, photos):
    """Two photos, which are indexed. Every test must leave them as they are."""
    folder = tmp_path_factory.mktemp("home")
    (folder / "photos").mkdir()
    shutil.copy(photos / "chelsea.jpg", folder / PHOTO)
    shutil.copy(photos / "rocket.jpg", folder / "photos")
    deixis.Index(folder / "index", model).update(folder / "photos")
    return folder


@pytest.fixture
def run(home, model, photos, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DEIXIS_INDEX", str(home / "index"))
    monkeypatch.setattr(deixis, "load", lambda *_, **__: model)
    Path("photos").symlink_to(home / "photos")
    Path("rows.jsonl").write_text(json.dumps({"image": PHOTO, "text": "a cat", "box": [0, 0, 400, 290]}))
    yield lambda *arguments: CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert (home / PHOTO).read_bytes() == (photos / "chelsea.jpg").read_bytes()
    assert (home / "photos/rocket.jpg").read_bytes() == (photos / "rocket.jpg").read_bytes()


@pytest.mark.parametrize(("arguments", "name", "is_made_again"), WRITERS.values(), ids=WRITERS)
def test_every_command_keeps_the_rule(run, photos, arguments, name, is_made_again):
    out = Path(name)
    for link in (out.symlink_to, out.hardlink_to):
        link(Path(PHOTO).resolve())
        with pytest.raises(DeixisError, match=r"photo.*never replaced"):
            run(*arguments, "--overwrite")
        out.unlink()

    (real := Path("real")).write_bytes(mine := (photos / "coffee.jpg").read_bytes())
    real.chmod(0o600)
    out.symlink_to(real)
    with pytest.raises(DeixisError, match=r"exists already.*--overwrite"):
        run(*arguments)
    assert real.read_bytes() == mine
    assert run(*arguments, "--overwrite").exit_code == 0
    assert out.is_symlink() and real.read_bytes() != mine and stat.S_IMODE(real.stat().st_mode) == 0o600

    if is_made_again:
        assert run(*arguments).exit_code == 0
    else:
        with pytest.raises(DeixisError, match="exists already"):
            run(*arguments)
    assert not list(Path().glob(".*"))


def test_a_photo_of_the_index_is_kept_though_it_is_no_hit_and_no_input(run, photos):
    Path("others").mkdir()
    shutil.copy(photos / "coffee.jpg", "others")
    for command in (["search", "a cat", "--draw"], ["label", "others", "a cat", "--format", "csv", "--out"]):
        with pytest.raises(DeixisError, match="a photo of the index"):
            run(*command, "others/../photos/rocket.jpg", "--overwrite")


def test_label_keeps_its_class_file_a_photo_that_it_cannot_read_and_one_that_is_linked(run):
    Path("mine").mkdir()
    Path("mine/raw.cr3").write_bytes(b"\0\0\0\x18ftypcrx ")
    Path("classes.txt").write_text("cat")
    for out, cause in {"mine/raw.cr3": "photos to label", "classes.txt": "the class file"}.items():
        with pytest.raises(DeixisError, match=cause):
            run("label", "mine", "--classes", "classes.txt", "--format", "csv", "--out", out, "--overwrite")
    run("label", "photos", "a cat", "--format", "yolo", "--out", "set")
    Path("mine/linked.jpg").symlink_to(next(Path("set/images/val").absolute().iterdir()))
    with pytest.raises(DeixisError, match="photos to label"):
        run("label", "mine", "a cat", "--format", "yolo", "--out", "set", "--overwrite")
    run("index", "set/images", "--index", "other")
    with pytest.raises(DeixisError, match="a photo of the index"):
        run("label", "photos", "a cat", "--format", "yolo", "--out", "set", "--overwrite", "--index", "other")


def test_crops_replace_earlier_crops_alone_and_only_when_asked(run, photos):
    run("search", "a cat", "--crops", "crops", "--draw", "crops/sheet.png")
    shutil.copy(photos / "coffee.jpg", "crops")
    for option, place in {"--crops": "crops", "--draw": "crops/1-cat.jpg"}.items():
        with pytest.raises(DeixisError, match="--overwrite"):
            run("search", "a cat", option, place)
    run("search", "a rocket", "--limit", "1", "--min-confidence", "0", "--crops", "crops", "--overwrite")
    assert {path.name for path in Path("crops").iterdir()} == {"1-rocket.jpg", "coffee.jpg", "sheet.png"}


def test_predictions_with_a_line_of_the_user_s_are_the_user_s(run):
    arguments, name, _ = WRITERS["predictions"]
    run(*arguments)
    Path(name).write_text(Path(name).read_text() + '{"note": "mine"}\n')
    with pytest.raises(DeixisError, match="exists already"):
        run(*arguments)


@pytest.mark.parametrize("writer", ["find", "predictions", "labels"])
def test_a_pipe_stays_a_pipe(run, writer):
    arguments, name, _ = WRITERS[writer]
    os.mkfifo(name)
    expression_encoder = os.open(name, os.O_RDONLY | os.O_NONBLOCK)
    os.set_blocking(expression_encoder, True)
    with os.fdopen(expression_encoder, "rb") as pipe, ThreadPoolExecutor() as pool, Path(name).open("wb"):
        piped = pool.submit(pipe.read)  # it ends when this block lets go of its own end
        assert run(*arguments).exit_code == 0
    assert {path.name for path in Path().iterdir()} == {"photos", "rows.jsonl", name} and Path(name).is_fifo()
    Path(name).unlink()
    run(*arguments)
    assert piped.result() == Path(name).read_bytes()


def test_stdout_gets_the_output_alone_and_a_file_behind_it_keeps_its_start(model, photos, tmp_path):
    (log := tmp_path / "log").write_bytes(b"before")
    arguments = ["find", photos / "coffee.jpg", "the cup", "--draw", "/dev/stdout", "--threads", "1"]
    with log.open("ab") as file:
        result = subprocess.run([sys.executable, "-m", "deixis", *arguments], stdout=file, stderr=subprocess.PIPE)
    assert result.returncode == 0 and b"the cup: [" in result.stderr
    assert log.read_bytes().startswith(b"before\x89PNG") and Image.open(io.BytesIO(log.read_bytes()[6:])).width == 640


def test_a_scene_replaces_a_scene_or_an_empty_file_and_never_its_photo(model, photos, tmp_path):
    scene = model.see(photo := shutil.copy(photos / "coffee.jpg", tmp_path))
    with pytest.raises(DeixisError, match="the photo itself"):
        scene.save(photo, overwrite=True)
    (out := tmp_path / "out").touch()
    scene.save(out)
    scene.save(out)
    out.write_text("mine")
    with pytest.raises(DeixisError, match="overwrite=True"):
        scene.save(out)
    scene.save(out, overwrite=True)
    assert len(deixis.Scene.load(out)) == len(scene)


def test_a_place_that_cannot_hold_a_file_is_refused(tmp_path):
    (tmp_path / "file").write_text("mine")
    (tmp_path / "loop").symlink_to("loop")
    for name, cause in {"file/out": "cannot be written", "loop": "cannot be written", ".": "is a folder"}.items():
        with pytest.raises(DeixisError, match=cause):
            Guard(overwrite=True).check(tmp_path / name)


@pytest.mark.parametrize(("ending", "width"), [("jpg", 65_500), ("webp", 16_383), ("png", 66_000)])
def test_a_panorama_is_drawn_in_every_format(tmp_path, ending, width):
    drawn = draw_marks(Image.new("RGB", (66_000, 8)), (66_000, 8), [[Mark((0, 0, 9, 8), "a cat")]])
    save_drawing(drawn, out := tmp_path / f"out.{ending}", Guard())
    assert Image.open(out).width == width and is_drawing(out)


def test_a_damaged_file_or_a_picture_that_only_quotes_the_mark_is_no_drawing(tmp_path):
    picture, out = Image.new("RGB", (8, 8)), tmp_path / "out.jpg"
    picture.save(out, comment=DRAWING)
    assert not is_drawing(out)
    for format in ("JPEG", "PNG", "WEBP"):
        out.write_bytes(encode(picture, format, DRAWING)[:30])
        assert not is_drawing(out)
