"""Examples from the CSV that `deixis label` writes, which has a row for each box."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from deixis.datasets.cells import is_empty, parse_box, parse_name, parse_path, parse_sides
from deixis.datasets.class_boxes import BoxedPhoto, Classes, class_examples
from deixis.datasets.example import Example
from deixis.datasets.files import Faults
from deixis.datasets.records import CORNERS, Record
from deixis.errors import DeixisError
from deixis.progress import tell


def read_label_table(
    records: Iterable[tuple[int, Record]], faults: Faults, images: Path | None, classes: Classes | None
) -> list[Example]:
    path, frames = faults.path, 0
    photos: dict[str, BoxedPhoto] = {}
    for line, record in records:
        if "doubt" in record:
            raise DeixisError(f"{path}: is a list to review, with one box of each photo; give the labels beside it.")
        if not is_empty(record.get("frame")):
            frames += 1
            continue
        try:
            _add(photos, record, f"line {line}", images or path.parent)
        except ValueError as error:
            faults.add(f"line {line}", error)
    if frames:
        tell(f"Left out {frames:,} rows of video frames; label with --format coco, which keeps frames as files.")
    # The table does not list a class that was found nowhere, so the class file may name more.
    names = {name for photo in photos.values() for name, _ in photo.boxes}.union(classes or ())
    return list(class_examples(path, list(photos.values()), names, classes))


def _add(photos: dict[str, BoxedPhoto], record: Record, origin: str, folder: Path) -> None:
    if (name := parse_path("image", record.get("image"))) is None:
        raise ValueError("no image; give the photo's path")
    name = name.removeprefix("./")  # this, and the ' before a class, keep a spreadsheet from changing the text
    label = (parse_name("label", record.get("label")) or "").removeprefix("'")
    corners = [record.get(each) for each in CORNERS]
    size, split = parse_sides(record.get("width"), record.get("height")), parse_name("split", record.get("split"))
    photo = photos.setdefault(name, BoxedPhoto(name, folder / name, size, origin, split))
    if (size or photo.size, split) != (photo.size, photo.split):
        raise ValueError(f"{name} has another size or split in {photo.origin}; give all its rows the same")
    if label:
        photo.boxes.append((label, parse_box(list(map(_with_point, corners)))))
    elif not all(map(is_empty, corners)):
        raise ValueError("the box has no label; give its class, or empty its corners too")


def _with_point(cell: Any) -> Any:
    """Many spreadsheets save 17.25 as 17,25. Three digits after the comma could be thousands, and stay refused."""
    return re.sub(r"^(\d+),(\d\d?)$", r"\1.\2", cell) if isinstance(cell, str) else cell
