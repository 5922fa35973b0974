"""The command `label`."""

from functools import partial
from pathlib import Path

from click import Choice, argument, command, option
from click.exceptions import Exit

import deixis
from deixis.cli import options
from deixis.cli.index import tell_skipped
from deixis.cli.options import READABLE


@command
@argument("folder", type=Path)
@argument("texts", metavar="[TEXT]...", nargs=-1, help="Each is a class, in quotes.")
@option("--classes", metavar="FILE", type=READABLE, help="A class name on each line, or TOML.")
@option("--format", type=Choice(["coco", "yolo", "csv", "label-studio"]), help="What to write.")
@option("--out", metavar="PATH", type=READABLE, help="A file, or for YOLO a folder.")
@option("--limit", metavar="N", type=int, help="The most boxes of a class in a photo.")
@option("--min-confidence", metavar="P", type=float, help="Keep exactly the boxes that reach it.")
@option("--masks", is_flag=True, help="Write a segmentation dataset.")
@option("--polygons", is_flag=True, help="Write masks as polygons in COCO and Label Studio.")
@option("--sample", metavar="N", type=int, help="Label only this many files, as a preview.")
@option("--draw", metavar="DIR", type=READABLE, help="Write each picture with its boxes.")
@options.overwrite
@options.every
@option("--track-ids", is_flag=True, help="Give a thing one id through its video.")
@options.exclude
@option("--image-url", metavar="URL", help="Where Label Studio finds the folder.")
@options.index
@options.ray
@options.loading
def label(
    folder: Path,
    texts: tuple[str, ...],
    classes: Path | None,
    format: str | None,
    out: Path | None,
    limit: int | None,
    min_confidence: float | None,
    masks: bool,
    polygons: bool,
    sample: int | None,
    draw: Path | None,
    overwrite: bool,
    every: float | None,
    track_ids: bool,
    exclude: tuple[str, ...],
    image_url: str | None,
    location: str | None,
    ray: str | None,
    model: Path | None,
    quality: options.Quality | None,
    threads: int | None,
    device: str,
) -> None:
    """Box every match in every photo under a folder. A rerun resumes. Exits with 1 when nothing matches."""
    from deixis.cli.outputs import printing_beside
    from deixis.labelling import run

    report = run.label(
        folder,
        texts,
        classes=classes,
        format=format,
        out=out,
        limit=limit,
        min_confidence=min_confidence,
        masks=masks,
        polygons=polygons,
        sample=sample,
        draw=draw,
        overwrite=overwrite,
        every=every,
        track_ids=track_ids,
        exclude=exclude,
        image_url=image_url,
        index=location,
        ray=ray,
        model=partial(deixis.load, model, quality=quality, threads=threads, device=device),
    )
    tell_skipped(report.skipped)
    counts = f"{report.pictures} labelled, {report.from_index} from the index, {len(report.skipped)} skipped"
    with printing_beside(out):
        print(f"{out or draw}: {counts}")
        for name, boxes in report.boxes.items():
            print(f"  {name}: {boxes} {'box' if boxes == 1 else 'boxes'}")
        if report.review:
            print(f"{report.review}: the least certain first")
    raise Exit(0 if report else 1)
