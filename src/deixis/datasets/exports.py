"""Examples from a labelling tool's COCO export."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from deixis.datasets.cells import parse_coco_box, parse_id, parse_name, parse_sides, parse_text
from deixis.datasets.class_boxes import BoxedPhoto, Classes, class_examples
from deixis.datasets.coco import AnnotatedPhoto, by_id, instances_in, is_crowd
from deixis.datasets.example import Example
from deixis.datasets.files import Faults, fullest, is_file, read_text, refusing_damage
from deixis.datasets.label_studio import is_from_label_studio, make_upright, renamed_photos

EXPECTED = "a whole COCO export"


def export_in(path: Path) -> dict[str, Any] | None:
    """None for anything else, such as JSON Lines."""
    if path.name.lower().endswith((".json", ".json.gz")):
        with suppress(ValueError, RecursionError):
            document = json.loads(read_text(path))
            return document if isinstance(document, dict) and "annotations" in document else None
    return None


def read_export(export: dict[str, Any], faults: Faults, images: Path | None, classes: Classes | None) -> list[Example]:
    with refusing_damage(faults.path, EXPECTED):
        categories = {key: _name(category) for key, category in by_id(export["categories"]).items()}
        photos = _photos(export, faults.path, images)
        for annotation in export["annotations"]:
            photo, category = parse_id(annotation["image_id"]), parse_id(annotation["category_id"])
            try:
                if photo not in photos or category not in categories:
                    raise ValueError("its image_id or category_id is not listed; export it again")
                photos[photo].boxes.append((categories[category], parse_coco_box(annotation.get("bbox"))))
            except ValueError as error:
                faults.add(f"annotation {annotation.get('id')}", error)
                continue
            if is_crowd(annotation):
                photos[photo].crowds.add(categories[category])
        return list(class_examples(faults.path, list(photos.values()), categories.values(), classes))


def export_instances(export: dict[str, Any], path: Path, files: Mapping[str, Path]) -> dict[str, AnnotatedPhoto]:
    """By the photos' names, which are the rows' image ids. `files` has the photos that the rows found."""
    with refusing_damage(path, EXPECTED):
        names = _file_names(export)
        if is_from_label_studio(export):
            make_upright(export, {key: files[name] for key, name in names.items() if name in files})
        sized = [image for image in export["images"] if parse_sides(image["width"], image["height"])]
        photos = instances_in(export | {"images": sized}, path)
        return {names[parse_id(image["id"])]: photos[str(image["id"])] for image in sized}


def _photos(export: dict[str, Any], path: Path, images: Path | None) -> dict[str | None, BoxedPhoto]:
    names = _file_names(export)
    folder = images or fullest(_usual_folders(path), list(names.values()))
    files = {key: folder / name for key, name in names.items()}
    if is_from_label_studio(export):
        if missing := {names[key]: None for key, file in files.items() if not is_file(file)}:
            originals = renamed_photos(path, missing, images)
            files |= {key: originals[name] for key, name in names.items() if name in originals}
        make_upright(export, files)
    return {
        key: BoxedPhoto(names[key], files[key], parse_sides(image["width"], image["height"]), f"image {key}")
        for key, image in by_id(export["images"]).items()
    }


def _file_names(export: dict[str, Any]) -> dict[str | None, str]:
    return {key: parse_text(image["file_name"]).replace("\\", "/") for key, image in by_id(export["images"]).items()}


def _name(category: dict[str, Any]) -> str:
    if not (name := parse_name("name", category["name"])):
        raise ValueError(f"category {category['id']} has no name")
    return name


def _usual_folders(path: Path) -> list[Path]:
    """Beside the file, or where CVAT and Label Studio put photos."""
    above, subset = path.absolute().parent.parent, path.name.partition(".")[0].removeprefix("instances_")
    return [path.parent, path.parent / "images", above / "images" / subset, above / "images", above / subset]
