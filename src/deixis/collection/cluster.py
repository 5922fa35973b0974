"""Run one function over a folder's files, on this process's threads or on the workers of a Ray cluster."""

import logging
import os
import pickle
import socket
import sys
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, contextmanager, redirect_stdout
from copy import copy
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

from deixis.encoders.regions import FeatureGroup
from deixis.errors import DeixisError
from deixis.extras import require
from deixis.grounding.weights import DEFAULT, files_in
from deixis.media.folders import File
from deixis.model import Model, load
from deixis.recognition import weights as recogniser
from deixis.storage import fingerprint
from deixis.verification.weights import CARD, verifier_folder
from deixis.vision.image_encoder import Quality

Item = TypeVar("Item")
Result = TypeVar("Result")
Work = Callable[[Model, Sequence[File]], Iterable[Result]]

MAX_THREADS = 16  # a twentieth of a photo's work holds Python's lock
FILES_PER_THREAD = 8  # at least, to repay loading the backbone once more
MAX_BATCH_FILES = 128
MAX_BATCH_BYTES = 2**29  # a long video is a batch of its own
BATCHES_PER_WORKER = 8  # at least, so that the workers finish together
CONNECT_SECONDS = 10
RETRIES = 5  # of one batch; by default a file that crashes its worker would be tried for ever


def run(work: Work[Result], model: Model, files: Sequence[File], *, ray: str | None = None) -> Iterator[Result]:
    """What `work` yields for the files. `ray` is a cluster's address.

    There `work` gets one batch at a time, and gets it again if its worker dies. Each batch's results arrive once,
    together and in order, and the batches in any order.
    """
    if ray is None:
        return iter(work(model, files))
    check_address(ray)
    return _on_ray(work, model, files, ray) if files else iter(())


def on_threads(
    work: Callable[[Model, Iterable[Item]], Generator[Result, None, None]], model: Model, files: Sequence[Item]
) -> Iterator[Result]:
    """One photo on each core, since all cores on one photo would leave most idle between the backbone's runs.

    Each file's results come in order, but among those of other files.
    """
    cores = min(model.runtime.threads or os.cpu_count() or 1, MAX_THREADS)
    if cores == 1 or model.runtime.device != "cpu" or len(files) < FILES_PER_THREAD * cores:
        yield from work(model, files)
        return
    single_threaded, waiting = copy(model), iter(files)
    single_threaded.eye = model.eye.single_threaded()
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


def check_address(address: str | None) -> None:
    """Ray itself would try a wrong one for minutes."""
    if address is None:
        return
    require("ray", "--ray")
    if address == "auto":
        return
    try:
        place = urlsplit(f"//{address}")
        if place.path or not place.hostname or not place.port:
            raise ValueError("it is not HOST:PORT")
        socket.create_connection((place.hostname, place.port), CONNECT_SECONDS).close()
    except (OSError, ValueError) as error:
        raise DeixisError(
            f"{address}: no Ray cluster answers there ({error}); "
            'give the HOST:PORT that `ray start` printed, or "auto".'
        ) from error


def model_fingerprint(model: Model) -> str:
    """Of all that the model's answers depend on."""
    eye, files = model.eye, files_in(model.weights.folder)
    if model.verifies and eye.second:
        files += [verifier_folder(model.weights.folder) / CARD, recogniser.FOLDER / recogniser.CARD]  # their checksums
    return fingerprint(eye.fingerprint, eye.quality, eye.precision, *files)


def batches(files: Sequence[File], workers: int) -> Iterator[Sequence[File]]:
    most = min(max(len(files) // (workers * BATCHES_PER_WORKER), 1), MAX_BATCH_FILES)
    start = size = 0
    for index, file in enumerate(files):
        if index > start and (index - start == most or size + file.size > MAX_BATCH_BYTES):
            yield files[start:index]
            start, size = index, 0
        size += file.size
    yield files[start:]


@dataclass(frozen=True)
class _ModelSpec:
    """How a worker loads the caller's model. Shipped weights lie wherever deixis is installed."""

    folder: Path | None
    quality: Quality | None
    scene_kind: tuple[Quality, tuple[FeatureGroup, ...]]
    device: str
    fingerprint: str

    def load(self) -> Model:
        model = load(self.folder, quality=self.quality, threads=1, device=self.device).seeing(*self.scene_kind)
        if not model or model_fingerprint(model) != self.fingerprint:
            raise DeixisError(
                f"{self.folder or DEFAULT}: a worker's model differs from this one; "
                "give every machine the same deixis and the same weights."
            )
        return model


class _Attempts:
    """An actor that counts the starts of each batch. Ray Data has no lasting option to limit its retries."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()

    def count(self, batch: str) -> int:
        self._counts[batch] += 1
        return self._counts[batch]


class _Worker:
    def __init__(self, work: Work[Any], spec: _ModelSpec, count_attempt: Callable[[str], int]) -> None:
        self._work, self._spec, self._count_attempt = work, spec, count_attempt
        self._model: Model | None = None

    def __call__(self, row: dict[str, bytes]) -> dict[str, bytes]:
        """A refusal travels as a value, so that it reaches the caller as it was raised."""
        files = pickle.loads(row["files"])
        try:
            if self._count_attempt(files[0].path) > 1 + RETRIES:
                raise DeixisError(
                    f"{files[0].path}: the batch from here to {files[-1].path} ended its worker {1 + RETRIES} times; "
                    "give the workers more memory or --exclude the file at fault, and a rerun resumes."
                )
            self._model = self._model or self._spec.load()
            return {"results": pickle.dumps(list(self._work(self._model, files)))}
        except DeixisError as error:
            return {"results": pickle.dumps(error)}


def _on_ray(work: Work[Result], model: Model, files: Sequence[File], address: str) -> Iterator[Result]:
    folder, on_gpu = model.weights.folder, model.eye.precision == "float32"
    spec = _ModelSpec(
        None if folder == DEFAULT else folder.absolute(),
        model.chosen_quality,
        (model.eye.quality, model.eye.groups),
        "cuda" if on_gpu else "cpu",
        model_fingerprint(model),
    )
    with _connected(address) as ray:
        workers = max(int(ray.cluster_resources().get("GPU" if on_gpu else "CPU", 0)), 1)
        rows = [{"files": pickle.dumps(batch)} for batch in batches(files, workers)]
        attempts = ray.remote(num_cpus=0, max_restarts=-1, max_task_retries=-1)(_Attempts).remote()
        done = ray.data.from_items(rows, override_num_blocks=len(rows)).map(
            _Worker,
            fn_constructor_args=(work, spec, lambda batch: ray.get(attempts.count.remote(batch))),
            compute=ray.data.ActorPoolStrategy(min_size=1, initial_size=min(workers, len(rows))),
            num_cpus=1,
            num_gpus=int(on_gpu),
        )
        for row in done.iter_rows():
            results = pickle.loads(row["results"])
            if isinstance(results, DeixisError):
                raise results
            yield from results


@contextmanager
def _connected(address: str) -> Iterator[Any]:
    """A program that has joined a cluster already stays on that one."""
    import ray
    import ray.data

    with ExitStack() as stack:
        try:
            if not ray.is_initialized():
                stack.enter_context(redirect_stdout(sys.stderr))  # Ray reports a lost worker on stdout
                stack.callback(ray.shutdown)
                ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
        except (ConnectionError, ValueError) as error:
            raise DeixisError(f"{address}: cannot join this Ray cluster ({_one_line(error)}); check it.") from error
        try:
            yield ray
        except ray.exceptions.RayError as error:
            cause = _one_line(getattr(error, "cause", error))
            raise DeixisError(f"{address}: the cluster failed ({cause}); mend that, and a rerun resumes.") from error


def _one_line(error: object) -> str:
    return " ".join(str(error).split())
