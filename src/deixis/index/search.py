"""Search: shortlist photos by what is held in memory, then rank the shortlist by its whole scenes."""

import numpy as np

from deixis.errors import DeixisError
from deixis.index.example import Example, similar_hits
from deixis.index.fast_ranking import fast_hits
from deixis.index.fused_ranking import fused_hits
from deixis.index.hit import Hit
from deixis.index.query import english, text_query
from deixis.index.request import Request
from deixis.index.shortlist import Photos, Shortlist
from deixis.index.store import Store
from deixis.language import Expression, alternatives
from deixis.model import Model


class Searcher:
    """Each search is given a snapshot of the store."""

    def __init__(self, model: Model) -> None:
        self._model, self._shortlist = model, Shortlist(model.runtime)

    def by_text(self, store: Store, text: str, expression: Expression | None, request: Request) -> list[Hit]:
        """`expression` is None for a text that is not English. "A cat or a dog" takes either, and "and" wants both."""
        texts = alternatives(text) if expression and "and" not in expression.words else (text,)
        queries = [(each, english(each)) for each in texts] if texts[1:] else [(text, expression)]
        hits: dict[str, Hit] = {}
        # Only confidences compare between texts, and between the two qualities that an index has during an upgrade.
        found = (hit for each in queries for hit in self._hits(store, *each, request))
        for hit in sorted(found, key=lambda hit: -hit.confidence):
            hits.setdefault(hit.key, hit)
        return list(hits.values())[: request.limit]

    def _hits(self, store: Store, text: str, expression: Expression | None, request: Request) -> list[Hit]:
        query = text_query(self._model, text, expression) if self._is_fused(store, expression) else None
        if query is None and expression is None:
            kind = store.card().kind
            way_out = 'load the model without quality="fast"' if kind.has_second_encoder else kind.upgrade_advice
            raise DeixisError(
                f"{text[:40]!r}: only the second encoder reads other languages; use English, or {way_out}."
            )
        photos, count = self._photos(store, query.vector if query else None, request)
        hits = fused_hits(self._model, store, photos, count, query, request) if query else []
        rest = ~photos.has_vector if query else np.ones(len(photos.keys), bool)
        if expression and rest.any():
            hits += fast_hits(self._model, store, photos, rest, expression, request)
        return hits

    def by_example(self, store: Store, example: Example, request: Request) -> list[Hit]:
        return similar_hits(store, self._photos(store, example.vector, request)[0], example, request)

    def _is_fused(self, store: Store, expression: Expression | None) -> bool:
        """The second encoder does not know the terms that fine-tuning taught."""
        if self._model.chosen_quality == "fast" or not store.card().kind.has_second_encoder:
            return False
        return not (expression and expression.has_any(self._model.weights.glossary))

    def _photos(self, store: Store, vector: np.ndarray | None, request: Request) -> tuple[Photos, int]:
        """With the number that they stand for."""
        if vector is not None and store.has_vector_index():
            return self._shortlist.nearest(store, vector, request.depth), store.count()
        photos = self._shortlist.everything(store)
        return photos, len(photos.keys)
