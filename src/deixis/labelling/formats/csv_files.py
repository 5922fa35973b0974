"""CSV: the labels, and the list to review. Text stays text in a spreadsheet."""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from deixis.labelling.formats.label_export import Export, flat_name
from deixis.labelling.labels import Label, Labelled

PICTURE = ("image", "frame", "seconds", "width", "height")
LABEL = ("class_id", "label", "confidence", "x1", "y1", "x2", "y2")
# The signs that start a formula, also in their full-width forms.
FORMULA = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r\n]")
# What a spreadsheet would turn into another number, or a date. It shows a short whole number as it is.
NUMBER = re.compile(r"(?!(0|[1-9]\d{0,10})$)(?=.*\d)[\d\s.,:/%$()eE+-]+$")


def write_csv(export: Export, out: Path) -> None:
    """A row for each box, and one with empty cells for each picture that has none."""
    has_ids = export.track_ids is not None
    rows = (
        _picture_cells(picture) + _label_cells(export, label) + (track_id,) * has_ids
        for picture in export.pictures
        for label, track_id in (export.tracked(picture) if picture.labels else [(None, None)])
    )
    _write(export, out, PICTURE + LABEL + ("track_id",) * has_ids, rows)


def write_review(export: Export, out: Path) -> None:
    """A row for each picture, the least certain first, with the box that is most in doubt."""
    rows = (
        (*_picture_cells(picture), len(picture.labels), *doubt[:2], *_label_cells(export, doubt[2]), _copy(picture))
        for picture in export.pictures.by_doubt()
        for doubt in [picture.doubt or (0, "", None)]
    )
    _write(export, out, (*PICTURE, "boxes", "doubt", "reason", *LABEL, "copy"), rows)


def _write(export: Export, out: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    # Excel needs a byte order mark to read other scripts. It trips simple programs, so plain ASCII goes without.
    is_ascii = all(map(str.isascii, export.names)) and all(each.file.path.isascii() for each in export.pictures)
    with out.open("w", encoding="utf-8" if is_ascii else "utf-8-sig", newline="") as file:
        csv.writer(file).writerow(header)
        csv.writer(file, quoting=csv.QUOTE_NONNUMERIC).writerows(rows)


def _picture_cells(picture: Labelled) -> tuple[object, ...]:
    return as_text(picture.file.path, "./"), picture.frame, picture.seconds, picture.width, picture.height


def _label_cells(export: Export, label: Label | None) -> tuple[object, ...]:
    if label is None:
        return (None,) * len(LABEL)
    return label.class_id, as_text(export.names[label.class_id], "'"), label.confidence, *label.xyxy


def _copy(picture: Labelled) -> str:
    return as_text(flat_name(picture), "'")


def as_text(text: str, guard: str) -> str:
    """A path's guard is "./", with which it still names its file."""
    return guard + text if FORMULA.match(text) or NUMBER.match(text) else text
