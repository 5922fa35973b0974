"""Optional dependencies, and how to get them."""

import os
import shlex
import sys
from functools import cache
from importlib.util import find_spec
from subprocess import list2cmdline

from deixis.errors import DeixisError


def require(extra: str, what: str) -> None:
    """`what` names the command, option or input that needs the extra."""
    if missing := [module for module in requirements(extra) if not find_spec(module)]:
        large = " (on Linux, install torch's CPU build first, or this takes several GB)" if "torch" in missing else ""
        python = list2cmdline([sys.executable]) if os.name == "nt" else shlex.quote(sys.executable)
        # Never deixis[extra]: it is not on PyPI, where anyone could take the name.
        command = " ".join([python, "-m pip install", *(f'"{each}"' for each in requirements(extra).values())])
        raise DeixisError(f'{what}: needs {missing[0]}, of the extra "{extra}"{large}; run: {command}')


@cache
def requirements(extra: str) -> dict[str, str]:
    """By module, which each of them names after its package."""
    from importlib.metadata import requires

    from packaging.requirements import Requirement

    return {
        each.name.replace("-", "_"): str(each).partition(";")[0]
        for each in map(Requirement, requires("deixis") or ())
        if each.marker and each.marker.evaluate({"extra": extra})
    }
