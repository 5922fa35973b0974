"""Reads each format of `deixis label`, and writes it again with the decisions in it.

A record is changed only where a decision says so. Whatever else it holds, such as a mask or a track id, stays.
"""

import codecs
import csv
import io
import json
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote

import numpy as np
from PIL import Image

from deixis.boxes import enclosing
from deixis.datasets.records import CORNERS
from deixis.errors import DeixisError
from deixis.labelling.formats.coco import coco_segmentation
from deixis.labelling.formats.csv_files import as_text
from deixis.labelling.formats.destination import COPIES
from deixis.labelling.formats.label_export import write_array
from deixis.labelling.formats.label_studio import LOCAL_FILES, region
from deixis.labelling.formats.yolo import yolo_line
from deixis.labelling.labels import Label, Labelled
from deixis.labelling.review.boxes import Candidate, Picture
from deixis.labelling.review.brush import brush_array, column_runs
from deixis.media.folders import File
from deixis.results import Box

Read = Callable[[Path], bytes]

SURE = 1.0  # the confidence of a box that a person has accepted


class Reviewed(ABC):
    """`read` gives a file as it was before the review."""

    def __init__(self, path: Path, images: Path) -> None:
        self.path, self.images, self.copies = path, images, Path(f"{path}.{COPIES}")
        self.class_ids: dict[str, Any] = {}
        self.pictures: list[Picture] = []
        self.has_masks = False

    @abstractmethod
    def load(self, read: Read) -> None: ...

    @abstractmethod
    def files(self) -> dict[Path, bytes]:
        """The content of each file of labels, with the decisions."""

    def outline(self, picture: Picture, record: Any) -> Any:
        """A record's mask in one of COCO's forms: polygons, or run lengths. None if it has none."""
        return None

    def _photo(self, name: str) -> Path:
        """Whatever an export says, only the labelled folder and the run's own copies are read."""
        path = PurePosixPath(name)
        if path.parent.name == self.copies.name:
            return self.copies / path.name
        if Path(name).anchor or ".." in Path(name).parts:
            raise DeixisError(f"{self.path}: names {name!r}, outside the labelled folder; give the export as written.")
        return self.images / path

    def _kept(self, picture: Picture, revise: Callable[[Candidate], Any]) -> Iterator[Any]:
        return (revise(box) if box.decision else box.record for box in picture.boxes if box.outcome.accepted)


class Coco(Reviewed):
    def load(self, read: Read) -> None:
        self.document = json.loads(read(self.path))
        names = {each["id"]: each["name"] for each in self.document["categories"]}
        self.class_ids = {name: number for number, name in names.items()}
        self.by_id = {
            each["id"]: Picture(self._photo(each["file_name"]), (each["width"], each["height"]))
            for each in self.document["images"]
        }
        self.pictures = list(self.by_id.values())
        for each in self.document["annotations"]:
            x, y, width, height = each["bbox"]
            xyxy = rounded((x, y, x + width, y + height))
            self.by_id[each["image_id"]].boxes.append(
                Candidate(names[each["category_id"]], xyxy, each.get("score"), each)
            )
        first = next(filter(None, (each.get("segmentation") for each in self.document["annotations"])), None)
        self.has_masks, self.as_polygons = bool(first), isinstance(first, list)

    def outline(self, picture: Picture, record: Any) -> Any:
        return record.get("segmentation") or None

    def files(self) -> dict[Path, bytes]:
        last = max((each["id"] for each in self.document["annotations"]), default=0)
        annotations = []
        for image_id, picture in self.by_id.items():
            for record in self._kept(picture, self._revised):
                last += "id" not in record
                annotations.append({"id": last, "image_id": image_id} | record)
        parts = (self.document | {"annotations": annotations}).items()
        return {self.path: b"{%b}\n" % b",\n".join(_json(key) + b": " + _json(part) for key, part in parts)}

    def _revised(self, box: Candidate) -> dict[str, Any]:
        _, label, (x1, y1, x2, y2), mask = box.outcome
        record = (box.record or {"iscrowd": 0}) | {"category_id": self.class_ids[label], "score": SURE}
        if box.is_moved:
            bbox = [x1, y1, round(x2 - x1, 2), round(y2 - y1, 2)]
            record |= {"bbox": bbox, "area": round(bbox[2] * bbox[3], 2), "segmentation": []}
        return record | (coco_segmentation(mask, self.as_polygons) if mask else {})


class Table(Reviewed):
    def load(self, read: Read) -> None:
        content = read(self.path)
        self.has_mark = content.startswith(codecs.BOM_UTF8)
        rows = csv_rows(content)
        self.header = list(rows.fieldnames or ())
        if "doubt" in self.header:
            raise DeixisError(f"{self.path}: is the run's list of doubts; give the labels beside it.")
        self.rows: dict[tuple[str, str], tuple[Picture, dict[str, Any]]] = {}
        for row in rows:
            frame, size = int(row["frame"]) if row["frame"] else None, (int(row["width"]), int(row["height"]))
            picture = Picture(self._photo(row["image"]), size, frame)
            picture = self.rows.setdefault((row["image"], row["frame"]), (picture, row))[0]
            if row["label"]:
                label, xyxy, confidence = box_in(row)
                self.class_ids[label] = row["class_id"]
                picture.boxes.append(Candidate(label, xyxy, confidence, row))
        self.pictures = [picture for picture, _ in self.rows.values()]

    def files(self) -> dict[Path, bytes]:
        text = io.StringIO()
        writer = csv.DictWriter(text, self.header)
        writer.writeheader()
        for picture, first in self.rows.values():
            own = first.keys() & {"image", "frame", "seconds", "width", "height", "split"}
            bare = {key: first[key] for key in own} if first["label"] else first
            writer.writerows([bare | row for row in self._kept(picture, self._revised)] or [bare])
        is_plain = text.getvalue().isascii() and not self.has_mark
        return {self.path: text.getvalue().encode("utf-8" if is_plain else "utf-8-sig")}

    def _revised(self, box: Candidate) -> dict[str, Any]:
        _, label, xyxy, _ = box.outcome
        cells = {"class_id": self.class_ids[label], "label": as_text(label, "'"), "confidence": SURE}
        return (box.record or {}) | cells | dict(zip(CORNERS, xyxy, strict=True))


class Yolo(Reviewed):
    def load(self, read: Read) -> None:
        listed = re.findall(r"^names: (\[.*\])$", (self.path / "data.yaml").read_text("utf-8"), re.MULTILINE)
        names = json.loads(listed[0])
        self.class_ids = {name: number for number, name in enumerate(names)}
        self.by_file = {}
        for photo in sorted(self.path.glob("images/*/*.[jp][pn]g")):
            with Image.open(photo) as image:  # the dataset's copies are upright
                picture = Picture(photo, image.size)
            self.by_file[file := self.path / "labels" / photo.parent.name / f"{photo.stem}.txt"] = picture
            for line in filter(str.strip, read(file).decode().splitlines()):
                points = self._points(picture, line)
                if len(points) > 2:
                    self.has_masks, xyxy = True, enclosing(np.hstack([points - 0.25, points + 0.75]))  # see yolo.py
                else:
                    xyxy = np.hstack([points[0] - points[1] / 2, points[0] + points[1] / 2])
                picture.boxes.append(Candidate(names[int(line.split()[0])], rounded(xyxy), None, line))
        self.pictures = list(self.by_file.values())

    def outline(self, picture: Picture, record: Any) -> Any:
        points = self._points(picture, record)
        return [points.ravel().tolist()] if len(points) > 2 else None

    def files(self) -> dict[Path, bytes]:
        return {
            file: "".join(f"{line}\n" for line in self._kept(picture, partial(self._revised, picture))).encode()
            for file, picture in self.by_file.items()
            if any(box.decision for box in picture.boxes)
        }

    @staticmethod
    def _points(picture: Picture, line: str) -> np.ndarray:
        """A centre and a size, or a polygon's corners. An odd number at the end is a track id."""
        numbers = np.array(line.split()[1:], float)
        return numbers[: len(numbers) // 2 * 2].reshape(-1, 2) * picture.size

    def _revised(self, picture: Picture, box: Candidate) -> str:
        _, label, xyxy, mask = box.outcome
        numbers = (box.record or "").split()[1:]
        if box.is_moved:
            frame = Labelled(File("", 0, 0), None, None, *picture.size, [], None)
            numbers = yolo_line(frame, Label(0, SURE, xyxy, mask)).split()[1:] + numbers[len(numbers) // 2 * 2 :]
        return " ".join([str(self.class_ids[label]), *numbers])


class LabelStudio(Reviewed):
    def load(self, read: Read) -> None:
        self.tasks, self.kind = json.loads(read(self.path)), "rectanglelabels"
        for task in self.tasks:
            regions = task["predictions"][0]["result"]
            size = (regions[0]["original_width"], regions[0]["original_height"]) if regions else None
            self.pictures.append(picture := Picture(self._linked(task["data"]["image"]), size))
            for each in regions:
                self.kind = each["type"]
                label = each["value"][self.kind][0]
                self.class_ids[label] = None
                picture.boxes.append(Candidate(label, self._box(picture, each["value"]), each.get("score"), each))
        self.has_masks = self.kind != "rectanglelabels"

    def outline(self, picture: Picture, record: Any) -> Any:
        value = record["value"]
        if "rle" in value:
            return column_runs(brush_array(value["rle"], picture.size))
        return [(np.multiply(value["points"], picture.size) / 100).ravel().tolist()] if "points" in value else None

    def files(self) -> dict[Path, bytes]:
        tasks = []
        for task, picture in zip(self.tasks, self.pictures, strict=True):
            first, *others = task["predictions"]
            result = list(self._kept(picture, partial(self._revised, picture)))
            tasks.append(task | {"predictions": [first | {"result": result}, *others]})
        return {self.path: _json(tasks) + b"\n"}

    def _linked(self, url: str) -> Path:
        """A local file's path starts at a folder above the photos. Any other address starts with the user's own."""
        is_local = url.startswith(LOCAL_FILES)
        path = unquote(url.removeprefix(LOCAL_FILES)) if is_local or url.startswith(("/", "http")) else url
        roots = self.images.parents if is_local else ()
        names = [(root / path).relative_to(self.images) for root in roots if (root / path).is_relative_to(self.images)]
        parts = PurePosixPath(path.lstrip("/")).parts
        files = [
            self._photo(Path(name).as_posix()) for name in (*names, *(Path(*parts[n:]) for n in range(len(parts))))
        ]
        return next(filter(Path.is_file, files), files[0])

    @staticmethod
    def _box(picture: Picture, value: dict[str, Any]) -> Box:
        if "rle" in value:
            return rounded(Image.fromarray(brush_array(value["rle"], picture.size)).getbbox())
        if "points" in value:
            percent = enclosing(np.tile(value["points"], 2))
        else:
            percent = np.array([value["x"], value["y"], value["x"] + value["width"], value["y"] + value["height"]])
        return rounded(percent * (picture.size * 2) / 100)

    def _revised(self, picture: Picture, box: Candidate) -> dict[str, Any]:
        _, label, xyxy, mask = box.outcome
        record = box.record
        if box.is_moved:
            drawn = region(self.kind, xyxy, mask, picture.size, SURE, [label])
            record = record | {"value": drawn["value"]} if record else {"id": f"new{picture.boxes.index(box)}"} | drawn
        return record | {"value": record["value"] | {record["type"]: [label]}, "score": SURE}


def _json(value: Any) -> bytes:
    """An array has an item a line, as in the run's own file."""
    text = io.StringIO()
    write_array(text, value) if isinstance(value, list) else json.dump(value, text)
    return text.getvalue().encode()


def format_of(path: Path) -> type[Reviewed]:
    if path.is_dir():
        return Yolo
    with path.open("rb") as file:
        start = file.read(4096).removeprefix(codecs.BOM_UTF8).lstrip()[:1]
    return {b"{": Coco, b"[": LabelStudio}.get(start, Table)


def csv_rows(content: bytes) -> csv.DictReader:
    return csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline=""))


def box_in(row: dict[str, str]) -> tuple[str, Box, float | None]:
    """The label, corners and confidence in a row of either CSV file."""
    label, confidence = row["label"], row["confidence"]
    label = label[1:] if as_text(label[1:], "'") == label else label
    return label, rounded([row[each] for each in CORNERS]), float(confidence) if confidence else None


def rounded(xyxy: Any) -> Box:
    x1, y1, x2, y2 = (round(float(each), 2) for each in xyxy)
    return x1, y1, x2, y2
