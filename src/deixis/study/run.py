"""The study's tables, from data files."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from deixis.errors import DeixisError
from deixis.model import load
from deixis.runtime import Runtime
from deixis.study.tables import TABLES, detectors
from deixis.study.trials import Study, Trial
from deixis.study.variants import PAPER, ROWS, VARIANTS
from deixis.training.configuring import NAMED, blaming, read_table
from deixis.training.data.training_data import Run, TrainingData
from deixis.training.engine.trainer import start_processes
from deixis.training.settings import read_settings, settings_of


@dataclass(frozen=True)
class Plan:
    budget: Path | None = None
    """Settings that take the place of the paper's, for every network."""
    ideas: Sequence[Path] = ()
    """Settings of further networks, laid over those."""
    only: Sequence[str] = ()
    """The table's rows to keep; all if empty."""
    seeds: int = 3
    sources: Sequence[str] = ("detected", "detr", "both", "truth")


def run_study(table: str, run: Run, plan: Plan, out: Path, threads: int | None = None, device: str = "cpu") -> str:
    """Trains whatever `out` still lacks, a seed at a time. "all" gives every table, under its name."""
    tables = list(ROWS) if table == "all" else [table]
    if run.features and "detectors" in tables:
        raise DeixisError("--features: bring their own boxes, so no detectors can be compared; name another table.")
    with blaming(plan.budget, "training"):
        common = (read_table(NAMED[PAPER]), read_table(plan.budget))
        shared = settings_of(*common)
    variants = {name: {"network": VARIANTS[name]} for each in tables for name in ROWS[each]}
    for idea in plan.ideas:
        read_settings(idea)  # checks it, and imports its head
        variants[idea.stem] = read_table(idea)
        if idea.stem in VARIANTS or variants[idea.stem].keys() & {"mix", "hold_out", "hold_out_photos", "hold_back"}:
            raise DeixisError(f"{idea}: needs a name that no row has, and may not choose its own cases; change that.")
    if unknown := set(plan.only) - variants.keys():
        raise DeixisError(f"--only {unknown.pop()}: is no row of this table; choose among {', '.join(variants)}.")

    processes, data = start_processes(device, threads), TrainingData(run, shared, Runtime(threads))
    if processes.num_processes > 1:
        raise DeixisError("study: runs in one process; to use more, start it several times with different --only.")
    if not data.val:
        raise DeixisError("study: has no rows to score on; give --val.")
    trials = {
        name: [
            Trial(data.adapted(settings_of(*common, variant, {"seed": seed})), out / name / f"seed-{seed}")
            for seed in range(plan.seeds)
        ]
        for name, variant in variants.items()
        if name in (plan.only or variants)
    }
    study = Study(data, load(threads=threads, quality="fast"), data.adapted(shared), processes)
    for one_seed in zip(*trials.values(), strict=True):
        for trial in one_seed:
            study.train(trial)
    makers, texts = TABLES | {"detectors": partial(detectors, sources=plan.sources)}, []
    for each in tables:
        names = [*ROWS[each], *(idea.stem for idea in plan.ideas)]
        heading = f"## {each}\n\n" if table == "all" else ""
        texts.append(heading + makers[each](study, {name: trials[name] for name in names if name in trials}))
    return "\n\n".join(texts)
