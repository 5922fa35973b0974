"""One training run of the verifier, from data files to a subfolder of a model's folder."""

import random
import re
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
import torch
import typer

from deixis.datasets import Example
from deixis.datasets.coco import AnnotatedPhoto, read_instances
from deixis.datasets.negatives import negatives_for
from deixis.datasets.sources import read_sources
from deixis.evaluation.outcomes import Scenes, reason_over
from deixis.grounding.calibration import sigmoid
from deixis.model import Model, load
from deixis.progress import tell, track
from deixis.training.data.splits import without_photos
from deixis.training.options import HoldOut, HoldOutPhotos, Instances
from deixis.training.verification.annotated import Suspicion, annotated_statements, noun_part
from deixis.training.verification.fusion import FusionCase, collate, export_fusion, fit_fusion, fuse, fusion_case
from deixis.training.verification.fusion_cases import arrangements_in, categories_in, descriptions_of_people
from deixis.training.verification.part_scorer import featurise, prototypes_of, train_part_scorer
from deixis.training.verification.statements import CaptionedThings, Statement, commonest
from deixis.verification.features import backbone_logits
from deixis.verification.part_encoder import VOCABULARY, PartEncoder, Tables
from deixis.verification.verifier import Verifier
from deixis.verification.weights import FUSION, PART_SCORER, VerifierWeights
from deixis.vision.scene_cache import stored_scenes

ANSWERED = 0.931  # of val's referring expressions, at the default threshold
Annotations = Mapping[str, AnnotatedPhoto]


def main(
    data: list[Path],
    val: Annotated[list[Path], typer.Option(help="Rows whose photos the finder has never seen.")],
    instances: Instances,
    out: Annotated[Path, typer.Option()],
    hold_out: HoldOut = "$^",
    hold_out_photos: HoldOutPhotos = 0,
    seed: int = 0,
) -> None:
    """Train the verifier for the shipped finder."""
    train = without_photos(read_sources(data, "train"), hold_out_photos)
    run = VerifierRun(load(quality="standard"), read_instances(instances), re.compile(hold_out), seed)
    run.train(train, read_sources(val, "val"), out)


class VerifierRun:
    def __init__(self, model: Model, annotations: Annotations, held_out: re.Pattern[str], seed: int) -> None:
        self.model, self.annotations, self.held_out, self.rng = model, annotations, held_out, random.Random(seed)
        self.categories = sorted({name for photo in annotations.values() for name in photo.categories})
        torch.manual_seed(seed)

    def train(self, train: Sequence[Example], val: Sequence[Example], out: Path) -> None:
        scenes = stored_scenes(self.model.eye, [row.image for row in (*train, *val) if row.image])
        for scene in track(scenes.values(), "Seeing photos"):
            scene()
        weights = VerifierWeights(out, self.tables({row.image: scenes[row.image] for row in train if row.image}))
        verifier = self.model.verifier_with(weights)
        statements = self.statements([row for row in train if row.image], scenes, verifier.encoder)
        train_part_scorer(*featurise(statements, scenes, verifier.encoder, self.rng), out / PART_SCORER)

        cases = self.fusion_cases(train, val, scenes, verifier)
        fusion = fit_fusion(cases)
        export_fusion(fusion, cases, out / FUSION)
        true = [case for case in cases if case.row.boxes and case.is_expression] or cases
        threshold = np.quantile(sigmoid(fuse(fusion, collate(true)).present.numpy()), 1 - ANSWERED)
        replace(weights, min_presence=float(threshold)).save()

    def tables(self, scenes: Scenes) -> Tables:
        assert self.model.eye.second
        vocabulary = np.array([self.model.eye.second.embed(text) for text in track(VOCABULARY, "Embedding labels")])
        return Tables(vocabulary.astype(np.float16).astype(np.float32), prototypes_of(scenes, self.rng))

    def statements(self, rows: Sequence[Example], scenes: Scenes, encoder: PartEncoder) -> list[Statement]:
        things = CaptionedThings(rows, self.rng)
        true = [(row, part) for row, part in things.true if not self.held_out.search(part.prompt)]
        kept = commonest(part for _, part in true)
        statements = list(things.statements([(row, part) for row, part in true if part in kept]))
        for photo, row in self._annotated(rows).items():
            suspicion = self._suspicion(photo, scenes, encoder)
            statements += annotated_statements(photo, self.annotations[row.image_id], suspicion, self.rng)
        tell(f"Statements: {len(statements):,}")
        return [each for each in statements if not self.held_out.search(each.part.prompt)]

    def fusion_cases(
        self, train: Sequence[Example], val: Sequence[Example], scenes: Scenes, verifier: Verifier
    ) -> list[FusionCase]:
        rows = [*val, *(each.example() for each in negatives_for(val, train, self.annotations, self.rng))]
        rows += descriptions_of_people([row for row in val if row.caption], self.rng)
        for photo, row in self._annotated(val).items():
            suspicion = self._suspicion(photo, scenes, verifier.encoder)
            rows += categories_in(row, self.annotations[row.image_id], suspicion, self.rng)
            rows += arrangements_in(row, self.annotations[row.image_id], scenes[photo], self.rng)
        rows = list({(row.image, row.text.lower(), row.boxes): row for row in rows}.values())
        rows = [row for row in rows if not self.held_out.search(row.text.lower())]
        model = copy(self.model)
        model.reasoner = replace(model.reasoner, verifier=lambda: verifier)
        outputs = reason_over(model, rows, scenes, revised=False)
        return [fusion_case(rows[index], output, verifier) for index, _, output in outputs if output]

    def _annotated(self, rows: Iterable[Example]) -> dict[Path, Example]:
        return {row.image: row for row in rows if row.image and not row.caption and row.image_id in self.annotations}

    def _suspicion(self, photo: Path, scenes: Scenes, encoder: PartEncoder) -> Suspicion:
        nouns = np.array([encoder.encode(noun_part(name)).things[1] for name in self.categories])
        scene = scenes[photo]()
        return Suspicion(self.categories, scene.boxes, backbone_logits(scene, nouns))


if __name__ == "__main__":
    typer.run(main)
