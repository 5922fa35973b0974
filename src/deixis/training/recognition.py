"""Trains the recogniser's two scorers on boxes of named objects. The finder takes no part."""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
import torch
import typer
from more_itertools import map_reduce
from torch import Tensor, nn
from torch.nn import functional

from deixis.boxes import iou, share_inside
from deixis.datasets import Example
from deixis.datasets.coco import AnnotatedPhoto, read_instances
from deixis.datasets.sources import read_sources
from deixis.encoders.owlvit.spec import LABELS
from deixis.evaluation.outcomes import Scenes
from deixis.language import parse_each
from deixis.language.parts import with_article
from deixis.language.plurals import singular_of
from deixis.model import Model, load
from deixis.networks.export import export
from deixis.networks.verifier import Ensemble
from deixis.progress import track
from deixis.recognition.features import SECOND_FEATURES
from deixis.recognition.recogniser import Recogniser, suppressed
from deixis.recognition.weights import OBJECT_SCORER, REGION_SCORER, RecogniserWeights
from deixis.training.data.splits import without_photos
from deixis.training.engine.optimisers import fit_in_one_cycle, shuffled_batches
from deixis.training.options import HoldOut, HoldOutPhotos, Instances
from deixis.training.verification.statements import OFTEN_UNSAID
from deixis.verification.features import backbone_logits
from deixis.vision.scene import Scene
from deixis.vision.scene_cache import stored_scenes

CAPTIONED_PHOTOS, CAPTION_NOUNS = 2500, 700  # each noun costs a run of the second encoder's text tower
SUSPECTS, OTHERS = 6, 2  # absent nouns for a photo: those that the backbone likes best, and any
WIDTH, MEMBERS, EPOCHS, BATCH, LEARNING_RATE = 64, 2, 5, 1024, 8e-3


class Question(NamedTuple):
    """Where a noun's objects are in a photo. Boxes are shares of the frame."""

    noun: str
    boxes: np.ndarray
    is_complete: bool = True
    """Captions leave objects out, so there only the regions near a box are known to be right or wrong."""


class Sample(NamedTuple):
    scene: Scene
    question: Question
    regions: np.ndarray
    features: np.ndarray


def main(
    data: list[Path],
    instances: Instances,
    out: Annotated[Path, typer.Option()],
    hold_out: HoldOut = "$^",
    hold_out_photos: HoldOutPhotos = 0,
    seed: int = 0,
) -> None:
    """Train the recogniser."""
    model, rng = load(quality="standard"), random.Random(seed)
    torch.manual_seed(seed)
    rows = [row for row in without_photos(read_sources(data, "train"), hold_out_photos) if row.image]
    labels = np.concatenate(model.text_tower.embed([[with_article(label)] for label in LABELS]))
    weights = RecogniserWeights(out, labels.astype(np.float16).astype(np.float32))
    questions = questions_in(rows, read_instances(instances), rng)
    scenes = stored_scenes(model.eye, questions)
    train_scorers(list(samples_of(questions, scenes, model, weights, re.compile(hold_out), rng)), out)
    weights.save()


def questions_in(
    rows: Sequence[Example], annotations: Mapping[str, AnnotatedPhoto], rng: random.Random
) -> dict[Path, list[Question]]:
    """Each photo's nouns, the absent ones too."""
    categories = sorted({name for photo in annotations.values() for name in photo.categories})
    questions = {}
    for photo, image_id in {row.image: row.image_id for row in rows if row.image and not row.caption}.items():
        if known := annotations.get(image_id):
            boxes, names = known.boxes / np.tile(known.size, 2), np.array(known.categories)
            questions[photo] = [Question(singular_of(name), boxes[names == name]) for name in categories]
    captioned = map_reduce((row for row in rows if row.caption), lambda row: row.image)
    photos = rng.sample(list(captioned), min(len(captioned), CAPTIONED_PHOTOS))
    return questions | dict(_of_captions([captioned[photo] for photo in photos], rng))


def _of_captions(photos: Sequence[Sequence[Example]], rng: random.Random) -> Iterator[tuple[Path, list[Question]]]:
    expressions = parse_each(row.text for rows in photos for row in rows)
    nouns = {text: singular_of(each.noun(each.subject)) for text, each in expressions.items()}
    counts = Counter((nouns.get(row.text), row.category) for rows in photos for row in rows if row.category != "people")
    common = {noun: category for (noun, category), _ in counts.most_common(CAPTION_NOUNS)[::-1] if noun}
    telling = sorted(noun for noun, category in common.items() if category not in OFTEN_UNSAID)
    for rows in photos:
        boxes, grouped = defaultdict[str, set](set), set[str]()
        for row in (row for row in rows if nouns.get(row.text) in common):
            assert row.size, "checked rows know their frame"
            boxes[nouns[row.text]].update(tuple(np.divide(box, np.tile(row.size, 2))) for box in row.boxes)
            if expressions[row.text].plural and len(row.boxes) == 1:  # one box around several
                grouped.add(nouns[row.text])
        said = " ".join({str(row.caption).lower() for row in rows})
        absent = [noun for noun in rng.sample(telling, min(len(telling), 30)) if noun.split()[-1][:4] not in said]
        present = [Question(noun, np.array(sorted(own)), False) for noun, own in boxes.items() if own]
        assert rows[0].image
        yield (
            rows[0].image,
            [each for each in present if each.noun not in grouped]
            + [Question(noun, np.zeros((0, 4))) for noun in absent[:OTHERS]],
        )


def samples_of(
    questions: Mapping[Path, Sequence[Question]],
    scenes: Scenes,
    model: Model,
    weights: RecogniserWeights,
    held_out: re.Pattern[str],
    rng: random.Random,
) -> Iterator[Sample]:
    recogniser = Recogniser(weights, model.text_tower)
    for photo, own in track(questions.items(), "Scoring nouns"):
        scene, own = scenes[photo](), [each for each in own if not held_out.search(each.noun)]
        absent = [each for each in own if not len(each.boxes)]
        if len(absent) > SUSPECTS + OTHERS and len(scene):
            nouns = np.array([recogniser.encoded(each.noun, None).embedding for each in absent])
            absent = [absent[index] for index in np.argsort(-backbone_logits(scene, nouns).max(axis=0))]
            absent = absent[:SUSPECTS] + rng.sample(absent[SUSPECTS : 5 * SUSPECTS], OTHERS)
        present = [each for each in own if len(each.boxes)]
        scenes_shown = [scene, _as_given(scene, present)] if all(each.is_complete for each in own) else [scene]
        for shown, question in product(filter(len, scenes_shown), present + absent):
            yield Sample(shown, question, *recogniser.features(shown, question.noun, model.verifier))


def _as_given(scene: Scene, questions: Sequence[Question]) -> Scene:
    """As if the caller had brought the true boxes. Each takes the features of the region that matches it."""
    boxes = np.vstack([np.zeros((0, 4)), *(each.boxes for each in questions)])
    overlap = iou(boxes, scene.boxes)
    is_reached = overlap.max(axis=1, initial=0) > 0.3
    nearest = [np.argmax(row**12 * np.exp(2 * scene.regions.label_logit)) for row in overlap[is_reached]]
    regions = scene.regions.where(np.array(nearest, int))
    regions = replace(regions, xyxy=boxes[is_reached] * scene.frame, objectness=np.maximum(regions.objectness, 0))
    return replace(scene, regions=regions, given_boxes=True)


def train_scorers(samples: Sequence[Sample], out: Path) -> None:
    """The second scorer learns from what suppression leaves of the first one's scores."""
    rows = []
    for scene, question, regions, features in samples:
        overlap = iou(scene.boxes[regions], question.boxes).max(axis=1, initial=0)
        targets = np.column_stack([overlap > 0.5, ((overlap - 0.45) / 0.5).clip(0, 1)])
        known = _is_known(scene.boxes[regions], question)
        rows += [(features[known], targets[known]), (_without_second(features)[known], targets[known])]
    region_scorer = _trained(rows, out / REGION_SCORER)

    rows = []
    for scene, question, regions, with_second in track(samples, "Suppressing"):
        for features in (with_second, _without_second(with_second)):
            logits = region_scorer(torch.tensor(features)).numpy()
            kept, boxes, rivalry = suppressed(scene, regions, features, *logits.T)
            known = _is_known(boxes, question)
            rows.append((np.hstack([features[kept], rivalry])[known], _are_first(boxes, question.boxes)[known, None]))
    _trained(rows, out / OBJECT_SCORER)


def _without_second(features: np.ndarray) -> np.ndarray:
    return np.pad(features[:, :-SECOND_FEATURES], ((0, 0), (0, SECOND_FEATURES)))


def _is_known(boxes: np.ndarray, question: Question) -> np.ndarray:
    nested = np.maximum(share_inside(boxes, question.boxes), share_inside(question.boxes, boxes).T)
    return (nested.max(axis=1, initial=0) > 0.6) | question.is_complete


def _are_first(boxes: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Whether each box, best first, is the first to find an object, as COCO's evaluation matches them."""
    overlap, are_first = iou(boxes, truth), np.zeros(len(boxes))
    for index in np.flatnonzero(overlap.max(axis=1, initial=0) > 0.5):
        if overlap[index].max() > 0.5:
            are_first[index], overlap[:, overlap[index].argmax()] = 1, 0
    return are_first


def _trained(rows: Iterable[tuple[np.ndarray, np.ndarray]], out: Path) -> Ensemble:
    features, targets = (
        torch.tensor(np.concatenate(column), dtype=torch.float32) for column in zip(*rows, strict=True)
    )
    ensemble = Ensemble([_member(features, targets) for _ in range(MEMBERS)]).requires_grad_(False)
    export(ensemble, {"features": features[:2]}, {"features": "k"}, ["logits"], out)
    return ensemble


def _member(features: Tensor, targets: Tensor) -> nn.Module:
    layers = nn.Linear(features.shape[1], WIDTH), nn.GELU(), nn.Linear(WIDTH, WIDTH), nn.GELU()
    network = nn.Sequential(*layers, nn.Linear(WIDTH, targets.shape[1]))

    def loss(batch: Tensor) -> Tensor:
        return functional.binary_cross_entropy_with_logits(network(features[batch]), targets[batch])

    fit_in_one_cycle(network, loss, shuffled_batches(len(targets), BATCH, EPOCHS), LEARNING_RATE, decay=0.1)
    return network


if __name__ == "__main__":
    typer.run(main)
