"""Which rows training learns from."""

import random
from types import SimpleNamespace

import pytest

from deixis import DeixisError
from deixis.datasets import Example
from deixis.training.data.splits import split_examples
from deixis.vision.scene_cache import stored_scenes

TRAIN = [None, "train", "Training", "train2017", "TRAIN_1", "trainval", "train set", "\uff54rain"]
VAL = ["val", "Valid", "validation", "dev", "eval", "Evaluation", "val2017", "val.", "minival", "val_unseen", "dev-1"]
TEST = ["test", "testA", "test-dev2017", "holdout", "Hold-out", "held_out", "heldback"]


def row(photo, split=None):
    return Example(id="", image=photo, text="a cup", boxes=(), dataset="d", image_id="", split=split, origin="line 2")


def splits_of(splits, photos):
    photo = photos / "coffee.jpg"
    sides = split_examples([row(photo, split) for split in splits], [], {photo: SimpleNamespace(content="a")}, 0.2)
    return [[each.split for each in side] for side in sides]


def test_only_train_rows_are_learned_from(photos):
    assert splits_of(TRAIN + VAL + TEST, photos) == [TRAIN, VAL]


@pytest.mark.parametrize("split", ["trian", "train-dev", "not train", "fold 2", "0", "?", "验证", "values"])
def test_an_unknown_split_is_named(photos, split):
    with pytest.raises(DeixisError) as refusal:
        splits_of(["train", split, "other"], photos)
    assert str(refusal.value).startswith(f"d, line 2: the split {split!r} is unknown, as is 'other'; write train")


def test_identical_files_stay_on_one_side_whatever_their_names(model, tmp_path):
    rng = random.Random(0)
    files = [tmp_path / f"{number}.{rng.choice(['jpg', 'JPEG', 'png'])}" for number in range(60)]
    for file in files:
        file.write_bytes(bytes([rng.randrange(15)]))
    (link := tmp_path / "link.jpg").symlink_to(files[0])
    scenes = stored_scenes(model.eye, [*files, link])
    for share in (0.1, 0.2, 0.5, 0.9):
        train, val = split_examples([row(photo) for photo in scenes], [], scenes, share)
        assert train and val and len(train) + len(val) == 61
        assert not {each.image.read_bytes() for each in train} & {each.image.read_bytes() for each in val}
