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

PAIRS_A_BATCH = 4096  # each holds a few kilobytes

Arrays = dict[str, np.ndarray]
Scores = tuple[np.ndarray, np.ndarray]


class ParaphraseScorer:
    def __init__(self, weights: ParaphraseWeights, word_vector: WordVector, threads: int | None = None) -> None:
        self.weights, self.word_vector, self._threads = weights, word_vector, threads
        self._session = cache(lambda name: Runtime(threads=1).open(weights.folder / f"{name}.onnx"))

    def score_text(self, phrases: Sequence[Phrase], pairs: np.ndarray) -> np.ndarray:
        """The phrase-only probability (P,) that each pair (P, 2) names one thing."""
        language = self._language(phrases)
        return sigmoid(self._batched(lambda batch: [language(batch)["worded_logits"]], pairs)[0])

    def score(
        self,
        scene: Scene,
        phrases: Sequence[Phrase],
        groundings: Groundings,
        pairs: np.ndarray,
        variant: Variant = "gated",
    ) -> Scores:
        """Each pair's probability (P,), and how far its language and vision gates opened (P, 2)."""
        return self.scoring(scene, phrases, groundings, variant)(pairs)

    def scoring(
        self, scene: Scene, phrases: Sequence[Phrase], groundings: Groundings, variant: Variant = "gated"
    ) -> Callable[[np.ndarray], Scores]:
        """`score` as a function of the pairs, for which the phrases are read only once."""
        visual, language = grounding_arrays(scene, [groundings[each] for each in phrases]), self._language(phrases)

        def score(pairs: np.ndarray) -> Scores:
            logits, gates = self._batched(lambda x: self._session(variant).run(None, visual | language(x)), pairs)
            return sigmoid(self.weights.scale * logits + self.weights.shift if variant == "gated" else logits), gates

        return score

    def _language(self, phrases: Sequence[Phrase]) -> Callable[[np.ndarray], Arrays]:
        """Gives the language network's outputs for a batch of pairs."""
        rows: dict[str, int] = {}
        words, layouts = phrase_arrays(phrases, rows)
        vectors, known = word_tables(rows, self.word_vector, self.weights.vocabulary)

        def run(batch: np.ndarray) -> Arrays:
            # Only the phrases that the batch names are read again for it.
            named, among_named = np.unique(batch, return_inverse=True)
            own = {"words": words[named], "layouts": layouts[named], "pairs": among_named.reshape(-1, 2)}
            own["likenesses"] = lexical_features([phrases[index] for index in named], own["pairs"])
            features, logits = self._session("language").run(None, own | {"vectors": vectors, "known": known})
            return {"worded": features, "worded_logits": logits, "pairs": batch}

        return run

    def _batched(self, run: Callable[[np.ndarray], list[np.ndarray]], pairs: np.ndarray) -> list[np.ndarray]:
        outputs = map_in_threads(run, np.split(pairs, range(PAIRS_A_BATCH, len(pairs), PAIRS_A_BATCH)), self._threads)
        return [np.concatenate(parts) for parts in zip(*outputs, strict=True)]
