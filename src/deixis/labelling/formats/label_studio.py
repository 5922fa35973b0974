"""Label Studio tasks with predictions, as rectangles, polygons or brush masks."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np

from deixis.errors import DeixisError
from deixis.labelling.formats.label_export import Export, write_array
from deixis.labelling.labels import Label, Labelled
from deixis.masks.mask import Mask
from deixis.masks.polygons import single_polygon
from deixis.masks.rle import brush_rle
from deixis.progress import tell
from deixis.results import Box

LOCAL_FILES = "/data/local-files/?d="


def write_label_studio(export: Export, out: Path) -> None:
    apart = export.copies if export.copies and not export.copies.is_relative_to(export.folder) else None
    if export.image_url:
        root, prefix = export.folder, export.image_url + "/" * (not export.image_url.endswith(("/", "=")))
        if export.copies:
            place = export.copies.name if apart else export.copies.relative_to(root).as_posix()
            tell(f"Some tasks show the pictures in {export.copies}. Serve that folder as {prefix}{place}.")
    else:
        root, prefix = document_root(export.folder, apart or export.folder), LOCAL_FILES
        tell(f"Start Label Studio with LABEL_STUDIO_LOCAL_FILES_DOCUMENT_ROOT={root} to show the photos.")
        if apart:
            tell(f"Some tasks show the pictures in {apart}. Add that folder as a local storage too.")
    with out.open("w", encoding="utf-8") as file:
        write_array(file, _tasks(export, root, prefix))
        file.write("\n")


def document_root(photos: Path, copies: Path) -> Path:
    """Label Studio serves only from folders below its one document root."""
    for root in (photos.parent, *photos.parent.parents):
        if copies.parent.is_relative_to(root):
            return root
    raise DeixisError(
        f"{copies}: is on another drive than the photos, and Label Studio serves local files from one; "
        f"put --out on {photos.drive}, or give --image-url."
    )


def _tasks(export: Export, root: Path, prefix: str) -> Iterator[dict[str, Any]]:
    is_web = prefix.startswith(("/", "http://", "https://"))  # a bucket's keys are not percent-encoded
    for picture in export.pictures:
        file = export.file_of(picture)
        path = file.relative_to(root if file.is_relative_to(root) else file.parent.parent).as_posix()
        data: dict[str, Any] = {"image": prefix + (quote(path) if is_web else path)}
        if picture.frame is not None:
            data |= {"video": picture.file.path, "frame": picture.frame}
        result = [_region(export, picture, number, *each) for number, each in enumerate(export.tracked(picture), 1)]
        score = round(1 - picture.doubt.chance, 4) if picture.doubt else 1
        yield {"data": data, "predictions": [{"model_version": "deixis", "score": score, "result": result}]}


def _region(export: Export, picture: Labelled, number: int, label: Label, track_id: int | None) -> dict[str, Any]:
    kind = ("polygonlabels" if export.polygons else "brushlabels") if label.mask else "rectanglelabels"
    names, size = [export.names[label.class_id]], (picture.width, picture.height)
    meta = {"meta": {"text": [f"track {track_id}"]}} if track_id else {}
    return {"id": f"box{number}", **region(kind, label.xyxy, label.mask, size, label.confidence, names), **meta}


def region(
    kind: str, xyxy: Box, mask: Mask | None, size: tuple[int, int], score: float, labels: list[str]
) -> dict[str, Any]:
    """One region of a prediction, without its id. `kind` is the control's tag, in lower case."""
    percent = 100 / np.array(size)
    value: dict[str, Any]
    if not mask:
        corner, far = np.reshape(xyxy, (2, 2)) * percent
        sides = np.round([*corner, *far - corner], 6).tolist()
        value = dict(zip(("x", "y", "width", "height"), sides, strict=True), rotation=0)
    elif kind.startswith("polygon"):
        value = {"points": (single_polygon(mask) * percent).round(4).tolist(), "closed": True}
    else:
        value = {"format": "rle", "rle": brush_rle(mask)}
    return {
        "type": kind,
        "from_name": "label",
        "to_name": "image",
        "original_width": size[0],
        "original_height": size[1],
        "image_rotation": 0,
        "value": value | ({kind: labels} if kind.endswith("labels") else {}),
        "score": round(score, 4),
    }
