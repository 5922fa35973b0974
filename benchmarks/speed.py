"""Time and memory, beside transformers and OpenVINO on the same photos and threads. Run it on an idle machine."""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from common import print_table, processor
from peers import Transformers, WithSiglip2
from PIL import Image

import deixis
from deixis.datasets import read_examples

PIPELINE = "transformers pipeline"
ANY_LENGTH, BATCHED = "standard, any length", "fast, each of 50 in a batch"
FURTHER = 4  # phrases for each photo
MEMORY_PROBE = """
import sys, deixis
model = deixis.load(quality=sys.argv[1], threads=int(sys.argv[2]))
for photo in sys.argv[3:]:
    model.find(photo, "the person left of the table")
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""


class Stopwatch:
    """Contenders take turns on each photo, so that a drifting machine treats them alike."""

    def __init__(self):
        self.times = defaultdict(list)

    def turn(self, name, work, count=1):
        time.sleep(0.2)  # as when a person types; besides, the last contender's threads spin for a while
        start = time.perf_counter()
        work()
        self.times[name].append(1000 * (time.perf_counter() - start) / count)

    def row(self, name):
        median = float(np.median(self.times[name]))
        factor = float(np.median(self.times[PIPELINE])) / median
        return [name, median, float(np.percentile(self.times[name], 95)), f"{factor:.1f}x"]


def as_jpegs(rows, count, folder):
    """Full-size photos, each with those of its phrases that fit the pipeline's 16 tokens."""
    texts = defaultdict(list)
    for row in rows:
        if max(Image.open(row.image).size) >= 500 and len(row.text) <= 45 and not row.text.isdigit():
            texts[row.image].append(row.text)
    chosen = {}
    for path in random.Random(0).sample(sorted(path for path in texts if len(texts[path]) > 1), count):
        Image.open(path).convert("RGB").save(folder / f"{path.stem}.jpg", quality=90)
        chosen[folder / f"{path.stem}.jpg"] = texts[path]
    return chosen


def sized_jpegs(photos, folder):
    """Decoding time follows the file's size, so the large one comes with a phone's grain and without."""
    small = Image.open(photos[0]).resize((640, 480))
    smooth = small.resize((4000, 3000))
    grain = np.random.default_rng(0).normal(0, 4, (3000, 4000, 1))
    grainy = Image.fromarray((np.asarray(smooth) + grain).clip(0, 255).astype(np.uint8))
    files = {}
    for index, picture in enumerate((small, smooth, grainy)):
        picture.save(path := folder / f"sized-{index}.jpg", quality=90)
        files[f"{picture.width}x{picture.height} JPEG, {path.stat().st_size / 1e6:.1f} MB"] = path
    return files


def cosine(first, second):
    return np.mean((first * second).sum(1) / np.linalg.norm(first, axis=1) / np.linalg.norm(second, axis=1))


def openvino_contenders(usual, photos, threads):
    from openvino_peer import OpenVino, openvino_precisions

    contenders, reference = {}, None
    for size, precision in [*(((768, 768), each) for each in openvino_precisions()), ((512, 384), "int8")]:
        peer = OpenVino(usual, size, precision, photos, threads)
        name = f"OpenVINO {precision}, {size[0]}x{size[1]}"
        if size == (768, 768):
            reference = peer.embeddings(photos[-1]) if reference is None else reference
            name += f" (cosine to float32 {cosine(peer.embeddings(photos[-1]), reference):.3f})"
        contenders[name] = peer.find
    return contenders


def measure(rows, folder, count, threads, quick):
    phrases = as_jpegs(rows, count + 1, folder)
    photos, qualities = list(phrases), ("fast", "standard") if quick else ("fast", "standard", "high")
    models = {quality: deixis.load(quality=quality, threads=threads) for quality in qualities}
    fast, standard, usual = models["fast"], models["standard"], Transformers(threads)
    assembled = WithSiglip2(usual)
    contenders = {PIPELINE: usual.find, f"transformers, with SigLIP 2 on {assembled.CROPS} crops": assembled.find}
    contenders |= {f"deixis, {quality}": model.find for quality, model in models.items()}
    contenders |= {} if quick else openvino_contenders(usual, photos, threads)

    for find in contenders.values():
        find(photos[0], "the smiling man on the left")
    watch, sized = Stopwatch(), sized_jpegs(photos, folder)
    unseen = sorted({row.text for row in rows if not row.text.isdigit()} - {each[0] for each in phrases.values()})
    random.Random(0).shuffle(unseen)
    unseen, long = unseen[::2], [text for text in unseen[1::2] if len(text.split()) >= 5]
    for photo in photos[1:]:
        for name, find in contenders.items():
            watch.turn(name, partial(find, photo, phrases[photo][0]))
        scene, features = fast.see(photo), assembled.features(photo, phrases[photo][0])
        verified = partial(standard.find, standard.see(photo))
        further = {
            "fast, five words or more": partial(fast.find, scene),
            "standard, five words or more": verified,
            "transformers' text tower, image features reused": partial(usual.find_again, features[0]),
            "the same with SigLIP 2's text tower": partial(assembled.find_again, features),
        }
        for _ in range(FURTHER):
            text = long.pop()
            for name, find in further.items():
                watch.turn(name, partial(find, text))
            watch.turn(ANY_LENGTH, partial(verified, unseen.pop()))
        watch.turn(BATCHED, partial(fast.find_each, scene, random.Random(photo.name).sample(unseen, 50)), 50)
        for name, path in sized.items():
            watch.turn(name, partial(fast.find, path, phrases[photo][0]))

    header = ["", "median ms", "95th percentile", "against the pipeline"]
    print_table("A new photo with one phrase", header, map(watch.row, contenders))
    print_table("A further phrase", header, map(watch.row, [*further, ANY_LENGTH, BATCHED]))
    medians = {name: float(np.median(watch.times[name])) for name in sized}
    ratios = [[name, median, f"{median / next(iter(medians.values())):.2f}x"] for name, median in medians.items()]
    print_table("By file size", ["", "median ms", "against the smallest"], ratios)

    for photo, quality in product(photos[1:], qualities):
        command = ["-m", "deixis", "find", photo, phrases[photo][0], "--quality", quality, "--threads", str(threads)]
        command += ["--min-confidence", "0"]  # so that any status but 0 is a failure
        watch.turn(quality, partial(subprocess.check_output, [sys.executable, *command]))
    print_table("`deixis find` as a whole process", header[:3], (watch.row(quality)[:3] for quality in qualities))
    for quality in qualities if sys.platform == "linux" and not quick else ():
        command = [sys.executable, "-c", MEMORY_PROBE, quality, str(threads), *photos, *sized.values()]
        print(f"Peak memory over all these photos, {quality}: {int(subprocess.check_output(command)) / 1024:.0f} MiB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with refcoco/")
    parser.add_argument("--photos", type=int, default=15)
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--quick", action="store_true", help="leave out OpenVINO, the high quality and the memory")
    options = parser.parse_args()
    print(f"{processor()}, {options.threads} threads, {options.photos} photos")
    with tempfile.TemporaryDirectory() as folder:
        rows = read_examples(options.data / "refcoco/val.jsonl")
        measure(rows, Path(folder), options.photos, options.threads, options.quick)


if __name__ == "__main__":
    main()
