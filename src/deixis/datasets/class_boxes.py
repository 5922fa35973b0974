"""Examples from photos whose boxes have classes. The labels are taken to be complete: what has no box is not there."""

import zlib
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from deixis.datasets.classes import spoken
from deixis.datasets.example import Box, Example
from deixis.errors import DeixisError

Classes = Mapping[str, tuple[str, ...]]

ABSENT_A_PHOTO = 3  # with many classes, "not there" would be nearly every row


@dataclass(frozen=True)
class BoxedPhoto:
    name: str
    file: Path
    size: tuple[int, int] | None
    origin: str
    split: str | None = None
    boxes: list[tuple[str, Box]] = field(default_factory=list)
    """Each with its class's name."""
    crowds: set[str] = field(default_factory=set)
    """The classes that have one box around many things here, which is no answer."""


def class_examples(
    path: Path, photos: Sequence[BoxedPhoto], names: Collection[str], classes: Classes | None
) -> Iterator[Example]:
    """For each photo, a row for each phrase that has boxes there, and for a few that have none."""
    phrases, dataset = _phrases(path, names, classes), path.name.partition(".")[0]
    used = {phrase for photo in photos for name, _ in photo.boxes for phrase in phrases[name]}
    for photo in photos:
        boxes = defaultdict(list)
        for name, box in photo.boxes:
            for phrase in phrases[name]:
                boxes[phrase].append(box)
        crowded = {phrase for name in photo.crowds for phrase in phrases[name]}
        absent = sorted(used - boxes.keys(), key=lambda phrase: zlib.crc32(f"{photo.name} {phrase}".encode()))
        for phrase in [*sorted(boxes.keys() - crowded), *absent[:ABSENT_A_PHOTO]]:
            yield Example(
                id=f"{dataset}/{photo.name}/{phrase}",
                image=photo.file,
                text=phrase,
                boxes=tuple(boxes[phrase]),
                size=photo.size,
                dataset=dataset,
                split=photo.split,
                image_id=photo.name,
                origin=photo.origin,
            )


def _phrases(path: Path, names: Collection[str], classes: Classes | None) -> Classes:
    """A class that the class file leaves out is not used."""
    if classes is None:
        return {name: (spoken(name),) for name in names}
    by_name = {spoken(name): phrases for name, phrases in classes.items()}
    if unknown := by_name.keys() - set(map(spoken, names)):
        raise DeixisError(
            f"{path}: has no category {min(unknown)!r}, which the class file names; choose among {', '.join(names)}."
        )
    return {name: by_name.get(spoken(name), ()) for name in names}
