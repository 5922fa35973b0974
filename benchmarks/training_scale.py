"""Cases a second of `deixis train`, and its memory at RefCOCO's full size, on repeated data. Linux only."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from itertools import cycle
from pathlib import Path

import numpy as np
from common import print_table, setting
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from deixis.datasets import read_examples
from deixis.progress import track
from deixis.vision.scene_cache import StoredScene, stored_scenes

PHOTOS, ROWS_A_PHOTO = 20_000, 6
ENDINGS = ("", " over there", " in daylight")  # so that repeated texts are distinct, as real ones would be
STEPS = 100


def write_data(data, folder):
    """Each copy of a photo has bytes of its own, and a copy of its scene in the run's cache."""
    rows = list({row.image: row for row in read_examples(data.options.data / "refcoco/train.jsonl")}.values())
    others = read_examples(data.options.data / "refcoco/train-without-photos.jsonl.gz")
    texts = cycle([row.text + ending for ending in ENDINGS for row in others])
    originals = stored_scenes(data.model.eye, [row.image for row in rows])
    for original in track(originals.values(), "Seeing photos"):
        original()
    os.environ["DEIXIS_CACHE"] = str(folder / "cache")
    shutil.copytree(data.model.backbone, folder / "cache" / data.model.backbone.name)
    names = sorted({name for photo in data.annotations.values() for name in photo.categories})
    instances = {"images": [], "annotations": [], "categories": [{"id": name, "name": name} for name in names]}
    with (folder / "rows.jsonl").open("w", encoding="utf-8") as file:
        for number, row in zip(track(range(PHOTOS), "Copying"), cycle(rows)):
            (copy := folder / f"{number}.webp").write_bytes(row.image.read_bytes() + str(number).encode())
            originals[row.image]().save(StoredScene(data.model.eye, copy)._file(given=False, detected=True))
            known = data.annotations[row.image_id]
            instances["images"].append({"id": number, "width": known.size[0], "height": known.size[1]})
            for (x1, y1, x2, y2), name in zip(known.boxes.tolist(), known.categories, strict=True):
                box = {"image_id": number, "category_id": name, "bbox": [x1, y1, x2 - x1, y2 - y1]}
                instances["annotations"].append(box)
            for _ in range(ROWS_A_PHOTO):
                cells = {"text": next(texts), "box": row.boxes[0], "category": row.category}
                print(json.dumps({"image": copy.name, "image_id": number} | cells), file=file)
    (folder / "instances.json").write_text(json.dumps(instances), encoding="utf-8")


def rates(curves):
    log = EventAccumulator(str(curves)).Reload() if curves.exists() else None
    return log.Scalars("cases a second") if log and log.Tags()["scalars"] else []


def speed(data, folder):
    """A short run on RefCOCO's train rows, with the shipped batch size."""
    refcoco, cores = data.options.data / "refcoco", os.cpu_count()
    (folder / "short.toml").write_text("epochs = 0.3\nhold_back = 0")
    command = ["-m", "deixis", "train", refcoco / "train.jsonl", "--instances", refcoco / "instances.json.gz"]
    for processes, threads in ((1, 1), (1, cores), (cores, 1)):
        launcher = ["-m", "torch.distributed.run", "--standalone", "--local-addr", "127.0.0.1"]
        launcher = [*launcher, "--nproc-per-node", str(processes)] if processes > 1 else []
        out = folder / f"{processes}x{threads}"
        options = ["--config", folder / "short.toml", "--threads", str(threads), "--out", out]
        subprocess.run([sys.executable, *launcher, *command, *options], stdout=sys.stderr, check=True)
        yield processes, threads, round(np.median([step.value for step in rates(out / "curves")]))


def peak_memory(data, folder):
    """In GiB, once every text is prepared and training is under way."""
    write_data(data, folder)
    command = ["train", folder / "rows.jsonl", "--instances", folder / "instances.json", "--out", folder / "run"]
    run = subprocess.Popen([sys.executable, "-m", "deixis", *command, "--threads", "1"])
    while len(rates(folder / "run/curves")) < STEPS:
        if run.poll() is not None:
            sys.exit("the run ended early")
        time.sleep(10)
    status = Path(f"/proc/{run.pid}/status").read_text().splitlines()
    run.kill()
    return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) / 2**20


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["speed", "memory"])
    data = setting(parser)
    with tempfile.TemporaryDirectory() as folder:
        if data.options.only != "memory":
            print_table("Training", ["processes", "threads each", "cases a second"], list(speed(data, Path(folder))))
        if data.options.only != "speed":
            peak = peak_memory(data, Path(folder))
            print(f"Peak memory with {PHOTOS * ROWS_A_PHOTO:,} rows on {PHOTOS:,} photos: {peak:.2f} GiB")


if __name__ == "__main__":
    main()
