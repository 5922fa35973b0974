import gc
import io
import os
import shutil
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from fractions import Fraction
from functools import cache
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
import xxhash
from PIL import Image
from PIL.ExifTags import Base as Tag

import deixis
from deixis.boxes import iou
from deixis.cli import main
from deixis.integrity import checksum
from deixis.runtime import Runtime
from deixis.storage import SHIPPED, cache_folder, replacing

PHOTOS = Path(__file__).parent / "photos"
DATA = Path(__file__).parents[2] / "shared" / "data"
# These start first, so that neither worker is left with a long file at the end.
SLOWEST = (
    "test_accuracy.py",
    "collection/test_cluster.py",
    "encoders/test_owlvit.py",
    "index/test_index.py",
    "training/test_training.py",
    "training/test_fine_tuning.py",
    "vision/test_tiles.py",
)


def pytest_configure():
    """Importing torch, transformers and the rest makes many objects and little garbage."""
    gc.set_threshold(50_000)


def pytest_collection_modifyitems(items):
    places = {f"tests/{name}": place for place, name in enumerate(SLOWEST)}
    items.sort(key=lambda item: places.get(item.nodeid.partition("::")[0], len(places)))


class EncoderCache:
    """Runs each graph of the prepared encoders once for each input, in all workers together.

    No test changes those or the shipped weights, so each worker also checks and opens them only once.
    """

    def __init__(self, folder):
        self.is_used, self._folder, self._prepared = True, folder, cache_folder()
        self._open, self._open_once = Runtime.open, cache(self._open_cached)
        self._checksum_once = cache(checksum)

    def checksum(self, file):
        return (self._checksum_once if self._prepared in file.parents else checksum)(file)

    def open(self, runtime, graph):
        is_lasting = self._prepared in graph.parents or SHIPPED in graph.parents
        return (self._open_once if is_lasting else self._open)(runtime, graph)

    def _open_cached(self, runtime, graph):
        session = self._open(runtime, graph)
        run = session.run

        def run_once(names, arrays):
            if not self.is_used:
                return run(names, arrays)
            key = xxhash.xxh3_128(repr((graph, names)).encode())
            for name, array in arrays.items():
                key.update(repr((name, array.shape, array.dtype.str)).encode() + array.tobytes())
            if (file := self._folder / f"{key.hexdigest()}.npz").exists():
                with np.load(file) as stored:
                    return list(stored.values())
            outputs = run(names, arrays)
            with replacing(file) as scratch:
                np.savez(scratch, *outputs)
            return outputs

        session.run = run_once if self._prepared in graph.parents else run
        return session


@pytest.fixture(scope="session", autouse=True)
def encoder_cache(tmp_path_factory):
    own = tmp_path_factory.getbasetemp()
    encoders = EncoderCache((own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "encoded")
    with (
        patch.object(Runtime, "open", lambda runtime, graph: encoders.open(runtime, graph)),
        patch("deixis.encoders.cache.checksum", encoders.checksum),
    ):
        yield encoders


@pytest.fixture
def uncached(encoder_cache, monkeypatch):
    """For a test of whether the encoders give the same result again."""
    monkeypatch.setattr(encoder_cache, "is_used", False)


@pytest.fixture(scope="session")
def photos():
    return PHOTOS


@pytest.fixture(scope="session")
def data():
    if not DATA.is_dir():
        pytest.skip("needs the RefCOCO and Flickr30k data in ../shared/data")
    return DATA


@pytest.fixture(scope="session")
def model():
    """With every encoder prepared, so that no test depends on being the first to need one, or on not being so."""
    loaded = deixis.load(threads=int(os.environ.get("DEIXIS_TEST_THREADS", 0)) or None)
    assert loaded.eye.second.folder.is_dir() and loaded.mask_model.folder.is_dir()
    return loaded


@pytest.fixture(scope="session")
def coffee(model):
    return model.see(PHOTOS / "coffee.jpg")


@pytest.fixture(scope="session")
def astronaut(model):
    return model.see(PHOTOS / "astronaut.jpg")


@pytest.fixture(scope="session")
def things():
    """Model-labelled boxes in the test photos."""
    return {
        "cup": (171, 17, 410, 306),
        "saucer": (76, 68, 480, 390),
        "spoon": (324, 66, 425, 327),
        "woman": (20, 15, 365, 512),
        "flag": (0, 0, 96, 380),
        "helmet": (278, 343, 512, 512),
        "shuttle": (355, 0, 470, 288),
        "left eye": (134, 85, 210, 148),
        "right eye": (296, 108, 344, 161),
    }


@pytest.fixture(scope="session")
def overlap():
    return lambda first, second: float(iou(np.array([first], float), np.array([second], float))[0, 0])


@pytest.fixture(scope="session")
def cups(things):
    """Pastes the coffee cup in a row, at the given heights in pixels. Gives the picture and each cup's box."""
    cup = Image.open(PHOTOS / "coffee.jpg").crop((70, 10, 486, 396))

    def in_a_row(*sizes):
        picture, boxes = Image.new("RGB", (260 * len(sizes), 480), (150, 85, 45)), []
        for index, size in enumerate(sizes):
            corner = np.array([260 * index + 130 - size // 2, 360 - size])
            picture.paste(cup.resize((size, size)), tuple(corner))
            boxes.append((np.subtract(things["cup"], (70, 10) * 2) / (cup.size * 2)) * size + np.tile(corner, 2))
        return picture, boxes

    return in_a_row


@pytest.fixture(scope="session")
def command(model):
    """Runs `deixis` within this process, which saves its imports. The result is like that of `process`."""

    def run(*arguments):
        words = ["deixis", *map(str, arguments)]
        out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
        with (
            patch.object(sys, "argv", words),
            redirect_stdout(out),
            redirect_stderr(err),
            pytest.raises(SystemExit) as end,
        ):
            main()
        return subprocess.CompletedProcess(words, end.value.code, *(x.buffer.getvalue().decode() for x in (out, err)))

    return run


@pytest.fixture(scope="session")
def process(model):
    """Runs `deixis` as a process of its own, with these environment variables."""

    def run(*arguments, **environment):
        return subprocess.run(
            [sys.executable, "-m", "deixis", *map(str, arguments)],
            capture_output=True,
            text=True,
            env=os.environ | {name: str(value) for name, value in environment.items()},
        )

    return run


@pytest.fixture
def no_usual_index(monkeypatch, tmp_path):
    """An index in the checkout, or one that the environment names, must not reach a test."""
    monkeypatch.delenv("DEIXIS_INDEX", raising=False)
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def write_video():
    """Encodes pictures of one size. `turn` is in degrees counter-clockwise, as a phone notes it."""
    av = pytest.importorskip("av")

    def write(path, pictures, rate=10, *, codec="libx264", container=None, turn=0, mirror=False, options=None):
        with av.open(str(path), "w", format=container, options=options) as file:
            stream = file.add_stream(codec, Fraction(rate), options={"g": "12"})
            stream.codec_context.width, stream.codec_context.height = pictures[0].size
            if turn or mirror:
                stream.set_display_rotation(turn, hflip=mirror)
            for picture in pictures:
                file.mux(stream.encode(av.VideoFrame.from_image(picture)))
            file.mux(stream.encode())
        return path

    return write


@pytest.fixture(scope="session")
def album(tmp_path_factory, photos, write_video):
    """Four photos and a video of two scenes, under awkward names, among files that are no photos. Read only."""
    folder = tmp_path_factory.mktemp("album") / "my photos"
    for subfolder in ("a", "b/日本 'x'"):
        (folder / subfolder).mkdir(parents=True)
    shutil.copy(photos / "astronaut.jpg", folder / "a/same.jpg")
    shutil.copy(photos / "rocket.jpg", folder / "b/日本 'x'/same.jpg")
    coffee, cat = (Image.open(photos / name) for name in ("coffee.jpg", "chelsea.jpg"))
    exif = Image.Exif()
    exif[Tag.Orientation] = 6
    coffee.transpose(Image.Transpose.ROTATE_90).save(folder / '=turned, "cup".jpg', exif=exif, quality=95)
    cat.save(folder / "cat.dat", "WEBP")
    write_video(folder / "clip.mp4", [each.resize((480, 320)) for each in [coffee] * 10 + [cat] * 10])

    whole = io.BytesIO()
    coffee.save(whole, "JPEG")
    (folder / "cut.jpg").write_bytes(whole.getvalue()[:3000])
    (folder / "empty.jpg").touch()
    (folder / "notes.txt").write_text("not a photo")
    (folder / "a/loop").symlink_to(folder)
    return folder
