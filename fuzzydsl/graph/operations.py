"""The graph's operations, and the type that each gives for its arguments.

Rows are the last axis of every array, so that a sum over a few rules or inputs runs along long rows.
In a signature a letter is an axis, `*` is any leading axes, and a digit is that size. `i:` marks indices
and `f:` flags; all else is real. An argument that ends in `?` may be left out.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

ROWS = -1
type Shape = tuple[int, ...]

# The logarithm of a degree of 0. It is finite so that it can be multiplied by 0, and its exponential is 0.
LOG_ZERO = -1e30
# Means and roots of LOG_ZERO stay below this, and no degree above 0 comes near it.
SILENT_BELOW = -1e20


class Type(NamedTuple):
    shape: Shape
    kind: str = "real"


class GraphError(Exception):
    """A malformed graph: a bug in the compiler, never in a spec."""


SIGNATURES = {
    # Plumbing
    "exp": "* -> *",
    "log": "* -> *",
    "add_logarithm": "* * -> *",
    "sort": "* -> *",
    "merge_corners": "TK -> TK",
    "at_most": "* -> *",
    "square": "* -> *",
    "pack": "* -> *",
    "widen": "* -> *",
    "narrow": "* T1 -> *",
    "scatter": "* i:K K -> *",
    "any": "f:KWN -> f:KN",
    "mix": "RA RN -> AN",
    # Inputs and outputs
    "clip": "DN D1 D1 -> DN",
    "cycle": "DN D1 D1 -> DN",
    "standardise": "DN D1 D1 D1 -> DN",
    "unstandardise": "CN C1 C1 C1 DN -> CN",
    "present": "DN -> f:DN",
    "fill": "DN D1 -> DN",
    "spoil": "CN DN -> CN",
    "where": "f:AN BN CD -> BN",
    "unless": "f:1N CN -> CN",
    # Degrees
    "precision": "T1 T1? -> T1",
    "gaussian": "TN T1 T1 -> TN",
    "gaussian_grid": "DN RD1 RD1 -> RDN",
    "gaussian_sum": "DN DN RD RD -> RN",
    "bound": "TN T1 -> TN",
    "membership": "TN TA TB? TC? -> TN",
    "indicator": "TN T1 -> TN",
    "lookup": "TN TK -> TN",
    "wrap": "TN TK T1 -> TN",
    "hedge": "KN -> KN",
    "connect": "KWN f:KWN? -> KN",
    "log_complex_gaussian": "TN T1 T1 T1 -> TN",
    "complex_gaussian_phase": "TN T1 T1 T1 -> TN",
    "cyclic_phase": "TN TK T1 -> TN",
    "turn": "KN -> KN",
    "connect_phases": "KWN f:KWN? -> KN",
    # From firings to outputs
    "silent": "RN -> f:1N",
    "flag_weak_rows": "RN -> f:1N",
    "select_first_holding": "RN R1 -> 1N",
    "rescale_logarithms": "RN 1N -> RN",
    "inverse_log": "RN -> RN",
    "inverse_log_shares": "RN -> RN",
    "softmax": "RN -> RN",
    "log_softmax": "RN -> RN",
    "log_sum": "VRN -> RN",
    "layer_norm": "RN R1 R1 -> RN",
    "affine": "RCJ RC JN -> RCN",
    "sparse_affine": "RCJ RC RJN -> RCN",
    "blend": "RCN RN -> CN",
    "infer": "RN RG RG? RG? -> GN",
    "infer_logarithms": "RN RG 1N -> GN",
    "complex_infer": "RN RN RG RG? -> GN",
    "cut": "KN KL -> KLN",
    "centroid_of_sums": "2N -> 1N",
    "defuzzify": "GN G1 G1 -> 1N",
    # Training
    "gate": "* -> *",
    "moments": "JN -> J2",
    "normalised_slopes": "J2 J -> J",
    "normalised_shifts": "J2 J J -> J",
    "shift_biases": "RC RCJ A1J -> RC",
    "squared_loss": "CN CN 1N? -> ",
    "cross_entropy": "CN CN 1N? -> ",
    "poisson_loss": "CN CN 1N? -> ",
    "uniformity": "RN -> ",
    "gate_penalty": "K -> ",
    "distance": "* * -> ",
}

_KINDS = {"": "real", "i": "index", "f": "flag"}


@cache
def _parsed(op: str) -> tuple[list[tuple[str, str]], int, tuple[str, str]]:
    def one(text: str) -> tuple[str, str]:
        kind, _, axes = text.rstrip("?").rpartition(":")
        return _KINDS[kind], axes

    arguments, _, result = SIGNATURES[op].partition("->")
    required = sum(not argument.endswith("?") for argument in arguments.split())
    return [one(argument) for argument in arguments.split()], required, one(result.strip())


def _by_signature(op: str, types: Sequence[Type]) -> Type:
    expected, required, (result_kind, result_axes) = _parsed(op)
    bound: dict[str, Any] = {digit: int(digit) for digit in "12"}
    fits = required <= len(types) <= len(expected)
    for (kind, axes), (shape, given_kind) in zip(expected, types, strict=False):
        pairs = [("*", shape)] if axes == "*" else zip(axes, shape, strict=False)
        fits = fits and kind == given_kind and (axes == "*" or len(axes) == len(shape))
        fits = fits and all(bound.setdefault(axis, size) == size for axis, size in pairs)
    if not fits:
        raise GraphError(f"{op} is {SIGNATURES[op]}, but was given {list(types)}")
    return Type(bound["*"] if result_axes == "*" else tuple(bound[axis] for axis in result_axes), result_kind)


def _require(holds: bool, op: str, types: Sequence[Type]) -> None:
    if not holds:
        raise GraphError(f"{op} cannot take {list(types)}")


def _broadcast(types: Sequence[Type], attrs: Mapping[str, Any]) -> Type:
    left, right = (one.shape for one in types)
    pairs = list(zip(left, right, strict=False))
    _require(len(left) == len(right) and all(a == b or 1 in (a, b) for a, b in pairs), "arithmetic", types)
    return Type(tuple(b if a == 1 else a for a, b in pairs))


def _take(types: Sequence[Type], attrs: Mapping[str, Any]) -> Type:
    table, index = types
    _require(index.kind == "index" and bool(table.shape), "take", types)
    return Type(index.shape + table.shape[1:], table.kind)


def _concat(types: Sequence[Type], attrs: Mapping[str, Any]) -> Type:
    first = types[0]
    _require(all((one.shape[1:], one.kind) == (first.shape[1:], first.kind) for one in types), "concat", types)
    return Type((sum(one.shape[0] for one in types), *first.shape[1:]), first.kind)


def _reshape(types: Sequence[Type], attrs: Mapping[str, Any]) -> Type:
    _require(math.prod(attrs["shape"]) == math.prod(types[0].shape), "reshape", types)
    return Type(attrs["shape"], types[0].kind)


def _permute(types: Sequence[Type], attrs: Mapping[str, Any]) -> Type:
    _require(sorted(attrs["axes"]) == list(range(len(types[0].shape))), "permute", types)
    return Type(tuple(types[0].shape[axis] for axis in attrs["axes"]))


_COMPUTED: Mapping[str, Callable[[Sequence[Type], Mapping[str, Any]], Type]] = {
    "add": _broadcast,
    "multiply": _broadcast,
    "take": _take,
    "concat": _concat,
    "reshape": _reshape,
    "permute": _permute,
    # `count` copies of one value for each row of the argument.
    "repeat": lambda types, attrs: Type((attrs["count"], types[0].shape[-1]), attrs.get("kind", "real")),
    "knots": lambda types, attrs: Type((types[0].shape[0] * attrs["count"], 1)),
    "cell_middles": lambda types, attrs: Type((types[0].shape[0] - 1, 1)),
    "cell_widths": lambda types, attrs: Type((types[0].shape[0] - 1, 1)),
    "cell_edges": lambda types, attrs: types[0],
}

OPERATIONS = frozenset({*SIGNATURES, *_COMPUTED})


def result_type(op: str, types: Sequence[Type], attrs: Mapping[str, Any]) -> Type:
    if op not in OPERATIONS:
        raise GraphError(f"there is no operation {op}")
    return _COMPUTED[op](types, attrs) if op in _COMPUTED else _by_signature(op, types)
