"""A model as one self-contained folder."""

import shutil
from pathlib import Path

from deixis.errors import DeixisError
from deixis.model import Model
from deixis.paraphrase.weights import FOLDER, paraphrase_folder
from deixis.reasoning.weights import files_in
from deixis.storage import is_vacant


def write_bundle(model: Model, out: Path) -> None:
    """Copy the weights and the prepared backbone."""
    if not is_vacant(out):
        raise DeixisError(f"{out}: is not empty; choose a new folder.")
    try:
        shutil.copytree(model.backbone, out / model.backbone.name)
        shutil.copytree(paraphrase_folder(model.weights.folder), out / FOLDER)
        copy_finder(model.weights.folder, out)
    except OSError as error:
        raise DeixisError(f"{out}: cannot be written ({error.strerror or error}); choose another place.") from error


def copy_finder(folder: Path, out: Path) -> None:
    """Its card goes last, so a part copy does not load."""
    for file in reversed(files_in(folder)):
        shutil.copyfile(file, out / file.name)
