"""Choose the reader for a file or folder of labelled data."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from deixis.datasets import phrase_files, ref_reasoning, refer
from deixis.datasets.checking import checked, require_photos
from deixis.datasets.classes import read_classes
from deixis.datasets.coco import holds_phrases
from deixis.datasets.entities import read_entities, release
from deixis.datasets.example import Example
from deixis.datasets.exports import export_in, read_export
from deixis.datasets.files import Faults
from deixis.datasets.label_tables import read_label_table
from deixis.datasets.records import is_label_table, read_records
from deixis.datasets.rows import read_rows
from deixis.errors import DeixisError

LAYOUTS = {
    "RefCOCO, RefCOCO+, RefCOCOg, RefClef and gRefCOCO": refer.LAYOUT,
    "Ref-Reasoning": ref_reasoning.LAYOUT,
    "Flickr30k Entities": release.LAYOUT,
}


def read_examples(
    data: Path,
    *,
    split: str | None = None,
    images: Path | None = None,
    classes: Path | None = None,
    check: bool = False,
    raw_text: bool = False,
) -> list[Example]:
    """Read a JSON Lines, CSV or COCO file, or a benchmark's native files.

    Args:
        split: Keep only this split, such as "val" or "unc/testA". A benchmark's folder needs one.
        images: The folder of the photos, when they do not lie with the data.
        classes: A class file that gives the texts for the classes of a COCO file, or of the CSV that `label` writes.
        check: Open a file's photos, and refuse rows that do not suit them. A benchmark's photos need only exist.
        raw_text: For RefCOCO and its kin, the sentences as they were typed, with capitals and punctuation.
    """
    if not data.exists():
        raise DeixisError(f"{data}: no such file or folder; check the path.")
    if images is not None and not images.is_dir():
        raise DeixisError(f"{images}: no such folder; give the folder that holds the photos.")
    if refs := refer.Refer.at(data):
        examples, layout = refs.examples(split, images, raw_text), refer.LAYOUT
    elif raw_text:
        raise DeixisError(f"{data}: has one wording only, unlike RefCOCO's refs; leave out --raw-text.")
    elif reasoning := ref_reasoning.RefReasoning.at(data):
        examples, layout = reasoning.examples(split, images), ref_reasoning.LAYOUT
    elif release.is_release(data):
        return read_entities(data, split=split, images=images)
    elif data.is_dir():
        raise _unknown_folder(data)
    elif (document := export_in(data)) and holds_phrases(document):
        examples = _in_split(data, phrase_files.read_phrase_file(data, document, images), split)
        layout = phrase_files.LAYOUT
    else:
        return _read_own(data, document, split, images, classes, check)
    if not examples:
        raise DeixisError(f"{data}: holds no sentence with a box; copy it again.")
    if check:
        require_photos(data, examples, layout)
    return examples


def read_sources(
    sources: Sequence[Path], split: str, images: Path | None = None, classes: Path | None = None
) -> list[Example]:
    """A file of rows is taken whole. A folder gives the named split, and so does one scheme's refs(<scheme>).p."""
    return [
        example
        for source in sources
        for example in read_examples(
            source,
            split=split if source.is_dir() or refer.Refer.at(source) else None,
            images=images,
            classes=classes,
            check=True,
        )
    ]


def _read_own(
    data: Path, export: dict[str, Any] | None, split: str | None, images: Path | None, classes: Path | None, check: bool
) -> list[Example]:
    faults = Faults(data)
    records = [] if export else list(read_records(faults))
    if export:
        examples = read_export(export, faults, images, read_classes(classes) if classes else None)
    elif records and is_label_table(records[0][1]):
        examples = read_label_table(records, faults, images, read_classes(classes) if classes else None)
    else:
        examples = read_rows(records, faults, images)
    examples = _in_split(data, examples, split)
    examples = checked(examples, faults) if check else examples
    faults.raise_any()
    if not examples:
        raise DeixisError(f"{data}: holds no rows; add some with image, text and box.")
    return examples


def _unknown_folder(folder: Path) -> DeixisError:
    if sets := [str(folder / name) for name in refer.SETS if refer.Refer.at(folder / name)]:
        return DeixisError(f"{folder}: holds whole datasets; name one of {', '.join(sets)}.")
    if export := min(folder.glob("annotations/instances*.json"), default=None):
        return DeixisError(f"{folder}: is a folder; name the COCO file in it, such as {export}.")
    error = DeixisError(
        f"{folder}: not a dataset's folder; give a .jsonl, .csv or .json file, or one of these layouts."
    )
    for name, layout in LAYOUTS.items():
        error.add_note(f"{name}: {layout}.")
    return error


def _in_split(path: Path, examples: list[Example], split: str | None) -> list[Example]:
    if split is None or not examples:
        return examples
    chosen = [example for example in examples if (example.split or "").casefold() == split.casefold()]
    if chosen:
        return chosen
    splits = sorted({example.split for example in examples if example.split})
    way_out = f"choose among {', '.join(splits)}" if splits else "its rows name no split, so leave that out"
    raise DeixisError(f"{path}: no row is in the split {split!r}; {way_out}.")
