"""The frozen cases of `descriptions.py`. They follow from people's captions and boxes alone."""

import re
import tomllib
import zlib
from collections import defaultdict
from itertools import permutations
from pathlib import Path
from typing import NamedTuple

import numpy as np

from deixis.boxes import iou, share_inside
from deixis.datasets import read_examples
from deixis.datasets.coco import read_instances
from deixis.training.data.splits import is_held_out

DEFINITIONS = Path(__file__).parent / "data" / "descriptions.toml"
SET_ASIDE = 0.3  # of Flickr30k's train photos, since val alone has too few true ones
MOST_TRUE, MOST_FALSE = 30, 40  # photos for each description
CAPTIONS_THAT_AGREE = {"actions": 2, "worn": 1, "colours": 1, "who": 2}
CROWD = re.compile(r"\b(crowd\w*|group|audience|spectators|others|several|three|four|many|team|family)\b")
CARRIED = {
    "tie": ("a person wearing a tie", "a person without a tie"),
    "umbrella": ("a person with an umbrella", "a person without an umbrella"),
    "backpack": ("a person wearing a backpack", "a person without a backpack"),
    "cell phone": ("a person holding a phone", "a person without a phone"),
}
LOOKALIKES = (
    ("fork", "spoon", "knife"),
    ("cat", "dog"),
    ("horse", "cow", "sheep"),
    ("bus", "train", "truck"),
    ("bicycle", "motorcycle"),
    ("apple", "orange", "banana"),
    ("skis", "snowboard"),
    ("skateboard", "surfboard"),
    ("cell phone", "remote"),
    ("pizza", "cake", "sandwich"),
    ("zebra", "giraffe", "elephant"),
    ("baseball bat", "tennis racket"),
    ("microwave", "oven"),
    ("couch", "bed"),
)
COLOURS = ("red", "blue", "green", "yellow", "white", "black")
SMALLEST = 0.002  # of the frame; a smaller thing is a few pixels in a reduced photo


class Description(NamedTuple):
    text: str
    kind: str
    unseen: bool
    true: list[Path]
    false: list[Path]


class Pair(NamedTuple):
    """Two people, of whom one fits. Boxes are shares of the frame."""

    photo: Path
    text: str
    kind: str
    fitting: np.ndarray
    other: np.ndarray


def some(photos, salt, count):
    return sorted(photos, key=lambda photo: zlib.crc32(f"{salt}{photo.name}".encode()))[:count]


def shares(phrase):
    return np.array(phrase.boxes) / np.tile(phrase.size, 2)


def captioned_photos(data):
    """The phrases of each photo that shows one or two people and no animal."""
    folder, photos = data / "flickr30k-entities", defaultdict(list)
    aside = [each for each in read_examples(folder, split="train") if is_held_out(each.image_id, SET_ASIDE)]
    for phrase in read_examples(folder, split="val") + aside:
        photos[phrase.image].append(phrase)
    return {
        photo: phrases
        for photo, phrases in photos.items()
        if len({box for each in phrases if each.category == "people" for box in each.boxes}) in (1, 2)
        and not any(each.category == "animals" or CROWD.search(each.caption.lower()) for each in phrases)
    }


def annotated_photos(data):
    """Every object's category and box, in the COCO photos that nothing was fitted on."""
    every = read_instances(data / "refcoco/instances.json.gz")
    photos = {row.image: every[row.image_id] for row in read_examples(data / "refcoco/val.jsonl")}
    for name in ("val", "train"):
        instances = read_instances(data / f"coco/{name}.json")
        photos |= {data / f"coco/photos/{image_id}.webp": photo for image_id, photo in instances.items()}
    return {path: (np.array(each.categories), each.boxes / np.tile(each.size, 2)) for path, each in photos.items()}


def from_captions(photos):
    captions = {photo: {each.caption.lower() for each in phrases} for photo, phrases in photos.items()}
    for kind, definitions in tomllib.loads(DEFINITIONS.read_text(encoding="utf-8")).items():
        for number, (text, (said, likely)) in enumerate(definitions.items()):
            says, suggests = re.compile(rf"\b({said})\b"), re.compile(rf"\b({said}|{likely})\b")
            votes = {photo: sum(bool(says.search(each)) for each in own) for photo, own in captions.items()}
            true = [photo for photo in captions if votes[photo] >= CAPTIONS_THAT_AGREE[kind]]
            false = [photo for photo, own in captions.items() if not any(map(suggests.search, own))]
            yield Description(text, kind, number % 3 == 2, some(true, text, MOST_TRUE), some(false, text, MOST_FALSE))


def carriers(categories, boxes, thing):
    """The boxes of the people, and whether each has the thing. An umbrella only touches its holder."""
    people, things = boxes[categories == "person"], boxes[categories == thing]
    return people, (share_inside(things, people) > (0.1 if thing == "umbrella" else 0.5)).any(axis=0)


def is_large(boxes, least):
    return (boxes[:, 2:] - boxes[:, :2]).prod(axis=1) > least


def from_boxes(photos):
    for number, (thing, (text, _)) in enumerate(CARRIED.items()):
        true, false = [], []
        for photo, (categories, boxes) in photos.items():
            people, has = carriers(categories, boxes, thing)
            if (has & is_large(people, 0.03)).any() and is_large(boxes[categories == thing], SMALLEST).any():
                true.append(photo)
            elif is_large(people, 0.03).any() and thing not in categories:
                false.append(photo)
        yield Description(text, "worn", number % 3 == 2, some(true, text, MOST_TRUE), some(false, text, MOST_FALSE))


def descriptions(captioned, annotated):
    return [each for each in (*from_captions(captioned), *from_boxes(annotated)) if len(each.true) >= 10]


def lookalikes(annotated):
    """(photo, text, whether it is there): each class is asked of the photos that show it or its lookalike."""
    for photo, (categories, boxes) in annotated.items():
        shown = set(categories[is_large(boxes, 2 * SMALLEST)])
        for name in (name for group in LOOKALIKES if shown & {*group} for name in group):
            if name in shown or name not in categories:
                yield photo, f"the {name}", name in shown


def pairs(captioned, annotated):
    for photo, phrases in captioned.items():
        yield from captioned_pairs(photo, phrases)
    for photo, (categories, boxes) in annotated.items():
        for thing, (text, denial) in CARRIED.items():
            people, has = carriers(categories, boxes, thing)
            if len(people) == 2 and has.sum() == 1 and is_large(people, 0.02).all():
                yield Pair(photo, text, "worn", people[has][0], people[~has][0])
                yield Pair(photo, denial, "denied", people[~has][0], people[has][0])


def captioned_pairs(photo, phrases):
    names = defaultdict(set)
    for each in phrases:
        if each.category == "people" and len(each.boxes) == 1:
            names[tuple(shares(each)[0])].add(each.text.lower().split()[-1])
    people = np.array(list(names))
    if len(people) != 2 or iou(people, people)[0, 1] > 0.3:
        return
    for (box, own), (other_box, others) in permutations(names.items()):
        for name, rivals in (("man", {"woman"}), ("woman", {"man"}), ("child", {"man", "woman"})):
            if name in own and not own & rivals and others & rivals and name not in others:
                yield Pair(photo, f"a {name}", "who", np.array(box), np.array(other_box))
    clothes = [each for each in phrases if each.category == "clothing"]
    for word, alike in (("hat", "hat|cap|helmet"), ("glasses", "glasses|goggles"), *((c, c) for c in COLOURS)):
        worn = [each for each in clothes if re.search(alike, each.text.lower())]
        named = [each for each in worn if re.search(rf"\b{word}\b", each.text.lower())]
        inside = share_inside(np.vstack([*map(shares, worn)]), people).max(axis=0) if named else np.zeros(2)
        if inside.max() > 0.85 and inside.min() < 0.3:
            fitting, other = people[np.argsort(-inside)]
            if word not in COLOURS:
                thing = "a hat" if word == "hat" else word
                yield Pair(photo, f"a person wearing {thing}", "worn", fitting, other)
                yield Pair(photo, f"a person without {thing}", "denied", other, fitting)
            elif any(each.text.lower().endswith("shirt") for each in named):
                yield Pair(photo, f"a person in a {word} shirt", "colours", fitting, other)
