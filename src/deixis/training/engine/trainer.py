"""The training loop, on one process or many, with checkpoints from which a killed run resumes exactly."""

import time
from collections.abc import Sequence
from copy import deepcopy
from datetime import timedelta
from functools import partial
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from accelerate import Accelerator, DistributedDataParallelKwargs, InitProcessGroupKwargs
from accelerate.utils import gather_object
from safetensors import SafetensorError
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn
from torch.utils.tensorboard import SummaryWriter

from deixis.errors import DeixisError
from deixis.grounding.batch import collate
from deixis.networks.heads import build
from deixis.networks.region_embedding import RegionEmbedding
from deixis.progress import track
from deixis.storage import fingerprint, replacing
from deixis.training.data.batches import BatchBuilder
from deixis.training.data.cases import Case
from deixis.training.engine.loss import finder_loss, imitation_loss, plain_loss
from deixis.training.engine.optimisers import WARM_UP, has_bfloat16, optimisers_for, take_step
from deixis.training.engine.run_folder import CHECKPOINT, CURVES
from deixis.training.settings import Settings

CHECKPOINT_SECONDS = 60
PATIENCE = timedelta(hours=12)  # one process may wait while another still sees photos
SAMPLE = 1000  # cases, for the mean and spread of a new finder's inputs


def start_processes(device: str, threads: int | None) -> Accelerator:
    """One, or as many as `accelerate launch` or `torchrun` started."""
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


def new_finder(
    settings: Settings, builder: BatchBuilder, batches: Sequence[Sequence[Case]], labels: np.ndarray
) -> nn.Module:
    """`labels` are the embeddings of the backbone's labels."""
    torch.manual_seed(settings.seed)
    finder, sample = build(settings.network), (builder.candidates(batch[0]) for batch in batches[:SAMPLE])
    embeddings = torch.tensor(np.concatenate([collate([each])["embedding"][0] for each in sample])).float()
    for module in finder.modules():
        if isinstance(module, RegionEmbedding):
            module.standardise(embeddings, torch.tensor(labels))
    return finder


class Objective(nn.Module):
    """A batch's summed loss. The right answer to a rehearsed case is what the finder said before training."""

    def __init__(self, finder: nn.Module, settings: Settings, rehearses: bool, in_bfloat16: bool) -> None:
        super().__init__()
        self.finder, self.in_bfloat16 = finder.train(), in_bfloat16
        self.loss = finder_loss if settings.network.has_additions else partial(plain_loss, settings=settings)
        self.teacher = deepcopy(finder).eval().requires_grad_(False) if rehearses else None

    def forward(self, inputs: dict[str, Tensor]) -> Tensor:
        with torch.autocast(inputs["real"].device.type, torch.bfloat16, self.in_bfloat16):
            state, before = self.finder(inputs), self.teacher(inputs) if self.teacher else None
        losses = self.loss(inputs | state)
        if before:
            losses = torch.where(inputs["rehearsed"], imitation_loss(state, before), losses)
        return losses.sum()


class Trainer:
    """Every process holds the whole plan, and takes its share of each batch."""

    def __init__(
        self,
        finder: nn.Module,
        settings: Settings,
        builder: BatchBuilder,
        batches: list[list[Case]],
        processes: Accelerator,
    ) -> None:
        self.finder, self.settings, self.processes = finder.to(processes.device), settings, processes
        self.builder, self.batches = builder, batches
        rehearses = any(case.rehearsed for batch in batches for case in batch)
        objective = Objective(finder, settings, rehearses, settings.bfloat16 and has_bfloat16(processes.device.type))
        self.objective = processes.prepare(objective)
        memory = max(1 - 15 / len(batches), 0) if settings.schedule == "decay" else 0
        self.average = AveragedModel(finder, multi_avg_fn=get_ema_multi_avg_fn(memory))
        matrices, decay = (weight for weight in finder.parameters() if weight.dim() == 2), settings.weight_decay
        if settings.optimiser == "muon":
            self.optimisers = optimisers_for(finder, matrices, decay, other_decay=0)
        else:  # the paper's
            self.optimisers = [torch.optim.AdamW(finder.parameters(), weight_decay=decay, betas=(0.8, 0.9), fused=True)]

    def run(self, out: Path) -> nn.Module:
        """Train to the end, starting from the folder's checkpoint if there is one. Returns the averaged weights."""
        first = self._restore(out / CHECKPOINT)
        check_agreement(self.processes, fingerprint(first, [batch[0].text for batch in self.batches]))
        curves = SummaryWriter(out / CURVES, purge_step=first) if self.processes.is_main_process else None
        saved_at = time.monotonic()
        for step in track(range(first, len(self.batches)), "Training"):
            figures = self.step(step)
            if curves:
                for name, value in figures.items():
                    curves.add_scalar(name, value, step)
                if time.monotonic() - saved_at > CHECKPOINT_SECONDS:
                    curves.flush()
                    self._save(out / CHECKPOINT, step + 1)
                    saved_at = time.monotonic()
        if curves:
            curves.close()
        self.finder.load_state_dict(self.average.module.state_dict())
        return self.finder.cpu().eval()

    def step(self, step: int) -> dict[str, float]:
        started, inputs = time.perf_counter(), self._inputs(step)
        size, progress = len(self.batches[step]), (step + 0.5) / len(self.batches)
        own, count = self.processes.process_index, self.processes.num_processes
        torch.manual_seed((self.settings.seed * 10**7 + step) * count + own)
        loss = self.objective({name: value.to(self.processes.device) for name, value in inputs.items()}) * (own < size)
        self.finder.zero_grad()
        self.processes.backward(loss * count / self.settings.batch)  # the processes' gradients are averaged
        norm = torch.nn.utils.clip_grad_norm_(self.finder.parameters(), 2, foreach=True)
        rate = self.settings.learning_rate
        if self.settings.schedule == "decay":
            rate *= min(progress / WARM_UP, 1, 1.5 * (1 - progress))
        take_step(self.optimisers, rate)
        self.average.update_parameters(self.finder)
        mean_loss = self.processes.reduce(loss.detach(), "sum").item() / size
        speed = size / (time.perf_counter() - started)
        return {"loss": mean_loss, "gradient norm": norm.item(), "learning rate": rate, "cases a second": speed}

    def _inputs(self, step: int) -> dict[str, Tensor]:
        """A process that a small batch does not reach repeats its last case, which `step` then ignores."""
        batch = self.batches[step]
        mirror = np.random.default_rng([self.settings.seed, step]).random(len(batch)) < self.settings.mirror
        share = slice(min(self.processes.process_index, len(batch) - 1), None, self.processes.num_processes)
        return self.builder.tensors(batch[share], mirror[share].tolist())

    def _save(self, checkpoint: Path, step: int) -> None:
        stored = {"step": torch.tensor(step)}
        for part, module in (("finder", self.finder), ("average", self.average)):
            stored |= {f"{part}/{name}": value for name, value in module.state_dict().items()}
        for number, optimiser in enumerate(self.optimisers):
            for index, moments in optimiser.state_dict()["state"].items():
                stored |= {f"optimiser{number}/{index}/{name}": value for name, value in moments.items()}
        with replacing(checkpoint) as scratch:
            # Copies, since on CUDA an LSTM's weights are views of one block, which safetensors refuses.
            scratch.write_bytes(safetensors.torch.save({name: value.clone() for name, value in stored.items()}))

    def _restore(self, checkpoint: Path) -> int:
        if not checkpoint.exists():
            return 0
        try:
            stored = safetensors.torch.load_file(checkpoint)
        except SafetensorError as error:
            raise DeixisError(f"{checkpoint}: is damaged; delete it to start the run again.") from error

        def under(prefix: str) -> dict[str, Tensor]:
            return {name.removeprefix(prefix): value for name, value in stored.items() if name.startswith(prefix)}

        self.finder.load_state_dict(under("finder/"))
        self.average.load_state_dict(under("average/"))
        for number, optimiser in enumerate(self.optimisers):
            indices = {int(name.split("/")[0]) for name in under(f"optimiser{number}/")}
            moments = {index: under(f"optimiser{number}/{index}/") for index in indices}
            optimiser.load_state_dict(optimiser.state_dict() | {"state": moments})
        return int(stored["step"])
