"""A COCO instances file. Ids start at 1, and photos without a match are listed."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from deixis.labelling.formats.label_export import Export, write_array
from deixis.masks.mask import Mask
from deixis.masks.polygons import polygons
from deixis.masks.rle import coco_rle


def write_coco(export: Export, out: Path) -> None:
    categories = ({"id": number, "name": name, "supercategory": ""} for number, name in enumerate(export.names, 1))
    parts = {"categories": categories, "images": _images(export), "annotations": _annotations(export)}
    with out.open("w", encoding="utf-8") as file:
        file.write('{"info": {"description": "model-labelled by deixis"}, "licenses": []')
        for name, items in parts.items():
            file.write(f',\n"{name}": ')
            write_array(file, items)
        file.write("}\n")


def _images(export: Export) -> Iterator[dict[str, Any]]:
    for number, picture in enumerate(export.pictures, 1):
        # Readers such as FiftyOne look a relative name up among the files under the folder, so ".." finds nothing.
        file = export.file_of(picture)
        name = (file.relative_to(export.folder) if file.is_relative_to(export.folder) else file).as_posix()
        image = {"id": number, "file_name": name, "width": picture.width, "height": picture.height}
        if picture.frame is not None:
            image |= {"video": picture.file.path, "frame": picture.frame, "seconds": picture.seconds}
        yield image


def _annotations(export: Export) -> Iterator[dict[str, Any]]:
    labels = ((number, *each) for number, picture in enumerate(export.pictures, 1) for each in export.tracked(picture))
    for number, (image_id, (class_id, confidence, (x1, y1, x2, y2), mask), track_id) in enumerate(labels, 1):
        yield {
            "id": number,
            "image_id": image_id,
            "category_id": class_id + 1,
            "bbox": [x1, y1, round(x2 - x1, 2), round(y2 - y1, 2)],
            "area": round((x2 - x1) * (y2 - y1), 2),
            "iscrowd": 0,
            "segmentation": [],
            "score": confidence,
            **({"track_id": track_id} if track_id else {}),
        } | (coco_segmentation(mask, export.polygons) if mask else {})


def coco_segmentation(mask: Mask, as_polygons: bool) -> dict[str, Any]:
    outline = [each.round(2).ravel().tolist() for each in polygons(mask)] if as_polygons else coco_rle(mask)
    return {"area": int(mask.cropped()[0].sum()), "segmentation": outline}
