"""Track ids for the labelled frames of videos, found by following each box through the frames in between."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path

import numpy as np

from deixis.boxes import iou, nms
from deixis.errors import DeixisError
from deixis.labelling.labels import Labelled
from deixis.media.video import open_video
from deixis.model import Model
from deixis.progress import track

SAME_THING = 0.7  # the IoU from which boxes of two classes share an id


def follow_labels(model: Model, folder: Path, pictures: Iterable[Labelled]) -> dict[tuple[str, int], list[int]]:
    """By path and frame, the id of each label. No two videos share an id."""
    ids, highest = {}, 0
    for file, group in groupby((each for each in pictures if each.frame is not None), lambda each: each.file):
        file.check_unchanged(folder, "labelled", "run the command again")
        offset = highest
        for number, found in _identified(model, folder / file.path, group):
            ids[file.path, number] = [offset + each for each in found]
            highest = max([highest, *ids[file.path, number]])
    return ids


def _identified(model: Model, path: Path, pictures: Iterable[Labelled]) -> Iterator[tuple[int, list[int]]]:
    from deixis.tracking.follower import Follower  # SciPy belongs to the extra

    follower = Follower(model)
    with open_video(path) as video:
        frames = iter(track(video.played(), f"Tracking in {path.name}", video.length))
        for picture in pictures:
            for frame in frames:
                if frame.number == picture.frame:
                    break
                follower.matches(frame.image, frame.seconds)
            else:
                raise DeixisError(f"{path}: has changed since it was labelled; run the command again.")
            boxes = np.reshape([each.xyxy for each in picture.labels], (-1, 4))
            things = boxes[nms(boxes, np.array([each.confidence for each in picture.labels]), SAME_THING)]
            found = follower.identify(frame.image, frame.seconds, things)
            yield frame.number, [found[overlaps.argmax()] for overlaps in iou(boxes, things)]
