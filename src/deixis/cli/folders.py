"""What the commands that read a whole folder share."""

from collections.abc import Iterable
from typing import Annotated

from typer import Option

from deixis.media.folders import Skipped

Every = Annotated[float | None, Option(metavar="SECONDS", help="Take videos too, one frame in this many seconds.")]
Exclude = Annotated[
    list[str] | None, Option(metavar="GLOB", help="Leave out the files and folders that match. May be repeated.")
]
Ray = Annotated[str | None, Option(metavar="ADDRESS", help="Work on this Ray cluster: HOST:PORT, or auto.")]


def tell_skipped(skipped: Iterable[Skipped]) -> None:
    from deixis.progress import tell

    for each in skipped:
        tell(f"skipped {each}")
