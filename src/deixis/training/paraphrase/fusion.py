"""The second stage: the visual network and the gates learn from the finder's boxes, with the language fixed."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from deixis.datasets import Example
from deixis.datasets.entities.absent import absent_mentions
from deixis.evaluation.paraphrase.pairs import phrase_of, scenes_of
from deixis.model import Model
from deixis.networks.export import export
from deixis.networks.fusion import Fusion
from deixis.paraphrase.groundings import Groundings, grounding_arrays
from deixis.paraphrase.phrases import Phrase
from deixis.paraphrase.weights import Variant
from deixis.paraphrase.word_features import WordVector
from deixis.progress import track
from deixis.training.paraphrase.descriptions import described, placed
from deixis.training.paraphrase.fitting import ParaphraseSettings, fit, pair_loss
from deixis.training.paraphrase.language import LanguageModel
from deixis.training.paraphrase.texts import (
    AXES,
    TextSample,
    joined_pairs,
    language_inputs,
    subsample_easy,
    text_sample,
)
from deixis.vision.scene import Scene

BATCH_SIZE = 48
EASY_LOGIT = -5


@dataclass(frozen=True)
class GroundedMentions:
    """One photo's mentions, all with or all without their captions."""

    scene: Scene
    mentions: Sequence[Example]
    phrases: Sequence[Phrase]
    groundings: Groundings


@dataclass(frozen=True)
class FusionSample:
    text: TextSample
    language: np.ndarray
    """The language network's features of each pair, and last its logit."""
    is_absent: np.ndarray
    """For each pair, whether one of its things is not in the photo."""
    arrays: dict[str, np.ndarray]
    """See `paraphrase.groundings`."""


def ground_mentions(finder: Model, photos: Sequence[Sequence[Example]], seed: int) -> Iterator[GroundedMentions]:
    rng = random.Random(seed)
    for mentions, scene in track(scenes_of(finder, photos), "Grounding phrases", len(photos)):
        captioned = [*mentions, *absent_mentions(mentions, photos, rng)]
        alone = [*captioned, *described(mentions), *placed(mentions, rng)]
        views = [(alone, [phrase_of(each, False) for each in alone])]
        views += [(captioned, [phrase_of(each, True) for each in captioned])]
        groundings = finder.ground_phrases(scene, [phrase for _, phrases in views for phrase in phrases])
        for examples, phrases in views:
            # Absence is inferred from captions. Where the finder sees the thing, the label is wrong or unlearnable.
            kept = [at for at, each in enumerate(examples) if each.boxes or not groundings[phrases[at]].is_there]
            yield GroundedMentions(scene, [examples[at] for at in kept], [phrases[at] for at in kept], groundings)


@torch.no_grad()
def fusion_samples(
    grounded: Sequence[GroundedMentions], language: LanguageModel, word_vector: WordVector
) -> list[FusionSample]:
    rows: dict[str, int] = {}
    texts = [text_sample(each.mentions, each.phrases, rows) for each in grounded]
    tables, samples = language.word_tables(list(rows), word_vector), []
    for start in track(range(0, len(texts), BATCH_SIZE), "Reading pairs"):
        batch = texts[start : start + BATCH_SIZE]
        ends = np.cumsum([len(text.pairs) for text in batch])
        features, logits = language.network(*language_inputs(batch, np.ones(ends[-1], bool), *tables).values())
        outputs = np.split(torch.cat([features, logits[:, None]], 1).half().numpy(), ends)
        for each, text, output in zip(grounded[start : start + len(batch)], batch, outputs, strict=False):
            is_absent = np.array([not mention.boxes for mention in each.mentions])[text.pairs].any(axis=1)
            arrays = grounding_arrays(each.scene, [each.groundings[phrase] for phrase in each.phrases])
            samples.append(FusionSample(replace(text, is_easy=output[:, -1] < EASY_LOGIT), output, is_absent, arrays))
    return [sample for sample in samples if not sample.text.is_easy.all()]


def fusion_inputs(samples: Sequence[FusionSample], kept: np.ndarray) -> dict[str, Tensor]:
    """The arguments of `Fusion`, in order."""
    language = np.concatenate([each.language for each in samples])[kept].astype(np.float32)
    arrays = {"worded": language[:, :-1], "worded_logits": language[:, -1]}
    arrays |= {name: np.concatenate([each.arrays[name] for each in samples]) for name in samples[0].arrays}
    arrays["pairs"] = joined_pairs([each.text for each in samples])[kept]
    return {name: torch.from_numpy(array) for name, array in arrays.items()}


def train_fusion(samples: Sequence[FusionSample], variant: Variant, settings: ParaphraseSettings) -> Fusion:
    torch.manual_seed(settings.seed)
    embeddings = np.concatenate([each.arrays["looks"] for each in samples[:: len(samples) // 500 + 1]])
    network = Fusion(variant, torch.from_numpy(embeddings), settings.fusion_dropout)
    rng = np.random.default_rng(settings.seed)

    def loss_of(batch: list[FusionSample]) -> Tensor:
        kept, weights = subsample_easy([each.text for each in batch], rng)
        weights *= np.where(np.concatenate([each.is_absent for each in batch])[kept], settings.absent_weight, 1)
        logits, _ = network(*fusion_inputs(batch, kept).values())
        return pair_loss(logits, np.concatenate([each.text.same for each in batch])[kept], weights)

    fit(network, samples, loss_of, settings.fusion_epochs, BATCH_SIZE, settings)
    return network


def export_fusion(network: Fusion, example: FusionSample, folder: Path) -> None:
    inputs = fusion_inputs([example], np.ones(len(example.text.pairs), bool))
    export(network, inputs, AXES, ["logits", "gates"], folder / f"{network.variant}.onnx")
