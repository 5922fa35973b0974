"""Which quality is used, and that what was stored at one keeps working without the second encoder."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import deixis
from deixis.collection import cluster
from deixis.encoders.siglip2.towers import Siglip2
from deixis.verification.adapter import Adapter
from deixis.verification.weights import TRAINED, VERIFIER_FOLDER, VerifierWeights, verifier_folder

pytestmark = pytest.mark.usefixtures("no_usual_index")

RELEASED = Path(__file__).parents[1] / "released"


@pytest.fixture(scope="module")
def fast():
    return deixis.load(quality="fast", threads=1)


@pytest.fixture
def folder(photos, tmp_path):
    (tmp_path / "photos").mkdir()
    for name in ("chelsea.jpg", "coffee.jpg"):
        shutil.copy(photos / name, tmp_path / "photos")
    return tmp_path / "photos"


@pytest.fixture
def without_the_second_encoder(monkeypatch):
    """A model that is loaded after this, and that would fail if it fetched or opened the second encoder."""
    monkeypatch.setattr(Siglip2, "folder", property(lambda _: pytest.fail("the second encoder was needed")))
    return deixis.load(threads=1)


def test_a_standard_scene_is_saved_whole(model, coffee, tmp_path):
    coffee.save(tmp_path / "scene")
    loaded = deixis.Scene.load(tmp_path / "scene")
    assert (loaded.quality, loaded.groups) == ("standard", coffee.groups)
    assert model.find(loaded, "the red cup").trace.checks == model.find(coffee, "the red cup").trace.checks != ()


def test_fast_neither_makes_nor_reads_the_second_features(fast, coffee, photos, without_the_second_encoder):
    own = fast.find(photos / "coffee.jpg", "the red cup")
    assert own.scene.quality == "fast" and own.trace.checks == ()
    assert fast.find(coffee, "the red cup").trace.checks == ()
    assert without_the_second_encoder.find(own.scene, "the red cup").matches == own.matches


@pytest.mark.parametrize("quality", ["fast", "high"])
def test_a_released_scene_needs_no_download(without_the_second_encoder, quality):
    assert without_the_second_encoder.find(deixis.Scene.load(RELEASED / f"{quality}.scene"), "a dog").closest


@pytest.mark.parametrize("quality", [None, "high"])
def test_released_weights_need_no_download(without_the_second_encoder, photos, quality):
    answer = deixis.load(RELEASED / "weights", quality=quality, threads=1).find(photos / "coffee.jpg", "the zorp")
    assert answer.closest and answer.scene.quality == (quality or "fast")


def test_released_weights_take_the_shipped_verifier_when_asked(coffee):
    tuned = deixis.load(RELEASED / "weights", quality="standard", threads=1)
    assert [check.text for check in tuned.find(coffee, "the blue cup").trace.checks] == ["a cup", "blue"]
    assert tuned.find(coffee, "the zorp by the cup").trace.checks == ()  # only the finder knows that word


def test_a_released_index_keeps_its_quality(without_the_second_encoder, folder):
    index = deixis.Index(shutil.copytree(RELEASED / "index", "index"), without_the_second_encoder)
    assert index.update(folder).added == 2
    assert index.search("a cat")[0].answer.scene.quality == "fast"
    options = {"format": "csv", "out": "labels.csv", "index": "index", "model": without_the_second_encoder}
    assert deixis.label(folder, ["a cat"], **options).from_index == 2


def test_a_run_begun_without_the_second_encoder_resumes(fast, without_the_second_encoder, folder, monkeypatch):
    def interrupted(work, model, files, ray):
        yield from work(model, files[:1])
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(cluster, "run", interrupted)
        deixis.label(folder, ["a cat"], format="csv", out="labels.csv", model=fast)
    report = deixis.label(folder, ["a cat"], format="csv", out="labels.csv", model=without_the_second_encoder)
    assert (report.resumed, report.pictures) == (1, 2)


@pytest.mark.parametrize("name", TRAINED)
def test_a_damaged_verifier_is_refused(model, tmp_path, name):
    copy = shutil.copytree(verifier_folder(model.weights.folder), tmp_path / VERIFIER_FOLDER)
    replace(model.verifier.weights, folder=copy, adapter=Adapter(shifts={"red": 2.0})).save()
    VerifierWeights.open(copy)
    content = bytearray((copy / name).read_bytes())
    content[len(content) // 2] ^= 1
    (copy / name).write_bytes(content)
    with pytest.raises(deixis.DeixisError, match="damaged"):
        VerifierWeights.open(copy)
