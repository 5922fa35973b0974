"""A model as one self-contained folder."""

import shutil
from pathlib import Path

from deixis.errors import DeixisError
from deixis.grounding.weights import files_in
from deixis.model import Model
from deixis.paraphrase.weights import FOLDER, paraphrase_folder
from deixis.storage import is_vacant, real_path, refusing_unwritable
from deixis.verification.weights import VERIFIER_FOLDER, verifier_folder


def write_bundle(model: Model, out: Path, *, masks: bool = False) -> None:
    """Copy the weights and the prepared encoders, and with `masks` the mask model."""
    if not is_vacant(out):
        raise DeixisError(f"{out}: is not empty; choose a new folder.")
    encoders = [model.backbone, *(each.folder for each in (model.eye.second, masks and model.mask_model) if each)]
    with refusing_unwritable(out):
        real_path(out).mkdir(parents=True, exist_ok=True)
        for folder in encoders:
            shutil.copytree(folder, out / folder.name)
        shutil.copytree(paraphrase_folder(model.weights.folder), out / FOLDER)
        if model.eye.second:
            shutil.copytree(verifier_folder(model.weights.folder), out / VERIFIER_FOLDER)
        copy_finder(model.weights.folder, out)


def copy_finder(folder: Path, out: Path) -> None:
    """Its card goes last, so a part copy does not load."""
    for file in reversed(files_in(folder)):
        shutil.copyfile(file, out / file.name)
