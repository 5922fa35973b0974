"""Fits the first stage of search: the projection of the coarse descriptors, and the weights of a coarse query."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import numpy as np
import onnx
import safetensors.numpy
import torch
import typer
from torch import Tensor

import deixis
from deixis.datasets.sources import read_sources
from deixis.encoders.onnx_graph import Graph
from deixis.encoders.owlvit.spec import EMBEDDING, LOGIT_SCALING
from deixis.index.coarse_descriptor import EMBEDDING_DIMS, PROJECTION, STEPS, ZERO, Projection, coarse_descriptor
from deixis.index.coarse_query import MIXES, Cues, cues
from deixis.index.shortlist import SCAN
from deixis.language import parse_each
from deixis.progress import track
from deixis.vision.scene import Scene
from deixis.vision.scene_cache import stored_scenes

UNSEEN_WORDS = 0.3  # the share of the texts' variance that is spread evenly, for words that the rows lack
LABEL_WEIGHT = 8
RIDGE = 1e-3  # embeddings hardly vary along some directions
HARD_NEGATIVES = 10
EPOCHS, BATCH, LEARNING_RATE = 3, 64, 0.05
START = {"whole": 0.6, "phrase": 0.6, "noun": 0.6, "label_logit": -0.8}


def fit_projection(scenes: Sequence[Scene], texts: np.ndarray) -> Projection:
    """Reduced-rank regression: the few directions that keep the most of the logits between regions and texts."""
    scaled = np.concatenate([each.regions[EMBEDDING][::4] * each.regions[LOGIT_SCALING][::4, 1:] for each in scenes])
    text_spread = np.cov(texts.T)
    text_spread += UNSEEN_WORDS * np.diag(text_spread).mean() * np.eye(len(text_spread))
    variances, axes = np.linalg.eigh((scaled.T @ scaled / len(scaled)).astype(np.float64))
    root, inverse_root = ((axes * (variances + RIDGE) ** power) @ axes.T for power in (0.5, -0.5))
    kept = np.linalg.eigh(root @ text_spread @ root)[1][:, : -EMBEDDING_DIMS - 1 : -1]
    return Projection(*(each.astype(np.float16) for each in (inverse_root @ kept, root @ kept, texts.mean(axis=0))))


def fit_mixes(descriptors: np.ndarray, queries: Sequence[Cues], photos: Sequence[int]) -> dict[str, dict[str, float]]:
    """Each text must rank its own photo above all the others: a softmax, estimated from sampled negatives."""
    subject_names, anchor_names = (
        list(queries[0].subject),
        list(next(each for each in queries if each.anchors).anchors[0]),
    )
    names = {"subject": subject_names, "rest": subject_names, "anchor": anchor_names}
    mixes = {head: torch.tensor([START.get(name, 0.0) for name in own]) for head, own in names.items()}
    mixes["rest"] = torch.tensor([0.3 * START.get(name, 0.0) * (name != "phrase") for name in subject_names])
    rows = torch.tensor((descriptors - np.float32(ZERO)) * STEPS)
    stacks = [
        [torch.tensor(np.array([*cue.values()], np.float32)) for cue in (each.subject, *each.anchors)]
        for each in queries
    ]

    def scores(text: int, among: Tensor) -> Tensor:
        subject, *anchors = stacks[text]
        heads = [mixes["subject"] @ subject, mixes["rest"] @ subject, *(mixes["anchor"] @ each for each in anchors)]
        return (torch.stack(heads) @ among.flatten(0, 1).T).unflatten(1, among.shape[:2]).amax(2).sum(0)

    # The hardest negatives are all taken, and the others ever more rarely; each then counts for those left out.
    torch.manual_seed(0)
    chance = (HARD_NEGATIVES / torch.arange(1, len(rows))).clamp(max=1)
    sampled = []
    for text, photo in enumerate(track(photos, "Finding negatives")):
        order = scores(text, rows).argsort(descending=True)
        taken = torch.rand(len(chance)) < chance
        negatives = torch.cat([torch.tensor([photo]), order[order != photo][taken]])
        sampled.append((negatives, torch.cat([torch.zeros(1), -chance[taken].log()])))

    optimiser = torch.optim.Adam([mix.requires_grad_() for mix in mixes.values()])
    batches = [batch for _ in range(EPOCHS) for batch in torch.randperm(len(queries)).split(BATCH)]
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, total_steps=len(batches))
    for batch in track(batches, "Fitting"):
        optimiser.zero_grad()
        for text in batch.tolist():
            negatives, log_counts = sampled[text]
            (-(scores(text, rows[negatives]) + log_counts).log_softmax(0)[0]).backward()
        optimiser.step()
        schedule.step()
    return {
        head: {name: round(weight, 3) for name, weight in zip(names[head], mix.tolist(), strict=True)}
        for head, mix in mixes.items()
    }


def scan_graph() -> onnx.ModelProto:
    graph = Graph("int8")
    rows, vectors = graph.input("rows", np.uint8, ["n", "d"]), graph.input("vectors", np.int8, ["d", "v"])
    scales = graph.input("scales", np.float32, ["v"])
    return graph.finish(products=graph.op("MatMulIntegerToFloat", rows, vectors, np.float32(1), scales, np.uint8(ZERO)))


def main(data: list[Path], out: Annotated[Path, typer.Option()]) -> None:
    """Fit the first stage of search on rows with photos. A projection that is already in the folder is kept."""
    model, examples = deixis.load(quality="fast"), read_sources(data, "train")
    parsed = parse_each(each.text for each in examples)
    rows = [(each.image, parsed[each.text]) for each in examples if each.image and each.boxes and each.text in parsed]
    stored = stored_scenes(model.eye, (photo for photo, _ in rows))
    scenes = {photo: stored[photo]() for photo in track(stored, "Seeing photos")}
    encoded = model.expression_encoder.encode([expression for _, expression in rows])

    out.mkdir(parents=True, exist_ok=True)
    if not (out / PROJECTION.name).exists():  # a new one would outdate every index
        texts = np.array([text for each in encoded for text in each.phrases + each.nouns], np.float32)
        labels = np.load(model.backbone / "labels.npy").repeat(LABEL_WEIGHT, axis=0)
        fitted = fit_projection(list(scenes.values()), np.vstack([np.unique(texts, axis=0), labels]))
        arrays = {name: np.ascontiguousarray(values) for name, values in asdict(fitted).items()}
        (out / PROJECTION.name).write_bytes(safetensors.numpy.save(arrays))
    projection = Projection.load(out / PROJECTION.name)

    descriptors = {photo: each for photo, scene in scenes.items() if len(each := coarse_descriptor(scene, projection))}
    numbers = {photo: number for number, photo in enumerate(descriptors)}
    queries = [cues(each, projection) for (photo, _), each in zip(rows, encoded, strict=True) if photo in numbers]
    photos = [numbers[photo] for photo, _ in rows if photo in numbers]
    mixes = fit_mixes(np.array([*descriptors.values()]), queries, photos)
    (out / MIXES.name).write_text(json.dumps(mixes, indent=2) + "\n", encoding="utf-8")
    onnx.save(scan_graph(), out / SCAN.name)


if __name__ == "__main__":
    typer.run(main)
