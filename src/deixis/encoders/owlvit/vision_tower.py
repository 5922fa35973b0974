"""Runs the vision tower on a photo, within a budget of patches."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from deixis.boxes import centred_to_corners
from deixis.encoders.owlvit.spec import FULL_GRID, PATCH
from deixis.runtime import Runtime


@dataclass(frozen=True)
class Predictions:
    """What the backbone says at each of N patches. Boxes are corners, as shares of the photo's sides."""

    cells: np.ndarray  # (N, 4), the patches themselves
    boxes: np.ndarray  # (N, 4)
    tokens: np.ndarray  # (N, 768)
    texture: np.ndarray  # (N, 768)
    embeddings: np.ndarray  # (N, 512), of unit length
    logit_scaling: np.ndarray  # (N, 2), see `logits`
    labels: np.ndarray  # (N,), the best of the listed nouns
    label_logits: np.ndarray  # (N,)


def logits(cosines: np.ndarray, logit_scaling: np.ndarray) -> np.ndarray:
    """The backbone's own scores (N, P), from the cosines (N, P) between predictions and phrases."""
    return (cosines + logit_scaling[:, :1]) * logit_scaling[:, 1:]


def fit_to_grid(image: Image.Image, patches: int) -> Image.Image:
    """Resize to about that many whole patches, keeping the aspect ratio where the full grid allows."""
    short, long = sorted(image.size)
    fewer = min(max(round((patches * short / long) ** 0.5), -(-patches // FULL_GRID)), FULL_GRID)
    more = min(round(patches / fewer), FULL_GRID)
    columns, rows = (more, fewer) if image.width >= image.height else (fewer, more)
    return image.resize((columns * PATCH, rows * PATCH), Image.Resampling.BICUBIC)


class VisionTower:
    """A small grid takes the positions of the full grid's top left corner, as if the rest were padding.

    Interpolated positions would change the scale that the box head learned, and loosen small boxes.
    """

    def __init__(self, folder: Path, runtime: Runtime) -> None:
        self._session = runtime.open(folder / "vision.onnx")

    def predict(self, image: Image.Image) -> Predictions:
        """`image` comes from `fit_to_grid`."""
        columns, rows = image.width // PATCH, image.height // PATCH
        patches = np.asarray(image).reshape(rows, PATCH, columns, -1).swapaxes(1, 2)
        y, x = np.divmod(np.arange(rows * columns, dtype=np.int64), columns)
        feed = {"patches": patches.reshape(1, rows * columns, -1), "cells": y * FULL_GRID + x}
        outputs = (output[0] for output in self._session.run(None, feed))
        tokens, texture, box_logits, embeddings, logit_scaling, label_cosines = outputs

        # The box head predicts an offset, in logits, from one patch-sized box at the cell's far corner.
        prior = np.stack([x + 1, y + 1, np.ones_like(x), np.ones_like(x)], axis=1) / FULL_GRID
        centred = 1 / (1 + np.exp(-box_logits) * (1 - prior + 1e-4) / (prior + 1e-4))
        grid = np.array([columns, rows] * 2)
        shift, scale = logit_scaling.T
        scale = np.where(scale > 0, scale + 1, np.exp(np.minimum(scale, 0)))  # ELU + 1
        logit_scaling = np.stack([shift, scale], axis=1)
        return Predictions(
            cells=(np.stack([x, y, x + 1, y + 1], axis=1) / grid).astype(np.float32),
            boxes=centred_to_corners(centred * FULL_GRID / grid).clip(0, 1).astype(np.float32),
            tokens=tokens,
            texture=texture,
            embeddings=embeddings,
            logit_scaling=logit_scaling,
            labels=label_cosines.argmax(axis=1),
            label_logits=logits(label_cosines.max(axis=1, keepdims=True), logit_scaling)[:, 0],
        )
