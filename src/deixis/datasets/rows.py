"""Examples from a user's own rows."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from deixis.datasets.cells import is_empty, parse_box, parse_boxes, parse_id, parse_name, parse_path, parse_size
from deixis.datasets.example import Box, Example
from deixis.datasets.files import Faults
from deixis.datasets.records import Record


def read_rows(records: Iterable[tuple[int, Record]], faults: Faults, images: Path | None) -> list[Example]:
    """The good rows of a JSON Lines or CSV file whose photos are relative to `images`, or else to the file."""
    path = faults.path
    file_stem = Path(path.stem).stem if path.suffix.lower() == ".gz" else path.stem
    folder = images or path.parent
    rows_per_photo: Counter[str] = Counter()
    examples = []
    for line, record in records:
        try:
            examples.append(_example(record, f"line {line}", folder, file_stem, rows_per_photo))
        except ValueError as error:
            faults.add(f"line {line}", error)
    return examples


def _example(record: Record, origin: str, folder: Path, file_stem: str, rows_per_photo: Counter[str]) -> Example:
    def name(column: str) -> str | None:
        return parse_name(column, record.get(column))

    text = name("text")
    if text is None:
        raise ValueError("no text; give the description of the object")
    image = parse_path("image", record.get("image"))
    image_id = parse_id(record.get("image_id")) or image
    if image_id is None or (image is None and is_empty(record.get("original_size"))):
        raise ValueError("no image; give the photo's path, or image_id and original_size if there is none")
    dataset = name("dataset") or file_stem
    # Counting per photo keeps the ids when rows of other photos are added, removed or sorted.
    photo = f"{dataset}/{image_id}"
    rows_per_photo[photo] += 1
    return Example(
        id=f"{photo}/{rows_per_photo[photo]}",
        image=None if image is None else folder / image,
        text=" ".join(text.split()),
        boxes=_boxes(record),
        size=parse_size(record["original_size"]) if image is None else None,
        dataset=dataset,
        split=name("split"),
        category=name("category"),
        image_id=image_id,
        origin=origin,
    )


def _boxes(record: Record) -> tuple[Box, ...]:
    # A misspelt column must not turn every row into "not there".
    if "box" not in record and "boxes" not in record:
        raise ValueError("no box; give box as [x1, y1, x2, y2], or as null if the thing is not there")
    box, boxes = record.get("box"), record.get("boxes")
    if is_empty(boxes):
        return () if is_empty(box) else (parse_box(box),)
    if not is_empty(box):
        raise ValueError("both box and boxes are filled; keep one")
    return parse_boxes(boxes)
