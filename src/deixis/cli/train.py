"""The command `train`."""

from pathlib import Path

from click import IntRange, argument, command, option

from deixis.cli import options
from deixis.cli.options import DATA_HELP, READABLE
from deixis.errors import DeixisError
from deixis.extras import require


@command
@argument("data", type=READABLE, nargs=-1, required=True, help=DATA_HELP)
@option(
    "--out", metavar="DIR", type=READABLE, required=True, help="A new folder, or an interrupted run's, to resume it."
)
@options.task
@option("--finder", metavar="DIR", type=READABLE, help="For paraphrases: a finder that held out some of the photos.")
@option("--from", "start", metavar="default|DIR", help="Start from these weights.")
@option(
    "--val",
    metavar="DATA",
    type=READABLE,
    multiple=True,
    help="Rows to score and calibrate the result. May be repeated.",
)
@options.instances
@options.boxes
@options.features
@option("--config", metavar="FILE|NAME", type=READABLE, help="Settings in TOML, or a name: paper or shipped.")
@option("--seed", metavar="N", type=IntRange(0, 2**31))
@options.images
@options.classes
@options.threads
@options.training_device
def train(
    data: tuple[Path, ...],
    out: Path,
    task: str,
    finder: Path | None,
    start: str | None,
    val: tuple[Path, ...],
    instances: Path | None,
    boxes: str,
    features: Path | None,
    config: Path | None,
    seed: int | None,
    images: Path | None,
    classes: Path | None,
    threads: int | None,
    device: str,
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

        run = Run(data, val, images, instances, start, classes, boxes, features)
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
