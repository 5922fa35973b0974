"""Label Studio tasks with predictions, for its template "Object Detection with Bounding Boxes"."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

from deixis.errors import DeixisError
from deixis.labelling.formats.label_export import Export, write_array
from deixis.labelling.labels import Label, Labelled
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
        result = [_region(export, picture, number, label) for number, label in enumerate(picture.labels, 1)]
        score = round(1 - picture.doubt.chance, 4) if picture.doubt else 1
        yield {"data": data, "predictions": [{"model_version": "deixis", "score": score, "result": result}]}


def _region(export: Export, picture: Labelled, number: int, label: Label) -> dict[str, Any]:
    region = rectangle(label.xyxy, picture.width, picture.height, label.confidence)
    value = {name: round(share, 4) for name, share in region["value"].items()}
    return {"id": f"box{number}", **region, "value": value | {"rectanglelabels": [export.names[label.class_id]]}}


def rectangle(xyxy: Box, width: int, height: int, score: float) -> dict[str, Any]:
    """One region of a prediction, without its id and labels."""
    x1, y1, x2, y2 = xyxy
    across, down = 100 / width, 100 / height
    percent = {"x": x1 * across, "y": y1 * down, "width": (x2 - x1) * across, "height": (y2 - y1) * down}
    return {
        "type": "rectanglelabels",
        "from_name": "label",
        "to_name": "image",
        "original_width": width,
        "original_height": height,
        "image_rotation": 0,
        "value": percent | {"rotation": 0},
        "score": round(score, 4),
    }
