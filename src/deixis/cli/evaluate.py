"""The command `evaluate`."""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import deixis
from deixis.cli.options import AsJson, Device, Images, ModelFolder, Overwrite, Quality, Threads
from deixis.cli.train import DATA_HELP, Boxes, Classes, Features, Instances, Task, refuse_options
from deixis.extras import require


def evaluate(
    data: Annotated[Path, Argument(metavar="DATA", help=DATA_HELP)],
    task: Task = "finding",
    split: Annotated[str | None, Option(metavar="NAME", help="Only this split, such as val or unc/testA.")] = None,
    boxes: Boxes = "detected",
    features: Features = None,
    instances: Instances = None,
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
    quality: Quality = None,
    threads: Threads = None,
    device: Device = "cpu",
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
