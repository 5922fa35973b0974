"""Finds the pixels of labelled pictures again."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path

from PIL import Image

from deixis.errors import DeixisError
from deixis.labelling.labels import Labelled
from deixis.media.video import open_video


def with_sources(folder: Path, pictures: Iterable[Labelled]) -> Iterator[tuple[Labelled, Path | Image.Image]]:
    """Each video is opened once."""
    for (file, is_photo), group in groupby(pictures, lambda each: (each.file, each.frame is None)):
        file.check_unchanged(folder, "labelled", "run the command again")
        path = folder / file.path
        if is_photo:
            yield next(group), path
            continue
        with open_video(path) as video:
            for picture in group:
                if not (frame := video.at(picture.frame or 0)):
                    raise DeixisError(f"{path}: has changed since it was labelled; run the command again.")
                yield picture, frame.image
