"""Keeps float64 whole on the way into ONNX.

ONNX has no expm1 or log1p, and torch's exporter writes them as exp − 1 and log(1 + x), which lose small values. It
also passes Python's numbers through float32, and onnxruntime lacks a few functions in float64. While a module is
traced, each such call is replaced by an equal one that survives.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode


def _exact(value: Any) -> Any:
    """A number that float32 cannot hold becomes a tensor."""
    with np.errstate(over="ignore", under="ignore"):
        is_lossy = isinstance(value, float) and value == value and float(np.float32(value)) != value
    return torch.tensor(value, dtype=torch.float64) if is_lossy else value


def _expm1(values: Tensor) -> Tensor:
    grown = values.exp()
    # The rounding of `grown` cancels between its two uses.
    near_zero = torch.where(grown == 1, values, (grown - 1) * values / grown.log())
    return torch.where(values.abs() < 1, near_zero, grown - 1)


def _log1p(values: Tensor) -> Tensor:
    grown = 1 + values
    near_zero = torch.where(grown == 1, values, grown.log() * values / (grown - 1))
    return torch.where(values.abs() < 1, near_zero, grown.log())


def _logaddexp(left: Tensor, right: Tensor) -> Tensor:
    return torch.maximum(left, right) + _log1p((-(left - right).abs()).exp())


def _log_sigmoid(values: Tensor) -> Tensor:
    return values.clamp(max=0) - _log1p((-values.abs()).exp())


def _sigmoid(values: Tensor) -> Tensor:
    """onnxruntime's own is 0 below −37."""
    return 1 / (1 + (-values).exp())


def _atan(values: Tensor) -> Tensor:
    """float32's answer, and the small angle that is left."""
    rough = values.float().atan().double()
    cosine, sine = rough.cos(), rough.sin()
    return rough + (values * cosine - sine) / (cosine + values * sine)


def _addmm(base: Tensor, left: Tensor, right: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor:
    return _multiply(base, beta) + _multiply(left, alpha) @ right


def _multiply(left: Tensor, right: Any) -> Tensor:
    # onnxruntime drops a product with a number that is 1 in float32.
    if isinstance(right, float) and abs(right - 1) < 1e-6:
        return left + left * _exact(right - 1)  # type: ignore[no-any-return]
    return left * _exact(right)  # type: ignore[no-any-return]


def _clamp(values: Tensor, min: Any = None, max: Any = None) -> Tensor:
    """One bound at a time, since a tensor and a number cannot be given together."""
    values = values if min is None else values.clamp(min=_exact(min))
    return values if max is None else values.clamp(max=_exact(max))


def _nan_to_num(values: Tensor) -> Tensor:
    limits = torch.finfo(values.dtype)
    return _clamp(torch.where(values.isnan(), 0.0, values), limits.min, limits.max)


_REPLACEMENTS: dict[str, Callable[..., Tensor]] = {
    "expm1": _expm1,
    "log1p": _log1p,
    "logaddexp": _logaddexp,
    "log_sigmoid": _log_sigmoid,
    "softplus": lambda values, threshold: -_log_sigmoid(-values),
    "sigmoid": _sigmoid,
    "atan": _atan,
    "addmm": _addmm,
    "addmm_": _addmm,
    "mul": _multiply,
    "mul_": _multiply,
    "clamp": _clamp,
    "clamp_": _clamp,
    "exp2_": lambda values: _multiply(values, math.log(2)).exp(),
    "nan_to_num": _nan_to_num,
}


class WholeFloat64(TorchFunctionMode):
    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func.__name__ in _REPLACEMENTS:
            return _REPLACEMENTS[func.__name__](*args, **kwargs)
        return func(*map(_exact, args), **{name: _exact(value) for name, value in kwargs.items()})
