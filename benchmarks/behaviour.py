"""Order, size, sides, anchors, chains, negation and binding, with true boxes given and with detected ones."""

import argparse
from collections import defaultdict
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from unittest.mock import patch

import numpy as np
from common import print_table, setting
from description_cases import captioned_photos
from PIL import Image, ImageOps
from probes import annotated, captioned, composed, cutouts

from deixis.boxes import iou
from deixis.datasets.coco import instances_in
from deixis.datasets.files import read_json
from deixis.evaluation.expression_types import kinds
from deixis.evaluation.outcomes import run_examples
from deixis.evaluation.scores import share, share_of
from deixis.grounding.stages import run_stages
from deixis.language.plurals import plural_of
from deixis.progress import track
from deixis.reasoning import Reasoner
from deixis.storage import cache_folder
from deixis.vision.box_sources import KnownBoxes
from deixis.vision.scene_cache import StoredScene

SETTINGS = ("true boxes of the named kinds", "true boxes of all objects", "detected")
FOLDER = cache_folder() / "probes"


@cache
def size_of(photo):
    with Image.open(photo) as image:
        return image.size


def pictures_of(data):
    for split in ("val", "train"):  # no part of deixis was trained on either
        path = data.options.data / f"coco/{split}.json"
        known = instances_in(document := read_json(path), path)
        for image in document["images"]:
            own = known[str(image["id"])]
            yield annotated(path.parent / image["file_name"], own.boxes, own.categories, own.size)
    yield from captioned(captioned_photos(data.options.data).values(), size_of)
    yield from composed(cutouts(data.options.data / "coco/train.json"), FOLDER, 60)


def mirror_image(picture):
    path, width = FOLDER / f"mirrored-{picture.path.stem}.png", size_of(picture.path)[0]
    if not path.exists():
        ImageOps.mirror(Image.open(picture.path)).save(path, compress_level=1)
    boxes = picture.boxes[:, [2, 1, 0, 3]] * (-1, 1, -1, 1) + (width, 0, width, 0)
    probes = [each._replace(box=each.mirrored) for each in picture.probes if each.mirrored is not None]
    return picture._replace(path=path, boxes=boxes, probes=probes)


def hits(model, picture, boxes):
    """By text: whether the default answer is the right box. "Not there" is wrong."""
    known = KnownBoxes("truth", {picture.path: (picture.boxes, size_of(picture.path))})
    scene, right = StoredScene(model.eye, picture.path, None if boxes == "detected" else known)(), {}
    for probe in picture.probes:
        shown = scene
        if boxes == "true boxes of the named kinds":
            named = picture.boxes[[name in probe.text or plural_of(name) in probe.text for name in picture.names]]
            shown = replace(scene, regions=scene.regions.where(iou(scene.xyxy, named).max(axis=1) > 0.99))
        answer = model.find(shown, probe.text)
        right[probe.text] = bool(answer) and iou(np.array([answer.best.xyxy]), probe.box[None])[0, 0] > 0.5
    return right


def without_steps(run, batch, order):
    """The finder's stages as a network without steps runs them."""
    return run_stages(lambda stage, state: run(stage, state) | {"step_ends": state["step_ends"][:, :0]}, batch, order)


def gain_from_steps(data):
    """Each part is switched off at inference only. Nothing is trained again without it."""
    outcomes = run_examples(data.model, data.refcoco)
    rows = [each.example for each in outcomes if each.expression and "another object" in kinds(each.expression)]
    no_steps = patch("deixis.grounding.inference.run_stages", without_steps)
    no_solver = patch.object(Reasoner, "solve", lambda _, scene, expressions: [None] * len(expressions))
    settings = {"nothing": [], "steps": [no_steps], "solver": [no_solver], "steps and solver": [no_steps, no_solver]}
    for name, patches in settings.items():
        with ExitStack() as stack:
            for each in patches:
                stack.enter_context(each)
            yield name, len(rows), share_of(run_examples(data.model, rows), lambda each: each.is_right)


def main():
    data = setting(argparse.ArgumentParser(description=__doc__))
    FOLDER.mkdir(parents=True, exist_ok=True)
    results = defaultdict(lambda: [[] for _ in SETTINGS])
    for picture in track([each for each in pictures_of(data) if each.probes], "Answering"):
        has_sides = any(each.mirrored is not None for each in picture.probes)
        for column, boxes in enumerate(SETTINGS):
            right = hits(data.model, picture, boxes)
            mirrored = hits(data.model, mirror_image(picture), boxes) if has_sides else {}
            for probe in picture.probes:
                is_right = right[probe.text] and mirrored.get(probe.text, True)
                results[probe.kind, "composed" if picture.is_composed else "real"][column].append(
                    (is_right, picture.path)
                )
    rows = [
        [*key, len(columns[0]), *(share(*zip(*column, strict=True)) for column in columns)]
        for key, columns in sorted(results.items())
    ]
    print_table("Probes, % right", ["probe", "pictures", "n", *SETTINGS], rows)
    print_table("Val's phrases that name another object", ["switched off", "n", "% right"], [*gain_from_steps(data)])


if __name__ == "__main__":
    main()
