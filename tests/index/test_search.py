import json
import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

import deixis
from deixis import DeixisError, Index, Model
from deixis.encoders.owlvit.spec import EMBEDDING, LOGIT_SCALING
from deixis.encoders.owlvit.vision_tower import logits
from deixis.index import fast_ranking, fused_ranking, shortlist, store
from deixis.index.coarse_descriptor import REGIONS, STEPS, WIDTH, ZERO, coarse_descriptor, shipped_projection
from deixis.index.coarse_query import coarse_query, cues
from deixis.index.contact_sheet import contact_sheet, save_crops, save_sheet
from deixis.index.query import text_query
from deixis.index.shortlist import Scanner
from deixis.language import parse
from deixis.runtime import Runtime
from deixis.storage import Guard

pytestmark = pytest.mark.usefixtures("no_usual_index")

CUP = '=turned, "cup".jpg'


@pytest.fixture(scope="module")
def index(album, model, tmp_path_factory):
    index = Index(tmp_path_factory.mktemp("index"), model)
    index.update(album, every=1)
    return index


def places(hits):
    return {(hit.path.name, hit.frame) for hit in hits}


def coarse_score(model, scene, text):
    vectors = coarse_query(model.expression_encoder.encode([parse(text)])[0]).heads
    return float(Scanner(Runtime(1)).coarse_scores(coarse_descriptor(scene)[:, None], vectors)[0])


def test_search_names_the_photos_and_frames(index, album, things, overlap):
    assert places(index.search("a cat")) == {("cat.dat", None), ("clip.mp4", 10)}
    assert [hit.path for hit in index.search("a woman next to a flag")] == [album / "a/same.jpg"]
    assert index.search("a rocket", limit=1)[0].path.name == "same.jpg"

    hits = {hit.path.name: hit for hit in index.search("a spoon on a saucer")}
    assert hits.keys() == {CUP, "clip.mp4"}
    assert overlap(hits[CUP].answer.best.xyxy, things["spoon"]) > 0.5
    assert list(hits[CUP].to_dict()) == ["image", "width", "height", "text", "matches"]
    assert hits["clip.mp4"].to_dict().items() >= {"image": str(album / "clip.mp4"), "frame": 0, "seconds": 0}.items()


@pytest.mark.parametrize(
    "text", ["a giraffe", "a pizza", "a dog under a table", "a red bus", "penguin", "passport", "wedding", "Hochzeit"]
)
def test_nothing_is_found_when_nothing_fits(index, text):
    assert index.search(text) == []
    assert len(index.search(text, min_confidence=0)) == len(index) == 6


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("rocket launch", "same.jpg"),
        ("Eine Tasse Kaffee mit einem Löffel", CUP),
        ("Katze", "cat.dat"),
        ("кошка", "cat.dat"),
    ],
)
def test_a_scene_or_another_language_gets_whole_photos(index, text, name):
    hit = next(hit for hit in index.search(text, limit=2) if hit.frame is None)
    found = hit.to_dict()
    assert (hit.path.name, hit.whole_photo, found["text"]) == (name, True, text)
    [match] = found["matches"]
    assert (match["xyxy"], match["label"]) == ([0, 0, found["width"], found["height"]], "whole photo")
    assert hit.answer.draw(hit.picture(), explain=True).width > 0


@pytest.mark.parametrize(
    ("kind", "texts"),
    [
        ("scene", ["birthday party", "a wedding", "housewarming", "at the beach", "sunsets", "sunset over the sea"]),
        ("name", ["penguin", "someone sleeping", "people eating", "an orange", "a wedding cake"]),
        ("description", ["a red bus", "the dog on the left", "the photo on the wall", "the left bar"]),
        ("caption", ["zwei Hunde spielen im Schnee", "blurry photos"]),
    ],
)
def test_the_kind_of_a_query_needs_no_refusal_by_the_parser(model, monkeypatch, kind, texts):
    monkeypatch.setattr("deixis.language.words.foreign_language", lambda _: None)
    assert {text: text_query(model, text, parse(text)).kind for text in texts} == dict.fromkeys(texts, kind)


def test_a_list_finds_either_thing(index):
    assert places(index.search("a cat or a cup")) == places(index.search("a cat")) | places(index.search("a cup"))


@pytest.mark.parametrize("quality", [None, "fast"])
def test_confidences_fall_down_the_list_and_a_threshold_cuts_it(index, model, monkeypatch, quality):
    monkeypatch.setattr(model, "chosen_quality", quality)
    shown = [hit.to_dict()["matches"][0]["confidence"] for hit in index.search("the eyes", min_confidence=0)]
    assert len(shown) == 6 and shown == sorted(shown, reverse=True)
    kept = index.search("the eyes", min_confidence=0.1, all_boxes=True)
    assert 0 < len(kept) < 6 and all(match.confidence >= 0.1 for hit in kept for match in hit.answer.matches)


def test_an_example_finds_more_of_its_kind(index, photos, coffee, things, overlap):
    mirrored = ImageOps.mirror(Image.open(photos / "chelsea.jpg"))
    hits = index.search(like=mirrored)
    assert places(hits) == {("cat.dat", None), ("clip.mp4", 10)} and hits[0].whole_photo
    for like in (photos / "coffee.jpg", coffee):
        hits = {hit.path.name: hit for hit in index.search(like=like, box=things["spoon"])}
        assert hits.keys() == {CUP, "clip.mp4"}
        assert overlap(hits[CUP].answer.best.xyxy, things["spoon"]) > 0.5


def test_a_very_large_index_is_searched_through_its_vector_index(index, album, model, tmp_path, monkeypatch):
    monkeypatch.setattr(store, "MAX_SCENES_IN_MEMORY", 5)
    large, exact = Index(shutil.copytree(index.location, tmp_path / "large"), model), index.search("a cup")
    large.update(album)
    monkeypatch.delattr(shortlist.Shortlist, "everything")
    assert [hit.to_dict() for hit in large.search("a cup")] == [hit.to_dict() for hit in exact] != []
    large.forget(album / "a")
    assert len(large.search("a cup", min_confidence=0)) == 5


@pytest.mark.parametrize("all_boxes", [False, True])
def test_an_answer_from_the_index_is_that_of_find(index, model, all_boxes):
    for hit in index.search("the eyes", limit=3, min_confidence=0, all_boxes=all_boxes):
        photo = hit.path if hit.frame is None else index.picture(hit.key)
        found = model.find(photo, "the eyes", limit=None if all_boxes else 1, min_confidence=0)
        assert hit.answer.closest.confidence == pytest.approx(found.best.confidence, abs=1e-4)
        for ours, theirs in zip(hit.answer.matches, found.matches, strict=True):  # a batch may round otherwise
            assert (ours.index, ours.label) == (theirs.index, theirs.label)
            assert ours.xyxy == pytest.approx(theirs.xyxy, rel=1e-5, abs=1e-4)
    assert model.find(index.scene(hit.key), "the eyes", min_confidence=0).closest is not None


@pytest.mark.parametrize("text", ["a cup", "the cat on the left", "a helmet in front of a woman"])
def test_stopping_early_gives_the_exhaustive_fast_ranking(index, model, monkeypatch, text):
    monkeypatch.setattr(fast_ranking, "ROUND_SCENES", 1)
    monkeypatch.setattr(model, "chosen_quality", "fast")
    [encoded] = model.expression_encoder.encode([parse(text)])
    scenes = {key: index.scene(key) for key in index._store.scan(["key"])["key"].to_pylist()}
    scores = {
        key: fast_ranking.score(coarse_score(model, scene, text), model.find(scene, text, min_confidence=0), encoded)
        for key, scene in scenes.items()
    }
    best = sorted(scores, key=scores.get, reverse=True)[:2]
    hits = index.search(text, limit=2, min_confidence=0, shortlist=6)
    assert [(hit.key, hit.score) for hit in hits] == [(key, pytest.approx(scores[key])) for key in best]


@pytest.mark.parametrize("text", ["a cat", "a helmet in front of a woman"])
def test_the_finder_skips_only_the_photos_that_cannot_be_hits(index, monkeypatch, text):
    asked, answer_in = [], fused_ranking.answer_in
    monkeypatch.setattr(fused_ranking, "answer_in", lambda *given: asked.append(given) or answer_in(*given))
    everything = [(hit.key, hit.confidence) for hit in index.search(text, min_confidence=0)]
    assert len(asked) == 6
    assert [(hit.key, hit.confidence) for hit in index.search(text)] == [x for x in everything if x[1] >= 0.5] != []
    assert len(asked) < 6 + 4
    assert [(hit.key, hit.confidence) for hit in index.search(text, 1, 0)] == everything[:1]


def test_a_foreign_caption_moves_towards_its_translation(model):
    german, embed = "ein Hund läuft mit einem Ball über die Wiese", model.verifier.encoder.caption
    meant = embed("a dog runs across the meadow with a ball")
    assert np.linalg.norm(text_query(model, german, None).vector - meant) < np.linalg.norm(embed(german) - meant) - 0.01


def test_hits_can_be_pickled_without_their_index(index):
    hits = index.search("a cat")
    pickled = pickle.dumps(hits)
    assert b"Store" not in pickled
    assert len(hits) == 2
    for ours, back in zip(hits, pickle.loads(pickled), strict=True):
        assert (back.to_dict(), back.draw()) == (ours.to_dict(), ours.draw())


def test_threads_get_the_same_hits(index):
    def found(text):
        return [hit.to_dict() for hit in index.search(text)]

    texts = ["a cat", "a cup", "a flag"] * 2
    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(found, texts)) == list(map(found, texts))


def test_new_reasoning_weights_search_the_same_index(index, model):
    before = index.search("a cat looking at the camera")[0]
    calibration = replace(model.weights.calibration, fit_shift=-2)
    other = Model(replace(model.weights, calibration=calibration), model.runtime, None)
    after = Index(index.location, other).search("a cat looking at the camera")[0]
    assert after.key == before.key
    assert after.answer.closest.confidence < before.answer.closest.confidence


def test_a_coarse_descriptor_keeps_the_backbones_best_logit(model, astronaut):
    rows, regions = (coarse_descriptor(astronaut) - np.float32(ZERO)) * STEPS, astronaut.regions
    for encoded in model.expression_encoder.encode(
        [parse(noun) for noun in ("helmet", "flag", "hair", "spacesuit", "giraffe")]
    ):
        exact = logits(regions[EMBEDDING].astype(np.float32) @ encoded.nouns[1][:, None], regions[LOGIT_SCALING]).max()
        assert (rows @ cues(encoded, shipped_projection()).subject["noun"]).max() - 5 == pytest.approx(exact, abs=0.5)


def test_a_coarse_query_knows_left_from_right(model, photos):
    photo = Image.open(photos / "astronaut.jpg")
    scene, mirrored = model.see(photo), model.see(ImageOps.mirror(photo))
    assert (
        coarse_score(model, scene, "the flag on the left") > coarse_score(model, mirrored, "the flag on the left") + 1
    )
    assert (
        coarse_score(model, scene, "the flag on the right") < coarse_score(model, mirrored, "the flag on the right") - 1
    )


def test_the_scan_of_bytes_agrees_with_floats():
    random = np.random.default_rng(0)
    block = random.integers(0, 256, (REGIONS, 6, WIDTH), np.uint8)
    vectors = random.integers(-64, 65, (WIDTH, 3)).astype(np.float32)
    vectors[:2], block[0, 0, :2] = 64, 255  # the pair of products that comes nearest to saturating
    expected = ((block - np.float32(ZERO)) @ vectors).max(axis=0).sum(axis=1)
    assert Scanner(Runtime(1)).coarse_scores(block, vectors / STEPS[:, None]) == pytest.approx(expected, rel=1e-5)


def test_an_open_index_follows_changes(model, photos, tmp_path, monkeypatch):
    monkeypatch.setattr(shortlist, "BLOCK_SCENES", 1)
    folder, index = tmp_path / "photos", Index(model=model)
    folder.mkdir()
    Image.new("RGB", (99, 99), "blue").save(folder / "blank.png")
    index.update(folder)
    assert index.search("the sky") == []

    shutil.copy(photos / "chelsea.jpg", folder / "pet.jpg")
    Index(model=model).update(folder)
    [hit] = index.search("a cat")
    assert hit.draw().size == (640, 426)

    shutil.copy(photos / "coffee.jpg", folder / "pet.jpg")
    with pytest.raises(DeixisError, match="has changed"):
        index.picture(hit.key)
    assert contact_sheet([hit]).size == (416, 342)
    index.update(folder)
    assert index.search("a cat") == []
    assert places(index.search("a cup")) == {("pet.jpg", None)}
    for key in (hit.key, "' OR 1=1 --", str(folder / "pet.jpg")):
        with pytest.raises(DeixisError, match="no such photo"):
            index.picture(key)


def test_the_sheet_and_the_crops_show_the_boxes(index, tmp_path):
    hits = index.search("a spoon")
    save_crops(hits, tmp_path / "crops", Guard())
    for hit, crop in zip(hits, sorted((tmp_path / "crops").iterdir()), strict=True):
        expected = np.asarray(hit.picture().crop(hit.answer.best.xyxy).resize((8, 8)), float)
        assert np.abs(np.asarray(Image.open(crop).resize((8, 8))) - expected).mean() < 8

    x1, y1, _, y2 = np.array(hits[0].answer.best.xyxy) * 400 / hits[0].answer.scene.width
    top = 8 + (300 - 267) // 2
    assert contact_sheet(hits).getpixel((8 + round(x1) + 1, top + round((y1 + y2) / 2))) == (255, 210, 63)
    with pytest.raises(DeixisError, match="one of the photos"):
        save_sheet(hits, next(hit.path for hit in hits if hit.frame is None), Guard())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"text": "?!"}, "no words"),
        ({"limit": 0}, "limit"),
        ({"limit": None}, "limit"),
        ({"limit": 10**9}, "limit"),
        ({"shortlist": 3}, "shortlist"),
        ({"min_confidence": 50}, "min_confidence"),
        ({"text": None}, "exactly one"),
        ({"like": "photo.jpg"}, "exactly one"),
        ({"box": (0, 0, 9, 9)}, "marks a thing"),
        ({"text": None, "like": "missing.jpg"}, "missing.jpg"),
        ({"text": None, "like": Image.new("RGB", (40, 40)), "box": (50, 50, 60, 60)}, "covers none"),
    ],
)
def test_bad_questions_are_refused(index, arguments, message):
    with pytest.raises(DeixisError, match=message):
        index.search(**{"text": "a cat"} | arguments)


def test_the_commands_share_the_usual_place(model, photos, monkeypatch):
    from click.testing import CliRunner

    from deixis.cli import app

    def run(*arguments):
        return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)

    monkeypatch.setattr(deixis, "load", lambda *_, **__: model)
    Path("photos").mkdir()
    shutil.copy(photos / "chelsea.jpg", "photos/line\nbreak.jpg")
    Path("photos/notes.txt").write_text("no photo")
    indexed = run("index", "photos")
    assert indexed.stdout.endswith(".deixis-index: 1 added, 0 changed, 0 removed, 0 unchanged, 1 skipped\n")
    assert "skipped notes.txt: not a picture" in indexed.stderr

    found = run("search", "a cat", "--json", "--draw", "sheet.png", "--crops", "crops")
    assert (found.exit_code, json.loads(found.stdout)["image"]) == (0, str(Path("photos/line\nbreak.jpg").absolute()))
    assert Path("sheet.png").is_file() and len(list(Path("crops").iterdir())) == 1
    assert len(run("search", "a cat").stdout.splitlines()) == 1
    alike = run("search", "--like", photos / "chelsea.jpg", "--box", "[20, 10, 400, 290]")
    assert len(alike.stdout.splitlines()) == 1
    with pytest.raises(DeixisError, match="X1,Y1,X2,Y2"):
        run("search", "--like", photos / "chelsea.jpg", "--box", "1,2,3")
    absent = run("search", "a giraffe")
    assert (absent.exit_code, absent.stdout) == (1, "")
    with pytest.raises(DeixisError, match="is not empty"):
        run("search", "a cat", "--crops", "photos")
    assert run("index", "photos", "--forget").stdout.endswith("1 removed\n")
    assert run("search", "a cat").exit_code == 1
