"""A YOLO dataset, ready to train on.

Photos are copied, never linked: a trainer may save a JPEG again in place, and the original must not change.
"""

import json
from collections import Counter
from collections.abc import Collection, Mapping
from pathlib import Path

from deixis.labelling.formats.label_export import Export, flat_name, portable, refusing_unreadable
from deixis.labelling.labels import Label, Labelled
from deixis.masks.polygons import single_polygon
from deixis.media.folders import File, digest
from deixis.progress import tell, track
from deixis.storage import fingerprint

VAL_SHARE = 0.2


def write_yolo(export: Export, out: Path) -> None:
    original = originals(export.folder, {picture.file for picture in export.pictures})
    val = val_files(Counter(original[picture.file.path] for picture in export.pictures))
    for split in ("train", "val"):
        (out / "images" / split).mkdir(parents=True)
        (out / "labels" / split).mkdir(parents=True)
    for picture, ending, content in track(portable(export), "Copying", len(export.pictures)):
        split, name = "val" if original[picture.file.path] in val else "train", flat_name(picture)
        (out / "images" / split / f"{name}{ending}").write_bytes(content)
        lines = "".join(yolo_line(picture, label) for label in picture.labels)
        (out / "labels" / split / f"{name}.txt").write_text(lines, encoding="utf-8")
    if not val:
        tell("One file, or copies of one, cannot be split, so data.yaml validates on the training pictures.")
    # Without `path`, the folders are found beside this file, wherever it is moved. A JSON list is YAML too.
    (out / "data.yaml").write_text(
        f"train: images/train\nval: images/{'val' if val else 'train'}\n"
        f"nc: {len(export.names)}\nnames: {json.dumps(list(export.names), ensure_ascii=False)}\n",
        encoding="utf-8",
    )


def originals(folder: Path, files: Collection[File]) -> dict[str, str]:
    """For each path, the first path with the same bytes. A copy in val would score what training has seen."""
    first, original = dict[str, str](), {}
    for file in sorted(files, key=lambda file: file.path):
        with refusing_unreadable(path := folder / file.path):
            original[file.path] = first.setdefault(file.digest.whole or digest(path).whole, file.path)
    return original


def val_files(pictures: Mapping[str, int]) -> set[str]:
    """Whole files, by their counts of pictures. Of two or more, each side gets at least one.

    They are taken in an order that their paths fix, so adding files moves few others across.
    """
    lacking, val = VAL_SHARE * sum(pictures.values()), set()
    for path in sorted(pictures, key=lambda path: fingerprint("split", path)):
        if pictures[path] < 2 * lacking:  # taking it comes nearer than leaving it
            val.add(path)
            lacking -= pictures[path]
    return val or ({min(pictures, key=pictures.__getitem__)} if len(pictures) > 1 else set())


def yolo_line(picture: Labelled, label: Label) -> str:
    x1, y1, x2, y2 = label.xyxy
    width, height = picture.width, picture.height
    shares = [(x1 + x2) / 2 / width, (y1 + y2) / 2 / height, (x2 - x1) / width, (y2 - y1) / height]
    if label.mask:
        # A quarter into a pixel names that pixel both to a reader that rounds and to one that truncates.
        shares = [*((single_polygon(label.mask, through_pixels=True) + 0.25) / (width, height)).flat]
    return f"{label.class_id} {' '.join(f'{share:.6f}' for share in shares)}\n"
