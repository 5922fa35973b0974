"""RefCOCO, RefCOCO+, RefCOCOg, RefClef and gRefCOCO, in the layout of their owners' `refer` package."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from deixis.datasets.cells import parse_corners, parse_id, parse_size, parse_text
from deixis.datasets.coco import AnnotatedPhoto, read_instances
from deixis.datasets.example import Example
from deixis.datasets.files import photo_folder, read_json, read_plain_pickle, refusing_damage
from deixis.errors import DeixisError

LAYOUT = (
    "<root>/<set>/instances.json and <root>/<set>/refs(<scheme>).p (gRefCOCO: grefs(unc).json), with the photos in "
    "<root>/images/mscoco/images/train2014 (RefClef: <root>/images/saiapr_tc-12)"
)
SETS = ("refcoco", "refcoco+", "refcocog", "refclef", "grefcoco")
# Those that papers report, before the others: RefClef has berkeley and unc, RefCOCOg umd and google.
SCHEMES = ("berkeley", "umd", "unc", "google")
NO_TARGET = "-1"
_REFS = re.compile(r"g?refs\((?P<scheme>.+)\)\.(p|json)")


@dataclass(frozen=True)
class Refer:
    folder: Path
    schemes: dict[str, Path]
    """The file of each way to split the set, the default first."""

    @classmethod
    def at(cls, path: Path) -> Self | None:
        """For a set's folder, or for one file of refs in it."""
        files = sorted(path.glob("*refs(*")) if path.is_dir() else [path]
        found = {match["scheme"]: file for file in files if (match := _REFS.fullmatch(file.name))}
        ordered = [*(scheme for scheme in SCHEMES if scheme in found), *found]
        return cls(files[0].parent, {scheme: found[scheme] for scheme in ordered}) if found else None

    @property
    def name(self) -> str:
        """The folder's, unless it was renamed and its files tell."""
        folder = self.folder.resolve().name.lower()
        signs = {"grefs(*": "grefcoco", "refs(berkeley)*": "refclef", "refs(umd)*": "refcocog"}
        told = next((name for pattern, name in signs.items() if any(self.folder.glob(pattern))), folder)
        return folder if folder in SETS else told

    def examples(self, split: str | None, images: Path | None, raw_text: bool = False) -> list[Example]:
        """One for each sentence. `split` is such as "testA", or "unc/testA" to name the scheme."""
        scheme, _, part = (split or "").rpartition("/")
        scheme = scheme.lower() or next(iter(self.schemes))
        if scheme not in self.schemes:
            raise DeixisError(f"{self.folder}: has no scheme {scheme!r} here; choose among {', '.join(self.schemes)}.")
        file = self.schemes[scheme]
        refs = read_plain_pickle(file) if file.suffix == ".p" else read_json(file)
        with refusing_damage(file, "a list of refs"):
            labels = {parse_text(ref["split"]) for ref in refs}
            wanted = {label for label in labels if _is_in(label.casefold(), part.casefold())}
            if not wanted:
                cause = f"has no split {split!r}" if split else "needs a split"
                choices = ", ".join(f"{scheme}/{label}" for label in sorted(labels))
                others = "".join(f", or the scheme {other}" for other in self.schemes if other != scheme)
                raise DeixisError(f"{self.folder}: {cause}; choose among {choices}{others}.")
            chosen = [ref for ref in refs if parse_text(ref["split"]) in wanted]
            return list(self._sentences(chosen, scheme, images, "raw" if raw_text else "sent"))

    def instances(self) -> dict[str, AnnotatedPhoto]:
        prefix = self._id_prefix
        return {prefix + key: photo for key, photo in read_instances(self._instances_file).items()}

    @property
    def _id_prefix(self) -> str:
        """RefClef numbers its photos as COCO does, and the two are often trained on together."""
        return "saiapr-" if self.name == "refclef" else ""

    @property
    def _instances_file(self) -> Path:
        for name in ("instances.json", "instances.json.gz"):
            if (self.folder / name).is_file():
                return self.folder / name
        raise DeixisError(f"{self.folder}: instances.json is missing; lay the data out as {LAYOUT}.")

    def _sentences(self, refs: list[Any], scheme: str, images: Path | None, text_key: str) -> Iterator[Example]:
        file, dataset, prefix = self._instances_file, self.name, self._id_prefix
        with refusing_damage(file, "a COCO instances file"):
            coco = read_json(file)
            annotations = {parse_id(each["id"]): each for each in coco["annotations"]}
            categories = {parse_id(each["id"]): parse_text(each["name"]) for each in coco["categories"]}
            # A ref's own file_name has an extra suffix, and names no real file.
            names = {parse_id(each["id"]): parse_text(each["file_name"]) for each in coco["images"]}
            sizes = {parse_id(each["id"]): parse_size([each["width"], each["height"]]) for each in coco["images"]}
        folder = photo_folder(self.folder, images, [names.get(parse_id(ref["image_id"]), "") for ref in refs])
        generalised = self.schemes[scheme].name.startswith("g")
        for ref in refs:
            ref_id, photo, ids = parse_id(ref["ref_id"]), parse_id(ref["image_id"]), ref["ann_id"]
            keys = [key for key in map(parse_id, ids if isinstance(ids, list) else [ids]) if key != NO_TARGET]
            targets = [annotations[key] for key in keys if key in annotations]
            on_photo = sum(parse_id(each["image_id"]) == photo for each in targets)
            if photo not in names or on_photo < len(keys) or not (keys or generalised):
                raise DeixisError(f"{file}: lacks the photo or the object of ref {ref_id}; use this very set's file.")
            image, boxes = folder / names[photo], tuple(parse_corners(each["bbox"]) for each in targets)
            kinds = {categories.get(parse_id(each["category_id"])) for each in targets}
            for sentence in ref["sentences"]:
                yield Example(
                    id=f"{dataset}/{scheme}/{ref_id}/{parse_id(sentence['sent_id'])}",
                    image=image,
                    text=" ".join(parse_text(sentence[text_key]).split()),
                    boxes=boxes,
                    size=sizes[photo],
                    dataset=dataset,
                    split=ref["split"],
                    scheme=scheme,
                    benchmark="grefcoco" if generalised else None,
                    category=next(iter(kinds)) if len(kinds) == 1 else None,
                    image_id=f"{prefix}{photo}",
                    origin=f"ref {ref_id}",
                )


def _is_in(label: str, split: str) -> bool:
    """The owners' rule: "test" takes every test label, and "testab" belongs to both "testa" and "testb"."""
    if split in ("test", "testa", "testb", "testc"):
        return label.startswith("test") and split.removeprefix("test") in label.removeprefix("test")
    return label == split
