"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Literal, get_args

import click
from click import Choice, argument, option

from deixis.errors import DeixisError

Quality = Literal["fast", "standard", "high"]
READABLE = click.Path(path_type=Path)  # if it exists
DATA_HELP = "JSON Lines, CSV, a COCO export or phrase file, or a benchmark's folder."

photo = argument("photo", type=Path)
draw = option("--draw", metavar="OUT", type=READABLE, help="Write the photo with its boxes.")
overwrite = option("--overwrite", is_flag=True, help="Replace files that are in the way, but never an input.")
as_json = option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
min_confidence = option("--min-confidence", metavar="P", type=float, help="0 always chooses.")

model = option("--model", metavar="DIR", type=READABLE, help="A folder made by `train` or `prepare`.")
quality = option(
    "--quality",
    type=Choice(get_args(Quality)),
    help="Fast skips the check of each part; high finds smaller things. By default standard, or what is stored.",
)
threads = option("--threads", metavar="N", type=int, help="By default, one for each physical core.")
device = option("--device", metavar="cpu|cuda[:N]", default="cpu", help="Where to run.")

index = option(
    "--index", "location", metavar="DIR", help="A folder or URI. By default $DEIXIS_INDEX, or else .deixis-index."
)
every = option("--every", metavar="SECONDS", type=float, help="Take videos too, one frame in this many seconds.")
exclude = option(
    "--exclude", metavar="GLOB", multiple=True, help="Leave out the files and folders that match. May be repeated."
)
ray = option("--ray", metavar="ADDRESS", help="Work on this Ray cluster: HOST:PORT, or auto.")

images = option("--images", metavar="DIR", type=READABLE, help="Where the photos are, if not where the data says.")
classes = option(
    "--classes", metavar="FILE", type=READABLE, help="Texts for the classes of a COCO export or label's CSV."
)
boxes = option(
    "--boxes",
    metavar="detected|truth|both|detr",
    default="detected",
    help="The boxes to choose among. Your own: module:name.",
)
features = option("--features", metavar="DIR", type=READABLE, help="Precomputed region features, with their boxes.")
instances = option(
    "--instances", metavar="FILE", type=READABLE, help="COCO boxes of every object, for --boxes and training."
)
training_device = option("--device", metavar="cpu|cuda", default="cpu", help="Where to train.")
task = option(
    "--task", type=Choice(["finding", "paraphrases"]), default="finding", help="Paraphrases need Flickr30k Entities."
)


def loading(command: Callable[..., None]) -> Callable[..., None]:
    """The arguments of `deixis.load`."""
    return model(quality(threads(device(command))))


def box_corners(box: str | None) -> list[float] | None:
    """Of `--box`, which may be in brackets as the commands print it."""
    if box is None:
        return None
    try:
        x1, y1, x2, y2 = map(float, box.strip("[]() ").split(","))
    except ValueError:
        raise DeixisError(f"--box is {box!r}; give X1,Y1,X2,Y2 in pixels, such as 120,40,300,420.") from None
    return [x1, y1, x2, y2]
