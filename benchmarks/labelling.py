"""Labelling an indexed folder with a new phrase, beside the transformers pipeline. Run it on an idle machine.

deixis labels the whole folder and writes COCO. The pipeline, whose time a photo does not depend on the folder's size,
takes a sample of the same photos before and after each run. Loading is left out for both.
"""

import argparse
import os
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

from common import print_table
from peers import Transformers

import deixis
from deixis.index.core import Index
from deixis.labelling.run import label
from deixis.media.folders import walk

PHRASES = ("a person", "a man next to a bicycle")  # one that most photos match, and a relation


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("index", help="made by `deixis index`, of this folder or one above it")
    parser.add_argument("--phrases", nargs="+", default=PHRASES)
    parser.add_argument("--sample", type=int, default=5, help="photos for the pipeline, before and after each run")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    options = parser.parse_args()

    model, files = deixis.load(threads=options.threads), walk(options.folder).files
    stored = Index(options.index, model).stored(options.folder, files)
    if not (photos := [options.folder / file.path for file in files if stored.fresh_digest(file.path)]):
        sys.exit(f"{options.index}: holds nothing of {options.folder}; index it first.")
    pipeline, chooser = Transformers(options.threads), random.Random(0)
    pipeline.find(photos[0], "a warm start")

    def pipeline_seconds(phrase: str) -> list[float]:
        seconds = []
        for photo in chooser.choices(photos, k=options.sample):
            start = time.perf_counter()
            pipeline.find(photo, phrase)
            seconds.append(time.perf_counter() - start)
        time.sleep(0.2)  # its threads spin for a while
        return seconds

    rows = []
    for phrase in options.phrases:
        before = pipeline_seconds(phrase)
        with tempfile.TemporaryDirectory() as scratch:
            start, out = time.perf_counter(), Path(scratch, "labels.json")
            report = label(options.folder, [phrase], format="coco", out=out, index=options.index, model=model)
            ours = (time.perf_counter() - start) / report.pictures
        if report.from_index < report.pictures:
            sys.exit(f"{options.index}: lacks {report.pictures - report.from_index} of the photos; index them first.")
        theirs = statistics.median(before + pipeline_seconds(phrase))
        rows.append([phrase, report.boxes[phrase], f"{1000 * ours:.2f}", 1000 * theirs, f"{theirs / ours:.0f}x"])
    header = ["phrase", "boxes", "ms a photo", "the pipeline's ms", "against the pipeline"]
    print_table(f"Labelling {len(photos)} indexed photos", header, rows)


if __name__ == "__main__":
    main()
