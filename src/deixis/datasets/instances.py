"""Every annotated object of the rows' photos, from the data's own files."""

from collections.abc import Sequence
from pathlib import Path

from deixis.datasets.coco import AnnotatedPhoto, holds_phrases, read_instances
from deixis.datasets.entities.reader import read_entity_boxes
from deixis.datasets.example import Example
from deixis.datasets.exports import export_in, export_instances
from deixis.datasets.ref_reasoning import RefReasoning
from deixis.datasets.refer import Refer
from deixis.errors import DeixisError


def instances_for_training(sources: Sequence[Path], examples: Sequence[Example]) -> dict[str, AnnotatedPhoto]:
    """By image id: those of the RefCOCO-style folders, which name every object of their categories."""
    found: dict[str, AnnotatedPhoto] = {}
    for release in {each.folder.resolve(): each for each in filter(None, map(Refer.at, sources))}.values():
        found |= release.instances()
    strangers = {each.image_id for each in examples if each.benchmark == "ref-reasoning"}  # some are COCO ids too
    return {key: photo for key, photo in found.items() if key not in strangers}


def ground_truth(
    sources: Sequence[Path], examples: Sequence[Example], file: Path | None = None
) -> dict[str, AnnotatedPhoto]:
    """By image id, for the rows' photos. `file` goes before the sources' own. Photos that none knows are left out."""
    wanted, given = {each.image_id for each in examples}, read_instances(file) if file else {}
    found: dict[str, AnnotatedPhoto] = {}
    for source in sources:
        for image_id, photo in _own(source, wanted - given.keys(), examples).items():
            if image_id in wanted and found.setdefault(image_id, photo).size != photo.size:
                raise DeixisError(f"{source}: another source has another photo {image_id}; use them one at a time.")
    return found | {image_id: photo for image_id, photo in given.items() if image_id in wanted}


def _own(source: Path, wanted: set[str], examples: Sequence[Example]) -> dict[str, AnnotatedPhoto]:
    if not wanted:
        return {}
    if refer := Refer.at(source):
        return refer.instances()
    if reasoning := RefReasoning.at(source):
        return reasoning.instances(wanted)
    if source.is_dir():
        return read_entity_boxes(source, wanted)
    if (export := export_in(source)) and not holds_phrases(export):
        return export_instances(export, source, {each.image_id: each.image for each in examples if each.image})
    return {}
