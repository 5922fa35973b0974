"""Probes of understanding on many val photos: mirroring, subject and object, binding, order, size, negation."""

import argparse
from collections import defaultdict
from dataclasses import replace
from itertools import permutations

import numpy as np
from common import annotated_boxes, print_table, setting
from PIL import ImageOps

from deixis.boxes import area, iou, share_inside
from deixis.datasets.negatives import COLOURS
from deixis.evaluation.outcomes import run_examples
from deixis.evaluation.scores import grouped, share, share_of
from deixis.media.photos import read_photo
from deixis.training.synthetic.caption_expressions import by_photo

NOTABLE = 0.01  # of the photo


def things_of(row, data):
    """The photo's categories whose every member is big enough to be counted, with their boxes from left to right."""
    known, things = data.annotations[row.image_id], {}
    for name in set(known.categories):
        members = np.equal(known.categories, name)
        if (area(known.boxes[members]) > NOTABLE * np.prod(known.size)).all():
            boxes = annotated_boxes(row.image, known)[members]
            things[name] = boxes[np.argsort(boxes[:, 0] + boxes[:, 2])]
    return dict(sorted(things.items()))


def are_apart(boxes):
    centres, widths = (boxes[:, 0] + boxes[:, 2]) / 2, boxes[:, 2] - boxes[:, 0]
    return len(boxes) > 1 and (np.diff(centres) > 0.5 * np.minimum(widths[1:], widths[:-1])).all()


def box_probes(things):
    for name, boxes in things.items():
        if are_apart(boxes) and len(boxes) > 2:
            yield "order", f"the second {name} from the right", boxes[-2]
            yield "order", f"the second {name} from the left", boxes[1]
        by_size = boxes[np.argsort(area(boxes))]
        if len(boxes) > 1 and (area(by_size[1:]) > 1.5 * area(by_size[:-1]))[[0, -1]].all():
            yield "size", f"the smallest {name}", by_size[0]
            yield "size", f"the biggest {name}", by_size[-1]
    for (name, boxes), (other, others) in permutations(things.items(), 2):
        if len(others) > 1:
            continue
        (anchor,), inside = others, share_inside(others, boxes)[0]
        if len(boxes) == 1 and inside[0] > 0.8 and area(anchor) < 0.4 * area(boxes[0]) and name != "person":
            yield "subject of a relation", f"the {other} on the {name}", anchor
            yield "subject of a relation", f"the {name} under the {other}", boxes[0]
        if len(boxes) == 2 and inside.max() > 0.8 and inside.min() < 0.1:
            yield "negation", f"the {name} without a {other}", boxes[inside.argmin()]
        across = (boxes[:, 0] + boxes[:, 2] - anchor[0] - anchor[2]) / (anchor[2] - anchor[0])
        for side, offsets in (("left", -across), ("right", across)):
            if len(boxes) > 1 and offsets.max() > 1 and np.sort(offsets)[-2] < 0:
                yield "one of several, by an anchor", f"the {name} {side} of the {other}", boxes[offsets.argmax()]


def binding_probes(phrases):
    """Two coloured garments of one person among several: the true text, then the one with its colours swapped."""
    for photo in by_photo(phrases):
        people = sorted({box for each in photo if each.category == "people" for box in each.boxes})
        worn = defaultdict(dict)
        for each in photo:
            words = each.text.lower().split()[-2:]
            if people and each.category == "clothing" and len(each.boxes) == 1 and words[0] in COLOURS and words[1:]:
                worn[iou(np.array(each.boxes), np.array(people)).argmax()][words[1]] = words[0]
        for owner, garments in worn.items():
            for (first, one), (second, two) in permutations(garments.items(), 2):
                if one != two and first < second:
                    for a, b in ((one, two), (two, one)):
                        yield replace(
                            photo[0], text=f"the person in a {a} {first} and {b} {second}", boxes=(people[owner],)
                        )


def mirror_hits(model, row, things):
    """Whether "the left one" is right both on the photo and on its mirror image."""
    photo = read_photo(row.image).image
    rows = {name: boxes for name, boxes in things.items() if are_apart(boxes)}
    scenes = [model.see(image) for image in (photo, ImageOps.mirror(photo))] if rows else []
    for name, boxes in rows.items():
        flipped = np.array([photo.width - boxes[-1, 2], boxes[-1, 1], photo.width - boxes[-1, 0], boxes[-1, 3]])
        found = [model.find(scene, f"the {name} on the left", min_confidence=0).best.xyxy for scene in scenes]
        yield iou(np.array(found), np.array([boxes[0], flipped])).diagonal().min() > 0.5


def main():
    data = setting(argparse.ArgumentParser(description=__doc__))
    photos = [(row, things_of(row, data)) for row in {row.image: row for row in data.refcoco}.values()]
    probes = [
        replace(row, dataset=kind, text=text, boxes=(tuple(box),))
        for row, things in photos
        for kind, text, box in box_probes(things)
    ]
    results = {
        kind: share_of(outcomes, lambda each: each.is_right)
        for kind, outcomes in sorted(grouped(run_examples(data.model, probes), lambda e: [e.example.dataset]).items())
    }
    mirrored = [(hit, row.image) for row, things in photos for hit in mirror_hits(data.model, row, things)]
    results["left, on the photo and its mirror image"] = share(*zip(*mirrored, strict=True))
    outcomes = run_examples(data.model, list(binding_probes(data.flickr)))
    pairs = list(zip(outcomes[::2], outcomes[1::2], strict=True))
    results["true colours outscore swapped ones"] = share(
        [true.chosen.confidence > swapped.chosen.confidence for true, swapped in pairs],
        [true.example.image for true, _ in pairs],
    )
    print_table("Probes", ["probe", "n", "% right"], [[name, score.rows, score] for name, score in results.items()])


if __name__ == "__main__":
    main()
