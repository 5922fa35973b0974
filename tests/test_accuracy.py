"""The shipped weights on val. Each floor lies within three points of what its rows score."""

import numpy as np
import pytest

import deixis
from deixis.datasets import read_examples
from deixis.evaluation.outcomes import run_examples
from deixis.evaluation.scores import grouped

# For each quality, how many of the first rows of RefCOCO's file and of Flickr30k it answers. None is all.
ROWS = {"fast": (None, 1000), "standard": (600, 250)}
FLOORS = {
    "fast": {"refcoco": 76, "refcoco+": 61, "refcocog": 73, "flickr30k": 75},
    "standard": {"refcoco": 78, "flickr30k": 79},
}


@pytest.fixture(scope="module")
def outcomes(data):
    """By quality, then by dataset."""
    sources = read_examples(data / "refcoco/val.jsonl"), read_examples(data / "flickr30k-entities", split="val")

    def run(quality):
        rows = [row for source, count in zip(sources, ROWS[quality], strict=True) for row in source[:count]]
        return grouped(run_examples(deixis.load(quality=quality), rows), lambda each: [each.example.dataset])

    return {quality: run(quality) for quality in ROWS}


@pytest.mark.parametrize(("quality", "dataset"), [(quality, name) for quality in FLOORS for name in FLOORS[quality]])
def test_accuracy_stays_above_its_floor(outcomes, quality, dataset):
    percent = 100 * np.mean([each.is_right for each in outcomes[quality][dataset]])
    print(f"{quality}, {dataset}: {percent:.1f}")  # shown by `pytest -s`
    assert percent >= FLOORS[quality][dataset]


def test_sure_boxes_are_right_as_often_as_they_claim_and_more_often_than_unsure_ones(outcomes):
    chosen = [each for each in outcomes["standard"]["refcoco"] if each.chosen]
    confidence, right = np.transpose([(each.chosen.confidence, each.is_right) for each in chosen])
    sure, unsure = confidence > 0.75, confidence < 0.4
    assert min(sure.sum(), unsure.sum()) > 50
    assert right[sure].mean() > max(confidence[sure].mean() - 0.05, right[unsure].mean() + 0.2)
