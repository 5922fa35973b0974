"""A few kilobytes that stand for a scene while a search looks through all of them.

Each of its rows is a region, as a vector of bytes. A description becomes vectors of the same kind (`coarse_query.py`).
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np
import safetensors.numpy

from deixis.boxes import TINY, area
from deixis.encoders.colours import COLOURS, NAMES, name_shares
from deixis.encoders.owlvit.spec import EMBEDDING, LOGIT_SCALING, TYPICAL_LOGIT, UNRELATED_LOGIT
from deixis.storage import SHIPPED
from deixis.vision.scene import Scene

FOLDER = SHIPPED / "search"
PROJECTION = FOLDER / "projection.safetensors"

REGIONS = 48
EMBEDDING_DIMS = 94
# The parts of a row: how many bytes each takes, and what one step of a byte is worth.
PARTS = {
    "embedding": (EMBEDDING_DIMS, 1 / 12),
    "usual_logit": (1, 1 / 20),
    "colours": (len(NAMES), 1 / 32),
    "centre": (2, 1 / 64),
    "off_centre": (1, 1 / 64),
    "size": (1, 1 / 24),
    "objectness": (1, 1 / 12),
    "label_logit": (1, 1 / 20),
}
STEPS = np.repeat([step for _, step in PARTS.values()], [width for width, _ in PARTS.values()]).astype(np.float32)
WIDTH = len(STEPS)
ZERO = 128


@dataclass(frozen=True)
class Projection:
    """The backbone's logit is about `usual_logit + (scaled embedding @ regions) . ((text - usual_text) @ texts)`."""

    regions: np.ndarray  # (512, EMBEDDING_DIMS)
    texts: np.ndarray  # (512, EMBEDDING_DIMS)
    usual_text: np.ndarray  # (512,)

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(**{name: values.astype(np.float32) for name, values in safetensors.numpy.load_file(path).items()})


@cache
def shipped_projection() -> Projection:
    return Projection.load(PROJECTION)


def coarse_descriptor(scene: Scene, projection: Projection | None = None) -> np.ndarray:
    """Bytes (REGIONS, WIDTH), or none for a scene in which nothing can be found."""
    if scene.blank or not len(scene):
        return np.zeros((0, WIDTH), np.uint8)
    regions, projection = scene.regions, projection or shipped_projection()
    (boxes, sizes), kept = _boxes_and_sizes(scene), described_regions(scene)
    shift, scale = regions[LOGIT_SCALING][kept].T
    embeddings = regions[EMBEDDING][kept].astype(np.float32) * scale[:, None]
    centres = (boxes[kept, :2] + boxes[kept, 2:]) / 2 - 0.5
    # Not `@`: BLAS would wake its own threads, which then spin against the runtime's.
    parts = {
        "embedding": np.einsum("rd,dl->rl", embeddings, projection.regions),
        "usual_logit": np.einsum("rd,d->r", embeddings, projection.usual_text) + shift * scale - UNRELATED_LOGIT,
        "colours": np.sqrt(name_shares(regions[COLOURS][kept])),
        "centre": centres,
        "off_centre": np.abs(centres[:, 0]),
        "size": sizes[kept] + 1,
        "objectness": regions.objectness[kept],
        "label_logit": regions.label_logit[kept] - TYPICAL_LOGIT,
    }
    values = np.column_stack([parts[name] for name in PARTS])
    return (np.rint(values / STEPS) + ZERO).clip(0, 255).astype(np.uint8)


def described_regions(scene: Scene) -> np.ndarray:
    """Each row's: clear, sound and large ones, unless a better one has their label. Too few are repeated.

    Search pairs stored rows with regions by this, so another choice needs another format.
    """
    regions, sizes = scene.regions, _boxes_and_sizes(scene)[1]
    salience = regions.label_logit + 0.4 * (sizes - np.logaddexp(0, -regions.objectness))
    better_alike = ((regions.label[:, None] == regions.label) & (salience[:, None] < salience)).sum(axis=1)
    return np.resize(np.argsort(0.5 * np.log1p(better_alike) - salience, kind="stable")[:REGIONS], REGIONS)


def part_of(rows: np.ndarray, name: str) -> np.ndarray:
    """The first number of this part of rows (..., WIDTH)."""
    return rows[..., sum(width for width, _ in [*PARTS.values()][: [*PARTS].index(name)])]


def _boxes_and_sizes(scene: Scene) -> tuple[np.ndarray, np.ndarray]:
    boxes = (scene.xyxy / scene.frame).astype(np.float32)
    return boxes, np.log(area(boxes) + TINY) / 2
