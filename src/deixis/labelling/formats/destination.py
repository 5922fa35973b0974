"""All that one label run writes, and where."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from deixis.errors import DeixisError
from deixis.labelling.formats.coco import write_coco
from deixis.labelling.formats.csv_files import write_csv, write_review
from deixis.labelling.formats.label_export import Export, hidden_from_browsers, write_copies, write_previews
from deixis.labelling.formats.label_studio import write_label_studio
from deixis.labelling.formats.yolo import write_yolo
from deixis.labelling.output import MoveLog, Output
from deixis.storage import Guard, real_path

WRITERS = {"coco": write_coco, "yolo": write_yolo, "csv": write_csv, "label-studio": write_label_studio}
LINK_TO_FILES = ("coco", "label-studio")
REVIEW, COPIES = "review.csv", "frames"


def folders_written(format: str | None, out: Path | None, draw: Path | None) -> list[Path]:
    """Those that a run may fill with pictures, which are not photos to label."""
    return list(filter(None, [out and (out if format == "yolo" else Path(f"{out}.{COPIES}")), draw]))


class Destination:
    """`run` is a fingerprint of what the run was asked for."""

    def __init__(
        self, format: str | None, out: Path | None, draw: Path | None, guard: Guard, videos: bool, run: str
    ) -> None:
        if out is None and (draw is None or format):
            raise DeixisError("--out is missing; give --format and --out, or --draw DIR alone for a preview.")
        if out is not None and format not in WRITERS:
            given = "is missing" if format is None else f"is {format!r}"
            raise DeixisError(f"--format {given}; choose {', '.join(WRITERS)}.")
        self._format = format or ""
        labels = out and Output(out, guard, "YOLO dataset" if format == "yolo" else None, run)
        # Previews are nobody's labels, and made again and again.
        self._previews = draw and Output(draw, replace(guard, overwrite=True), "previews", run)
        self._labels = self._review = self._copies = self._move_log = self.review = None
        if labels and labels.is_stream:
            self._labels = labels
            if videos and format in LINK_TO_FILES:
                raise _needs_a_file(labels.path)
        elif labels:
            self._move_log = MoveLog(labels.scratch("receipt"), run)
            self._labels = labels = replace(labels, move_log=self._move_log)
            self.review = labels.path / REVIEW if labels.holds else Path(f"{out}.{REVIEW}")
            self._review = None if labels.holds else replace(labels, path=self.review)
            if format == "label-studio" or (format == "coco" and videos):
                self._copies = replace(labels, path=Path(f"{out}.{COPIES}"), holds="frames")
        self.outputs = [each for each in (self._labels, self._review, self._copies, self._previews) if each]

    def check(self, photos: Path) -> None:
        for output in self.outputs:
            output.check(photos)
        if self._previews:
            previews = real_path(self._previews.path)
            for path in (real_path(each.path) for each in self.outputs[:-1]):
                if path.is_relative_to(previews) or previews.is_relative_to(path):
                    raise DeixisError(f"{self._previews.path}: overlaps {path}; draw to a folder of its own.")

    def write(self, export: Export) -> None:
        """Nothing is moved in before all is made, and the labels go last."""
        self.check(export.folder)
        if self._format == "label-studio":
            export = replace(export, converted=hidden_from_browsers(export))
        has_copies = self._format in LINK_TO_FILES and any(map(export.is_copied, export.pictures))
        if self._labels and has_copies:
            if not self._copies:
                raise _needs_a_file(self._labels.path)
            export = replace(export, copies=real_path(self._copies.path))
        with ExitStack() as stack:
            if self._labels:
                labels = stack.enter_context(self._labels.writing())
                WRITERS[self._format](export, labels)
                if self.review:
                    review = stack.enter_context(self._review.writing()) if self._review else labels / REVIEW
                    write_review(export, review)
            if self._copies and has_copies:
                write_copies(export, stack.enter_context(self._copies.writing()))
            if self._previews:
                write_previews(export, stack.enter_context(self._previews.writing()))

    def finish(self) -> None:
        """The run's very last step. From here on, its labels are the user's."""
        if self._move_log:
            self._move_log.path.unlink(missing_ok=True)


def _needs_a_file(out: Path) -> DeixisError:
    return DeixisError(
        f"{out}: has no folder beside it for the frames or copies that these labels link to; name a file."
    )
