"""How doubtful each box is, by its confidence and the run's list to review."""

from pathlib import Path, PurePosixPath

import numpy as np

from deixis.boxes import iou
from deixis.grounding.selection import SAME_OBJECT
from deixis.labelling.review.boxes import MISSING, WRONG, Candidate
from deixis.labelling.review.exports import Reviewed, box_in, csv_rows


def add_doubts(export: Reviewed, listing: Path) -> None:
    """The list also holds the boxes that fell short, which the export lacks."""
    for picture in export.pictures:
        for box in picture.boxes:
            box.doubt = 0 if box.confidence is None else round(1 - box.confidence, 4)
    by_source = {(each.file, each.frame): each for each in export.pictures}
    by_copy = {each.file.stem: each for each in export.pictures}
    for row in csv_rows(listing.read_bytes()) if listing.is_file() else ():
        source = export.images / PurePosixPath(row["image"]), int(row["frame"]) if row["frame"] else None
        found = by_source.get(source) or by_copy.get(row["copy"].removeprefix("'"))
        if not (found and row["label"]):
            continue
        (label, xyxy, confidence), doubt, reason = box_in(row), float(row["doubt"]), row["reason"]
        export.class_ids.setdefault(label, row["class_id"])
        rivals = [box for box in found.boxes if (box.label == label) == (reason in (WRONG, MISSING))]
        overlaps = iou(np.array([xyxy]), np.reshape([box.xyxy for box in rivals], (-1, 4)))[0]
        box = rivals[overlaps.argmax()] if overlaps.max(initial=0) > SAME_OBJECT else None  # type: ignore[assignment]
        if reason == MISSING:
            found.boxes += [] if box else [Candidate(label, xyxy, confidence, None, MISSING, doubt)]
        elif box and box.confidence != 1:
            box.doubt = max(box.doubt, doubt)
            box.reason = WRONG if reason == WRONG else f"may be “{label}” instead"
