"""Clips composed from COCO's val photos: a cut-out thing and a look-alike of its class move over another photo."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageEnhance
from pycocotools import mask as coco_masks

SIZE, FRAMES = (854, 480), 60
KINDS = ("crossing", "occluder", "leaving", "cut")
WALL = (300, 0, 560, 480)


@dataclass(frozen=True)
class Clip:
    kind: str
    frames: list[Image.Image]
    boxes: np.ndarray
    """(frames, 4): the part of the thing that is in the frame."""
    shown: np.ndarray
    """The share of the thing that can be seen in each frame."""


def composed_clips(coco: Path, count: int, seed: int) -> Iterator[Clip]:
    """The kinds take turns. The look-alike stays in view while the thing is gone."""
    content, random = json.loads((coco / "val.json").read_text()), np.random.default_rng(seed)
    photos = {each["id"]: coco / each["file_name"] for each in content["images"]}
    things, classes_in = defaultdict(list), defaultdict(set)
    for each in content["annotations"]:
        classes_in[each["image_id"]].add(each["category_id"])
        *_, width, height = each["bbox"]
        is_whole = each["area"] > 0.4 * width * height and 0.3 < width / height < 2.5
        if is_whole and each["area"] > 6000 and not each["iscrowd"]:
            things[each["category_id"]].append(each)
    classes = random.permutation([each for each in things if len(things[each]) > 1])
    for number in range(count):
        kind, category = KINDS[number % len(KINDS)], classes[number % len(classes)]
        pair = [_cutout(photos[each["image_id"]], each) for each in random.choice(things[category], 2, replace=False)]
        without = [path for key, path in photos.items() if category not in classes_in[key]]
        grounds = [Image.open(each).convert("RGB").resize((914, 514)) for each in random.choice(without, 2, False)]
        yield Clip(kind, *_play(kind, *pair, *grounds))


def _cutout(photo: Path, annotation: dict) -> Image.Image:
    image, outline = Image.open(photo).convert("RGBA"), annotation["segmentation"]
    if isinstance(outline, list):
        outline = coco_masks.merge(coco_masks.frPyObjects(outline, image.height, image.width))
    image.putalpha(Image.fromarray(255 * coco_masks.decode(outline)))
    image = image.crop(image.getbbox())
    return image.resize(tuple(np.rint(np.multiply(image.size, 170 / max(image.size))).astype(int)))


def _paths(kind: str, time: float) -> tuple[tuple[float, float], tuple[float, float]]:
    """The centres of the thing and of its look-alike, at a time from 0 to 1."""
    if kind == "crossing":
        return (140 + 570 * time, 250), (710 - 570 * time, 265)
    if kind == "occluder":
        return (130 + 620 * time, 340), (720 - 40 * time, 110)
    if kind == "leaving":  # out at the left, and back in at the right
        return (200 - 900 * time, 330) if time < 0.5 else (max(1610 - 1100 * time, 720), 350), (560 - 300 * time, 200)
    return (150 + 300 * time, 300), (700, 200)


def _play(
    kind: str, thing: Image.Image, rival: Image.Image, ground: Image.Image, other: Image.Image
) -> tuple[list[Image.Image], np.ndarray, np.ndarray]:
    """The camera pans, the light changes, and the thing sways and grows, so that no frame repeats its pixels."""
    frames, boxes, shown = [], [], []
    for time in np.linspace(0, 1, FRAMES):
        pan = round(60 * time)
        frame, seen = ground.crop((pan, 17, pan + SIZE[0], 17 + SIZE[1])), Image.new("L", SIZE)
        posed = thing.resize(tuple(np.rint(np.multiply(thing.size, 1 + 0.2 * time)).astype(int)))
        posed = posed.rotate(8 * np.sin(7 * time), Image.Resampling.BILINEAR, expand=True)
        for cutout, centre, level in zip((posed, rival), _paths(kind, time), (255, 0), strict=True):
            corner = round(centre[0] - cutout.width / 2), round(centre[1] - cutout.height / 2)
            frame.paste(cutout, corner, cutout)
            seen.paste(level, corner, cutout)
            if level:
                boxes.append(seen.getbbox() or (0, 0, 0, 0))
        if kind in ("occluder", "cut") and (kind == "occluder" or time > 0.5):
            cover = WALL if kind == "occluder" else (0, 0, *SIZE)
            frame.paste(other.crop(cover), cover)
            seen.paste(0, cover)
        frames.append(ImageEnhance.Brightness(frame).enhance(1 - 0.15 * time))
        shown.append(np.sum(seen) / np.sum(posed.getchannel("A")))
    return frames, np.array(boxes, float), np.array(shown)
