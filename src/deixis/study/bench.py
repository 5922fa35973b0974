"""Trains and scores the study's networks. Whatever does not depend on the network is prepared once."""

import json
import random
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from accelerate import Accelerator
from torch import nn

from deixis.errors import DeixisError
from deixis.evaluation.outcomes import outcome_of
from deixis.grounding.calibration import Calibration
from deixis.grounding.candidates import Candidates, build_candidates
from deixis.grounding.expression_encoder import EncodedExpression
from deixis.grounding.inference import BatchedFinder
from deixis.grounding.weights import CARD, TENSORS, Weights
from deixis.language import Expression, parse
from deixis.model import Model
from deixis.networks.heads import restore, run_in_torch
from deixis.progress import tell, track
from deixis.storage import fingerprint, replacing
from deixis.training.data.batches import CachingBatchBuilder, draw
from deixis.training.data.cases import Case
from deixis.training.data.training_data import TrainingData
from deixis.training.engine.export import save_tensors
from deixis.training.engine.run_folder import UNFINISHED, claimed
from deixis.training.engine.trainer import Trainer, new_finder
from deixis.training.run import cases_of
from deixis.training.settings import Settings
from deixis.vision.scene import Scene

RECORD = "study.json"
TIMED_QUESTIONS = 300


@dataclass(frozen=True)
class Trial:
    """One network with one seed."""

    settings: Settings
    folder: Path


class Bench:
    """`model` lends its text tower. `settings` choose the cases, so every trial has the same."""

    def __init__(self, training_data: TrainingData, model: Model, settings: Settings, processes: Accelerator) -> None:
        self.training_data, self.model, self.settings, self.processes = training_data, model, settings, processes
        self._asked: dict[str, dict[int, tuple[Scene, Candidates | None]]] = {}

    def train(self, trial: Trial) -> None:
        """Does nothing if the folder holds this very trial, finished, and resumes it if it was interrupted."""
        folder, settings = trial.folder, trial.settings
        identity = fingerprint(json.dumps(asdict(settings), sort_keys=True), self.training_data.fingerprint)
        if (folder / CARD).exists() and not (folder / UNFINISHED).exists():
            if not (folder / RECORD).exists() or self.record(trial)["identity"] != identity:
                raise DeixisError(f"{folder}: was trained with other data or settings; choose a new --out.")
            return
        with claimed(folder, settings, self.training_data.fingerprint):
            rng, batch_builder = random.Random(settings.seed), self._lessons
            batches = batch_builder.batches(draw(self._cases, settings, rng), settings.batch, rng)
            tell(f"Training {folder}")
            network = new_finder(settings, batch_builder, batches, np.load(self.training_data.backbone / "labels.npy"))
            trainer = Trainer(network, settings, batch_builder, batches, self.processes)
            save_tensors(trainer.run(folder), folder)
            self.processes.free_memory()
            with replacing(folder / RECORD) as scratch:
                scratch.write_text(json.dumps({"identity": identity, "cases": sum(map(len, batches))}))
            Weights(folder, asdict(settings), Calibration(), {}).save(self.training_data.trained_photos)

    def record(self, trial: Trial) -> dict[str, object]:
        return json.loads((trial.folder / RECORD).read_bytes())

    def network(self, trial: Trial) -> nn.Module:
        return restore(trial.settings.network, trial.folder / TENSORS)

    def marks(self, trial: Trial, boxes: str) -> np.ndarray:
        """For each val row: whether the answer is right, its IoU, and the best IoU that any of the boxes has."""
        file = trial.folder / f"marks-{fingerprint(boxes, self._val_fingerprint)}.json"
        if not file.exists():
            asked = self._ask(boxes)
            candidate_sets = {index: candidates for index, (_, candidates) in asked.items() if candidates}
            finder_output = dict(
                zip(candidate_sets, self._reasoner(trial).run(list(candidate_sets.values())), strict=True)
            )
            rows = enumerate(self.training_data.val)
            outcomes = (
                outcome_of(row, asked[index][0], finder_output.get(index), Calibration()) for index, row in rows
            )
            with replacing(file) as scratch:
                scratch.write_text(json.dumps([(each.is_right, each.iou, each.best_iou) for each in outcomes]))
        return np.array(json.loads(file.read_bytes()), float)

    def seconds(self, trial: Trial) -> float:
        """The median for one question alone, in torch, from the question to the network's outputs."""
        candidate_sets = [
            candidates for _, candidates in self._ask(self.training_data.run.boxes).values() if candidates
        ]
        finder, times = self._reasoner(trial), []
        for candidates in candidate_sets[:: max(len(candidate_sets) // TIMED_QUESTIONS, 1)]:
            started = time.perf_counter()
            finder.run([candidates])
            times.append(time.perf_counter() - started)
        return float(np.median(times))

    @cached_property
    def expressions(self) -> dict[int, Expression]:
        """By val row. A text that is refused has none, and counts as wrong."""
        expressions = {}
        for index, row in enumerate(self.training_data.val):
            with suppress(DeixisError):
                expressions[index] = parse(row.text)
        return expressions

    def _reasoner(self, trial: Trial) -> BatchedFinder:
        return BatchedFinder(partial(run_in_torch, self.network(trial)))

    def _ask(self, boxes: str) -> Mapping[int, tuple[Scene, Candidates | None]]:
        if boxes not in self._asked:
            stored = self.training_data.scenes_of(self.training_data.val, boxes)
            scenes = {photo: scene() for photo, scene in track(stored.items(), f"Seeing val photos ({boxes})")}
            self._asked[boxes] = {}
            for index, row in enumerate(self.training_data.val):
                assert row.image, "val rows have photos"
                scene, encoded = scenes[row.image], self._readings.get(index)
                self._asked[boxes][index] = scene, build_candidates(scene, encoded) if encoded and len(scene) else None
        return self._asked[boxes]

    @cached_property
    def _readings(self) -> dict[int, EncodedExpression]:
        return dict(
            zip(self.expressions, self.model.expression_encoder.encode(list(self.expressions.values())), strict=True)
        )

    @cached_property
    def _val_fingerprint(self) -> str:
        return fingerprint([(row.id, row.text, row.boxes) for row in self.training_data.val])

    @cached_property
    def _cases(self) -> Mapping[str, Sequence[Case]]:
        for scene in track(self.training_data.scenes.values(), "Seeing photos"):
            scene()
        return cases_of(self.training_data, replace(self.settings, seed=0))

    @cached_property
    def _lessons(self) -> CachingBatchBuilder:
        texts = (case.text for source in self._cases.values() for case in source)
        return CachingBatchBuilder(texts, self.model.text_tower, {})
