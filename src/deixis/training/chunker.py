"""Trains the chunker.

Flickr30k Entities marks the noun chunks of full sentences. People who point at things write less ("left guy
blue shirt"), so each caption is also cut down to a terse variant, with nouns taken from RefCOCO's train text.
"""

import gzip
import json
import random
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Annotated, NamedTuple

import pycrfsuite
import typer

from deixis.datasets.entities import Caption, read_captions
from deixis.language.grammar import ARTICLES, ORDINAL_VALUES, ORDINALS
from deixis.language.lexicon import COLOURS
from deixis.language.tagger import BEGIN, INSIDE, OUTSIDE, features
from deixis.language.word_classes import NOUN_KINDS, Kind, kind_of
from deixis.language.words import split_words

# The L1 term drops most features, which keeps the file small enough to ship.
CRF_SETTINGS = {"c1": 0.6, "c2": 0.05, "max_iterations": 70, "feature.minfreq": 3}

# fmt: off
PLACES = (
    *["left", "right"] * 4, "middle", "center", "front", "back", "top", "bottom", "far left", "far right",
    "top left", "top right", "bottom left", "bottom right", "upper left", "lower right", "front left",
    "left side", "right side", "top right corner", "bottom left corner", "front row", "background",
)
# fmt: on
_COMMON_ORDINALS = sorted(word for word in ORDINALS if ORDINAL_VALUES.get(word, 0) <= 10)
QUALIFIERS = (*_COMMON_ORDINALS, *sorted(COLOURS), "closest", "nearest", "leftmost", "biggest", "partial")
# Frames in which the captured word can only be a noun.
NOUN_FRAMES = re.compile(r"(?:left|right|middle|the|a) (\w+)|(?:the |a )?(\w+) on (?:the )?(?:left|right)")


class Segment(NamedTuple):
    """A run of words that is one chunk, or lies between chunks."""

    words: list[str]
    is_chunk: bool


def read_segmented_captions(entities: Path, split: str) -> Iterator[list[Segment]]:
    """The captions of one split of Flickr30k Entities, in the parser's spelling."""
    for photo in (entities / f"{split}.txt").read_text().split():
        yield from map(_segments, read_captions(entities / "Sentences" / f"{photo}.txt"))


def _segments(caption: Caption) -> list[Segment]:
    mention_at = {at: mention.start for mention in caption.mentions for at in range(mention.start, mention.end)}
    length = len(caption.words) - (caption.words[-1:] == (".",))  # the parser never sees a full stop
    runs = groupby(range(length), key=mention_at.get)
    segments = [
        Segment(split_words(" ".join(caption.words[at] for at in run)), mention is not None) for mention, run in runs
    ]
    return [segment for segment in segments if segment.words]


def tagged(segments: Iterable[Segment]) -> tuple[list[str], list[str]]:
    """The words, and the tag of each."""
    words: list[str] = []
    tags: list[str] = []
    for run, is_chunk in segments:
        words += run
        tags += [BEGIN] + [INSIDE] * (len(run) - 1) if is_chunk else [OUTSIDE] * len(run)
    return words, tags


def mine_nouns(expressions: Path) -> list[str]:
    """Nouns of a RefCOCO JSON Lines file, each repeated by the square root of its count."""
    counts: Counter[str] = Counter()
    with gzip.open(expressions) if expressions.suffix == ".gz" else expressions.open("rb") as lines:
        for line in lines:
            if match := NOUN_FRAMES.fullmatch(" ".join(split_words(json.loads(line)["text"]))):
                counts[match[1] or match[2]] += 1
    nouns = sorted(noun for noun in counts if kind_of(noun) in NOUN_KINDS or noun == "orange")
    return [noun for noun in nouns for _ in range(round(counts[noun] ** 0.5))]


def terse_variant(caption: Sequence[Segment], nouns: Sequence[str], rng: random.Random) -> list[Segment]:
    """The start of a caption, rewritten as somebody would type it to point at a thing."""
    segments = list(_opening(caption, rng.choice((1, 1, 2, 2, 3)), keep_verb=rng.random() < 0.4))
    drops_articles = rng.random() < 0.7
    variant: list[Segment] = []
    for words, is_chunk in segments:
        if is_chunk:
            is_worn = kind_of(words[-1]) == Kind.CLOTHING
            if is_worn and len(variant) > 1 and len(words) > 2 and rng.random() < 0.4:
                variant.pop()  # "guy in a blue shirt" becomes "guy blue shirt"
            if not is_worn and not words[-1].endswith("s") and rng.random() < 0.6:
                words = [*words[:-1], rng.choice(nouns)]
            if drops_articles and len(words) > 1 and words[0] in ARTICLES:
                words = words[1:]
            if not variant and rng.random() < 0.5:
                at = int(words[0] in ARTICLES)
                words = [*words[:at], *rng.choice(rng.choice((PLACES, QUALIFIERS))).split(), *words[at:]]
        variant.append(Segment(words, is_chunk))
    if rng.random() < 0.4:
        link = rng.choice(("", "", "on", "on", "in", "at", "from", "to")).split()
        place = ["the"] * (bool(link) and not drops_articles) + rng.choice(PLACES).split()
        at = rng.choice((1, len(variant)))
        variant[at:at] = [Segment(link, False), Segment(place, True)]
    return variant


def _opening(caption: Sequence[Segment], chunks: int, keep_verb: bool) -> Iterator[Segment]:
    for segment in caption:
        if chunks == 0:
            if keep_verb and not segment.is_chunk and kind_of(segment.words[0]) == Kind.PARTICIPLE:
                yield Segment(segment.words[:1], False)
            return
        chunks -= segment.is_chunk
        yield segment


def train_chunker(
    entities: Path, expressions: Path, out: Annotated[Path, typer.Option()], captions: int = 50_000, seed: int = 0
) -> None:
    """Trains on that many captions of the train split, and on terse variants of as many others.

    ENTITIES is Flickr30k Entities, unpacked. EXPRESSIONS are RefCOCO's train rows, as .jsonl or .jsonl.gz.
    """
    rng = random.Random(seed)
    nouns = mine_nouns(expressions)
    corpus = [caption for caption in read_segmented_captions(entities, "train") if caption]
    rng.shuffle(corpus)
    variants = [terse_variant(caption, nouns, rng) for caption in corpus[-captions:] if caption[0].is_chunk]
    trainer = pycrfsuite.Trainer(params=CRF_SETTINGS, verbose=False)
    for segments in corpus[:captions] + variants:
        words, tags = tagged(segments)
        trainer.append(features(words), tags)
    out.parent.mkdir(parents=True, exist_ok=True)
    trainer.train(str(out))
    print(f"wrote {out} ({out.stat().st_size / 1e6:.1f} MB)")


if __name__ == "__main__":
    typer.run(train_chunker)
