"""Small files built to each benchmark's format."""

import json
import pickle

import numpy as np
import pytest

PHOTO = "COCO_train2014_000000000009.jpg"


def ref(ref_id, ann_id, split, *texts, image_id=9):
    sentences = [
        {"sent_id": 10 * ref_id + n, "raw": text, "sent": text.lower().replace("/", ""), "tokens": []}
        for n, text in enumerate(texts)
    ]
    name = PHOTO.replace(".jpg", "_0.jpg")
    return {"ref_id": ref_id, "image_id": image_id, "ann_id": ann_id, "split": split} | {
        "file_name": name,
        "category_id": 1,
        "sentences": sentences,
    }


@pytest.fixture(scope="session")
def documents():
    """By file name. The boxes are the cup, the spoon and the saucer of coffee.jpg, and a crowd."""
    boxes = {1: [171, 17, 239, 289], 2: [324, 66, 101, 261], 3: [76, 68, 404, 322], 4: [0, 0, 50, 50]}
    sentence = {"file_name": PHOTO, "width": 600, "height": 400, "original_id": 9, "tokens_negative": []}
    flickr = {"file_name": "5.jpg", "width": "600", "height": "400", "original_img_id": 5, "dataset_name": "flickr"}
    return {
        "instances.json": {
            "images": [{"id": 9, "file_name": PHOTO, "width": 600, "height": 400}],
            "annotations": [
                {"id": key, "image_id": 9, "category_id": min(key, 2), "bbox": box, "iscrowd": int(key == 4)}
                | {"segmentation": [[1, 2, 3, 4]]}
                for key, box in boxes.items()
            ],
            "categories": [{"id": 1, "name": "cup"}, {"id": 2, "name": "cutlery"}],
        },
        "refs(unc).p": [
            ref(1, 1, "train", "Front/middle cup", "the cup"),
            ref(2, 2, "val", "the spoon"),
            ref(3, 1, "testA", "cup"),
            ref(4, 2, "testB", "spoon"),
        ],
        "refs(google).p": [ref(1, 2, "train", "a spoon"), ref(2, 1, "val", "a cup")],
        "grefs(unc).json": [
            ref(1, [1, 2], "val", "the cup and the spoon"),
            ref(2, [-1], "val", "the dog"),
            ref(3, -1, "val", "the cat"),
            ref(4, 1, "val", "the cup"),
            ref(5, [4], "val", "the crowd"),
        ],
        "val_expressions.json": {
            "70": {"image_id": "9", "expression": "the spoon", "bbox": boxes[2]},
            "71": {"image_id": "9", "expression": "the cup", "bbox": boxes[1]},
        },
        "gt_objects_info.json": {"9": {"file": 3, "idx": 1, "objectsNum": 3, "width": 600, "height": 400}},
        "finetune_refcoco_testA.json": {
            "images": [
                sentence | {"id": 0, "caption": "the cup left of the spoon", "dataset_name": "refcoco"},
                sentence | {"id": 1, "caption": "a spoon", "dataset_name": "refcoco"},
            ],
            "annotations": [
                {"id": 0, "image_id": 0, "category_id": 1, "bbox": boxes[1], "tokens_positive": [[0, 7]]},
                {"id": 1, "image_id": 1, "category_id": 1, "bbox": boxes[2], "tokens_positive": [[0, 7]]},
            ],
            "categories": [{"id": 1, "name": "cup"}],
        },
        "final_flickr_separateGT_val.json": {
            "images": [
                flickr
                | {"id": 0, "caption": "Two dishes by a spoon .", "tokens_positive_eval": [[[0, 10]], [[14, 21]]]}
            ],
            "annotations": [
                {"id": key, "image_id": 0, "category_id": 1, "bbox": boxes[key], "tokens_positive": [span]}
                for key, span in {1: [0, 10], 2: [14, 21], 3: [0, 10]}.items()
            ],
            "categories": [{"id": 1, "name": "object"}],
        },
    }


@pytest.fixture(scope="session")
def save():
    def write(path, content):
        path.parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(content, bytes):
            content = pickle.dumps(content, 2) if path.suffix == ".p" else json.dumps(content).encode()
        path.write_bytes(content)
        return path

    return write


@pytest.fixture
def root(tmp_path, documents, save, photos):
    """Every benchmark, side by side."""
    files = {
        "refcoco": ["instances.json", "refs(unc).p", "refs(google).p"],
        "grefcoco": ["instances.json", "grefs(unc).json"],
        "gqa/refvg": ["val_expressions.json"],
        "gqa/gt_objects": ["gt_objects_info.json"],
        "mdetr": ["finetune_refcoco_testA.json", "final_flickr_separateGT_val.json"],
    }
    for folder, names in files.items():
        for name in names:
            save(tmp_path / folder / name, documents[name])
    for name in (f"images/mscoco/images/train2014/{PHOTO}", "gqa/images/9.jpg", "flickr30k-images/5.jpg"):
        save(tmp_path / name, (photos / "coffee.jpg").read_bytes())
    return tmp_path


@pytest.fixture
def gqa(root):
    """Ref-Reasoning with its objects: the second photo of its file, padded to five."""
    h5py = pytest.importorskip("h5py")
    boxes = np.zeros((2, 5, 4), np.float32)
    boxes[1, :3] = [[171, 17, 409, 305], [324, 66, 424, 326], [76, 68, 479, 389]]
    with h5py.File(root / "gqa/gt_objects/gt_objects_3.h5", "w") as file:
        file["bboxes"], file["features"] = boxes, np.arange(2 * 5 * 6, dtype=np.float32).reshape(2, 5, 6)
    return root / "gqa"
