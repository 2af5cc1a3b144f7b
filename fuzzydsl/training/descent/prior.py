"""The `prior` option of `fit`: a Gaussian prior on the parameters, centred on their initial values."""

from collections.abc import Mapping

import numpy as np
import torch

from fuzzydsl.arrays import Floats
from fuzzydsl.backend.program import for_updates
from fuzzydsl.graph.lowering.objective import loss_of
from fuzzydsl.model.catalogue import Choice
from fuzzydsl.model.model import Model
from fuzzydsl.training.descent.parameters import Parameters

# Cross-entropy has no noise variance to estimate. This constant makes one value of `prior` suit both losses.
_CROSS_ENTROPY_DISPERSION = 0.4
# Under cross-entropy, terms and biases have this many times the precision of coefficients.
_CROSS_ENTROPY_TERM_PRECISION = 2
_MAX_OPTIMISM_CORRECTION = 3


def _compute_saturated_loss(model: Model, fit: Choice, arrays: Mapping[str, Floats]) -> float:
    """The loss of an exact fit, which is 0 but for the Poisson loss."""
    total = 0.0
    for output in range(len(model.outputs)):
        if loss_of(model, output, fit["loss"]) == "poisson":
            targets, weights = arrays[f"target {output}"], arrays[f"weight {output}"]
            total += float(np.mean(weights * targets * (1 - np.log(np.where(targets > 0, targets, 1)))))
    return total


class GaussianPrior:
    """The penalty is precision · dispersion · ‖values − initial‖² / 2.

    For numbers the dispersion is the current loss less that of an exact fit, so the penalty vanishes on clean data.
    """

    def __init__(self, model: Model, fit: Choice, arrays: Mapping[str, Floats], parameters: Parameters) -> None:
        """`arrays` are the training data, as `given_arrays` returns them."""
        row_count = arrays["rows"].shape[1]
        values = parameters.values[: len(parameters.gradient)]
        # The loss sums the scores, of which C classes have C − 1 independent ones. Each is a mean over the rules.
        score_count = sum(max(output.width - 1, 1) for output in model.outputs)
        precisions = torch.full_like(values, fit["prior"] / (row_count * score_count * len(model.rules)))
        self._dispersion, self._saturated_loss = parameters.objective, _compute_saturated_loss(model, fit, arrays)
        if all(loss_of(model, output, fit["loss"]) == "cross_entropy" for output in range(len(model.outputs))):
            self._dispersion = _CROSS_ENTROPY_DISPERSION
            precisions[parameters.decaying :] *= _CROSS_ENTROPY_TERM_PRECISION
        else:
            # The training loss understates the noise variance, the more so the more parameters there are for each row.
            precisions *= min(1 + len(values) / row_count, _MAX_OPTIMISM_CORRECTION)
        self._values, self._initial, self._precisions, self._gradient = map(
            for_updates, (values, values.clone(), precisions, parameters.gradient)
        )

    def add_gradient(self) -> None:
        displacement = self._values - self._initial
        displacement *= self._precisions
        # One batch's loss can be below the saturated loss of all rows.
        displacement *= abs(self._dispersion - self._saturated_loss)
        self._gradient += displacement
