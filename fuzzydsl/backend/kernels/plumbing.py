"""Kernels that move and convert numbers. Each function is the operation of its name."""

import math

import torch
from torch import Tensor

from fuzzydsl.graph.operations import LOG_ZERO

LOG2_E = math.log2(math.e)


def quick_exp(values: Tensor) -> Tensor:
    """Torch's `exp` takes half as long again on AMD processors, and ten times as long where it underflows."""
    return (values * LOG2_E).exp2_()


def still_below(values: Tensor, sizes: Tensor, power: float) -> Tensor:
    """No gradient passes where `sizes` is under this power of the least normal number, as it would overflow."""
    if not values.requires_grad:
        return values
    return torch.where(sizes > torch.finfo(sizes.dtype).tiny ** power, values, values.detach())


def clamp_inclusive(values: Tensor, low: float | Tensor | None = None, high: float | Tensor | None = None) -> Tensor:
    """`Tensor.clamp`, except that a value equal to `low` or `high` keeps its gradient."""
    clamped = values.clamp(low, high)  # type: ignore[arg-type]
    return torch.where(clamped == values, values, clamped) if values.requires_grad else clamped


def log(degrees: Tensor) -> Tensor:
    """The logarithm, which is LOG_ZERO at 0 and has no gradient there."""
    safe = still_below(degrees, degrees, 0.9).clamp(min=torch.finfo(degrees.dtype).tiny)
    return torch.where(degrees <= 0, LOG_ZERO, safe.log())


def add_logarithm(logarithms: Tensor, factors: Tensor) -> Tensor:
    return logarithms + log(factors)


def ratio(top: Tensor, bottom: Tensor) -> Tensor:
    """top / bottom where the bottom is a normal number above 0, else the top, with no NaN in the gradient."""
    return top / torch.where(bottom >= torch.finfo(bottom.dtype).tiny, bottom, 1.0)


def root(values: Tensor) -> Tensor:
    """The square root, with no gradient at 0."""
    return torch.where(values > 0, values.clamp(min=torch.finfo(values.dtype).tiny).sqrt(), values * 0)


def sort(values: Tensor) -> Tensor:
    return values.sort(dim=-1, stable=True).values


def merge_corners(corners: Tensor) -> Tensor:
    """Each corner of a term becomes their mean, which is exact where they are equal."""
    first = corners[:, :1]
    return (first + (corners - first).mean(1, keepdim=True)).repeat(1, corners.shape[1])


def at_most(values: Tensor, *, limit: float) -> Tensor:
    return clamp_inclusive(values, high=limit)


def square(values: Tensor) -> Tensor:
    return values * values


def pack(values: Tensor) -> Tensor:
    return values.contiguous()


def widen(values: Tensor) -> Tensor:
    # Apple's GPUs have no float64.
    return values.float() if values.device.type == "mps" else values.double()


def narrow(values: Tensor, like: Tensor) -> Tensor:
    return values.to(like.dtype)


def scatter(base: Tensor, index: Tensor, values: Tensor) -> Tensor:
    return base.flatten().scatter(0, index, values).view_as(base)


def take(table: Tensor, index: Tensor) -> Tensor:
    if index.dim() == 1:
        return table.index_select(0, index)
    return torch.unflatten(table.index_select(0, index.flatten()), 0, index.shape)


def concat(*parts: Tensor) -> Tensor:
    return torch.cat(parts)


def reshape(values: Tensor, *, shape: tuple[int, ...]) -> Tensor:
    return values.reshape(*shape[:-1], values.shape[-1]) if shape[-1] < 0 else values.reshape(shape)


def permute(values: Tensor, *, axes: tuple[int, ...]) -> Tensor:
    return values.permute(axes)


def repeat(rows: Tensor, *, count: int, value: float, kind: str = "real") -> Tensor:
    return rows.new_full((count, rows.shape[-1]), value, dtype=torch.bool if kind == "flag" else rows.dtype)


def any_(flags: Tensor) -> Tensor:
    return flags.any(1)


def where(flags: Tensor, values: Tensor, others: Tensor, *, negated: bool = False) -> Tensor:
    return torch.where(flags, others, values) if negated else torch.where(flags, values, others)


def unless(flags: Tensor, values: Tensor) -> Tensor:
    return torch.where(flags, 0.0, values)


def mix(matrix: Tensor, weights: Tensor) -> Tensor:
    return matrix.T @ weights


def clip(values: Tensor, low: Tensor, high: Tensor) -> Tensor:
    return clamp_inclusive(values, low.to(values.dtype), high.to(values.dtype))


def cycle(values: Tensor, low: Tensor, period: Tensor) -> Tensor:
    """Moves values into [low, low + period). A period of 0 leaves them."""
    return values - period * torch.where(period > 0, ratio(values - low, period).floor(), 0.0)


def standardise(rows: Tensor, origin: Tensor, origin_rest: Tensor, inverse_scale: Tensor) -> Tensor:
    """Centres in the finer of the rows' and the module's types, so that float64 rows lose nothing to a far origin."""
    fine = torch.promote_types(rows.dtype, origin.dtype)
    if fine != torch.float64:
        return (rows.to(fine) - origin - origin_rest).to(origin.dtype) * inverse_scale
    return (rows.to(fine) - (origin.to(fine) + origin_rest.to(fine))).to(origin.dtype) * inverse_scale


def unstandardise(values: Tensor, origin: Tensor, origin_rest: Tensor, scale: Tensor, rows: Tensor) -> Tensor:
    fine = torch.promote_types(rows.dtype, origin.dtype)
    return (values * scale).to(fine) + (origin.to(fine) + origin_rest.to(fine))


def present(rows: Tensor) -> Tensor:
    return ~rows.isnan()


def fill(values: Tensor, fills: Tensor) -> Tensor:
    return torch.where(values.isnan(), fills, values)


def spoil(values: Tensor, inputs: Tensor) -> Tensor:
    return values.masked_fill(inputs.isnan().any(0, keepdim=True), torch.nan)
