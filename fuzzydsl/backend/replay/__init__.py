"""Records the torch calls of one step, to repeat them on the same memory.

Every step of training or prediction on a batch of one size makes the same calls. A replay leaves out all but the
arithmetic: no autograd, no views, no allocation and none of the kernels' Python. On a small model those are most
of a step.
"""

from collections.abc import Callable
from typing import Any

from torch import Tensor

from fuzzydsl.backend.replay.numpy_calls import Calls, in_numpy
from fuzzydsl.backend.replay.recording import Recorder, memory_of
from fuzzydsl.backend.replay.reuse import reuse_memory
from fuzzydsl.backend.replay.torch_calls import in_torch


def record(step: Callable[[], Any], changing: list[Tensor], same_bits: bool) -> tuple[Any, Callable[[], None]]:
    """Runs `step`, and returns its result and a function that computes it again, into the same tensors.

    The replay reads the `changing` tensors as they are by then, and skips whatever does not depend on them.
    It must run with gradients and NumPy's warnings off. It is quicker if it need not give the `same_bits` as `step`.
    """
    with Recorder() as recorder:
        result = step()
    # What is written over in place has to be made afresh each time.
    stale = memory_of(changing).union(*(call.written for call in recorder.calls if call.is_mutation))
    needed = []
    for call in recorder.calls:
        if not stale.isdisjoint(call.read | call.written):
            stale |= call.written
            needed.append(call)
    reuse_memory(needed, memory_of(result))
    calls: Calls = [own for call in needed for own in in_numpy(call, same_bits) or [in_torch(call)]]

    def replay() -> None:
        for call in calls:
            call()

    return result, replay
