"""The command `mcp`."""

from functools import partial
from pathlib import Path

from click import command, option

import deixis
from deixis.cli import options
from deixis.cli.options import READABLE
from deixis.extras import require


@command
@option("--root", metavar="DIR", type=READABLE, default=Path(), help="The folder whose photos an agent may see.")
@option(
    "--index",
    metavar="DIR",
    envvar="DEIXIS_INDEX",
    show_envvar=True,
    help="The index to search. By default .deixis-index in the root.",
)
@options.loading
def mcp(
    root: Path, index: str | None, model: Path | None, quality: options.Quality | None, threads: int | None, device: str
) -> None:
    """Serve find, search and same to an agent, by the Model Context Protocol on stdin and stdout."""
    require("mcp", "deixis mcp")
    from deixis.mcp.root import Root
    from deixis.mcp.server import create_server

    load = partial(deixis.load, model, quality=quality, threads=threads, device=device)
    create_server(Root(root), load, index).run("stdio")
