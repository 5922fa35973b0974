"""Where Label Studio's COCO export differs from COCO: the names of its photos, and their sizes."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from deixis.datasets.cells import parse_coco_box, parse_id, parse_size
from deixis.datasets.checking import is_sideways, upright_size
from deixis.datasets.files import is_file
from deixis.errors import DeixisError

# The export puts a hash before a file's name, and an upload had put a random id there already.
_PREFIXES = re.compile(r"[0-9a-f]{8}__"), re.compile(r"[0-9a-f]{8}-")


def is_from_label_studio(export: dict[str, Any]) -> bool:
    return isinstance(info := export.get("info"), dict) and info.get("contributor") == "Label Studio"


def renamed_photos(path: Path, names: Iterable[str], images: Path | None) -> dict[str, Path]:
    """The originals of those names that have one: anywhere in `images`, or else beside the export or in images/."""
    by_name = defaultdict(list)
    for file in images.rglob("*") if images else [*path.parent.glob("*"), *path.parent.glob("images/*")]:
        by_name[_as_uploaded(file.name)].append(file)
    found = {}
    for name in names:
        matches = ([*filter(is_file, by_name[_as_uploaded(each)])] for each in _earlier_names(name))
        found[name] = next(filter(None, matches), [])
    claims = Counter(file for files in found.values() for file in files)
    for name, files in found.items():
        if len(files) > 1 or any(claims[file] > 1 for file in files):
            raise DeixisError(
                f"{path}: {name} may or may not be {min(files)}, since several photos have that name and Label Studio "
                'drops their folders; export as "COCO with Images".'
            )
    return {name: files[0] for name, files in found.items() if files}


def make_upright(export: dict[str, Any], files: Mapping[str | None, Path]) -> None:
    """Gives each image in `files`, which is by id, the size of its boxes' frame.

    The export has the size as stored, before any EXIF rotation, or none for a task without boxes. Its rectangles are
    in pixels of the upright photo, and its polygons are the upright photo's shares times the stored size.
    """
    stretches = {}
    for image in export["images"]:
        if (key := parse_id(image["id"])) not in files:
            continue
        with suppress(DeixisError):  # the check of the rows names a photo that cannot be read
            upright = upright_size(files[key])
            width, height = upright if image["width"] is None else parse_size([image["width"], image["height"]])
            if is_sideways((width, height), upright):
                width, height = height, width
                stretches[key] = width / height
            image |= {"width": width, "height": height}
    for annotation in export["annotations"]:
        if annotation.get("segmentation") and (stretch := stretches.get(parse_id(annotation["image_id"]))):
            x1, y1, x2, y2 = parse_coco_box(annotation["bbox"])
            annotation["bbox"] = [x1 * stretch, y1 / stretch, (x2 - x1) * stretch, (y2 - y1) / stretch]


def _earlier_names(name: str) -> list[str]:
    """The latest first. The name may also be a whole address, such as /data/local-files/?d=a%20b.jpg."""
    names = [re.split(r"/|\?d=", each)[-1] for each in (name, unquote(name))]
    for prefix in _PREFIXES:
        names += [each[match.end() :] for each in names if (match := prefix.match(each))]
    return names


def _as_uploaded(name: str) -> str:
    """An upload's spaces become underscores, and its other signs are dropped."""
    return re.sub(r"[^-\w.]", "", name.replace(" ", "_"))
