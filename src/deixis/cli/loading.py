"""Loads the model so that the first answer comes soon."""

from collections.abc import Sized
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from deixis.model import Model, load_on
from deixis.runtime import Runtime
from deixis.vision.image_encoder import Quality

FEW_TEXTS = 3


def load_for(texts: Sized, model: Path | None, quality: Quality | None, threads: int | None, device: str) -> Model:
    """For a command that sees one photo and ends."""
    runs_often = len(texts) > FEW_TEXTS or quality == "high"  # or else prepacking would not repay its time
    loaded = load_on(Runtime(threads, device, prepacks=runs_often), model, quality)
    preload(loaded)
    return loaded


def preload(model: Model) -> None:
    """Opens on two threads what the first photo and text would open one after another."""
    if second := model.eye.second:
        with ThreadPoolExecutor(1) as pool:
            checks = pool.submit(lambda: (model.verifier.matcher, model.recogniser))
            _ = second.folder  # on this thread, where Ctrl+C can stop a download
            vision = pool.submit(second.preload, text=False)
            _ = second.text, checks.result(), vision.result()
