"""The command that fits search's weights again."""

import json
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
from deixis.training.search.cases import Archive
from deixis.training.search.fitting import fit_ranking, fit_weights
from deixis.training.search.queries import LANGUAGES, Data, sample
from deixis.training.search.vocabulary import build_vocabulary

EXPRESSIONS, CAPTIONS, TRANSLATIONS = 380, 110, 80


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
    queries = [
        *source.words("fit"),
        *sample(source.expressions("fit"), EXPRESSIONS),
        *sample(source.captions("fit"), CAPTIONS),
        *(each for language in LANGUAGES for each in source.translations("fit", language)[:TRANSLATIONS]),
    ]
    rankings = [(each, archive.ranking(each)) for each in track(queries, "Shortlisting")]
    rankings = [(each, ranking) for each, ranking in rankings if ranking.is_right.any() or not each.right]
    fitted = {}
    for kind in QueryKind:
        own = [(each, ranking) for each, ranking in rankings if ranking.kind == kind]
        shortlist = fit_ranking([ranking for _, ranking in own])
        fitted[kind] = fit_weights(shortlist, [archive.case(*each, shortlist, random) for each in track(own, kind)])
    save_weights(fitted, WEIGHTS)


def save_weights(fitted: dict[QueryKind, Weights], path: Path) -> None:
    text = json.dumps({kind: asdict(weights) for kind, weights in fitted.items()})
    rounded = json.loads(text, parse_float=lambda number: round(float(number), 3))
    path.write_text(json.dumps(rounded, indent=2) + "\n", encoding="utf-8")


if __name__ == "__main__":
    typer.run(main)
