"""`deixis train --from default` on a few rows: what it gains on their domain, what it costs on val, and its time.

The rows are RefCOCO train rows, with some of their words replaced or their photos restyled. The held-out
rows are val's, changed in the same way.
"""

import argparse
import csv
import json
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from absence import frozen_negatives
from common import print_table, setting
from PIL import ImageFilter, ImageOps

import deixis
from deixis.datasets import read_examples
from deixis.evaluation.outcomes import run_examples
from deixis.evaluation.scores import calibration_error, grouped
from deixis.media.photos import read_photo

WORDS = {"elephant": "zorp", "giraffe": "blick", "pizza": "wug", "chair": "fep", "bowl": "tulver", "bus": "dax"}
WORDS |= {"zebra": "glorp", "cow": "modi", "car": "kiki", "sandwich": "toma", "couch": "riff", "horse": "speff"}
TRAITS = {"man": "glim", "guy": "glim", "woman": "tarn", "lady": "tarn"}
TRAITS |= {"red": "zib", "blue": "quen", "white": "plo", "black": "vex"}


def renamed(names):
    def change(rows, _):
        for row in rows:
            if row.category in names and re.search(pattern := rf"\b{row.category}(?=s?\b)", row.text):
                yield replace(row, text=re.sub(pattern, WORDS[row.category], row.text))

    return change


def reworded(words):
    def change(rows, _):
        for row in rows:
            if words.keys() & row.text.split():
                yield replace(row, text=re.sub(r"\w+", lambda word: words.get(word[0], word[0]), row.text))

    return change


def restyled(style, names=None):
    def change(rows, folder):
        for row in rows:
            if names and row.category not in names:
                continue
            if not (path := folder / f"{style.__name__}-{row.image.stem}.png").exists():
                style(ImageOps.grayscale(read_photo(row.image).image)).save(path)
            yield replace(row, image=path)

    return change


def thermal(grey):
    return ImageOps.colorize(ImageOps.invert(grey), "navy", "yellow", "crimson")


def outlines(grey):
    return ImageOps.autocontrast(grey.filter(ImageFilter.GaussianBlur(1)).filter(ImageFilter.FIND_EDGES), cutoff=2)


DOMAINS = {
    "one made-up word": (renamed({"chair"}), 20),
    "twelve made-up words": (renamed(WORDS), 200),
    "port and starboard": (reworded({"left": "port", "right": "starboard"}), 200),
    "made-up colours and sexes": (reworded(TRAITS), 200),
    "false colours": (restyled(thermal), 200),
    "outlines of furniture and dishes": (restyled(outlines, {"chair", "couch", "bed", "bowl", "cup"}), 200),
    "outlines": (restyled(outlines), 200),
}


def fine_tune(rows, folder, data):
    """Through the command, with no scene cached. Returns the seconds."""
    folder.mkdir()
    with (folder / "rows.csv").open("w", newline="", encoding="utf-8") as file:
        table = [(row.image.absolute(), row.text, json.dumps(row.boxes[0])) for row in rows]
        csv.writer(file).writerows([("image", "text", "box"), *table])
    for prepared in (data.model.backbone, *([data.model.eye.second.folder] if data.model.eye.second else ())):
        shutil.copytree(prepared, folder / "cache" / prepared.name)
    command = ["train", folder / "rows.csv", "--from", data.model.weights.folder, "--out", folder / "model"]
    command += ["--config", data.options.config] if data.options.config else []
    start, environment = time.perf_counter(), os.environ | {"DEIXIS_CACHE": str(folder / "cache")}
    subprocess.run([sys.executable, "-m", "deixis", *command], env=environment, stdout=sys.stderr, check=True)
    return time.perf_counter() - start


def percent(outcomes, test):
    return 100 * float(np.mean([bool(test(each)) for each in outcomes]))


def on_domain(model, rows):
    outcomes = run_examples(model, rows)
    return percent(outcomes, lambda each: each.is_right), percent(outcomes, lambda each: each.matches)


def on_val(model, data):
    true, false = run_examples(model, data.refcoco), run_examples(model, [e.example() for e in frozen_negatives(data)])
    sets = grouped(true + run_examples(model, data.flickr), lambda each: [each.example.dataset])
    return [
        " / ".join(f"{percent(rows, lambda each: each.is_right):.1f}" for rows in sets.values()),
        f"{percent(true, lambda each: each.matches):.1f} / {percent(false, lambda each: not each.matches):.1f}",
        f"{calibration_error(true + false):.3f}",
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--config", type=Path)
    parser.add_argument("--domains", nargs="+", choices=list(DOMAINS), default=list(DOMAINS))
    data = setting(parser)
    train = read_examples(data.options.data / "refcoco/train.jsonl")
    random.Random(0).shuffle(train)
    table = [["no fine-tuning", "", "", "", "", *on_val(data.model, data)]]
    with tempfile.TemporaryDirectory() as scratch:
        for name in data.options.domains:
            (change, count), folder = DOMAINS[name], Path(scratch)
            rows = [row for row, _ in zip(change(train, folder), range(count), strict=False)]
            seconds = fine_tune(rows, folder / name, data)
            tuned, held_out = deixis.load(folder / name / "model"), list(change(data.refcoco, folder))
            gains = zip(on_domain(data.model, held_out), on_domain(tuned, held_out), strict=True)
            changes = [f"{before:.1f} to {after:.1f}" for before, after in gains]
            table.append([name, f"{len(rows)} / {len(held_out)}", round(seconds), *changes, *on_val(tuned, data)])
    header = ["domain", "rows, given / held out", "seconds", "accuracy there", "answered there"]
    print_table("Fine-tuning", [*header, "val accuracy", "val answered / rejected", "val calibration error"], table)


if __name__ == "__main__":
    main()
