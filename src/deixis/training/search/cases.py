"""What each stage of a search sees of a labelled query, in collections of several sizes that come from one index."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from deixis.index.appearance import appearance_cues
from deixis.index.query import Query, english, text_query
from deixis.index.ranking import Cues, answer_in, floor_cues, score_cues, shortlist_cues, weighted
from deixis.index.shortlist import Shortlist
from deixis.index.store import Store
from deixis.model import Model
from deixis.training.search.queries import Labelled
from deixis.vision.scene import Scene

COLLECTIONS = (20, 200, 2_000, 10_000)  # photos
READ, REASONED = (4, 12, 16, 40), (2, 4, 3, 6)  # of the best in each collection


@dataclass(frozen=True)
class Case:
    """One query, and some photos of the index."""

    query: Query
    rows: np.ndarray
    cues: dict[str, np.ndarray]
    is_right: np.ndarray
    is_wrong: np.ndarray
    members: np.ndarray
    """(collections, rows): which photos are still in the running in each."""
    floors: dict[str, np.ndarray]
    """The floor's cues in each collection."""
    is_absent: bool

    def best(self, weights: Cues, counts: Sequence[int]) -> Self:
        """With only so many photos of each collection."""
        order = np.argsort(-weighted(weights, self.cues))
        members = self.members[:, order]
        members &= members.cumsum(axis=1) <= np.array(counts)[:, None]
        kept = order[members.any(axis=0)]
        return replace(
            self,
            rows=self.rows[kept],
            cues={name: values[kept] for name, values in self.cues.items()},
            is_right=self.is_right[kept],
            is_wrong=self.is_wrong[kept],
            members=members[:, members.any(axis=0)],
        )


class Archive:
    """It keeps the scenes that it reads, which take 0.4 MB each."""

    def __init__(self, model: Model, store: Store) -> None:
        self._model, self._store, self._read = model, store, dict[str, Scene]()
        self.photos = Shortlist(model.runtime).everything(store)
        rows = store.scan(["key", "path"]).to_pydict()
        stems = {key.encode(): Path(path).stem for key, path in zip(rows["key"], rows["path"], strict=True)}
        self.stems = np.array([stems[key] for key in self.photos.keys])

    def query(self, text: str) -> Query:
        return text_query(self._model, text, english(text))

    def case(self, labelled: Labelled, random: np.random.Generator) -> Case:
        """All photos, as the first stage sees them. Each collection is part of the next, and holds a right photo."""
        query, places = self.query(labelled.text), random.permutation(len(self.stems))
        is_right = np.isin(self.stems, [*labelled.right])
        is_wrong = ~is_right & ~np.isin(self.stems, [*labelled.likely])
        places[random.permutation(np.flatnonzero(is_right))[:1]] = 0
        members = places < np.array(COLLECTIONS)[:, None]
        floors = stacked([floor_cues(query, size) for size in members.sum(axis=1)])
        cues = shortlist_cues(query, self.photos)
        return Case(query, np.arange(len(places)), cues, is_right, is_wrong, members, floors, not labelled.right)

    def read(self, case: Case, shortlist: Cues) -> Case:
        """The second stage."""
        case = case.best(shortlist, READ)
        return replace(case, cues=appearance_cues(case.query, self.photos, case.rows, self._scenes(case)))

    def reasoned(self, case: Case, appearance: Cues) -> Case:
        """The third stage."""
        case = case.best(appearance, REASONED)
        answers = (answer_in(self._model, case.query, scene) for scene in self._scenes(case))
        return replace(case, cues=stacked([*map(score_cues, weighted(appearance, case.cues), answers)]))

    def _scenes(self, case: Case) -> list[Scene]:
        keys = self.photos.keys_of(case.rows)
        self._read |= {key: row.data for key, row in self._store.rows([*{*keys} - self._read.keys()]).items()}
        return [self._read[key] for key in keys]


def stacked(cues: Sequence[Cues]) -> dict[str, np.ndarray]:
    return {name: np.array([each[name] for each in cues]) for name in cues[0]}
