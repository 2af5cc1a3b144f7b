"""The cells that a Mamdani output is integrated over. Their edges, the knots, follow the output terms."""

import math
from collections.abc import Callable

import torch
from torch import Tensor

from fuzzydsl.backend.kernels.plumbing import clamp_inclusive

# How far from its centre, in widths, a Gaussian is above 0 in float64.
_GAUSSIAN_REACH = 39.0
# The same for an exponential tail, to where a weaker firing is not worth its cells.
_EXPONENTIAL_REACH = 60.0

# The ends of the output's range.
Ends = tuple[float, float]


def _even(like: Tensor, start: float, end: float, count: int) -> Tensor:
    return torch.linspace(start, end, count, dtype=like.dtype, device=like.device)


def _growing(like: Tensor, count: int, reach: float, bend: float) -> Tensor:
    """Distances from 0 to `reach`, whose steps grow by degrees."""
    return _even(like, 0, bend, count).sinh() * (reach / math.sinh(bend))


def _even_then_growing(like: Tensor, count: int, near: float, reach: float) -> Tensor:
    """Distances from 0 to `reach`. Most of the way to `near` their steps are even."""
    along = _even(like, 0, 1, count)
    return along * near + along**12 * (reach - near)


def _both_ways(centres: Tensor, distances: Tensor) -> Tensor:
    return torch.cat([centres - distances, centres + distances], 1)


def _gaussian_flank(count: int, centres: Tensor, widths: Tensor, ends: Ends) -> tuple[Tensor, Tensor]:
    """Where the flank enters the range, and distances from there. A tail that enters far out falls faster."""
    starts = clamp_inclusive(centres, *ends)
    steepness = (1 + ((starts - centres) / widths).square() / 3).sqrt()
    return starts, _even_then_growing(centres, count, 14.0, _GAUSSIAN_REACH) * widths / steepness


def _gaussian(count: int, ends: Ends, centres: Tensor, precisions: Tensor) -> Tensor:
    return _both_ways(*_gaussian_flank(count // 2, centres, precisions.rsqrt(), ends))


def _gaussian2(count: int, ends: Ends, centres: Tensor, widths: Tensor) -> Tensor:
    left, down = _gaussian_flank(count // 2, centres[:, :1], widths[:, :1], ends)
    right, up = _gaussian_flank(count // 2, centres[:, 1:], widths[:, 1:], ends)
    return torch.cat([left - down, right + up], 1)


def _sigmoid(count: int, ends: Ends, centres: Tensor, slopes: Tensor) -> Tensor:
    distances = _growing(centres, count // 2, _EXPONENTIAL_REACH, 3.5) / slopes.abs().clamp(min=1e-6)
    return _both_ways(clamp_inclusive(centres, *ends), distances)


def _spike(count: int, ends: Ends, centres: Tensor, widths: Tensor) -> Tensor:
    return _sigmoid(count, ends, centres, 10 / widths)


def _concave(count: int, ends: Ends, positions: Tensor) -> Tensor:
    return positions[:, 1:] - positions.diff() * _growing(positions, count, 1e5, 15.0)


def _bell(count: int, ends: Ends, centres: Tensor, widths: Tensor, powers: Tensor) -> Tensor:
    """A bell is a sigmoid in the logarithm of the distance from its centre."""
    below = _even_then_growing(centres, count // 8, 18.0, 32.0)
    above = _even_then_growing(centres, count // 2 - len(below) - 1, 40.0, 90.0)
    logistic = torch.cat([-below, above])
    distances = widths * (logistic / (2 * powers)).clamp(max=30).exp()
    return _both_ways(centres, torch.cat([torch.zeros_like(widths), distances], 1))


def _corners(count: int, ends: Ends, positions: Tensor) -> Tensor:
    """Cells crowd towards each corner, where a weak firing cuts the side."""
    positions = clamp_inclusive(positions, *ends)
    per_side = (count - 1) // (positions.shape[1] - 1)
    along = (1 - _even(positions, 0, math.pi, per_side + 1)[:-1].cos()) / 2
    sides = positions[:, :-1, None] + positions.diff()[:, :, None] * along
    return torch.cat([sides.flatten(1), positions[:, -1:]], 1)


def _flanks(count: int, ends: Ends, positions: Tensor) -> Tensor:
    """A triangle or trapezoid is weak only at its feet, so the cells crowd there alone."""
    positions, along = clamp_inclusive(positions, *ends), _even(positions, 0, 1, count // 2) ** 2
    runs = positions.diff()
    return torch.cat([positions[:, :1] + runs[:, :1] * along, positions[:, -1:] - runs[:, -1:] * along], 1)


def _cosine(count: int, ends: Ends, centres: Tensor, widths: Tensor) -> Tensor:
    return _corners(count, ends, torch.cat([centres - widths / 2, centres, centres + widths / 2], 1))


def _closing_in(count: int, ends: Ends, positions: Tensor) -> Tensor:
    """Each cell is a set share of its distance from the position, down to a billionth of the range."""
    return _both_ways(positions, _even(positions, math.log(1e-9), 0, count // 2).exp() * (ends[1] - ends[0]))


_LAYOUTS: dict[str, Callable[..., Tensor]] = {
    "gaussian": _gaussian,
    "gaussian2": _gaussian2,
    "sigmoid": _sigmoid,
    "spike": _spike,
    "concave": _concave,
    "bell": _bell,
    "corners": _corners,
    "flanks": _flanks,
    "cosine": _cosine,
    "closing_in": _closing_in,
}


def knots(*numbers: Tensor, shape: str, count: int, low: float, high: float) -> Tensor:
    """`count` edges of cells for each term."""
    return _LAYOUTS[shape](count, (low, high), *numbers).reshape(-1, 1)


def cell_edges(edges: Tensor, *, low: float, high: float) -> Tensor:
    return clamp_inclusive(edges, low, high).sort(dim=0, stable=True).values


def cell_middles(edges: Tensor) -> Tensor:
    return (edges[1:] + edges[:-1]) / 2


def cell_widths(edges: Tensor) -> Tensor:
    return edges[1:] - edges[:-1]
