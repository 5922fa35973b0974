"""The command `mcp`."""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Option

import deixis
from deixis.cli.options import Device, ModelFolder, Quality, Threads
from deixis.extras import require


def mcp(
    root: Annotated[Path, Option(metavar="DIR", help="The folder whose photos an agent may see.")] = Path(),
    index: Annotated[
        str | None,
        Option(metavar="DIR", envvar="DEIXIS_INDEX", help="The index to search. By default .deixis-index in the root."),
    ] = None,
    model: ModelFolder = None,
    quality: Quality = None,
    threads: Threads = None,
    device: Device = "cpu",
) -> None:
    """Serve find, search and same to an agent, by the Model Context Protocol on stdin and stdout."""
    require("mcp", "deixis mcp")
    from deixis.mcp.root import Root
    from deixis.mcp.server import create_server

    load = partial(deixis.load, model, quality=quality, threads=threads, device=device)
    create_server(Root(root), load, index).run("stdio")
