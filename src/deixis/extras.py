"""Optional dependencies, and how to get them."""

import os
import shlex
import shutil
import sys
from importlib.util import find_spec
from subprocess import list2cmdline

from deixis.errors import DeixisError

_RAY = "ray[data]>=2.61"
_TRAIN = {"torch": "torch>=2.13,<3", "accelerate": "accelerate>=1.10", "tensorboard": "tensorboard>=2.19"}
# Each extra's modules, and the requirement that brings each one. A test holds this to pyproject.toml. The installed
# metadata would not do: an editable install keeps that of the version that was first installed.
EXTRAS = {
    "index": {"lancedb": "lancedb>=0.42.1", "pyarrow": "pyarrow>=23"},
    "video": {"av": "av>=18"},
    "ray": {"ray": _RAY, "pandas": _RAY, "pyarrow": _RAY},
    "serve": {
        "fastapi": "fastapi>=0.133",
        "fastapi_offline": "fastapi-offline>=1.7.5",
        "starlette": "starlette>=1.8",
        "pydantic": "pydantic>=2.10",
        "python_multipart": "python-multipart>=0.0.20",
        "uvicorn": "uvicorn>=0.35",
        "httpx": "httpx>=0.28",
        "cachetools": "cachetools>=5.5",
    },
    "supervision": {"supervision": "supervision>=0.26"},
    "train": _TRAIN,
    "study": {"h5py": "h5py>=3.11", "transformers": "transformers>=5.1", **_TRAIN},
}


def require(extra: str, what: str) -> None:
    """`what` names the command, option or input that needs the extra."""
    if missing := [module for module in EXTRAS[extra] if not find_spec(module)]:
        large = " (on Linux, install torch's CPU build first, or this takes several GB)" if "torch" in missing else ""
        raise DeixisError(f'{what}: needs {missing[0]}, of the extra "{extra}"{large}; run: {_install_command(extra)}')


def _install_command(extra: str) -> str:
    """For this very Python. It never names deixis, which is not on PyPI, where anyone could take the name."""
    python = list2cmdline([sys.executable]) if os.name == "nt" else shlex.quote(sys.executable)
    if find_spec("pip"):
        installer = f"{python} -m pip install"
    elif shutil.which("uv"):
        installer = f"uv pip install --python {python}"
    else:
        installer = f"pip --python {python} install"
    return " ".join([installer, *(f'"{each}"' for each in dict.fromkeys(EXTRAS[extra].values()))])
