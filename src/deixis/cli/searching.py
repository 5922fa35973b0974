"""The commands `index` and `search`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import deixis
from deixis.cli.folders import Every, Ray, tell_skipped
from deixis.cli.options import Device, ModelFolder, Quality, Threads

IndexLocation = Annotated[
    str | None,
    Option("--index", metavar="DIR", help="A folder or URI. By default $DEIXIS_INDEX, or else .deixis-index."),
]


def index(
    folder: Annotated[Path, Argument(metavar="FOLDER", readable=False)],
    location: IndexLocation = None,
    every: Every = None,
    ray: Ray = None,
    forget: Annotated[bool, Option("--forget", help="Take the folder's photos out of the index.")] = False,
    model: ModelFolder = None,
    quality: Quality = "fast",
    threads: Threads = None,
    device: Device = "cpu",
) -> None:
    """See every photo under a folder once, for `search` and `label`. A rerun takes only what has changed."""
    from deixis.collection.index import Index

    opened = Index(location)
    if forget:
        print(f"{opened.location}: {opened.forget(folder)} removed")
        return
    opened.model = deixis.load(model, quality=quality, threads=threads, device=device)
    report = opened.update(folder, every, ray)
    tell_skipped(report.skipped)
    print(
        f"{opened.location}: {report.added} added, {report.changed} changed, {report.removed} removed, "
        f"{report.unchanged} unchanged, {len(report.skipped)} skipped"
    )


def search() -> None: ...
