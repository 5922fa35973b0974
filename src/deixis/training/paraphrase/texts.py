"""A photo's phrases as the language network's input, with the pairs to learn from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from deixis.datasets import Example
from deixis.datasets.entities.pairs import in_different_captions, numbered, referents
from deixis.paraphrase.phrases import Phrase
from deixis.paraphrase.word_features import all_pairs, lexical_features, phrase_arrays

EASY_SHARE = 0.15
# The ONNX inputs' axes whose length varies: distinct words (u), phrases (n), their windows (l) and pairs (p).
AXES = {
    "words": "nl",
    **dict.fromkeys(["vectors", "known"], "u"),
    **dict.fromkeys(["layouts", "boxes", "fits", "looks", "traits"], "n"),
    **dict.fromkeys(["pairs", "likenesses", "worded", "worded_logits"], "p"),
}


@dataclass(frozen=True, slots=True)
class TextSample:
    """N phrases and P pairs of them; see `paraphrase.word_features`."""

    words: np.ndarray
    layouts: np.ndarray
    pairs: np.ndarray
    lexical: np.ndarray
    same: np.ndarray
    is_easy: np.ndarray
    """The pair teaches little: it differs in type, as a person does from a vehicle, or its words rule it out."""


def text_sample(mentions: Sequence[Example], phrases: Sequence[Phrase], rows: dict[str, int]) -> TextSample:
    """Unlike the benchmark, it keeps pairs such as "a man" and "the man", which users ask about.

    Two phrases of one caption are a pair only when the network can see that they are.
    """
    pairs = all_pairs(len(mentions))
    if not any(phrase.in_caption for phrase in phrases):
        pairs = pairs[in_different_captions(mentions, pairs)]
    words, layouts = phrase_arrays(phrases, rows)
    return TextSample(
        words=words.astype(np.int32),
        layouts=layouts,
        pairs=pairs.astype(np.int16),
        lexical=lexical_features(phrases, pairs).astype(np.float16),
        same=np.equal(*referents(mentions)[pairs.T]),
        is_easy=np.not_equal(*numbered(each.category for each in mentions)[pairs.T]),
    )


def joined_pairs(texts: Sequence[TextSample]) -> np.ndarray:
    """The pairs of several texts, as indices into all of their phrases."""
    starts = np.cumsum([0] + [len(text.words) for text in texts])
    return np.concatenate([text.pairs + start for text, start in zip(texts, starts, strict=False)])


def subsample_easy(texts: Sequence[TextSample], rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Which of the joined pairs to keep, and their weights: a share of the easy ones stands for them all."""
    is_easy = np.concatenate([text.is_easy for text in texts])
    kept = ~is_easy | (rng.random(len(is_easy)) < EASY_SHARE)
    return kept, np.where(is_easy[kept], 1 / EASY_SHARE, 1).astype(np.float32)


def language_inputs(texts: Sequence[TextSample], kept: np.ndarray, vectors: Tensor, known: Tensor) -> dict[str, Tensor]:
    """The arguments of `PhrasePairs` in order, padded. `vectors` and `known` have a row for each word of all texts."""
    length = _rounded_up(max(text.words.shape[1] for text in texts), 8)
    windows = np.concatenate([np.pad(text.words, ((0, 0), (0, length - text.words.shape[1]))) for text in texts])
    is_used = np.bincount(windows.ravel()) > 0
    rows = padded(np.flatnonzero(is_used), 256)
    return {
        "vectors": vectors[rows],
        "known": known[rows],
        "words": padded((is_used.cumsum() - 1)[windows], 128),
        "layouts": padded(np.concatenate([text.layouts for text in texts]), 128),
        "pairs": padded(joined_pairs(texts)[kept], 512),
        "likenesses": padded(np.concatenate([text.lexical for text in texts])[kept], 512).float(),
    }


def padded(array: np.ndarray, step: int) -> Tensor:
    """Repeats rows up to a multiple of `step`: torch compiles a bfloat16 product anew for every new shape."""
    return torch.from_numpy(np.resize(array, (_rounded_up(len(array), step), *array.shape[1:])))


def _rounded_up(size: int, step: int) -> int:
    return -(-size // step) * step
