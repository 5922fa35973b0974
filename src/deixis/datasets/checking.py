"""Holds rows against their photos."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from deixis.datasets.example import Example
from deixis.datasets.files import Faults, is_file
from deixis.errors import DeixisError
from deixis.media.photos import read_photo
from deixis.progress import track

Size = tuple[int, int]

SLACK = 0.02  # of a side: labelling tools let a box stray a little past the edge
SCALES = {100: "percentages of the photo's sides", 1000: "thousandths of the photo's sides"}
ENOUGH_BOXES = 10  # to tell a scale from chance


def checked(examples: Sequence[Example], faults: Faults) -> list[Example]:
    """The rows, each with the size of its boxes' frame."""
    sizes: dict[Path, Size] = {}
    problems: dict[Path, str] = {}
    for photo in track(dict.fromkeys(each.image for each in examples if each.image), "Checking photos"):
        try:
            sizes[photo] = upright_size(photo)
        except DeixisError as error:
            hint = "" if is_file(photo) else ", or name the photos' folder with --images"
            problems[photo] = str(error).removesuffix(".") + hint
    sized = []
    for example in examples:
        if example.image in problems:
            faults.add(example.origin, problems[example.image])
            continue
        upright = sizes[example.image] if example.image else example.size
        assert upright, "a row without a photo states its size"
        sized.append(replace(example, size=example.size or upright))
        if cause := _misfit(example, upright):
            faults.add(example.origin, cause)
    _check_scale([each for each in sized if each.boxes], faults)
    return sized


def require_photos(data: Path, examples: Iterable[Example], layout: str) -> None:
    """A score on part of a benchmark would pass for the whole, so no photo may be missing."""
    photos = dict.fromkeys(each.image for each in examples if each.image)
    if missing := [photo for photo in photos if not is_file(photo)]:
        raise DeixisError(
            f"{data}: {len(missing):,} of its {len(photos):,} photos are missing, such as {missing[0].name}; "
            f"name their folder with --images, or lay the data out as {layout}."
        )


def upright_size(photo: Path) -> Size:
    read = read_photo(photo, min_pixels=1000)
    return read.width, read.height


def is_sideways(frame: Size, upright: Size) -> bool:
    """Whether the frame has the photo's shape after a quarter turn. Either may be a resized copy's."""
    is_crosswise = (frame[0] - frame[1]) * (upright[0] - upright[1]) < 0
    return is_crosswise and math.isclose(frame[0] / frame[1], upright[1] / upright[0], rel_tol=SLACK)


def _misfit(example: Example, upright: Size) -> str | None:
    width, height = frame = example.size or upright
    if is_sideways(frame, upright):
        return (
            f"the labels are for a {width}x{height} photo, but upright it is {upright[0]}x{upright[1]}; "
            "label it as its EXIF rotation shows it"
        )
    for box in example.boxes:
        if not _is_inside(box, frame):
            hint = "label it upright, and x first" if _is_inside(box, frame[::-1]) else "give pixels of this very file"
            return f"the box {list(box)} lies outside the {width}x{height} photo; {hint}"
    return None


def _is_inside(box: Sequence[float], frame: Size) -> bool:
    return all(-SLACK * side <= value <= (1 + SLACK) * side for value, side in zip(box, frame * 2, strict=True))


def _check_scale(examples: Sequence[Example], faults: Faults) -> None:
    """Boxes that fill a small square in the corner of much larger photos were not measured in pixels."""
    boxes = np.array([box for each in examples for box in each.boxes])
    if len(boxes) < ENOUGH_BOXES:
        return
    reach, longer_side = boxes[:, 2:].max(axis=0), np.median([max(each.size or ()) for each in examples])
    for scale, meaning in SCALES.items():
        if reach.min() > 0.8 * scale and reach.max() <= scale < longer_side / 1.5:
            faults.add(
                examples[0].origin,
                f"from here on no box passes {scale}, so they look like {meaning}; give pixels "
                "(if they are pixels, add a row with a box further right or lower)",
            )
