"""The paraphrase model's files: a subfolder of a model's folder."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal, Self, get_args

from deixis.errors import DeixisError
from deixis.integrity import are_sound, check_files, checksums_of_trained, damaged
from deixis.storage import SHIPPED, replacing
from deixis.versions import check_weights

Variant = Literal["visual", "ungated", "gated"]

FORMAT = 1
FOLDER = "paraphrases"
CARD = "paraphrases.json"
VARIANTS: tuple[Variant, ...] = get_args(Variant)
GRAPHS = tuple(f"{name}.onnx" for name in ("language", *VARIANTS))
RELEASED = {  # the checksums of the files that 0.2.0 shipped
    "language.onnx": "a414b2a7b7590276",
    "visual.onnx": "bf0bd3bce6447aec",
    "ungated.onnx": "f651c4eea42d3d15",
    "gated.onnx": "f3e052827673c423",
}


@dataclass(frozen=True)
class ParaphraseWeights:
    folder: Path
    scenes: str
    """The fingerprint of the scenes that these weights were trained on."""
    settings: dict[str, Any]
    vocabulary: dict[str, int]
    """The common words, which the language network has vectors of its own for, numbered from 1."""
    scale: float = 1.0
    shift: float = 0.0
    """With `scale`, it calibrates the gated network's logit."""

    def save(self) -> None:
        card = {"format": FORMAT, "checksums": checksums_of_trained(self.folder, GRAPHS)} | asdict(self)
        del card["folder"]
        with replacing(self.folder / CARD) as scratch:
            scratch.write_text(json.dumps(card) + "\n", encoding="utf-8")

    @classmethod
    def open(cls, model_folder: Path, scenes: str) -> Self:
        folder = paraphrase_folder(model_folder)
        try:
            card = dict(json.loads((folder / CARD).read_bytes()))
            check_weights(folder, card, FORMAT, scenes)
            del card["format"]
            check_files(folder, GRAPHS, dict(card.pop("checksums", {})), RELEASED)
            weights = cls(folder, **card)
            is_numbered = sorted(weights.vocabulary.values()) == list(range(1, len(weights.vocabulary) + 1))
            if not (is_numbered and are_sound((card["scale"], card["shift"]))):
                raise damaged(folder / CARD)
            return weights
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise DeixisError(
                f"{folder}: has no readable {CARD}; make it again with `deixis train --task paraphrases`."
            ) from error


def paraphrase_folder(model_folder: Path) -> Path:
    """A model without paraphrase weights of its own takes the shipped ones."""
    return model_folder / FOLDER if (model_folder / FOLDER).exists() else SHIPPED / FOLDER
