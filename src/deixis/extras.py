"""Optional dependencies, and how to get them."""

from importlib.util import find_spec

from deixis.errors import DeixisError

# The modules that each extra of pyproject.toml brings.
MODULES = {
    "index": ("lancedb",),
    "video": ("av",),
    "ray": ("ray",),
    "serve": ("fastapi", "uvicorn", "python_multipart", "httpx", "fastapi_offline", "cachetools"),
    "supervision": ("supervision",),
    "train": ("torch", "accelerate", "tensorboard"),
    "study": ("h5py", "transformers", "torch"),
}


def require(extra: str, what: str) -> None:
    """`what` names the command, option or input that needs the extra."""
    if missing := next((name for name in MODULES[extra] if not find_spec(name)), None):
        raise DeixisError(f"{what}: needs {missing}; in the deixis checkout, run: pip install '.[{extra}]'")
