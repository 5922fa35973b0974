"""The parts of a description as vectors. They depend on no scene."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from deixis.encoders.colours import NAMES
from deixis.encoders.owlvit.spec import LABELS
from deixis.encoders.owlvit.text_tower import TextTower
from deixis.encoders.siglip2.towers import Siglip2
from deixis.language.parts import POSES, Part, PartKind, with_article
from deixis.verification.lookalikes import lookalikes_of

# The captions that every region is compared with: each label, each colour of a thing and of a person, and each pose.
VOCABULARY = (
    *map(with_article, LABELS),
    *(f"a {colour} object" for colour in NAMES),
    *(f"a person in {colour}" for colour in NAMES),
    *(f"a person {pose}" for pose in POSES),
)
# Neighbouring ages are no rivals where a photo seldom tells them apart.
RIVALS = {
    "a man": ("a woman", "a girl", "a boy", "a baby"),
    "a woman": ("a man", "a boy", "a girl", "a baby"),
    "a male": ("a woman", "a girl"),
    "a female": ("a man", "a boy"),
    "a boy": ("a girl", "a man", "a woman"),
    "a girl": ("a boy", "a man"),
    "a child": ("a man", "a woman"),
    "a baby": ("a man", "a woman", "a boy", "a girl"),
}
PROTOTYPE_SHARPNESS = 60  # of the softmax that picks the prototypes of a baseline's kind
REMEMBERED = 2048


@dataclass(frozen=True)
class Tables:
    """Unit vectors of the second encoder."""

    vocabulary: np.ndarray  # (VOCABULARY, 768)
    prototypes: np.ndarray  # (n, 768), the centres of clusters of real regions


@dataclass(frozen=True, slots=True, eq=False)
class EncodedPart:
    part: Part
    captions: np.ndarray  # (3, 768): the prompt, the baseline and the noun, from the second encoder
    things: np.ndarray  # (2, 512): the phrase and the noun, from the backbone
    colours: np.ndarray  # (colour names,), whether the part names each
    own: np.ndarray  # rows of the vocabulary that say the part's colour; without any, its prompt counts
    rivals: np.ndarray  # and those that contradict it
    lookalikes: list[int]  # the labels that its noun excludes
    lookalike_embeddings: np.ndarray  # (lookalikes, 512), from the backbone
    # Each text has its own offset and spread of cosines. These are the mean and deviation over the prototypes.
    usual_contrast: tuple[float, float]
    usual_noun: tuple[float, float]
    label_likeness: np.ndarray  # (2, labels): the noun's cosines with them, in the second encoder and the backbone


def _rows_for_and_against(part: Part, colours: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    first = len(LABELS) + len(NAMES) * (part.baseline == "a person")
    if colours.any():
        return first + np.flatnonzero(colours), first + np.flatnonzero(~colours)
    rivals = RIVALS[part.prompt] if part.kind == PartKind.PERSON else ()
    if part.baseline == "a person" and part.kind not in (PartKind.NOUN, PartKind.PERSON):
        rivals = tuple(f"a person {pose}" for pose in POSES if pose not in part.prompt)
    return np.zeros(0, int), np.array([*map(VOCABULARY.index, rivals)], int)


class PartEncoder:
    def __init__(self, second: Siglip2, backbone: TextTower, label_embeddings: np.ndarray, tables: Tables) -> None:
        self.tables, self._backbone, self._label_embeddings = tables, backbone, label_embeddings
        self._known = dict(zip(VOCABULARY, tables.vocabulary, strict=True))
        self._second = second
        self.encode = lru_cache(REMEMBERED)(self._encode)

    def captions(self, texts: Sequence[str]) -> np.ndarray:
        """(texts, 768)"""
        new = [text for text in texts if text not in self._known]
        found = dict(zip(new, self._second.embed_each(new), strict=True))
        return np.array([found[text] if text in found else self._known[text] for text in texts], np.float32)

    def prepare(self, parts: Sequence[Part]) -> None:
        """Embeds all that will be asked for at once, which is quicker than one by one."""
        self.captions([text for part in parts for text in (part.prompt, part.baseline, part.noun)])
        self._backbone.embed_each([text for part in parts for text in (part.phrase, part.noun)])

    def caption(self, text: str) -> np.ndarray:
        return self.captions([text])[0]

    def _encode(self, part: Part) -> EncodedPart:
        captions = self.captions([part.prompt, part.baseline, part.noun])
        things = np.array(self._backbone.embed_each([part.phrase, part.noun]), np.float32)
        colours = np.isin(NAMES, list(part.colours))
        own, rivals = _rows_for_and_against(part, colours)

        prompt, baseline, noun = np.vecdot(captions[:, None], self.tables.prototypes)
        weights = np.exp(PROTOTYPE_SHARPNESS * (baseline - baseline.max()))
        mean = np.average(prompt - baseline, weights=weights)
        deviation = np.sqrt(np.average((prompt - baseline - mean) ** 2, weights=weights) + 1e-5)
        likeness = [
            np.vecdot(self.tables.vocabulary[: len(LABELS)], captions[2]),
            np.vecdot(self._label_embeddings, things[1]),
        ]
        lookalikes = lookalikes_of(part.noun)
        usual = (float(mean), float(deviation)), (float(noun.mean()), float(noun.std()))
        return EncodedPart(
            part,
            captions,
            things,
            colours,
            own,
            rivals,
            lookalikes,
            self._label_embeddings[lookalikes],
            *usual,
            np.array(likeness),
        )
