"""Indexing, and labelling with one class and with many, beside the bare encoders. Run it on an idle machine."""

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

import lancedb  # noqa: F401  (now, so that no round pays for the import)
from common import print_table, processor

import deixis
from deixis.media.folders import walk


def label(model, folder, classes):
    with tempfile.TemporaryDirectory() as scratch:
        deixis.label(folder, classes, format="coco", out=Path(scratch, "labels.json"), model=model)


def index(model, folder):
    with tempfile.TemporaryDirectory() as scratch:
        deixis.Index(scratch, model).update(folder)


def encode(eye, folder, threads):
    """One photo on each core."""
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(eye.see, folder.iterdir()))


def measure(folder, classes, quality, options):
    model = deixis.load(quality=quality, threads=options.threads)
    eye, photo = deixis.load(quality=quality, threads=1).eye, next(folder.iterdir())
    contenders = {
        "bare": partial(encode, eye, folder, options.threads),
        "one": partial(label, model, folder, classes[:1]),
        "many": partial(label, model, folder, classes),
        "index": partial(index, model, folder),
    }
    # What happens once, however many photos follow: opening the encoders, and embedding the classes' names.
    model.find_each(eye.see(photo), classes)
    times = {name: [] for name in contenders}
    for _ in range(options.rounds):
        for name, work in contenders.items():
            start = time.perf_counter()
            work()
            times[name].append(1000 * (time.perf_counter() - start) / options.photos)
    bare, one, many, indexing = map(statistics.median, times.values())
    return [quality, bare, one, many, indexing, f"{bare / one:.0%}", f"{bare / indexing:.0%}", f"{many / one:.2f}x"]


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
    header = ["", "bare encoders", "1 class", f"{len(classes)} classes", "indexing"]
    header += ["1 class, of the bare rate", "indexing, of the bare rate", "many against 1"]
    print_table(f"{processor()}, {options.threads} threads, {options.photos} photos: ms a photo", header, rows)


if __name__ == "__main__":
    main()
