"""The recogniser's files, which every model shares."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import safetensors.numpy

from deixis.integrity import check_folder, write_checksums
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
        write_checksums(self.folder / CARD, TRAINED)

    @classmethod
    def open(cls, folder: Path = FOLDER) -> Self:
        check_folder(folder / CARD, TRAINED)
        return cls(folder, safetensors.numpy.load_file(folder / LABEL_TABLE)["labels"].astype(np.float32))
