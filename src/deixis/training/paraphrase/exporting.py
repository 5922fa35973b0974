"""Writes the trained networks as ONNX graphs."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from deixis.networks.export import export
from deixis.networks.fusion import Fusion
from deixis.paraphrase.word_features import WordVector
from deixis.training.paraphrase.fusion import Lesson, fusion_inputs
from deixis.training.paraphrase.language import Language
from deixis.training.paraphrase.texts import Text, language_inputs

# The axes whose length varies: distinct words (u), phrases (n), their windows (l) and pairs (p).
AXES = {
    "words": "nl",
    **dict.fromkeys(["vectors", "known"], "u"),
    **dict.fromkeys(["layouts", "boxes", "fits", "looks", "traits"], "n"),
    **dict.fromkeys(["pairs", "likenesses", "worded", "worded_logits"], "p"),
}


def export_language(
    language: Language, example: Text, words: Sequence[str], word_vector: WordVector, folder: Path
) -> None:
    tables = language.word_tables(words[: example.words.max() + 1], word_vector)
    inputs = language_inputs([example], np.ones(len(example.pairs), bool), *tables)
    export(language.network, inputs, AXES, ["worded", "worded_logits"], folder / "language.onnx")


def export_fusion(network: Fusion, example: Lesson, folder: Path) -> None:
    inputs = fusion_inputs([example], np.ones(len(example.text.pairs), bool))
    export(network, inputs, AXES, ["logits", "gates"], folder / f"{network.variant}.onnx")
