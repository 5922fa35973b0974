"""Label a folder: walk it, take each file's scenes from an index or see them, and write what matches."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from deixis.collection import cluster
from deixis.collection.encoding import check_every
from deixis.datasets.classes import class_specs
from deixis.encoders.groups import BASE_GROUPS
from deixis.encoders.sam2 import spec as sam2
from deixis.errors import DeixisError, check_limit
from deixis.index.core import Index, default_index
from deixis.labelling.formats.destination import Destination, folders_written
from deixis.labelling.formats.label_export import Export
from deixis.labelling.journal import Journal, open_journal, settings_in
from deixis.labelling.labeller import IndexedFile, Labeller
from deixis.labelling.output import in_index, in_listing
from deixis.labelling.tracks import follow_labels
from deixis.media.folders import File, Skipped, no_photos, walk
from deixis.model import Model, load
from deixis.progress import tell, track
from deixis.storage import Guard, among, fingerprint, real_path

if TYPE_CHECKING:
    from deixis.index.freshness import StoredScenes

Place: TypeAlias = str | os.PathLike[str]


@dataclass(frozen=True)
class LabelReport:
    """False when nothing matched."""

    pictures: int
    """Photos and video frames, with or without a match."""
    boxes: dict[str, int]
    """For each class, in the order of their ids."""
    skipped: list[Skipped]
    from_index: int
    """Files whose scenes came from an index."""
    resumed: int
    """Files that an unfinished run had labelled."""
    review: Path | None

    def __bool__(self) -> bool:
        return any(self.boxes.values())


def label(
    folder: Place,
    texts: Iterable[str] = (),
    *,
    classes: Place | None = None,
    format: str | None = None,
    out: Place | None = None,
    limit: int | None = None,
    min_confidence: float | None = None,
    masks: bool = False,
    polygons: bool = False,
    sample: int | None = None,
    draw: Place | None = None,
    overwrite: bool = False,
    every: float | None = None,
    track_ids: bool = False,
    exclude: Sequence[str] = (),
    image_url: str | None = None,
    index: Place | None = None,
    ray: str | None = None,
    model: Model | Callable[[], Model] = load,
) -> LabelReport:
    """Box every match in every photo under the folder. The same call resumes a run that was cut short.

    Args:
        texts: Each is a class of that name, after those of the class file `classes`.
        format: "coco", "yolo", "csv" or "label-studio". For YOLO `out` is a folder, and for the others a file.
        limit: The most boxes of a class in a photo. This and `min_confidence` serve classes without their own.
        masks: Give each box a mask, which makes a segmentation dataset.
        polygons: Write masks as polygons, where COCO and Label Studio would hold their pixels. It implies `masks`.
        sample: Label only this many files, spread over the folder.
        draw: A folder for each picture with its boxes. It may stand in for `out`.
        overwrite: Replace the files that are in the way. A photo of the folder or of the index is never replaced.
        every: Take videos too, one frame in this many seconds.
        track_ids: Give each thing in a video one id, by following it through the frames in between.
        exclude: Globs of files and subfolders to leave out.
        image_url: Where Label Studio finds the folder, if not among its local files.
        index: The index to take scenes from. By default the usual one, if there is one.
        ray: The address of a Ray cluster to work on.
        model: Or a function that loads it, which is called once the other arguments have passed their checks.
    """
    specs = class_specs(texts, _path(classes), limit, min_confidence)
    check_limit("sample", sample)
    check_every(every)
    cluster.check_address(ray)
    if image_url is not None and format != "label-studio":
        raise DeixisError("--image-url is for --format label-studio alone; leave it out.")
    if track_ids and every is None:
        raise DeixisError("--track-ids is for videos; add --every SECONDS to take their frames.")
    if track_ids and format == "yolo":
        raise DeixisError("--format yolo holds no track ids; choose coco, csv or label-studio.")
    masks = masks or polygons
    if masks and format == "csv":
        raise DeixisError("--format csv holds no masks; choose coco, yolo or label-studio, or leave --masks out.")
    with_masks = [sam2.FINGERPRINT] * masks  # a run without them keeps the fingerprints that 0.2.0 gave it
    loader = cache(lambda: model if isinstance(model, Model) else model())
    listing = walk(folder, leave_out=folders_written(format, _path(out), _path(draw)), exclude=exclude)
    inputs = {"the class file": among([classes]), "one of the photos to label": in_listing(listing)}
    if opened := _index(index, loader):
        inputs["a photo of the index"] = in_index(opened)
    run = fingerprint(str(listing.folder), specs, format, sample, every and float(every), *with_masks)
    destination = Destination(format, _path(out), _path(draw), Guard(overwrite, inputs), every is not None, run)
    destination.check(listing.folder)
    own = {real_path(each.path) for each in destination.outputs}
    listing = replace(listing, files=[file for file in listing.files if listing.folder / file.path not in own])
    if not listing.files:
        raise no_photos(folder, listing.skipped)

    def settings_of(model: Model) -> str:
        asked = str(listing.folder), specs, every and float(every)
        return fingerprint(*asked, cluster.model_fingerprint(model), *with_masks)

    loaded, stored = loader(), opened.stored(listing.folder, listing.files, every) if opened else None
    if opened and stored and stored.entries:
        loaded = opened.model
    elif opened and index is not None:
        tell(f"{opened.location} holds none of these files as they are now, at this quality, so each is seen anew.")
    journal_path = destination.outputs[0].scratch("sample" if sample else "run")
    if not sample and (begun_with := _begun_with(loaded, settings_in(journal_path), settings_of)):
        loaded, stored = begun_with, None
    labeller = Labeller(listing.folder, specs, every, stored.read if stored else None, masks)
    with open_journal(journal_path, settings_of(loaded)) as journal:
        if sample:
            journal.remaining(listing.folder, [])  # a sample is never resumed
            files = sorted(listing.files, key=lambda file: fingerprint("sample", file.path))
        else:
            files = journal.remaining(listing.folder, listing.files)
        if resumed := len(listing.files) - len(files):
            tell(f"Resuming after {resumed} of {len(listing.files)} files.")
        skipped, from_index = _label_files(journal, labeller, loaded, stored, files, sample or len(files), ray)
        skipped = sorted([*listing.skipped, *skipped], key=lambda each: each.path)
        if pictures := len(journal):
            ids = follow_labels(loaded, listing.folder, journal) if track_ids else None
            destination.write(Export(listing.folder, [each.name for each in specs], journal, image_url, polygons, ids))
        counts = Counter(label.class_id for picture in journal for label in picture.labels)
    destination.finish()
    if not pictures:
        raise no_photos(folder, skipped)
    boxes = {each.name: counts[class_id] for class_id, each in enumerate(specs)}
    return LabelReport(pictures, boxes, skipped, from_index, resumed, destination.review)


def _begun_with(model: Model, begun: str | None, settings_of: Callable[[Model], str]) -> Model | None:
    """The model as an unfinished run used it, if that was without the second encoder and no quality says otherwise."""
    if begun in (None, settings_of(model)):
        return None
    plain = (model.seeing(quality, BASE_GROUPS) for quality in ("fast", "high"))
    return next((each for each in plain if each and settings_of(each) == begun), None)


def _label_files(
    journal: Journal,
    labeller: Labeller,
    model: Model,
    stored: "StoredScenes | None",
    files: Sequence[File],
    needed: int,
    ray: str | None,
) -> tuple[list[Skipped], int]:
    """Labels the first `needed` files that prove usable. Gives the skipped ones, and how many the index had."""
    skipped, from_index = [], 0
    while needed and files:
        batch, files = [_marked(file, stored) for file in files[:needed]], files[needed:]
        for ended in track(journal.record(cluster.run(labeller, model, batch, ray=ray)), "Labelling", len(batch)):
            if isinstance(ended, Skipped):
                skipped.append(ended)
            else:
                needed -= 1
                from_index += isinstance(ended, IndexedFile)
    return skipped, from_index


def _marked(file: File, stored: "StoredScenes | None") -> File:
    digest = stored.fresh_digest(file.path) if stored else None
    return IndexedFile(file.path, file.size, file.mtime_ns, digest) if digest else file


def _index(location: Place | None, model: Callable[[], Model]) -> Index | None:
    if location is None:
        usual = default_index()
        if not ("://" in usual or Path(usual).expanduser().is_dir()) or not find_spec("lancedb"):
            return None
    index = Index(location, model)
    if location is not None and not index.exists():
        raise DeixisError(f"{location}: holds no index; make one with `deixis index FOLDER`, or leave --index out.")
    return index


def _path(place: Place | None) -> Path | None:
    return None if place is None else Path(place)
