"""Ref-Reasoning, and precomputed features."""

import pickle

import numpy as np
import pytest

from deixis import DeixisError
from deixis.datasets import read_examples
from deixis.datasets.features import read_features
from deixis.datasets.instances import ground_truth, instances_for_training
from deixis.datasets.sources import read_sources

ARRAYS = {"boxes": [[0, 0, 20, 30], [5, 5, 40, 30]], "features": np.ones((2, 7), np.float16), "size": (40, 30)}


@pytest.mark.parametrize("inside", [".", "refvg"])
def test_expressions(root, inside):
    spoon, _ = read_examples(root / "gqa" / inside, split="val", check=True)
    assert (spoon.id, spoon.text, spoon.image_id) == ("ref-reasoning/val/70", "the spoon", "9")
    assert (spoon.image, spoon.size, spoon.boxes) == (root / "gqa/images/9.jpg", (600, 400), ((324, 66, 425, 327),))
    with pytest.raises(DeixisError, match="has no split 'test'; choose among val"):
        read_examples(root / "gqa", split="test")


def test_rows_need_no_photos_when_features_stand_in(root):
    (root / "gqa/images/9.jpg").unlink()
    assert len(read_examples(root / "gqa", split="val")) == 2
    with pytest.raises(DeixisError, match="photos are missing"):
        read_sources([root / "gqa"], "val")


def test_inclusive_corners_and_widths_give_the_same_boxes_without_the_padding(gqa):
    spoon, cup = rows = read_examples(gqa, split="val")
    assert ground_truth([gqa], rows)["9"].boxes.tolist() == [list(*cup.boxes), list(*spoon.boxes), [76, 68, 480, 390]]


def test_a_coco_photo_of_the_same_id_is_another_photo(root):
    sources = [root / "refcoco", root / "gqa"]
    assert instances_for_training(sources, read_sources(sources, "val")) == {}


@pytest.mark.parametrize("inside", [".", "gt_objects"])
def test_features_are_read_when_asked_for(gqa, inside):
    features = pickle.loads(pickle.dumps(read_features(gqa / inside)))
    boxes, values, size = features["9"]
    assert (list(features), boxes[0].tolist(), size) == (["9"], [171, 17, 410, 306], (600, 400))
    assert np.array_equal(values, np.arange(30, 48).reshape(3, 6))
    (gqa / "gt_objects/gt_objects_3.h5").write_bytes(b"damaged")
    assert "9" in read_features(gqa) and features.get("8") is None
    with pytest.raises(DeixisError, match=r"gt_objects_3\.h5: not a file of"):
        features["9"]


def test_a_folder_of_arrays(tmp_path):
    with pytest.raises(DeixisError, match=r"not a folder of region features.*<image_id>\.npz"):
        read_features(tmp_path)
    np.savez(tmp_path / "a.1.npz", **ARRAYS)
    boxes, values, size = read_features(tmp_path)["a.1"]
    assert (boxes.tolist(), values.shape, values.dtype, size) == (ARRAYS["boxes"], (2, 7), np.float32, (40, 30))
    (tmp_path / "a.1.npz").write_bytes((tmp_path / "a.1.npz").read_bytes()[:100])
    with pytest.raises(DeixisError, match="cannot be used"):
        read_features(tmp_path)["a.1"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"features": np.array([{}, {}])}, "allow_pickle"),
        ({"features": np.ones((3, 7))}, r"give \(n, 4\) and \(n, width\)"),
        ({"features": np.full((2, 7), np.nan)}, "NaN"),
        ({"boxes": [[0, 0, 0.5, 0.5]] * 2}, "no corners in pixels"),
        ({"boxes": [[30, 20, 5, 5]] * 2}, "no corners in pixels"),
        ({"size": (40,)}, "width, height"),
    ],
)
def test_bad_arrays_are_refused(tmp_path, change, cause):
    np.savez(tmp_path / "1.npz", **ARRAYS | change)
    with pytest.raises(DeixisError, match=cause):
        read_features(tmp_path)["1"]
