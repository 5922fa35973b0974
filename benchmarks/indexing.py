"""Indexing: its speed against the bare backbone, and its memory and disk over a whole collection.

indexing.py speed DATA
indexing.py memory DATA INDEX    # sees every photo once, and leaves the index for search.py
"""

import argparse
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
from common import print_table
from PIL import Image

import deixis
from deixis.encoders.owlvit.vision_tower import VisionTower, fit_to_grid
from deixis.index.core import Index
from deixis.media.photos import read_photo
from deixis.runtime import Runtime
from deixis.storage import is_vacant
from deixis.vision.image_encoder import PATCHES

MARKS = (1_000, 2_000, 5_000, 10_000)
WINDOW = 500  # photos before a mark, which span at least one compaction


def full_size_jpegs(data: Path, folder: Path, count: int) -> list[Path]:
    """Most of the data is reduced, which would flatter decoding."""
    folder.mkdir()
    large = (path for path in sorted(data.glob("refcoco/photos/*")) if max(Image.open(path).size) >= 500)
    for _, path in zip(range(count), large, strict=False):
        read_photo(path).image.save(folder / f"{path.stem}.jpg", quality=90)
    return sorted(folder.iterdir())


def speed(options: argparse.Namespace) -> None:
    model = deixis.load(quality=options.quality, threads=options.threads)
    tower = VisionTower(model.backbone, Runtime(options.threads))
    with tempfile.TemporaryDirectory() as scratch:
        photos, location = Path(scratch, "photos"), Path(scratch, "index")
        paths = full_size_jpegs(options.data, photos, options.photos)

        def fitted(path: Path) -> Image.Image:
            return fit_to_grid(read_photo(path).image, PATCHES["fast"])

        def index() -> None:
            shutil.rmtree(location, ignore_errors=True)
            assert Index(location, model).update(photos).added == len(paths)

        ready = [fitted(path) for path in paths]
        contenders = {
            "the backbone, on pixels already decoded and resized": lambda: [len(tower.predict(x).boxes) for x in ready],
            "the backbone, from the files": lambda: [len(tower.predict(fitted(path)).boxes) for path in paths],
            "indexing, with commits and compaction": index,
        }
        tower.predict(ready[0]), model.see(paths[0]), Index(location, model).exists()
        seconds = {name: [] for name in contenders}
        for _ in range(options.rounds):
            for name, contender in contenders.items():
                start = time.perf_counter()
                contender()
                seconds[name].append(time.perf_counter() - start)
    rates = {name: len(paths) / statistics.median(times) for name, times in seconds.items()}
    bare = next(iter(rates.values()))
    rows = ((name, rate, 100 * rate / bare) for name, rate in rates.items())
    print_table(f"{len(paths)} full-size JPEGs", ["", "photos a second", "% of the bare backbone"], rows)


def memory(options: argparse.Namespace) -> None:
    if not is_vacant(options.index):
        sys.exit(f"{options.index}: is not empty; the measure needs a whole run.")
    command = [sys.executable, "-m", "deixis", "index", options.data, "--index", options.index]
    process = psutil.Popen(command + ["--threads", str(options.threads)] * bool(options.threads), stdout=sys.stderr)
    index, samples = Index(options.index), []
    while process.poll() is None:
        resident, cpu = process.memory_info().rss / 2**20, sum(process.cpu_times()[:2])
        samples.append((len(index), resident))
        time.sleep(1)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)

    windows = {mark: [mib for count, mib in samples if mark - WINDOW < count <= mark] for mark in MARKS}
    rows = ((mark, round(statistics.median(mib)), round(max(mib))) for mark, mib in windows.items() if mib)
    print_table(f"Resident memory over the {WINDOW} photos before", ["photos", "median MiB", "most MiB"], rows)
    size = sum(path.stat().st_size for path in options.index.rglob("*") if path.is_file())
    rows = [(len(index), size / len(index) / 1000, 1000 * cpu / len(index))]
    print_table("After compaction", ["photos", "KB a photo", "CPU ms a photo"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parts = parser.add_subparsers(required=True)
    for part in (speed, memory):
        sub = parts.add_parser(part.__name__)
        sub.set_defaults(part=part)
        sub.add_argument("data", type=Path, help="the folder with refcoco/ and flickr30k-entities/")
        sub.add_argument("--threads", type=int)
    parts.choices["speed"].add_argument("--photos", type=int, default=150)
    parts.choices["speed"].add_argument("--quality", default="fast", help="at fast, the backbone is the only encoder")
    parts.choices["speed"].add_argument("--rounds", type=int, default=3)
    parts.choices["memory"].add_argument("index", type=Path, help="a new folder")
    options = parser.parse_args()
    options.part(options)


if __name__ == "__main__":
    main()
