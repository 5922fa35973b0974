"""Scenes put together from pieces of real ones."""

from collections.abc import Sequence

import numpy as np

from deixis.vision.scene import COLUMNS, Regions, Scene

Piece = dict[str, np.ndarray]
"""The columns of some regions, with boxes as shares of the frame."""


def piece_of(scene: Scene, rows: np.ndarray | slice) -> Piece:
    columns = scene.regions.columns() | {"xyxy": scene.xyxy / scene.frame}
    return {name: column[rows] for name, column in columns.items()}


def collage(pieces: Sequence[Piece]) -> Scene:
    columns = {name: np.concatenate([piece[name] for piece in pieces]) for name in COLUMNS}
    return Scene(Regions(**columns), width=1, height=1, fingerprint="collage")
