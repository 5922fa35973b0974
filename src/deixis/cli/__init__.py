"""The `deixis` command. Each command imports what it needs when it runs, so that `--help` is instant."""

import atexit
import gc
import os
import sys
import traceback
from typing import Any

import click

from deixis.cli import evaluate, find, index, label, mcp, same, search, serve, study, track, train
from deixis.errors import DeixisError

COMMANDS = (
    find.find,
    track.track,
    find.parse,
    same.same,
    same.group,
    index.index,
    search.search,
    label.label,
    serve.serve,
    mcp.mcp,
    find.prepare,
    train.train,
    evaluate.evaluate,
    study.study,
)


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*self.commands]  # in the order above, not by the alphabet

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:  # click would exit with 1, which means "not there"
            ctx.exit(130)


app = Commands(
    "deixis",
    COMMANDS,
    help="Point at what a person means in a photo. Exit status: 0 found, 1 not there, 2 error.",
    context_settings={"show_default": True},
)


def main() -> None:
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]  # names come in any script
    # Imports make many objects and little garbage, so collecting during them and at exit only delays a short command.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")  # log2 of cycles; NumPy's threads would spin for 0.1 s
    try:
        app(prog_name="deixis")
    except DeixisError as error:
        for message in (str(error), *getattr(error, "__notes__", ())):  # each further bad row is a note
            print("deixis:", *message.splitlines(), file=sys.stderr)
        sys.exit(2)
    except Exception:  # a fault of ours must not exit with 1, which means "not there"
        traceback.print_exc()
        sys.exit(2)
