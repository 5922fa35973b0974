"""All that one label run writes, and where."""

import os
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from deixis.collection.formats.coco import write_coco
from deixis.collection.formats.export import Export
from deixis.collection.formats.label_studio import write_label_studio
from deixis.collection.formats.pictures import write_frames, write_previews
from deixis.collection.formats.tables import write_csv, write_review
from deixis.collection.formats.yolo import write_yolo
from deixis.collection.outputs import Output
from deixis.errors import DeixisError
from deixis.progress import track

WRITERS = {"coco": write_coco, "yolo": write_yolo, "csv": write_csv, "label-studio": write_label_studio}
NEED_FRAMES = ("coco", "label-studio")
REVIEW = "review.csv"


class Destination:
    def __init__(self, format: str | None, out: Path | None, draw: Path | None, overwrite: bool, videos: bool) -> None:
        if out is None and (draw is None or format):
            raise DeixisError("--out is missing; give --format and --out, or --draw DIR alone for a preview.")
        if out is not None and format not in WRITERS:
            given = "is missing" if format is None else f"is {format!r}"
            raise DeixisError(f"--format {given}; choose {', '.join(WRITERS)}.")
        self._format = format or ""
        self._labels = out and Output(out, overwrite, "YOLO dataset" if format == "yolo" else None)
        self._review = Output(Path(f"{out}.{REVIEW}"), overwrite) if out and format != "yolo" else None
        has_frames = videos and format in NEED_FRAMES
        self._frames = Output(Path(f"{out}.frames"), overwrite, "frames") if has_frames else None
        self._previews = draw and Output(draw, True, "previews")  # they are nobody's labels, and made again and again
        self.outputs = [each for each in (self._labels, self._review, self._frames, self._previews) if each]
        self.review = self._review.path if self._review else out and out / REVIEW

    def check(self, photos: Path) -> None:
        for output in self.outputs:
            output.check(photos)
        if self._previews:
            previews = Path(os.path.realpath(self._previews.path))
            for path in (Path(os.path.realpath(each.path)) for each in self.outputs[:-1]):
                if path.is_relative_to(previews) or previews.is_relative_to(path):
                    raise DeixisError(f"{self._previews.path}: overlaps {path}; draw to a folder of its own.")

    def write(self, export: Export) -> None:
        """Nothing is moved in before all is made, and the labels go last."""
        self.check(export.folder)
        if self._frames:
            export = replace(export, frames=Path(os.path.realpath(self._frames.path)))
        with ExitStack() as stack:
            if self._labels:
                labels = stack.enter_context(self._labels.writing())
                WRITERS[self._format](export, labels)
                write_review(export, stack.enter_context(self._review.writing()) if self._review else labels / REVIEW)
            if self._frames and export.has_frames:
                write_frames(export.folder, export.pictures, stack.enter_context(self._frames.writing()))
            if self._previews:
                pictures = track(export.pictures, "Drawing", len(export.pictures))
                write_previews(export.folder, pictures, export.names, stack.enter_context(self._previews.writing()))
