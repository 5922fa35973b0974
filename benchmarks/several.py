"""Finding all that fit, by gRefCOCO's rules, beside the backbone with its best threshold."""

import argparse
import random
from dataclasses import replace

import numpy as np
from common import annotated_boxes, print_table, reference_backbone, setting

from deixis.boxes import area, nms
from deixis.evaluation.outcomes import run_examples
from deixis.evaluation.scores import matched_f1, set_f1
from deixis.language.plurals import plural_of

SMALLEST = 0.002  # of the photo; a category with a smaller member is left out, as nobody could list it all
THRESHOLDS = np.arange(-4, 0, 0.1)


def coco_cases(data):
    """Each with the plain name that the backbone is asked for."""
    rng = random.Random(0)
    names = sorted({name for photo in data.annotations.values() for name in photo.categories})
    for row in {row.image: row for row in data.refcoco}.values():
        known = data.annotations[row.image_id]
        boxes, share = annotated_boxes(row.image, known), area(known.boxes) / np.prod(known.size)
        absent = rng.choice([name for name in names if name not in known.categories])
        for name in [*sorted(set(known.categories)), absent]:
            members = np.equal(known.categories, name)
            if (share[members] > SMALLEST).all():
                text = rng.choice([f"every {name}", plural_of(name), f"all the {plural_of(name)}"])
                yield replace(row, text=text, boxes=tuple(map(tuple, boxes[members]))), name


def scores(f1, counts, has_target):
    f1, answered = np.array(f1), np.array(counts) > 0
    no_target = 100 * float(np.mean(~answered[~has_target])) if (~has_target).any() else ""
    return 100 * float(np.mean(f1 == 1)), 100 * float(f1.mean()), 100 * float(answered[has_target].mean()), no_target


def backbone_scores(outcomes, prompts, has_target):
    """The threshold is the best one on these very cases, which flatters the backbone."""
    backbone, detections = reference_backbone(), []
    for outcome, prompt in zip(outcomes, prompts, strict=True):
        boxes, logits = backbone.boxes(outcome.example.image), backbone.scores(outcome.example.image, prompt)
        best = np.argsort(-logits)[:60]
        kept = best[nms(boxes[best], logits[best], 0.3)]
        detections.append((boxes[kept], logits[kept], outcome.truth))
    return max(
        scores(
            [set_f1(boxes[logits > threshold], truth) for boxes, logits, truth in detections],
            [(logits > threshold).sum() for _, logits, _ in detections],
            has_target,
        )
        for threshold in THRESHOLDS
    )


def main():
    data = setting(argparse.ArgumentParser(description=__doc__))
    sets = {
        "COCO categories": list(coco_cases(data)),
        "Entities phrases with several boxes": [(row, row.text) for row in data.flickr if len(row.boxes) > 1],
    }
    rows = []
    for name, cases in sets.items():
        examples, prompts = zip(*cases, strict=True)
        outcomes = run_examples(data.model, examples)
        has_target = np.array([len(each.truth) > 0 for each in outcomes])
        ours = scores([*map(matched_f1, outcomes)], [len(each.matches) for each in outcomes], has_target)
        rows.append([name, len(cases), "deixis", *ours])
        rows.append(["", "", "backbone, float32 768 px", *backbone_scores(outcomes, prompts, has_target)])
    print_table("All that fit", ["cases", "n", "", "Pr@(F1=1)", "mean F1", "T-acc", "N-acc"], rows)


if __name__ == "__main__":
    main()
