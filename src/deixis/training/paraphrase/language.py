"""The first stage: the language network learns from captions alone, so it needs no photos."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from deixis.datasets import Example
from deixis.encoders.owlvit.text_tower import TextTower
from deixis.evaluation.paraphrase.pairs import phrase_of
from deixis.networks.export import export
from deixis.networks.phrase_pairs import PhrasePairs
from deixis.paraphrase.word_features import WordVector, word_tables
from deixis.progress import track
from deixis.training.engine.optimisers import has_bfloat16
from deixis.training.paraphrase.fitting import ParaphraseSettings, fit, pair_loss
from deixis.training.paraphrase.texts import AXES, TextSample, language_inputs, subsample_easy, text_sample

VOCABULARY = 8000
BATCH_SIZE = 192


@dataclass(frozen=True)
class LanguageModel:
    network: PhrasePairs
    vocabulary: dict[str, int]

    def word_tables(self, words: Sequence[str], word_vector: WordVector) -> tuple[Tensor, Tensor]:
        vectors, known = word_tables(words, word_vector, self.vocabulary)
        return torch.from_numpy(vectors), torch.from_numpy(known)


def read_texts(photos: Sequence[Sequence[Example]]) -> tuple[list[TextSample], list[str]]:
    """Each photo's phrases without and with their captions, and the words that their numbers stand for."""
    rows: dict[str, int] = {}
    texts = [
        text_sample(mentions, [phrase_of(each, in_caption) for each in mentions], rows)
        for mentions in track(photos, "Reading captions")
        for in_caption in (False, True)
    ]
    return [text for text in texts if not text.is_easy.all()], list(rows)


def train_language(
    texts: Sequence[TextSample], words: Sequence[str], tower: TextTower, settings: ParaphraseSettings
) -> LanguageModel:
    counts = Counter(row for text in texts for row in set(text.words.ravel().tolist()))
    vocabulary = {words[row]: number for number, (row, _) in enumerate(counts.most_common(VOCABULARY), 1)}
    torch.manual_seed(settings.seed)
    pretrained = torch.from_numpy(np.concatenate(tower.embed([[word] for word in vocabulary])))
    language = LanguageModel(PhrasePairs(pretrained, settings.dropout), vocabulary)
    tables, rng = language.word_tables(words, tower.word_vector), np.random.default_rng(settings.seed)
    in_bfloat16 = has_bfloat16("cpu")

    def loss_of(batch: list[TextSample]) -> Tensor:
        kept, weights = subsample_easy(batch, rng)
        with torch.autocast("cpu", enabled=in_bfloat16):
            _, logits = language.network(*language_inputs(batch, kept, *tables).values())
        return pair_loss(logits, np.concatenate([text.same for text in batch])[kept], weights)

    fit(language.network, texts, loss_of, settings.language_epochs, BATCH_SIZE, settings)
    language.network.finish()
    return language


def export_language(
    language: LanguageModel, example: TextSample, words: Sequence[str], word_vector: WordVector, folder: Path
) -> None:
    tables = language.word_tables(words[: example.words.max() + 1], word_vector)
    inputs = language_inputs([example], np.ones(len(example.pairs), bool), *tables)
    export(language.network, inputs, AXES, ["worded", "worded_logits"], folder / "language.onnx")
