"""The matcher's training, on a few descriptions of the test photos."""

import random

import numpy as np
import pytest

from deixis.boxes import iou
from deixis.errors import DeixisError
from deixis.language import parse
from deixis.training.data.cases import Case
from deixis.training.matcher import run
from deixis.training.matcher.pairs import minimal_pairs
from deixis.verification.matching import GRAPH, OnnxMatcher


def test_a_minimal_pair_changes_one_thing_that_makes_it_false():
    scene, box = object(), np.array([[0, 0, 1, 1]])
    texts = ["a red shirt and blue jeans", "a man with a hat", "a man without a green hat", "a black and white dog"]
    pairs = minimal_pairs([Case(scene, text, box) for text in texts * 20], random.Random(0))
    false = {text: {wrong.text for right, wrong in pairs if right.text == text} for text in texts}
    assert "a blue shirt and red jeans" in false[texts[0]] and false[texts[1]] == {"a man without a hat"}
    assert not false[texts[2]] and "a white and black dog" not in false[texts[3]]
    assert not any("green" in text for text in false[texts[0]])  # another text says that something there is green


def test_a_run_writes_a_matcher_that_knows_its_own_cases(model, coffee, things, tmp_path, monkeypatch):
    monkeypatch.setattr(run, "BATCH", 6)
    monkeypatch.setattr(run, "PAIRS", 1)
    # Swapped names cannot be right by the encoders' own scores.
    meant = {"the spoon": "cup", "the cup on the saucer": "spoon"}
    cases = [Case(lambda: coffee, text, np.array([things[name]]) / coffee.frame) for text, name in meant.items()]
    sources = {name: [] for name in run.MIX} | {"rows": cases, "negatives": [Case(lambda: coffee, "the saucer")]}
    pairs = [(cases[0], Case(lambda: coffee, "the blue spoon", cases[0].boxes))]
    translation = run.fit_translation(model, ["a cup", "a spoon", "a dog"])
    run.save(*run.train_matcher(model, sources, pairs, translation, 40, 0), translation, tmp_path)

    matcher, vectors = OnnxMatcher(tmp_path), model.verifier.scene_scores(coffee).vectors[1:]
    found = {text: model.reason(coffee, [parse(text)])[0].candidates for text in (*meant, "the saucer")}
    logits = {text: matcher.logits(candidates, vectors) for text, candidates in found.items()}
    for case in cases:
        assert iou(found[case.text].boxes[[logits[case.text][:, 0].argmax()]], case.boxes) > 0.5
        assert logits[case.text][0, 2] > logits["the saucer"][0, 2]

    (tmp_path / GRAPH).write_bytes((tmp_path / GRAPH).read_bytes()[:-1] + b"?")
    with pytest.raises(DeixisError, match="is damaged"):
        OnnxMatcher(tmp_path)
