"""Complex degrees, as an amplitude and a phase in (−π, π]. Real arithmetic keeps them exportable."""

import math

import torch
from torch import Tensor

from fuzzydsl.backend.kernels.plumbing import root
from fuzzydsl.backend.kernels.shapes import gaussian

_TURN = 2 * math.pi


def _slack(like: Tensor) -> float:
    """Keeps a phase that rounding has taken just past the end of its interval from jumping to the other end."""
    return 64 * torch.finfo(like.dtype).eps


def _around_zero(phases: Tensor) -> Tensor:
    return phases - _TURN * (phases / _TURN - 0.5 - _slack(phases)).ceil()


def _up_to_a_turn(phases: Tensor) -> Tensor:
    return torch.where(phases > _slack(phases), phases, phases + _TURN)


def log_complex_gaussian(values: Tensor, centres: Tensor, precisions: Tensor, slopes: Tensor) -> Tensor:
    """The logarithm of the amplitude."""
    tangents = (centres - values) * (slopes * precisions)
    return gaussian(values, centres, precisions) + (tangents * tangents).log1p() / 2


def complex_gaussian_phase(values: Tensor, centres: Tensor, precisions: Tensor, slopes: Tensor) -> Tensor:
    return ((centres - values) * (slopes * precisions)).atan()


def cyclic_phase(values: Tensor, positions: Tensor, periods: Tensor) -> Tensor:
    count = positions.shape[1]
    centres = (positions[:, (count - 1) // 2, None] + positions[:, count // 2, None]) / 2
    return _around_zero((values - centres) * (_TURN / periods))


def turn(phases: Tensor, *, rule: str) -> Tensor:
    return _around_zero(-phases if rule == "mirror" else phases + math.pi if rule == "opposite" else phases)


def connect_phases(phases: Tensor, present: Tensor | None = None, *, rule: str) -> Tensor:
    if present is not None:
        phases = torch.where(present, phases, {"min": math.pi, "max": -math.pi}.get(rule, 0.0))
    if rule in ("min", "max"):
        return phases.amin(1) if rule == "min" else phases.amax(1)
    if rule == "sum":
        return _around_zero(phases.sum(1))
    return phases.mean(1) if present is None else phases.sum(1) / present.sum(1).clamp(min=1)


def complex_infer(firings: Tensor, phases: Tensor, sets: Tensor, set_phases: Tensor | None = None) -> Tensor:
    """The modulus of Σ firing · set · exp(j · phase · set phase / 2π), with phases in (0, 2π]: points × rows."""
    # Squares of weak firings would underflow.
    strongest = firings.detach().amax(0, keepdim=True).clamp(min=torch.finfo(firings.dtype).tiny ** 0.9)
    firings = firings / strongest
    if set_phases is None:
        real, imaginary = sets.T @ (firings * phases.cos()), sets.T @ (firings * phases.sin())
    else:
        angles = _up_to_a_turn(phases)[:, None] * (_up_to_a_turn(set_phases) / _TURN)[:, :, None]
        amplitudes = firings[:, None] * sets[:, :, None]
        real, imaginary = (amplitudes * angles.cos()).sum(0), (amplitudes * angles.sin()).sum(0)
    modulus = root(real * real + imaginary * imaginary)
    # What is left of rules that cancel is rounding, not a result.
    return modulus * (modulus > _slack(modulus) * (sets.T @ firings)) * strongest
