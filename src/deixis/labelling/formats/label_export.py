"""What every writer is given, and its picture files: copies, frames of videos, and previews."""

import io
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any, TextIO

from PIL import Image

from deixis.drawing import DRAWING, Mark, draw_marks, encode, photo_suffix, picture_format
from deixis.errors import DeixisError
from deixis.labelling.journal import Journal
from deixis.labelling.labels import Label, Labelled
from deixis.labelling.sources import with_sources
from deixis.media.folders import unreadable
from deixis.media.photos import read_photo
from deixis.media.photos.formats import open_picture
from deixis.media.photos.orientation import any_transpose
from deixis.progress import track
from deixis.storage import fingerprint

PREVIEW_PIXELS = 1_000_000
READ_EVERYWHERE = {"JPEG": ".jpg", "PNG": ".png"}
SHOWN_BY_BROWSERS = {"JPEG", "PNG", "WEBP", "AVIF", "GIF", "BMP"}


@dataclass(frozen=True)
class Export:
    folder: Path
    names: Sequence[str]
    """Of the classes, by id."""
    pictures: Journal
    image_url: str | None = None
    polygons: bool = False
    """Whether masks become polygons, in a format that also holds pixels."""
    track_ids: Mapping[tuple[str, int], Sequence[int]] | None = None
    """By path and frame, if they were asked for."""
    converted: Set[str] = frozenset()
    """The photos that the format's reader cannot show."""
    copies: Path | None = None
    """Where those photos and the frames of videos lie as files, for the formats that link to them."""

    def tracked(self, picture: Labelled) -> Iterator[tuple[Label, int | None]]:
        """Each label with its track id, if it has one."""
        if self.track_ids is None or picture.frame is None:
            return ((label, None) for label in picture.labels)
        return zip(picture.labels, self.track_ids[picture.file.path, picture.frame], strict=True)

    def is_copied(self, picture: Labelled) -> bool:
        return picture.frame is not None or picture.file.path in self.converted

    def file_of(self, picture: Labelled) -> Path:
        """Absolute."""
        if not self.is_copied(picture):
            return self.folder / picture.file.path
        assert self.copies, "copies are written whenever labels link to them"
        return self.copies / copy_name(picture)


def write_array(file: TextIO, items: Iterable[Any]) -> None:
    """As JSON, an item a line, without holding them all."""
    file.write("[")
    file.writelines((",\n" if index else "\n") + json.dumps(item) for index, item in enumerate(items))
    file.write("\n]")


def flat_name(picture: Labelled) -> str:
    """Without an ending, and unique in one folder even where capitals do not count."""
    stem = re.sub(r"[^A-Za-z0-9_]+", "-", PurePosixPath(picture.file.path).stem).strip("-")[:60] or "photo"
    return f"{stem}-{fingerprint(picture.file.path)[:12]}" + ("" if picture.frame is None else f"-{picture.frame:06}")


def copy_name(picture: Labelled) -> str:
    return flat_name(picture) + photo_suffix(picture.width, picture.height)


def hidden_from_browsers(export: Export) -> set[str]:
    """The photos that a browser cannot show as deixis saw them: HEIC, TIFF and 16-bit PNG."""
    hidden = set()
    for picture, path in with_sources(export.folder, (each for each in export.pictures if each.frame is None)):
        assert isinstance(path, Path)
        with refusing_unreadable(path), path.open("rb") as file:
            if _is_deep_png(file.read(32)) or open_picture(file).format not in SHOWN_BY_BROWSERS:
                hidden.add(picture.file.path)
    return hidden


def portable(export: Export) -> Iterator[tuple[Labelled, str, bytes]]:
    """An ending and content that every reader shows upright. A plain JPEG or PNG is left as it is."""
    for picture, source in with_sources(export.folder, export.pictures):
        if isinstance(source, Path) and (plain := _plain(source)):
            yield picture, *plain
        else:
            yield picture, photo_suffix(picture.width, picture.height), _upright(picture, source)


def write_copies(export: Export, out: Path) -> None:
    for picture, source in with_sources(export.folder, filter(export.is_copied, export.pictures)):
        (out / copy_name(picture)).write_bytes(_upright(picture, source))


def write_previews(export: Export, out: Path) -> None:
    for picture, source in with_sources(export.folder, track(export.pictures, "Drawing", len(export.pictures))):
        marks: list[list[Mark]] = [[] for _ in export.names]
        for (class_id, confidence, xyxy, mask), track_id in export.tracked(picture):
            caption = f"{track_id} " * bool(track_id) + f"{export.names[class_id]} {confidence:.0%}"
            marks[class_id].append(Mark(xyxy, caption, mask=mask))
        image = read_photo(source, min_pixels=PREVIEW_PIXELS).image
        drawn = draw_marks(image, (picture.width, picture.height), marks if any(marks) else [[Mark(None, "no match")]])
        (out / f"{flat_name(picture)}.jpg").write_bytes(encode(drawn, "JPEG", DRAWING))


@contextmanager
def refusing_unreadable(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise DeixisError(str(unreadable(str(path), error))) from error


def _plain(path: Path) -> tuple[str, bytes] | None:
    with refusing_unreadable(path):
        content = path.read_bytes()
    image = open_picture(file := io.BytesIO(content))
    ending = READ_EVERYWHERE.get(image.format or "")
    is_plain = image.mode in {"RGB", "L"} and not image.has_transparency_data and any_transpose(image) is None
    is_repaired = getattr(image, "fp", None) is not file  # a JPEG without its end marker, on which a trainer fails
    return (ending, content) if ending and is_plain and not (is_repaired or _is_deep_png(content)) else None


def _is_deep_png(start: bytes) -> bool:
    """Whether it has 16 bits a channel. Other readers show it nearly black if only 10 or 12 are used."""
    return start.startswith(b"\x89PNG") and start[24:25] == b"\x10"


def _upright(picture: Labelled, source: Path | Image.Image) -> bytes:
    content = io.BytesIO()
    read_photo(source).image.save(content, picture_format(Path(copy_name(picture))), quality=95)
    return content.getvalue()
