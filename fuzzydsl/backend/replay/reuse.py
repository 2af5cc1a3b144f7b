"""Has recorded calls write into memory that is no longer needed, which is still in the cache."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from torch import Tensor, UntypedStorage

from fuzzydsl.backend.replay.recording import Call

# These may write over an operand that is laid out like their result.
_ELEMENTWISE = frozenset({"add", "sub", "rsub", "mul", "div", "neg", "abs", "exp", "exp2", "expm1", "log", "clamp"})
# Smaller arrays stay in the cache as they are.
_LEAST_BYTES = 2**15


def _tensors(values: list[Any]) -> Iterator[Tensor]:
    for value in values:
        if isinstance(value, Tensor):
            yield value
        elif isinstance(value, list):
            yield from _tensors(value)


def _layout(tensor: Tensor) -> tuple[Any, ...]:
    return tensor.shape, tensor.stride(), tensor.storage_offset(), tensor.dtype


def reuse_memory(calls: list[Call], results: set[int]) -> None:
    """Moves the calls' tensors, but for the `results` and any that are small or that the calls do not make."""
    last_use = {memory: place for place, call in enumerate(calls) for memory in call.read | call.written}
    moved: dict[int, UntypedStorage] = {}
    free: defaultdict[int, list[UntypedStorage]] = defaultdict(list)
    for place, call in enumerate(calls):
        ending = {memory for memory in call.read if memory in moved and last_use[memory] == place}
        own = call.outputs[0].untyped_storage()
        is_movable = own.nbytes() >= _LEAST_BYTES and len(call.outputs) == 1 and not call.is_mutation
        if not is_movable and moved.keys().isdisjoint(call.read | call.written):
            continue
        tensors = [(tensor, tensor.untyped_storage().data_ptr()) for tensor in _tensors([call.args, call.outputs])]
        if is_movable and own.data_ptr() not in results:
            unlike = {memory for tensor, memory in tensors if _layout(tensor) != _layout(call.outputs[0])}
            for memory in ending - unlike if call.name in _ELEMENTWISE else ():
                ending.remove(memory)
                free[moved[memory].nbytes()].append(moved[memory])
            moved[own.data_ptr()] = free[own.nbytes()].pop() if free[own.nbytes()] else own
        for tensor, memory in tensors:
            if memory in moved:
                tensor.set_(moved[memory], tensor.storage_offset(), tensor.shape, tensor.stride())
        for memory in ending:
            free[moved[memory].nbytes()].append(moved[memory])
