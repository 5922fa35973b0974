"""A finder's scores, as tables."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from deixis.evaluation.rules import Scored
from deixis.evaluation.scores import Summary


def print_summaries(columns: Mapping[str, Summary]) -> None:
    """A column for each summary of the same rows, under its title."""
    print(f"{'dataset':14} {'score':15}", *(f"{title:20}" for title in columns), "rows")
    for dataset, named in next(iter(columns.values())).items():
        for name, score in named.items():
            print(f"{dataset:14} {name:15}", *(f"{each[dataset][name]!s:20}" for each in columns.values()), score.rows)


def print_evaluation(scored: Scored, error: float | None, configuration: Mapping[str, Any], as_json: bool) -> None:
    if as_json:
        print(json.dumps(asdict(scored) | {"calibration_error": error, "configuration": configuration}))
        return
    print_summaries({"% (95% interval)": scored.datasets})
    if error is not None:
        print(f"expected calibration error: {error:.3f}")
    for number, (kind, named) in enumerate(scored.types.items()):
        if number == 0:
            print(f"{'type':14}", *(f"{name:12}" for name in named), "rows")
        scores = list(named.values())
        print(f"{kind:14}", *(f"{score.percent:<12.1f}" for score in scores), scores[0].rows)
    for dataset, rule in scored.rules.items():
        print(f"rule for {dataset}: {rule}")
    print(*(f"{key}: {configuration[key]}" for key in ("boxes", "scheme", "split") if configuration[key]), sep=", ")
