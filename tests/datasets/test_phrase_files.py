"""COCO-style files of sentences, as MDETR writes them."""

import copy

import pytest

from deixis import DeixisError
from deixis.datasets import read_examples
from deixis.datasets.instances import ground_truth

REFCOCO, FLICKR = "finetune_refcoco_testA.json", "final_flickr_separateGT_val.json"


def test_a_referring_expression_is_its_whole_sentence(root):
    cup, spoon = read_examples(root / "mdetr" / REFCOCO, split="testA", check=True)
    assert (cup.text, cup.boxes, cup.benchmark) == ("the cup left of the spoon", ((171, 17, 410, 306),), "mdetr")
    assert (cup.id, spoon.id) == ("finetune_refcoco_testA/0/1", "finetune_refcoco_testA/1/1")
    assert (cup.image, cup.image_id, cup.dataset) == (spoon.image, "9", "refcoco")


def test_its_targets_are_no_ground_truth(root):
    file = root / "mdetr" / REFCOCO
    rows = read_examples(file)
    assert ground_truth([file], rows) == {}
    assert len(ground_truth([file], rows, root / "refcoco/instances.json")["9"].boxes) == 3
    with pytest.raises(DeixisError, match="only the boxes that its sentences name"):
        ground_truth([file], rows, file)


def test_flickr_has_spans_of_characters_sizes_as_text_and_boxes_as_written(root):
    dishes, spoon = read_examples(root / "mdetr" / FLICKR, check=True)
    assert (dishes.text, dishes.boxes) == ("Two dishes", ((171, 17, 410, 306), (76, 68, 480, 390)))
    assert (spoon.text, spoon.size, spoon.image_id, spoon.split) == ("a spoon", (600, 400), "5", "val")
    assert (dishes.merged, dishes.benchmark) == (True, "flickr30k")
    merged = (root / "mdetr" / FLICKR).rename(root / "mdetr/final_flickr_mergedGT_val.json")
    assert read_examples(merged)[0].benchmark == "merged-flickr30k"


def test_grefcocos_dummy_annotation_means_no_target(root, documents, save):
    document = copy.deepcopy(documents[REFCOCO])
    for each in document["images"]:
        each["dataset_name"] = "grefcoco"
    document["annotations"][1]["image_id"] = 0
    document["annotations"].append({"id": 2, "image_id": 1, "category_id": -1, "bbox": [0] * 4, "empty": True})
    rows = read_examples(save(root / "finetune_grefcoco_val.json", document))
    assert [(len(each.boxes), each.benchmark) for each in rows] == [(2, "grefcoco"), (0, "grefcoco")]


def test_another_file_gives_a_row_for_each_marked_span(root, documents, save):
    document = copy.deepcopy(documents[REFCOCO])
    document["images"][0]["dataset_name"] = "mine"
    document["annotations"][1] |= {"image_id": 0, "tokens_positive": [[16, 25]]}
    del document["images"][1]
    rows = read_examples(save(root / "mine.json", document))
    assert [(each.text, each.boxes[0][0]) for each in rows] == [("the cup", 171), ("the spoon", 324)]
    assert [each.text for each in read_examples(save(root / REFCOCO, document))] == ["the cup left of the spoon"]
