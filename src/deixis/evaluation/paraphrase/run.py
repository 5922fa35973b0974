"""One evaluation of a split: on all of its pairs by words alone, and on those whose photos are at hand."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from deixis.datasets import Example
from deixis.datasets.entities.pairs import read_photos
from deixis.errors import DeixisError
from deixis.evaluation.paraphrase.pairs import ScoredPairs, score_pairs
from deixis.evaluation.paraphrase.scores import decisions, f1_by_iou
from deixis.evaluation.plots import f1_plot
from deixis.evaluation.run import Outputs
from deixis.model import Model
from deixis.progress import tell
from deixis.storage import marked

PLOT, PLOT_MARK = "f1-by-iou.svg", b"<!-- deixis drawing -->\n"

Photos = Sequence[Sequence[Example]]
PairEvaluation = tuple[ScoredPairs, dict[str, np.ndarray]]
"""The pairs, and each method's decisions."""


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

    def evaluate(photos: Photos, val: Photos, with_photos: bool) -> PairEvaluation:
        pairs = score_pairs(model, photos, with_photos)
        if split == "val" and len(set(pairs.photo)) < 2:
            raise DeixisError(f"{folder}: val has pairs on one photo alone; choosing a threshold needs another.")
        return pairs, decisions(pairs, None if split == "val" else score_pairs(model, val, with_photos))

    evaluations = {"without_photos": evaluate(photos, val, with_photos=False)}
    seen, val_seen = ([mentions for mentions in each if mentions[0].image] for each in (photos, val))
    if seen and val_seen:
        evaluations["with_photos"] = evaluate(seen, val_seen, with_photos=True)
    show(evaluations)
    if out.report and "with_photos" in evaluations:
        plot = f1_plot(*f1_by_iou(*evaluations["with_photos"]))
        guard.write(out.report / PLOT, [PLOT_MARK, plot.encode()], marked(PLOT_MARK))
        tell(f"wrote {out.report / PLOT}")
    elif out.report:
        tell("no plot: this split has no photos")
