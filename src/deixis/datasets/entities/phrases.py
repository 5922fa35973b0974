"""Join captions, boxes and photos into examples."""

from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

import numpy as np

from deixis.datasets.coco import AnnotatedPhoto
from deixis.datasets.entities.annotations import Annotation, parse_annotation
from deixis.datasets.entities.captions import parse_captions
from deixis.datasets.entities.release import LAYOUT, Release
from deixis.datasets.example import Example
from deixis.errors import DeixisError

_SPLITS = ("train", "val", "test")
_PHOTO_FOLDERS = ("photos", "flickr30k-images", "flickr30k_images")
_PHOTO_ENDINGS = {
    ".jpg",
    ".jpeg",
    ".png",
    ".webp",
    ".heic",
    ".heif",
    ".avif",
    ".tif",
    ".tiff",
    ".gif",
    ".bmp",
}
_NOT_VISUAL = 0


def read_entities(folder: Path, *, split: str | None, images: Path | None = None) -> list[Example]:
    """The phrases of a split that have a box, on the photos that exist."""
    examples = read_phrases(folder, split=split, photos=find_photos(folder, images))
    if not examples:
        raise DeixisError(
            f"{images or folder}: no photo of the {split} split is here; "
            f"name the folder of the photos, or lay the data out as {LAYOUT}."
        )
    return examples


def read_phrases(folder: Path, *, split: str | None, photos: Mapping[str, Path] | None = None) -> list[Example]:
    """The phrases of a split that have a box: on the given photos, or else all of them, with no image."""

    def is_wanted(image_id: str) -> bool:
        return photos is None or image_id in photos

    release = Release(folder)
    if split not in _SPLITS:
        cause = "needs a split" if split is None else f"has no split {split!r}"
        raise DeixisError(f"{folder}: Flickr30k Entities {cause}; choose among {', '.join(_SPLITS)}.")
    release.load(is_wanted)
    return [
        example
        for image_id in filter(is_wanted, release.read(f"{split}.txt").split())
        for example in _phrases_of_photo(release, image_id, split, photos[image_id] if photos else None)
    ]


def read_entity_boxes(folder: Path, image_ids: Collection[str]) -> dict[str, AnnotatedPhoto]:
    """Every box that any caption names, once each, for those of the photos that the release has."""
    release, photos = Release(folder), {}
    release.load(image_ids.__contains__)
    for image_id in image_ids:
        if release.has(f"Annotations/{image_id}.xml"):
            annotation = _annotation(release, image_id)
            boxes = list(dict.fromkeys(box for chain in annotation.boxes_by_chain.values() for box in chain))
            corners = np.array(boxes, np.float32).reshape(-1, 4)
            photos[image_id] = AnnotatedPhoto(annotation.size, corners, ("object",) * len(boxes))
    return photos


def find_photos(folder: Path, images: Path | None) -> dict[str, Path]:
    """The photos by their ids: those in `images`, or else those that lie with the release."""
    return {
        path.stem: path
        for place in ([images] if images else [folder / name for name in _PHOTO_FOLDERS])
        for path in sorted(place.glob("*"))
        if path.suffix.lower() in _PHOTO_ENDINGS
    }


def _annotation(release: Release, image_id: str) -> Annotation:
    xml = f"Annotations/{image_id}.xml"
    return parse_annotation(release.read(xml), source=str(release.folder / xml))


def _phrases_of_photo(release: Release, image_id: str, split: str, image: Path | None) -> Iterator[Example]:
    annotation, sentences = _annotation(release, image_id), f"Sentences/{image_id}.txt"
    captions = parse_captions(release.read(sentences), source=str(release.folder / sentences))
    for caption_number, caption in enumerate(captions, start=1):
        sentence = " ".join(caption.words)
        for mention_number, mention in enumerate(caption.mentions, start=1):
            if mention.chain != _NOT_VISUAL and mention.chain in annotation.boxes_by_chain:
                yield Example(
                    id=f"flickr30k/{image_id}/{caption_number}/{mention_number}",
                    image=image,
                    text=" ".join(caption.words[mention.start : mention.end]),
                    boxes=annotation.boxes_by_chain[mention.chain],
                    size=annotation.size,
                    merged=True,
                    dataset="flickr30k",
                    split=split,
                    benchmark="flickr30k",
                    category=mention.types[0],
                    types=mention.types,
                    image_id=image_id,
                    chain=mention.chain,
                    caption=sentence,
                    span=(mention.start, mention.end),
                )
