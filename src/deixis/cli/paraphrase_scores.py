"""What `evaluate --task paraphrases` prints and writes."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

from deixis.evaluation.paraphrase.plot import f1_plot
from deixis.evaluation.paraphrase.run import WITH_PHOTOS, Evaluation
from deixis.evaluation.paraphrase.scores import summarise
from deixis.progress import tell
from deixis.storage import Guard, marked

COLUMNS = ("prec.", "recall", "alike", "unlike", "misled", "ARI", "ECE")
PLOT, PLOT_MARK = "f1-by-iou.svg", b"<!-- deixis drawing -->\n"


def print_scores(evaluations: Mapping[str, Evaluation], as_json: bool) -> None:
    results = {}
    for name, each in evaluations.items():
        trials, summary = each.trials, summarise(each.trials, each.decided)
        counts = {"photos": len(set(trials.photo)), "pairs": len(trials.same), "paraphrases": int(trials.same.sum())}
        results[name] = counts | {"methods": {method: asdict(scores) for method, scores in summary.items()}}
        if not as_json:
            print(f"{name.replace('_', ' ')}:", ", ".join(f"{count:,} {noun}" for noun, count in counts.items()))
            print(f"  {'method':36} {'F1 (95% interval)':18}", *(f"{column:>6}" for column in COLUMNS))
            for method, scores in summary.items():
                f1, *others = vars(scores).values()
                cells = ["-" if value is None else f"{value:.1f}" for value in others]
                print(f"  {method:36} {f1 or '-'!s:18}", *(f"{cell:>6}" for cell in cells))
    if as_json:
        print(json.dumps(results))


def check_plot(folder: Path, guard: Guard) -> None:
    guard.check(folder / PLOT, marked(PLOT_MARK))


def write_plot(evaluations: Mapping[str, Evaluation], folder: Path, guard: Guard) -> None:
    if seen := evaluations.get(WITH_PHOTOS):
        guard.write(folder / PLOT, [PLOT_MARK, f1_plot(seen.trials, seen.decided).encode()], marked(PLOT_MARK))
    tell(f"wrote {folder / PLOT}" if seen else "no plot: this split has no photos")
