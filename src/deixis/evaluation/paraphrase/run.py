"""One evaluation of a split: on all of its pairs by words alone, and on those whose photos are at hand."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from deixis.datasets import Example
from deixis.datasets.entities.pairs import read_photos
from deixis.errors import DeixisError
from deixis.evaluation.paraphrase.pairs import Trials, run_with_photos, run_without_photos
from deixis.evaluation.paraphrase.plot import f1_plot
from deixis.evaluation.paraphrase.scores import verdicts
from deixis.evaluation.run import Outputs
from deixis.model import Model
from deixis.progress import tell
from deixis.storage import marked

PLOT, PLOT_MARK = "f1-by-iou.svg", b"<!-- deixis drawing -->\n"

Photos = Sequence[Sequence[Example]]


@dataclass(frozen=True)
class PairEvaluation:
    trials: Trials
    decided: dict[str, np.ndarray]


def evaluate_paraphrases(
    load: Callable[[], Model],
    folder: Path,
    split: str | None,
    images: Path | None,
    out: Outputs,
    show: Callable[[dict[str, PairEvaluation]], None],
) -> None:
    """Thresholds are chosen on val; for val itself, on its other photos."""
    guard = out.guard([folder, images])
    if out.report:
        guard.check(out.report / PLOT, marked(PLOT_MARK))
    model = load()
    photos = read_photos(folder, split, images)
    val = photos if split == "val" else read_photos(folder, "val", images)

    def evaluate(run: Callable[[Model, Photos], Trials], photos: Photos, val: Photos) -> PairEvaluation:
        trials = run(model, photos)
        if split == "val" and len(set(trials.photo)) < 2:
            raise DeixisError(f"{folder}: val has pairs on one photo alone; choosing a threshold needs another.")
        return PairEvaluation(trials, verdicts(trials, None if split == "val" else run(model, val)))

    evaluations = {"without_photos": evaluate(run_without_photos, photos, val)}
    seen, val_seen = ([mentions for mentions in each if mentions[0].image] for each in (photos, val))
    if seen and val_seen:
        evaluations["with_photos"] = evaluate(run_with_photos, seen, val_seen)
    show(evaluations)
    if out.report and (shown := evaluations.get("with_photos")):
        guard.write(out.report / PLOT, [PLOT_MARK, f1_plot(shown.trials, shown.decided).encode()], marked(PLOT_MARK))
        tell(f"wrote {out.report / PLOT}")
    elif out.report:
        tell("no plot: this split has no photos")
