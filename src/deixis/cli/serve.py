"""The command `serve`."""

import os
import sys
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Annotated

from typer import Option

import deixis
from deixis.cli.options import Device, ModelFolder, Quality, Threads
from deixis.errors import DeixisError
from deixis.extras import require


def serve(
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="0 takes any free one.")] = 8000,
    host: Annotated[str, Option(metavar="ADDRESS", help="Beyond loopback, it needs a token.")] = "127.0.0.1",
    token: Annotated[
        str | None, Option(metavar="TEXT", envvar="DEIXIS_TOKEN", help="What every caller must send.")
    ] = None,
    allow_host: Annotated[
        list[str] | None, Option(metavar="NAME", help="A further name of this server. It needs a token.")
    ] = None,
    index: Annotated[
        str | None, Option(metavar="DIR", help="Let callers search this index, and see its photos.")
    ] = None,
    review: Annotated[
        Path | None, Option(metavar="PATH", help="Review what `label` wrote there, and write the decisions back.")
    ] = None,
    images: Annotated[Path | None, Option(metavar="DIR", help="For --review: the folder that was labelled.")] = None,
    classes: Annotated[
        Path | None, Option(metavar="FILE", help="For --review: the run's class file, whose phrases the rows take.")
    ] = None,
    label_studio_url: Annotated[
        str | None, Option(metavar="URL", help="Be an ML backend for the Label Studio at this address.")
    ] = None,
    cache_mib: Annotated[int, Option(metavar="N", min=1, help="Memory for scenes, and again for their photos.")] = 256,
    model: ModelFolder = None,
    quality: Quality = None,
    threads: Threads = None,
    device: Device = "cpu",
) -> None:
    """Serve the web page and the HTTP API, until Ctrl+C."""
    require("serve", "deixis serve")
    from deixis.labelling.review.session import open_review
    from deixis.server.access import Access
    from deixis.server.app import create_app
    from deixis.server.label_studio.fetching import LabelStudio
    from deixis.server.running import address_of, listen, server_for

    access = Access(host, token, tuple(allow_host or ()))
    studio = None if label_studio_url is None else LabelStudio(label_studio_url, os.getenv("LABEL_STUDIO_API_KEY"))
    if review is None and (images or classes):
        raise DeixisError(
            "--images and --classes are for --review alone; name the labels to review, or leave them out."
        )
    with listen(host, port) as listener, open_review(review, images, classes) if review else nullcontext() as run:
        loaded = deixis.load(model, quality=quality, threads=threads, device=device)
        if loaded.eye.second:  # or the first request would wait for its download
            loaded.eye.second.preload()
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
