"""Masks on COCO val photos, beside SAM 2 at 1,024 pixels and OWL-ViT in transformers.

python benchmarks/masks.py ../shared/data [--photos N] [--threads N]
"""

import argparse
import contextlib
import io
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from common import print_table, processor
from PIL import Image
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import deixis
from deixis.boxes import iou
from deixis.masks.rle import coco_rle
from deixis.segmentation.segmenter import Segmenter

DETECTIONS = 20  # the best of each photo, for both sides
SMALL = 32**2  # pixels, as COCO has it
PEAK_MEMORY = """
import resource, sys, deixis, json
model = deixis.load()
boxes = [(x, y, x + 3000, y + 2000) for x in range(0, 5000, 500) for y in range(0, 3500, 350)]
answer = model.find(model.see(sys.argv[1], boxes=boxes), "a thing", limit=None, min_confidence=0, masks=True)
assert len(answer.matches) == 100 and answer.best.mask.any() and json.dumps(answer.to_dict())
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
"""


def true_objects(coco, image):
    objects = [each for each in coco.imgToAnns[image["id"]] if not each["iscrowd"]]
    return objects, [[x, y, x + width, y + height] for x, y, width, height in (each["bbox"] for each in objects)]


def by_peers(peers, path, boxes):
    found = peers.detect(path, DETECTIONS)
    masks, seconds = peers.segment(path, boxes + [box for _, _, box in found])
    return {"found": found, "masks": masks, "seconds": seconds}


def by_deixis(model, path, boxes, names):
    """In the peers' form. The first mask's seconds are those of the largest box, so they include encoding."""
    masks, seconds = {}, []
    start = time.perf_counter()
    segmenter = Segmenter.reading(model.mask_model, path)
    for row in sorted(range(len(boxes)), key=lambda row: -max(np.subtract(boxes[row][2:], boxes[row][:2]))):
        masks[row] = segmenter.mask(boxes[row], is_exact=True)
        masks[row].to_array()
        seconds.append(time.perf_counter() - start)
        start = time.perf_counter()
    answers = model.find_each(path, names, limit=DETECTIONS, min_confidence=0)
    matches = (
        (class_id, each.confidence, each.xyxy) for class_id, answer in enumerate(answers) for each in answer.matches
    )
    found = sorted(matches, key=lambda each: -each[1])[:DETECTIONS]
    masks = [*map(masks.get, range(len(boxes))), *(segmenter.mask(box, is_exact=False) for _, _, box in found)]
    return {"found": found, "masks": [*map(coco_rle, masks)], "seconds": seconds}


def average_precision(coco, images, rows, kind):
    with contextlib.redirect_stdout(io.StringIO()):
        evaluation = COCOeval(coco, coco.loadRes(rows), kind)
        evaluation.params.imgIds = [image["id"] for image in images]
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
    return 100 * float(evaluation.stats[0])


def scores(coco, images, results):
    categories, rows, each_of = list(coco.cats), defaultdict(list), defaultdict(list)
    for image, result in zip(images, results, strict=True):
        objects, boxes = true_objects(coco, image)
        for thing, mask in zip(objects, result["masks"], strict=False):
            each_of["all"].append(overlap := 100 * coco_mask.iou([mask], [coco.annToRLE(thing)], [0])[0, 0])
            each_of["small"] += [overlap] * (thing["area"] < SMALL)
        each_of["first"] += result["seconds"][:1]
        each_of["further"] += result["seconds"][1:]
        for (class_id, score, box), mask in zip(result["found"], result["masks"][len(objects) :], strict=True):
            row = {"image_id": image["id"], "category_id": categories[class_id], "score": score}
            x, y, width, height = own = coco_mask.toBbox(mask).tolist()
            rows["mask"].append(row | {"segmentation": mask})
            rows["box"].append(row | {"bbox": [*box[:2], box[2] - box[0], box[3] - box[1]]})
            rows["own box"].append(row | {"bbox": own})
            truths = [b for b, thing in zip(boxes, objects, strict=True) if thing["category_id"] == row["category_id"]]
            overlaps = iou(np.array([box, [x, y, x + width, y + height]]), np.reshape(truths, (-1, 4)))
            if overlaps.size and overlaps.max() >= 0.5:
                each_of["box"].append(100 * overlaps[0].max())
                each_of["own box"].append(100 * overlaps[1].max())
    mean = {name: float(np.mean(values)) for name, values in each_of.items()}
    return {
        f"mean IoU, {len(each_of['all'])} true boxes": mean["all"],
        f"the {len(each_of['small'])} small ones": mean["small"],
        "first mask, ms": 1000 * mean["first"],
        "further mask, ms": 1000 * mean["further"],
        "mask AP from class names": average_precision(coco, images, rows["mask"], "segm"),
        "AP of the found boxes": average_precision(coco, images, rows["box"], "bbox"),
        "AP of the masks' own boxes": average_precision(coco, images, rows["own box"], "bbox"),
        "mean IoU of the found boxes that are right": mean["box"],
        "the same, of the masks' own boxes": mean["own box"],
    }


def peak_mib(photo):
    with tempfile.TemporaryDirectory() as folder:
        Image.open(photo).convert("RGB").resize((8660, 5774)).save(large := Path(folder, "large.jpg"))
        return float(subprocess.check_output([sys.executable, "-c", PEAK_MEMORY, large]))


def main():
    from mask_peers import Peers

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with coco/")
    parser.add_argument("--photos", type=int, help="only the first so many")
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()
    with contextlib.redirect_stdout(io.StringIO()):
        coco = COCO(options.data / "coco/val.json")
    images, names = coco.dataset["images"][: options.photos], [each["name"] for each in coco.cats.values()]
    work = [(options.data / "coco" / image["file_name"], true_objects(coco, image)[1]) for image in images]
    memory = peak_mib(work[0][0])  # first, since a process inherits its parent's peak

    model, peers = deixis.load(threads=options.threads), Peers(names, options.threads)
    model.segment(work[0][0], [[0, 0, 200, 200]])  # loads the mask model
    ours = scores(coco, images, [by_deixis(model, *each, names) for each in work])
    theirs = scores(coco, images, [by_peers(peers, *each) for each in work])
    title = f"{len(images)} photos of coco/val.json; {processor()}, threads: {options.threads}"
    print_table(title, ["", "deixis", "transformers"], ([name, ours[name], theirs[name]] for name in ours))
    print(f"\nPeak memory for 100 masks at 50 megapixels: {memory:.0f} MiB")


if __name__ == "__main__":
    main()
