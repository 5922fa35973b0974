"""Phrases as the arrays that the language network reads."""

from collections.abc import Callable, Collection, Mapping, Sequence

import numpy as np

from deixis.language.grammar import FUNCTION_WORDS
from deixis.paraphrase.phrases import Phrase

WORDS_BEFORE, WORDS_AFTER = 10, 14  # of a caption, around the phrase
NEXT_WORDS = 5
LEXICAL_FEATURES = 14

WordVector = Callable[[str], np.ndarray]


def phrase_arrays(phrases: Sequence[Phrase], rows: dict[str, int]) -> tuple[np.ndarray, np.ndarray]:
    """Each phrase's window of words (N, L), as numbers in `rows`, which grows to hold them; and its layout (N, 6).

    A layout is the phrase's start and end in the window, the window's length, the phrase's place in its
    caption, whether it has a caption, and where its head is. Without a caption the window is the name alone:
    whether "on the left" and "in red" are one person is for the photo to say.
    """
    windows, layouts = [], []
    for phrase in phrases:
        first = max(phrase.start - WORDS_BEFORE, 0) if phrase.in_caption else phrase.start
        window = phrase.words[first : phrase.end + WORDS_AFTER * phrase.in_caption]
        windows.append([rows.setdefault(word, len(rows)) for word in window])
        place = phrase.start * phrase.in_caption
        start, end, head = phrase.start - first, phrase.end - first, phrase.head - first
        layouts.append((start, end, len(window), place, phrase.in_caption, head))
    length = max(map(len, windows))
    return np.array([row + [0] * (length - len(row)) for row in windows]), np.array(layouts, np.float32)


def word_tables(
    words: Collection[str], word_vector: WordVector, vocabulary: Mapping[str, int]
) -> tuple[np.ndarray, np.ndarray]:
    """For each word, the backbone's vector; and its number in the vocabulary, or 0."""
    vectors = np.array([word_vector(word) for word in words], np.float32)
    return vectors, np.array([vocabulary.get(word, 0) for word in words], np.int64)


def lexical_features(phrases: Sequence[Phrase], pairs: np.ndarray) -> np.ndarray:
    """Word overlaps (P, LEXICAL_FEATURES) of each pair (P, 2). They hold for words that training never saw."""
    parts = [_WordSets(phrase) for phrase in phrases]
    rows = [_compare(parts[first], parts[second]) for first, second in pairs.tolist()]
    return np.array(rows, np.float32).reshape(-1, LEXICAL_FEATURES)


class _WordSets:
    """A phrase's content words, and those of its caption."""

    def __init__(self, phrase: Phrase) -> None:
        self.caption = phrase.words if phrase.in_caption else ()
        self.head, self.last = phrase.words[phrase.head], phrase.name[-1]
        self.name = set(phrase.name) - FUNCTION_WORDS
        self.letters = {word[at : at + 4] for word in self.name for at in range(max(len(word) - 3, 1))}
        self.next = set(self.caption[phrase.end : phrase.end + NEXT_WORDS]) - FUNCTION_WORDS
        self.rest = set(self.caption[: phrase.start] + self.caption[phrase.end :]) - FUNCTION_WORDS


def _compare(one: _WordSets, other: _WordSets) -> tuple[float, ...]:
    shared = len(one.name & other.name)
    as_named = (
        shared / (len(one.name) + len(other.name) - shared or 1),
        shared > 0,
        one.name == other.name,
        0 < shared == min(len(one.name), len(other.name)),
        one.head == other.head,
        one.last == other.last,
        (one.head in other.name) + (other.head in one.name),
        len(one.letters & other.letters) / (min(len(one.letters), len(other.letters)) or 1),  # "stepladder", "ladders"
    )
    if not one.caption or not other.caption:
        return (*as_named, 0, 0, 0, 0, 0, 0)
    return (
        *as_named,
        one.caption == other.caption,
        (one.head in other.rest) + (other.head in one.rest),  # the other caption names it elsewhere
        len(one.name & other.rest) / (len(one.name) or 1) + len(other.name & one.rest) / (len(other.name) or 1),
        (len(one.name & other.next) + len(other.name & one.next)) ** 0.5,
        len(one.next & other.next) ** 0.5,
        len(one.rest & other.rest) ** 0.5 / 2,
    )


def all_pairs(count: int) -> np.ndarray:
    """Indices (P, 2) of every two of so many items."""
    return np.argwhere(np.tri(count, k=-1, dtype=bool))
