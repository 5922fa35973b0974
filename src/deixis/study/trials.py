"""Trains and scores the study's networks. Whatever does not depend on the network is prepared once."""

import json
import random
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache, cached_property, partial
from pathlib import Path

import numpy as np
from accelerate import Accelerator
from torch import nn

from deixis.boxes import enclosing, iou
from deixis.datasets import Example
from deixis.errors import DeixisError
from deixis.evaluation.outcomes import outcome_of
from deixis.grounding.calibration import Calibration
from deixis.grounding.candidates import Candidates, build_candidates
from deixis.grounding.expression_encoder import EncodedExpression
from deixis.grounding.inference import BatchedFinder, FinderOutput
from deixis.grounding.settings import Nodes
from deixis.grounding.weights import CARD, TENSORS, Weights
from deixis.language import Expression, parse_each
from deixis.model import Model
from deixis.networks.heads import restore, run_in_torch
from deixis.progress import tell, track
from deixis.storage import fingerprint, replacing
from deixis.training.configuring import Table
from deixis.training.data.batches import CachingBatchBuilder, sample_cases
from deixis.training.data.cases import Case
from deixis.training.data.training_data import TrainingData
from deixis.training.engine.export import save_tensors
from deixis.training.engine.run_folder import UNFINISHED, claimed
from deixis.training.engine.trainer import Trainer, new_finder
from deixis.training.run import cases_of
from deixis.training.settings import Settings, settings_of
from deixis.vision.scene import Scene

RECORD = "study.json"
TIMED_EXPRESSIONS = 300


@dataclass(frozen=True)
class Trial:
    """One network with one seed."""

    settings: Settings
    folder: Path


def _scores_of(row: Example, scene: Scene, output: FinderOutput | None) -> tuple[float, ...]:
    outcome = outcome_of(row, scene, output)
    node_iou = 0.0
    if output and len(outcome.truth):
        node = output.candidates.boxes[[output.which.argmax()]] * scene.frame
        node_iou = float(iou(node, enclosing(outcome.truth)[None])[0, 0])
    return outcome.is_right, outcome.iou, outcome.best_iou, node_iou


class Study:
    """`model` lends its text tower. `settings` choose the cases, so every trial has the same."""

    def __init__(self, data: TrainingData, model: Model, settings: Settings, processes: Accelerator) -> None:
        self.data, self.model, self.settings, self.processes = data, model, settings, processes
        self._inputs, self._builder = cache(self._val_inputs), cache(self._new_builder)

    def train(self, trial: Trial) -> None:
        """Does nothing if the folder holds this very trial, finished, and resumes it if it was interrupted."""
        folder, settings, record = trial.folder, trial.settings, trial.folder / RECORD
        if (folder / CARD).exists() and not (folder / UNFINISHED).exists():
            if not self._is_stored(trial):
                raise DeixisError(f"{folder}: was trained with other data or settings; choose a new --out.")
            return
        with claimed(folder, settings, self.data.fingerprint):
            rng, builder = random.Random(settings.seed), self._builder(settings.network.nodes)
            batches = builder.batches(sample_cases(self._cases, settings, rng), settings.batch, rng)
            tell(f"Training {folder}")
            network = new_finder(settings, builder, batches, np.load(self.data.backbone / "labels.npy"))
            trainer = Trainer(network, settings, builder, batches, self.processes)
            save_tensors(trainer.run(folder), folder)
            self.processes.free_memory()
            identity = self._identity(asdict(settings))
            with replacing(record) as scratch:
                scratch.write_text(json.dumps({"identity": identity, "cases": sum(map(len, batches))}))
            Weights(folder, asdict(settings), Calibration(), {}).save(self.data.trained_photos)

    def network(self, trial: Trial) -> nn.Module:
        return restore(trial.settings.network, trial.folder / TENSORS)

    def scores(self, trial: Trial, boxes: str) -> np.ndarray:
        """For each val row: whether the answer is right, its IoU, the best IoU of any box, and the chosen node's."""
        file = trial.folder / f"scores-{fingerprint(boxes, self._val_fingerprint)}.json"
        if not file.exists():
            inputs = self._inputs(boxes, trial.settings.network.nodes)
            outputs = iter(self._finder(trial).run([candidates for _, candidates in inputs if candidates]))
            scores = [
                _scores_of(row, scene, next(outputs) if candidates else None)
                for row, (scene, candidates) in zip(self.data.val, inputs, strict=True)
            ]
            with replacing(file) as scratch:
                scratch.write_text(json.dumps(scores))
        return np.array(json.loads(file.read_bytes()), float)

    def seconds(self, trial: Trial) -> float:
        """The median for one expression alone, in torch, from its candidates to the network's outputs."""
        inputs = self._inputs(self.data.run.boxes, trial.settings.network.nodes)
        candidate_sets = [candidates for _, candidates in inputs if candidates]
        finder, times = self._finder(trial), []
        for candidates in candidate_sets[:: max(len(candidate_sets) // TIMED_EXPRESSIONS, 1)]:
            started = time.perf_counter()
            finder.run([candidates])
            times.append(time.perf_counter() - started)
        return float(np.median(times))

    @cached_property
    def expressions(self) -> dict[str, Expression]:
        """By val text. One that is refused has none, and counts as wrong."""
        return parse_each(row.text for row in self.data.val)

    def _identity(self, settings: Table) -> str:
        return fingerprint(json.dumps(settings, sort_keys=True), self.data.fingerprint)

    def _is_stored(self, trial: Trial) -> bool:
        """A key that the stored settings lack has its default."""
        record, stored = trial.folder / RECORD, Weights.open(trial.folder).settings
        is_alike = self._identity(asdict(settings_of(stored))) == self._identity(asdict(trial.settings))
        return is_alike and record.exists() and json.loads(record.read_bytes())["identity"] == self._identity(stored)

    def _finder(self, trial: Trial) -> BatchedFinder:
        return BatchedFinder(partial(run_in_torch, self.network(trial)), Calibration())

    def _val_inputs(self, boxes: str, nodes: Nodes) -> list[tuple[Scene, Candidates | None]]:
        stored = self.data.scenes_of(self.data.val, boxes)
        scenes = {photo: scene() for photo, scene in track(stored.items(), f"Seeing val photos ({boxes})")}
        rows = [(scenes[row.image], self._encoded.get(row.text)) for row in self.data.val if row.image]
        return [
            (scene, build_candidates(scene, text, nodes=nodes) if text and len(scene) else None) for scene, text in rows
        ]

    @cached_property
    def _encoded(self) -> dict[str, EncodedExpression]:
        encoded = self.model.expression_encoder.encode(list(self.expressions.values()))
        return dict(zip(self.expressions, encoded, strict=True))

    @cached_property
    def _val_fingerprint(self) -> str:
        return fingerprint([(row.id, row.text, row.boxes) for row in self.data.val])

    @cached_property
    def _cases(self) -> Mapping[str, Sequence[Case]]:
        for scene in track(self.data.scenes.values(), "Seeing photos"):
            scene()
        return cases_of(self.data, replace(self.settings, seed=0))

    def _new_builder(self, nodes: Nodes) -> CachingBatchBuilder:
        texts = (case.text for source in self._cases.values() for case in source)
        return CachingBatchBuilder(texts, self.model.text_tower, {}, nodes)
