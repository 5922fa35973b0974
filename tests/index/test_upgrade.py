import shutil
from copy import copy
from dataclasses import replace

import pytest
from PIL import Image

from deixis import DeixisError, Index, Scene
from deixis.encoders.groups import BASE_GROUPS
from deixis.index import update
from deixis.media.folders import walk
from deixis.runtime import Runtime
from deixis.vision.image_encoder import ImageEncoder

GERMAN = "eine Tasse Kaffee mit einem Löffel"


@pytest.fixture
def encoded(coffee, monkeypatch):
    """Lists the pictures that would be seen. Every one gets the coffee's regions, and a None stops the run."""
    names = []

    def encode(encoder, picture, boxes=None, progress=False):
        if None in names and len(names) == 3:
            raise KeyboardInterrupt
        names.append(picture.name)
        fields = {"width": 600, "height": 400, "fingerprint": encoder.fingerprint, "quality": encoder.quality}
        return replace(Scene.from_columns(coffee.columns(), encoder.groups, **fields), name=picture.name)

    monkeypatch.setattr(ImageEncoder, "encode", encode)
    monkeypatch.setattr(update, "COMMIT_ROWS", 1)
    return names


@pytest.fixture(scope="module")
def models(model):
    """As `deixis.load` gives them for each quality."""
    found = {None: copy(model), "standard": copy(model), "fast": model.seeing("fast", BASE_GROUPS)}
    for quality, each in found.items():
        each.chosen_quality, each.runtime = quality, Runtime(1)
    return found


@pytest.fixture
def folder(tmp_path, photos, write_video):
    (folder := tmp_path / "photos").mkdir()
    for name in ("a.jpg", "z.jpg"):
        shutil.copy(photos / "coffee.jpg", folder / name)
    write_video(folder / "clip.mp4", [Image.new("RGB", (64, 48))] * 30)
    return folder


def qualities(index):
    return sorted(hit.answer.scene.quality for hit in index.search("a cup"))


def test_a_fast_index_keeps_its_quality_and_tells_once_of_the_better(models, folder, encoded, tmp_path, things, capsys):
    Index(tmp_path / "index", models["fast"]).update(folder, every=1)
    index = Index(tmp_path / "index", models[None])
    assert index.update(folder).unchanged == index.update(folder).unchanged == 3
    assert capsys.readouterr().err.count("--quality standard") == 1
    assert qualities(index) == ["fast"] * 5
    assert len(index.search(like=folder / "a.jpg", box=things["cup"])) == 5
    for query in ({"text": GERMAN}, {"like": folder / "a.jpg"}):
        with pytest.raises(DeixisError, match="--quality standard"):
            index.search(**query)


def test_an_upgrade_that_stops_stays_searchable_and_resumes(models, folder, encoded, tmp_path):
    Index(tmp_path / "index", models["fast"]).update(folder, every=1)
    index = Index(tmp_path / "index", models[None])
    assert qualities(index) == ["fast"] * 5

    encoded[:] = [None]
    with pytest.raises(KeyboardInterrupt):  # after one photo, and the first of the video's three frames
        Index(index.location, models["standard"]).update(folder)
    assert qualities(index) == ["fast"] * 3 + ["standard"] * 2
    assert len(index.search(GERMAN)) == 2
    assert list(index.stored(folder, walk(folder).files, every=1).entries) == ["a.jpg"]

    encoded.clear()
    report = index.update(folder)
    assert (report.changed, report.unchanged, encoded) == (2, 1, ["clip.mp4"] * 3 + ["z.jpg"])
    assert qualities(index) == ["standard"] * 5

    with pytest.raises(DeixisError, match=r'quality "standard".*worse'):
        Index(index.location, models["fast"]).update(folder)
    assert not Index(index.location, models["fast"]).stored(folder, walk(folder).files, every=1).entries
