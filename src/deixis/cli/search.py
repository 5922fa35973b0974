"""The command `search`."""

import json
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from click import argument, command, option
from click.exceptions import Exit

import deixis
from deixis.cli import options
from deixis.cli.options import READABLE, box_corners

if TYPE_CHECKING:
    from deixis.index.hit import Hit


@command
@argument("text", required=False, help="A thing, a scene or an occasion, in quotes.")
@option("--like", metavar="PHOTO", type=Path, help="In place of a text: find more like this photo.")
@option("--box", metavar="X1,Y1,X2,Y2", help="The thing in that photo, in pixels.")
@options.index
@option("--limit", metavar="N", type=int, default=10, help="The most photos to give.")
@options.as_json
@option("--all", "all_boxes", is_flag=True, help="Give all that fit in each photo, not the best one.")
@options.min_confidence
@option("--shortlist", metavar="N", type=int, help="Reason over this many photos.")
@option("--draw", metavar="OUT", type=READABLE, help="Write a contact sheet.")
@option("--crops", metavar="DIR", type=READABLE, help="Write each box to this new or empty folder.")
@options.overwrite
@options.model
@options.threads
@options.device
def search(
    text: str | None,
    like: Path | None,
    box: str | None,
    location: str | None,
    limit: int,
    as_json: bool,
    all_boxes: bool,
    min_confidence: float | None,
    shortlist: int | None,
    draw: Path | None,
    crops: Path | None,
    overwrite: bool,
    model: Path | None,
    threads: int | None,
    device: str,
) -> None:
    """Find the indexed photos that fit the text, or that are like a photo. Exits with 1 when none does."""
    from deixis.cli.outputs import printing_beside
    from deixis.index import contact_sheet
    from deixis.index.core import Index, default_index
    from deixis.progress import tell
    from deixis.storage import Guard, among

    corners, place = box_corners(box), location or default_index()
    load: Callable[[], deixis.Model] = partial(deixis.load, model, threads=threads, device=device)
    if Path(place).expanduser().is_dir():  # or else the error should come before any download
        load = ThreadPoolExecutor(1).submit(load).result  # while LanceDB is imported, which takes longer
    opened = Index(location, load)
    guard = Guard(overwrite, {"a photo of the index": opened.holds, "the photo itself": among([like])})
    contact_sheet.check_outputs(draw, crops, limit, guard)
    hits = opened.search(text, limit, min_confidence, like=like, box=corners, shortlist=shortlist, all_boxes=all_boxes)
    with printing_beside(draw):
        for hit in hits:
            print(json.dumps(hit.to_dict()) if as_json else "\n".join(_lines(hit)))
    if not hits:
        tell("Nothing fits. To see the closest photos, add --min-confidence 0.")
        raise Exit(1)
    if crops:  # first, since the sheet may go into their folder
        contact_sheet.save_crops(hits, crops, guard)
    if draw:
        contact_sheet.save_sheet(hits, draw, guard)


def _lines(hit: "Hit") -> Iterator[str]:
    name = str(hit.path) if str(hit.path).isprintable() else ascii(str(hit.path))
    when = "" if hit.frame is None else f" frame {hit.frame} ({hit.seconds:.1f} s)"
    for match in hit.answer.matches:
        yield f"{name}{when}: {[round(x) for x in match.xyxy]} {match.confidence:.2f} {match.label}"
