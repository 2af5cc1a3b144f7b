"""Mamdani inference on a grid of cells that is fitted to the output terms."""

import math

import torch
from torch import Tensor

from fuzzydsl.backend.kernels.inference import rescale_logarithms
from fuzzydsl.backend.kernels.norms import BINARY, LOG_BINARY, fold
from fuzzydsl.backend.kernels.plumbing import clamp_inclusive, quick_exp, ratio, still_below


def _implied_on_slopes(firings: Tensor, sets: Tensor, rises: Tensor, imply: str) -> Tensor:
    """The mean over a cell of an implication that is 0 up to 1 − firing, with the set as a line through the cell."""
    top = clamp_inclusive(sets + rises, high=1)
    kept = torch.minimum((firings - (1 - top)).clamp(min=0), 2 * rises)
    share = torch.where(rises > 0, ratio(kept, 2 * rises), 1.0)
    return share * BINARY[imply](firings, top - kept / 2)


def infer(
    firings: Tensor,
    sets: Tensor,
    earlier: Tensor | None = None,
    later: Tensor | None = None,
    *,
    imply: str,
    aggregate: str,
) -> Tensor:
    """The joined output set: points × rows. `earlier` and `later` are the sets a quarter of a cell to each side."""
    if earlier is None or later is None:
        implied = BINARY[imply](firings[:, None], sets[:, :, None])
    else:
        implied = _implied_on_slopes(firings[:, None], sets[:, :, None], (later - earlier).abs()[:, :, None], imply)
    return implied.amax(0) if aggregate == "max" else fold(BINARY[aggregate], implied, 0)


def infer_logarithms(
    log_firings: Tensor, log_sets: Tensor, log_maxima: Tensor, *, imply: str, aggregate: str
) -> Tensor:
    """`infer`, rescaled after the implication, which compares a firing with the tail of a set."""
    implied = LOG_BINARY[imply](log_firings[:, None], log_sets[:, :, None])
    if aggregate == "max":
        return quick_exp(rescale_logarithms(implied.amax(0), log_maxima))
    return fold(BINARY[aggregate], quick_exp(rescale_logarithms(implied, log_maxima)), 0)


def cut(firings: Tensor, levels: Tensor) -> Tensor:
    return torch.minimum(firings[:, None], levels[:, :, None])


def centroid_of_sums(sums: Tensor) -> Tensor:
    """From the moment and the area."""
    moment, area = torch.split(still_below(sums, sums[1:], 0.4), 1)
    return moment / torch.where(area > 0, area, 1.0)


def _centroid(degrees: Tensor, points: Tensor, widths: Tensor) -> Tensor:
    return centroid_of_sums(torch.cat([points * widths, widths], 1).T @ degrees)


def _halfway(masses: Tensor, points: Tensor, widths: Tensor, is_discrete: bool) -> Tensor:
    """The first point by which half the mass has been passed."""
    passed = masses.cumsum(0)
    half = passed[-1:] / 2
    cell = (passed < half * (1 - 64 * torch.finfo(masses.dtype).eps)).sum(0, keepdim=True).clamp(max=len(points) - 1)
    middle = points[:, 0][cell]
    if is_discrete:
        return middle
    beyond = ratio(passed.gather(0, cell) - half, masses.gather(0, cell))
    # Only rounding takes it outside [0, 1], as when half the mass ends on a cell's edge, so it keeps its gradient.
    beyond = beyond + (beyond.clamp(0, 1) - beyond).detach()
    return middle + widths[:, 0][cell] * (0.5 - beyond)


def _bisector(degrees: Tensor, points: Tensor, widths: Tensor, is_discrete: bool) -> Tensor:
    """Found from both ends, so that a gap with half the area on each side gives its middle."""
    masses = degrees * widths
    from_right = -_halfway(masses.flip(0), -points.flip(0), widths.flip(0), is_discrete)
    return (_halfway(masses, points, widths, is_discrete) + from_right) / 2


def _of_maxima(degrees: Tensor, points: Tensor, widths: Tensor, method: str) -> Tensor:
    is_highest = degrees >= degrees.amax(0, keepdim=True) * (1 - 64 * torch.finfo(degrees.dtype).eps)
    if method == "smallest_of_maxima":
        return torch.where(is_highest, points, math.inf).amin(0, keepdim=True)
    if method == "largest_of_maxima":
        return torch.where(is_highest, points, -math.inf).amax(0, keepdim=True)
    # Lone peaks have no width, so each distinct point counts a little: enough to decide when there is no plateau.
    is_new = torch.cat([torch.ones_like(points[:1]), (points.diff(dim=0) > 1e-6).to(points.dtype)])
    little = torch.finfo(points.dtype).eps ** 0.7
    return _centroid(is_highest.to(degrees.dtype), points, widths + (is_new + 1e-6) * little)


def defuzzify(degrees: Tensor, points: Tensor, widths: Tensor, *, method: str, is_discrete: bool) -> Tensor:
    if is_discrete:
        # Singletons in one place are one point.
        widths = widths / (points == points.T).sum(1, keepdim=True)
    if method == "centroid":
        return _centroid(degrees, points, widths)
    if method == "bisector" and not is_discrete:
        return _bisector(degrees, points, widths, is_discrete)
    flat = (degrees.detach(), points.detach(), widths.detach())
    value = _bisector(*flat, is_discrete) if method == "bisector" else _of_maxima(*flat, method)
    if not (degrees.requires_grad or points.requires_grad):
        return value
    # These jump, so they borrow the centroid's gradient.
    centroid = _centroid(degrees, points, widths)
    return value + (centroid - centroid.detach())
