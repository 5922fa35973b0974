"""The command `evaluate`."""

from functools import partial
from pathlib import Path

from click import argument, command, option

import deixis
from deixis.cli import options
from deixis.cli.options import DATA_HELP, READABLE
from deixis.cli.train import refuse_options
from deixis.extras import require


@command
@argument("data", type=READABLE, help=DATA_HELP)
@options.task
@option("--split", metavar="NAME", help="Only this split, such as val or unc/testA.")
@options.boxes
@options.features
@options.instances
@option("--raw-text", is_flag=True, help="RefCOCO's sentences as typed, with punctuation.")
@options.images
@options.classes
@option("--predictions", metavar="OUT", type=READABLE, help="Write every answer, as JSON Lines.")
@option("--report", metavar="DIR", type=READABLE, help="Write a page of breakdowns and failures.")
@options.overwrite
@options.as_json
@options.model
@option(
    "--config", metavar="FILE", type=READABLE, help="The model's training settings, if they name a head of your own."
)
@options.quality
@options.threads
@options.device
def evaluate(
    data: Path,
    task: str,
    split: str | None,
    boxes: str,
    features: Path | None,
    instances: Path | None,
    raw_text: bool,
    images: Path | None,
    classes: Path | None,
    predictions: Path | None,
    report: Path | None,
    overwrite: bool,
    as_json: bool,
    model: Path | None,
    config: Path | None,
    quality: options.Quality | None,
    threads: int | None,
    device: str,
) -> None:
    """Score a model. A box is right above IoU 0.5, and a benchmark gets its own rule as well."""
    from deixis.cli.outputs import printing_beside
    from deixis.cli.score_tables import print_evaluation, print_pair_scores
    from deixis.evaluation.paraphrase.run import evaluate_paraphrases
    from deixis.evaluation.run import EvaluationData, Outputs, evaluate_finder

    load = partial(deixis.load, model, quality=quality, threads=threads, device=device)
    outputs = Outputs(predictions, report, overwrite, inputs=(model, config))
    if task == "paraphrases":
        refuse_options(task, {"--predictions": predictions, "--classes": classes, "--raw-text": raw_text})
        refuse_options(task, {"--boxes": boxes != "detected", "--instances": instances})
        refuse_options(task, {"--features": features, "--config": config})
        evaluate_paraphrases(load, data, split, images, outputs, partial(print_pair_scores, as_json=as_json))
        return
    if config:
        require("train", "--config")
        from deixis.training.settings import read_settings

        read_settings(config)  # imports the head that it names
    rows = EvaluationData(data, split, images, classes, raw_text, boxes, instances, features)
    with printing_beside(predictions):
        evaluate_finder(load, rows, outputs, partial(print_evaluation, as_json=as_json), threads)
