"""What an index says of itself: its format, and how its scenes were made."""

import json
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any, Self

from deixis.encoders.groups import BASE_GROUPS, groups_in, listed
from deixis.encoders.regions import FeatureGroup
from deixis.encoders.siglip2.spec import SECOND_GROUPS
from deixis.index.coarse_descriptor import PROJECTION
from deixis.storage import fingerprint
from deixis.vision.image_encoder import PATCHES, ImageEncoder, Quality

if TYPE_CHECKING:
    import pyarrow as pa

FORMAT = 2
KEY = "deixis"
# LanceDB cannot change a table's own metadata, so what is added to the card later goes into this column's.
ADDITIONS_COLUMN = "scene"


@cache
def current_card() -> dict[str, Any]:
    """What rows depend on. The reasoning weights are no part of it."""
    return {"format": FORMAT, "sketches": fingerprint(PROJECTION)}


def described(encoder: ImageEncoder) -> dict[str, Any]:
    made = {"scenes": encoder.fingerprint, "quality": encoder.quality, "palette": _palette_of(encoder)}
    return made | listed(encoder.groups)


def _palette_of(encoder: ImageEncoder) -> str | None:
    return fingerprint(encoder.palette) if encoder.palette else None


def additions_in(schema: "pa.Schema") -> dict[str, Any]:
    return _json(schema.field(ADDITIONS_COLUMN).metadata) if ADDITIONS_COLUMN in schema.names else {}


def _json(metadata: dict[bytes, bytes] | None) -> dict[str, Any]:
    return json.loads((metadata or {}).get(KEY.encode(), "{}"))


@dataclass(frozen=True)
class SceneKind:
    quality: Quality
    groups: tuple[FeatureGroup, ...]
    fingerprint: str
    palette: str | None = None
    """The fingerprint of the one that fine-tuning learned. A model with another sees the photos again."""

    @property
    def has_second_encoder(self) -> bool:
        return set(SECOND_GROUPS) <= set(self.groups)

    @property
    def upgrade_advice(self) -> str:
        """For scenes that lack the second encoder's features."""
        return f"run `deixis index FOLDER --quality {'high' if self.quality == 'high' else 'standard'}`"

    def is_made_by(self, encoder: ImageEncoder) -> bool:
        return (self.quality, self.groups, self.palette) == (encoder.quality, encoder.groups, _palette_of(encoder))

    def is_improved_by(self, encoder: ImageEncoder) -> bool:
        loses_nothing = set(self.groups) <= set(encoder.groups) and PATCHES[self.quality] <= PATCHES[encoder.quality]
        return loses_nothing and not self.is_made_by(encoder)


@dataclass(frozen=True)
class Card:
    fields: dict[str, Any]
    """With the index's identity and the number of the commit, so that equal cards mean equal rows."""

    @classmethod
    def of(cls, schema: "pa.Schema", commit: int) -> Self:
        return cls(_json(schema.metadata) | additions_in(schema) | {"commit": commit})

    @property
    def kinds(self) -> list[SceneKind]:
        """The first, then one for each upgrade. A row's `generation` says which its scene is of."""
        each_made = (self.fields, *self.fields.get("upgrades", ()))
        return [SceneKind(made["quality"], groups_in(made), made["scenes"], made.get("palette")) for made in each_made]

    @property
    def kind(self) -> SceneKind:
        """That of new rows."""
        return self.kinds[-1]

    @property
    def generation(self) -> int:
        return len(self.kinds) - 1

    @property
    def is_usable(self) -> bool:
        ours = current_card()
        has_our_sketches = self.fields.get("sketches") == ours["sketches"]
        return has_our_sketches and self.fields["format"] <= ours["format"] and {*BASE_GROUPS} <= {*self.kind.groups}
