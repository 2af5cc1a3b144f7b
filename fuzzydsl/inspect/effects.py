"""How far each rule moves an output from its value on the average row, tallied over batches of rows."""

import numpy as np

from fuzzydsl.arrays import Floats
from fuzzydsl.inspect.importance import centre_classes, get_fixed_origin
from fuzzydsl.model.model import Model


class EffectTally:
    """The standard deviation over rows of weight · (conclusion − origin), for each rule of one output.

    Where the rules are averaged, the weight is a rule's share and the origin is the mean of that average.
    """

    def __init__(self, model: Model, output: int) -> None:
        self._origin = get_fixed_origin(model, output)
        self._is_averaged = self._origin is None
        self._row_count = 0

    def _start(self, weights: Floats, values: Floats) -> None:
        """Sums are taken about the first row, so that a constant gives exactly 0 and a large one loses no digits."""
        self._reference = values[0, 0] if self._origin is None else self._origin
        self._first_weights, self._first_parts = weights[0], weights[0] * (values[0] - self._reference)
        self._sums = np.zeros((5, *values.shape[1:]))

    def add(self, strengths: Floats, values: Floats) -> None:
        """`strengths` is rows × rules, and `values` rows × rules × scores."""
        weights, values = strengths[:, :, None], centre_classes(values)
        if self._is_averaged:
            totals = weights.sum(1, keepdims=True)
            weights = weights / np.where(totals > 0, totals, 1)
        if not self._row_count:
            self._start(weights, values)
        self._row_count += len(weights)
        parts, weights = weights * (values - self._reference) - self._first_parts, weights - self._first_weights
        for total, summand in zip(self._sums, (parts, weights, parts**2, parts * weights, weights**2), strict=True):
            total += summand.sum(0)

    def compute_deviations(self) -> Floats:
        parts, weights, part_squares, products, weight_squares = self._sums / self._row_count
        variances = part_squares - parts**2
        if self._is_averaged and (total_weight := (weights + self._first_weights).sum(0)).all():
            shift = (parts + self._first_parts).sum(0) / total_weight
            variances += shift * (shift * (weight_squares - weights**2) - 2 * (products - parts * weights))
        deviations: Floats = np.sqrt(np.nan_to_num(variances.sum(1)).clip(0))
        return deviations
