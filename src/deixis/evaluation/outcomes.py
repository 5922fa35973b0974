"""Runs a model on labelled rows, through the path that users run."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from deixis.boxes import enclosing, iou
from deixis.datasets import Example
from deixis.errors import DeixisError
from deixis.evaluation.box_settings import Instances, scenes_for
from deixis.grounding.decision import decide
from deixis.grounding.inference import FinderOutput
from deixis.language import Expression, parse
from deixis.model import Model
from deixis.progress import track
from deixis.results import Match
from deixis.vision.box_sources import BoxSource
from deixis.vision.scene import Scene

Scenes = Mapping[Path, Callable[[], Scene]]

# The benchmarks that score a ranking, and how many of its boxes. None is all.
DEPTHS: dict[str | None, int | None] = {"flickr30k": 10, "merged-flickr30k": 10, "grefcoco": None}


@dataclass(frozen=True)
class Outcome:
    """A row whose text was refused, or whose scene is empty, has no expression and no match, and counts as wrong."""

    example: Example
    truth: np.ndarray
    """The row's boxes (n, 4), in pixels of the photo."""
    expression: Expression | None = None
    chosen: Match | None = None
    """The one box, with `min_confidence=0`."""
    matches: tuple[Match, ...] = ()
    """All that fit, at the default threshold."""
    presence: float = 0.0
    best_iou: float = 0.0
    """Of any region of the scene, before the box regression: what the source of boxes allows."""
    ranked: tuple[Match, ...] = ()
    """Separate objects, best first, whatever their confidence. Only for the benchmarks in `DEPTHS`."""

    @property
    def has_one_answer(self) -> bool:
        return len(self.truth) == 1 or (self.example.merged and len(self.truth) > 0)

    @property
    def iou(self) -> float:
        if self.chosen is None or not len(self.truth):
            return 0.0
        return float(iou(np.array([self.chosen.xyxy]), enclosing(self.truth)[None])[0, 0])

    @property
    def is_right(self) -> bool:
        return self.iou > 0.5

    def to_dict(self) -> dict[str, Any]:
        return {
            "id": self.example.id,
            "image": str(self.example.image),
            "text": self.example.text,
            "chosen": self.chosen and asdict(self.chosen),
            "matches": [asdict(match) for match in self.matches],
            "iou": self.iou,
            "dataset": self.example.dataset,
            "split": self.example.split,
            "image_id": self.example.image_id,
            "truth": self.truth.tolist(),
            "best_iou": self.best_iou,
            "presence": self.presence,
            "ranked": [asdict(match) for match in self.ranked],
        }


def truth_in(scene: Scene, example: Example) -> np.ndarray:
    scale = scene.frame / np.tile(example.size, 2) if example.size else 1
    return np.array(example.boxes, np.float64).reshape(-1, 4) * scale


def reason_over(
    model: Model, examples: Sequence[Example], scenes: Scenes | None = None, *, revised: bool = True
) -> Iterator[tuple[int, Scene, FinderOutput | None]]:
    """For each row, photo by photo: its index, its scene and the outputs. Unless `revised`, the finder's own."""
    reason = model.reason_across if revised else model.reasoner.choose
    by_photo = defaultdict(list)
    for index, example in enumerate(examples):
        if example.image is None:
            raise DeixisError(f"{example.id}: this row has no photo; evaluate on rows that have one.")
        by_photo[example.image].append(index)
    scenes = scenes_for(model.eye, examples) if scenes is None else scenes
    for photo, indices in track(by_photo.items(), "Answering"):
        scene, expressions = scenes[photo](), {}
        for index in indices if len(scene) else ():
            with suppress(DeixisError):
                expressions[index] = parse(examples[index].text)
        outputs = dict(zip(expressions, next(reason([scene], list(expressions.values())))[1], strict=True))
        yield from ((index, scene, outputs.get(index)) for index in indices)


def outcome_of(example: Example, scene: Scene, output: FinderOutput | None) -> Outcome:
    truth = truth_in(scene, example)
    best_iou = float(iou(enclosing(truth)[None], scene.xyxy).max(initial=0)) if len(truth) else 0.0
    if output is None:
        return Outcome(example, truth, best_iou=best_iou)
    one, every = decide(output, 1, 0), decide(output, None, None)
    ranked = decide(output, DEPTHS[example.benchmark], 0).matches if example.benchmark in DEPTHS else ()
    return Outcome(example, truth, one.trace.expression, one.best, every.matches, one.trace.presence, best_iou, ranked)


def run_examples(
    model: Model,
    examples: Sequence[Example],
    *,
    boxes: str | BoxSource = "detected",
    instances: Instances | None = None,
    scenes: Scenes | None = None,
) -> list[Outcome]:
    """An outcome for each row, in order.

    Args:
        boxes: "detected", "truth", "both", "detr", or a source of your own.
        instances: Every annotated object by image id, for "truth" and "both".
        scenes: In place of those two, scenes from `scenes_for`, which several models can share.
    """
    scenes = scenes_for(model.eye, examples, boxes, instances) if scenes is None else scenes
    outcomes = {
        index: outcome_of(examples[index], scene, output)
        for index, scene, output in reason_over(model, examples, scenes)
    }
    return [outcomes[index] for index in range(len(examples))]
