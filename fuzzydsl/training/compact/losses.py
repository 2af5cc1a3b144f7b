"""The loss of one output as a function of its scores, with the two derivatives that Newton's method needs.

Arrays have rows last, and are float32: the search goes over them thousands of times.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fuzzydsl.arrays import Singles

# Exponents are held within this, so that nothing overflows or becomes a slow denormal.
_EXPONENT = np.float32(25)
# However well a model fits, the noise is taken to be at least this, so that penalties keep some force.
_LEAST_NOISE = 1e-4


def logistic(values: Singles) -> Singles:
    result: Singles = 1 / (1 + np.exp(-values.clip(-_EXPONENT, _EXPONENT)))
    return result


class Derivatives(NamedTuple):
    """By each score of each row. Under a softmax the Hessian is diag(curvature) − curvature · probabilitiesᵀ."""

    gradient: Singles
    curvature: Singles
    probabilities: Singles | None = None

    @property
    def diagonal(self) -> Singles:
        return self.curvature if self.probabilities is None else self.curvature * (1 - self.probabilities)

    @property
    def noise(self) -> float:
        """Twice the gain that a useless number brings by chance. For squared errors it is their variance."""
        return max(float(np.square(self.gradient).sum() / self.diagonal.sum()), _LEAST_NOISE)


@dataclass(frozen=True, eq=False)
class Loss:
    """`kind` is softmax, logistic (the log-odds of the second of two classes), squared or poisson."""

    kind: str
    targets: Singles
    weights: Singles

    @property
    def is_for_classes(self) -> bool:
        return self.kind in ("softmax", "logistic")

    def total(self, scores: Singles) -> float:
        if self.kind == "softmax":
            shifted = scores - scores.max(0)
            losses = np.log(np.exp(np.maximum(shifted, -_EXPONENT)).sum(0)) - (shifted * self.targets).sum(0)
        elif self.kind == "logistic":
            losses = np.log(1 + np.exp(-np.minimum(np.abs(scores), _EXPONENT))) + np.maximum(scores, 0)
            losses -= scores * self.targets
        elif self.kind == "poisson":
            losses = np.exp(np.minimum(scores, _EXPONENT)) - scores * self.targets
        else:
            losses = np.square(scores - self.targets) / 2
        return float((losses * self.weights).sum(dtype=np.float64))

    def means(self, scores: Singles) -> Singles:
        """What the scores predict, on the scale of the targets."""
        if self.kind == "softmax":
            sizes: Singles = np.exp(np.maximum(scores - scores.max(0), -_EXPONENT))
            sizes /= sizes.sum(0)
            return sizes
        if self.kind == "logistic":
            return logistic(scores)
        return np.exp(scores.clip(-_EXPONENT, _EXPONENT)) if self.kind == "poisson" else scores

    def derivatives(self, scores: Singles) -> Derivatives:
        means = curvature = self.means(scores)
        if self.kind == "logistic":
            curvature = means * logistic(-scores)
        elif self.kind == "squared":
            curvature = np.ones_like(scores)
        gradient = (means - self.targets) * self.weights
        return Derivatives(gradient, curvature * self.weights, means if self.kind == "softmax" else None)
