"""`label` with the real model. Each format is read back by the tool that it is meant for."""

import codecs
import itertools
import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import cv2
import numpy as np
import pandas
import pillow_heif
import pytest
import supervision
import yaml
from label_studio_sdk.converter import Converter
from label_studio_sdk.label_interface import LabelInterface
from PIL import Image
from pycocotools.coco import COCO

from deixis import DeixisError
from deixis.collection import cluster
from deixis.collection.encoding import encode_files
from deixis.datasets import read_examples
from deixis.detections import to_detections
from deixis.encoders.groups import BASE_GROUPS
from deixis.index.core import Index
from deixis.labelling import labeller
from deixis.labelling.run import label
from deixis.media.folders import Skipped, walk
from deixis.media.video import open_video
from deixis.runtime import Runtime

pytestmark = pytest.mark.usefixtures("no_usual_index")

PHRASES = {"=cup": "a cup", "кошка: 'x'": "a cat", "woman": "a woman"}
NAMES = list(PHRASES)
TURNED, ROCKET = '=turned, "cup".jpg', "b/日本 'x'/same.jpg"
PICTURES = [(TURNED, None), ("a/same.jpg", None), (ROCKET, None), ("cat.dat", None), ("clip.mp4", 0), ("clip.mp4", 10)]


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    file = tmp_path_factory.mktemp("classes") / "classes.toml"
    file.write_text("".join(f'["{name}"]\nphrases = "{text}"\n' for name, text in PHRASES.items()), encoding="utf-8")
    return file


@pytest.fixture(scope="module")
def index(tmp_path_factory, model, album):
    location = tmp_path_factory.mktemp("index")
    Index(location, model).update(album, every=1)
    return location


@pytest.fixture(scope="module")
def run(model, album, classes, index):
    return lambda **options: label(album, **{"classes": classes, "every": 1, "index": index, "model": model} | options)


@pytest.fixture(scope="module")
def expected(model, album):
    """What `find` gives each picture alone: its size, and rows of class id and box."""
    found = []
    for path, frame in PICTURES:
        with open_video(album / "clip.mp4") as video:
            scene = model.see(album / path if frame is None else video.at(frame).image)
        answers = [model.find(scene, text, limit=None) for text in PHRASES.values()]
        rows = [[number, *match.xyxy] for number, answer in enumerate(answers) for match in answer.matches]
        found.append(((scene.width, scene.height), rows))
    assert found[0][0] == (600, 400) and not found[2][1]
    assert [{row[0] for row in found[index][1]} for index in (0, 3, 4, 5)] == [{0}, {1}, {0}, {1}]
    return found


def assert_same(read, expected):
    for (size, rows), (true_size, true_rows) in zip(read, expected, strict=True):
        assert tuple(size) == true_size
        np.testing.assert_allclose(sorted(rows), sorted(true_rows), atol=0.51)


def from_coco(coco, first_id):
    def row(annotation):
        x, y, width, height = annotation["bbox"]
        return [annotation["category_id"] - first_id, x, y, x + width, y + height]

    return [((each["width"], each["height"]), [*map(row, coco.imgToAnns[key])]) for key, each in coco.imgs.items()]


def test_coco(run, expected, album, classes, tmp_path):
    report = run(format="coco", out="labels.json")
    coco = COCO("labels.json")
    assert_same(from_coco(coco, 1), expected)
    assert {key: each["name"] for key, each in coco.cats.items()} == dict(enumerate(NAMES, 1))
    assert list(coco.imgs) == [1, 2, 3, 4, 5, 6] and min(coco.anns) == 1
    assert all((album / each["file_name"]).is_file() for each in coco.imgs.values())
    assert Path(coco.imgs[6]["file_name"]).parent == tmp_path / "labels.json.frames"
    assert (coco.imgs[6]["video"], coco.imgs[6]["frame"]) == ("clip.mp4", 10)
    assert report.boxes == {name: len(coco.getAnnIds(catIds=[key])) for key, name in enumerate(NAMES, 1)}
    assert (report.pictures, report.from_index) == (6, 5)
    assert [each.path for each in report.skipped] == ["a/loop", "cut.jpg", "empty.jpg", "notes.txt"]
    examples = read_examples(tmp_path / "labels.json", images=album, classes=classes, check=True)
    assert {"a cup", "a cat"} <= {each.text for each in examples if each.boxes}
    assert {path.name for path in tmp_path.iterdir()} == {"labels.json", "labels.json.frames", "labels.json.review.csv"}


def test_yolo(run, expected, album, photos, tmp_path):
    run(format="yolo", out=tmp_path / "made")
    out = (tmp_path / "made").rename(tmp_path / "moved")
    card, found, splits = yaml.safe_load((out / "data.yaml").read_bytes()), {}, {}
    for split in ("train", "val"):
        images, labels = out / card[split], out / "labels" / split
        dataset = supervision.DetectionDataset.from_yolo(str(images), str(labels), str(out / "data.yaml"))
        assert dataset.classes == NAMES and len(dataset) == len(list(labels.iterdir())) > 0
        for path, pixels, boxes in dataset:
            assert pixels.shape[1::-1] == Image.open(path).size  # one reader obeys EXIF and the other does not
            found[Path(path).stem] = pixels.shape[1::-1], np.column_stack([boxes.class_id, boxes.xyxy]).tolist()
            splits[Path(path).stem] = split
    review = pandas.read_csv(out / "review.csv").sort_values(["image", "frame"])
    assert_same([found[name] for name in review["copy"]], expected)
    assert len({splits[name] for name in review["copy"][review.image == "clip.mp4"]}) == 1
    copy = next(out.glob(f"images/*/{review['copy'][review.image == ROCKET].item()}.jpg"))
    assert copy.read_bytes() == (photos / "rocket.jpg").read_bytes() and not copy.samefile(album / ROCKET)
    assert not walk(tmp_path).files


def test_csv(run, expected, album):
    report = run(format="csv", out="labels.csv")
    table = pandas.read_csv("labels.csv")
    read = [
        (rows[["width", "height"]].iloc[0], rows[["class_id", "x1", "y1", "x2", "y2"]].dropna().to_numpy().tolist())
        for _, rows in table.groupby(["image", "frame"], sort=False, dropna=False)
    ]
    assert_same(read, expected)
    assert (table.image[0], table.label[0]) == (f"./{TURNED}", "'=cup") and NAMES[1] in set(table.label)
    assert all((album / path).is_file() for path in table.image)
    assert Path("labels.csv").read_bytes().startswith(codecs.BOM_UTF8)

    review = pandas.read_csv(report.review)
    assert len(review) == 6 and review.doubt.is_monotonic_decreasing
    surest_wrong = (1 - table.confidence).max()
    assert review.doubt[0] >= surest_wrong - 1e-6
    assert review.reason[review.image == ROCKET].item() == "may be missing"


def test_label_studio(run, expected, tmp_path, capsys):
    run(format="label-studio", out="tasks.json")
    root = Path(capsys.readouterr().err.partition("DOCUMENT_ROOT=")[2].partition(" to show")[0])
    labels = "".join(f'<Label value="{name}"/>' for name in NAMES)
    config = (
        '<View><Image name="image" value="$image"/>'
        f'<RectangleLabels name="label" toName="image">{labels}</RectangleLabels></View>'
    )
    tasks = json.loads(Path("tasks.json").read_bytes())
    for number, task in enumerate(tasks):
        assert LabelInterface(config).validate_prediction(task["predictions"][0], return_errors=True) == []
        path = root / parse_qs(urlsplit(task["data"]["image"]).query)["d"][0]
        assert path.is_file()
        task |= {"id": number, "data": {"image": str(path)}, "annotations": task.pop("predictions")}  # as if accepted
    Path("accepted.json").write_text(json.dumps(tasks))
    Converter(config, str(tmp_path), download_resources=False).convert_to_coco("accepted.json", "back", is_dir=False)
    coco = COCO("back/result.json")
    for annotation in coco.anns.values():
        annotation["category_id"] = NAMES.index(coco.cats[annotation["category_id"]]["name"])
    read = [(size, rows) for (size, _), (_, rows) in zip(expected, from_coco(coco, 0), strict=True)]
    assert_same(read, expected)  # its sizes are those of the stored pixels, but its boxes go by ours

    for url, image in {"s3://b/p": f"s3://b/p/{ROCKET}", "/p/": "/p/b/%E6%97%A5%E6%9C%AC%20%27x%27/same.jpg"}.items():
        run(format="label-studio", out="tasks.json", image_url=url, overwrite=True)
        assert json.loads(Path("tasks.json").read_bytes())[2]["data"]["image"] == image


def test_the_usual_index_spares_the_backbone_and_a_changed_photo_is_seen(model, photos, tmp_path, monkeypatch):
    (folder := tmp_path / "photos").mkdir()
    for name in ("a.jpg", "b.jpg"):
        shutil.copy(photos / "coffee.jpg", folder / name)
    Index(model=model).update(folder)
    shutil.copy(photos / "chelsea.jpg", folder / "a.jpg")
    looked, look = [], model.eye.encode
    monkeypatch.setattr(model.eye, "encode", lambda photo: looked.append(photo.name) or look(photo))
    report = label(folder, ["a cup", "a cat"], format="csv", out="labels.csv", model=model)
    assert looked == ["a.jpg"] and report.from_index == 1
    assert dict(pandas.read_csv("labels.csv")[["image", "label"]].values) == {"a.jpg": "a cat", "b.jpg": "a cup"}


def test_threads_label_alike_and_a_video_that_breaks_midway_leaves_no_frames(model, album, monkeypatch):
    def breaking(*arguments, **options):
        for each in encode_files(*arguments, **options):
            is_broken = each.file.path == "broken.mp4" and each.last
            yield Skipped(each.file.path, "is damaged") if is_broken else each

    Path("videos").mkdir()
    for name in ("a.mp4", "broken.mp4"):
        shutil.copy(album / "clip.mp4", Path("videos", name))
    fast = model.seeing("fast", BASE_GROUPS)
    monkeypatch.setattr(labeller, "encode_files", breaking)
    monkeypatch.setattr(cluster, "FILES_PER_THREAD", 1)
    monkeypatch.setattr("deixis.collection.encoding.PREFETCH", 1)
    for threads in (1, 2):
        fast.runtime = Runtime(threads)
        report = label("videos", ["a cup", "a furry cat"], every=1, format="csv", out=f"{threads}.csv", model=fast)
        assert (report.pictures, [each.path for each in report.skipped]) == (2, ["broken.mp4"])
        assert report.boxes == {"a cup": 1, "a furry cat": 1}
    assert Path("1.csv").read_bytes() == Path("2.csv").read_bytes()


def test_every_match_synonyms_groups_limits_and_thresholds(model, cups, overlap, tmp_path):
    picture, boxes = cups(200, 200, 200)
    (tmp_path / "photos").mkdir()
    picture.save(tmp_path / "photos/cups.png")
    Path("classes.toml").write_text(
        '[cup]\nphrases = ["a cup", "a coffee cup", "cups"]\n'
        '[two]\nphrases = "a cup"\nlimit = 2\n'
        '[certain]\nphrases = "a cup"\nthreshold = 1\n'
        '[mug]\ngroup = "vessel"\nthreshold = 0.1\n[teacup]\nphrases = "a cup"\ngroup = "vessel"\n'
    )
    counts = label("photos", classes="classes.toml", format="csv", out="labels.csv", model=model).boxes
    assert (counts["cup"], counts["two"], counts["certain"], counts["mug"] + counts["teacup"]) == (3, 2, 0, 3)
    found = pandas.read_csv("labels.csv").query("label == 'cup'").sort_values("x1")[["x1", "y1", "x2", "y2"]]
    assert all(overlap(*pair) > 0.5 for pair in zip(found.to_numpy(), boxes, strict=True))


def test_a_sample_is_drawn_and_may_be_drawn_again(run, tmp_path):
    for size in (4, 2):
        report = run(sample=size, draw="preview", every=None)
        assert report.pictures == len(list(Path("preview").glob("*.jpg"))) == size
    assert [path.name for path in tmp_path.iterdir()] == ["preview"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"out": "mine.json"}, "mine.json: exists already"),
        ({"out": "theirs"}, "is a folder"),
        ({"format": "yolo", "out": "theirs", "overwrite": True}, "holds files other than"),
        ({"draw": "theirs"}, "holds files other than"),
        ({"format": "yolo", "out": "new", "draw": "new/images"}, "overlaps"),
        ({"out": None}, "--out is missing"),
        ({"format": "voc"}, "choose coco, yolo"),
        ({"classes": None}, "nothing to look for"),
        ({"texts": "a cup"}, "one string"),
        ({"sample": 0}, "sample is 0"),
        ({"min_confidence": 50}, "min_confidence is 50"),
        ({"image_url": "/a"}, "label-studio alone"),
    ],
)
def test_refusals_come_before_the_model_loads(run, options, cause):
    Path("theirs/labels").mkdir(parents=True)
    Path("mine.json").write_text("mine")
    with pytest.raises(DeixisError, match=cause):
        run(**{"format": "coco", "out": "new.json", "model": pytest.fail} | options)
    assert Path("mine.json").read_text() == "mine" and len(list(Path().rglob("*"))) == 3


def test_yolo_repairs_a_jpeg_without_its_end_marker_and_copies_one_with_a_trailer(model, photos):
    whole = (photos / "coffee.jpg").read_bytes()
    Path("photos").mkdir()
    Path("photos/unended.jpg").write_bytes(whole[:-2])
    Path("photos/trailer.jpg").write_bytes(whole + b"a camera's notes")
    label("photos", ["a cup"], format="yolo", out="dataset", model=model)
    trailer, unended = sorted(Path("dataset/images").glob("*/*"), key=lambda path: path.name)
    assert trailer.read_bytes() == whole + b"a camera's notes"
    assert unended.read_bytes().endswith(b"\xff\xd9")
    assert np.abs(np.asarray(Image.open(unended), int) - np.asarray(Image.open(photos / "coffee.jpg"))).mean() < 3


def test_a_run_that_labels_nothing_is_an_error(model, run):
    Path("photos").mkdir()
    Path("photos/a.jpg").touch()
    with pytest.raises(DeixisError, match="holds no photo") as refusal:
        label("photos", ["a cup"], format="coco", out="labels.json", model=model)
    assert refusal.value.__notes__[0].startswith("skipped a.jpg: is empty")
    with pytest.raises(DeixisError, match="holds no index"):
        run(format="coco", out="labels.json", index="mistyped")
    assert [path.name for path in Path().iterdir()] == ["photos"]


KILLED_IN_THE_VIDEO = """
import os, sys
sys.modules["lancedb"] = None  # as without the extra
from deixis.cli import main
from deixis.labelling import journal

row = journal._row
journal._row = lambda picture: os.kill(os.getpid(), 9) if picture.frame else row(picture)
main()
"""


def test_a_killed_run_resumes_and_equals_one_from_the_index(run, album, classes, index, monkeypatch):
    monkeypatch.setenv("DEIXIS_INDEX", str(index))
    arguments = ["label", album, "--classes", classes, "--every", "1", "--format", "csv", "--out", "resumed.csv"]
    killed = subprocess.run([sys.executable, "-c", KILLED_IN_THE_VIDEO, *arguments, "--threads", "1"])
    assert killed.returncode == -signal.SIGKILL and not Path("resumed.csv").exists()
    report = run(format="csv", out="resumed.csv")
    assert (report.resumed, report.from_index) == (4, 1)
    run(format="csv", out="whole.csv")
    for ending in ("csv", "csv.review.csv"):
        assert Path(f"resumed.{ending}").read_bytes() == Path(f"whole.{ending}").read_bytes()
    assert not list(Path().glob(".*"))


@pytest.mark.parametrize("format", ["yolo", "csv"])
def test_a_run_that_is_cut_short_at_any_of_its_last_steps_may_be_run_again(run, monkeypatch, format):
    def cut_at(step, out):
        steps = itertools.count()

        def cut(method):
            def instead(path, *arguments, **options):
                if (method is replace or "draft" not in path.name) and next(steps) == step:
                    raise KeyboardInterrupt
                return method(path, *arguments, **options)

            return instead

        with monkeypatch.context() as patch:
            patch.setattr(Path, "replace", cut(replace))
            patch.setattr(Path, "unlink", cut(unlink))
            with pytest.raises(KeyboardInterrupt):
                run(out=out, **options)

    replace, unlink, options = (
        Path.replace,
        Path.unlink,
        {"format": format, "every": None, "exclude": ["?*/*", "*.jpg"]},
    )
    steps = 7 if format == "yolo" else 4  # each move, then deleting the journal and the receipt
    for step in range(steps):
        cut_at(step, f"out{step}")
        assert run(out=f"out{step}", **options).pictures == 1
    assert {path.name for path in Path().rglob(".*")} <= {".deixis-output"}

    cut_at(steps - 1, "edited")
    next(Path().glob("edited/labels/*/*"), Path("edited")).write_text("mine")
    with pytest.raises(DeixisError, match="exists already"):
        run(out="edited", **options)


def test_copies_of_a_photo_stay_on_one_side_and_a_panorama_keeps_its_size(model, photos):
    Path("photos").mkdir()
    for number in range(8):
        Image.new("RGB", (16, 16), (number % 2 * 255, 0, 0)).save(f"photos/{number}.bmp")
    Image.new("RGB", (66_000, 4)).save("photos/wide.tif")
    label("photos", ["a cat"], format="yolo", out="set", draw="preview", model=model)
    train, val = ({path.read_bytes() for path in Path("set/images", side).iterdir()} for side in ("train", "val"))
    assert train and val and not train & val and len(list(Path("set/images").glob("*/*"))) == 9
    assert Image.open(next(Path("set/images").glob("*/wide*"))).size == (66_000, 4)


def test_a_photo_that_a_trainer_would_misread_is_converted(model, photos):
    Path("photos").mkdir()
    whole = (photos / "chelsea.jpg").read_bytes()
    Path("photos/endless.jpg").write_bytes(whole[:-2])
    Path("photos/motion.jpg").write_bytes(whole + b"a video")
    cv2.imwrite("photos/twelve.png", cv2.imread(str(photos / "chelsea.jpg")).astype(np.uint16) * 16)
    label("photos", ["a cat"], format="yolo", out="set", model=model)
    endless, motion, twelve = sorted(Path("set/images").glob("*/*"), key=lambda path: path.name)
    assert motion.read_bytes() == whole + b"a video"
    for copy in (endless, twelve):
        assert np.mean(Image.open(copy)) == pytest.approx(np.mean(Image.open(motion)), abs=2)


def test_label_studio_s_tasks_link_only_what_a_browser_shows(model, photos, tmp_path, capsys):
    Path("photos").mkdir()
    cat = Image.open(shutil.copy(photos / "chelsea.jpg", "photos/c.jpg"))
    pillow_heif.from_pillow(cat).save("photos/a.jpg")  # a HEIC by its content
    cat.save("photos/b.tif")

    def links(**options):
        label("photos", ["a cat"], format="label-studio", out="tasks.json", model=model, **options)
        return [task["data"]["image"] for task in json.loads(Path("tasks.json").read_bytes())]

    files = [tmp_path / link.partition("?d=")[2] for link in links()]
    assert f"DOCUMENT_ROOT={tmp_path} " in capsys.readouterr().err
    assert [(Image.open(file).format, Image.open(file).size) for file in files] == [("JPEG", cat.size)] * 3
    assert [file.parent.name for file in files] == ["tasks.json.frames", "tasks.json.frames", "photos"]
    assert links(image_url="s3://b", overwrite=True)[1:] == [
        f"s3://b/tasks.json.frames/{files[1].name}",
        "s3://b/c.jpg",
    ]


def test_the_command(command, photos):
    Path("photos").mkdir()
    shutil.copy(photos / "coffee.jpg", "photos")
    Path("photos/a.txt").write_text("a")
    options = "--format", "yolo", "--out", "photos/set", "--threads", 1
    absent = command("label", "photos", "a dog", *options)
    assert absent.returncode == 1 and "skipped a.txt: not a picture" in absent.stderr
    assert absent.stdout.splitlines()[:2] == ["photos/set: 1 labelled, 0 from the index, 1 skipped", "  a dog: 0 boxes"]
    assert command("label", "photos", "a cup", *options).returncode == 2
    found = command("label", "photos", "a cup", *options, "--overwrite")
    assert found.returncode == 0 and "1 labelled" in found.stdout
    assert yaml.safe_load(Path("photos/set/data.yaml").read_bytes())["val"] == "images/train"


def test_answers_become_detections(model, coffee):
    cup, dog, spoon = model.find_each(coffee, ["the cup", "a dog", "the spoon"])
    one = cup.to_detections()
    np.testing.assert_allclose([*one.xyxy[0], *one.confidence], [*cup.best.xyxy, cup.best.confidence], rtol=1e-6)
    assert len(dog.to_detections()) == 0
    several = to_detections([cup, dog, spoon])
    assert (list(several.class_id), list(several["class_name"])) == ([0, 2], ["the cup", "the spoon"])
    assert supervision.BoxAnnotator().annotate(np.zeros((400, 600, 3), np.uint8), several).any()
