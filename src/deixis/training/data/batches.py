"""Cases made ready for the network, a batch at a time, so that no run holds its scenes in memory."""

import random
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import torch
from more_itertools import chunked, map_reduce

from deixis.encoders.groups import PRECOMPUTED
from deixis.encoders.owlvit.text_tower import TextTower
from deixis.errors import DeixisError
from deixis.grounding.batch import collate
from deixis.grounding.candidates import Candidates, build_candidates
from deixis.grounding.expression_encoder import ExpressionEncoder, texts_to_embed
from deixis.grounding.settings import Nodes
from deixis.language import parse_each
from deixis.progress import track
from deixis.training.data.cases import Case
from deixis.training.engine.loss import target_arrays
from deixis.training.settings import Settings
from deixis.training.synthetic.collage import collage, piece_of

TEXTS_A_CALL = 1000
MAX_CACHED = 100_000  # about 45 KB each


def sample_cases(cases: Mapping[str, Sequence[Case]], settings: Settings, rng: random.Random) -> list[Case]:
    """Every case that a run shows, as often as it shows it."""
    drawn = []
    for name, source in cases.items():
        whole, part = divmod(settings.mix[name] * settings.epochs, 1)
        drawn += [*source] * int(whole) + rng.sample(source, round(part * len(source)))
    return drawn


class BatchBuilder:
    """Each distinct phrase is embedded once, in sorted order so that neighbours share their beginnings."""

    def __init__(
        self, texts: Iterable[str], tower: TextTower, glossary: Mapping[str, np.ndarray], nodes: Nodes = "by-text"
    ) -> None:
        self._nodes = nodes
        self._expressions = parse_each(track(sorted(set(texts)), "Parsing"))
        phrases = sorted({phrase for each in self._expressions.values() for phrase in texts_to_embed(each)})
        embeddings: dict[str, np.ndarray] = {}
        for group in track(list(chunked(phrases, TEXTS_A_CALL)), "Embedding phrases, in thousands"):
            embeddings.update(zip(group, tower.embed([group])[0].astype(np.float16), strict=True))
        self._encoder = ExpressionEncoder(tower, embeddings, glossary)

    def batches(self, cases: Iterable[Case], size: int, rng: random.Random) -> list[list[Case]]:
        """Each holds expressions of one shape and like length, so little is padding. Unreadable texts are left out."""
        shapes = {text: (len(each.sub_expressions), len(each.chunks) > 1) for text, each in self._expressions.items()}
        readable = (case for case in cases if case.text in shapes)
        batches: list[list[Case]] = []
        for alike in map_reduce(readable, lambda case: shapes[case.text]).values():
            rng.shuffle(alike)
            alike.sort(key=lambda case: len(self._expressions[case.text].words) > 7)
            batches += chunked(alike, size)
        if not batches:
            raise DeixisError("train: these settings leave no case to train on; raise epochs or mix, or hold out less.")
        rng.shuffle(batches)
        return batches

    def candidates(self, case: Case) -> Candidates:
        encoded = self._encoder.assemble(self._expressions[case.text], {})
        return build_candidates(case.scene(), encoded, crowds=False, nodes=self._nodes)

    def tensors(self, batch: Sequence[Case], mirror: Sequence[bool]) -> dict[str, torch.Tensor]:
        candidate_sets = [self.candidates(case) for case in batch]
        arrays = collate(candidate_sets, mirror) | target_arrays(list(zip(batch, candidate_sets, strict=True)), mirror)
        return {name: torch.from_numpy(array) for name, array in arrays.items()}


class CachingBatchBuilder(BatchBuilder):
    """Keeps each case's candidates, without the scene's other regions, for cases that are shown many times."""

    def __init__(
        self, texts: Iterable[str], tower: TextTower, glossary: Mapping[str, np.ndarray], nodes: Nodes
    ) -> None:
        super().__init__(texts, tower, glossary, nodes)
        self._kept: dict[int, tuple[Case, Candidates]] = {}  # holding the case keeps its id from being reused

    def candidates(self, case: Case) -> Candidates:
        if id(case) in self._kept:
            return self._kept[id(case)][1]
        candidates = super().candidates(case)
        if len(self._kept) < MAX_CACHED and all(group.name != PRECOMPUTED for group in candidates.scene.groups):
            scene = collage([piece_of(candidates.scene, candidates.regions)])
            self._kept[id(case)] = case, replace(candidates, scene=scene, regions=np.arange(len(scene)))
        return candidates
