"""Finding every object: COCO's 80 plain class names through `deixis.label`, beside the backbone in transformers.

At high quality also a 12-megapixel sheet of photos, and drone photos.
"""

import argparse
import contextlib
import io
import json
import shutil
import tempfile
from pathlib import Path

import numpy as np
from common import print_table, setting
from PIL import Image, ImageOps
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import deixis
from deixis.boxes import area, centred_to_corners, iou, nms
from deixis.datasets.coco import read_instances
from deixis.encoders.owlvit.spec import REPOSITORY, REVISION
from deixis.progress import track
from deixis.vision.scene_cache import StoredScene

# `make recogniser-weights` leaves these out, so they show what holds for nouns that training never saw.
HELD_OUT = ("zebra", "elephant", "cow", "bus", "train", "pizza", "donut", "banana", "laptop", "couch", "bottle", "vase")
CELL, COLUMNS, ROWS = (640, 480), 6, 6


def labels(model, folder, truth, min_confidence):
    """As COCO's results."""
    with tempfile.TemporaryDirectory() as scratch:
        (photos := Path(scratch, "photos")).mkdir()
        for image in truth["images"]:
            shutil.copy(folder / image["file_name"], photos)
        names, out = [each["name"] for each in truth["categories"]], Path(scratch, "labels.json")
        deixis.label(photos, names, format="coco", out=out, min_confidence=min_confidence, model=model)
        found = json.loads(out.read_bytes())
    ids = {Path(each["file_name"]).name: each["id"] for each in truth["images"]}
    images = {each["id"]: ids[each["file_name"]] for each in found["images"]}
    classes = {ours["id"]: theirs["id"] for ours, theirs in zip(found["categories"], truth["categories"], strict=True)}
    return [
        {
            "image_id": images[x["image_id"]],
            "category_id": classes[x["category_id"]],
            "bbox": x["bbox"],
            "score": x["score"],
        }
        for x in found["annotations"]
    ]


def backbone_outputs(folder, truth):
    """For each photo, the logits (boxes, classes) and the boxes as centre and size, in float32 at 768 px."""
    import torch
    from transformers import OwlViTForObjectDetection, OwlViTProcessor

    model = OwlViTForObjectDetection.from_pretrained(REPOSITORY, revision=REVISION).eval()
    processor = OwlViTProcessor.from_pretrained(REPOSITORY, revision=REVISION)
    prompts = [f"a photo of a {each['name']}" for each in truth["categories"]]
    with torch.no_grad():
        text = model.owlvit.text_model(**processor.tokenizer(prompts, return_tensors="pt", padding=True))
        queries = model.owlvit.text_projection(text.pooler_output)
        for image in track(truth["images"], "The backbone"):
            photo = Image.open(folder / image["file_name"]).convert("RGB")
            grid = model.image_embedder(processor(images=photo, return_tensors="pt")["pixel_values"])[0]
            tokens = grid.flatten(1, 2)
            yield (
                model.class_predictor(tokens, queries[None])[0][0].numpy(),
                model.box_predictor(tokens, grid)[0].numpy(),
            )


def backbone_results(folder, truth):
    for image, (logits, centred) in zip(truth["images"], backbone_outputs(folder, truth), strict=True):
        boxes = centred_to_corners(centred) * ([image["width"], image["height"]] * 2)
        for category, scores in zip(truth["categories"], logits.T, strict=True):
            likely = np.flatnonzero(scores > -4.6)
            for index in likely[nms(boxes[likely], scores[likely], 0.6)]:
                box = [*boxes[index, :2].tolist(), *(boxes[index, 2:] - boxes[index, :2]).tolist()]
                yield {
                    "image_id": image["id"],
                    "category_id": category["id"],
                    "bbox": box,
                    "score": float(scores[index]),
                }


def evaluated(truth, results, names=None):
    with contextlib.redirect_stdout(io.StringIO()):
        known = COCO()
        known.dataset = truth | {"info": {}}
        known.createIndex()
        evaluation = COCOeval(known, known.loadRes([dict(each) for each in results]), "bbox")
        evaluation.params.catIds = known.getCatIds(catNms=names or [])
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
    return evaluation


def f1_and_precision(evaluation, at_best_threshold):
    """At IoU 0.5, over all boxes."""
    parts = [each for each in evaluation.evalImgs if each and each["aRng"] == evaluation.params.areaRng[0]]
    scores = np.concatenate([each["dtScores"] for each in parts])
    is_right, is_ignored = (np.concatenate([each[key][0] for each in parts]) > 0 for key in ("dtMatches", "dtIgnore"))
    right = np.cumsum(is_right[~is_ignored][np.argsort(-scores[~is_ignored])])
    given, objects = np.arange(1, len(right) + 1), sum(np.equal(each["gtIgnore"], 0).sum() for each in parts)
    f1 = 2 * right / (given + objects)
    at = f1.argmax() if at_best_threshold else -1
    return float(100 * f1[at]), float(100 * right[at] / given[at])


def is_found(model, scene, names, boxes):
    answers = dict(zip(set(names), model.find_each(scene, set(names), limit=None), strict=True))
    found = {name: np.array([each.xyxy for each in answer.matches]).reshape(-1, 4) for name, answer in answers.items()}
    return np.array([iou(box[None], found[name]).max(initial=0) > 0.5 for name, box in zip(names, boxes, strict=True)])


def large_photos(model, data, truth):
    known, sheet = read_instances(data / "coco/val.json"), Image.new("RGB", (CELL[0] * COLUMNS, CELL[1] * ROWS + 250))
    reached, names, boxes = [], [], []
    landscapes = [each for each in truth["images"] if each["height"] <= CELL[1]][: COLUMNS * ROWS]
    for image in truth["images"]:
        own, path = known[str(image["id"])], data / "coco" / image["file_name"]
        scene = StoredScene(model.eye, path)()
        reached.extend(iou(own.boxes[area(own.boxes) < 32**2], scene.xyxy).max(axis=1) > 0.5)
        if image in landscapes:
            corner = np.multiply(divmod(landscapes.index(image), COLUMNS)[::-1], CELL)
            sheet.paste(ImageOps.exif_transpose(Image.open(path)), tuple(corner))
            counts = is_found(model, scene, own.categories, own.boxes) & (np.sqrt(area(own.boxes)) >= 64)
            names.extend(np.array(own.categories)[counts].tolist())
            boxes.extend(own.boxes[counts] + np.tile(corner, 2))
    in_sheet, cars = is_found(model, model.see(sheet), names, boxes), []
    aerial = read_instances(data / "aerial/instances.json")
    for image in json.loads((data / "aerial/instances.json").read_bytes())["images"]:
        own = aerial[str(image["id"])]
        true = own.boxes[np.equal(own.categories, "car")]
        cars += [
            *is_found(model, StoredScene(model.eye, data / "aerial" / image["file_name"])(), ["car"] * len(true), true)
        ]
    rows = {
        "COCO's small objects that a region reaches": reached,
        "objects of 64 px or more that are found alone, and in the sheet too": in_sheet,
        "cars in drone photos": cars,
    }
    print_table("Small things", ["", "n", "%"], [[name, len(x), 100 * float(np.mean(x))] for name, x in rows.items()])


def main():
    data = setting(argparse.ArgumentParser(description=__doc__))
    folder = data.options.data / "coco"
    truth, rows = json.loads((folder / "val.json").read_bytes()), []
    ours, theirs = (
        [labels(data.model, folder, truth, floor) for floor in (0.01, None)],
        [*backbone_results(folder, truth)],
    )
    for title, names in (("all 80", None), ("12 held out", HELD_OUT)):
        for name, every, default in (("deixis", *ours), ("backbone", theirs, theirs)):
            scores = (100 * evaluated(truth, every, names).stats[[0, 1, 3, 4, 5]]).tolist()
            rows.append([title, name, *scores, *f1_and_precision(evaluated(truth, default, names), default is theirs)])
    print_table("COCO val", ["classes", "", "AP", "AP50", "small", "medium", "large", "F1", "precision"], rows)
    if data.model.eye.tiled:
        large_photos(data.model, data.options.data, truth)


if __name__ == "__main__":
    main()
