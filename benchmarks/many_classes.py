"""Labelling new photos with one class and with many, beside the bare encoders. Run it on an idle machine."""

import argparse
import json
import os
import shutil
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from common import print_table, processor

import deixis
from deixis.media.folders import walk


def label(model, folder, classes):
    with tempfile.TemporaryDirectory() as scratch:
        deixis.label(folder, classes, format="coco", out=Path(scratch, "labels.json"), model=model)


def encode(eye, folder, threads):
    """One photo on each core."""
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(eye.see, folder.iterdir()))


def measure(folder, classes, quality, options):
    model = deixis.load(quality=quality, threads=options.threads)
    contenders = {
        "bare": partial(encode, deixis.load(quality=quality, threads=1).eye, folder, options.threads),
        "one": partial(label, model, folder, classes[:1]),
        "many": partial(label, model, folder, classes),
    }
    model.find_each(next(folder.iterdir()), classes)  # a class's name is embedded once, however many photos follow
    times = {name: [] for name in contenders}
    for _ in range(options.rounds):
        for name, work in contenders.items():
            start = time.perf_counter()
            work()
            times[name].append(1000 * (time.perf_counter() - start) / options.photos)
    bare, one, many = map(statistics.median, times.values())
    return [quality, bare, one, many, f"{bare / one:.0%}", f"{many / one:.2f}x"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with coco/")
    parser.add_argument("--photos", type=int, default=100)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    options = parser.parse_args()
    classes = [each["name"] for each in json.loads((options.data / "coco/val.json").read_bytes())["categories"]]
    with tempfile.TemporaryDirectory() as folder:
        for photo in walk(options.data / "coco").files[: options.photos]:
            shutil.copy(options.data / "coco" / photo.path, folder)
        rows = [measure(Path(folder), classes, quality, options) for quality in ("fast", "standard")]
    header = ["", "bare encoders", "1 class", f"{len(classes)} classes", "1 class, of the bare rate", "many against 1"]
    print_table(f"{processor()}, {options.threads} threads, {options.photos} photos: ms a photo", header, rows)


if __name__ == "__main__":
    main()
