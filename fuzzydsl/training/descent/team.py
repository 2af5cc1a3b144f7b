"""Data-parallel training under `torchrun`: each process takes a part of every batch."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import Tensor, distributed, nn
from torch.nn.parallel import DistributedDataParallel

from fuzzydsl.backend.program import for_updates
from fuzzydsl.errors import TrainingError
from fuzzydsl.training.descent.batches import Rows
from fuzzydsl.training.descent.stepping import Stepper


@dataclass(frozen=True)
class Team:
    rank: int
    size: int

    def check_same(self, job: object) -> None:
        jobs: list[object] = [None] * self.size
        distributed.all_gather_object(jobs, job)
        if any(other != job for other in jobs):
            raise TrainingError(
                "the processes differ in spec, data or seed; give each the same, and they will share it out"
            )


class _Tangent(nn.Module):
    """A plane of the given slope. A replayed step skips autograd, and this is how its gradient gets back in."""

    def __init__(self, like: Tensor) -> None:
        super().__init__()
        self.offsets = nn.Parameter(torch.zeros_like(like))

    def forward(self, slope: Tensor) -> Tensor:
        return self.offsets @ slope


class SharedStepper:
    """Has `stepper` write the `slope` on this process's rows, and DistributedDataParallel make it that on all."""

    def __init__(self, team: Team, stepper: Stepper, slope: Tensor, rows: int) -> None:
        self._team, self._stepper, self._slope = team, stepper, slope
        self._all_rows = for_updates(torch.arange(rows, device=slope.device))
        self._tangent = _Tangent(slope)
        with torch.enable_grad():
            self._parallel = DistributedDataParallel(self._tangent)

    def __call__(self, rows: Rows) -> None:
        rows = self._all_rows if rows is None else rows
        own = rows[self._team.rank :: self._team.size]
        # With no rows of its own, a process takes one of no weight.
        self._stepper(own if len(own) else rows[:1])
        self._tangent.zero_grad()
        with torch.enable_grad():
            # The processes' gradients are averaged, but their parts of the batch may differ in size.
            (self._parallel(self._slope) * (len(own) * self._team.size / len(rows))).backward()
        assert self._tangent.offsets.grad is not None
        self._slope.copy_(self._tangent.offsets.grad)


@contextmanager
def joined_team(device: str) -> Iterator[tuple[Team, str]]:
    """The team of the default process group, which is started if need be, and this process's device."""
    if device == "cuda" and "LOCAL_RANK" in os.environ:
        device = f"cuda:{os.environ['LOCAL_RANK']}"
        torch.cuda.set_device(device)
    is_ours = not distributed.is_initialized()
    if is_ours and "RANK" not in os.environ:
        raise TrainingError("distributed training needs a process group; start the program with torchrun")
    if is_ours:
        distributed.init_process_group("nccl" if device.startswith("cuda") else "gloo")
    try:
        yield Team(distributed.get_rank(), distributed.get_world_size()), device
    finally:
        if is_ours:
            distributed.destroy_process_group()
