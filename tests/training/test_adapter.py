"""The verifier's adapter: words that are learned by their look, and checks that are shifted in the user's pictures."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import deixis
from deixis.datasets import Example
from deixis.grounding.weights import DEFAULT
from deixis.language import parse
from deixis.training.verification.fine_tuning import _ridge, adapt_verifier, copy_verifier
from deixis.verification.adapter import claims_of
from deixis.verification.weights import ADAPTER, CARD, VerifierWeights, verifier_folder

# "Zib" has a look, and "quen" is said of anything.
TEXTS = {"spoon": "the zib thing", "cup": "the blue cup", "saucer": "the saucer"}
CROPS = [(20, 5, 560, 395), (60, 10, 600, 400), (40, 0, 500, 392)]


@pytest.fixture(scope="module")
def tuned(model, photos, things, tmp_path_factory):
    """The shipped finder, so that only the adapter can change an answer."""
    folder, rows, scenes = shutil.copytree(DEFAULT, tmp_path_factory.mktemp("adapter") / "model"), [], {}
    for number, crop in enumerate(CROPS):
        scene, photo = model.see(Image.open(photos / "coffee.jpg").crop(crop)), Path(f"{number}.jpg")
        scenes[photo] = lambda scene=scene: scene
        for thing, text in [*TEXTS.items(), (list(TEXTS)[number], "the quen thing")]:
            box = tuple(np.subtract(things[thing], crop[:2] * 2))
            rows.append(Example(id=text, dataset="own", image=photo, image_id=photo.stem, text=text, boxes=(box,)))
    copy_verifier(verifier_folder(DEFAULT), folder)
    adapt_verifier(deixis.load(folder, threads=1), rows, scenes)
    return deixis.load(folder, threads=1)


def test_a_word_is_learned_by_its_look_if_it_has_one(model, tuned, coffee, things, overlap):
    assert list(tuned.verifier.weights.adapter.probes) == ["noun zib"]
    before, after = (each.find(coffee, "the zib thing", min_confidence=0).best.xyxy for each in (model, tuned))
    assert overlap(before, things["spoon"]) < 0.5 < overlap(after, things["spoon"])


def test_a_probe_is_asked_only_of_the_subject():
    assert claims_of(parse("the zorps")) == {("zorp", True): True}
    assert claims_of(parse("the cup left of the zorp")) == {("cup", True): True}
    assert claims_of(parse("a cup with a zorp"))["zorp", False] is True
    assert claims_of(parse("a cup without a zorp"))["zorp", False] is False


def test_a_refuted_word_passes_in_the_users_pictures_alone(model, tuned, coffee, astronaut):
    def checks(scene, text):
        return [each.find(scene, text).trace.checks for each in (model, tuned)]

    before, after = checks(coffee, "the blue cup")
    assert before[-1].probability < 0.5 < after[-1].probability
    for before, after in (checks(coffee, "the green cup"), checks(astronaut, "the blue helmet")):
        assert before == after


def test_scores_of_unseen_photos_are_those_of_a_fit_without_them():
    rng = np.random.default_rng(0)
    inputs, labels = np.column_stack([rng.normal(size=(9, 20)), np.ones(9)]), rng.random((9, 2)) < 0.5
    groups = [[0, 1, 2], [3], [4, 5, 6, 7, 8]]
    weights, unseen = _ridge(inputs, labels, groups)
    # A fit does not change when rows are added whose labels are what it predicts.
    for group in groups:
        completed = labels.astype(float)
        completed[group] = unseen[group]
        assert inputs[group] @ _ridge(inputs, completed, groups)[0] == pytest.approx(unseen[group])
    assert np.square(inputs @ weights - labels).sum() < np.square(unseen - labels).sum()


def test_a_word_that_format_3_left_unchecked_passes_everywhere(model, astronaut, tmp_path):
    replace(model.verifier.weights, folder=shutil.copytree(verifier_folder(DEFAULT), tmp_path / "old")).save()
    card = json.loads((tmp_path / "old" / CARD).read_text())
    del card["shifts"]
    (tmp_path / "old" / CARD).write_text(json.dumps(card | {"format": 3, "unchecked_words": ["green"]}))
    [output] = model.reason(astronaut, [parse("the green helmet")])
    verified = model.verifier_with(VerifierWeights.open(tmp_path / "old")).verify(output)
    assert output.parts.probabilities[:, -1].min() < 0.5 < verified.parts.probabilities[:, -1].min()


def test_a_lost_adapter_is_refused(tuned, tmp_path):
    folder = shutil.copytree(tuned.verifier.weights.folder, tmp_path / "verifier")
    (folder / ADAPTER).unlink()
    with pytest.raises(deixis.DeixisError, match="damaged"):
        VerifierWeights.open(folder)
