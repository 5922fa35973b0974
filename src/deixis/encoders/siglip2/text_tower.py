"""Runs SigLIP 2's text tower. For a short text, most of the padding is predicted instead of run."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import safetensors.numpy

from deixis.encoders.siglip2.spec import PADDING_MODEL, SHORT_TOKENS, TEXT_TOKENS, TOKEN_ROW, WIDTH
from deixis.runtime import Runtime

END, PADDING = 1, 0
TEXTS_A_BATCH = 6
Feed = dict[str, np.ndarray]


def padding_feed(places: np.ndarray, mixes: np.ndarray, offsets: np.ndarray) -> Feed:
    """The graph's inputs for running these places. The arrays' first axes are the layer, and keys or values."""
    feed = {"places": places}
    for layer, kind in np.ndindex(mixes.shape[:2]):
        feed[f"mixes_{layer}_{kind}"] = mixes[layer, kind]
        feed[f"offsets_{layer}_{kind}"] = offsets[layer, kind].astype(np.float32)
    return feed


class TextTower:
    def __init__(self, folder: Path, runtime: Runtime) -> None:
        from sentencepiece import SentencePieceProcessor  # not needed at the fast quality

        self._tokenizer = SentencePieceProcessor(model_proto=(folder / "tokenizer.model").read_bytes())
        self._table = np.memmap(folder / "tokens.bin", TOKEN_ROW, "r")
        self._session = runtime.open(folder / "text.onnx")
        model = safetensors.numpy.load_file(PADDING_MODEL)
        nothing = (np.zeros((*model["mixes"].shape[:2], 0, width), np.float32) for width in (TEXT_TOKENS, WIDTH))
        self._whole = padding_feed(np.arange(TEXT_TOKENS), *nothing)
        can_skip = any(each.name == "places" for each in self._session.get_inputs())  # an earlier graph cannot
        self._short = padding_feed(**model) if can_skip else self._whole

    def tokens(self, text: str) -> list[int]:
        return [*self._tokenizer.encode(text.lower())[: TEXT_TOKENS - 1], END]

    def embed(self, texts: Sequence[str]) -> list[np.ndarray]:
        """In batches, which keep several threads busy. No text affects another's result."""
        tokens, found = [*map(self.tokens, texts)], dict[int, np.ndarray]()
        for is_short, feed in (True, self._short), (False, self._whole):
            alike = [at for at, own in enumerate(tokens) if (len(own) <= SHORT_TOKENS) == is_short]
            for start in range(0, len(alike), TEXTS_A_BATCH):
                batch = alike[start : start + TEXTS_A_BATCH]
                found.update(zip(batch, self._run(["embeddings"], [tokens[at] for at in batch], feed)[0], strict=True))
        return [found[at][0] for at in range(len(texts))]

    def keys_and_values(self, text: str) -> np.ndarray:
        """(layers, 2, 64, 768), with every place run."""
        return np.reshape(self._run(None, [self.tokens(text)], self._whole)[1:], (-1, 2, TEXT_TOKENS, WIDTH))

    def _run(self, outputs: list[str] | None, texts: Sequence[list[int]], feed: Feed) -> list[np.ndarray]:
        rows = self._table[[tokens + [PADDING] * (len(feed["places"]) - len(tokens)) for tokens in texts]]
        return self._session.run(outputs, feed | {"vectors": rows["levels"] * rows["step"]})
