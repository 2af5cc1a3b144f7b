"""Recorded calls as torch calls that write into the memory of their first results."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

from fuzzydsl.backend.replay.recording import Call

# Operations whose function in `torch` takes the same arguments, and `out`.
_WITH_OUT = frozenset(
    {
        *("add", "sub", "mul", "div", "neg", "abs", "sgn", "reciprocal", "pow", "sqrt", "rsqrt", "addcmul"),
        *("exp", "exp2", "expm1", "log", "log1p", "sigmoid", "sin", "cos", "atan", "ceil", "floor", "round"),
        *("clamp", "nan_to_num", "minimum", "maximum", "where", "eq", "ne", "lt", "le", "gt", "ge", "logical_and"),
        *("all", "any", "bitwise_and", "bitwise_not", "bitwise_or"),
        *("sum", "mean", "amin", "amax", "logaddexp", "logsumexp", "_softmax", "_log_softmax"),
        *("mm", "addmm", "bmm", "baddbmm", "index_select", "index_add", "scatter", "gather", "cat", "stack"),
    }
)
# Given a Python number, these wrap it in a new tensor at each call.
_BINARY = frozenset({"add", "sub", "mul", "div", "add_", "sub_", "mul_", "div_"})


def _copying(operation: Callable[[], Any], outputs: list[Tensor]) -> None:
    results = operation()
    if isinstance(results, Tensor):
        outputs[0].copy_(results)
    else:
        torch._foreach_copy_(outputs, results)


def in_torch(call: Call) -> Callable[[], Any]:
    name, args, kwargs, outputs = call.name, list(call.args), call.kwargs, call.outputs
    if name == "rsub":
        name, args = "sub", [torch.tensor(args[1], dtype=outputs[0].dtype), args[0], *args[2:]]
    if name in _BINARY and isinstance(args[1], int | float):
        args[1] = torch.tensor(args[1], dtype=outputs[0].dtype)
    if name.endswith("_"):
        return partial(getattr(args[0], name), *args[1:], **kwargs)
    if name in ("sum", "mean") and len(args) == 1:
        args.append(None)
    if name in _WITH_OUT:
        return partial(getattr(torch, name), *args, **kwargs, out=outputs[0])
    if name == "softplus":
        return partial(torch.nn.functional.softplus, *args, out=outputs[0])  # type: ignore[call-arg]
    if name == "hardtanh":
        return partial(torch.clamp, *args, out=outputs[0])
    if name in ("clone", "_to_copy"):
        return partial(outputs[0].copy_, args[0])
    if name in ("zeros", "zeros_like", "new_zeros"):
        return outputs[0].zero_
    return partial(_copying, partial(call.operation._op, *args, **kwargs), outputs)
