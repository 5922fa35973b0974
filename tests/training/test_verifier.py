"""The verifier's training, on a few statements about the test photos."""

import random
import re

import numpy as np
import pytest

import deixis
from deixis.datasets import Example
from deixis.datasets.coco import AnnotatedPhoto
from deixis.encoders.colours import NAMES
from deixis.runtime import Runtime
from deixis.training.verification.colour_head import coloured_regions, train_colour_head
from deixis.training.verification.run import VerifierRun
from deixis.training.verification.statements import CaptionedThings
from deixis.verification.weights import VerifierWeights


@pytest.fixture(scope="module")
def rows(photos, things):
    def row(name, text, box, size, caption=None):
        span, category = (0, len(text.split())), "people" if caption else "cup"
        known = {"image": photos / f"{name}.jpg", "image_id": name, "size": size, "dataset": "test"}
        return Example(id=text, text=text, boxes=(box,), caption=caption, span=span, category=category, **known)

    return [
        row("astronaut", "A woman", things["woman"], (512, 512), "A woman in an orange suit is smiling"),
        row("camera", "A man", (3, 60, 320, 510), (512, 512), "A man in a black coat is standing"),
        row("coffee", "the red cup", things["cup"], (600, 400)),
    ]


def test_a_statement_is_false_only_of_another(rows):
    captioned = CaptionedThings(rows, random.Random(0))
    statements = {(each.photo.stem, each.part.text, each.is_true) for each in captioned.statements(captioned.true)}
    for own, other, text in [("astronaut", "camera", "wearing an orange suit"), ("camera", "astronaut", "a man")]:
        assert {(own, text, True), (other, text, False)} <= statements
    assert not any((photo, text, not is_true) in statements for photo, text, is_true in statements)


def test_the_colour_head_learns_the_colours_that_rows_name(model, rows, tmp_path):
    features, names = coloured_regions(rows, {row.image: lambda row=row: model.see(row.image) for row in rows})
    assert {NAMES[index] for index in names.argmax(1)} == {"orange", "black", "red"}
    train_colour_head(features.repeat(100, 1), names.repeat(100, 1), tmp_path / "colours.onnx")
    [ratios] = Runtime(1).open(tmp_path / "colours.onnx").run(None, {"regions": features.numpy()})
    assert ratios.argmax(axis=1).tolist() == names.argmax(1).tolist()


def test_a_run_writes_a_verifier_that_tells_its_own_statements_apart(model, rows, things, tmp_path, monkeypatch):
    monkeypatch.setattr(VerifierRun, "tables", lambda *_: model.verifier.weights.tables)  # they take a minute
    boxes = np.array([things["cup"], things["spoon"], (0, 0, 1, 1)], float)
    annotations = {"coffee": AnnotatedPhoto((600, 400), boxes[:2], ("cup", "spoon"))}
    annotations["other"] = AnnotatedPhoto((9, 9), boxes[2:], ("dog",))
    VerifierRun(model, annotations, re.compile("smiling"), seed=0).train(rows * 3, rows, tmp_path)

    verifier, fast = model.verifier_with(VerifierWeights.open(tmp_path)), deixis.load(quality="fast", threads=1)
    scene, texts = model.see(rows[2].image), map(deixis.language.parse, ["a cup", "a dog"])
    there, absent = map(verifier.verify, fast.reason(scene, list(texts)))
    assert there.present > absent.present + 1 and np.exp(there.which).sum() == pytest.approx(1, abs=1e-4)
