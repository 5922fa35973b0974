"""The commands `train` and `evaluate`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

import deixis
from deixis.cli.options import AsJson, Device, Images, ModelFolder, Overwrite, Quality, Threads
from deixis.cli.streams import printing_beside
from deixis.errors import DeixisError
from deixis.extras import require

DATA_HELP = "JSON Lines, CSV, a COCO export or phrase file, or a benchmark's folder."

Classes = Annotated[Path | None, Option(metavar="FILE", help="The texts for a COCO export's categories: a class file.")]

Boxes = Annotated[
    str, Option(metavar="detected|truth|both|detr", help="The boxes to choose among. Your own: module:name.")
]
Features = Annotated[Path | None, Option(metavar="DIR", help="Precomputed region features, with their boxes.")]
Task = Annotated[Literal["finding", "paraphrases"], Option(help="Paraphrases need Flickr30k Entities.")]


def train(
    data: Annotated[list[Path], Argument(metavar="DATA...", help=DATA_HELP)],
    out: Annotated[Path, Option(metavar="DIR", help="A new folder, or an interrupted run's, to resume it.")],
    task: Task = "finding",
    finder: Annotated[
        Path | None, Option(metavar="DIR", help="For paraphrases: a finder that held out some of the photos.")
    ] = None,
    start: Annotated[str | None, Option("--from", metavar="default|DIR", help="Start from these weights.")] = None,
    val: Annotated[
        list[Path] | None, Option(metavar="DATA", help="Rows to judge and calibrate the result. May be repeated.")
    ] = None,
    instances: Annotated[
        Path | None, Option(metavar="FILE", help="COCO boxes of every object, for generated cases and --boxes.")
    ] = None,
    boxes: Boxes = "detected",
    features: Features = None,
    config: Annotated[
        Path | None, Option(metavar="FILE|NAME", help="Settings in TOML, or a name: paper or shipped.")
    ] = None,
    seed: Annotated[int | None, Option(metavar="N", min=0, max=2**31)] = None,
    images: Images = None,
    classes: Classes = None,
    threads: Threads = None,
    device: Annotated[str, Option(metavar="cpu|cuda", help="Where to train.")] = "cpu",
) -> None:
    """Train a finder on descriptions with boxes, or the paraphrase model on captions."""
    require("train", "train")
    if task == "paraphrases":
        _refuse_options(task, {"--from": start, "--val": val, "--instances": instances, "second DATA": data[1:]})
        _refuse_options(task, {"--classes": classes, "--device": device != "cpu"})
        _refuse_options(task, {"--boxes": boxes != "detected", "--features": features})
        if not finder:
            raise DeixisError("--task paraphrases: needs --finder; give a finder trained with hold_out_photos set.")
        from deixis.training.paraphrase.run import train_paraphrases

        train_paraphrases(data[0], finder, out, images, config, seed, threads)
    else:
        _refuse_options(task, {"--finder": finder})
        from deixis.cli.finder_scores import print_summaries
        from deixis.training.data.training_data import Run
        from deixis.training.run import train_finder

        run = Run(tuple(data), tuple(val or ()), images, instances, start, classes, boxes, features)
        summaries = train_finder(run, out, config, seed, threads, device)
        if summaries is None:  # another process of this run reports
            return
        if summaries:
            print_summaries(summaries)
    print(out)


def evaluate(
    data: Annotated[Path, Argument(metavar="DATA", help=DATA_HELP)],
    task: Task = "finding",
    split: Annotated[str | None, Option(metavar="NAME", help="Only this split, such as val or unc/testA.")] = None,
    boxes: Boxes = "detected",
    features: Features = None,
    instances: Annotated[
        Path | None, Option(metavar="FILE", help="COCO boxes of every object, for --boxes truth or both.")
    ] = None,
    raw_text: Annotated[bool, Option("--raw-text", help="RefCOCO's sentences as typed, with punctuation.")] = False,
    images: Images = None,
    classes: Classes = None,
    predictions: Annotated[Path | None, Option(metavar="OUT", help="Write every answer, as JSON Lines.")] = None,
    report: Annotated[Path | None, Option(metavar="DIR", help="Write a page of breakdowns and failures.")] = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
    model: ModelFolder = None,
    config: Annotated[
        Path | None, Option(metavar="FILE", help="The model's training settings, if they name a head of your own.")
    ] = None,
    quality: Quality = "fast",
    threads: Threads = None,
    device: Device = "cpu",
) -> None:
    """Score a model. A box is right above IoU 0.5, and a benchmark gets its own rule as well."""
    from deixis.evaluation.predictions import are_predictions, configuration_of, evaluation_guard, write_predictions

    if task == "paraphrases":
        _refuse_options(task, {"--predictions": predictions, "--classes": classes, "--raw-text": raw_text})
        _refuse_options(task, {"--boxes": boxes != "detected", "--instances": instances})
        _refuse_options(task, {"--features": features, "--config": config})
        from deixis.cli.paraphrase_scores import check_plot, print_scores, write_plot
        from deixis.evaluation.paraphrase.run import evaluate_split

        guard = evaluation_guard(overwrite, [data, images, model])
        if report:
            check_plot(report, guard)
        loaded = deixis.load(model, quality=quality, threads=threads, device=device)
        evaluations = evaluate_split(loaded, data, split, images)
        print_scores(evaluations, as_json)
        if report:
            write_plot(evaluations, report, guard)
        return

    from deixis.cli.finder_scores import print_evaluation
    from deixis.datasets import read_examples
    from deixis.datasets.features import features_setting
    from deixis.datasets.instances import ground_truth
    from deixis.evaluation.box_settings import NEED_INSTANCES, box_source, scenes_for
    from deixis.evaluation.outcomes import run_examples
    from deixis.evaluation.overlap import report_overlap
    from deixis.evaluation.precomputed import feature_width, scenes_with_features
    from deixis.evaluation.report import check_report, write_report
    from deixis.evaluation.rules import score_by_rules
    from deixis.evaluation.scores import calibration_error
    from deixis.progress import tell

    if instances and boxes not in NEED_INSTANCES:
        raise DeixisError(f"--boxes {boxes}: takes no --instances; leave it out, or choose --boxes truth or both.")
    if features and boxes != "detected":
        raise DeixisError("--features: bring their own boxes; leave out --boxes.")
    if config:
        require("train", "--config")
        from deixis.training.settings import read_settings

        read_settings(config)  # imports the head that it names
    examples = read_examples(data, split=split, images=images, classes=classes, check=True, raw_text=raw_text)
    sources = [data, instances, classes, features, config, model]
    guard = evaluation_guard(overwrite, sources, (each.image for each in examples))
    if predictions:
        guard.check(predictions, are_predictions)
    if report:
        check_report(report, guard)
    known = ground_truth([data], examples, instances) if boxes in NEED_INSTANCES else None
    source = box_source(boxes, examples, known, threads)
    loaded = deixis.load(model, quality=quality, threads=threads, device=device)
    width = loaded.weights.network.features
    if width != (feature_width(features) if features else 0):
        wanted = f"give --features of width {width}" if width else "leave out --features"
        raise DeixisError(f"{model or 'the shipped model'}: was trained on other features; {wanted}.")
    if features:
        setting, scenes = features_setting(features), scenes_with_features(loaded.eye, examples, features)
    else:
        setting, scenes = source.name if source else boxes, scenes_for(loaded.eye, examples, source or boxes)
    outcomes = run_examples(loaded, examples, scenes=scenes)
    report_overlap(examples, loaded.weights.trained_photos(), scenes)

    configuration = configuration_of(loaded, setting)
    configuration |= {"data": str(data), "scheme": examples[0].scheme, "split": split, "raw_text": raw_text}
    with printing_beside(predictions):
        print_evaluation(score_by_rules(outcomes, setting), calibration_error(outcomes), configuration, as_json)
    if predictions:
        write_predictions(outcomes, configuration, predictions, guard)
    if report:
        tell(f"wrote {write_report(outcomes, report, setting, guard)}")


def _refuse_options(task: str, options: dict[str, object]) -> None:
    for name, value in options.items():
        if value:
            raise DeixisError(f"--task {task}: takes no {name}; leave it out, or choose the other task.")
