"""The pairs of Chu et al. 2018: which mentions of a photo are compared, and which name one thing.

Their pair lists were made by a script that is not published, so these are re-derived: the counts are
within 0.6% of theirs.
"""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import groupby
from pathlib import Path

import numpy as np

from deixis.datasets.entities.reader import find_photos, read_phrases
from deixis.datasets.example import Example
from deixis.errors import DeixisError

# The classic English stop list of Snowball and NLTK.
_STOP_LIST = """
    i me my myself we our ours ourselves you your yours yourself yourselves he him his himself she her hers
    herself it its itself they them their theirs themselves what which who whom this that these those am is are
    was were be been being have has had having do does did doing a an the and but if or because as until while
    of at by for with about against between into through during before after above below to from up down in out
    on off over under again further then once here there when where why how all any both each few more most
    other some such no nor not only own same so than too very s t can will just don should now
"""
STOP_WORDS = frozenset(_STOP_LIST.split())


@lru_cache(100_000)
def normalised(text: str) -> tuple[str, ...]:
    """Lower case and without stop words: "A group of people" becomes ("group", "people")."""
    return tuple(word for word in text.lower().split() if word not in STOP_WORDS)


def word_overlap(first: str, second: str) -> float:
    """The Jaccard similarity of the normalised words."""
    one, other = set(normalised(first)), set(normalised(second))
    return len(one & other) / max(len(one | other), 1)


def read_photos(folder: Path, split: str | None, images: Path | None = None) -> list[list[Example]]:
    """The mentions of each photo of a split. Where the photo is missing, they have no image."""
    for path in filter(None, (folder, images)):
        if not path.is_dir():
            raise DeixisError(f"{path}: no such folder; paraphrases need Flickr30k Entities and its photos' folder.")
    files = find_photos(folder, images)
    return [
        [replace(each, image=files[image_id]) for each in mentions] if image_id in files else list(mentions)
        for image_id, mentions in groupby(read_phrases(folder, split=split), lambda each: each.image_id)
    ]


def referents(mentions: Sequence[Example]) -> np.ndarray:
    """A number for each mention of a photo. Paraphrases share one: they have the same chain and type."""
    return numbered((each.chain, each.category) for each in mentions)


def in_different_captions(mentions: Sequence[Example], pairs: np.ndarray) -> np.ndarray:
    return np.not_equal(*numbered(each.id.rpartition("/")[0] for each in mentions)[pairs.T])


def scored_pairs(mentions: Sequence[Example]) -> np.ndarray:
    """Indices (P, 2) of a photo's mentions that stand in different captions and differ in normalised form."""
    forms = [normalised(each.text) for each in mentions]
    form, has_form = numbered(forms), np.array([bool(each) for each in forms])
    pairs = np.argwhere(np.triu((form[:, None] != form) & has_form[:, None] & has_form))
    return pairs[in_different_captions(mentions, pairs)]


def distinct_forms(mentions: Sequence[Example]) -> list[int]:
    """What clustering is scored on: the last mention of each normalised form."""
    return sorted({form: index for index, each in enumerate(mentions) if (form := normalised(each.text))}.values())


def numbered(keys: Iterable[Hashable]) -> np.ndarray:
    """Equal keys get equal numbers, counted from 0 in order of first appearance."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.int64)
