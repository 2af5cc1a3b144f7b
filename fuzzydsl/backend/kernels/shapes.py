"""Membership functions and hedges. Values are terms × rows; a term's numbers are a row of each other argument."""

import math
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

from fuzzydsl.backend.kernels.plumbing import clamp_inclusive, quick_exp, ratio, root
from fuzzydsl.backend.kernels.plumbing import log as safe_log
from fuzzydsl.graph.operations import LOG_ZERO, SILENT_BELOW

_LN2 = math.log(2)


def precision(log_widths: Tensor, floors: Tensor | None = None) -> Tensor:
    return (log_widths * -2).exp() if floors is None else 2 / ((log_widths * 2).exp() + floors * floors)


def gaussian(values: Tensor, centres: Tensor, precisions: Tensor) -> Tensor:
    """The logarithm of the degree."""
    return gaussian_at(values - centres, precisions)


def gaussian_at(distances: Tensor, precisions: Tensor) -> Tensor:
    return (distances * distances).mul_(precisions * -0.5)


def gaussian_sum(values: Tensor, squares: Tensor, centres: Tensor, precisions: Tensor, *, factor: float) -> Tensor:
    """factor · Σ over inputs of `gaussian`, for rules × inputs of centres and precisions."""
    pulls = centres * precisions
    linear = torch.addmm((pulls * centres).sum(1, keepdim=True), pulls, values, beta=-factor / 2, alpha=factor)
    return linear.addmm_(precisions, squares, alpha=-factor / 2)


def bound(log_gaussians: Tensor, k: Tensor, *, is_complemented: bool) -> Tensor:
    """Only 1 − μ needs the digits of a logarithm near 0, and `expm1` is slow."""
    return (log_gaussians.expm1() if is_complemented else quick_exp(log_gaussians) - 1) * k


def indicator(values: Tensor, categories: Tensor) -> Tensor:
    return (values == categories).to(categories.dtype)


def category_places(values: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Each value as an index below `count`, and 1 where it is one, else 0."""
    places = values.nan_to_num().clamp(0, count - 1)
    return places.long(), (places == values).to(values.dtype)


def lookup(values: Tensor, degrees: Tensor) -> Tensor:
    index, is_known = category_places(values, degrees.shape[1])
    return degrees.gather(1, index) * is_known


def wrap(values: Tensor, positions: Tensor, periods: Tensor) -> Tensor:
    """Moves each value by whole periods to lie nearest its term."""
    middles = (positions[:, :1] + positions[:, -1:]) / 2
    return values - periods * ((values - middles) / periods).round()


def _slack(positions: Tensor) -> Tensor:
    """A value on a vertical side belongs to the term, even after both were rounded on the way into the frame."""
    return 16 * torch.finfo(positions.dtype).eps * (1 + positions.abs())


def _ramp(values: Tensor, start: Tensor, end: Tensor) -> Tensor:
    """0 up to `start`, and 1 from `end`."""
    is_sloped = end > start
    # On a vertical side the line is so steep that it is 0 at the slack's far end and 1 just after.
    foot = torch.where(is_sloped, start, (start - _slack(start)).detach())
    run = torch.where(is_sloped, end - start, (_slack(start) / 4).detach())
    return torch.nn.functional.hardtanh((values - foot) / run, 0.0, 1.0)


def _smooth(ramp: Tensor) -> Tensor:
    return torch.where(ramp <= 0.5, 2 * ramp * ramp, 1 - 2 * (1 - ramp) ** 2)


def _ramp_up(values: Tensor, corners: Tensor) -> Tensor:
    return _ramp(values, corners[:, :1], corners[:, 1:2])


def _ramp_down(values: Tensor, corners: Tensor) -> Tensor:
    return _ramp(-values, -corners[:, -1:], -corners[:, -2:-1])


def _trapezoid(values: Tensor, corners: Tensor) -> Tensor:
    """With three corners, a triangle."""
    return torch.minimum(_ramp_up(values, corners), _ramp_down(values, corners))


def _s_shape(values: Tensor, corners: Tensor) -> Tensor:
    return _smooth(_ramp_up(values, corners))


def _z_shape(values: Tensor, corners: Tensor) -> Tensor:
    return _smooth(_ramp_down(values, corners))


def _pi_shape(values: Tensor, corners: Tensor) -> Tensor:
    return _s_shape(values, corners) * _z_shape(values, corners)


def _points(values: Tensor, positions: Tensor, degrees: Tensor) -> Tensor:
    """The highest of the segments that a value lies on, so that a vertical side takes its upper degree."""
    values, positions, degrees = values[:, None], positions[:, :, None], degrees[:, :, None]
    start, end, first, last = positions[:, :-1], positions[:, 1:], degrees[:, :-1], degrees[:, 1:]
    along = ratio(values - start, end - start).clamp(0, 1)
    heights = torch.where(end > start, first + along * (last - first), torch.maximum(first, last))
    is_on = (values >= start - _slack(start)) & (values <= end + _slack(end))
    beyond = degrees[:, :1] * (values <= positions[:, :1]) + degrees[:, -1:] * (values > positions[:, -1:])
    return torch.cat([heights * is_on, beyond], dim=1).amax(1)


def _singleton(values: Tensor, positions: Tensor) -> Tensor:
    return ((values - positions).abs() <= _slack(positions)).to(positions.dtype) + 0 * positions


def _log_gaussian2(values: Tensor, centres: Tensor, widths: Tensor) -> Tensor:
    left = (values - centres[:, :1]).clamp(max=0) / widths[:, :1]
    right = (values - centres[:, 1:]).clamp(min=0) / widths[:, 1:]
    return (left * left + right * right) * -0.5


def _log_bell(values: Tensor, centres: Tensor, widths: Tensor, powers: Tensor) -> Tensor:
    distances = ((values - centres) / widths).abs()
    log_distances = torch.where(distances == 0, 1.0, distances).log()
    return logsigmoid(-2 * powers * log_distances) * (distances != 0)


def _log_sigmoid(values: Tensor, centres: Tensor, slopes: Tensor) -> Tensor:
    return logsigmoid((values - centres) * slopes)


def _cosine(values: Tensor, centres: Tensor, widths: Tensor) -> Tensor:
    # As a squared sine it keeps its digits near the feet.
    inside = (0.5 - ((values - centres) / widths).abs()).clamp(min=0)
    return (inside * math.pi).sin().square()


def _concave(values: Tensor, positions: Tensor) -> Tensor:
    run = positions[:, 1:] - positions[:, :1]
    # With no run it is a step up at the end.
    before = ((positions[:, 1:] - values) * torch.where(run < 0, -1, 1)).clamp(min=0)
    return torch.where(before > 0, ratio(run.abs(), run.abs() + before), 1.0)


def _log_sigmoid_difference(values: Tensor, centres: Tensor, slopes: Tensor) -> Tensor:
    left, right = ((values - centres[:, side, None]) * slopes[:, side, None] for side in (0, 1))
    # For a > b, σ(a) − σ(b) = σ(a)σ(−b)(1 − exp(b − a)), which does not cancel where both are near 1.
    greater, lesser = torch.maximum(left, right), torch.minimum(left, right)
    return logsigmoid(greater) + logsigmoid(-lesser) + log_complement(lesser - greater)


def _log_sigmoid_product(values: Tensor, centres: Tensor, slopes: Tensor) -> Tensor:
    return _log_sigmoid(values, centres[:, :1], slopes[:, :1]) + _log_sigmoid(values, centres[:, 1:], slopes[:, 1:])


def _log_spike(values: Tensor, centres: Tensor, widths: Tensor) -> Tensor:
    return (values - centres).abs() * (-10 / widths)


_DEGREES: dict[str, Callable[..., Tensor]] = {
    "triangle": _trapezoid,
    "trapezoid": _trapezoid,
    "ramp_up": _ramp_up,
    "ramp_down": _ramp_down,
    "s_shape": _s_shape,
    "z_shape": _z_shape,
    "pi_shape": _pi_shape,
    "points": _points,
    "singleton": _singleton,
    "cosine": _cosine,
    "concave": _concave,
}
_LOGARITHMS: dict[str, Callable[..., Tensor]] = {
    "gaussian2": _log_gaussian2,
    "bell": _log_bell,
    "sigmoid": _log_sigmoid,
    "sigmoid_difference": _log_sigmoid_difference,
    "sigmoid_product": _log_sigmoid_product,
    "spike": _log_spike,
}


def membership(values: Tensor, *numbers: Tensor, shape: str, log: bool) -> Tensor:
    if shape in _LOGARITHMS:
        logarithms = _LOGARITHMS[shape](values, *numbers)
        return logarithms if log else logarithms.exp()
    degrees = _DEGREES[shape](values, *numbers)
    return safe_log(degrees) if log else degrees


def log_complement(logarithms: Tensor) -> Tensor:
    """ln(1 − μ) from ln μ."""
    return safe_log(-logarithms.expm1())


def _hedged(degrees: Tensor, hedge: str) -> Tensor:
    if hedge == "not":
        return clamp_inclusive(1 - degrees, low=0)
    if hedge == "very":
        return degrees * degrees
    if hedge == "somewhat":
        return root(degrees)
    if hedge == "extremely":
        return _smooth(degrees)
    return torch.where(degrees <= 0.5, root(degrees / 2), 1 - root((1 - degrees) / 2))


def hedge(degrees: Tensor, *, hedge: str, log: bool) -> Tensor:
    if not log:
        return _hedged(degrees, hedge)
    if hedge == "not":
        return log_complement(degrees)
    # Up to a degree of a half, each of the others is factor · μ^power, which stays exact as a logarithm.
    power, log_factor = {
        "very": (2, 0),
        "somewhat": (0.5, 0),
        "extremely": (2, _LN2),
        "seldom": (0.5, -_LN2 / 2),
    }[hedge]
    low = torch.where(degrees < SILENT_BELOW, LOG_ZERO, degrees * power + log_factor)
    return torch.where(degrees <= -_LN2, low, safe_log(_hedged(degrees.exp(), hedge))) if log_factor else low
