"""Keeps stdout for an output that is sent there."""

import sys
from contextlib import AbstractContextManager, redirect_stdout
from pathlib import Path


def printing_beside(output: Path | None) -> AbstractContextManager[object]:
    """If the output is /dev/stdout, what the block prints goes to stderr."""
    from deixis.storage import descriptor

    return redirect_stdout(sys.stderr if output and descriptor(output) == 1 else sys.stdout)
