"""T-norms, s-norms and soft minima. Operands lie along axis 1."""

import math
from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid, softplus

from fuzzydsl.backend.kernels.plumbing import LOG2_E, clamp_inclusive, quick_exp, ratio
from fuzzydsl.backend.kernels.plumbing import log as safe_log
from fuzzydsl.backend.kernels.shapes import log_complement
from fuzzydsl.graph.operations import LOG_ZERO

Binary = Callable[[Tensor, Tensor], Tensor]


def _bounded_difference(a: Tensor, b: Tensor) -> Tensor:
    return clamp_inclusive(torch.minimum(a, b) - (1 - torch.maximum(a, b)), low=0)


def _nilpotent_min(a: Tensor, b: Tensor) -> Tensor:
    least = torch.minimum(a, b)
    return least * (least > 1 - torch.maximum(a, b))


def _hamacher_sum(a: Tensor, b: Tensor) -> Tensor:
    just_one = a * (1 - b) + b * (1 - a)
    return torch.where(a * b < 1, ratio(just_one, just_one + (1 - a) * (1 - b)), 1.0)


# Each is arranged so that an operand of exactly 0 or 1 gives an exact result, and a weak one is not lost beside 1.
BINARY: dict[str, Binary] = {
    "min": torch.minimum,
    "product": torch.mul,
    "bounded_difference": _bounded_difference,
    "drastic_product": lambda a, b: torch.minimum(a, b) * (torch.maximum(a, b) >= 1),
    "einstein_product": lambda a, b: a * b / (1 + (1 - a) * (1 - b)),
    "hamacher_product": lambda a, b: a * ratio(b, a + b * (1 - a)),
    "nilpotent_min": _nilpotent_min,
    "max": torch.maximum,
    "probabilistic_sum": lambda a, b: a + b * (1 - a),
    "bounded_sum": lambda a, b: clamp_inclusive(a + b, high=1),
    "drastic_sum": lambda a, b: torch.where(torch.minimum(a, b) > 0, 1.0, torch.maximum(a, b)),
    "einstein_sum": lambda a, b: (a + b) / (1 + a * b),
    "hamacher_sum": _hamacher_sum,
    "nilpotent_max": lambda a, b: torch.where(a + b < 1, torch.maximum(a, b), 1.0),
    "sum": torch.add,
}


def _log_probabilistic_sum(a: Tensor, b: Tensor) -> Tensor:
    greatest = torch.maximum(a, b)
    return torch.logaddexp(greatest, torch.minimum(a, b) + log_complement(greatest))


def _log_hamacher_sum(a: Tensor, b: Tensor) -> Tensor:
    """The odds add up."""
    return logsigmoid(torch.logaddexp(a - log_complement(a), b - log_complement(b)))


# The same on logarithms, for those that a tiny degree would otherwise underflow in.
LOG_BINARY: dict[str, Binary] = {
    "min": torch.minimum,
    "einstein_product": lambda a, b: a + b - (a.expm1() * b.expm1()).log1p(),
    "hamacher_product": lambda a, b: -torch.logaddexp(-a, log_complement(b) - b),
    "probabilistic_sum": _log_probabilistic_sum,
    "bounded_sum": lambda a, b: clamp_inclusive(torch.logaddexp(a, b), high=0),
    "einstein_sum": lambda a, b: torch.maximum(a, b) + (-(a - b).abs()).exp().log1p() - (a + b).exp().log1p(),
    "hamacher_sum": _log_hamacher_sum,
    "sum": torch.logaddexp,
}


def fold(binary: Binary, operands: Tensor, axis: int) -> Tensor:
    """Joins operands by halves, which takes few steps however many there are."""
    leftovers = []
    while (count := operands.shape[axis]) > 1:
        half = count // 2
        if count % 2:
            leftovers.append(operands.select(axis, count - 1))
        operands = binary(operands.narrow(axis, 0, half), operands.narrow(axis, half, half))
    return reduce(binary, leftovers, operands.select(axis, 0))


def _extreme(along: Callable[..., Tensor], operands: Tensor) -> Tensor:
    """`amin` or `amax`, with its axis kept. Torch is slow unless a multiple of 32 numbers lie side by side."""
    if (count := operands.shape[1]) >= 512:
        blocks, rest = torch.split(operands, [count - count % 32, count % 32], 1)
        operands = along(torch.unflatten(blocks, 1, (count // 32, 32)), 1)
        operands = torch.cat([operands, rest], 1) if count % 32 else operands
    return along(operands, 1, keepdim=True)


def _masked(values: Tensor, present: Tensor | None, neutral: float) -> Tensor:
    return values if present is None else torch.where(present, values, neutral)


def _count(operands: Tensor, present: Tensor | None) -> Tensor | int:
    return operands.shape[1] if present is None else present.sum(1, keepdim=True).clamp(min=1)


class Soft(NamedTuple):
    """A soft minimum. Its gradient by each operand is that operand's term over the sum."""

    result: Tensor
    terms: Tensor
    sums: Tensor


def _relative_terms(values: Tensor, extreme: Tensor, power: Tensor | float, present: Tensor | None = None) -> Tensor:
    """exp(power · (value − extreme)), of which the greatest is 1."""
    # Terms under 2^−115 add nothing to a sum that holds a 1, and their denormals would be slow.
    return _masked((values - extreme).mul_(power * LOG2_E).clamp_(min=-115).exp2_(), present, 0.0)


def _soft_minimum(values: Tensor, present: Tensor | None, least: Tensor, power: Tensor, count: Tensor | int) -> Soft:
    """ln(Σ exp(power · value) / count) / power. No gradient passes through the power."""
    terms = _relative_terms(values, least, power, present)
    sums = terms.sum(1, keepdim=True)
    sums = sums if present is None else sums.clamp(min=1e-30)
    return Soft((least + (sums / count).log() / power).squeeze(1), terms, sums)


def power_mean(logarithms: Tensor, present: Tensor | None, operator: str) -> Soft:
    """ln (mean μ^q)^(1/q)."""
    least = _extreme(torch.amin, _masked(logarithms.detach(), present, 0.0))
    count = _count(logarithms, present)
    if operator == "ada_softmin":
        # These ends hold q in [−1000, −1].
        power = (least.new_full((), 690) / least.clamp(-600, -0.6895)).ceil()
    else:
        spread = _extreme(torch.amax, _masked(logarithms.detach(), present, LOG_ZERO)) - least
        log_count = math.log(count) if isinstance(count, int) else count.to(least.dtype).log()
        # q = −730 / ln(η · max μ), with η substituted. Equal degrees give that degree for any q.
        power = ((log_count - 690 - 730) / spread.clamp(min=1e-9)).clamp(max=-1)
    return _soft_minimum(logarithms, present, least, power, count)


def ale_softmin(degrees: Tensor, present: Tensor | None) -> Soft:
    """Before it is held at 0."""
    least = _extreme(torch.amin, _masked(degrees.detach(), present, 1.0))
    greatest = _extreme(torch.amax, _masked(degrees.detach(), present, 0.0))
    return _soft_minimum(degrees, present, least, -700 / greatest.clamp(min=torch.finfo(least.dtype).tiny * 1e3), 1)


def dombi_of_power_one(logarithms: Tensor) -> Soft:
    """−ln(1 + Σ (1/μ − 1)), which needs no logarithm of each operand."""
    least = _extreme(torch.amin, logarithms.detach())
    terms = _relative_terms(logarithms, least, -1.0)
    sums = terms.sum(1, keepdim=True) - (logarithms.shape[1] - 1) * quick_exp(least)
    return Soft((least - sums.log()).squeeze(1), terms, sums)


class Norm(NamedTuple):
    """A Dombi or Yager t-norm, with what its gradient needs. Both are a function of (Σ x^power)^(1/power)."""

    result: Tensor
    log_norm: Tensor
    # 1 − μ, but above 0.
    complements: Tensor
    # The terms of that sum in proportion, and their sum.
    terms: Tensor
    sums: Tensor


def dombi_or_yager(logarithms: Tensor, operator: str, power: float, is_complemented: bool) -> Norm:
    """x is 1 − μ for Yager, and (1 − μ) / μ for Dombi. Unless its last digits count, 1 − μ is taken the quick way."""
    if is_complemented:
        exact = -logarithms.expm1()
        complements, log_x = exact.clamp(min=1e-20), safe_log(exact)
    else:
        complements = (1 - quick_exp(logarithms)).clamp_(min=torch.finfo(logarithms.dtype).eps / 2)
        log_x = complements.log()
    log_x = log_x.sub_(logarithms) if operator == "dombi" else log_x
    greatest = _extreme(torch.amax, log_x.detach())
    terms = _relative_terms(log_x, greatest, power)
    sums = terms.sum(1)
    log_norm = sums.log() / power + greatest.squeeze(1)
    result = -softplus(log_norm, threshold=40) if operator == "dombi" else log_complement(log_norm.clamp(max=0))
    if operator == "yager" and is_complemented:
        result = torch.where(log_norm < -1, (-log_norm.clamp(max=-1).exp()).log1p(), result)
    return Norm(result, log_norm, complements, terms, sums)


def is_dombi_of_power_one(operator: str, power: float, is_complemented: bool) -> bool:
    """Whether the short form serves. It loses the last digits of 1 − μ, which a complement would need."""
    return (operator, power) == ("dombi", 1) and not is_complemented


def _on_logarithms(
    operands: Tensor, present: Tensor | None, operator: str, power: float, is_complemented: bool
) -> Tensor:
    if operator == "geometric_mean":
        return (operands.sum(1, keepdim=True) / _count(operands, present)).squeeze(1)
    if is_dombi_of_power_one(operator, power, is_complemented):
        return dombi_of_power_one(operands).result
    if operator in ("dombi", "yager"):
        return dombi_or_yager(operands, operator, power, is_complemented).result
    return power_mean(operands, present, operator).result


_ON_LOGARITHMS = ("geometric_mean", "dombi", "yager", "ada_softmin", "adp_softmin")


def connect(
    operands: Tensor,
    present: Tensor | None = None,
    *,
    operator: str,
    connective: str,
    log: bool,
    power: float = 1.0,
    is_complemented: bool = True,
) -> Tensor:
    """Joins the operands that are present."""
    one, zero = (0.0, LOG_ZERO) if log else (1.0, 0.0)
    operands = _masked(operands, present, one if connective == "and" else zero)
    if operator in ("min", "max"):
        return _extreme(torch.amin if operator == "min" else torch.amax, operands).squeeze(1)
    if operator in _ON_LOGARITHMS:
        result = _on_logarithms(operands if log else safe_log(operands), present, operator, power, is_complemented)
        return result if log else result.exp()
    if log and operator == "product":
        return operands.sum(1)
    if log and operator in LOG_BINARY:
        return fold(LOG_BINARY[operator], operands, 1)
    degrees = quick_exp(operands) if log else operands
    if operator == "ale_softmin":
        result = clamp_inclusive(ale_softmin(degrees, present).result, 0, 1)
    else:
        result = fold(BINARY[operator], degrees, 1)
    return safe_log(result) if log else result
