"""The verifier's files: a subfolder of a model's folder."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from deixis.encoders.groups import BASE_GROUPS, check_trained_on, listed
from deixis.encoders.siglip2.spec import SECOND_GROUPS
from deixis.grounding.weights import DEFAULT
from deixis.integrity import are_sound, check_files, checksums_of_trained, damaged
from deixis.storage import SHIPPED, replacing
from deixis.verification.adapter import Adapter
from deixis.verification.part_encoder import Tables
from deixis.versions import check_version

FORMAT = 4
VERIFIER_FOLDER = "verifier"
CARD = "verifier.json"
TABLES, PART_SCORER, FUSION = "tables.safetensors", "parts.onnx", "fusion.onnx"
ADAPTER = "adapter.safetensors"  # only after fine-tuning
TRAINED = (TABLES, PART_SCORER, FUSION, ADAPTER)
UNCHECKED = 20.0  # the shift for a word that format 3 left unchecked, with which its check passes
NEEDED_GROUPS = (*BASE_GROUPS, *SECOND_GROUPS)


@dataclass(frozen=True)
class VerifierWeights:
    folder: Path
    tables: Tables
    min_presence: float = 0.5
    """Below this chance that the thing is there, the default answer is "not there"."""
    adapter: Adapter = field(default_factory=Adapter)

    def save(self) -> None:
        """The graphs are exported before."""
        with replacing(self.folder / TABLES) as scratch:
            halved = {name: table.astype(np.float16) for name, table in vars(self.tables).items()}
            scratch.write_bytes(safetensors.numpy.save(halved))
        if self.adapter.probes or self.adapter.shifts:
            with replacing(self.folder / ADAPTER) as scratch:
                scratch.write_bytes(safetensors.numpy.save(self.adapter.arrays()))
        card = {"format": FORMAT, "min_presence": self.min_presence, "shifts": self.adapter.shifts}
        card |= listed(NEEDED_GROUPS)
        with replacing(self.folder / CARD) as scratch:
            text = json.dumps(card | {"checksums": checksums_of_trained(self.folder, TRAINED)}, indent=2)
            scratch.write_text(text + "\n", encoding="utf-8")

    @classmethod
    def open(cls, folder: Path) -> Self:
        try:
            card = json.loads((folder / CARD).read_bytes())
            check_version(folder, "these weights", card["format"], FORMAT)
            check_trained_on(folder, card, NEEDED_GROUPS)
            check_files(folder, TRAINED, dict(card["checksums"]), {})
            shifts = dict(card["shifts"]) if card["format"] > 3 else dict.fromkeys(card["unchecked_words"], UNCHECKED)
            if not (0 <= card["min_presence"] <= 1 and are_sound(shifts.values())):
                raise damaged(folder / CARD)
            halved = safetensors.numpy.load((folder / TABLES).read_bytes())
            tables = Tables(**{name: table.astype(np.float32) for name, table in halved.items()})
            adapter = Adapter(shifts=shifts)
            if ADAPTER in card["checksums"]:
                adapter = Adapter.from_arrays(safetensors.numpy.load((folder / ADAPTER).read_bytes()), shifts)
            return cls(folder, tables, card["min_presence"], adapter)
        except (OSError, ValueError, KeyError, TypeError, SafetensorError) as error:
            raise damaged(folder) from error


def has_verifier(model_folder: Path) -> bool:
    """The folders of 0.2 have none, and nor do those that were prepared at the fast quality."""
    return model_folder == DEFAULT or (model_folder / VERIFIER_FOLDER).exists()


def verifier_folder(model_folder: Path) -> Path:
    """A model without a verifier of its own takes the shipped one."""
    return model_folder / VERIFIER_FOLDER if (model_folder / VERIFIER_FOLDER).exists() else SHIPPED / VERIFIER_FOLDER
