"""Accuracy on val with `min_confidence=0`, beside the backbone alone, by dataset and by kind of expression."""

import argparse
import re
from dataclasses import replace

import numpy as np
from common import Backbone, print_table, reference_backbone, setting

from deixis.boxes import enclosing, iou
from deixis.evaluation.expression_types import hops, kinds
from deixis.evaluation.outcomes import run_examples
from deixis.evaluation.scores import grouped, share_of
from deixis.language import lexicon
from deixis.vision.image_encoder import PATCHES


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--categories", nargs="+", default=[], help="also score the rows of these categories")
    data = setting(parser)
    outcomes = run_examples(data.model, data.refcoco + data.flickr)
    backbones = Backbone("int8", PATCHES[data.model.eye.quality]), reference_backbone()

    def report(title, groups):
        header = ["rows", "n", "deixis", "at IoU 0.75", "backbone, same input", "backbone, float32 768 px"]
        print_table(title, header, [[name, len(rows), *scores(rows)] for name, rows in groups.items() if rows])

    def scores(rows):
        def alone(backbone):
            overlaps = [iou(backbone.choose(each.example)[None], enclosing(each.truth)[None])[0, 0] for each in rows]
            return 100 * float(np.mean(np.array(overlaps) > 0.5))

        tight = 100 * float(np.mean([each.iou > 0.75 for each in rows]))
        return share_of(rows, lambda each: each.is_right), tight, *map(alone, backbones)

    report("By dataset", grouped(outcomes, lambda each: [each.example.dataset]))
    refcoco = [each for each in outcomes[: len(data.refcoco)] if each.expression]
    report(
        "By kind, on the three RefCOCO sets",
        {"with a relation": [each for each in refcoco if hops(each.expression)]}
        | dict(sorted(grouped(refcoco, lambda each: kinds(each.expression)).items()))
        | {"the given categories": [each for each in refcoco if each.example.category in data.options.categories]},
    )

    coco_words = {word for photo in data.annotations.values() for name in photo.categories for word in name.split()}
    known = re.compile(rf"\b({'|'.join(coco_words | lexicon.PEOPLE)})(e?s)?\b")
    outside = [
        each
        for each in outcomes[len(data.refcoco) :]
        if each.expression and each.example.category != "people" and not known.search(each.example.text.lower())
    ]
    bare = {
        (each.example.image, noun): replace(each.example, text=noun)
        for each in outside
        if (noun := each.expression.noun(each.expression.subject))
    }
    report(
        "Outside COCO's classes, on Flickr30k",
        {"phrases": outside, "their bare nouns": run_examples(data.model, list(bare.values()))},
    )


if __name__ == "__main__":
    main()
