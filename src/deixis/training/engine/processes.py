"""The processes of a run: one, or as many as `accelerate launch` or `torchrun` started."""

from datetime import timedelta

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs, InitProcessGroupKwargs
from accelerate.utils import gather_object

from deixis.errors import DeixisError

PATIENCE = timedelta(hours=12)  # one process may wait while another still sees photos


def start_processes(device: str, threads: int | None) -> Accelerator:
    if device not in ("cpu", "cuda"):
        raise DeixisError(f'device is {device!r}; train on "cpu" or "cuda", and pick GPUs with CUDA_VISIBLE_DEVICES.')
    if device == "cuda" and not torch.cuda.is_available():
        raise DeixisError('device is "cuda", but torch finds no GPU; install its CUDA build, or choose "cpu".')
    handlers = [
        InitProcessGroupKwargs(backend=None, timeout=PATIENCE),
        DistributedDataParallelKwargs(find_unused_parameters=True, broadcast_buffers=False),
    ]
    processes = Accelerator(cpu=device == "cpu", kwargs_handlers=handlers)
    torch.set_num_threads(threads or torch.get_num_threads())
    return processes


def check_agreement(processes: Accelerator, plan: str) -> None:
    """Processes with different plans would hang, or train on the wrong shares."""
    if processes.num_processes > 1 and len(set(gather_object([plan]))) > 1:
        raise DeixisError(
            "train: the processes planned different runs; give every machine the same data, "
            "and put --out and DEIXIS_CACHE on storage that they share."
        )
