"""Examples from a labelling tool's COCO export. It is taken to be complete: what has no box is not there."""

import json
import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from deixis.datasets.cells import parse_coco_box, parse_id, parse_name, parse_size, parse_text
from deixis.datasets.classes import spoken
from deixis.datasets.coco import is_crowd
from deixis.datasets.example import Box, Example
from deixis.datasets.faults import Faults
from deixis.datasets.files import is_file, read_text
from deixis.errors import DeixisError

Classes = Mapping[str, tuple[str, ...]]

ABSENT_A_PHOTO = 3  # with many classes, "not there" would be nearly every row


def export_in(path: Path) -> dict[str, Any] | None:
    """None for anything else, such as JSON Lines."""
    if path.name.lower().endswith((".json", ".json.gz")):
        with suppress(ValueError, RecursionError):
            document = json.loads(read_text(path))
            return document if isinstance(document, dict) and "annotations" in document else None
    return None


def read_export(export: dict[str, Any], faults: Faults, images: Path | None, classes: Classes | None) -> list[Example]:
    """For each photo, a row for each phrase that has boxes there, and for a few that have none."""
    try:
        return list(_examples(export, faults, images, classes))
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise DeixisError(f"{faults.path}: not a whole COCO export ({cause}); export it again.") from error


def _examples(
    export: dict[str, Any], faults: Faults, images: Path | None, classes: Classes | None
) -> Iterator[Example]:
    path = faults.path
    categories, photos = _by_id(export["categories"]), _by_id(export["images"])
    phrases = _phrases(path, {key: _name(category) for key, category in categories.items()}, classes)
    boxes: dict[str | None, dict[str, list[Box]]] = defaultdict(lambda: defaultdict(list))
    crowded = set()
    for annotation in export["annotations"]:
        photo, category = parse_id(annotation["image_id"]), parse_id(annotation["category_id"])
        try:
            if photo not in photos or category not in phrases:
                raise ValueError("its image_id or category_id is not listed; export it again")
            box = parse_coco_box(annotation.get("bbox"))
        except ValueError as error:
            faults.add(f"annotation {annotation.get('id')}", error)
            continue
        for phrase in phrases[category]:
            boxes[photo][phrase].append(box)
            if is_crowd(annotation):  # one box around many things is no answer
                crowded.add((photo, phrase))

    used = {phrase for found in boxes.values() for phrase in found}
    names = {key: parse_text(photo["file_name"]).replace("\\", "/") for key, photo in photos.items()}
    folder, dataset = images or _photo_folder(path, list(names.values())), path.name.partition(".")[0]
    for key, name in names.items():
        absent = sorted(used - boxes[key].keys(), key=lambda phrase: zlib.crc32(f"{name} {phrase}".encode()))
        for phrase in [*sorted(boxes[key]), *absent[:ABSENT_A_PHOTO]]:
            if (key, phrase) not in crowded:
                yield Example(
                    id=f"{dataset}/{name}/{phrase}",
                    image=folder / name,
                    text=phrase,
                    boxes=tuple(boxes[key][phrase]),
                    size=parse_size([photos[key]["width"], photos[key]["height"]]),
                    dataset=dataset,
                    image_id=name,
                    origin=f"image {key}",
                )


def _by_id(entries: list[dict[str, Any]]) -> dict[str | None, dict[str, Any]]:
    by_id = {parse_id(entry["id"]): entry for entry in entries}
    if len(by_id) < len(entries):
        raise ValueError("two images or categories share an id, as when files are joined")
    return by_id


def _name(category: dict[str, Any]) -> str:
    if not (name := parse_name("name", category["name"])):
        raise ValueError(f"category {category['id']} has no name")
    return name


def _phrases(path: Path, names: Mapping[str | None, str], classes: Classes | None) -> dict[str | None, tuple[str, ...]]:
    """A category that the class file leaves out is not used."""
    if classes is None:
        return {key: (spoken(name),) for key, name in names.items()}
    by_name = {spoken(name): phrases for name, phrases in classes.items()}
    if unknown := by_name.keys() - set(map(spoken, names.values())):
        raise DeixisError(
            f"{path}: has no category {min(unknown)!r}, which the class file names; "
            f"choose among {', '.join(names.values())}."
        )
    return {key: by_name.get(spoken(name), ()) for key, name in names.items()}


def _photo_folder(path: Path, names: list[str]) -> Path:
    """Beside the file, or where CVAT and Label Studio put photos."""
    above, subset = path.absolute().parent.parent, path.name.partition(".")[0].removeprefix("instances_")
    folders = [path.parent, path.parent / "images", above / "images" / subset, above / "images", above / subset]
    return max(folders, key=lambda folder: sum(is_file(folder / name) for name in names[:20]))
