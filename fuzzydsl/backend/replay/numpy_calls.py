"""NumPy's equals of recorded torch calls. On a few hundred numbers they take a third of the time.

They work on the tensors' own memory.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from fuzzydsl.backend.replay.recording import Call

Array = NDArray[Any]
type Calls = list[Callable[[], Any]]

# Up to these sizes NumPy is the quicker: in plain arithmetic on arrays of one layout, and in anything else.
_MOST_ALIKE, _MOST_OTHERWISE = 2**15, 2**12
# Larger sums and products would start BLAS's threads, which linger and slow torch's.
_MOST_SUMMED, _MOST_MULTIPLIED = 2**16, 2**18

# These may round otherwise than torch's.
_INEXACT = frozenset({"exp", "log", "sqrt", "sum", "mm", "addmm", "addcmul"})

_COSTLY = (np.exp, np.log, np.minimum, np.maximum)
_UFUNCS: dict[str, Any] = {
    **{"add": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide, "neg": np.negative},
    **{"abs": np.abs, "sqrt": np.sqrt, "reciprocal": np.reciprocal, "ceil": np.ceil},
    **{"exp": np.exp, "log": np.log, "minimum": np.minimum, "maximum": np.maximum},
    **{"lt": np.less, "le": np.less_equal, "gt": np.greater, "ge": np.greater_equal, "eq": np.equal},
}


def _layout(array: Array) -> tuple[Any, ...]:
    return array.shape, array.flags.c_contiguous, array.flags.f_contiguous, array.flags.forc or id(array)


def _elementwise(ufunc: Any, out: Array, *operands: Any) -> Calls | None:
    dtype = next(operand.dtype for operand in operands if isinstance(operand, np.ndarray))
    arrays = [operand if isinstance(operand, np.ndarray) else np.array(operand, dtype) for operand in operands]
    arrays = [array.reshape(()) if array.size == 1 else array for array in arrays]
    is_alike = all(array.size == 1 or _layout(array) == _layout(out) for array in arrays)
    if dtype.kind != "f" or any(array.dtype != dtype for array in arrays):
        return None
    if out.size > (_MOST_ALIKE if is_alike and ufunc not in _COSTLY else _MOST_OTHERWISE):
        return None
    # NumPy reads `out` sooner by position, but these two refuse it there.
    return [partial(ufunc, *arrays, out=out) if ufunc in (np.minimum, np.maximum) else partial(ufunc, *arrays, out)]


def _joined(*parts: Calls | None) -> Calls | None:
    return None if None in parts else [call for part in parts for call in part or ()]


def _clamp(out: Array, values: Array, low: Any = None, high: Any = None) -> Calls | None:
    if low is None or high is None:
        return _elementwise(np.minimum if low is None else np.maximum, out, values, high if low is None else low)
    return _joined(_clamp(out, values, low), _clamp(out, out, None, high))


def _scaled(out: Array, values: Array, factor: float) -> Calls | None:
    return [] if factor == 1 and out is values else _elementwise(np.multiply, out, values, factor)


def _added(out: Array, base: Array, product: Array, factor: float) -> Calls | None:
    """base + factor · product, which overwrites the product."""
    join = np.add if factor > 0 else np.subtract
    return _joined(_scaled(product, product, abs(factor)), _elementwise(join, out, base, product))


def _addcmul(out: Array, base: Array, left: Array, right: Array, value: float = 1) -> Calls | None:
    product = np.empty_like(out)
    return _joined(_elementwise(np.multiply, product, left, right), _added(out, base, product, value))


def _mm(out: Array, left: Array, right: Array) -> Calls | None:
    is_small = left.size * out.shape[-1] <= _MOST_MULTIPLIED
    return [partial(left.dot, right, out)] if is_small and out.flags.c_contiguous else None


def _addmm(out: Array, base: Array, left: Array, right: Array, beta: float = 1, alpha: float = 1) -> Calls | None:
    product, start = np.empty_like(out), base if beta == 1 else np.empty_like(base)
    return _joined(_mm(product, left, right), _scaled(start, base, beta), _added(out, start, product, alpha))


def _sum(out: Array, values: Array, axes: list[int] | None = None, keepdim: bool = False) -> Calls | None:
    """As a product with ones, over axes that lie together."""
    places = sorted(axis % values.ndim for axis in axes) if axes else range(values.ndim)
    is_plain = values.flags.c_contiguous and out.flags.c_contiguous and values.dtype.kind == "f"
    if not (is_plain and values.ndim and 0 < values.size <= _MOST_SUMMED) or places[-1] - places[0] >= len(places):
        return None
    before, after = math.prod(values.shape[: places[0]]), math.prod(values.shape[places[-1] + 1 :])
    ones = np.ones(values.size // (before * after), values.dtype)
    if after == 1:
        return [partial(values.reshape(before, -1).dot, ones, out.reshape(before))]
    if before == 1:
        return [partial(ones.dot, values.reshape(-1, after), out.reshape(after))]
    return [partial(np.matmul, ones, values.reshape(before, -1, after), out.reshape(before, after))]


def _extreme(ufunc: Any, out: Array, values: Array, axes: list[int], keepdim: bool = False) -> Calls | None:
    return [partial(ufunc.reduce, values, tuple(axes), None, out, keepdim)] if values.size <= _MOST_OTHERWISE else None


def _where(out: Array, flags: Array, values: Array, others: Array) -> Calls | None:
    return _joined(_copy(out, others), [partial(np.copyto, out, values, where=flags)])


def _index_select(out: Array, table: Array, axis: int, index: Array) -> Calls | None:
    # Any other layout would be copied whole, and any other mode would go through a buffer.
    is_quick = out.size <= 2 * _MOST_OTHERWISE and table.flags.c_contiguous and out.flags.c_contiguous
    return [partial(table.take, index, axis, out, "clip")] if is_quick else None


def _copy(out: Array, values: Array) -> Calls | None:
    return [partial(out.__setitem__, ..., values)] if out.size <= 2 * _MOST_OTHERWISE else None


def _cat(out: Array, parts: list[Array], axis: int = 0) -> Calls | None:
    return [partial(np.concatenate, parts, axis, out)] if all(part.size for part in parts) else None


_FORMS: dict[str, Callable[..., Calls | None]] = {
    **{form.__name__[1:]: form for form in (_clamp, _addcmul, _mm, _addmm, _sum, _where, _index_select, _cat)},
    "amin": partial(_extreme, np.minimum),
    "amax": partial(_extreme, np.maximum),
    "all": lambda out, flags, axis, keepdim=False: _extreme(np.logical_and, out, flags, [axis], keepdim),
    "hardtanh": _clamp,
    "rsub": lambda out, values, start: _elementwise(np.subtract, out, start, values),
    **dict.fromkeys(("clone", "_to_copy"), lambda out, values, **options: _copy(out, values)),
}


def _as_arrays(value: Any) -> Any:
    if isinstance(value, Tensor):
        return value.numpy()
    return list(map(_as_arrays, value)) if isinstance(value, list) else value


def in_numpy(call: Call, same_bits: bool) -> Calls | None:
    """None where torch is the quicker."""
    name = call.name.removesuffix("_")
    if same_bits and name in _INEXACT:
        return None
    if name in _UFUNCS and not call.kwargs:
        return _elementwise(_UFUNCS[name], call.outputs[0].numpy(), *_as_arrays(call.args))
    return _FORMS[name](call.outputs[0].numpy(), *_as_arrays(call.args), **call.kwargs) if name in _FORMS else None
