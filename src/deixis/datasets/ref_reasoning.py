"""Ref-Reasoning (Yang et al. 2020) in its native layout. Its stored parses are not read: deixis makes its own."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from deixis.datasets.cells import parse_corners, parse_id, parse_text
from deixis.datasets.coco import AnnotatedPhoto
from deixis.datasets.example import Example
from deixis.datasets.features import INFO, GroundTruthObjects, read_entries
from deixis.datasets.files import photo_folder, read_json, refusing_damage
from deixis.errors import DeixisError

LAYOUT = f"refvg/<split>_expressions.json, images/<id>.jpg and, for ground truth, gt_objects/{INFO} with its .h5 files"
ENDING = "_expressions.json"


@dataclass(frozen=True)
class RefReasoning:
    folder: Path
    splits: dict[str, Path]

    @classmethod
    def at(cls, path: Path) -> Self | None:
        """For the release's folder, or for refvg in it."""
        files = sorted([*path.glob(f"refvg/*{ENDING}"), *path.glob(f"*{ENDING}")])
        folder = path.absolute().parent if path.absolute().name == "refvg" else path
        return cls(folder, {file.name.removesuffix(ENDING): file for file in files}) if files else None

    def examples(self, split: str | None, images: Path | None) -> list[Example]:
        file = self.splits.get((split or "").lower())
        if split is None or file is None:
            cause = f"has no split {split!r}" if split else "needs a split"
            raise DeixisError(f"{self.folder}: Ref-Reasoning {cause}; choose among {', '.join(self.splits)}.")
        entries = read_entries(self._objects) if (self._objects / INFO).is_file() else {}
        with refusing_damage(file, "a file of Ref-Reasoning's expressions"):
            records = read_json(file)
            ids = [str(parse_id(record["image_id"])) for record in records.values()]
            folder = photo_folder(self.folder, images, [f"{image_id}.jpg" for image_id in dict.fromkeys(ids)])
            photos = {image_id: folder / f"{image_id}.jpg" for image_id in set(ids)}
            return [
                Example(
                    id=f"ref-reasoning/{split.lower()}/{parse_text(key)}",
                    image=photos[image_id],
                    text=" ".join(parse_text(record["expression"]).split()),
                    boxes=(parse_corners(record["bbox"]),),
                    size=entries[image_id].size if image_id in entries else None,
                    dataset="ref-reasoning",
                    split=split.lower(),
                    benchmark="ref-reasoning",
                    image_id=image_id,
                    origin=f"expression {key}",
                )
                for (key, record), image_id in zip(records.items(), ids, strict=True)
            ]

    def instances(self, image_ids: Iterable[str]) -> dict[str, AnnotatedPhoto]:
        """The release does not name its objects' classes, so each is an "object"."""
        if not (self._objects / INFO).is_file():
            return {}
        objects = GroundTruthObjects(self._objects)
        boxes = {image_id: objects.boxes(image_id) for image_id in image_ids if image_id in objects}
        return {
            key: AnnotatedPhoto(objects.entries[key].size, each, ("object",) * len(each)) for key, each in boxes.items()
        }

    @property
    def _objects(self) -> Path:
        return self.folder / "gt_objects"
