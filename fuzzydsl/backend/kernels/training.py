"""Kernels that only training uses: gates, batch normalisation, losses and penalties."""

import math

import torch
from torch import Tensor

_BATCH_NORM_EPSILON = 1e-5


def gate(parameters: Tensor, *, function: str) -> Tensor:
    squares = parameters * parameters
    if function == "signed":
        return parameters * (squares * -0.5).exp() * math.exp(0.5)
    return squares * (1 - squares).exp() if function == "bump" else -(squares * -10).expm1()


def moments(features: Tensor) -> Tensor:
    variances, means = torch.var_mean(features, dim=1, correction=0)
    return torch.stack([means, variances], dim=1)


def normalised_slopes(moments: Tensor, gains: Tensor) -> Tensor:
    return gains * (moments[:, 1] + _BATCH_NORM_EPSILON).rsqrt()


def normalised_shifts(moments: Tensor, slopes: Tensor, biases: Tensor) -> Tensor:
    return biases - slopes * moments[:, 0]


def shift_biases(biases: Tensor, coefficients: Tensor, shifts: Tensor) -> Tensor:
    return biases + (coefficients * shifts).sum(2)


def mean_over_rows(losses: Tensor, weights: Tensor | None, sign: int = 1) -> Tensor:
    return (losses if weights is None else losses * weights).sum() / (sign * losses.shape[1])


def squared_loss(scores: Tensor, targets: Tensor, weights: Tensor | None = None) -> Tensor:
    errors = scores - targets
    return mean_over_rows(errors * errors, weights)


def cross_entropy(scores: Tensor, targets: Tensor, weights: Tensor | None = None) -> Tensor:
    return mean_over_rows(scores.log_softmax(0) * targets, weights, sign=-1)


def poisson_loss(scores: Tensor, targets: Tensor, weights: Tensor | None = None) -> Tensor:
    return mean_over_rows(scores.exp() - targets * scores, weights)


def uniformity(shares: Tensor, *, weight: float, target: float) -> Tensor:
    return (shares.mean(1) - target).square().sum() * weight


def gate_penalty(openness: Tensor, *, penalty: str, weight: float) -> Tensor:
    sizes = openness.abs()
    if penalty == "l1":
        return sizes.sum() * weight
    sizes = sizes.clamp(1e-6, 1 - 1e-6)
    return (sizes * sizes.log() + (1 - sizes) * (1 - sizes).log()).sum() * -weight


def distance(values: Tensor, anchors: Tensor, *, weight: float) -> Tensor:
    return (values - anchors).square().sum() * weight
