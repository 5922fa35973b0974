"""Which stored files this deixis reads: those of its own format version, and of every older one."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from deixis.errors import DeixisError


def check_version(place: object, what: str, stored: object, newest: int) -> None:
    """`what` reads like "this scene". A version that is no whole number is damage, and raises `ValueError`."""
    if not isinstance(stored, int):
        raise ValueError(f"the format version is {stored!r}")
    if stored > newest:
        raise DeixisError(f"{place}: a newer deixis made {what}; upgrade deixis.")


def check_weights(folder: Path, card: Mapping[str, Any], newest: int, scenes: str) -> None:
    """`scenes` is the fingerprint of the scenes that this deixis makes."""
    check_version(folder, "these weights", card["format"], newest)
    if card["scenes"] != scenes:
        raise DeixisError(f"{folder}: these weights were trained on scenes of another kind; train them again.")
