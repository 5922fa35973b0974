"""Where a benchmark's photos lie, which differs between the projects that mirror it."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from deixis.datasets.example import Example
from deixis.datasets.files import is_file
from deixis.errors import DeixisError

USUAL = (
    "images/mscoco/images/train2014",
    "images/train2014",
    "train2014",
    "images/saiapr_tc-12",
    "images/saiaprtc12",
    "flickr30k-images",
    "images",
    ".",
)
SAMPLE = 20


def photo_folder(home: Path, images: Path | None, names: Sequence[str]) -> Path:
    """The usual place with most of the first photos: in `images`, or else in the data's folder or the one above."""
    roots = [images] if images else [home.absolute().parent, home]
    folders = [*filter(None, [images]), *(root / place for root in roots for place in USUAL)]
    return max(folders, key=lambda folder: sum(is_file(folder / name) for name in names[:SAMPLE]))


def require_photos(data: Path, examples: Iterable[Example], layout: str) -> None:
    """A score on part of a benchmark would pass for the whole, so no photo may be missing."""
    photos = dict.fromkeys(each.image for each in examples if each.image)
    if missing := [photo for photo in photos if not is_file(photo)]:
        raise DeixisError(
            f"{data}: {len(missing):,} of its {len(photos):,} photos are missing, such as {missing[0].name}; "
            f"name their folder with --images, or lay the data out as {layout}."
        )
