"""Tells whether the files of a model are still what was written."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import safetensors.numpy
import xxhash

from deixis.errors import DeixisError
from deixis.storage import replacing

# No trained number comes near this. One flipped bit in a float's exponent usually takes it far beyond.
LARGEST = 1e12


def checksum(file: Path) -> str:
    """XXH3, which is quick enough to run over the whole backbone at each load."""
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, xxhash.xxh3_64).hexdigest()


def checksums_of_trained(folder: Path, names: Iterable[str]) -> dict[str, str]:
    """For the card of new weights. Loading trusts a file that matches, so its numbers are checked now."""
    files = _present(folder, names)
    for file in files:
        if not _has_sound_numbers(file):
            raise DeixisError(
                f"{file}: training gave numbers that are not finite; "
                "train again in a new folder, with a lower learning_rate."
            )
    return {file.name: checksum(file) for file in files}


def check_files(folder: Path, names: Iterable[str], recorded: Mapping[str, str], released: Mapping[str, str]) -> None:
    """Refuse damaged weights. A file that is absent is left to whatever needs it.

    Args:
        recorded: The checksums in the card. Version 0.2.0 wrote none, and then the numbers themselves are checked.
        released: The checksums of the weights that 0.2.0 shipped. A folder that has one of those files is a copy.
    """
    found = {file.name: checksum(file) for file in _present(folder, names)}
    expected = recorded or (released if found.items() & released.items() else {})
    for name in found:
        if not (found[name] == expected[name] if name in expected else _has_sound_numbers(folder / name)):
            raise damaged(folder / name)


def write_checksums(card: Path, names: Sequence[str]) -> None:
    """For weights whose card holds nothing else."""
    with replacing(card) as scratch:
        checksums = checksums_of_trained(card.parent, names)
        scratch.write_text(json.dumps({"checksums": checksums}, indent=2) + "\n", encoding="utf-8")


def check_folder(card: Path, names: Sequence[str]) -> None:
    """Refuse a folder whose files are not all those that `write_checksums` saw."""
    try:
        is_whole = json.loads(card.read_bytes())["checksums"] == {x: checksum(card.parent / x) for x in names}
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise damaged(card.parent) from error
    if not is_whole:
        raise damaged(card.parent)


def damaged(file: Path) -> DeixisError:
    return DeixisError(f"{file}: is damaged; copy or install these weights again, or train them again.")


def are_sound(numbers: Iterable[object]) -> bool:
    """For the numbers in a card, which people may edit. NaN fails any comparison."""
    return all(isinstance(number, (int, float)) and abs(number) < LARGEST for number in numbers)


def _present(folder: Path, names: Iterable[str]) -> list[Path]:
    return [folder / name for name in names if (folder / name).exists()]


def _has_sound_numbers(file: Path) -> bool:
    try:
        floats = (array for array in _arrays_in(file) if array.dtype.kind == "f")
        return are_sound(float(np.abs(array).max(initial=0)) for array in floats)
    except Exception:  # protobuf, onnx and safetensors each raise their own kinds
        return False


def _arrays_in(file: Path) -> Iterator[np.ndarray]:
    if file.suffix == ".safetensors":
        yield from safetensors.numpy.load(file.read_bytes()).values()
        return
    import onnx  # slow to import, and not needed for weights with checksums

    graph = onnx.load(file, load_external_data=False).graph
    constants = (each.t for node in graph.node for each in node.attribute if each.HasField("t"))
    yield from map(onnx.numpy_helper.to_array, (*graph.initializer, *constants))
