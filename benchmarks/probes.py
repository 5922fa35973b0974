"""Questions with one exact answer, about real photos and about pictures composed from their objects.

They are worded unlike the templates that training uses.
"""

import json
import random
from collections import defaultdict
from itertools import permutations
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageFilter, ImageOps
from pycocotools import mask as coco_mask

from deixis.boxes import area, iou, share_inside
from deixis.datasets.negatives import CLOSE_COLOURS, COLOURS
from deixis.language.parts import with_article
from deixis.language.plurals import plural_of

NOTABLE = 0.005  # of the photo
ORDINALS = ("first", "second", "third", "fourth", "fifth")
COUNTING = ("the {nth} {name} counting from the {end}", "the {name} that is {nth} from the {end}")
SIDES = ("the {name} that is on the {end}", "the {end}-hand {name}", "the {name} on the {end} side of the picture")
LINKS = {"left": "just to the left of", "right": "that is right of", "above": "located above", "below": "that is below"}
FROM_THE_ANCHOR = {"left": "to the right of", "right": "to the left of", "above": "below", "below": "above"}
HAD = ("tie", "umbrella", "backpack", "handbag", "cell phone", "tennis racket", "frisbee", "skateboard", "surfboard")
WORN = ("hat", "cap", "helmet", "sunglasses", "glasses", "scarf", "apron", "backpack")
TINTS = {"red": "#d01818", "blue": "#1840d0", "green": "#18a030", "yellow": "#f0d818"}
SIZE = 640, 480

ORDER, EXTENT, SIDE = "ordinals; the middle one", "biggest, smallest, tallest", "left and right, also mirrored"
ANCHOR, HOPS, WITH = "one of several, by an anchor", "two and three hops", "with and without, of two people"
SWAPPED, EXCEPT, COMPARED = "swapped colours", "not the left one; not the biggest", "bigger or smaller than another"
CONVERSE, AMONG = "with another to the left of it", "the leftmost of several"
AWAY = "not left of, or not next to, another"


class Probe(NamedTuple):
    kind: str
    text: str
    box: np.ndarray
    mirrored: np.ndarray | None = None
    """The answer on the mirror image, where that must be right too."""


class Picture(NamedTuple):
    path: Path
    boxes: np.ndarray
    """Every object, in pixels."""
    probes: list[Probe]
    names: np.ndarray
    """The category of each box."""
    is_composed: bool = False


def _apart(boxes, axis):
    """In order along the axis, if any person would put them in that order."""
    boxes = boxes[np.argsort(boxes[:, axis] + boxes[:, axis + 2])]
    centres, sides = (boxes[:, axis] + boxes[:, axis + 2]) / 2, boxes[:, axis + 2] - boxes[:, axis]
    return boxes if len(boxes) > 1 and (np.diff(centres) > 0.5 * np.minimum(sides[1:], sides[:-1])).all() else None


def _offsets(boxes, anchor):
    """By direction: how far each box lies that way from the anchor, in their mean size."""
    reach = (boxes[:, 2:] - boxes[:, :2] + anchor[2:] - anchor[:2]) / 2
    across, down = ((boxes[:, :2] + boxes[:, 2:] - anchor[:2] - anchor[2:]) / 2 / reach).T
    return {"left": -across, "right": across, "above": -down, "below": down}


def _singled_out(boxes, anchor):
    """Each direction in which exactly one of the boxes lies from the anchor, with that box."""
    for direction, offsets in _offsets(boxes, anchor).items():
        if len(boxes) > 1 and offsets.max() > 0.7 and np.sort(offsets)[-2] < 0:
            yield direction, boxes[offsets.argmax()]


def _chains(things, box, words, used):
    """Longer descriptions that end in this one, in which each further thing has a distractor."""
    for other in sorted(things.keys() - used):
        for direction, found in _singled_out(things[other], box):
            text = f"the {other} {LINKS[direction]} {words}"
            yield Probe(ANCHOR if len(used) == 1 else HOPS, text, found)
            if len(used) < 3:
                yield from _chains(things, found, text, used | {other})


def probes_of(things, width, rng):
    """`things` has the boxes of each category all of whose members can be seen."""
    for name, boxes in things.items():
        for axis, ends in enumerate((("left", "right"), ("top", "bottom"))):
            row = _apart(boxes, axis)
            for end, line in zip(ends, (row, row[::-1]), strict=True) if row is not None else ():
                for nth, box in zip(ORDINALS[1:], line[1:] if len(line) > 2 else (), strict=False):
                    yield Probe(ORDER, rng.choice(COUNTING).format(nth=nth, name=name, end=end), box)
                if axis == 0:
                    x1, y1, x2, y2 = line[-1]
                    text = rng.choice(SIDES).format(name=name, end=end)
                    yield Probe(SIDE, text, line[0], np.array([width - x2, y1, width - x1, y2]))
            if row is not None and axis == 0 and len(row) in (3, 5):
                yield Probe(ORDER, f"the {name} that is in the middle", row[len(row) // 2])
        heights = boxes[:, 3] - boxes[:, 1]
        for word, values, lead in (
            ("largest", area(boxes), 1.5),
            ("smallest", 1 / area(boxes), 1.5),
            ("tallest", heights, 1.25),
        ):
            if len(boxes) > 1 and values.max() > lead * np.sort(values)[-2]:
                yield Probe(EXTENT, f"the {word} {name} in the photo", boxes[values.argmax()])
        if len(boxes) == 1:
            yield from _chains(things, boxes[0], f"the {name}", {name})


def indirect_probes(things):
    """Wordings that deny a rank, compare with another thing, or tell a relation from its other end."""
    for name, boxes in things.items():
        row, sizes = _apart(boxes, 0), area(boxes)
        for end, line in (("left", row), ("right", row[::-1])) if row is not None else ():
            yield Probe(AMONG, f"the {end}most of the {plural_of(name)}", line[0])
            if len(line) == 2:
                yield Probe(EXCEPT, f"the {name} that is not on the {end}", line[1])
        if len(boxes) == 2 and sizes.max() > 1.5 * sizes.min():
            yield Probe(EXCEPT, f"the {name} that is not the biggest", boxes[sizes.argmin()])
        for other, anchor in ((other, own[0]) for other, own in things.items() if len(own) == 1 and len(boxes) > 1):
            for word, ratios in ("bigger", sizes / area(anchor)), ("smaller", area(anchor) / sizes):
                if ratios.max() > 1.3 and np.sort(ratios)[-2] < 1 / 1.3:
                    yield Probe(COMPARED, f"the {name} {word} than the {other}", boxes[ratios.argmax()])
            for direction, found in _singled_out(boxes, anchor):
                yield Probe(CONVERSE, f"the {name} with {with_article(other)} {FROM_THE_ANCHOR[direction]} it", found)
                if len(boxes) == 2 and direction in ("left", "right"):
                    rest = boxes[(boxes != found).any(axis=1)][0]
                    yield Probe(AWAY, f"the {name} that is not {direction} of the {other}", rest)
            gaps = np.abs(np.array([_offsets(boxes, anchor)[way] for way in ("right", "below")])).max(axis=0)
            if len(boxes) == 2 and gaps.min() < 1.1 and gaps.max() > 2:
                yield Probe(AWAY, f"the {name} that is not next to the {other}", boxes[gaps.argmax()])


def _some(probes, most, rng):
    kinds = defaultdict(list)
    for probe in probes:
        kinds[probe.kind].append(probe)
    return [probe for own in kinds.values() for probe in rng.sample(own, min(len(own), most))]


def annotated(path, boxes, names, size):
    rng, names = random.Random(path.name), np.array(names)
    things = {str(name): boxes[names == name] for name in np.unique(names)}
    clear = {name: own for name, own in things.items() if (area(own) > NOTABLE * np.prod(size)).all()}
    probes = list(probes_of(clear, size[0], rng))
    for name in things.keys() & HAD if len(clear.get("person", ())) == 2 else ():
        shares = share_inside(things[name], clear["person"]).max(axis=0)
        if shares.max() > 0.3 and shares.min() == 0:
            probes += _having(with_article(name), *clear["person"][np.argsort(-shares)])
    probes = _some(sorted(probes, key=lambda each: each.text), 3, rng)
    return Picture(path, boxes, probes + _some(indirect_probes(clear), 3, rng), names)


def _having(thing, having, lacking):
    return [
        Probe(WITH, f"the person who has {thing}", having),
        Probe(WITH, f"the person who does not have {thing}", lacking),
    ]


def captioned(photos, size_of):
    """Photos of two people. What five captions say of only one of them is taken to be true of that one alone."""
    for rows in photos:
        scale = np.tile(np.divide(size_of(rows[0].image), rows[0].size), 2)
        people = np.array(sorted({box for row in rows if row.category == "people" for box in row.boxes}))
        if len(people) != 2 or iou(people, people)[0, 1] > 0.25:
            continue
        worn, shirts = defaultdict(set), [set(), set()]
        for row in (row for row in rows if row.category == "clothing"):
            *_, colour, noun = ["", *row.text.lower().split()]
            for owner in share_inside(np.array(row.boxes).reshape(-1, 4), people).argmax(axis=1):
                worn[noun.removesuffix("s") if noun[:-1] in WORN else noun].add(owner)
                shirts[owner] |= {colour} & COLOURS if noun in ("shirt", "jacket", "t-shirt", "top", "coat") else set()
        people, probes = people * scale, []
        for noun in sorted(worn.keys() & WORN):
            if len(owners := list(worn[noun])) == 1:
                probes += _having(with_article(noun), people[owners[0]], people[1 - owners[0]])
        if len(shirts[0]) == len(shirts[1]) == 1 and not any(shirts[0] | shirts[1] <= close for close in CLOSE_COLOURS):
            for one, other in permutations(range(2)):
                text = f"the person dressed in {min(shirts[one])} beside the person dressed in {min(shirts[other])}"
                probes.append(Probe(SWAPPED, text, people[one]))
        yield Picture(rows[0].image, people, probes, np.array(["person"] * 2))


def cutouts(instances):
    """By category: objects that are whole, large and compact."""
    document, found = json.loads(instances.read_bytes()), defaultdict(list)
    images, names = ({each["id"]: each for each in document[key]} for key in ("images", "categories"))
    for each in document["annotations"]:
        image, (x, y, width, height) = images[each["image_id"]], each["bbox"]
        is_inside = min(x, y, image["width"] - x - width, image["height"] - y - height) > 3
        is_compact = min(width, height) > 70 and each["area"] > 0.45 * width * height and 0.4 < width / height < 2.2
        if is_inside and is_compact and not each["iscrowd"] and len(each["segmentation"]) == 1:
            outline = each["segmentation"]
            encoded = coco_mask.frPyObjects(outline, image["height"], image["width"])
            photo = Image.open(instances.parent / image["file_name"]).convert("RGBA")
            photo.putalpha(Image.fromarray(coco_mask.decode(coco_mask.merge(encoded)) * 255))
            found[names[each["category_id"]]["name"]].append(photo.crop((x, y, x + width, y + height)))
    return {name: own for name, own in sorted(found.items()) if len(own) > 2 and name != "dining table"}


def _paste(placed, path, rng):
    """`placed` holds each cut-out with its centre and longer side. The ground is a blur."""
    ground = Image.fromarray(np.random.default_rng(rng.getrandbits(32)).integers(120, 190, (3, 4, 3), np.uint8))
    picture, boxes = ground.resize(SIZE, Image.Resampling.BICUBIC).filter(ImageFilter.GaussianBlur(9)), []
    for cutout, (x, y), side in placed:
        thing = ImageOps.contain(cutout, (round(side),) * 2)
        corner = round(x - thing.width / 2), round(y - thing.height / 2)
        picture.paste(thing, corner, thing)
        boxes.append([*corner, corner[0] + thing.width, corner[1] + thing.height])
    picture.save(path, quality=92)
    return np.array(boxes, float)


def composed(objects, folder, count):
    """Rows and columns, scattered things of four kinds, and two pairs that have each other's colours."""
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(count):
        rng, path = random.Random(number), folder / f"{number}.jpg"
        kinds = rng.sample([name for name in objects if number % 3 < 2 or name != "person"], 4)
        if number % 3 == 0:
            names, axis = [kinds[0]] * rng.randint(4, 6), int(rng.random() < 0.3)
            step = SIZE[axis] / len(names)
            centres = [(step * (at + 0.5), SIZE[1 - axis] * rng.uniform(0.4, 0.6)) for at in range(len(names))]
            spots = [(centre[:: 1 - 2 * axis], step * rng.uniform(0.6, 0.95)) for centre in centres]
        elif number % 3 == 1:
            names = [kinds[0], *kinds[1:] * 2]
            spots = [
                ((cell % 4 * 160 + 80, cell // 4 * 160 + 80), rng.uniform(110, 145))
                for cell in rng.sample(range(12), 7)
            ]
        else:
            names, across = kinds[:2] * 2, rng.sample([160, 480], 2)
            spots = [((x, y), 190) for x in across for y in (140, 340)]
        things = [rng.choice(objects[name]) for name in names]
        if number % 3 == 2:
            one, other = rng.sample(sorted(TINTS), 2)
            things = [*map(_tinted, things, (one, other, other, one))]
        boxes = _paste([(thing, *spot) for thing, spot in zip(things, spots, strict=True)], path, rng)
        if number % 3 == 2:
            texts = (f"the {a} {names[0]} above the {b} {names[1]}" for a, b in permutations((one, other)))
            probes = [Probe(SWAPPED, text, box) for text, box in zip(texts, boxes[::2], strict=True)]
            texts = (f"the {a} {names[1]} below the {b} {names[0]}" for a, b in permutations((other, one)))
            probes += [Probe(SWAPPED, text, box) for text, box in zip(texts, boxes[1::2], strict=True)]
        else:
            by_name = {name: boxes[np.equal(names, name)] for name in dict.fromkeys(names)}
            probes = _some((each for each in probes_of(by_name, SIZE[0], rng) if each.kind != SIDE), 8, rng)
        yield Picture(path, boxes, probes, np.array(names), is_composed=True)


def _tinted(cutout, colour):
    grey = ImageOps.autocontrast(cutout.convert("L"), mask=cutout.getchannel("A"))
    tinted = ImageOps.colorize(grey, "black", "white", TINTS[colour], midpoint=110)
    tinted = Image.blend(tinted, Image.new("RGB", cutout.size, TINTS[colour]), 0.35)
    tinted.putalpha(cutout.getchannel("A"))
    return tinted
