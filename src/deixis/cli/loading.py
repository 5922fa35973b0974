"""Loads the model so that the first answer comes soon."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from deixis.language import parse_each
from deixis.model import Model, load_on
from deixis.runtime import Runtime
from deixis.vision.image_encoder import Quality

FEW_TEXTS = 3


def load_for(
    texts: Sequence[str], model: Path | None, quality: Quality | None, threads: int | None, device: str
) -> Model:
    """For a command that sees one photo and ends."""
    runs_often = len(texts) > FEW_TEXTS or quality == "high"  # or else prepacking would not repay its time
    loaded = load_on(Runtime(threads, device, prepacks=runs_often), model, quality)
    preload(loaded, None if runs_often else texts)
    return loaded


def preload(model: Model, texts: Sequence[str] | None = None) -> None:
    """Opens on two threads what the first photo and text would open one after another.

    Common texts do without the second encoder's text tower, so it is opened only if the `texts` need it.
    """
    if second := model.eye.second:
        with ThreadPoolExecutor(1) as pool:
            _ = second.folder  # on this thread, where Ctrl+C can stop a download
            vision = pool.submit(model.eye.preload)
            verifier = model.verifier
            checks = pool.submit(lambda: (verifier.matcher, model.recogniser))
            if texts is None:
                _ = second.text
            else:
                verifier.prepare([*parse_each(texts).values()])
            _ = vision.result(), checks.result()
