"""Phrases as the arrays that the language network reads."""

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence, Set
from functools import lru_cache

import numpy as np

from deixis.language.grammar import FUNCTION_WORDS
from deixis.paraphrase.inputs import MAX_PHRASES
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
    parts, (first, second) = [*map(_word_sets, phrases)], pairs.reshape(-1, 2).T
    head, listed = [{each.head} for each in parts], [*zip(first.tolist(), second.tolist(), strict=True)]
    name, letters = [each.name for each in parts], [each.letters for each in parts]
    following, rest = [each.next for each in parts], [each.rest for each in parts]

    def count(ones: Sequence[Set[str]], others: Sequence[Set[str]]) -> np.ndarray:
        if not (any(ones) and any(others)):  # without captions
            return np.zeros(len(listed), int)
        return np.array([len(ones[a] & others[b]) for a, b in listed], int)

    def shared(ones: Sequence[Set[str]], others: Sequence[Set[str]]) -> np.ndarray:
        """(2, P), with the pair in either order."""
        return np.array([count(ones, others), count(others, ones)])

    def equal(values: Iterable[Hashable]) -> np.ndarray:
        numbers: dict[Hashable, int] = {}
        return np.equal(*np.array([numbers.setdefault(each, len(numbers)) for each in values])[[first, second]])

    sizes, letter_counts = (np.array([*map(len, sets)])[[first, second]] for sets in (name, letters))
    common = count(name, name)
    as_named = [
        common / np.maximum(sizes.sum(axis=0) - common, 1),
        common > 0,
        common == sizes.max(axis=0),
        (common > 0) & (common == sizes.min(axis=0)),
        equal(each.head for each in parts),
        equal(each.last for each in parts),
        shared(head, name).sum(axis=0),
        count(letters, letters) / np.maximum(letter_counts.min(axis=0), 1),  # "stepladder", "ladders"
    ]
    in_captions = [
        equal(each.caption for each in parts),
        shared(head, rest).sum(axis=0),  # the other caption names it elsewhere
        (shared(name, rest) / np.maximum(sizes, 1)).sum(axis=0),
        shared(name, following).sum(axis=0) ** 0.5,
        count(following, following) ** 0.5,
        count(rest, rest) ** 0.5 / 2,
    ]
    has_captions = np.array([bool(each.caption) for each in parts])[[first, second]].all(axis=0)
    return np.column_stack([*as_named, *np.array(in_captions) * has_captions]).astype(np.float32)


class _WordSets:
    """A phrase's content words, and those of its caption."""

    def __init__(self, phrase: Phrase) -> None:
        self.caption = phrase.words if phrase.in_caption else ()
        self.head, self.last = phrase.words[phrase.head], phrase.name[-1]
        self.name = set(phrase.name) - FUNCTION_WORDS
        self.letters = {word[at : at + 4] for word in self.name for at in range(max(len(word) - 3, 1))}
        self.next = set(self.caption[phrase.end : phrase.end + NEXT_WORDS]) - FUNCTION_WORDS
        self.rest = set(self.caption[: phrase.start] + self.caption[phrase.end :]) - FUNCTION_WORDS


_word_sets = lru_cache(MAX_PHRASES)(_WordSets)  # a grouping asks for each phrase in many batches


def all_pairs(count: int) -> np.ndarray:
    """Indices (P, 2) of every two of so many items."""
    return np.argwhere(np.tri(count, k=-1, dtype=bool))
