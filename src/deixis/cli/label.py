"""The command `label`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Exit, Option

import deixis
from deixis.cli.index import Every, Exclude, IndexLocation, Ray, tell_skipped
from deixis.cli.options import Device, ModelFolder, Overwrite, Quality, Threads


def label(
    folder: Annotated[Path, Argument(metavar="FOLDER", readable=False)],
    texts: Annotated[list[str] | None, Argument(metavar="[TEXT]...", help="Each is a class, in quotes.")] = None,
    classes: Annotated[Path | None, Option(metavar="FILE", help="A class name on each line, or TOML.")] = None,
    format: Annotated[Literal["coco", "yolo", "csv", "label-studio"] | None, Option(help="What to write.")] = None,
    out: Annotated[Path | None, Option(metavar="PATH", help="A file, or for YOLO a folder.")] = None,
    limit: Annotated[int | None, Option(metavar="N", help="The most boxes of a class in a photo.")] = None,
    min_confidence: Annotated[float | None, Option(metavar="P", help="Keep exactly the boxes that reach it.")] = None,
    masks: Annotated[bool, Option("--masks", help="Write a segmentation dataset.")] = False,
    polygons: Annotated[bool, Option("--polygons", help="Write masks as polygons in COCO and Label Studio.")] = False,
    sample: Annotated[int | None, Option(metavar="N", help="Label only this many files, as a preview.")] = None,
    draw: Annotated[Path | None, Option(metavar="DIR", help="Write each picture with its boxes.")] = None,
    overwrite: Overwrite = False,
    every: Every = None,
    track_ids: Annotated[bool, Option("--track-ids", help="Give a thing one id through its video.")] = False,
    exclude: Exclude = None,
    image_url: Annotated[str | None, Option(metavar="URL", help="Where Label Studio finds the folder.")] = None,
    index: IndexLocation = None,
    ray: Ray = None,
    model: ModelFolder = None,
    quality: Quality = None,
    threads: Threads = None,
    device: Device = "cpu",
) -> None:
    """Box every match in every photo under a folder. A rerun resumes. Exits with 1 when nothing matches."""
    from deixis.cli.outputs import printing_beside
    from deixis.labelling import run

    report = run.label(
        folder,
        texts or (),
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
        exclude=exclude or (),
        image_url=image_url,
        index=index,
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
