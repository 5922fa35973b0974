"""The recogniser's files, which every model shares."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from deixis.integrity import check_files, checksums_of_trained, damaged
from deixis.storage import SHIPPED, replacing

FOLDER = SHIPPED / "recogniser"
CARD = "recogniser.json"
LABEL_TABLE, REGION_SCORER, OBJECT_SCORER = "labels.safetensors", "regions.onnx", "objects.onnx"
TRAINED = (LABEL_TABLE, REGION_SCORER, OBJECT_SCORER)


@dataclass(frozen=True)
class RecogniserWeights:
    folder: Path
    labels: np.ndarray
    """(labels, 512): the backbone's embedding of each label with its article."""

    def save(self) -> None:
        """The graphs are exported before."""
        with replacing(self.folder / LABEL_TABLE) as scratch:
            scratch.write_bytes(safetensors.numpy.save({"labels": self.labels.astype(np.float16)}))
        with replacing(self.folder / CARD) as scratch:
            card = {"checksums": checksums_of_trained(self.folder, TRAINED)}
            scratch.write_text(json.dumps(card, indent=2) + "\n", encoding="utf-8")

    @classmethod
    def open(cls, folder: Path = FOLDER) -> Self:
        try:
            check_files(folder, TRAINED, dict(json.loads((folder / CARD).read_bytes())["checksums"]), {})
            return cls(folder, safetensors.numpy.load((folder / LABEL_TABLE).read_bytes())["labels"].astype(np.float32))
        except (OSError, ValueError, KeyError, TypeError, SafetensorError) as error:
            raise damaged(folder) from error
