"""Saying "not there", and calibration, on val with the frozen negatives."""

import argparse
import json
import random
from pathlib import Path

import numpy as np
from common import print_table, setting
from PIL import Image
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline

from deixis.datasets import read_examples
from deixis.datasets.negatives import Negative, negatives_for
from deixis.evaluation.outcomes import run_examples
from deixis.evaluation.plots import reliability_plot
from deixis.evaluation.scores import calibration_error, grouped, share_of

# Each line names val rows by their position: the text's row, the photo's row, and a word to replace.
FROZEN = Path(__file__).parent / "data" / "negatives.jsonl"


def freeze(data):
    train = read_examples(data.options.data / "refcoco/train-without-photos.jsonl.gz")
    row = {example.id: index for index, example in enumerate(data.refcoco)}
    lines = [
        json.dumps([each.kind, row[each.source.id], row[each.host.id], each.swap], separators=(",", ":"))
        for each in negatives_for(data.refcoco, train, data.annotations, random.Random(0))
    ]
    FROZEN.write_text("\n".join(lines) + "\n", encoding="utf-8")


def frozen_negatives(data):
    if not FROZEN.exists():
        freeze(data)
    return [
        Negative(kind, data.refcoco[source], data.refcoco[host], swap and tuple(swap))
        for kind, source, host, swap in map(json.loads, FROZEN.read_text(encoding="utf-8").splitlines())
    ]


def text_only_auc(true_rows, negatives):
    """How well words alone tell the negatives from true phrases, with whole photos held out."""
    texts = [row.text for row in true_rows] + [each.example().text for each in negatives]
    photos = [row.image_id for row in true_rows] + [each.source.image_id for each in negatives]
    is_negative = np.arange(len(texts)) >= len(true_rows)
    classifier = make_pipeline(TfidfVectorizer(ngram_range=(1, 2)), LogisticRegression())
    scores = cross_val_predict(classifier, texts, is_negative, groups=photos, cv=GroupKFold(), method="predict_proba")
    return roc_auc_score(is_negative, scores[:, 1])


def empty_pictures():
    rng = np.random.default_rng(7)
    for colour in ("white", "black", "grey", "red", "skyblue", "darkgreen"):
        yield Image.new("RGB", (640, 480), colour)
    for shape in ((480, 640, 3), (256, 256, 3), (600, 400), (64, 64, 3)):
        yield Image.fromarray(rng.integers(0, 256, shape, np.uint8))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plot", type=Path, help="write the reliability plot, as SVG")
    data = setting(parser)
    negatives = frozen_negatives(data)
    true = run_examples(data.model, data.refcoco)
    false = run_examples(data.model, [each.example() for each in negatives])
    flickr = run_examples(data.model, data.flickr)

    rows = [
        [f"true phrases that get a box, {name}", len(outcomes), share_of(outcomes, lambda each: each.matches), ""]
        for name, outcomes in (("RefCOCO sets", true), ("Flickr30k", flickr))
    ]
    for kind, outcomes in grouped(false, lambda each: [each.example.dataset]).items():
        own = [each for each in negatives if each.kind == kind]
        auc = text_only_auc([each.source for each in own], own)
        rows.append([f"rejected: {kind}", len(own), share_of(outcomes, lambda each: not each.matches), f"{auc:.2f}"])
    texts = [row.text for row in random.Random(0).sample(data.refcoco + data.flickr, 200) if not row.text.isdigit()]
    empty = [not answer for picture in empty_pictures() for answer in data.model.find_each(picture, texts)]
    rows.append(["rejected: blank and noise pictures", len(empty), 100 * float(np.mean(empty)), ""])
    print_table("At the default threshold", ["", "n", "%", "text-only AUC"], rows)
    print(f"\nText-only AUC of all negatives against all true phrases: {text_only_auc(data.refcoco, negatives):.3f}")
    for name, outcomes in (
        ("RefCOCO sets with the negatives", true + false),
        ("RefCOCO sets alone", true),
        ("Flickr30k", flickr),
    ):
        print(f"Expected calibration error, {name}: {calibration_error(outcomes):.3f}")
    if data.options.plot:
        data.options.plot.write_text(reliability_plot(true + false) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
