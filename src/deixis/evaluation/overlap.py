"""Scores on photos that a model has learned from flatter it."""

from collections.abc import Container, Iterable, Mapping
from pathlib import Path

from deixis.datasets import Example
from deixis.progress import tell
from deixis.storage import fingerprint
from deixis.vision.scene_cache import StoredScene

NAMED = 5


def report_overlap(
    examples: Iterable[Example], trained_photos: Container[str], scenes: Mapping[Path, StoredScene] | None = None
) -> None:
    """Files count as one photo when their bytes are equal, whatever their names. `scenes` know those already."""
    photos = dict.fromkeys(each.image for each in examples if each.image)
    contents = {photo: scenes[photo].content if scenes and photo in scenes else fingerprint(photo) for photo in photos}
    shared = [str(photo) for photo, content in contents.items() if content in trained_photos]
    if shared:
        tell(
            f"{len(shared):,} of the {len(photos):,} photos scored are also training photos, so the scores are too "
            f"high: {', '.join(shared[:NAMED])}{', ...' if shared[NAMED:] else ''}"
        )
