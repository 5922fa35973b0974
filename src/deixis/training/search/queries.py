"""Queries with known answers in the project's data, in two halves: one to fit on, and one to report."""

import json
import random
import re
import zlib
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Literal, TypeVar

from deixis.datasets import Example, read_examples
from deixis.datasets.coco import AnnotatedPhoto, read_instances
from deixis.datasets.entities.captions import parse_captions
from deixis.datasets.entities.reader import find_photos
from deixis.datasets.entities.release import Release
from deixis.encoders.owlvit.spec import LABELS
from deixis.index.vocabulary import SCENES, THINGS
from deixis.language import parse_each
from deixis.language.plurals import singular_of

Half = Literal["fit", "report"]
Item = TypeVar("Item")

LANGUAGES = ("de", "fr", "cs")
ACTIVITIES = """sleeping eating drinking dancing singing reading cooking swimming running jumping laughing kissing
    hugging painting fishing climbing shopping skiing surfing smoking praying knitting juggling sweeping writing crying
    waving clapping digging rowing"""
FILLERS = {"a", "an", "the", "at", "in", "on", "with"}


@dataclass(frozen=True)
class Labelled:
    """Photos go by the stems of their files."""

    text: str
    right: frozenset[str]
    """Empty when no photo fits."""
    likely: frozenset[str] = frozenset()
    """Further photos, of which only one caption says so."""
    row: Example | None = None


def _is_in(half: Half, name: str) -> bool:
    return zlib.crc32(name.encode()) % 2 == (half == "report")


def sample(items: list[Item], count: int) -> list[Item]:
    """Always the same ones, and a larger sample starts with a smaller."""
    return random.Random(0).sample(items, len(items))[:count]


def _plain(text: str) -> str:
    return " ".join(map(singular_of, re.findall("[a-z]+", text.lower())))


def _lines(name: str) -> list[list[str]]:
    """Of one of the model-written lists beside this file."""
    lines = Path(__file__).with_name(f"{name}.txt").read_text(encoding="utf-8").splitlines()
    return [line.rstrip(",").split(", ") for line in lines]


class Data:
    """The folder with refcoco/ and flickr30k-entities/. No photo or word is in both halves."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._flickr = folder, folder / "flickr30k-entities"
        self._release = Release(self._flickr)
        self._release.load(lambda _: True)
        self._photos = find_photos(self._flickr, None)

    def _captions_of(self, photo: str) -> list[str]:
        captions = parse_captions(self._release.read(f"Sentences/{photo}.txt"), source=photo)
        return [re.sub(r" ([.,;!?]|'s)", r"\1", " ".join(caption.words)) for caption in captions]

    def other_captions(self, count: int) -> list[str]:
        """Of training photos that the data lacks, so they favour no photo of a benchmark."""
        photos = [photo for photo in self._release.read("train.txt").split() if photo not in self._photos]
        return [sample(self._captions_of(photo), 1)[0] for photo in sample(photos, count)]

    def captions(self, half: Half) -> list[Labelled]:
        photos = (photo for photo in self._release.read("val.txt").split() if photo in self._photos)
        own = ((photo, text) for photo in photos if _is_in(half, photo) for text in self._captions_of(photo))
        return [Labelled(text, frozenset([photo])) for photo, text in own]

    def translations(self, half: Half, language: str) -> list[Labelled]:
        rows = map(json.loads, (self._flickr / "val-translations.jsonl").read_text(encoding="utf-8").splitlines())
        return [Labelled(row[language], frozenset([row["image_id"]])) for row in rows if _is_in(half, row["image_id"])]

    def expressions(self, half: Half) -> list[Labelled]:
        return [each for each in self._expressions("val") if each.row and _is_in(half, each.row.image_id)]

    def training_expressions(self) -> list[Labelled]:
        """The finder has learned these, so its answers to them are no guide."""
        return self._expressions("train")

    def _expressions(self, split: str) -> list[Labelled]:
        rows = read_examples(self._folder / f"refcoco/{split}.jsonl")
        readable = parse_each(row.text for row in rows)
        return [
            Labelled(row.text, frozenset([row.image.stem]), row=row)
            for row in rows
            if row.image and row.text in readable
        ]

    @cached_property
    def objects(self) -> dict[str, AnnotatedPhoto]:
        """COCO's annotations of RefCOCO's photos."""
        instances = read_instances(self._folder / "refcoco/instances.json.gz")
        rows = (row for split in ("train", "val") for row in read_examples(self._folder / f"refcoco/{split}.jsonl"))
        return {row.image.stem: instances[row.image_id] for row in rows if row.image}

    def classes(self) -> list[str]:
        return sorted({name for photo in self.objects.values() for name in photo.categories})

    def words(self, half: Half) -> list[Labelled]:
        return [each for key, each in self._words if _is_in(half, key)]

    def foreign_words(self, half: Half) -> list[Labelled]:
        """Some of `words`, in model-written translations."""
        translations = {english: others for english, *others in _lines("foreign")}
        return [replace(each, text=text) for each in self.words(half) for text in translations.get(each.text, ())]

    def phrases(self, half: Half) -> list[Labelled]:
        """Of a few words. A photo fits if one of its captions has them all. The absent ones are model-labelled."""
        found = [Labelled(text, frozenset()) for text in chain(*_lines("absent_phrases"))]
        captions = [(photo, {*words}) for photo, words in self._plain_captions]
        for text in chain(*_lines("phrases")):
            wanted = {*_plain(text).split()} - FILLERS
            if right := frozenset(photo for photo, words in captions if wanted <= words):
                found.append(Labelled(text, right))
        return [each for each in found if _is_in(half, each.text)]

    @cached_property
    def _plain_captions(self) -> list[tuple[str, list[str]]]:
        return [(photo, _plain(caption).split()) for photo in self._photos for caption in self._captions_of(photo)]

    @cached_property
    def _words(self) -> list[tuple[str, Labelled]]:
        """Nouns, occasions and activities, each after its plain form. A photo fits if COCO or two captions say so.

        The absent ones are model-labelled as unlikely in everyday photos, and no caption has them.
        """
        absent = [*chain(*_lines("absent"))]
        texts = {word: _plain(word) for word in (*self.classes(), *THINGS[len(LABELS) :], *SCENES, *absent)}
        for number, verb in enumerate(ACTIVITIES.split()):
            texts[f"{('people', 'someone', 'a person')[number % 3]} {verb}"] = verb
        mentions = self._mentions(set(texts.values()))
        return [
            (key, Labelled(text, right, frozenset(mentions[key])))
            for text, key in texts.items()
            if (right := frozenset(photo for photo, count in mentions[key].items() if count > 1))
            or (text in absent and not mentions[key])
        ]

    def _mentions(self, phrases: set[str]) -> dict[str, Counter[str]]:
        mentions: dict[str, Counter[str]] = defaultdict(Counter)
        for photo, words in self._plain_captions:
            runs = {" ".join(words[at : at + length]) for length in (1, 2, 3) for at in range(len(words))}
            for phrase in runs & phrases:
                mentions[phrase][photo] += 1
        for photo, annotated in self.objects.items():
            for name in set(annotated.categories):
                mentions[_plain(name)][photo] += 2
        return mentions
