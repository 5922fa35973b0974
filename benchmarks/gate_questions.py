"""Writes the rows that try the gate on relations: questions that reach their target through other objects."""

import argparse
import json
import random
from pathlib import Path

import numpy as np
from PIL import Image
from probes import ANCHOR, HOPS, annotated, composed, cutouts

from deixis.datasets import read_examples
from deixis.datasets.coco import instances_in, read_instances
from deixis.datasets.files import read_json
from deixis.training.data.cases import Layout
from deixis.training.synthetic.box_expressions import ExpressionGenerator

ONE_HOP, SEVERAL_HOPS = "one hop", "several hops"
A_PHOTO = 4  # questions of each kind
ATTEMPTS = 24


class ChainGenerator(ExpressionGenerator):
    """Training's own templates, sorted by the number of objects that they pass through."""

    def chains(self):
        targets = [thing for thing in self.things if len(self._distractors(thing))]
        found = {ONE_HOP: {}, SEVERAL_HOPS: {}}
        for target in self.rng.choices(targets, k=ATTEMPTS) if targets else ():
            if made := self._related(target):
                found[SEVERAL_HOPS if self.hops > 1 else ONE_HOP][made[0]] = self.layout.boxes[target]
        return [(kind, f"the {text}", box) for kind, own in found.items() for text, box in list(own.items())[:A_PHOTO]]

    def _related(self, target, used=None):
        self.hops = 0
        made = super()._related(target, used)
        self.hops = self.hops + 1 if made else 0
        return made


def row(dataset, photo, text, box):
    return {"dataset": dataset, "image": str(photo.resolve()), "text": text, "box": np.round(box, 1).tolist()}


def annotated_photos(data, split):
    """Each photo with its size, its objects' boxes in its own pixels, and their categories."""
    known = read_instances(data / "refcoco/instances.json.gz")
    photos = {each.image: known[each.image_id] for each in read_examples(data / f"refcoco/{split}.jsonl")}
    for path in sorted(data.glob("coco/*.json")) if split == "val" else ():  # the study trains on none of these
        known = instances_in(document := read_json(path), path)
        photos |= {path.parent / image["file_name"]: known[str(image["id"])] for image in document["images"]}
    for photo, own in photos.items():
        with Image.open(photo) as image:
            size = image.size
        yield photo, size, (own.boxes / np.tile(own.size, 2)).clip(0, 1) * np.tile(size, 2), own.categories


def questions(data, split, out):
    rng, pictures = random.Random(0), []
    for photo, size, boxes, names in annotated_photos(data, split):
        frame = np.tile(size, 2)
        for kind, text, box in ChainGenerator(Layout(None, boxes / frame, names), rng).chains():
            yield row(kind, photo, text, box * frame)
        pictures += [annotated(photo, boxes, names, size)] if split == "val" else []
    pictures += composed(cutouts(data / "coco/train.json"), out / "composed", 90) if split == "val" else []
    for picture in pictures:
        for probe in picture.probes:
            if probe.kind == HOPS or (probe.kind == ANCHOR and not picture.is_composed):
                kind = "composed probes" if picture.is_composed else "real probes"
                yield row(
                    f"{kind}, {SEVERAL_HOPS if probe.kind == HOPS else ONE_HOP}", picture.path, probe.text, probe.box
                )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with refcoco/ and coco/")
    parser.add_argument("out", type=Path, help="the folder for train.jsonl and val.jsonl")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    for split in ("train", "val"):
        lines = (json.dumps(each) + "\n" for each in questions(options.data, split, options.out))
        (options.out / f"{split}.jsonl").write_text("".join(lines), encoding="utf-8")


if __name__ == "__main__":
    main()
