"""What `evaluate` and `train` print."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from deixis.evaluation.paraphrase.run import PairEvaluation
from deixis.evaluation.paraphrase.scores import summarise
from deixis.evaluation.rules import BenchmarkScores
from deixis.evaluation.scores import Summary

PAIR_COLUMNS = ("prec.", "recall", "alike", "unlike", "misled", "ARI", "ECE")


def print_summaries(columns: Mapping[str, Summary]) -> None:
    """A column for each summary of the same rows, under its title."""
    print(f"{'dataset':14} {'score':15}", *(f"{title:20}" for title in columns), "rows")
    for dataset, named in next(iter(columns.values())).items():
        for name, score in named.items():
            print(f"{dataset:14} {name:15}", *(f"{each[dataset][name]!s:20}" for each in columns.values()), score.rows)


def print_evaluation(
    result: BenchmarkScores, error: float | None, configuration: dict[str, Any], as_json: bool
) -> None:
    if as_json:
        print(json.dumps(asdict(result) | {"calibration_error": error, "configuration": configuration}))
        return
    print_summaries({"% (95% interval)": result.datasets})
    if error is not None:
        print(f"expected calibration error: {error:.3f}")
    for number, (kind, named) in enumerate(result.types.items()):
        if number == 0:
            print(f"{'type':14}", *(f"{name:12}" for name in named), "rows")
        scores = list(named.values())
        print(f"{kind:14}", *(f"{score.percent:<12.1f}" for score in scores), scores[0].rows)
    for dataset, rule in result.rules.items():
        print(f"rule for {dataset}: {rule}")
    print(*(f"{key}: {configuration[key]}" for key in ("boxes", "scheme", "split") if configuration[key]), sep=", ")


def print_pair_scores(evaluations: Mapping[str, PairEvaluation], as_json: bool) -> None:
    results = {}
    for name, (scored, decided) in evaluations.items():
        summary = summarise(scored, decided)
        counts = {"photos": len(set(scored.photo)), "pairs": len(scored.same), "paraphrases": int(scored.same.sum())}
        results[name] = counts | {"methods": {method: asdict(scores) for method, scores in summary.items()}}
        if not as_json:
            print(f"{name.replace('_', ' ')}:", ", ".join(f"{count:,} {noun}" for noun, count in counts.items()))
            print(f"  {'method':36} {'F1 (95% interval)':18}", *(f"{column:>6}" for column in PAIR_COLUMNS))
            for method, scores in summary.items():
                f1, *others = vars(scores).values()
                cells = ["-" if value is None else f"{value:.1f}" for value in others]
                print(f"  {method:36} {f1 or '-'!s:18}", *(f"{cell:>6}" for cell in cells))
    if as_json:
        print(json.dumps(results))
