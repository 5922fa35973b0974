"""The command `index`."""

import sys
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from click import argument, command, option

import deixis
from deixis.cli import options
from deixis.errors import DeixisError


@command
@argument("folder", type=Path)
@options.index
@options.every
@options.exclude
@options.ray
@option("--forget", is_flag=True, help="Take the folder's photos out of the index.")
@options.loading
def index(
    folder: Path,
    location: str | None,
    every: float | None,
    exclude: tuple[str, ...],
    ray: str | None,
    forget: bool,
    model: Path | None,
    quality: options.Quality | None,
    threads: int | None,
    device: str,
) -> None:
    """See every photo under a folder once, for `search` and `label`. A rerun takes only what has changed."""
    from deixis.index.core import Index

    opened = Index(location, partial(deixis.load, model, quality=quality, threads=threads, device=device))
    if forget and exclude:
        raise DeixisError("--forget: takes no --exclude; to drop the files that match, leave out --forget.")
    if forget:
        print(f"{opened.location}: {opened.forget(folder)} removed")
        return
    report = opened.update(folder, every, ray, exclude=exclude)
    tell_skipped(report.skipped)
    print(
        f"{opened.location}: {report.added} added, {report.changed} changed, {report.removed} removed, "
        f"{report.unchanged} unchanged, {len(report.skipped)} skipped"
    )


def tell_skipped(skipped: Iterable[object]) -> None:
    for each in skipped:
        print(f"skipped {each}", file=sys.stderr)
