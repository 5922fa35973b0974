"""Cases made ready for the network, a batch at a time, so that no run holds its scenes in memory."""

import random
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import torch

from deixis.encoders.groups import BASE_GROUPS
from deixis.encoders.owlvit.text_tower import TextTower
from deixis.errors import DeixisError
from deixis.grounding.batch import collate
from deixis.grounding.candidates import Candidates, build_candidates
from deixis.grounding.expression_encoder import ExpressionEncoder, texts_to_embed
from deixis.language import Expression, parse
from deixis.progress import track
from deixis.training.data.cases import Case
from deixis.training.engine.loss import truths
from deixis.training.settings import Settings
from deixis.training.synthetic.collage import collage, piece_of

TEXTS_A_CALL = 1000
MAX_CACHED = 100_000  # about 45 KB each


def draw(cases: Mapping[str, Sequence[Case]], settings: Settings, rng: random.Random) -> list[Case]:
    """Every case that a run shows, as often as it shows it."""
    drawn = []
    for name, source in cases.items():
        whole, part = divmod(settings.mix[name] * settings.epochs, 1)
        drawn += [*source] * int(whole) + rng.sample(source, round(part * len(source)))
    return drawn


class BatchBuilder:
    """Each distinct phrase is embedded once, in sorted order so that neighbours share their beginnings."""

    def __init__(self, texts: Iterable[str], tower: TextTower, glossary: Mapping[str, np.ndarray]) -> None:
        self._expressions: dict[str, Expression] = {}
        for text in track(sorted(set(texts)), "Parsing"):
            with suppress(DeixisError):
                self._expressions[text] = parse(text)
        phrases = sorted({phrase for each in self._expressions.values() for phrase in texts_to_embed(each)})
        embeddings: dict[str, np.ndarray] = {}
        for start in track(range(0, len(phrases), TEXTS_A_CALL), "Embedding phrases, in thousands"):
            group = phrases[start : start + TEXTS_A_CALL]
            embeddings.update(zip(group, tower.embed([group])[0].astype(np.float16), strict=True))
        self._reader = ExpressionEncoder(tower, embeddings, glossary)

    def batches(self, cases: Iterable[Case], size: int, rng: random.Random) -> list[list[Case]]:
        """Each holds expressions of one shape and like length, so little is padding. Unreadable texts are left out."""
        by_shape = defaultdict(list)
        for case in cases:
            if expression := self._expressions.get(case.text):
                by_shape[len(expression.sub_expressions), len(expression.chunks) > 1].append(case)
        batches = []
        for alike in by_shape.values():
            rng.shuffle(alike)
            alike.sort(key=lambda case: len(self._expressions[case.text].words) > 7)
            batches += [alike[start : start + size] for start in range(0, len(alike), size)]
        if not batches:
            raise DeixisError("train: these settings leave no case to train on; raise epochs or mix, or hold out less.")
        rng.shuffle(batches)
        return batches

    def candidates(self, case: Case) -> Candidates:
        return build_candidates(case.scene(), self._reader.assemble(self._expressions[case.text], {}), crowds=False)

    def tensors(self, batch: Sequence[Case], mirror: Sequence[bool]) -> dict[str, torch.Tensor]:
        candidate_sets = [self.candidates(case) for case in batch]
        arrays = collate(candidate_sets, mirror) | truths(list(zip(batch, candidate_sets, strict=True)), mirror)
        return {name: torch.from_numpy(array) for name, array in arrays.items()}


class CachingBatchBuilder(BatchBuilder):
    """Keeps each case's question with only its own regions, for many runs on the same cases."""

    def __init__(self, texts: Iterable[str], tower: TextTower, glossary: Mapping[str, np.ndarray]) -> None:
        super().__init__(texts, tower, glossary)
        self._kept: dict[int, tuple[Case, Candidates]] = {}  # holding the case keeps its id from being reused

    def candidates(self, case: Case) -> Candidates:
        if id(case) in self._kept:
            return self._kept[id(case)][1]
        candidates = super().candidates(case)
        if len(self._kept) < MAX_CACHED and candidates.scene.groups == BASE_GROUPS:
            scene = collage([piece_of(candidates.scene, candidates.regions)])
            self._kept[id(case)] = case, replace(candidates, scene=scene, regions=np.arange(len(scene)))
        return candidates
