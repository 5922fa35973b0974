"""What the benchmarks share: the val data, the backbone on its own, a server, and Markdown tables."""

import argparse
import os
import platform
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

import deixis
from deixis.datasets import Example, read_examples
from deixis.datasets.coco import AnnotatedPhoto, read_instances
from deixis.encoders.owlvit import prepared
from deixis.encoders.owlvit.spec import FINGERPRINT
from deixis.encoders.owlvit.text_tower import TextTower
from deixis.encoders.owlvit.vision_tower import VisionTower, fit_to_grid, logits
from deixis.media.photos import read_photo
from deixis.runtime import Precision, Runtime
from deixis.storage import cache_folder, fingerprint, replacing
from deixis.vision.image_encoder import PATCHES


@dataclass(frozen=True)
class Setting:
    model: deixis.Model
    refcoco: list[Example]
    flickr: list[Example]
    annotations: dict[str, AnnotatedPhoto]
    options: argparse.Namespace


def setting(parser: argparse.ArgumentParser) -> Setting:
    parser.add_argument("data", type=Path, help="the folder with refcoco/ and flickr30k-entities/")
    parser.add_argument("--model", type=Path)
    parser.add_argument("--quality", choices=list(PATCHES))
    options = parser.parse_args()
    return Setting(
        deixis.load(options.model, quality=options.quality),
        read_examples(options.data / "refcoco/val.jsonl"),
        read_examples(options.data / "flickr30k-entities", split="val"),
        read_instances(options.data / "refcoco/instances.json.gz"),
        options,
    )


class Backbone:
    """OWL-ViT alone, over all of its boxes. Its predictions are cached on disk."""

    def __init__(self, precision: Precision, patches: int) -> None:
        folder, self._patches = prepared(precision), patches
        self._vision, text = VisionTower(folder, Runtime()), TextTower(prepared("int8"), Runtime())
        self._embed = cache(lambda phrase: text.embed([[phrase]])[0])
        self._cache = cache_folder() / f"predictions-{FINGERPRINT}-{precision}-{patches}"
        self._see = cache(self._see)

    def boxes(self, photo: Path) -> np.ndarray:
        return self._see(photo)["boxes"]

    def scores(self, photo: Path, text: str) -> np.ndarray:
        seen = self._see(photo)
        return logits(np.einsum("nd,pd->np", seen["embeddings"], self._embed(text)), seen["calibration"])[:, 0]

    def choose(self, example: Example) -> np.ndarray:
        return self.boxes(example.image)[self.scores(example.image, example.text).argmax()]

    def _see(self, path: Path) -> dict[str, np.ndarray]:
        stored = self._cache / f"{fingerprint(path)}.npz"
        if not stored.exists():
            photo = read_photo(path)
            seen = self._vision.predict(fit_to_grid(photo.image, self._patches))
            with replacing(stored) as scratch:
                boxes = seen.boxes * np.array([photo.width, photo.height] * 2)
                np.savez(scratch, boxes=boxes, embeddings=seen.embeddings, calibration=seen.logit_scaling)
        return dict(np.load(stored))


@cache
def reference_backbone() -> Backbone:
    """As published: float32, at 768 x 768."""
    return Backbone("float32", PATCHES["high"])


@cache
def annotated_boxes(photo: Path, annotation: AnnotatedPhoto) -> np.ndarray:
    """In the pixels of the file at hand, which may be a squashed copy."""
    image = read_photo(photo)
    return annotation.boxes * np.tile(np.array([image.width, image.height]) / annotation.size, 2)


@contextmanager
def serving(*options: object) -> Iterator[tuple[str, int]]:
    """The address and process id of `deixis serve`."""
    command = [sys.executable, "-m", "deixis", "serve", "--port", "0", *map(str, options)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | {"DEIXIS_TOKEN": ""}) as process:
        try:
            yield process.stdout.readline().strip(), process.pid
        finally:
            process.terminate()


def memory_mib(pid: int, field: str = "VmRSS") -> float:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024


def processor() -> str:
    info = Path("/proc/cpuinfo")
    names = [line for line in info.read_text().splitlines() if "model name" in line] if info.exists() else []
    return names[0].split(": ")[1] if names else platform.processor()


def print_table(title: str, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    print(f"\n{title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in row) + " |")
