"""What a search sees of each labelled query, in collections of several sizes that are drawn from one index."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from deixis.answer import Answer
from deixis.index.query import Query, QueryKind, english, text_query
from deixis.index.ranking import Cues, answers, score_cues, shortlist_cues, weighted
from deixis.index.shortlist import Shortlist
from deixis.index.store import Store
from deixis.model import Model
from deixis.training.search.queries import Labelled

# How many photos a collection has, and how many of its best are reasoned over.
COLLECTIONS = {20: 2, 200: 6, 2_000: 6, 10_000: 14}


@dataclass(frozen=True)
class Ranking:
    """Some photos for one query."""

    kind: QueryKind
    cues: dict[str, np.ndarray]
    is_right: np.ndarray
    is_wrong: np.ndarray


@dataclass(frozen=True)
class Case(Ranking):
    """The shortlisted photos of all the collections."""

    is_absent: bool
    collections: list[tuple[int, np.ndarray]]
    """The size of each, and which of the photos are on its shortlist."""

    def shortlist(self, collection: int) -> Ranking:
        rows = self.collections[collection][1]
        cues = {name: values[rows] for name, values in self.cues.items()}
        return Ranking(self.kind, cues, self.is_right[rows], self.is_wrong[rows])


class Archive:
    def __init__(self, model: Model, store: Store) -> None:
        self._model, self._store = model, store
        self.photos = Shortlist(model.runtime).everything(store)
        rows = store.scan(["key", "path"]).to_pydict()
        stems = {key.encode(): Path(path).stem for key, path in zip(rows["key"], rows["path"], strict=True)}
        self.stems: list[str] = [stems[key] for key in self.photos.keys]

    def query(self, text: str) -> Query:
        return text_query(self._model, text, english(text))

    def ranking(self, labelled: Labelled) -> Ranking:
        """All the photos, as the first stage sees them."""
        query, fitting = self.query(labelled.text), labelled.right | labelled.likely
        is_right = np.array([stem in labelled.right for stem in self.stems])
        is_wrong = np.array([stem not in fitting for stem in self.stems])
        return Ranking(query.kind, shortlist_cues(query, self.photos), is_right, is_wrong)

    def case(self, labelled: Labelled, everything: Ranking, weights: Cues, random: np.random.Generator) -> Case:
        """Each collection is part of the next, and holds a right photo if there is one."""
        query, scores = self.query(labelled.text), weighted(weights, everything.cues)
        places = random.permutation(len(scores))
        places[random.permutation(np.flatnonzero(everything.is_right))[:1]] = 0
        members = [places < size for size in COLLECTIONS]
        shortlists = [self.photos.best(scores, *each) for each in zip(COLLECTIONS.values(), members, strict=True)]
        rows = np.unique(np.concatenate(shortlists))
        cues = score_cues(query, self._answers(query, rows), (everything.cues["coarse"][row] for row in rows))
        collections = [(int(each.sum()), np.isin(rows, own)) for each, own in zip(members, shortlists, strict=True)]
        is_right, is_wrong = everything.is_right[rows], everything.is_wrong[rows]
        return Case(query.kind, stacked(cues), is_right, is_wrong, not labelled.right, collections)

    def _answers(self, query: Query, rows: np.ndarray) -> list[Answer]:
        keys = self.photos.keys_of(rows)
        stored = self._store.rows(keys)
        return answers(self._model, query, [stored[key].data for key in keys])


def stacked(cues: Sequence[Cues]) -> dict[str, np.ndarray]:
    return {name: np.array([each[name] for each in cues]) for name in cues[0]}
