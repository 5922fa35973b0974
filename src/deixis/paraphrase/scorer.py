"""Runs the exported networks on pairs of phrases."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from deixis.grounding.calibration import sigmoid
from deixis.paraphrase.groundings import Groundings, grounding_arrays
from deixis.paraphrase.phrases import Phrase
from deixis.paraphrase.weights import ParaphraseWeights, Variant
from deixis.paraphrase.word_features import WordVector, lexical_features, phrase_arrays, word_tables
from deixis.runtime import Runtime, map_in_threads
from deixis.vision.scene import Scene

PAIRS_A_BATCH = 8192  # all pairs of 128 phrases; beyond it, memory would grow with their square

Arrays = dict[str, np.ndarray]


class ParaphraseScorer:
    def __init__(self, weights: ParaphraseWeights, word_vector: WordVector, threads: int | None = None) -> None:
        self.weights, self._word_vector, self._threads = weights, word_vector, threads
        self._session = cache(lambda name: Runtime(threads=1).open(weights.folder / f"{name}.onnx"))

    def score_text(self, phrases: Sequence[Phrase], pairs: np.ndarray) -> np.ndarray:
        """The phrase-only probability (P,) that each pair (P, 2) names one thing."""
        return sigmoid(self._batched(phrases, pairs, lambda batch: [batch["worded_logits"]])[0])

    def score(
        self,
        scene: Scene,
        phrases: Sequence[Phrase],
        groundings: Groundings,
        pairs: np.ndarray,
        variant: Variant = "gated",
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each pair's probability (P,), and how far its language and vision gates opened (P, 2)."""
        visual = grounding_arrays(scene, [groundings[each] for each in phrases])
        logits, gates = self._batched(phrases, pairs, lambda batch: self._session(variant).run(None, visual | batch))
        return sigmoid(self.weights.scale * logits + self.weights.shift if variant == "gated" else logits), gates

    def _batched(
        self, phrases: Sequence[Phrase], pairs: np.ndarray, finish: Callable[[Arrays], list[np.ndarray]]
    ) -> list[np.ndarray]:
        """`finish` takes each batch's outputs of the language network. Its own are joined."""
        rows: dict[str, int] = {}
        words, layouts = phrase_arrays(phrases, rows)
        vectors, known = word_tables(rows, self._word_vector, self.weights.vocabulary)

        def run_batch(start: int) -> list[np.ndarray]:
            batch = pairs[start : start + PAIRS_A_BATCH]
            # Only the phrases that the batch names are read again for it.
            named, among_named = np.unique(batch, return_inverse=True)
            own = {"words": words[named], "layouts": layouts[named], "pairs": among_named.reshape(-1, 2)}
            own["likenesses"] = lexical_features([phrases[index] for index in named], own["pairs"])
            features, logits = self._session("language").run(None, own | {"vectors": vectors, "known": known})
            return finish({"worded": features, "worded_logits": logits, "pairs": batch})

        outputs = map_in_threads(run_batch, range(0, len(pairs), PAIRS_A_BATCH), self._threads)
        return [np.concatenate(parts) for parts in zip(*outputs, strict=True)]
