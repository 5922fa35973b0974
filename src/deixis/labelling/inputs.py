"""Tells the photos that a label run reads, which no output of it may replace."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from deixis.media.folders import Listing
from deixis.storage import FileTest, among, marked, real_path

if TYPE_CHECKING:
    from deixis.index.core import Index

# Every photo and video has a zero byte early on, even one that deixis cannot read. Labels have none.
is_binary = marked(b"\0")


def listed_in(listing: Listing) -> FileTest:
    """For a file, whether it is one of the photos or videos. For a folder, whether a link among them leads into it."""

    def is_listed(path: Path) -> bool:
        if path.is_dir():
            folder = real_path(path)
            return any(real_path(listing.folder / file.path).is_relative_to(folder) for file in listing.files)
        size = path.stat().st_size
        return is_binary(path) and among(listing.folder / file.path for file in listing.files if file.size == size)(
            path
        )

    return is_listed


def held_by(index: "Index") -> FileTest:
    """For a folder, one file of each subfolder is looked up, since an index takes in whole folders."""
    return lambda path: any(map(index.holds, _first_photos(path) if path.is_dir() else [path]))


def _first_photos(folder: Path) -> Iterator[Path]:
    for place, _, names in os.walk(folder):
        yield from [Path(place, name) for name in sorted(names) if name.endswith((".jpg", ".png"))][:1]
