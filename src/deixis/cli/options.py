"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from deixis.errors import DeixisError

Photo = Annotated[Path, Argument(metavar="PHOTO", readable=False)]
Draw = Annotated[Path | None, Option(metavar="OUT", help="Write the photo with its boxes.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace files that are in the way, but never an input.")]
ModelFolder = Annotated[
    Path | None,
    Option("--model", metavar="DIR", help="A folder made by `train` or `prepare`.", show_default=False),
]
Quality = Annotated[
    Literal["fast", "standard", "high"] | None,
    Option(
        help="Fast skips the check of each part; high finds smaller things. By default standard, or what is stored."
    ),
]
Threads = Annotated[int | None, Option(metavar="N", help="By default, one for each physical core.")]
Device = Annotated[str, Option(metavar="cpu|cuda[:N]", help="Where to run.")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object a line.")]
Images = Annotated[Path | None, Option(metavar="DIR", help="Where the photos are, if not where the data says.")]


def box_corners(box: str | None) -> list[float] | None:
    """Of `--box`, which may be in brackets as the commands print it."""
    if box is None:
        return None
    try:
        x1, y1, x2, y2 = map(float, box.strip("[]() ").split(","))
    except ValueError:
        raise DeixisError(f"--box is {box!r}; give X1,Y1,X2,Y2 in pixels, such as 120,40,300,420.") from None
    return [x1, y1, x2, y2]
