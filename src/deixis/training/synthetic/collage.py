"""Scenes put together from pieces of real ones."""

from collections.abc import Sequence

import numpy as np

from deixis.encoders.groups import BASE_GROUPS
from deixis.encoders.regions import Regions
from deixis.vision.scene import Scene

Piece = dict[str, np.ndarray]
"""The columns of some regions, with boxes as shares of the frame."""


def piece_of(scene: Scene, rows: np.ndarray | slice) -> Piece:
    columns = scene.regions.columns() | {"xyxy": scene.xyxy / scene.frame}
    return {name: column[rows] for name, column in columns.items()}


def collage(pieces: Sequence[Piece]) -> Scene:
    columns = {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}
    return Scene(Regions.from_columns(columns, BASE_GROUPS), width=1, height=1, fingerprint="collage")
