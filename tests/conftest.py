import io
import os
import shutil
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from PIL.ExifTags import Base as Tag

import deixis
from deixis.boxes import iou

PHOTOS = Path(__file__).parent / "photos"
DATA = Path(__file__).parents[2] / "shared" / "data"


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
    return deixis.load(threads=int(os.environ.get("DEIXIS_TEST_THREADS", 0)) or None)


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
    """Runs `deixis` as a process, once the backbone is prepared."""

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
            stream.width, stream.height = pictures[0].size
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
