"""One evaluation of a finder, from a dataset's files to scores, predictions and a report."""

from collections.abc import Callable, Container, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from deixis.datasets import Example, read_examples
from deixis.datasets.features import features_setting
from deixis.datasets.instances import ground_truth
from deixis.datasets.refer import Refer
from deixis.errors import DeixisError
from deixis.evaluation.box_settings import NEED_INSTANCES, box_source, scenes_for
from deixis.evaluation.outcomes import run_examples
from deixis.evaluation.precomputed import checked_feature_width, scenes_with_features
from deixis.evaluation.predictions import are_predictions, configuration_of, write_predictions
from deixis.evaluation.report import PAGE, is_report, report_page
from deixis.evaluation.rules import BenchmarkScores, score_by_rules
from deixis.evaluation.scores import calibration_error
from deixis.model import Model
from deixis.progress import tell
from deixis.storage import Guard, among, fingerprint, real_path
from deixis.vision.scene_cache import StoredScene

RESULTS = (".jsonl", ".html", ".svg")  # no file of a benchmark's or a model's folder ends so

ShowScores = Callable[[BenchmarkScores, float | None, dict[str, object]], None]
"""Takes the scores, the calibration error and the configuration."""
MOST_NAMED = 5


@dataclass(frozen=True)
class EvaluationData:
    path: Path
    split: str | None
    images: Path | None
    classes: Path | None
    raw_text: bool
    boxes: str
    instances: Path | None
    features: Path | None


@dataclass(frozen=True)
class Outputs:
    predictions: Path | None
    report: Path | None
    overwrite: bool
    inputs: tuple[Path | None, ...]
    """What the command reads besides the data."""

    def guard(self, sources: Iterable[Path | None], photos: Iterable[Path | None] = ()) -> Guard:
        given = list(filter(None, [*sources, *self.inputs]))
        places = [real_path(refs.folder if (refs := Refer.at(each)) else each) for each in given]

        def is_data(path: Path) -> bool:
            real = real_path(path)
            return among(given)(path) or (real.suffix not in RESULTS and any(map(real.is_relative_to, places)))

        return Guard(self.overwrite, {"one of the data's photos": among(set(photos)), "the data itself": is_data})


def evaluate_finder(
    load: Callable[[], Model], data: EvaluationData, out: Outputs, show: ShowScores, threads: int | None
) -> None:
    """Bad input is refused before `load`, and `show` comes before the files, so a full disk loses no score."""
    boxes, features = data.boxes, data.features
    if data.instances and boxes not in NEED_INSTANCES:
        raise DeixisError(f"--boxes {boxes}: takes no --instances; leave it out, or choose --boxes truth or both.")
    if features and boxes != "detected":
        raise DeixisError("--features: bring their own boxes; leave out --boxes.")
    examples = read_examples(
        data.path, split=data.split, images=data.images, classes=data.classes, check=True, raw_text=data.raw_text
    )
    guard = out.guard([data.path, data.instances, data.classes, features], (each.image for each in examples))
    if out.predictions:
        guard.check(out.predictions, are_predictions)
    if out.report:
        guard.check(out.report / PAGE, is_report)
    known = ground_truth([data.path], examples, data.instances) if boxes in NEED_INSTANCES else None
    source = box_source(boxes, examples, known, threads)

    model = load()
    checked_feature_width(features, model.weights)
    if features:
        setting, scenes = features_setting(features), scenes_with_features(model.eye, examples, features)
    else:
        setting, scenes = source.name if source else boxes, scenes_for(model.eye, examples, source or boxes)
    outcomes = run_examples(model, examples, scenes=scenes)
    report_overlap(examples, model.weights.trained_photos(), scenes)

    scores, configuration = score_by_rules(outcomes, setting), configuration_of(model, setting)
    configuration.update(data=str(data.path), scheme=examples[0].scheme, split=data.split, raw_text=data.raw_text)
    show(scores, calibration_error(outcomes), configuration)
    if out.predictions:
        write_predictions(outcomes, configuration, out.predictions, guard)
    if out.report:
        guard.write(out.report / PAGE, [report_page(outcomes, scores, setting).encode()], is_report)
        tell(f"wrote {out.report / PAGE}")


def report_overlap(
    examples: Iterable[Example], trained_photos: Container[str], scenes: Mapping[Path, StoredScene] | None = None
) -> None:
    """Training photos flatter a score. Files are compared by their bytes, whose hash `scenes` know already."""
    photos = dict.fromkeys(each.image for each in examples if each.image)
    contents = {photo: scenes[photo].content if scenes and photo in scenes else fingerprint(photo) for photo in photos}
    shared = [str(photo) for photo, content in contents.items() if content in trained_photos]
    if shared:
        tell(
            f"{len(shared):,} of the {len(photos):,} photos scored are also training photos, so the scores are too "
            f"high: {', '.join(shared[:MOST_NAMED])}{', ...' if shared[MOST_NAMED:] else ''}"
        )
