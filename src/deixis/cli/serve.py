"""The command `serve`."""

import os
import sys
from contextlib import nullcontext, suppress
from pathlib import Path

from click import IntRange, command, option

import deixis
from deixis.cli import options
from deixis.cli.options import READABLE
from deixis.errors import DeixisError
from deixis.extras import require


@command
@option("--port", metavar="N", type=IntRange(0, 65535), default=8000, help="0 takes any free one.")
@option("--host", metavar="ADDRESS", default="127.0.0.1", help="Beyond loopback, it needs a token.")
@option("--token", metavar="TEXT", envvar="DEIXIS_TOKEN", show_envvar=True, help="What every caller must send.")
@option("--allow-host", metavar="NAME", multiple=True, help="A further name of this server. It needs a token.")
@option("--index", metavar="DIR", help="Let callers search this index, and see its photos.")
@option(
    "--review", metavar="PATH", type=READABLE, help="Review what `label` wrote there, and write the decisions back."
)
@option("--images", metavar="DIR", type=READABLE, help="For --review: the folder that was labelled.")
@option(
    "--classes", metavar="FILE", type=READABLE, help="For --review: the run's class file, whose phrases the rows take."
)
@option("--label-studio-url", metavar="URL", help="Be an ML backend for the Label Studio at this address.")
@option(
    "--cache-mib", metavar="N", type=IntRange(1), default=256, help="Memory for scenes, and again for their photos."
)
@options.loading
def serve(
    port: int,
    host: str,
    token: str | None,
    allow_host: tuple[str, ...],
    index: str | None,
    review: Path | None,
    images: Path | None,
    classes: Path | None,
    label_studio_url: str | None,
    cache_mib: int,
    model: Path | None,
    quality: options.Quality | None,
    threads: int | None,
    device: str,
) -> None:
    """Serve the web page and the HTTP API, until Ctrl+C."""
    require("serve", "deixis serve")
    from deixis.cli.loading import preload
    from deixis.labelling.review.session import open_review
    from deixis.server.access import Access
    from deixis.server.app import create_app
    from deixis.server.label_studio.fetching import LabelStudio
    from deixis.server.running import address_of, listen, server_for

    access = Access(host, token, allow_host)
    studio = None if label_studio_url is None else LabelStudio(label_studio_url, os.getenv("LABEL_STUDIO_API_KEY"))
    if review is None and (images or classes):
        raise DeixisError(
            "--images and --classes are for --review alone; name the labels to review, or leave them out."
        )
    with listen(host, port) as listener, open_review(review, images, classes) if review else nullcontext() as run:
        loaded = deixis.load(model, quality=quality, threads=threads, device=device)
        preload(loaded)  # or the first request would wait for a download
        opened = None
        if index is not None:
            from deixis.index.core import Index

            opened = Index(index, loaded)
            if not opened.exists():
                raise DeixisError(f"{index}: holds no index; make one with: deixis index FOLDER --index {index}")
        app = create_app(loaded, access, index=opened, review=run, label_studio=studio, cache_bytes=cache_mib * 2**20)
        address = address_of(listener)
        print(address, flush=True)
        print(f"Open that address for the page, or {address}/docs for the API. Ctrl+C stops.", file=sys.stderr)
        if run:
            print(f"Review {review} at {address}/#review", file=sys.stderr)
        with suppress(KeyboardInterrupt):
            server_for(app).run([listener])
        if run and not run.is_written:
            print(
                f"{review}: lacks the latest decisions. They are kept; review it again to write them.", file=sys.stderr
            )
