"""The study's tables, in Markdown. A cell is the mean over seeds, with their standard deviation."""

from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from deixis.evaluation.expression_types import LENGTHS, length
from deixis.grounding.weights import TENSORS
from deixis.study.trials import Study, Trial
from deixis.study.variants import PUBLISHED, PUBLISHED_COSTS

RIGHT, IOU, BEST_IOU, NODE_IOU = range(4)

Trials = Mapping[str, Sequence[Trial]]
Columns = Mapping[str, np.ndarray]
"""Under each title, a mask of the val rows."""


def accuracy(study: Study, trials: Trials) -> str:
    columns, rows = _splits(study), []
    for name, seeds in trials.items():
        scores = _scores(study, seeds, study.data.run.boxes)
        published = f"{PUBLISHED[name]:.2f}" if name in PUBLISHED else ""
        rows.append([name, *_cells(scores[..., RIGHT], columns), _spread(scores[..., IOU] > 0.75), published])
    return _markdown(["model", *_titles(columns), "all, at IoU 0.75", "published, RefCOCOg test"], rows)


def gate(study: Study, trials: Trials) -> str:
    """Judging the chosen node by its own box tells a wrong choice from a poorly regressed box."""
    columns, rows = _splits(study), []
    for name, seeds in trials.items():
        scores = _scores(study, seeds, study.data.run.boxes)
        rows.append([name, *_cells(scores[..., RIGHT], columns), _spread(scores[..., NODE_IOU] > 0.5)])
    return _markdown(["model", *_titles(columns), "all, by the node's own box"], rows)


def detectors(study: Study, trials: Trials, sources: Sequence[str]) -> str:
    """The networks are those trained on the run's own boxes."""
    columns, rows = _splits(study), []
    for source in sources:
        for name, seeds in trials.items():
            scores = _scores(study, seeds, source)
            reached = f"{100 * np.mean(scores[0, :, BEST_IOU] > 0.5):.1f}"
            rows.append([source, reached, name, *_cells(scores[..., RIGHT], columns)])
    return _markdown(["boxes", "reach the target", "model", *_titles(columns)], rows)


def lengths(study: Study, trials: Trials) -> str:
    """Refused texts have no length, and are left out."""
    expressions = (study.expressions.get(row.text) for row in study.data.val)
    own = np.array([length(expression) if expression else "" for expression in expressions])
    columns = {f"{name} words": own == name for name in LENGTHS if name in own}
    boxes = study.data.run.boxes
    rows = [[name, *_cells(_scores(study, seeds, boxes)[..., RIGHT], columns)] for name, seeds in trials.items()]
    return _markdown(["model", *_titles(columns)], rows)


def costs(study: Study, trials: Trials) -> str:
    rows = []
    for name, seeds in trials.items():
        parameters = sum(weight.numel() for weight in study.network(seeds[0]).parameters())
        kilobytes = (seeds[0].folder / TENSORS).stat().st_size / 1000
        times = 1000 * np.array([study.seconds(trial) for trial in seeds])
        published = "{} M, {} s".format(*PUBLISHED_COSTS[name]) if name in PUBLISHED_COSTS else ""
        rows.append([name, f"{parameters:,}", f"{kilobytes:,.0f}", _mean(times, 2), published])
    return _markdown(["model", "parameters", "KB", "ms an expression", "published, with the detector"], rows)


TABLES: dict[str, Callable[[Study, Trials], str]] = {
    "ablations": accuracy,
    "gate": gate,
    "baselines": accuracy,
    "lengths": lengths,
    "costs": costs,
}


def _splits(study: Study) -> Columns:
    own = np.array([f"{row.dataset} {row.split or ''}".strip() for row in study.data.val])
    return {str(name): own == name for name in sorted(set(own))} | {"all": np.ones(len(own), bool)}


def _scores(study: Study, seeds: Sequence[Trial], boxes: str) -> np.ndarray:
    """(seeds, rows, 4)."""
    return np.array([study.scores(trial, boxes) for trial in seeds])


def _titles(columns: Columns) -> list[str]:
    return [f"{title} ({rows.sum():,})" for title, rows in columns.items()]


def _cells(hits: np.ndarray, columns: Columns) -> list[str]:
    return [_spread(hits[:, rows]) for rows in columns.values()]


def _spread(hits: np.ndarray) -> str:
    return _mean(100 * hits.mean(axis=1), 1)


def _mean(values: np.ndarray, digits: int) -> str:
    spread = f" ± {values.std(ddof=1):.{digits}f}" if len(values) > 1 else ""
    return f"{values.mean():.{digits}f}{spread}"


def _markdown(titles: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in (titles, *rows)]
    return "\n".join([lines[0], "|" + "---|" * len(titles), *lines[1:]])
