"""A folder of trained weights."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from deixis.errors import DeixisError
from deixis.reasoning.calibration import Calibration
from deixis.reasoning.settings import NetworkSettings
from deixis.reasoning.stages import STAGES
from deixis.storage import SHIPPED, check_weights, replacing

FORMAT = 1
DEFAULT = SHIPPED / "finder"
CARD = "model.json"
TENSORS = "finder.safetensors"  # for training further; inference reads the ONNX files
GLOSSARY = "glossary.safetensors"
PHOTOS = "photos.txt"
FILES = (CARD, TENSORS, GLOSSARY, PHOTOS, *(f"{stage}.onnx" for stage in STAGES))


def files_in(folder: Path) -> list[Path]:
    """The card first. A network that runs in torch has no ONNX files."""
    return [folder / name for name in FILES if (folder / name).exists()]


@dataclass(frozen=True)
class Weights:
    folder: Path
    scenes: str
    """The fingerprint of the scenes that these weights were trained on."""
    settings: dict[str, Any]
    calibration: Calibration
    glossary: dict[str, np.ndarray]
    """The embeddings of terms that fine-tuning taught."""

    @property
    def network(self) -> NetworkSettings:
        return NetworkSettings(**self.settings["network"])

    def trained_photos(self) -> set[str]:
        """The fingerprints of the photo files that these weights have learned from."""
        return set((self.folder / PHOTOS).read_text(encoding="utf-8").split())

    def save(self, trained_photos: Iterable[str]) -> None:
        with replacing(self.folder / PHOTOS) as scratch:
            scratch.write_text("".join(f"{photo}\n" for photo in sorted(trained_photos)), encoding="utf-8")
        with replacing(self.folder / GLOSSARY) as scratch:
            scratch.write_bytes(safetensors.numpy.save(self.glossary))
        card = {"format": FORMAT, "scenes": self.scenes, "settings": self.settings}
        with replacing(self.folder / CARD) as scratch:
            text = json.dumps(card | {"calibration": asdict(self.calibration)}, indent=2)
            scratch.write_text(text + "\n", encoding="utf-8")

    @classmethod
    def open(cls, folder: Path, scenes: str) -> Self:
        try:
            card = json.loads((folder / CARD).read_bytes())
            check_weights(folder, card, FORMAT, scenes)
            calibration = Calibration(**card["calibration"])
            glossary = safetensors.numpy.load((folder / GLOSSARY).read_bytes())
            NetworkSettings(**card["settings"]["network"])
            return cls(folder, card["scenes"], card["settings"], calibration, glossary)
        except (OSError, ValueError, KeyError, TypeError, SafetensorError) as error:
            raise DeixisError(
                f"{folder}: has no readable {CARD} and {GLOSSARY}; "
                "give a folder made by `deixis train` or `deixis prepare`."
            ) from error
