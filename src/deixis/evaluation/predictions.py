"""Every answer of an evaluation, with what is needed to repeat it."""

import json
from collections.abc import Iterable, Mapping
from importlib.metadata import version
from pathlib import Path

from deixis.evaluation.outcomes import Outcome
from deixis.grounding.weights import CARD, DEFAULT, GLOSSARY, TENSORS
from deixis.model import Model
from deixis.storage import Guard, fingerprint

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


def are_predictions(path: Path) -> bool:
    """Whether `write_predictions` wrote every line."""
    with path.open("rb") as file:
        try:
            return all("deixis" in json.loads(line)["configuration"].keys() for line in file)  # noqa: SIM118
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            return False


def write_predictions(
    outcomes: Iterable[Outcome], configuration: Mapping[str, object], path: Path, guard: Guard
) -> None:
    """Each line carries the configuration, so files can be joined, sorted and filtered."""
    rows = (outcome.to_dict() | {"format": FORMAT, "configuration": configuration} for outcome in outcomes)
    guard.write(path, (f"{json.dumps(row)}\n".encode() for row in rows), are_predictions)
