"""The second stage: the visual network and the gates learn from the finder's sightings, with the language fixed."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from deixis.datasets import Example
from deixis.datasets.entities.absent import absent_mentions
from deixis.evaluation.paraphrase.mentions import phrase_of, scenes_of
from deixis.model import Model
from deixis.networks.fusion import Fusion
from deixis.paraphrase.groundings import PhraseGrounding, grounding_arrays
from deixis.paraphrase.phrases import Phrase
from deixis.paraphrase.weights import Variant
from deixis.paraphrase.word_features import WordVector
from deixis.progress import track
from deixis.training.paraphrase.descriptions import described, placed
from deixis.training.paraphrase.fitting import fit, pair_loss
from deixis.training.paraphrase.language import Language
from deixis.training.paraphrase.settings import Settings
from deixis.training.paraphrase.texts import Text, joined_pairs, language_inputs, text_of, thinned
from deixis.vision.scene import Scene

LESSONS_A_BATCH = 48
EASY_LOGIT = -5


@dataclass(frozen=True)
class Sighted:
    """One photo's mentions, all with or all without their captions."""

    scene: Scene
    mentions: Sequence[Example]
    phrases: Sequence[Phrase]
    groundings: Sequence[PhraseGrounding]

    def without_doubtful(self) -> "Sighted":
        """Absence is inferred from captions. Where the finder sees the thing, the label is wrong or unlearnable."""
        rows = zip(self.mentions, self.phrases, self.groundings, strict=True)
        return Sighted(self.scene, *zip(*(row for row in rows if row[0].boxes or not row[2].is_there), strict=True))


@dataclass(frozen=True)
class Lesson:
    text: Text
    worded: np.ndarray
    """The language network's features of each pair, and last its logit."""
    is_absent: np.ndarray
    """For each pair, whether one of its things is not in the photo."""
    arrays: dict[str, np.ndarray]
    """See `paraphrase.sightings`."""


def sight_photos(finder: Model, photos: Sequence[Sequence[Example]], seed: int) -> Iterator[Sighted]:
    rng = random.Random(seed)
    for mentions, scene in track(scenes_of(finder, photos), "Locating phrases", len(photos)):
        captioned = [*mentions, *absent_mentions(mentions, photos, rng)]
        alone = [*captioned, *described(mentions), *placed(mentions, rng)]
        views = [(alone, [phrase_of(each, False) for each in alone])]
        views += [(captioned, [phrase_of(each, True) for each in captioned])]
        groundings = finder.ground_phrases(scene, [phrase for _, phrases in views for phrase in phrases])
        for examples, phrases in views:
            yield Sighted(scene, examples, phrases, [groundings[phrase] for phrase in phrases]).without_doubtful()


@torch.no_grad()
def lessons_of(sighted: Sequence[Sighted], language: Language, word_vector: WordVector) -> list[Lesson]:
    rows: dict[str, int] = {}
    texts = [text_of(each.mentions, each.phrases, rows) for each in sighted]
    tables, lessons = language.word_tables(list(rows), word_vector), []
    for start in track(range(0, len(texts), LESSONS_A_BATCH), "Reading pairs"):
        batch = texts[start : start + LESSONS_A_BATCH]
        ends = np.cumsum([len(text.pairs) for text in batch])
        features, logits = language.network(**language_inputs(batch, np.ones(ends[-1], bool), *tables))
        outputs = np.split(torch.cat([features, logits[:, None]], 1).half().numpy(), ends)
        for each, text, worded in zip(sighted[start : start + len(batch)], batch, outputs, strict=False):
            is_absent = np.array([not mention.boxes for mention in each.mentions])[text.pairs].any(axis=1)
            arrays = grounding_arrays(each.scene, each.groundings)
            lessons.append(Lesson(replace(text, is_easy=worded[:, -1] < EASY_LOGIT), worded, is_absent, arrays))
    return [lesson for lesson in lessons if not lesson.text.is_easy.all()]


def fusion_inputs(lessons: Sequence[Lesson], kept: np.ndarray) -> dict[str, Tensor]:
    """The arguments of `Fusion`, in order."""
    worded = np.concatenate([each.worded for each in lessons])[kept].astype(np.float32)
    arrays = {"worded": worded[:, :-1], "worded_logits": worded[:, -1]}
    arrays |= {name: np.concatenate([each.arrays[name] for each in lessons]) for name in lessons[0].arrays}
    arrays["pairs"] = joined_pairs([each.text for each in lessons])[kept]
    return {name: torch.from_numpy(array) for name, array in arrays.items()}


def train_fusion(lessons: Sequence[Lesson], variant: Variant, settings: Settings) -> Fusion:
    torch.manual_seed(settings.seed)
    looks = np.concatenate([each.arrays["looks"] for each in lessons[:: len(lessons) // 500 + 1]])
    network, rng = (
        Fusion(variant, torch.from_numpy(looks), settings.fusion_dropout),
        np.random.default_rng(settings.seed),
    )

    def loss_of(batch: list[Lesson]) -> Tensor:
        kept, weights = thinned([each.text for each in batch], rng)
        weights *= np.where(np.concatenate([each.is_absent for each in batch])[kept], settings.absent_weight, 1)
        logits, _ = network(*fusion_inputs(batch, kept).values())
        return pair_loss(logits, np.concatenate([each.text.same for each in batch])[kept], weights)

    fit(network, lessons, loss_of, settings.fusion_epochs, LESSONS_A_BATCH, settings)
    return network
