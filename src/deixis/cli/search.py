"""The command `search`."""

import json
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

import deixis
from deixis.cli.index import IndexLocation
from deixis.cli.options import AsJson, Device, ModelFolder, Overwrite, Threads, box_corners

if TYPE_CHECKING:
    from deixis.index.hit import Hit


def search(
    text: Annotated[str | None, Argument(metavar="[TEXT]", help="A thing, a scene or an occasion, in quotes.")] = None,
    like: Annotated[
        Path | None, Option(metavar="PHOTO", readable=False, help="In place of a text: find more like this photo.")
    ] = None,
    box: Annotated[str | None, Option(metavar="X1,Y1,X2,Y2", help="The thing in that photo, in pixels.")] = None,
    location: IndexLocation = None,
    limit: Annotated[int, Option(metavar="N", help="The most photos to give.")] = 10,
    as_json: AsJson = False,
    all_boxes: Annotated[bool, Option("--all", help="Give all that fit in each photo, not the best one.")] = False,
    min_confidence: Annotated[float | None, Option(metavar="P", help="0 always chooses.")] = None,
    shortlist: Annotated[int | None, Option(metavar="N", help="Reason over this many photos.")] = None,
    draw: Annotated[Path | None, Option(metavar="OUT", help="Write a contact sheet.")] = None,
    crops: Annotated[Path | None, Option(metavar="DIR", help="Write each box to this new or empty folder.")] = None,
    overwrite: Overwrite = False,
    model: ModelFolder = None,
    threads: Threads = None,
    device: Device = "cpu",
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
