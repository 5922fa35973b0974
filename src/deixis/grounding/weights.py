"""A folder of trained weights."""

import filecmp
import json
from collections.abc import Iterable
from dataclasses import asdict, astuple, dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from deixis.encoders.groups import check_trained_on, listed
from deixis.encoders.owlvit.spec import EMBEDDING_WIDTH
from deixis.errors import DeixisError
from deixis.grounding.calibration import Calibration
from deixis.grounding.settings import NetworkSettings
from deixis.grounding.stages import STAGES
from deixis.integrity import are_sound, check_files, checksums_of_trained, damaged
from deixis.storage import SHIPPED, replacing
from deixis.versions import check_version
from deixis.vision.palette import Palette

FORMAT = 2
DEFAULT = SHIPPED / "finder"
CARD = "model.json"
TENSORS = "finder.safetensors"  # for training further; inference reads the ONNX files
GLOSSARY = "glossary.safetensors"
PHOTOS = "photos.txt"
GRAPHS = tuple(f"{stage}.onnx" for stage in STAGES)
FILES = (CARD, TENSORS, GLOSSARY, PHOTOS, *GRAPHS)
TRAINED = (TENSORS, GLOSSARY, *GRAPHS)
RELEASED = {  # the checksums of the files that 0.2.0 shipped
    "finder.safetensors": "8b1080b4bc24802c",
    "encode.onnx": "12d7a0ef1bb02a37",
    "step.onnx": "bfd881dea075dc6c",
    "match.onnx": "ddb1275cfda63220",
}


def files_in(folder: Path) -> list[Path]:
    """The card first. A network that runs in torch has no ONNX files."""
    return [folder / name for name in FILES if (folder / name).exists()]


@dataclass(frozen=True)
class Weights:
    folder: Path
    settings: dict[str, Any]
    calibration: Calibration
    glossary: dict[str, np.ndarray]
    """The embeddings of terms that fine-tuning taught."""
    taught_nouns: tuple[str, ...] | None = None
    """The class names that the user's rows taught the finder. None in weights that know nothing of the recogniser."""
    palette: Palette | None = None
    """The colours of the user's pictures, if the model sees them as grey."""

    @property
    def uses_recogniser(self) -> bool:
        return self.taught_nouns is not None

    @property
    def network(self) -> NetworkSettings:
        return NetworkSettings(**self.settings["network"])

    def trained_photos(self) -> set[str]:
        """The fingerprints of the photo files that these weights have learned from."""
        try:
            return set((self.folder / PHOTOS).read_text(encoding="utf-8").split())
        except (OSError, ValueError) as error:
            raise damaged(self.folder / PHOTOS) from error

    def save(self, trained_photos: Iterable[str]) -> None:
        with replacing(self.folder / PHOTOS) as scratch:
            scratch.write_text("".join(f"{photo}\n" for photo in sorted(trained_photos)), encoding="utf-8")
        with replacing(self.folder / GLOSSARY) as scratch:
            scratch.write_bytes(safetensors.numpy.save(self.glossary))
        card = {"format": FORMAT, "settings": self.settings} | listed(self.network.groups)
        card |= {"taught_nouns": self.taught_nouns, "palette": self.palette and asdict(self.palette)}
        card |= {"calibration": asdict(self.calibration), "checksums": checksums_of_trained(self.folder, TRAINED)}
        with replacing(self.folder / CARD) as scratch:
            scratch.write_text(json.dumps(card, indent=2) + "\n", encoding="utf-8")

    @classmethod
    def open(cls, folder: Path) -> Self:
        try:
            card = json.loads((folder / CARD).read_bytes())
            check_version(folder, "these weights", card["format"], FORMAT)
            check_trained_on(folder, card, NetworkSettings(**card["settings"]["network"]).groups)
            check_files(folder, TRAINED, dict(card.get("checksums", {})), RELEASED)
            calibration = Calibration(**card["calibration"])
            is_whole = card["calibration"].keys() == asdict(calibration).keys()
            if not (is_whole and are_sound(astuple(calibration)) and 0 <= calibration.min_presence <= 1):
                raise damaged(folder / CARD)
            glossary = safetensors.numpy.load((folder / GLOSSARY).read_bytes())
            if not all(map(_is_embedding, glossary.values())):
                raise damaged(folder / GLOSSARY)
            is_shipped = filecmp.cmp(folder / TENSORS, DEFAULT / TENSORS)  # or a prepared copy of them
            nouns = () if is_shipped else card.get("taught_nouns")
            taught = None if nouns is None else tuple(map(str, nouns))
            palette = Palette.from_json(card["palette"]) if card.get("palette") else None
            return cls(folder, card["settings"], calibration, glossary, taught, palette)
        except (OSError, ValueError, KeyError, TypeError, SafetensorError) as error:
            raise DeixisError(
                f"{folder}: has no readable {CARD} and {GLOSSARY}; "
                "give a folder made by `deixis train` or `deixis prepare`."
            ) from error


def _is_embedding(vector: np.ndarray) -> bool:
    return vector.shape == (EMBEDDING_WIDTH,) and bool(abs(np.linalg.norm(vector) - 1) < 0.01)
