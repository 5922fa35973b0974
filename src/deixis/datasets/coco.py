"""Every annotated object of each photo, from a COCO instances file."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deixis.datasets.cells import parse_corners, parse_id, parse_size, parse_text
from deixis.datasets.files import read_json, refusing_damage
from deixis.errors import DeixisError


@dataclass(frozen=True, slots=True, eq=False)
class AnnotatedPhoto:
    size: tuple[int, int]
    """Width and height of the frame that the boxes are in."""
    boxes: NDArray[np.float32]
    """Corners (x1, y1, x2, y2), of shape (n, 4)."""
    categories: tuple[str, ...]
    """The name of each box's category."""


def read_instances(path: Path) -> dict[str, AnnotatedPhoto]:
    """Read instances.json or instances.json.gz, by image id. Crowds are left out: they are no one object."""
    return instances_in(read_json(path), path)


def instances_in(document: Any, path: Path) -> dict[str, AnnotatedPhoto]:
    with refusing_damage(path, "a COCO instances file with images, annotations and categories"):
        if holds_phrases(document):
            raise DeixisError(f"{path}: holds only the boxes that its sentences name; give COCO's instances file.")
        return _photos(document)


def holds_phrases(document: dict[str, Any]) -> bool:
    """Whether each of its "images" is a sentence, as in MDETR's files."""
    images, annotations = (_first(document.get(key)) for key in ("images", "annotations"))
    return "caption" in images and ("dataset_name" in images or "tokens_positive" in annotations)


def _first(records: Any) -> dict[str, Any]:
    return records[0] if isinstance(records, list) and records and isinstance(records[0], dict) else {}


def by_id(entries: list[dict[str, Any]]) -> dict[str | None, dict[str, Any]]:
    found = {parse_id(entry["id"]): entry for entry in entries}
    if len(found) < len(entries):
        raise ValueError("two images or categories share an id, as when files are joined")
    return found


def is_crowd(annotation: dict[str, Any]) -> bool:
    """Some tools write the flag as text."""
    return str(annotation.get("iscrowd")).lower() in {"1", "1.0", "true"}


def _photos(instances: dict[str, Any]) -> dict[str, AnnotatedPhoto]:
    category_names = {str(category["id"]): parse_text(category["name"]) for category in instances["categories"]}
    boxes, categories = defaultdict(list), defaultdict(list)
    for annotation in instances["annotations"]:
        if not is_crowd(annotation):
            boxes[str(annotation["image_id"])].append(parse_corners(annotation["bbox"]))
            categories[str(annotation["image_id"])].append(category_names[str(annotation["category_id"])])
    return {
        str(image["id"]): AnnotatedPhoto(
            size=parse_size([image["width"], image["height"]]),
            boxes=np.array(boxes[str(image["id"])], dtype=np.float32).reshape(-1, 4),
            categories=tuple(categories[str(image["id"])]),
        )
        for image in instances["images"]
    }
