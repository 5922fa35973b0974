"""Every answer of an evaluation, with what is needed to repeat it."""

import json
from collections.abc import Iterable, Mapping
from importlib.metadata import version
from pathlib import Path

from deixis.datasets.refer import Refer
from deixis.errors import DeixisError
from deixis.evaluation.outcomes import Outcome
from deixis.model import Model
from deixis.reasoning.weights import CARD, DEFAULT, GLOSSARY, TENSORS
from deixis.storage import fingerprint, replacing

FORMAT = 1


def configuration_of(model: Model, boxes: str) -> dict[str, object]:
    """`weights` and `scenes` are fingerprints, so they tell two runs in one folder apart."""
    folder = model.weights.folder
    return {
        "deixis": version("deixis"),
        "model": "default" if folder == DEFAULT else str(folder),
        "weights": fingerprint(*filter(Path.is_file, (folder / name for name in (CARD, TENSORS, GLOSSARY)))),
        "scenes": model.eye.fingerprint,
        "quality": model.eye.quality,
        "precision": model.eye.precision,
        "boxes": boxes,
    }


def refuse_overwriting(path: Path, inputs: Iterable[Path]) -> None:
    """No file of a benchmark's or a model's folder is in JSON Lines, so that is all that may be replaced there."""
    for given in inputs if path.is_file() else ():
        place = refs.folder if (refs := Refer.at(given)) else given
        is_inside = path.resolve().is_relative_to(place.resolve()) and path.suffix != ".jsonl"
        if is_inside or (given.exists() and path.samefile(given)):
            raise DeixisError(f"{path}: is the data itself; write the predictions to another file.")


def write_predictions(outcomes: Iterable[Outcome], configuration: Mapping[str, object], path: Path) -> None:
    """Each line carries the configuration, so files can be joined, sorted and filtered."""
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8") as file:
        for outcome in outcomes:
            print(json.dumps(outcome.to_dict() | {"format": FORMAT, "configuration": configuration}), file=file)
