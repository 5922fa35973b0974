"""The first stage: the language network learns from captions alone, so it needs no photos."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from deixis.datasets import Example
from deixis.encoders.owlvit.text_tower import TextTower
from deixis.evaluation.paraphrase.mentions import phrase_of
from deixis.networks.phrase_pairs import PhrasePairs
from deixis.paraphrase.word_features import WordVector, word_tables
from deixis.progress import track
from deixis.training.engine.optimisers import has_bfloat16
from deixis.training.paraphrase.fitting import fit, pair_loss
from deixis.training.paraphrase.settings import Settings
from deixis.training.paraphrase.texts import Text, language_inputs, text_of, thinned

VOCABULARY = 8000
TEXTS_A_BATCH = 192


@dataclass(frozen=True)
class Language:
    network: PhrasePairs
    vocabulary: dict[str, int]

    def word_tables(self, words: Sequence[str], word_vector: WordVector) -> tuple[Tensor, Tensor]:
        vectors, known = word_tables(words, word_vector, self.vocabulary)
        return torch.from_numpy(vectors), torch.from_numpy(known)


def read_texts(photos: Sequence[Sequence[Example]]) -> tuple[list[Text], list[str]]:
    """Each photo's phrases without and with their captions, and the words that their numbers stand for."""
    rows: dict[str, int] = {}
    texts = [
        text_of(mentions, [phrase_of(each, in_caption) for each in mentions], rows)
        for mentions in track(photos, "Reading captions")
        for in_caption in (False, True)
    ]
    return [text for text in texts if not text.is_easy.all()], list(rows)


def train_language(texts: Sequence[Text], words: Sequence[str], tower: TextTower, settings: Settings) -> Language:
    counts = Counter(row for text in texts for row in set(text.words.ravel().tolist()))
    vocabulary = {words[row]: number for number, (row, _) in enumerate(counts.most_common(VOCABULARY), 1)}
    torch.manual_seed(settings.seed)
    meanings = torch.from_numpy(np.concatenate(tower.embed([[word] for word in vocabulary])))
    language = Language(PhrasePairs(meanings, settings.dropout), vocabulary)
    tables, rng = language.word_tables(words, tower.word_vector), np.random.default_rng(settings.seed)
    in_bfloat16 = has_bfloat16("cpu")

    def loss_of(batch: list[Text]) -> Tensor:
        kept, weights = thinned(batch, rng)
        with torch.autocast("cpu", enabled=in_bfloat16):
            _, logits = language.network(**language_inputs(batch, kept, *tables))
        return pair_loss(logits, np.concatenate([text.same for text in batch])[kept], weights)

    fit(language.network, texts, loss_of, settings.language_epochs, TEXTS_A_BATCH, settings)
    language.network.finish()
    return language
