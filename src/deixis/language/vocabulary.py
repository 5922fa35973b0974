"""Whether a word is English, or could be."""

import re
import unicodedata
from bisect import bisect_left
from functools import cache, lru_cache
from pathlib import Path
from string import ascii_lowercase

import numpy as np

from deixis.language.word_classes import Kind, kind_of

WORD_LIST = Path(__file__).with_name("english_words.txt")
LONGEST_ACRONYM = 4
MOST_SURPRISE, MOST_SURPRISE_IN_ONE_ROW = 4.9, 3.7  # nats a letter: 2.8 for "lamborghini", 4.1 for "xiaomi"
_KEY_ROWS = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
_KEY_RUNS = {keys[at : at + 4] for row in _KEY_ROWS for keys in (row, row[::-1]) for at in range(len(keys) - 3)}
_STUTTER = re.compile(r"(.{1,3})\1\1")


def without_accents(word: str) -> str:
    return "".join(letter for letter in unicodedata.normalize("NFD", word) if not unicodedata.combining(letter))


@lru_cache(maxsize=16384)
def is_english(word: str) -> bool:
    """Whether the lower-case word is in the dictionary. One that the parser lists does not even open it."""
    return kind_of(word) not in (Kind.OTHER, Kind.PARTICIPLE, Kind.ADJECTIVE) or _is_listed(without_accents(word))


def is_misspelt(word: str) -> bool:
    """Whether one slip of the finger parts it from a word in the dictionary."""
    cuts = [(word[:at], word[at:]) for at in range(len(word) + 1)]
    edits = {start + end[1:] for start, end in cuts} | {start + end[1::-1] + end[2:] for start, end in cuts}
    edits |= {start + letter + rest for start, end in cuts for letter in ascii_lowercase for rest in (end, end[1:])}
    return not _word_set().isdisjoint(edits)


@lru_cache(maxsize=4096)
def is_plausible(word: str) -> bool:
    """False for nonsense, such as "asdfgh". Typos, acronyms, names and coined words ("zorp") are plausible."""
    word = without_accents(word.lower())
    if not (word.isascii() and word.isalpha()) or is_english(word):
        return True
    is_mashed = any(word[at : at + 4] in _KEY_RUNS for at in range(len(word))) or _STUTTER.search(word)
    if len(word) <= LONGEST_ACRONYM:
        return not is_mashed
    unstretched = re.sub(r"(.)\1\1+", r"\1\1", word)  # "pizzzzza"
    if len(unstretched) > LONGEST_ACRONYM and is_misspelt(unstretched):
        return True
    most = MOST_SURPRISE_IN_ONE_ROW if any({*word} <= {*row} for row in _KEY_ROWS) else MOST_SURPRISE
    return not is_mashed and not {*word}.isdisjoint("aeiouy") and _surprise(word) < most


@cache
def _word_list() -> bytes:
    return b"\n" + WORD_LIST.read_bytes()


@cache
def _word_set() -> frozenset[str]:
    return frozenset(_word_list().decode().split())


def _is_listed(word: str) -> bool:
    """A binary search of the sorted lines, since building a set of them would slow every start."""
    lines, wanted = _word_list(), word.encode(errors="replace")

    def line_at(at: int) -> bytes:
        return lines[lines.rfind(b"\n", 0, at + 1) + 1 : lines.find(b"\n", at + 1)]

    return line_at(bisect_left(range(len(lines) - 2), wanted, key=line_at)) == wanted


def _letter_triples(lines: bytes) -> np.ndarray:
    """Each letter with the two before it, as a number in base 27; a line's end is the digit 0."""
    letters = np.maximum(np.frombuffer(lines.replace(b"\n", b"\n\n"), np.uint8).astype(np.int16) - ord("a") + 1, 0)
    return (letters[:-3] * 27 + letters[1:-2]) * 27 + letters[2:-1]


@cache
def _letter_surprises() -> np.ndarray:
    """(27, 27, 27): minus the log probability of a letter after two others."""
    counts = 0.1 + np.bincount(_letter_triples(_word_list()), minlength=27**3).reshape(27, 27, 27)
    return -np.log(counts / counts.sum(axis=2, keepdims=True))


def _surprise(word: str) -> float:
    return float(_letter_surprises().flat[_letter_triples(f"\n{word}\n".encode())].mean())
