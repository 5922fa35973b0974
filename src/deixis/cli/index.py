"""The command `index`, whose options for reading a folder `label` shares."""

import sys
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import deixis
from deixis.cli.options import Device, ModelFolder, Quality, Threads
from deixis.errors import DeixisError

IndexLocation = Annotated[
    str | None,
    Option("--index", metavar="DIR", help="A folder or URI. By default $DEIXIS_INDEX, or else .deixis-index."),
]
Every = Annotated[float | None, Option(metavar="SECONDS", help="Take videos too, one frame in this many seconds.")]
Exclude = Annotated[
    list[str] | None, Option(metavar="GLOB", help="Leave out the files and folders that match. May be repeated.")
]
Ray = Annotated[str | None, Option(metavar="ADDRESS", help="Work on this Ray cluster: HOST:PORT, or auto.")]


def index(
    folder: Annotated[Path, Argument(metavar="FOLDER", readable=False)],
    location: IndexLocation = None,
    every: Every = None,
    exclude: Exclude = None,
    ray: Ray = None,
    forget: Annotated[bool, Option("--forget", help="Take the folder's photos out of the index.")] = False,
    model: ModelFolder = None,
    quality: Quality = None,
    threads: Threads = None,
    device: Device = "cpu",
) -> None:
    """See every photo under a folder once, for `search` and `label`. A rerun takes only what has changed."""
    from deixis.index.core import Index

    opened = Index(location, partial(deixis.load, model, quality=quality, threads=threads, device=device))
    if forget and exclude:
        raise DeixisError("--forget: takes no --exclude; to drop the files that match, leave out --forget.")
    if forget:
        print(f"{opened.location}: {opened.forget(folder)} removed")
        return
    report = opened.update(folder, every, ray, exclude=exclude or ())
    tell_skipped(report.skipped)
    print(
        f"{opened.location}: {report.added} added, {report.changed} changed, {report.removed} removed, "
        f"{report.unchanged} unchanged, {len(report.skipped)} skipped"
    )


def tell_skipped(skipped: Iterable[object]) -> None:
    for each in skipped:
        print(f"skipped {each}", file=sys.stderr)
