"""The command `track`."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Exit, Option

import deixis
from deixis.cli.options import AsJson, Device, ModelFolder, Overwrite, Quality, Threads, box_corners

if TYPE_CHECKING:
    from deixis.tracking.results import TrackedFrame, TrackedMatch


def track(
    video: Annotated[Path, Argument(metavar="VIDEO", readable=False)],
    text: Annotated[str | None, Argument(metavar="[TEXT]", help="The thing as it first appears, in quotes.")] = None,
    every: Annotated[bool, Option("--all", help="Follow all that fit, and let new ones join.")] = False,
    box: Annotated[str | None, Option(metavar="X1,Y1,X2,Y2", help="Start from this box in the first frame.")] = None,
    min_confidence: Annotated[float | None, Option(metavar="P", help="What a thing needs to be chosen.")] = None,
    masks: Annotated[bool, Option("--masks", help="Give each match a mask, in JSON and --draw.")] = False,
    as_json: AsJson = False,
    out: Annotated[Path | None, Option(metavar="FILE", help="Write the tracks: .jsonl, .csv or .xml.")] = None,
    format: Annotated[Literal["jsonl", "mot", "cvat"] | None, Option(help="By default, by the ending.")] = None,
    draw: Annotated[Path | None, Option(metavar="OUT.mp4", help="Write the video with its boxes.")] = None,
    overwrite: Overwrite = False,
    model: ModelFolder = None,
    quality: Quality = None,
    threads: Threads = None,
    device: Device = "cpu",
) -> None:
    """Follow what a text describes through a video. Exits with 1 when it never appears."""
    from deixis import progress
    from deixis.cli.outputs import printing_beside
    from deixis.media.video import open_video
    from deixis.storage import Guard, among
    from deixis.tracking.output import TrackFiles
    from deixis.tracking.run import Request

    request = Request(video, text, None if every else 1, box_corners(box), min_confidence, masks)
    files = TrackFiles(video, out, format, draw, Guard(overwrite, {"the video itself": among([video])}))
    files.check()
    with open_video(video) as opened:
        length = opened.length

    frames = request.frames(deixis.load(model, quality=quality, threads=threads, device=device))
    seen = Counter[int]()
    with printing_beside(out, draw):
        files.write(_printed(progress.track(frames, "Tracking", length), as_json, seen))
        if not seen and not as_json:
            print(f"{' '.join((text or 'the box').split())}: not there")
    raise Exit(0 if seen else 1)


def _printed(frames: Iterable["TrackedFrame"], as_json: bool, seen: Counter[int]) -> Iterator["TrackedFrame"]:
    """As JSON each frame, and as text each thing that comes or goes. Counts each id's frames."""
    from tqdm import tqdm

    before: dict[int, TrackedMatch] = {}
    for frame in frames:
        now, when = {each.track_id: each for each in frame.matches}, f"frame {frame.frame} ({frame.seconds:.2f} s)"
        changes = [f"{when}: {key} is gone" for key in before if key not in now]
        changes += [
            f"{when}: {key} {'is back' if seen[key] else 'appears'} at {[*map(round, match.xyxy)]}"
            for key, match in now.items()
            if key not in before
        ]
        for line in [json.dumps(frame.to_dict())] if as_json else changes:
            with tqdm.external_write_mode():
                print(line, flush=True)
        seen.update(now.keys())
        before = now
        yield frame
