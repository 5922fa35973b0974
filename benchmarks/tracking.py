"""Tracking: the ten clips beside OpenCV's tracker, composed clips with things that hide, and speed beside `find`.

python benchmarks/tracking.py ../shared/data [--only clips|composed|speed] [--composed 24]
"""

import argparse
import json
import os
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from common import memory_mib, print_table, processor
from PIL import Image
from tracking_clips import composed_clips

import deixis
from deixis.boxes import iou
from deixis.media.video import open_video

LOOK_ALIKES = ("basketball-a", "basketball-b", "crossing")
NOWHERE = (0, 0, 0, 0)
GONE, BACK = 0.02, 0.9  # shares of a thing that can be seen


def first_boxes(frames: Iterable[deixis.TrackedFrame]) -> np.ndarray:
    """Those of the first id. Under another id, the right box does not count."""
    return np.array([next((each.xyxy for each in frame.matches if each.track_id == 1), NOWHERE) for frame in frames])


def is_right(found: np.ndarray, true: np.ndarray) -> np.ndarray:
    return np.diag(iou(found, true)) > 0.5


def pictures(path: Path) -> Iterator[Image.Image]:
    with open_video(path) as video:
        yield from (frame.image for frame in video.played())


def opencv_boxes(path: Path, box: np.ndarray) -> np.ndarray:
    """MIL is the one tracker of OpenCV's main package that needs no weights."""
    import cv2

    frames, tracker = map(np.array, pictures(path)), cv2.TrackerMIL.create()
    tracker.init(next(frames), np.rint([*box[:2], *box[2:] - box[:2]]).astype(int).tolist())
    updates = map(tracker.update, frames)
    return np.array([box, *((x, y, x + w, y + h) if is_found else NOWHERE for is_found, (x, y, w, h) in updates)])


def clips(model: deixis.Model, data: Path, _: int) -> None:
    scores = {}
    for path in sorted(data.glob("video/*.mp4")):
        truth = json.loads(path.with_suffix(".json").read_text())
        true = np.array(truth["boxes"], float)
        found = (
            first_boxes(model.track(path, truth["text"])),
            first_boxes(model.track(path, box=true[0])),
            opencv_boxes(path, true[0]),
        )
        scores[path.stem] = [100 * is_right(each, true).mean() for each in found]
    means = {"mean": list(scores), "the three with look-alikes": LOOK_ALIKES}
    scores |= {name: np.mean([scores[each] for each in names], axis=0) for name, names in means.items()}
    header = ["clip", "from the text", "from the true box", "OpenCV's MIL, from the true box"]
    print_table("Frames above IoU 0.5, %", header, ([name, *row] for name, row in scores.items()))


def composed(model: deixis.Model, data: Path, count: int) -> None:
    """A return keeps its id if most frames that show the whole thing again have the right box, under that id."""
    kept, empty = defaultdict(list), defaultdict(list)
    for clip in composed_clips(data / "coco", count, seed=1):
        found = first_boxes(model.track(clip.frames, box=clip.boxes[0]))
        is_back = (clip.shown > BACK) & (np.arange(len(found)) > clip.shown.argmin())
        for kind in (clip.kind, "all"):
            kept[kind] += [is_right(found, clip.boxes)[is_back].mean() > 0.5] if is_back.any() else []
            empty[kind] += list(~found[clip.shown < GONE].any(axis=1))
    rows = ([kind, *(f"{sum(each[kind])} of {len(each[kind])}" for each in (kept, empty))] for kind in kept)
    header = ["clips", "returns that keep their id", "frames without the thing that have no box"]
    print_table("Composed clips, from the true box", header, sorted(rows, key=lambda row: row[0] == "all"))


def speed(model: deixis.Model, data: Path, _: int) -> None:
    texts = {path: json.loads(path.with_suffix(".json").read_text())["text"] for path in data.glob("video/*.mp4")}
    texts = {path: text for path, text in sorted(texts.items()) if path.stem not in LOOK_ALIKES}  # the rest are 480p
    path, text = next(iter(texts.items()))
    model.find(next(pictures(path)), text)
    ways = {
        "find on each frame": lambda path, text: (model.find(each, text) for each in islice(pictures(path), 8)),
        "track": lambda path, text: model.track(path, text),
        "track, limit=None": lambda path, text: model.track(path, text, limit=None),
    }
    rows = []
    for name, way in ways.items():
        start, cpu = time.perf_counter(), time.process_time()
        count = sum(1 for each in texts.items() for _ in way(*each))
        rows.append([name, count / (time.perf_counter() - start), 1000 * (time.process_time() - cpu) / count])
    print_table(f"Speed at 480p, on {processor()}", ["", "frames a second", "CPU ms a frame"], rows)

    frames = list(pictures(path))
    stream = islice(cycle([*frames, *frames[::-1]]), 3001)
    rows = [[each.frame, memory_mib(os.getpid())] for each in model.track(stream, text) if each.frame % 1000 == 0]
    print_table("Memory in a long stream", ["frame", "MiB"], rows)


if __name__ == "__main__":
    parts = {each.__name__: each for each in (clips, composed, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with video/ and coco/")
    parser.add_argument("--only", choices=list(parts))
    parser.add_argument("--composed", type=int, default=24, help="how many clips to compose")
    parser.add_argument("--threads", type=int)
    options = parser.parse_args()
    loaded = deixis.load(threads=options.threads)
    for part in [parts[options.only]] if options.only else parts.values():
        part(loaded, options.data, options.composed)
