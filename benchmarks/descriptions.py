"""Whether the whole description is checked, at default settings: true photos against false ones."""

import argparse
from collections import defaultdict

import numpy as np
from common import print_table, setting
from description_cases import annotated_photos, captioned_photos, descriptions, lookalikes, pairs
from sklearn.metrics import roc_auc_score

from deixis.boxes import iou
from deixis.progress import track
from deixis.vision.scene_cache import StoredScene


def answers_to(model, questions):
    """For each (photo, text): whether it gets a box, the closest one's confidence, and all that fit and all ranked."""
    by_photo, answers = defaultdict(list), {}
    for photo, text in dict.fromkeys(questions):
        by_photo[photo].append(text)
    for photo, texts in track(by_photo.items(), "Answering"):
        scene = StoredScene(model.eye, photo)()
        for text, fitting in zip(texts, model.find_each(scene, texts, limit=None), strict=True):
            answers[photo, text] = fitting
    return answers


def overlaps(matches, scene, box):
    return iou(np.array([match.xyxy for match in matches]).reshape(-1, 4) / scene.frame, box[None])[:, 0]


def description_table(cases, answers):
    def of(case, photos):
        return [answers[photo, case.text] for photo in photos]

    def scores(subset):
        """Each description counts once. One threshold on presence serves them all."""
        rows = []
        for case in subset:
            true, false = of(case, case.true), of(case, case.false)
            confidences = [each.closest.confidence for each in true + false]
            auc = roc_auc_score([1] * len(true) + [0] * len(false), confidences)
            strict = [each.trace.presence < threshold for each in false]
            rows.append([auc, np.mean([*map(bool, true)]), np.mean([not each for each in false]), np.mean(strict)])
        return (100 * np.mean(rows, axis=0)).tolist()

    presences = [(each.trace.presence, 1 / len(case.true)) for case in cases for each in of(case, case.true)]
    threshold = np.quantile([x for x, _ in presences], 0.1, weights=[x for _, x in presences], method="inverted_cdf")
    subsets = {kind: [case for case in cases if case.kind == kind] for kind in dict.fromkeys(x.kind for x in cases)}
    subsets |= {"unseen": [case for case in cases if case.unseen], "all": cases}
    header = ["descriptions", "n", "mean AUC", "true get a box", "false rejected", "rejected, at 90% of all true"]
    print_table("Descriptions", header, [[name, len(subset), *scores(subset)] for name, subset in subsets.items()])
    print_table("Each one", header, [[case.text, len(case.true), *scores([case])] for case in cases])


def pair_table(model, cases, answers):
    rows = defaultdict(list)
    for case in cases:
        answer = answers[case.photo, case.text]
        ranked = model.find(answer.scene, case.text, limit=None, min_confidence=0).matches
        fitting, other = (overlaps(ranked, answer.scene, box) > 0.5 for box in (case.fitting, case.other))
        is_ahead = fitting.any() and (not other.any() or fitting.argmax() < other.argmax())
        is_alone = (overlaps(answer.matches, answer.scene, case.fitting) > 0.5).tolist() == [True]
        for name in (case.kind, "all"):
            rows[name].append((is_ahead, is_alone))
    table = [[name, len(own), *(100 * np.mean(own, axis=0)).tolist()] for name, own in sorted(rows.items())]
    print_table("Two people, of whom one fits", ["", "n", "scores higher", "is the only match"], table)


def main():
    data = setting(argparse.ArgumentParser(description=__doc__))
    captioned, annotated = captioned_photos(data.options.data), annotated_photos(data.options.data)
    described, paired, nouns = (
        descriptions(captioned, annotated),
        [*pairs(captioned, annotated)],
        [*lookalikes(annotated)],
    )
    questions = [(photo, case.text) for case in described for photo in case.true + case.false]
    answers = answers_to(data.model, questions + [case[:2] for case in (*paired, *nouns)])

    description_table(described, answers)
    pair_table(data.model, paired, answers)
    rows = []
    for name, wanted in (("present, and gets a box", True), ("absent, and rejected", False)):
        right = [bool(answers[photo, text]) == wanted for photo, text, is_there in nouns if is_there == wanted]
        rows.append([name, len(right), 100 * float(np.mean(right))])
    print_table("Nouns, in photos of them or their lookalikes", ["", "n", "%"], rows)


if __name__ == "__main__":
    main()
