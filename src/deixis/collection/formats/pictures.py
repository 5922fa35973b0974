"""The picture files of an export: copies for training, frames of videos, and previews."""

import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path, PurePosixPath

from PIL import Image

from deixis.collection.labels import Labelled
from deixis.collection.video import open_video
from deixis.collection.walking import unreadable
from deixis.drawing import Mark, draw_marks
from deixis.errors import DeixisError
from deixis.photos import read_photo
from deixis.photos.formats import open_picture
from deixis.photos.orientation import pending_turn
from deixis.storage import fingerprint

PREVIEW_PIXELS = 1_000_000
READ_EVERYWHERE = {"JPEG": ".jpg", "PNG": ".png"}


def flat_name(picture: Labelled) -> str:
    """Without an ending, and unique in one folder even where capitals do not count."""
    stem = re.sub(r"[^A-Za-z0-9_]+", "-", PurePosixPath(picture.file.path).stem).strip("-")[:60] or "photo"
    return f"{stem}-{fingerprint(picture.file.path)[:12]}" + ("" if picture.frame is None else f"-{picture.frame:06}")


def portable(folder: Path, pictures: Iterable[Labelled]) -> Iterator[tuple[Labelled, str, bytes]]:
    """An ending and content that every reader shows upright. A plain JPEG or PNG is left as it is."""
    for picture, source in _sources(folder, pictures):
        if isinstance(source, Path) and (plain := _plain(source)):
            yield picture, *plain
        else:
            yield picture, ".jpg", _jpeg(read_photo(source).image)


def write_frames(folder: Path, pictures: Iterable[Labelled], out: Path) -> None:
    for picture, ending, content in portable(folder, (each for each in pictures if each.frame is not None)):
        (out / f"{flat_name(picture)}{ending}").write_bytes(content)


def write_previews(folder: Path, pictures: Iterable[Labelled], names: Sequence[str], out: Path) -> None:
    for picture, source in _sources(folder, pictures):
        marks: list[list[Mark]] = [[] for _ in names]
        for class_id, confidence, xyxy in picture.labels:
            marks[class_id].append(Mark(xyxy, f"{names[class_id]} {confidence:.0%}"))
        image = read_photo(source, min_pixels=PREVIEW_PIXELS).image
        drawn = draw_marks(image, (picture.width, picture.height), marks if any(marks) else [[Mark(None, "no match")]])
        (out / f"{flat_name(picture)}.jpg").write_bytes(_jpeg(drawn))


def _sources(folder: Path, pictures: Iterable[Labelled]) -> Iterator[tuple[Labelled, Path | Image.Image]]:
    """Each video is opened once."""
    for (file, is_photo), group in groupby(pictures, lambda each: (each.file, each.frame is None)):
        path = folder / file.path
        changed = DeixisError(f"{path}: has changed or gone since it was labelled; run the command again.")
        try:
            status = path.stat()
        except OSError as error:
            raise changed from error
        if (status.st_size, status.st_mtime_ns) != (file.size, file.mtime_ns):
            raise changed
        if is_photo:
            yield next(group), path
            continue
        with open_video(path) as video:
            for picture in group:
                if not (frame := video.at(picture.frame or 0)):
                    raise changed
                yield picture, frame.image


def _plain(path: Path) -> tuple[str, bytes] | None:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise DeixisError(str(unreadable(str(path), error))) from error
    image = open_picture(io.BytesIO(content))
    ending = READ_EVERYWHERE.get(image.format or "")
    is_plain = ending and image.mode in {"RGB", "L"} and not image.has_transparency_data and pending_turn(image) is None
    return (ending, content) if ending and is_plain else None


def _jpeg(image: Image.Image) -> bytes:
    content = io.BytesIO()
    image.save(content, "JPEG", quality=95)
    return content.getvalue()
