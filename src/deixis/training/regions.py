"""Trains the region head on annotated boxes."""

import random
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
import torch
import typer
from more_itertools import chunked, map_reduce
from torch import Tensor
from torch.nn import functional

from deixis.boxes import enclosing
from deixis.datasets import Example
from deixis.datasets.coco import AnnotatedPhoto, read_instances
from deixis.datasets.sources import read_sources
from deixis.encoders.owlvit import prepared
from deixis.encoders.owlvit.detector import pooled
from deixis.encoders.owlvit.spec import TEXTURE
from deixis.encoders.owlvit.vision_tower import Predictions, VisionTower, fit_to_grid
from deixis.media.photos import read_photo
from deixis.networks.export import export
from deixis.networks.geometry import iou
from deixis.networks.region_head import RegionHead
from deixis.progress import track
from deixis.runtime import Runtime
from deixis.vision.image_encoder import PATCHES

PHOTOS_A_STEP = 8
INPUTS = ("tokens", "boxes", "cells", "label_logits")


class Sample(NamedTuple):
    """One photo's predictions and annotated boxes."""

    tokens: Tensor
    boxes: Tensor
    cells: Tensor
    label_logits: Tensor
    targets: Tensor
    target_texture: Tensor


def sample_of(seen: Predictions, targets: np.ndarray) -> Sample:
    arrays = (seen.boxes, seen.cells, seen.label_logits, targets, pooled(seen.texture, seen.cells, targets))
    return Sample(torch.tensor(seen.tokens).bfloat16(), *(torch.tensor(array).float() for array in arrays))


def train_region_head(samples: Sequence[Sample], out: Path, *, epochs: int = 4, seed: int = 0) -> None:
    torch.manual_seed(seed)
    head, batches = RegionHead(), _batches(samples, epochs, random.Random(seed))
    optimiser = torch.optim.AdamW(head.parameters(), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 1.5e-3, total_steps=len(batches), pct_start=0.05)
    for batch in track(batches, "Training the region head"):
        inputs = {name: torch.stack([getattr(item, name) for item in batch]).float() for name in INPUTS}
        targets = torch.nn.utils.rnn.pad_sequence([item.targets for item in batch], batch_first=True)
        boxes, objectness = head.proposals(**inputs)
        # Matching the second box by where it has got to lets it drift towards whatever large thing is near.
        own = _loss(boxes[:, :, 0], objectness[:, :, 0], inputs["boxes"], targets, 0.45)
        whole = _loss(boxes[:, :, 1], objectness[:, :, 1], boxes[:, :, 1].detach(), targets, 0.35)
        optimiser.zero_grad()
        (own + whole).backward()
        optimiser.step()
        schedule.step()

    texture = torch.cat([item.target_texture for item in samples])
    variances, axes = torch.linalg.eigh(texture.T.cov())
    head.texture_mean = texture.mean(0)
    # Half whitened: the weak axes count, without drowning the strong ones.
    spread = variances[-TEXTURE.width :].sqrt()
    head.texture_axes = axes[:, -TEXTURE.width :] / (spread * spread.mean()).sqrt()
    example = {name: value[0] for name, value in inputs.items()} | {"texture": inputs["tokens"][0]}
    export(head, example, dict.fromkeys(example, "n"), ["proposals", "objectness", "principal"], out)


def _batches(samples: Sequence[Sample], epochs: int, rng: random.Random) -> list[list[Sample]]:
    batches: list[list[Sample]] = []
    for alike in list(map_reduce(samples, lambda item: len(item.cells)).values()) * epochs:
        rng.shuffle(alike)
        batches += chunked(alike, PHOTOS_A_STEP)
    rng.shuffle(batches)
    return batches


def _loss(boxes: Tensor, objectness: Tensor, anchors: Tensor, targets: Tensor, min_iou: float) -> Tensor:
    overlap, nearest = iou(anchors[:, :, None], targets[:, None]).max(-1)
    reached = iou(boxes, targets.take_along_dim(nearest[..., None], 1))
    # A large object has many patches; each object counts about once.
    weight = (overlap > min_iou) * overlap**2
    weight = weight / (torch.zeros(targets.shape[:2]).scatter_add(1, nearest, weight).gather(1, nearest) + 0.3)
    tightness = (weight * (1 - reached)).sum() / weight.sum().clamp(min=1e-6)
    quality = ((reached.detach() - 0.3) / 0.6).clamp(0, 1)
    return 3 * tightness + functional.binary_cross_entropy_with_logits(objectness, quality)


def annotated_boxes(examples: Sequence[Example], annotations: Mapping[str, AnnotatedPhoto]) -> dict[Path, np.ndarray]:
    """Each photo's boxes as shares of its frame: all its objects if they are known, else those of its phrases."""
    boxes = defaultdict(list)
    for example in examples:
        if example.image and example.caption is None and (photo := annotations.get(example.image_id)):
            boxes[example.image].extend(photo.boxes / np.tile(photo.size, 2))
        elif example.image and example.size and example.boxes:
            shares = np.array(example.boxes) / np.tile(example.size, 2)
            boxes[example.image].extend([*shares, enclosing(shares)])
    return {path: np.unique(np.array(listed, np.float32), axis=0) for path, listed in boxes.items() if listed}


def main(data: list[Path], instances: Annotated[Path, typer.Option()], out: Annotated[Path, typer.Option()]) -> None:
    """Train the region head on rows with photos and their COCO instances. Train the finder again after it."""
    targets = annotated_boxes(read_sources(data, "train"), read_instances(instances))
    tower = VisionTower(prepared("int8"), Runtime())
    samples = [
        sample_of(tower.predict(fit_to_grid(read_photo(path).image, PATCHES["fast"])), boxes)
        for path, boxes in track(targets.items(), "Seeing photos")
    ]
    train_region_head(samples, out)


if __name__ == "__main__":
    typer.run(main)
