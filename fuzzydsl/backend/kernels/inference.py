"""From firing strengths to weighted sums."""

import math

import torch
from torch import Tensor

from fuzzydsl.graph.operations import LOG_ZERO, SILENT_BELOW

_LAYER_NORM_EPSILON = 1e-5
_HOLDING_TOLERANCE = 1e-9
# A log firing counts as at least this far from 0.
NEAREST_TO_FULL = 1e-30


def silent(firings: Tensor, *, log: bool) -> Tensor:
    return firings.amax(0, keepdim=True) < SILENT_BELOW if log else (firings == 0).all(0, keepdim=True)


def select_first_holding(degrees: Tensor, indices: Tensor) -> Tensor:
    """For each row, the entry of `indices` for the first degree that is 0.5 or more up to rounding, else -1."""
    holds = (degrees >= 0.5 - _HOLDING_TOLERANCE).to(indices.dtype)
    is_first = holds * (holds.cumsum(0) == 1)
    return (is_first * (indices + 1)).sum(0, keepdim=True) - 1


def _get_firing_floor(firings: Tensor) -> float:
    """About 1e-77 in float64 and 3e-10 in float32: every operator is linear there, and a centroid has a gradient."""
    return math.pow(torch.finfo(firings.dtype).tiny, 0.25)


def flag_weak_rows(firings: Tensor, *, is_signed: bool) -> Tensor:
    return (firings.abs() if is_signed else firings).amax(0, keepdim=True) < _get_firing_floor(firings)


def rescale_logarithms(logarithms: Tensor, log_maxima: Tensor) -> Tensor:
    """Raises the logarithms of a row whose greatest firing is under the floor, until that firing is the floor."""
    log_floor, log_maxima = math.log(_get_firing_floor(logarithms)), log_maxima.detach()
    is_weak = ((log_maxima < log_floor) & (log_maxima >= SILENT_BELOW)).to(logarithms.dtype)
    # In two steps, so that a huge maximum cancels exactly before the floor is added.
    return (logarithms - log_maxima * is_weak).add_(is_weak * log_floor)


def inverse_log(log_firings: Tensor) -> Tensor:
    """ln(1 / |ln f|). Rules that fire fully share the whole output."""
    return torch.where(log_firings < SILENT_BELOW, LOG_ZERO, -log_firings.abs().clamp(min=NEAREST_TO_FULL).log())


def inverse_log_shares(log_firings: Tensor) -> Tensor:
    """The softmax of `inverse_log`, for prediction only: its gradient would overflow."""
    sizes = torch.where(log_firings < SILENT_BELOW, 0.0, log_firings.abs().clamp_(min=NEAREST_TO_FULL).reciprocal_())
    return sizes / sizes.sum(0).clamp(min=torch.finfo(sizes.dtype).tiny)


def softmax(log_firings: Tensor) -> Tensor:
    return log_firings.softmax(0)


def log_softmax(logits: Tensor, *, keeps_silence: bool = False) -> Tensor:
    result = logits.log_softmax(0)
    return torch.where(logits < SILENT_BELOW, LOG_ZERO, result) if keeps_silence else result


def log_sum(logarithms: Tensor) -> Tensor:
    return logarithms.logsumexp(0)


def layer_norm(shares: Tensor, gains: Tensor, biases: Tensor, *, relu: bool) -> Tensor:
    centred = shares - shares.mean(0)
    result = centred * ((centred * centred).mean(0) + _LAYER_NORM_EPSILON).rsqrt() * gains + biases
    # At 0, `maximum` passes the mean of the one-sided derivatives, and `relu` none.
    return torch.maximum(result, torch.zeros_like(biases)) if relu else result


def affine(coefficients: Tensor, biases: Tensor, features: Tensor) -> Tensor:
    rules, scores, width = coefficients.shape
    values = torch.addmm(biases.reshape(rules * scores, 1), coefficients.reshape(rules * scores, width), features)
    return values.view(rules, scores, features.shape[1])


def sparse_affine(coefficients: Tensor, biases: Tensor, features: Tensor) -> Tensor:
    return torch.baddbmm(biases[:, :, None], coefficients, features)


def blend(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights.unsqueeze(1)).sum(0)
