"""The command `study`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from deixis.cli.options import Images, Threads
from deixis.cli.train import DATA_HELP, Features, Instances, TrainingDevice
from deixis.extras import require

Table = Literal["ablations", "gate", "baselines", "detectors", "lengths", "costs", "all"]


def study(
    table: Annotated[
        Table, Argument(metavar="TABLE", help="ablations, gate, baselines, detectors, lengths, costs or all.")
    ],
    data: Annotated[list[Path], Argument(metavar="DATA...", help=DATA_HELP)],
    val: Annotated[list[Path], Option(metavar="DATA", help="The rows to score on. May be repeated.")],
    out: Annotated[Path, Option(metavar="DIR", help="Keeps the trained networks, which the tables share.")],
    split: Annotated[list[str] | None, Option(metavar="NAME", help="A split of --val. May be repeated.")] = None,
    budget: Annotated[Path | None, Option(metavar="FILE", help="Settings for all, in place of the paper's.")] = None,
    config: Annotated[list[Path] | None, Option(metavar="FILE", help="Add a network of your own, as a row.")] = None,
    only: Annotated[list[str] | None, Option(metavar="ROW", help="Keep this row. May be repeated.")] = None,
    seeds: Annotated[int, Option(metavar="N", min=1)] = 3,
    boxes: Annotated[str, Option(metavar="detected|truth|both|detr", help="The boxes to train on.")] = "detected",
    source: Annotated[list[str] | None, Option(metavar="BOXES", help="What the detectors table compares.")] = None,
    features: Features = None,
    instances: Instances = None,
    images: Images = None,
    threads: Threads = None,
    device: TrainingDevice = "cpu",
) -> None:
    """Rerun a table of the gated graph paper, and print it in Markdown. An interrupted run resumes."""
    require("train", "study")
    from deixis.study.run import Plan, run_study
    from deixis.training.data.training_data import Run

    run = Run(tuple(data), tuple(val), images, instances, boxes=boxes, features=features, splits=tuple(split or ()))
    plan = Plan(budget, config or (), only or (), seeds, source or Plan.sources)
    print(run_study(table, run, plan, out, threads, device))
