"""Softens class labels towards the probabilities of a smooth model that has no budget.

On few rows, the term that gains most is often the luckiest. Soft labels carry less of that luck, and tell the search
how far each row lies from the boundary.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from fuzzydsl.arrays import Floats, Singles
from fuzzydsl.training.compact.losses import Derivatives, Loss

_LANDMARKS = 256
# The prior variance of the log-odds: for each term alone, and for all that terms do together.
_ALONE, _TOGETHER = 0.15, 9.0
# Noisy labels want that prior narrower, and clean ones wider.
_SCALES = (0.5, 1.0, 2.0)
_ITERATIONS = 40


def _features(degrees: Singles) -> Singles:
    """Features × rows, whose inner products are about a linear plus a Gaussian kernel on the degrees (Nyström)."""
    centred = degrees - degrees.mean(1, keepdims=True)
    landmarks = np.unique(np.linspace(0, centred.shape[1] - 1, _LANDMARKS).astype(np.intp))
    products, squares = centred[:, landmarks].T @ centred, np.square(centred).sum(0)
    distances = squares[landmarks, None] + squares - 2 * products
    kernel = _ALONE * products + _TOGETHER * np.exp(-distances / (distances.mean() + np.float32(1e-9)))
    values, vectors = np.linalg.eigh(kernel[:, landmarks].astype(float))
    kept = values > 1e-5 * values[-1]
    features: Singles = (vectors[:, kept] / np.sqrt(values[kept])).T.astype(np.float32) @ kernel
    return features


def _optimism(features: Singles, found: Derivatives) -> float:
    """About how much the loss would rise if each row were left out of the fit that predicts it."""
    rise = 0.0
    for gradient, diagonal in zip(found.gradient, found.diagonal, strict=True):
        hessian = np.eye(len(features)) + (features * diagonal) @ features.T
        variances = (np.linalg.inv(hessian).astype(np.float32) @ features * features).sum(0)
        rise += float((np.square(gradient) * variances / (1 - diagonal * variances).clip(0.05)).sum())
    # The scores of a softmax each tell the same error, once as the right class and once as a wrong one.
    return rise if found.probabilities is None else rise / 2


def _regressed(loss: Loss, offsets: Singles, features: Singles) -> Singles:
    """The scores of a logistic regression on these features, with a unit ridge."""
    # In these units the curvature is about even, so that few iterations are needed.
    units = 1 / np.sqrt(1 + 0.05 * np.square(features).sum(1, dtype=float))

    def scores_at(numbers: Floats) -> Singles:
        scores: Singles = offsets + (numbers.reshape(len(offsets), -1) * units).astype(np.float32) @ features
        return scores

    def objective(numbers: Floats) -> tuple[float, Floats]:
        scores, weights = scores_at(numbers), numbers.reshape(len(offsets), -1) * units
        gradient = (loss.derivatives(scores).gradient @ features.T + weights) * units
        return loss.total(scores) + np.square(weights).sum() / 2, gradient.ravel()

    start, limits = np.zeros(len(offsets) * len(features)), {"maxiter": _ITERATIONS, "ftol": 1e-4}
    found = minimize(objective, start, jac=True, method="L-BFGS-B", options=limits)
    return scores_at(found.x)


class Softened(NamedTuple):
    loss: Loss
    # The loss that the smooth model may be expected to have on as many new rows, and the scale that it does best at.
    expected: float
    scale: float


def softened(loss: Loss, offsets: Singles, degrees: Singles, share: float) -> Softened:
    """The loss with `share` of each label replaced by the probabilities of a kernel logistic regression."""
    features, tried = _features(degrees), []
    for scale in _SCALES:
        scores = _regressed(loss, offsets, features * scale)
        soft = replace(loss, targets=(1 - share) * loss.targets + share * loss.means(scores))
        tried.append(Softened(soft, loss.total(scores) + _optimism(features * scale, loss.derivatives(scores)), scale))
    return min(tried, key=lambda one: one.expected)
