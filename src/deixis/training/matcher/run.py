"""One training run of the matcher, from data files to its folder. The finder takes no part."""

import random
import re
from collections.abc import Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Annotated

import numpy as np
import safetensors.numpy
import torch
import typer
from torch import Tensor, nn

from deixis.datasets import Example
from deixis.datasets.coco import AnnotatedPhoto, read_instances
from deixis.datasets.sources import read_sources
from deixis.encoders.colours import COLOURS
from deixis.grounding.expression_encoder import visible
from deixis.integrity import write_checksums
from deixis.language import parse_each
from deixis.model import Model, load
from deixis.networks.export import export
from deixis.networks.matcher import Matched, Matcher
from deixis.progress import track
from deixis.training.data.batches import BatchBuilder
from deixis.training.data.cases import Case
from deixis.training.data.mixture import DataMixture
from deixis.training.data.splits import without_photos
from deixis.training.engine.optimisers import WARM_UP, optimisers_for, take_step
from deixis.training.matcher.fitting import AXES, batch_of, matcher_loss
from deixis.training.matcher.pairs import minimal_pairs
from deixis.training.options import HoldOut, HoldOutPhotos, Instances
from deixis.training.verification.captions import commonest_captions
from deixis.verification.matching import CARD, GRAPH, TRAINED, TRANSLATION, region_vectors
from deixis.verification.part_encoder import VOCABULARY
from deixis.vision.scene_cache import stored_scenes

# The share of a batch from each source.
MIX = {
    "rows": 0.06,
    "rows without photos": 0.09,
    "phrases": 0.2,
    "captions": 0.33,
    "generated": 0.06,
    "negatives": 0.08,
    "side by side": 0.18,
}
STEPS, BATCH, PAIRS, LEARNING_RATE, WEIGHT_DECAY = 1000, 128, 8, 5e-3, 0.3  # three times as many steps overfit
TRANSLATED, RIDGE = 8000, 0.02
SAMPLED_PHOTOS = 500


def main(
    data: list[Path],
    instances: Instances,
    out: Annotated[Path, typer.Option()],
    hold_out: HoldOut = "$^",
    hold_out_photos: HoldOutPhotos = 0,
    seed: int = 0,
) -> None:
    """Train the matcher."""
    model, rows = load(quality="standard"), without_photos(read_sources(data, "train"), hold_out_photos)
    translation = fit_translation(model, [*VOCABULARY, *commonest_captions(rows, TRANSLATED)])
    sources = cases_of(model, rows, read_instances(instances), re.compile(hold_out), seed)
    save(*train_matcher(model, *sources, translation, STEPS, seed), translation, out)


def fit_translation(model: Model, captions: Sequence[str]) -> np.ndarray:
    """By ridge regression; see `verification.matching.translated`."""
    phrases = model.text_tower.embed([[visible(caption.split()) for caption in captions]])[0]
    phrases, targets = np.column_stack([phrases, np.ones(len(phrases))]), model.verifier.encoder.captions(captions)
    fitted = np.linalg.solve(phrases.T @ phrases + RIDGE * np.eye(phrases.shape[1]), phrases.T @ targets)
    return fitted.astype(np.float16).astype(np.float32)


def cases_of(
    model: Model,
    rows: Sequence[Example],
    annotations: Mapping[str, AnnotatedPhoto],
    held_out: re.Pattern[str],
    seed: int,
) -> tuple[dict[str, list[Case]], list[tuple[Case, Case]]]:
    """The finder's cases by source, and minimal pairs."""
    scenes = stored_scenes(model.eye, [row.image for row in rows if row.image])
    made = DataMixture(rows, scenes, annotations, model.eye, seed).cases(MIX)
    pairs = minimal_pairs(made["rows"] + made["phrases"] + made["captions"], random.Random(seed))
    texts = {case.text for case in chain(*made.values(), *pairs)}
    usable = parse_each(text for text in texts if not held_out.search(text.lower()))
    sources = {name: [case for case in made[name] if case.text in usable] for name in MIX}
    return sources, [pair for pair in pairs if all(case.text in usable for case in pair)]


def train_matcher(
    model: Model,
    sources: Mapping[str, Sequence[Case]],
    pairs: Sequence[tuple[Case, Case]],
    translation: np.ndarray,
    steps: int,
    seed: int,
) -> tuple[Matcher, dict[str, Tensor]]:
    """The network, and an example of its inputs."""
    rng, names = random.Random(seed), [name for name in MIX if sources[name]]
    builder = BatchBuilder((case.text for case in chain(*sources.values(), *pairs)), model.text_tower, {})
    torch.manual_seed(seed)

    def next_batch() -> dict[str, Tensor]:
        cases = [rng.choice(sources[name]) for name in rng.choices(names, [MIX[name] for name in names], k=BATCH)]
        return batch_of([*cases, *chain(*zip(*rng.choices(pairs, k=PAIRS), strict=True))], builder, translation, rng)

    example = next_batch()
    matcher = Matcher({name: example[name].shape[-1] for name in AXES})
    _standardise(matcher, rng.choices(sources["rows"] or sources["phrases"], k=min(SAMPLED_PHOTOS, steps)))
    optimisers = optimisers_for(matcher, [each for each in matcher.parameters() if each.ndim == 2], WEIGHT_DECAY, 0)
    for step in track(range(steps), "Training the matcher"):
        batch, done = next_batch(), (step + 0.5) / steps
        matcher.zero_grad()
        matcher_loss(matcher(*(batch[name] for name in AXES)), batch, PAIRS).backward()
        nn.utils.clip_grad_norm_(matcher.parameters(), 1.0)
        take_step(optimisers, LEARNING_RATE * min(done / WARM_UP, 1 - done))
    return matcher, example


def _standardise(matcher: Matcher, cases: Sequence[Case]) -> None:
    vectors = torch.tensor(np.vstack([region_vectors(case.scene(), slice(None)) for case in cases]))
    deviations = vectors.std(0) + 0.2 * vectors.std(0).quantile(0.3)
    deviations[-COLOURS.width :] = 2 * vectors[:, -COLOURS.width :].std()  # most of a histogram's bins are mostly empty
    matcher.region_mean, matcher.region_deviation = vectors.mean(0), deviations


def save(matcher: Matcher, example: Mapping[str, Tensor], translation: np.ndarray, out: Path) -> None:
    export(matcher, {name: example[name][:2] for name in AXES}, AXES, Matched._fields, out / GRAPH)
    (out / TRANSLATION).write_bytes(safetensors.numpy.save({"translation": translation.astype(np.float16)}))
    write_checksums(out / CARD, TRAINED)


if __name__ == "__main__":
    typer.run(main)
