"""The paraphrase model's files: a subfolder of a model's folder."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal, Self, get_args

from deixis.encoders.groups import BASE_GROUPS, check_trained_on, listed
from deixis.encoders.owlvit.spec import EMBEDDING
from deixis.errors import DeixisError
from deixis.integrity import are_sound, check_files, checksums_of_trained, damaged
from deixis.storage import SHIPPED, replacing
from deixis.versions import check_version

Variant = Literal["visual", "ungated", "gated"]

FORMAT = 2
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
    settings: dict[str, Any]
    vocabulary: dict[str, int]
    """The common words, which the language network has vectors of its own for, numbered from 1."""
    scale: float = 1.0
    shift: float = 0.0
    """With `scale`, it calibrates the gated network's logit."""

    def variants(self) -> list[Variant]:
        """Training also writes two ablations for `evaluate`, which the shipped weights lack."""
        return [each for each in VARIANTS if each == "gated" or (self.folder / f"{each}.onnx").exists()]

    def save(self) -> None:
        card = {"format": FORMAT, "checksums": checksums_of_trained(self.folder, GRAPHS)}
        card |= listed([EMBEDDING]) | asdict(self)
        del card["folder"]
        with replacing(self.folder / CARD) as scratch:
            scratch.write_text(json.dumps(card) + "\n", encoding="utf-8")

    @classmethod
    def open(cls, model_folder: Path) -> Self:
        folder = paraphrase_folder(model_folder)
        try:
            card = dict(json.loads((folder / CARD).read_bytes()))
            check_version(folder, "these weights", card["format"], FORMAT)
            check_trained_on(folder, card, BASE_GROUPS)
            check_files(folder, GRAPHS, dict(card.get("checksums", {})), RELEASED)
            weights = cls(folder, card["settings"], card["vocabulary"], card["scale"], card["shift"])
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
