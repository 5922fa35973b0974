"""Join captions, boxes and photos into examples."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from deixis.datasets.coco import AnnotatedPhoto
from deixis.datasets.entities.captions import parse_captions
from deixis.datasets.entities.release import LAYOUT, Release
from deixis.datasets.example import Box, Example
from deixis.errors import DeixisError

_SPLITS = ("train", "val", "test")
_PHOTO_FOLDERS = ("photos", "flickr30k-images", "flickr30k_images")
_PHOTO_ENDINGS = {".jpg", ".jpeg", ".png", ".webp", ".heic", ".heif", ".avif", ".tif", ".tiff", ".gif", ".bmp"}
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
            size, chains = _annotation(release, image_id)
            boxes = list(dict.fromkeys(box for chain in chains.values() for box in chain))
            corners = np.array(boxes, np.float32).reshape(-1, 4)
            photos[image_id] = AnnotatedPhoto(size, corners, ("object",) * len(boxes))
    return photos


def find_photos(folder: Path, images: Path | None) -> dict[str, Path]:
    """The photos by their ids: those in `images`, or else those that lie with the release."""
    return {
        path.stem: path
        for place in ([images] if images else [folder / name for name in _PHOTO_FOLDERS])
        for path in sorted(place.glob("*"))
        if path.suffix.lower() in _PHOTO_ENDINGS
    }


def _annotation(release: Release, image_id: str) -> tuple[tuple[int, int], dict[int, list[Box]]]:
    """The photo's size, and the boxes of each chain."""
    xml, boxes = f"Annotations/{image_id}.xml", defaultdict(list)
    try:
        root = ElementTree.fromstring(release.read(xml))
        size = int(root.findtext("size/width", "")), int(root.findtext("size/height", ""))
        for thing in root.iterfind("object"):
            if (corners := thing.find("bndbox")) is None:
                continue
            # The files count pixels from 1. Like the authors' loader, take 1 from all four corners.
            x1, y1, x2, y2 = (float(corners.findtext(tag, "")) - 1 for tag in ("xmin", "ymin", "xmax", "ymax"))
            for name in thing.iterfind("name"):
                boxes[int(name.text or "")].append((x1, y1, x2, y2))
    except (ElementTree.ParseError, ValueError) as error:
        raise DeixisError(
            f"{release.folder / xml}: damaged annotation ({error}); restore it from the release."
        ) from error
    return size, boxes


def _phrases_of_photo(release: Release, image_id: str, split: str, image: Path | None) -> Iterator[Example]:
    (size, chains), sentences = _annotation(release, image_id), f"Sentences/{image_id}.txt"
    captions = parse_captions(release.read(sentences), source=str(release.folder / sentences))
    for caption_number, caption in enumerate(captions, start=1):
        sentence = " ".join(caption.words)
        for mention_number, mention in enumerate(caption.mentions, start=1):
            if mention.chain != _NOT_VISUAL and mention.chain in chains:
                yield Example(
                    id=f"flickr30k/{image_id}/{caption_number}/{mention_number}",
                    image=image,
                    text=" ".join(caption.words[mention.start : mention.end]),
                    boxes=tuple(chains[mention.chain]),
                    size=size,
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
