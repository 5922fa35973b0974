"""Other things that might be said of a photo, as SigLIP 2's vectors.

A query is held against them: a duck looks like "a penguin", but more like "a duck". They also show which photos suit
many texts, and would else lead every ranking.
"""

from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Self

import numpy as np
import safetensors.numpy

from deixis.encoders.owlvit.spec import LABELS
from deixis.index.coarse_descriptor import FOLDER

VECTORS = FOLDER / "vocabulary.safetensors"
THINGS = (*LABELS, *(FOLDER / "things.txt").read_text(encoding="utf-8").splitlines())
SCENES = tuple((FOLDER / "scenes.txt").read_text(encoding="utf-8").splitlines())  # occasions, places and activities
WORDS = len(THINGS) + len(SCENES)
NEAREST_CAPTIONS = 20
LANGUAGE_SHARE = 0.5  # taking all of it would take some meaning too


@dataclass(frozen=True)
class Vocabulary:
    texts: np.ndarray  # (n, 768): the things, the scenes, then captions
    usual_photo: np.ndarray  # (768,)
    languages: np.ndarray  # (n, 768), orthonormal: how captions in other languages differ from English ones

    def save(self, path: Path) -> None:
        mean = self.texts.mean(axis=0)
        steps = np.abs(self.texts - mean).max(axis=0) / 127
        levels = np.rint((self.texts - mean) / steps).astype(np.int8)
        arrays = {"mean": mean, "steps": steps, "levels": levels}
        path.write_bytes(
            safetensors.numpy.save(arrays | {"usual_photo": self.usual_photo, "languages": self.languages})
        )

    @classmethod
    def load(cls, path: Path) -> Self:
        arrays = safetensors.numpy.load_file(path)
        return cls(arrays["mean"] + arrays["steps"] * arrays["levels"], arrays["usual_photo"], arrays["languages"])

    @cached_property
    def usual_word(self) -> np.ndarray:
        return self.texts[:WORDS].mean(axis=0)

    @cached_property
    def usual_caption(self) -> np.ndarray:
        return self.texts[WORDS:].mean(axis=0)

    @cached_property
    def _directions(self) -> np.ndarray:
        centred = self.texts - self.usual_word
        return centred / np.linalg.norm(centred, axis=1, keepdims=True)

    def likeness(self, text: np.ndarray) -> np.ndarray:
        """(n,) cosines, without what all words share."""
        centred = text - self.usual_word
        return np.einsum("nd,d->n", self._directions, centred / np.linalg.norm(centred))

    def everydayness(self, text: np.ndarray) -> float:
        """How like it is to what people write under their photos. A beach is likelier to be there than an avalanche."""
        captions, centred = self.texts[WORDS:] - self.usual_caption, text - self.usual_word
        cosines = np.einsum("nd,d->n", captions, centred) / np.linalg.norm(captions, axis=1) / np.linalg.norm(centred)
        return float(np.sort(cosines)[-NEAREST_CAPTIONS:].mean())

    def less_foreign(self, caption: np.ndarray) -> np.ndarray:
        """A German caption also says "Germany", and favours photos that look German whatever they show."""
        return caption - LANGUAGE_SHARE * self.languages @ (caption - self.usual_caption) @ self.languages

    def is_nearest_to_a_scene(self, text: np.ndarray) -> bool:
        return bool(self.likeness(text)[:WORDS].argmax() >= len(THINGS))


@cache
def shipped_vocabulary() -> Vocabulary:
    return Vocabulary.load(VECTORS)
