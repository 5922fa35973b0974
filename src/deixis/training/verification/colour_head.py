"""Trains the colour head on the colours that people gave to boxes. As a command, it writes into the package."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
import typer
from torch import Tensor
from torch.nn import functional

from deixis.boxes import iou
from deixis.datasets import Example
from deixis.datasets.sources import read_sources
from deixis.encoders.colours import NAMES
from deixis.evaluation.outcomes import Scenes
from deixis.language.parts import PartKind
from deixis.model import load
from deixis.networks.colour_head import ColourHead
from deixis.networks.export import export
from deixis.progress import track
from deixis.training.data.splits import without_photos
from deixis.training.engine.optimisers import fit_in_one_cycle, shuffled_batches
from deixis.training.options import HoldOutPhotos
from deixis.training.verification.statements import box_of, true_parts
from deixis.verification.matching import region_vectors
from deixis.verification.verifier import COLOUR_HEAD
from deixis.vision.scene_cache import stored_scenes

REGIONS_A_BOX, MIN_IOU = 3, 0.55
EPOCHS, BATCH, LEARNING_RATE, WEIGHT_DECAY = 4, 256, 2e-3, 0.3


def main(data: list[Path], hold_out_photos: HoldOutPhotos = 0) -> None:
    """Train the colour head."""
    rows = [row for row in without_photos(read_sources(data, "train"), hold_out_photos) if row.image]
    scenes = stored_scenes(load(quality="standard").eye, [row.image for row in rows if row.image])
    train_colour_head(*coloured_regions(rows, scenes), COLOUR_HEAD)


def coloured_regions(rows: Sequence[Example], scenes: Scenes) -> tuple[Tensor, Tensor]:
    """The features of regions whose colours someone named, and which names (n, NAMES). A person's clothes count."""
    named: dict[Path, dict[tuple, set[str]]] = defaultdict(lambda: defaultdict(set))
    for row, part in true_parts(rows):
        if row.image and part.colours and (part.kind == PartKind.COLOUR or part.text.startswith("wearing")):
            named[row.image][tuple(box_of(row))] |= part.colours
    features, names = [], []
    for photo, boxes in track(named.items(), "Reading regions"):
        scene = scenes[photo]()
        for overlap, colours in zip(iou(np.array([*boxes]), scene.boxes), boxes.values(), strict=True):
            best = np.argsort(-overlap)[: min(REGIONS_A_BOX, (overlap > MIN_IOU).sum())]
            features.append(region_vectors(scene, best))
            names.append(np.tile(np.isin(NAMES, [*colours]), (len(best), 1)))
    return torch.tensor(np.vstack(features)), torch.tensor(np.vstack(names)).float()


def train_colour_head(features: Tensor, names: Tensor, out: Path) -> ColourHead:
    torch.manual_seed(0)
    shares = functional.normalize(names, p=1)
    head = ColourHead(features, (shares.sum(0) + 1) / (len(shares) + len(NAMES)))

    def loss(batch: Tensor) -> Tensor:
        return -(shares[batch] * head(features[batch])).sum(-1).mean()

    fit_in_one_cycle(head, loss, shuffled_batches(len(features), BATCH, EPOCHS), LEARNING_RATE, WEIGHT_DECAY)
    export(head, {"regions": features[:2]}, {"regions": "k"}, ["log_ratios"], out)
    return head


if __name__ == "__main__":
    typer.run(main)
