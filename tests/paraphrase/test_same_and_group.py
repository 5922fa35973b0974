import itertools
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import pytest
from PIL import Image

import deixis
from deixis import DeixisError
from deixis.paraphrase import scorer
from deixis.paraphrase.clustering import ALL_PAIRS_UP_TO
from deixis.paraphrase.inputs import read_many

PHRASES = ["a woman", "the flag", "a smiling lady", "a helmet", "an american flag", "a dog"]
CAPTIONS = ["A woman in an orange suit stands beside a flag.", "A smiling lady poses in front of an American flag."]


def as_sets(groups):
    return {frozenset(group) for group in groups}


def test_same_tells_paraphrases_from_other_things(model, astronaut, coffee):
    assert model.same(astronaut, "a woman", "a smiling lady") > 0.7
    assert model.same(coffee, "a cup", "a coffee mug") > 0.7
    assert model.same(astronaut, "a woman", "the flag") < 0.1
    assert model.same(coffee, "the cup", "the spoon") < 0.3


def test_the_order_of_a_pair_makes_no_difference(model, astronaut):
    for first, second in itertools.combinations(PHRASES[:4], 2):
        assert model.same(astronaut, first, second) == model.same(astronaut, second, first)
    forward = model.same(astronaut, "A woman", "A smiling lady", context=CAPTIONS)
    assert forward == model.same(astronaut, "A smiling lady", "A woman", context=CAPTIONS[::-1]) > 0.7


def test_the_photo_decides_between_equal_words(model, cups):
    left_is_big, right_is_big = (model.see(cups(*sizes)[0]) for sizes in ((250, 130), (130, 250)))
    pair = "the cup on the left", "the biggest cup"
    assert model.same(left_is_big, *pair) > model.same(right_is_big, *pair) + 0.3
    assert model.same(left_is_big, "the cup on the left", "the cup on the right") < 0.3


def test_what_is_absent_is_not_the_same_as_anything(model, astronaut, coffee, photos):
    assert model.same(coffee, "a woman", "a smiling lady") < 0.4
    assert model.same(photos / "chelsea.jpg", "a cat", "a tabby cat") > 0.7
    assert model.same(astronaut, "a cat", "a tabby cat") < 0.5


def test_a_comparison_has_the_boxes_of_find_and_the_gates(model, astronaut):
    text = "the flag on the left"
    comparison = model.compare(astronaut, text, "a dog")
    assert not comparison
    assert comparison.matches[0].xyxy == pytest.approx(model.find(astronaut, text).best.xyxy, abs=0.01)
    assert comparison.matches[1] is None
    other = model.compare(astronaut, "a woman", "a lady")
    assert 0 < comparison.language_gate < 1 and 0 < comparison.vision_gate < 1
    assert (comparison.language_gate, comparison.vision_gate) != (other.language_gate, other.vision_gate)


def test_groups_come_in_order_with_their_boxes(model, astronaut, things, overlap):
    woman, flag, helmet, dog = groups = model.group(astronaut, PHRASES)
    assert [group.indices for group in groups] == [(0, 2), (1, 4), (3,), (5,)]
    assert list(woman) == ["a woman", "a smiling lady"] and dog.xyxy is None
    assert min(overlap(each.xyxy, things[name]) for each, name in ((flag, "flag"), (helmet, "helmet"))) > 0.4
    assert as_sets(model.group(astronaut, reversed(PHRASES))) == as_sets(groups)


def test_many_phrases_are_located_as_a_few_are_in_any_order(model, coffee):
    choices = "a the this that", "red small shiny round old new clean warm nice plain big", "cup spoon saucer"
    texts = [*map(" ".join, product(*map(str.split, choices)))]
    phrases = [each.phrase for each in read_many(texts, False)]
    assert len(phrases) > ALL_PAIRS_UP_TO
    many, reversed_many = (model.ground_phrases(coffee, each) for each in (phrases, phrases[::-1]))
    assert many == reversed_many
    for phrase, few in model.ground_phrases(coffee, phrases[::13]).items():
        assert many[phrase].presence == pytest.approx(few.presence, abs=0.05)
        assert many[phrase].closest.xyxy == pytest.approx(few.closest.xyxy, abs=3)


def test_none_one_and_repeated_phrases(model, coffee):
    assert model.group(coffee, []) == []
    assert [list(group) for group in model.group(coffee, ["the cup"])] == [["the cup"]]
    assert [group.indices for group in model.group(coffee, ["a dog", "the cup", "A dog."])] == [(0, 2), (1,)]
    assert model.same(coffee, "a dog", "A dog.") == 1


def test_captions_are_linked(model, astronaut):
    groups = model.group(astronaut, CAPTIONS, captions=True)
    assert [list(zip(group, group.indices, strict=True)) for group in groups] == [
        [("a woman", 0), ("a smiling lady", 1)],
        [("an orange suit", 0)],
        [("a flag", 0), ("an american flag", 1)],
    ]


def test_the_caption_changes_the_answer(model, astronaut):
    caption = "A woman talks to another woman."
    alone = model.same(astronaut, "a woman", "another woman")
    assert model.same(astronaut, "a woman", "another woman", context=(caption, caption)) < alone


def test_each_phrase_is_located_once_and_batches_change_nothing(model, astronaut, monkeypatch):
    whole, run, batches = model.group(astronaut, PHRASES * 2), model.finder.run, []
    monkeypatch.setattr(model.finder, "run", lambda each: batches.append(len(each)) or run(each))
    monkeypatch.setattr(scorer, "PAIRS_A_BATCH", 4)
    assert model.group(astronaut, PHRASES * 2) == whole
    assert batches == [len(PHRASES)]


def test_a_scene_without_regions(model, photos):
    scene = model.see(photos / "coffee.jpg", boxes=[])
    assert model.compare(scene, "a cup", "a mug").matches == (None, None)
    assert 0 <= model.same(scene, "a cup", "a mug") < 0.5


def test_threads_share_a_model(model, astronaut, uncached):
    fresh, pairs = deixis.load(threads=1), list(itertools.combinations(PHRASES, 2))
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda pair: fresh.same(astronaut, *pair), pairs))
    assert together == pytest.approx([model.same(astronaut, *pair) for pair in pairs], abs=1e-4)


@pytest.mark.parametrize(
    ("ask", "cause"),
    [
        (lambda model, scene: model.same(scene, "a cup", " "), "empty"),
        (lambda model, scene: model.same(scene, "a cup", None), "not text"),
        (lambda model, scene: model.same(scene, "a cup", "a mug", context="ab"), "two captions"),
        (lambda model, scene: model.same(scene, "a cup", "a mug", context=("a cup", "a pot")), "not in its caption"),
        (lambda model, scene: model.group(scene, "a cup"), "list"),
        (lambda model, scene: model.group(scene, ["a cup", ""]), "empty"),
        (lambda model, scene: model.group(scene, itertools.repeat("a cup")), "1,000"),
        (lambda model, scene: model.group(scene, ["a cup on a saucer"] * 501, captions=True), "1,000"),
    ],
)
def test_refusals(model, coffee, ask, cause):
    with pytest.raises(DeixisError, match=cause):
        ask(model, coffee)


def test_comparing_loads_no_torch(model, photos):
    script = f"import sys, deixis; deixis.load().same({str(photos / 'coffee.jpg')!r}, 'a cup', 'a mug')"
    subprocess.run([sys.executable, "-c", script + "; assert 'torch' not in sys.modules"], check=True)


def test_the_same_command(command, model, astronaut, photos, tmp_path):
    photo = photos / "astronaut.jpg"
    result = command("same", photo, "A woman", "A smiling lady", "--context", *CAPTIONS, "--json")
    printed, expected = json.loads(result.stdout), model.same(astronaut, "A woman", "A smiling lady", context=CAPTIONS)
    assert (result.returncode, printed["same"], printed["width"]) == (0, True, 512)
    assert printed["probability"] == pytest.approx(expected, abs=1e-3)

    result = command("same", photo, "the flag", "a dog", "--draw", tmp_path / "out.png")
    verdict, flag, dog, gates = result.stdout.splitlines()
    assert result.returncode == 1 and verdict.startswith("different") and "gates: language 0." in gates
    assert flag.startswith("  the flag: [") and dog == "  a dog: not there"
    assert (255, 210, 63) in {colour for _, colour in Image.open(tmp_path / "out.png").getcolors(10**6)}


def test_the_group_command(command, photos):
    photo = photos / "astronaut.jpg"
    lines = command("group", photo, *CAPTIONS, "--captions").stdout.splitlines()
    assert lines[0].startswith("a woman (1) = a smiling lady (2): [")
    absent = command("group", photo, "a dog", "--json")
    assert (absent.returncode, json.loads(absent.stdout)["match"]) == (1, None)


@pytest.mark.parametrize(
    ("arguments", "cause"), [(["same", "a", ""], "empty"), (["group", *["a cup"] * 1001], "1,000")]
)
def test_the_commands_refuse_in_one_line(command, photos, arguments, cause):
    result = command(arguments[0], photos / "coffee.jpg", *arguments[1:])
    (line,) = result.stderr.splitlines()
    assert (result.returncode, result.stdout) == (2, "") and cause in line
