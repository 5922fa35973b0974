"""The feature groups that scenes hold, and how stored files name them."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from deixis.encoders.colours import COLOURS
from deixis.encoders.owlvit.spec import EMBEDDING, LOGIT_SCALING, TEXTURE
from deixis.encoders.regions import FeatureGroup
from deixis.errors import DeixisError

BASE_GROUPS = (EMBEDDING, LOGIT_SCALING, TEXTURE, COLOURS)  # in every scene
ZOOM = FeatureGroup("zoom", 1, "frame-over-tile/1")  # in a scene that was seen in tiles
PRECOMPUTED = "precomputed"
_VERSION_1 = "89ec5d9d995ea588"  # files of format 1 name the base groups by this one fingerprint


def precomputed_group(width: int) -> FeatureGroup:
    """Features that another model computed."""
    return FeatureGroup(PRECOMPUTED, width, PRECOMPUTED, "float32")


def listed(groups: Iterable[FeatureGroup]) -> dict[str, Any]:
    """For the JSON card of a stored file."""
    return {"groups": [asdict(group) for group in groups]}


def groups_in(card: Mapping[str, Any]) -> tuple[FeatureGroup, ...]:
    if "groups" in card:
        return tuple(FeatureGroup(**group) for group in card["groups"])
    space = card.get("scenes") or card["fingerprint"]
    return BASE_GROUPS if space == _VERSION_1 else tuple(replace(group, space=space) for group in BASE_GROUPS)


def check_trained_on(folder: Path, card: Mapping[str, Any], groups: Iterable[FeatureGroup]) -> None:
    """Refuse weights that need other groups than these."""
    if not set(groups_in(card)) <= set(groups):
        raise DeixisError(f"{folder}: these weights were trained on scenes of another kind; train them again.")
