"""Point at what a person means in a photo.

model = deixis.load()
answer = model.find("kitchen.jpg", "the mug left of the laptop")
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from deixis.errors import DeixisError

if TYPE_CHECKING:
    from deixis.answer import Answer
    from deixis.index.core import Index
    from deixis.labelling.run import label
    from deixis.model import Model, load
    from deixis.paraphrase.results import Comparison, Group
    from deixis.results import Match, Trace
    from deixis.tracking.results import TrackedFrame, TrackedMatch
    from deixis.vision.scene import Scene

__all__ = [
    "Answer",
    "Comparison",
    "DeixisError",
    "Group",
    "Index",
    "Match",
    "Model",
    "Scene",
    "Trace",
    "TrackedFrame",
    "TrackedMatch",
    "label",
    "load",
]

# ONNX Runtime's official builds and the Hugging Face client report to their makers, unless these are set first.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

# Imported on first use, so that `import deixis` and `deixis --help` load no model runtime.
_HOMES = {
    "Answer": "answer",
    "Match": "results",
    "Trace": "results",
    "Model": "model",
    "load": "model",
    "Comparison": "paraphrase.results",
    "Group": "paraphrase.results",
    "Index": "index.core",
    "label": "labelling.run",
    "TrackedFrame": "tracking.results",
    "TrackedMatch": "tracking.results",
    "Scene": "vision.scene",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'deixis' has no attribute {name!r}")
    return getattr(import_module(f"deixis.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
