"""The command that fits search's weights again."""

import json
from collections import defaultdict
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

import deixis
from deixis.index.query import QueryKind
from deixis.index.ranking import WEIGHTS, Weights
from deixis.index.store import Store
from deixis.index.vocabulary import VECTORS
from deixis.progress import track
from deixis.training.search.cases import Archive, Case
from deixis.training.search.fitting import fit_floor, fit_margin, fit_ranking, fit_separating
from deixis.training.search.queries import LANGUAGES, Data, Labelled, sample
from deixis.training.search.vocabulary import build_vocabulary

EXPRESSIONS, CAPTIONS = 380, 110  # that the finder reasons about
FURTHER_EXPRESSIONS, FURTHER_CAPTIONS = 700, 150  # for the first two stages alone
# The share of the queries with a match that may get nothing. Many of the words have just one faint match.
TURNED_AWAY = {
    QueryKind.NAME: 0.055,
    QueryKind.DESCRIPTION: 0.01,
    QueryKind.SENTENCE: 0.01,
    QueryKind.SCENE: 0.075,
    QueryKind.CAPTION: 0.015,
}
WORD_KINDS = (QueryKind.NAME, QueryKind.SCENE)  # for which saying "nothing" matters as much as the order


def main(
    data: Path,
    index: str,
    vocabulary: Annotated[bool, typer.Option("--vocabulary", help="Embed the vocabulary again first.")] = False,
    threads: int | None = None,
) -> None:
    """Fit the ranking on one half of DATA's queries, over an INDEX of its photos. It replaces the shipped files."""
    model, source, store = deixis.load(threads=threads), Data(data), Store(index).snapshot()
    if vocabulary:
        build_vocabulary(model, data, source, store).save(VECTORS)
    archive, random = Archive(model, store), np.random.default_rng(0)
    expressions, captions = source.expressions("fit"), sample(source.captions("fit"), CAPTIONS + FURTHER_CAPTIONS)
    queries = [
        *source.words("fit"),
        *source.foreign_words("fit"),
        *source.phrases("fit"),
        *sample(expressions, EXPRESSIONS),
        *captions[:CAPTIONS],
        *(each for language in LANGUAGES for each in source.translations("fit", language)),
    ]
    further = {
        QueryKind.DESCRIPTION: sample(source.training_expressions(), FURTHER_EXPRESSIONS),
        QueryKind.SENTENCE: captions[CAPTIONS:],
    }

    def cases_of(labelled: list[Labelled]) -> dict[QueryKind, list[Case]]:
        by_kind = defaultdict(list)
        for case in (archive.case(each, random) for each in track(labelled, "Shortlisting")):
            if case.is_absent or case.is_right.any():
                by_kind[case.query.kind].append(case)
        return by_kind

    cases = cases_of(queries)
    fitted = {kind: fit_kind(archive, kind, cases[kind], cases_of(further.get(kind, []))[kind]) for kind in QueryKind}
    save_weights(fitted, WEIGHTS)


def fit_kind(archive: Archive, kind: QueryKind, cases: list[Case], further: list[Case]) -> Weights:
    """Each stage is fitted on the photos that the stage before it passes on."""
    fit = fit_separating if kind in WORD_KINDS else fit_ranking
    shortlist = fit_ranking([*cases, *further])
    read = [archive.read(case, shortlist) for case in track([*cases, *further], f"Reading for a {kind}")]
    appearance = fit(read)
    reasoned = [archive.reasoned(case, appearance) for case in track(read[: len(cases)], f"Reasoning about a {kind}")]
    score = fit(reasoned, least=0)
    floor = fit_floor(reasoned, score, TURNED_AWAY[kind])
    return Weights(shortlist, appearance, score, floor, fit_margin(reasoned, score))


def save_weights(fitted: dict[QueryKind, Weights], path: Path) -> None:
    text = json.dumps({kind: asdict(weights) for kind, weights in fitted.items()})
    rounded = json.loads(text, parse_float=lambda number: round(float(number), 3))
    path.write_text(json.dumps(rounded, indent=2) + "\n", encoding="utf-8")


if __name__ == "__main__":
    typer.run(main)
