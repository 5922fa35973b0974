"""The command `track`."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from click import Choice, argument, command, option
from click.exceptions import Exit

import deixis
from deixis.cli import options
from deixis.cli.options import READABLE, box_corners

if TYPE_CHECKING:
    from deixis.tracking.results import TrackedFrame, TrackedMatch


@command
@argument("video", type=Path)
@argument("text", required=False, help="The thing as it first appears, in quotes.")
@option("--all", "every", is_flag=True, help="Follow all that fit, and let new ones join.")
@option("--box", metavar="X1,Y1,X2,Y2", help="Start from this box in the first frame.")
@option("--min-confidence", metavar="P", type=float, help="What a thing needs to be chosen.")
@option("--masks", is_flag=True, help="Give each match a mask, in JSON and --draw.")
@options.as_json
@option("--out", metavar="FILE", type=READABLE, help="Write the tracks: .jsonl, .csv or .xml.")
@option("--format", type=Choice(["jsonl", "mot", "cvat"]), help="By default, by the ending.")
@option("--draw", metavar="OUT.mp4", type=READABLE, help="Write the video with its boxes.")
@options.overwrite
@options.loading
def track(
    video: Path,
    text: str | None,
    every: bool,
    box: str | None,
    min_confidence: float | None,
    masks: bool,
    as_json: bool,
    out: Path | None,
    format: str | None,
    draw: Path | None,
    overwrite: bool,
    model: Path | None,
    quality: options.Quality | None,
    threads: int | None,
    device: str,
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
