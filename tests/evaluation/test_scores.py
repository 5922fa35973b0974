"""Box arithmetic, scores and calibration."""

import numpy as np
import pytest
from PIL import Image

from deixis.boxes import generalised_iou, iou, mirrored, nms
from deixis.encoders.colours import NAMES, histograms, name_shares
from deixis.evaluation.scores import set_f1, share
from deixis.grounding.calibration import sigmoid
from deixis.training.calibrating import fit_logistic


@pytest.mark.parametrize("seed", range(10))
def test_suppression_keeps_distinct_boxes_that_cover_the_rest(seed):
    rng = np.random.default_rng(seed)
    corners, scores = rng.uniform(0, 0.5, (40, 2)), rng.random(40)
    boxes = np.hstack([corners, corners + rng.uniform(0.2, 0.5, (40, 2))])
    kept, overlap = nms(boxes, scores, 0.5), iou(boxes, boxes)
    assert kept[0] == scores.argmax()
    assert np.triu(overlap[np.ix_(kept, kept)], 1).max() <= 0.5 < overlap[:, kept].max(axis=1).min()
    assert iou(mirrored(boxes), mirrored(boxes)) == pytest.approx(overlap)
    assert (generalised_iou(boxes, boxes) <= overlap + 1e-6).all()


def test_overlaps_of_known_boxes():
    first, second = np.array([[0, 0, 2, 2.0]]), np.array([[1, 1, 3, 3.0]])
    assert iou(first, second)[0, 0] == pytest.approx(1 / 7)
    assert generalised_iou(first, second)[0, 0] == pytest.approx(1 / 7 - 2 / 9)


def test_set_f1_counts_misses_and_doubles():
    one, two, none = [0, 0, 10, 10], [20, 0, 30, 10], np.zeros((0, 4))
    assert set_f1(np.array([two, one]), np.array([one, two])) == 1
    assert set_f1(np.array([one, one]), np.array([one])) == set_f1(np.array([one]), np.array([one, two])) == 2 / 3
    assert (set_f1(none, none), set_f1(np.array([one]), none), set_f1(none, np.array([one]))) == (1, 0, 0)


def test_an_interval_widens_when_rows_share_photos():
    hits = [True] * 100 + [False] * 100
    apart, together = share(hits, range(200)), share(hits, np.arange(200) // 20)
    assert apart.percent == together.percent == 50
    assert together.low < 30 < 40 < apart.low < 45


def test_platt_scaling_recovers_a_known_line():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 4, 20_000)
    assert fit_logistic(logits, rng.random(20_000) < sigmoid(0.5 * logits - 1)) == pytest.approx((0.5, -1), abs=0.05)


@pytest.mark.parametrize(
    "name", ["black", "white", "grey", "red", "orange", "yellow", "green", "blue", "purple", "pink"]
)
def test_plain_colours_get_their_names(name):
    picture = Image.new("RGB", (64, 64), "saddlebrown")
    picture.paste(name, (0, 0, 32, 64))
    shares = name_shares(histograms(picture, np.array([[0, 0, 0.5, 1], [0.5, 0, 1, 1]])))
    assert [NAMES[index] for index in shares.argmax(axis=1)] == [name, "brown"]
