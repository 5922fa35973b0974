"""The chunker's training command and the parser's scores, on data written here."""

import hashlib
import json
import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

from deixis.errors import DeixisError
from deixis.language.tagger import Tagger
from deixis.training.chunker import mine_nouns, read_segmented_captions, train_chunker

parses = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "parses.py")))

CAPTIONS = """\
[/EN#1/people A man] in [/EN#2/clothing a red t-shirt] holds [/EN#3/other a cup] .
[/EN#1/people A tall woman] sitting on [/EN#4/other a bench] .
"""


@pytest.fixture
def expressions(tmp_path):
    path = tmp_path / "rows.jsonl"
    texts = ["left zebra", "kite on the right", "the red", "man holding cup"]
    path.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    return path


def test_only_nouns_are_mined(expressions):
    assert mine_nouns(expressions) == ["kite", "zebra"]


def test_training_learns_its_captions_and_repeats_exactly(tmp_path, expressions):
    (tmp_path / "Sentences").mkdir()
    (tmp_path / "Sentences" / "1.txt").write_text(CAPTIONS * 30)
    (tmp_path / "train.txt").write_text("1\n")
    first, second = tmp_path / "first.crfsuite", tmp_path / "second.crfsuite"
    train_chunker(tmp_path, expressions, first)
    train_chunker(tmp_path, expressions, second)
    assert first.read_bytes() == second.read_bytes()
    assert parses.chunk_f1(Tagger(first), read_segmented_captions(tmp_path, "train")) == 1


def test_missing_weights_are_named(tmp_path):
    with pytest.raises(DeixisError, match=r"gone\.crfsuite"):
        Tagger(tmp_path / "gone.crfsuite")


def test_scores_count_subjects_and_triples():
    right = parses.LabelledParse("a woman ' s hat on a table", "made up", 4, ((4, 3, 1), (4, 5, 7)))
    wrong = parses.LabelledParse("cat under table", "made up", 2, ((2, 1, 0),))
    assert parses.score_parses([right, wrong]) == (2, 1 / 2, 2 / 3, 2 / 3, 1 / 2)


def test_labels_are_joined_only_with_their_own_text(tmp_path, expressions):
    labels = tmp_path / "labels.jsonl"
    digest = hashlib.sha256(b"man holding cup").hexdigest()[:12]
    label = {"row": 3, "dataset": "made up", "sha256": digest, "subject": 0, "triples": [[0, 1, 2]]}
    labels.write_text(json.dumps(label))
    assert parses.read_labelled_parses(labels, expressions) == [("man holding cup", "made up", 0, ((0, 1, 2),))]
    labels.write_text(json.dumps(label | {"row": 2}))
    with pytest.raises(DeixisError, match="row 2"):
        parses.read_labelled_parses(labels, expressions)
