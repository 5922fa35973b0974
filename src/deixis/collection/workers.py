"""One photo on each core at once. All cores on one photo would leave most of them idle between the backbone's runs."""

import os
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing
from copy import copy
from typing import TypeVar

from deixis.media.folders import File
from deixis.model import Model
from deixis.runtime import Runtime
from deixis.vision.image_encoder import ImageEncoder

Result = TypeVar("Result")

MAX_WORKERS = 16  # a twentieth of a photo's work holds Python's lock
FILES_PER_WORKER = 16  # at least, to repay loading the backbone once more


def in_workers(
    work: Callable[[Model, Iterable[File]], Generator[Result, None, None]], model: Model, files: Sequence[File]
) -> Iterator[Result]:
    """Each file's results come in order, but among those of other files."""
    cores = min(model.runtime.threads or os.cpu_count() or 1, MAX_WORKERS)
    if cores == 1 or model.runtime.device != "cpu" or len(files) < FILES_PER_WORKER * cores:
        yield from work(model, files)
        return
    single_threaded, waiting = copy(model), iter(files)
    single_threaded.eye = ImageEncoder(model.backbone, Runtime(threads=1), model.eye.quality)
    with ExitStack() as stack:
        workers = [stack.enter_context(closing(work(single_threaded, waiting))) for _ in range(cores)]
        threads = stack.enter_context(ThreadPoolExecutor(cores, "deixis-worker"))
        running = {threads.submit(next, worker, None): worker for worker in workers}
        while running:
            for done in wait(running, return_when=FIRST_COMPLETED).done:
                worker = running.pop(done)
                if (result := done.result()) is not None:
                    running[threads.submit(next, worker, None)] = worker
                    yield result
