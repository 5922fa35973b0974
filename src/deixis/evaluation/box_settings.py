"""Which boxes a model chooses among: its own regions, ground truth, both, or another detector's."""

import pkgutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from deixis.datasets import Example
from deixis.datasets.coco import AnnotatedPhoto
from deixis.errors import DeixisError
from deixis.vision.box_sources import BoxSource, KnownBoxes
from deixis.vision.detr import Detr
from deixis.vision.image_encoder import ImageEncoder
from deixis.vision.scene_cache import StoredScene, stored_scenes

SETTINGS = ("detected", "truth", "both", "detr")
NEED_INSTANCES = ("truth", "both")

Instances = Mapping[str, AnnotatedPhoto]


def scenes_for(
    encoder: ImageEncoder,
    examples: Sequence[Example],
    boxes: str | BoxSource = "detected",
    instances: Instances | None = None,
) -> dict[Path, StoredScene]:
    """For each photo of the rows, a callable that gives its cached scene in this setting."""
    source = box_source(boxes, examples, instances) if isinstance(boxes, str) else boxes
    return stored_scenes(encoder, [each.image for each in examples if each.image], source)


def box_source(
    setting: str, examples: Sequence[Example], instances: Instances | None = None, threads: int | None = None
) -> BoxSource | None:
    """None for "detected". `module:name` is a researcher's own `BoxSource`, or its class."""
    if setting == "detected":
        return None
    if setting == "detr":
        return Detr(threads=threads)
    if setting in NEED_INSTANCES:
        return _ground_truth(setting, examples, instances or {})
    if ":" not in setting:
        raise DeixisError(f"boxes is {setting!r}; choose among {', '.join(SETTINGS)}, or give yours as module:name.")
    try:
        named = pkgutil.resolve_name(setting)
    except (ImportError, AttributeError, ValueError) as error:
        raise DeixisError(f"boxes: {setting} cannot be imported ({error}); put its folder on PYTHONPATH.") from error
    source = named() if isinstance(named, type) and issubclass(named, BoxSource) else named
    if not isinstance(source, BoxSource) or not hasattr(source, "name"):
        raise DeixisError(f"boxes: {setting} is no BoxSource with a name; subclass the one in vision.box_sources.")
    return source


def _ground_truth(setting: str, examples: Sequence[Example], instances: Instances) -> KnownBoxes:
    """The rows' own boxes are never used: with the targets alone, choosing would be trivial."""
    ids: dict[Path, str] = {}
    for each in examples:
        if each.image and ids.setdefault(each.image, each.image_id) != each.image_id:
            raise DeixisError(f"{each.image}: has the image_ids {ids[each.image]} and {each.image_id}; give it one.")
    if unknown := [image_id for image_id in ids.values() if image_id not in instances]:
        raise DeixisError(
            f"boxes {setting!r}: the annotated objects of {len(unknown):,} of the {len(ids):,} photos are not known, "
            f"such as image_id {unknown[0]}; give --instances, a COCO file of every object by the rows' image_id."
        )
    known = {photo: (instances[image_id].boxes, instances[image_id].size) for photo, image_id in ids.items()}
    return KnownBoxes(setting, known, joins_detected=setting == "both")
