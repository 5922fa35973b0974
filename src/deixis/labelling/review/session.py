"""One export under review. Each decision is kept at once, and `write` puts them all into the export."""

import csv
import json
import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from itertools import count
from pathlib import Path

from PIL import Image

from deixis.datasets.classes import read_classes, spoken
from deixis.errors import DeixisError
from deixis.labelling.formats.destination import REVIEW
from deixis.labelling.review.boxes import ADDED, Candidate, Decision, Picture
from deixis.labelling.review.doubts import add_doubts
from deixis.labelling.review.exports import Reviewed, format_of, rounded
from deixis.labelling.review.ledger import Ledger
from deixis.masks.mask import Mask
from deixis.progress import tell
from deixis.results import Box
from deixis.storage import Guard, fingerprint, real_path, refusing_unwritable, replacing

Segment = Callable[[Image.Image, list[Box]], list[Mask]]

DOUBTFUL = 0.5  # a box with this much doubt holds back its row until it is decided
LEAST_SIDE = 2  # pixels


class Review:
    """For one thread at a time. A box is named by its place in `queue`, which has the most doubtful first."""

    def __init__(self, export: Reviewed, ledger: Ledger, phrases: dict[str, tuple[str, ...]]) -> None:
        self.export, self._ledger, self._phrases = export, ledger, phrases
        self.rows_file = ledger.folder / "rows.jsonl"
        # What the ledger calls each box. The list of doubts may have changed since, so its boxes go by their corners.
        self._keys = {
            box: str(box.xyxy) if box.record is None else str(index)
            for picture in export.pictures
            for index, box in enumerate(picture.boxes)
        }
        self.queue = [(number, box) for number, picture in enumerate(export.pictures) for box in picture.boxes]
        self.queue.sort(key=lambda entry: -entry[1].doubt)
        named = {(number, self._keys[box]): box for number, box in self.queue}
        for number, key, decision in ledger.decisions():
            export.class_ids.setdefault(decision.label, None)
            (named.get((number, key)) or self._append(number, key, decision)).decision = decision
        self.id = fingerprint(str(export.path), [(number, box.label, box.xyxy) for number, box in self.queue])
        """Changes whenever a place may name another box."""
        self.is_written = not self._changes()

    def decide(self, place: int, accepted: bool | None, fix: tuple[str, Box] | None, segment: Segment) -> None:
        """None takes the decision back. A box that is fixed stays so when it is accepted again."""
        number, box = self.queue[place]
        if accepted is None:
            decision = box.outcome._replace(accepted=False) if box.reason == ADDED else None
        else:
            decision = box.outcome._replace(accepted=accepted)
        if decision and accepted:
            label, xyxy = self._checked(number, *fix) if fix else decision[1:3]
            mask = decision.mask if xyxy == decision.xyxy else None
            if not mask and (box.record is None or xyxy != box.xyxy):
                mask = self._mask(number, xyxy, segment)
            decision = Decision(True, label, xyxy, mask)
        self._ledger.record(number, self._keys[box], decision)
        box.decision, self.is_written = decision, False

    def add(self, number: int, label: str, xyxy: Box, segment: Segment) -> None:
        """A box that the run missed, in the picture of this number."""
        label, xyxy = self._checked(number, label, xyxy)
        decision, key = Decision(True, label, xyxy, self._mask(number, xyxy, segment)), f"added {label} {xyxy}"
        self._ledger.record(number, key, decision)
        again = next((box for box in self.export.pictures[number].boxes if self._keys[box] == key), None)
        (again or self._append(number, key, decision)).decision, self.is_written = decision, False

    def write(self) -> int:
        """Into the export and the rows for fine-tuning. Gives the number of rows."""
        with refusing_unwritable(self.export.path):
            changes = self._changes()
            for file in changes:
                Guard(overwrite=True).check(file)
                if not self._ledger.knows(file):
                    raise DeixisError(
                        f"{file}: was changed during the review, so nothing is written; "
                        "put it back, or start the server again to review it as it is."
                    )
            for file, content in changes.items():
                self._ledger.replace(file, content)
        rows = [json.dumps(row) + "\n" for picture in self.export.pictures for row in self._rows(picture)]
        with replacing(self.rows_file) as scratch:
            scratch.write_text("".join(rows), encoding="utf-8")
        self.is_written = True
        return len(rows)

    def _changes(self) -> dict[Path, bytes]:
        """A file whose decisions were all taken back becomes the original again."""
        wanted = {file: self._ledger.original(file) for file in self._ledger.replaced()}
        if any(box.decision for _, box in self.queue):
            wanted |= self.export.files()
        return {file: content for file, content in wanted.items() if not file.exists() or file.read_bytes() != content}

    def _rows(self, picture: Picture) -> Iterator[dict[str, object]]:
        """One for each class that was decided on. A frame that is no file cannot be trained on."""
        decided = {label for box in picture.boxes if box.decision for label in (box.label, box.decision.label)}
        pending = {box.label for box in picture.boxes if not box.decision and box.doubt >= DOUBTFUL}
        for label in sorted(decided - pending) if picture.frame is None else ():
            boxes = [box.outcome.xyxy for box in picture.boxes if box.outcome[:2] == (True, label)]
            for text in self._phrases.get(label, [spoken(label)]):
                yield {"image": str(picture.file), "text": text, "boxes": boxes}

    def _append(self, number: int, key: str, decision: Decision) -> Candidate:
        box = Candidate(decision.label, decision.xyxy, None, reason=ADDED)
        self.export.pictures[number].boxes.append(box)
        self.queue.append((number, box))
        self._keys[box] = key
        return box

    def _checked(self, number: int, label: str, xyxy: Box) -> tuple[str, Box]:
        width, height = self.export.pictures[number].size
        x1, y1, x2, y2 = xyxy = rounded(xyxy)
        if label not in self.export.class_ids:
            raise DeixisError(f"{label[:80]!r}: is no class of {self.export.path.name}; choose one of its own.")
        if min(x1, y1, width - x2, height - y2) < 0 or min(x2 - x1, y2 - y1) < LEAST_SIDE:
            raise DeixisError(
                f"the box {list(xyxy)}: is too thin, or leaves the {width}x{height} photo; draw it again."
            )
        return label, xyxy

    def _mask(self, number: int, xyxy: Box, segment: Segment) -> Mask | None:
        return segment(self.export.pictures[number].read(), [xyxy])[0] if self.export.has_masks else None


@contextmanager
def open_review(path: Path, images: Path | None = None, classes: Path | None = None) -> Iterator[Review]:
    """`path` is the `--out` of a label run, and `images` its folder: by default, the one that holds the export."""
    path, phrases = Path(os.path.abspath(path)), read_classes(classes) if classes else {}  # noqa: PTH100
    root, photos = (path if path.is_dir() else path.parent), real_path(images or path.parent)
    folder, listing = (path / name if path.is_dir() else Path(f"{path}.{name}") for name in ("review", REVIEW))
    contents: dict[Path, bytes] = {}
    export = _loaded(path, photos, lambda file: contents.setdefault(file, file.read_bytes()))
    if not any(picture.file.is_file() for picture in export.pictures):
        raise DeixisError(f"{path}: none of its photos is in {photos}; give the folder that was labelled as --images.")
    with closing(_ledger_for(folder, root, contents)) as ledger:
        if ledger.replaced():
            export = _loaded(path, photos, ledger.original)
        with _refusing_damage(listing, "the list of doubts that `deixis label` wrote", "move it away"):
            add_doubts(export, listing)
        yield Review(export, ledger, phrases)


def _loaded(path: Path, photos: Path, read: Callable[[Path], bytes]) -> Reviewed:
    with _refusing_damage(path, "an export of `deixis label`", "give what that command wrote as --out"):
        export = format_of(path)(path, photos)
        export.load(read)
    return export


def _ledger_for(folder: Path, root: Path, contents: dict[Path, bytes]) -> Ledger:
    """The decisions on other labels are set aside, since they would fall on the wrong boxes."""
    ledger = Ledger(folder, root)
    if ledger.files() and (ledger.files() != contents.keys() or not all(map(ledger.knows, contents))):
        ledger.close()
        aside = next(each for number in count(1) if not (each := Path(f"{folder}-{number}")).exists())
        with refusing_unwritable(folder):
            folder.rename(aside)
        tell(f"The labels have changed since their last review, which is now in {aside}. This one starts anew.")
        ledger = Ledger(folder, root)
    ledger.note(contents.items())
    return ledger


@contextmanager
def _refusing_damage(path: Path, what: str, way_out: str) -> Iterator[None]:
    try:
        yield
    except DeixisError:
        raise
    except OSError as error:
        raise DeixisError(
            f"{error.filename or path}: cannot be read ({error.strerror or error}); {way_out}."
        ) from error
    except (ValueError, LookupError, TypeError, AttributeError, csv.Error) as error:
        raise DeixisError(f"{path}: is not {what}; {way_out}.") from error
