"""Notes the calls that reach torch's dispatcher."""

from functools import cache
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode


class Call(NamedTuple):
    operation: Any
    args: list[Any]
    kwargs: dict[str, Any]
    outputs: list[Tensor]
    # The memory that it reads and writes.
    read: set[int]
    written: set[int]

    @property
    def name(self) -> str:
        return str(self.operation.overloadpacket.__name__)

    @property
    def is_mutation(self) -> bool:
        return _is_mutation(self.operation)


def memory_of(values: Any) -> set[int]:
    """Where the storages start, of a tensor or of those in a nested list."""
    if isinstance(values, Tensor):
        return {values.untyped_storage().data_ptr()}
    return set().union(*map(memory_of, values)) if isinstance(values, list | tuple) else set()


@cache
def _is_mutation(operation: Any) -> bool:
    return bool(operation._schema.is_mutable) and torch.Tag.inplace_view not in operation.tags


def _pinned(value: Any) -> Any:
    """The value with each tensor as a view that keeps its present shape and knows nothing of autograd."""
    if isinstance(value, Tensor):
        return value.detach()
    return [_pinned(item) for item in value] if isinstance(value, list | tuple) else value


class Recorder(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.calls: list[Call] = []

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        # Else the first recording imports torch's compiler, which takes over a second.
        return False

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        read, written = memory_of(args), memory_of(result)
        if read and not written:
            raise RuntimeError(f"{func} reads a value back, so a step that uses it cannot be replayed")
        # Only the memory tells a view from a copy: `contiguous` and `reshape` may give either.
        if _is_mutation(func) or written - read:
            # These read nothing of their argument but its type and shape.
            read = set() if func.__name__.startswith(("new_", "ones_like", "zeros_like")) else read
            options = {name: value for name, value in (kwargs or {}).items() if name != "out"}
            outputs = _pinned([result] if isinstance(result, Tensor) else result)
            self.calls.append(Call(func, _pinned(args), options, outputs, read, written))
        return result
