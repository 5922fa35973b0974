"""The CRF that marks each word as beginning a noun chunk, inside one, or outside."""

import threading
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import pycrfsuite

from deixis.errors import DeixisError
from deixis.language.word_classes import kind_of

BEGIN, INSIDE, OUTSIDE = "B", "I", "O"
SHIPPED_WEIGHTS = Path(__file__).parent.parent / "weights" / "chunker.crfsuite"


class Tagger:
    def __init__(self, weights: Path) -> None:
        self._crf = pycrfsuite.Tagger()
        self._lock = threading.Lock()  # crfsuite keeps the sequence being tagged in the tagger
        try:
            self._weights = weights.read_bytes()  # crfsuite does not copy these bytes
            self._crf.open_inmemory(self._weights)
        except (OSError, ValueError) as error:
            raise DeixisError(f"cannot read the chunker {weights} ({error}): reinstall deixis") from error

    def tag(self, words: Sequence[str]) -> list[str]:
        rows = features(words)
        with self._lock:
            return list(self._crf.tag(rows))


@cache
def shipped_tagger() -> Tagger:
    return Tagger(SHIPPED_WEIGHTS)


def features(words: Sequence[str]) -> list[list[str]]:
    """One list of features a word. Kinds and endings stand in for words that training never saw."""
    padded = ["^", "^", *words, "$", "$"]
    kinds = ["^", "^", *(kind_of(word).value for word in words), "$", "$"]
    rows = []
    for at in range(2, len(words) + 2):
        before, word, after = padded[at - 1 : at + 2]
        kind_before, kind, kind_after = kinds[at - 1 : at + 2]
        rows.append(
            [
                f"w={word}",
                f"w-1={before}",
                f"w+1={after}",
                f"w-2={padded[at - 2]}",
                f"w-1,w={before} {word}",
                f"w,w+1={word} {after}",
                f"end={word[-3:]}",
                f"ends={before[-1]} {word[-1]} {kind}",
                f"k-1,w={kind_before} {word}",
                f"w,k+1={word} {kind_after}",
                f"w-1,k={before} {kind}",
                f"k,w+1={kind} {after}",
                f"k-1,k={kind_before} {kind}",
                f"k-2,k-1,k={kinds[at - 2]} {kind_before} {kind}",
                f"k-1,k,k+1={kind_before} {kind} {kind_after}",
                f"k,k+1,k+2={kind} {kind_after} {kinds[at + 2]}",
            ]
        )
    return rows


def spans_of(tags: Sequence[str]) -> list[tuple[int, int]]:
    """The half-open word ranges that the tags mark."""
    spans: list[tuple[int, int]] = []
    for index, tag in enumerate(tags):
        if tag == INSIDE and spans and spans[-1][1] == index:
            spans[-1] = (spans[-1][0], index + 1)
        elif tag != OUTSIDE:
            spans.append((index, index + 1))
    return spans
