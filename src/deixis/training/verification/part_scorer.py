"""The first stage: the part scorer learns from statements about the train photos. The finder takes no part."""

import random
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from deixis.boxes import iou
from deixis.encoders.siglip2.spec import REGION_VECTOR
from deixis.evaluation.outcomes import Scenes
from deixis.language.parts import PartKind
from deixis.networks.export import export
from deixis.networks.verifier import Ensemble, PartScorer
from deixis.progress import track
from deixis.training.engine.optimisers import fit_in_one_cycle, shuffled_batches
from deixis.training.verification.statements import Statement
from deixis.verification.features import SceneScores, backbone_logits, part_features
from deixis.verification.part_encoder import EncodedPart, PartEncoder
from deixis.vision.scene import Scene

PROTOTYPES, PROTOTYPE_PHOTOS, REGIONS_A_PHOTO = 384, 700, 48
MEMBERS = 4  # one alone differs from seed to seed by several points of rejection
EPOCHS, BATCH, LEARNING_RATE, WEIGHT_DECAY = 8, 256, 6e-3, 0.1


def prototypes_of(scenes: Scenes, rng: random.Random) -> np.ndarray:
    """Spherical k-means, over the best regions of some photos."""
    photos = rng.sample(list(scenes), min(len(scenes), PROTOTYPE_PHOTOS))
    vectors = torch.tensor(np.vstack([scenes[photo]().regions[REGION_VECTOR][:REGIONS_A_PHOTO] for photo in photos]))
    vectors = vectors.float()
    centres = vectors[rng.sample(range(len(vectors)), min(len(vectors), PROTOTYPES))]
    for _ in range(6):
        centres = functional.normalize(centres.index_add(0, (vectors @ centres.T).argmax(1), vectors))
    return centres.half().float().numpy()


def featurise(
    statements: Iterable[Statement], scenes: Scenes, encoder: PartEncoder, rng: random.Random
) -> tuple[list[Statement], dict[str, torch.Tensor]]:
    """The statements whose box some region reaches, and the scorer's inputs for them."""
    by_photo, kept, rows = defaultdict(list), [], []
    for statement in statements:
        by_photo[statement.photo].append(statement)
    for photo, own in track(by_photo.items(), "Scoring statements"):
        scores = SceneScores(scene := scenes[photo](), encoder.tables.vocabulary)
        for statement in own if len(scene) else ():
            encoded = encoder.encode(statement.part)
            if (region := _region_of(statement, scene, encoded, rng)) is not None:
                kept.append(statement)
                rows.append(part_features(scores, encoded, np.array([region])))
    return kept, {name: torch.tensor(np.concatenate([row[name] for row in rows])) for name in rows[0]}


def _region_of(statement: Statement, scene: Scene, encoded: EncodedPart, rng: random.Random) -> int | None:
    """True and false statements choose alike, or being the backbone's favourite would give the false ones away."""
    logits = backbone_logits(scene, encoded.things[1:])[:, 0]
    box = scene.boxes[logits.argmax()] if statement.box is None else statement.box
    overlap = iou(box[None], scene.boxes)[0]
    if overlap.max() < 0.5:
        return None
    if statement.part.kind == PartKind.NOUN and rng.random() < 0.6:
        return int(np.where(overlap >= 0.5, logits, -np.inf).argmax())
    return int(rng.choice(np.flatnonzero(overlap >= min(overlap.max(), 0.65))))


def train_part_scorer(statements: Sequence[Statement], inputs: Mapping[str, torch.Tensor], out: Path) -> Ensemble:
    """Within each kind of part, the true and the false statements weigh the same."""
    truth, kinds = (
        torch.tensor([each.is_true for each in statements]),
        np.array([each.part.kind for each in statements]),
    )
    weights = torch.ones(len(truth))
    for kind in map(torch.tensor, np.unique(kinds)[:, None] == kinds):
        for side in (kind & truth, kind & ~truth):
            weights[side] = kind.sum() / side.sum() / 2

    ensemble = Ensemble([_trained(inputs, truth.float(), weights) for _ in range(MEMBERS)])
    export(ensemble, {name: values[:2] for name, values in inputs.items()}, dict.fromkeys(inputs, "k"), ["logits"], out)
    return ensemble


def _trained(inputs: Mapping[str, torch.Tensor], truth: torch.Tensor, weights: torch.Tensor) -> PartScorer:
    scorer = PartScorer(*(values.shape[-1] for values in inputs.values()))

    def loss(batch: torch.Tensor) -> torch.Tensor:
        logits = scorer(*(values[batch] for values in inputs.values()))
        return functional.binary_cross_entropy_with_logits(logits, truth[batch], weights[batch])

    fit_in_one_cycle(scorer, loss, shuffled_batches(len(truth), BATCH, EPOCHS), LEARNING_RATE, WEIGHT_DECAY)
    return scorer
