"""The command `study`."""

from pathlib import Path

from click import Choice, IntRange, argument, command, option

from deixis.cli import options
from deixis.cli.options import DATA_HELP, READABLE
from deixis.extras import require

TABLES = ["ablations", "gate", "baselines", "detectors", "lengths", "costs", "all"]


@command
@argument(
    "table", metavar="TABLE", type=Choice(TABLES), help="ablations, gate, baselines, detectors, lengths, costs or all."
)
@argument("data", type=READABLE, nargs=-1, required=True, help=DATA_HELP)
@option(
    "--val", metavar="DATA", type=READABLE, multiple=True, required=True, help="The rows to score on. May be repeated."
)
@option(
    "--out", metavar="DIR", type=READABLE, required=True, help="Keeps the trained networks, which the tables share."
)
@option("--split", metavar="NAME", multiple=True, help="A split of --val. May be repeated.")
@option("--budget", metavar="FILE", type=READABLE, help="Settings for all, in place of the paper's.")
@option("--config", metavar="FILE", type=READABLE, multiple=True, help="Add a network of your own, as a row.")
@option("--only", metavar="ROW", multiple=True, help="Keep this row. May be repeated.")
@option("--seeds", metavar="N", type=IntRange(1), default=3)
@option("--boxes", metavar="detected|truth|both|detr", default="detected", help="The boxes to train on.")
@option("--source", metavar="BOXES", multiple=True, help="What the detectors table compares.")
@options.features
@options.instances
@options.images
@options.threads
@options.training_device
def study(
    table: str,
    data: tuple[Path, ...],
    val: tuple[Path, ...],
    out: Path,
    split: tuple[str, ...],
    budget: Path | None,
    config: tuple[Path, ...],
    only: tuple[str, ...],
    seeds: int,
    boxes: str,
    source: tuple[str, ...],
    features: Path | None,
    instances: Path | None,
    images: Path | None,
    threads: int | None,
    device: str,
) -> None:
    """Rerun a table of the gated graph paper, and print it in Markdown. An interrupted run resumes."""
    require("train", "study")
    from deixis.study.run import Plan, run_study
    from deixis.training.data.training_data import Run

    run = Run(data, val, images, instances, boxes=boxes, features=features, splits=split)
    plan = Plan(budget, config, only, seeds, source or Plan.sources)
    print(run_study(table, run, plan, out, threads, device))
