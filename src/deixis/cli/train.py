"""The command `train`, whose options for labelled data `evaluate` and `study` share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from deixis.cli.options import Images, Threads
from deixis.errors import DeixisError
from deixis.extras import require

DATA_HELP = "JSON Lines, CSV, a COCO export or phrase file, or a benchmark's folder."

Classes = Annotated[Path | None, Option(metavar="FILE", help="Texts for the classes of a COCO export or label's CSV.")]
Boxes = Annotated[
    str, Option(metavar="detected|truth|both|detr", help="The boxes to choose among. Your own: module:name.")
]
Features = Annotated[Path | None, Option(metavar="DIR", help="Precomputed region features, with their boxes.")]
Instances = Annotated[Path | None, Option(metavar="FILE", help="COCO boxes of every object, for --boxes and training.")]
TrainingDevice = Annotated[str, Option(metavar="cpu|cuda", help="Where to train.")]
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
        list[Path] | None, Option(metavar="DATA", help="Rows to score and calibrate the result. May be repeated.")
    ] = None,
    instances: Instances = None,
    boxes: Boxes = "detected",
    features: Features = None,
    config: Annotated[
        Path | None, Option(metavar="FILE|NAME", help="Settings in TOML, or a name: paper or shipped.")
    ] = None,
    seed: Annotated[int | None, Option(metavar="N", min=0, max=2**31)] = None,
    images: Images = None,
    classes: Classes = None,
    threads: Threads = None,
    device: TrainingDevice = "cpu",
) -> None:
    """Train a finder on descriptions with boxes, or the paraphrase model on captions."""
    require("train", "train")
    if task == "paraphrases":
        refuse_options(task, {"--from": start, "--val": val, "--instances": instances, "second DATA": data[1:]})
        refuse_options(task, {"--classes": classes, "--device": device != "cpu"})
        refuse_options(task, {"--boxes": boxes != "detected", "--features": features})
        if not finder:
            raise DeixisError("--task paraphrases: needs --finder; give a finder trained with hold_out_photos set.")
        from deixis.training.paraphrase.run import train_paraphrases

        train_paraphrases(data[0], finder, out, images, config, seed, threads)
    else:
        refuse_options(task, {"--finder": finder})
        from deixis.cli.score_tables import print_summaries
        from deixis.training.data.training_data import Run
        from deixis.training.run import train_finder

        run = Run(tuple(data), tuple(val or ()), images, instances, start, classes, boxes, features)
        summaries = train_finder(run, out, config, seed, threads, device)
        if summaries is None:  # another process of this run reports
            return
        if summaries:
            print_summaries(summaries)
    print(out)


def refuse_options(task: str, options: dict[str, object]) -> None:
    for name, value in options.items():
        if value:
            raise DeixisError(f"--task {task}: takes no {name}; leave it out, or choose the other task.")
