"""ONNX Runtime sessions, set up one way."""

import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, redirect_stdout, suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Literal, TypeVar

import numpy as np
import onnxruntime

from deixis.errors import DeixisError

Precision = Literal["int8", "float32"]

WEIGHT_LEVELS = 64  # of int8 weights: more would saturate on CPUs without VNNI; see encoders/onnx_graph.py
CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
UNPACKED = ".unpacked.onnx"  # the ending of a graph's variant that shares its weights; 0.3.0 prepared none
MOST_THREADS = 4  # each holds a batch
Batch = TypeVar("Batch")
Result = TypeVar("Result")


def map_in_threads(work: Callable[[Batch], Result], batches: Sequence[Batch], threads: int | None) -> list[Result]:
    """For batches that go through graphs too small to gain from threads of their own."""
    with ThreadPoolExecutor(min(threads or os.cpu_count() or 1, MOST_THREADS)) as pool:
        return list((pool.map if len(batches) > 1 else map)(work, batches))


@contextmanager
def meanwhile(work: Callable[[], Result]) -> Iterator[Callable[[], Result]]:
    """Does the work on another thread, and gives a function that waits for its result."""
    with ThreadPoolExecutor(1) as pool:
        result = work
        with suppress(RuntimeError):  # no pool takes work once the main thread has ended
            result = pool.submit(work).result
        yield result


class Session:
    """A graph that never hands on a NaN. Checksums catch damage first, but older files have none."""

    def __init__(self, graph: Path, session: onnxruntime.InferenceSession) -> None:
        self._graph, self._session = graph, session
        self.get_inputs, self.get_outputs = session.get_inputs, session.get_outputs
        self._inputs = [each.name for each in session.get_inputs()]

    def run(self, names: Sequence[str] | None, arrays: Mapping[str, np.ndarray]) -> list[np.ndarray]:
        """The outputs with these names, or all. `arrays` may hold more than the graph takes."""
        try:
            outputs = self._session.run(names, {name: arrays[name] for name in self._inputs})
        except Exception as error:  # the runtime's own errors share no base class
            raise _refusal(self._graph, "cannot be run", error) from error
        if any(np.isnan(output).any() for output in outputs if output.dtype.kind == "f"):
            raise DeixisError(
                f"{self._graph}: gives NaN, so the model or the scene is damaged; "
                "see the photo again, or delete the graph's folder and make it again."
            )
        return outputs


def _refusal(graph: Path, failure: str, error: Exception) -> DeixisError:
    cause = " ".join(str(error).split())
    return DeixisError(f"{graph}: {failure} ({cause}); delete its folder and make it again.")


@cache
def _load_cuda_libraries() -> None:
    """Those that pip installed are on no search path."""
    with redirect_stdout(sys.stderr):  # it prints what it misses, and stdout holds results alone
        onnxruntime.preload_dlls()


@dataclass(frozen=True)
class Runtime:
    """Where graphs run. `threads=None` takes one for each physical core."""

    threads: int | None = None
    device: str = "cpu"
    prepacks: bool = True
    """Whether int8 weights are rearranged once, on opening, or in each run. The results are the same."""

    def __post_init__(self) -> None:
        if self.threads is not None and (not isinstance(self.threads, int) or self.threads < 1):
            raise DeixisError(f"threads is {self.threads!r}; give a whole number from 1, or leave it out.")
        if not re.fullmatch(r"cpu|cuda(:\d+)?", str(self.device)):
            raise DeixisError(f'device is {self.device!r}; choose "cpu", "cuda" or "cuda:N".')
        if self.device != "cpu" and CUDA not in onnxruntime.get_available_providers():
            raise DeixisError(
                f"device is {self.device!r}, but this ONNX Runtime has no CUDA provider; "
                'replace the package onnxruntime with onnxruntime-gpu, or choose "cpu".'
            )

    @property
    def precision(self) -> Precision:
        """A GPU has no fast kernels for these int8 layers."""
        return "int8" if self.device == "cpu" else "float32"

    def halved(self) -> "Runtime | None":
        """For each of two graphs that run at once, if the cores can be shared equally."""
        half, is_odd = divmod(self.threads or os.cpu_count() or 1, 2)
        return None if is_odd or self.device != "cpu" else replace(self, threads=half)

    def open(self, graph: Path) -> Session:
        if not self.prepacks and graph.with_suffix(UNPACKED).exists():
            graph = graph.with_suffix(UNPACKED)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = self.threads or 0
        options.log_severity_level = 4  # errors are raised, and need no second report
        # Each session has its own threads, which would otherwise spin while the next session works.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        # They also spin when they start, while other graphs load. Older versions ignore these two.
        options.add_session_config_entry("session.intra_op.spin_duration_us", "2000")
        options.add_session_config_entry("session.prepack.enable_parallel", "1")
        on_cuda = self.device != "cpu"
        if on_cuda:
            _load_cuda_libraries()
        providers = [(CUDA, {"device_id": self.device[5:] or "0"}), CPU] if on_cuda else [CPU]
        try:
            # On the CPU its fallback would only try again, and print to stdout.
            session = onnxruntime.InferenceSession(graph, options, providers, enable_fallback=on_cuda)
        except Exception as error:  # the runtime's own errors share no base class
            raise _refusal(graph, "cannot be loaded", error) from error
        if on_cuda and CUDA not in session.get_providers():
            raise DeixisError(f'device is {self.device!r}, but CUDA did not start; check its driver, or choose "cpu".')
        return Session(graph, session)
