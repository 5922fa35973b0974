"""One training run, from Flickr30k Entities to a folder that `deixis.load` reads."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import torch

from deixis.bundle import copy_finder
from deixis.datasets import Example
from deixis.datasets.entities.pairs import read_photos
from deixis.errors import DeixisError
from deixis.evaluation.paraphrase.pairs import GATED, WITH_CAPTIONS, score_pairs
from deixis.grounding.weights import DEFAULT
from deixis.model import Model, load
from deixis.paraphrase.scorer import ParaphraseScorer
from deixis.paraphrase.weights import FOLDER, VARIANTS, ParaphraseWeights
from deixis.progress import tell
from deixis.storage import is_vacant
from deixis.training.calibrating import fit_logistic
from deixis.training.data.splits import is_held_out
from deixis.training.paraphrase.fitting import read_settings
from deixis.training.paraphrase.fusion import export_fusion, fusion_samples, ground_mentions, train_fusion
from deixis.training.paraphrase.language import export_language, read_texts, train_language


def train_paraphrases(
    data: Path,
    finder_folder: Path,
    out: Path,
    images: Path | None = None,
    config: Path | None = None,
    seed: int | None = None,
    threads: int | None = None,
) -> None:
    """The photos that the finder held out train the fusion, and all other captions the language.

    So the gates meet both the words and the boxes as they will be on new photos, mistakes included.
    """
    settings = read_settings(config)
    settings = settings if seed is None else replace(settings, seed=seed)
    if not is_vacant(out):
        raise DeixisError(f"{out}: is not empty; choose a new folder.")
    finder = load(finder_folder, threads=threads, quality="fast")
    if not (share := finder.weights.settings.get("hold_out_photos")):
        raise DeixisError(f"{finder_folder}: this finder held out no photos; train one with hold_out_photos set.")
    unseen: list[list[Example]] = []
    others: list[list[Example]] = []
    for mentions in read_photos(data, "train", images):
        (unseen if mentions[0].image and is_held_out(mentions[0].image_id, share) else others).append(mentions)
    val = [mentions for mentions in read_photos(data, "val", images) if mentions[0].image]
    texts, words = read_texts(others)
    if not unseen or not texts:
        raise DeixisError(f"{data}: needs train photos that the finder held out, and captions of others; add both.")
    tell(f"Photos: {len(others):,} for the language, {len(unseen):,} for the fusion")

    torch.set_num_threads(threads or torch.get_num_threads())
    word_vector = finder.text_tower.word_vector
    language = train_language(texts, words, finder.text_tower, settings)
    samples = fusion_samples(list(ground_mentions(finder, unseen, settings.seed)), language, word_vector)
    if not samples:
        raise DeixisError(f"{data}: the held-out photos have no pairs; they need several captions each.")
    fusions = [train_fusion(samples, variant, settings) for variant in VARIANTS]

    weights = ParaphraseWeights(out / FOLDER, asdict(settings), language.vocabulary)
    export_language(language, texts[0], words, word_vector, weights.folder)
    for fusion in fusions:
        export_fusion(fusion, samples[0], weights.folder)
    (_calibrated(weights, finder, val) if val else weights).save()
    copy_finder(DEFAULT, out)


def _calibrated(weights: ParaphraseWeights, finder: Model, val: Sequence[Sequence[Example]]) -> ParaphraseWeights:
    finder.paraphrase_scorer = ParaphraseScorer(weights, finder.text_tower.word_vector)
    scored = score_pairs(finder, val, with_photos=True)
    chances = np.concatenate([scored.scores[GATED], scored.scores[GATED + WITH_CAPTIONS]]).clip(1e-9, 1 - 1e-9)
    scale, shift = fit_logistic(np.log(chances / (1 - chances)), np.tile(scored.same, 2))
    return replace(weights, scale=scale, shift=shift)
