"""The options that the commands for the shipped networks share."""

from pathlib import Path
from typing import Annotated

from typer import Option

Instances = Annotated[Path, Option(help="COCO boxes of every object.")]
HoldOut = Annotated[str, Option(help="A regular expression: texts that match are left out.")]
HoldOutPhotos = Annotated[float, Option(help="The share of captioned photos to leave unseen.")]
