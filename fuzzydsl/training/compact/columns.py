"""The inputs that the search may use: their values on every row, and the bins over which it sums derivatives."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csc_array

from fuzzydsl.arrays import Floats, Ints, Singles
from fuzzydsl.model.model import Model
from fuzzydsl.training.compact.losses import Derivatives, logistic
from fuzzydsl.training.dataset import Dataset, scaled_inputs
from fuzzydsl.training.measuring import has_written_missing_option

# Of a numeric input. The last bin holds the empty cells.
BIN_COUNT = 32
# In quantiles, one value counts for at most this multiple of all others, so that a zero-inflated input keeps its bins.
_MAX_TIE_RATIO = 0.5
_MAX_INPUT_COUNT = 200


@dataclass(frozen=True)
class Distribution:
    """The distinct values of a numeric input, and the cumulative share of the rows up to each."""

    values: Floats
    shares: Floats

    @staticmethod
    def estimate(values: Singles, weights: Singles) -> Distribution:
        if not len(values):
            return Distribution(np.zeros(1), np.ones(1))
        if weights.min() == weights.max():
            distinct, counts = np.unique(values, return_counts=True)
            totals: Floats = counts.astype(float)
        else:
            distinct, inverse = np.unique(values, return_inverse=True)
            totals = np.bincount(inverse, weights)
        shares = np.cumsum(np.minimum(totals, max(_MAX_TIE_RATIO * (totals.sum() - totals.max()), 1e-30)))
        return Distribution(distinct.astype(float), shares / (shares[-1] or 1))

    def find_indices(self, quantiles: Floats) -> Ints:
        return np.searchsorted(self.shares, quantiles).clip(max=len(self.values) - 1)


def _screen_inputs(values: Singles, derivatives: Derivatives) -> Ints:
    """The inputs whose ranks correlate most with the residuals. The scores take turns to select one."""
    ranks = logistic((values - np.median(values, axis=1, keepdims=True)) * 2)
    ranks -= ranks.mean(1, keepdims=True)
    gains = [
        np.square(features @ derivatives.gradient.T) / (np.square(features) @ derivatives.diagonal.T + 1e-9)
        for features in (ranks, np.abs(ranks) - np.abs(ranks).mean(1, keepdims=True))
    ]
    orders = np.argsort(np.argsort(-np.maximum(*gains), axis=0, kind="stable"), axis=0, kind="stable")
    return np.sort(np.argsort(orders.min(1), kind="stable")[:_MAX_INPUT_COUNT])


class Columns:
    """A column is an input in its frame, with empty cells filled as the model fills them."""

    def __init__(self, model: Model, data: Dataset, inputs: Ints, derivatives: Derivatives, min_support: float) -> None:
        values = np.ascontiguousarray(scaled_inputs(model, data.rows).T[inputs].clip(-1e6, 1e6), np.float32)
        if len(inputs) > _MAX_INPUT_COUNT:
            selected = _screen_inputs(values, derivatives)
            inputs, values = inputs[selected], values[selected]
        self.inputs, self.values = inputs, values
        self.variables = [model.inputs[index] for index in inputs.tolist()]
        self.empty_rows = [np.flatnonzero(np.isnan(data.rows[:, index])) for index in inputs.tolist()]
        self.min_support = min_support
        # Whether the search may choose the number that fills the column's empty cells.
        is_read = model.used_inputs[inputs] | np.isin(inputs, model.input_terms.variables)
        self.has_open_fill = [
            isinstance(v.missing, float) and not (v.categories or flag or has_written_missing_option(v))
            for v, flag in zip(self.variables, is_read, strict=True)
        ]
        # The rows that must not shape a term on the column.
        self.neutral_rows = [self._find_neutral_rows(column) for column in range(len(inputs))]
        self.skipped_rows = [
            rows if v.missing == "skip" else rows[:0] for v, rows in zip(self.variables, self.empty_rows, strict=True)
        ]
        weights = np.ones(len(data), np.float32) if data.weights is None else data.weights.astype(np.float32)
        self.distributions = {
            column: Distribution.estimate(np.delete(values[column], rows), np.delete(weights, rows))
            for column, rows in enumerate(self.neutral_rows)
            if not self.variables[column].categories
        }
        # A categorical input has a bin for each category, and one for skipped cells.
        sizes = [len(v.categories) + 1 if v.categories else BIN_COUNT for v in self.variables]
        self.bin_starts = np.concatenate([[0], np.cumsum(sizes)]).astype(np.intp)
        bins = np.array([self._assign_bins(column, size) for column, size in enumerate(sizes)], np.int32)
        bins = bins.reshape(values.shape) + self.bin_starts[:-1, None].astype(np.int32)
        self.bin_counts = np.bincount(bins.ravel(), minlength=self.bin_starts[-1])
        self.bin_means = np.bincount(bins.ravel(), values.ravel(), self.bin_starts[-1]) / self.bin_counts.clip(1)
        # Each input's largest bin is left out of the sparse matrix, and found by subtraction.
        counts = np.split(self.bin_counts, self.bin_starts[1:-1])[: len(sizes)]
        self._largest_bins = self.bin_starts[:-1] + np.array([own.argmax() for own in counts], np.intp)
        is_stored = self._largest_bins != bins.T
        pointers = np.concatenate([[0], np.cumsum(is_stored.sum(1))])
        entries = (np.ones(pointers[-1], np.float32), bins.T[is_stored], pointers)
        self._membership = csc_array(entries, shape=(self.bin_starts[-1], len(data)))

    def _find_neutral_rows(self, column: int) -> Ints:
        """The rows with an imputed number, or those of a category that pools too few rows to learn from."""
        variable, rows = self.variables[column], self.empty_rows[column]
        if variable.categories:
            rows = np.flatnonzero(self.values[column] == variable.unseen)
            return rows if len(rows) < self.min_support else rows[:0]
        # A fill value that the author chose, or that other rules see, is a real value.
        return rows if variable.missing == "skip" or self.has_open_fill[column] else rows[:0]

    def fill(self, values: Mapping[int, float]) -> None:
        """Ends the neutral treatment. Empty cells take `values` by column, or else keep the value that they have."""
        for column, value in values.items():
            self.values[column, self.empty_rows[column]] = value
        self.neutral_rows = [rows[:0] for rows in self.neutral_rows]

    def _assign_bins(self, column: int, bin_count: int) -> Ints:
        values = self.values[column]
        if self.variables[column].categories:
            codes: Ints = values.astype(np.intp) % bin_count
            return codes
        distribution = self.distributions[column]
        edges = distribution.values[:-1]
        if len(edges) > BIN_COUNT - 2:
            # Bins are narrower in the tails, where the values lie further apart.
            quantiles = (1 - np.cos(np.linspace(0, np.pi, BIN_COUNT)[1:-1])) / 2
            edges = distribution.values[distribution.find_indices(quantiles)]
        bins: Ints = np.searchsorted(edges.astype(np.float32), values)
        bins[self.neutral_rows[column]] = BIN_COUNT - 1
        return bins

    def get_category_counts(self, column: int) -> Ints:
        counts: Ints = self.bin_counts[self.bin_starts[column] : self.bin_starts[column + 1] - 1]
        return counts

    def compute_histograms(self, statistics: Singles) -> Singles:
        """Bins × statistics: the sums of `statistics`, which are statistics × rows, over the rows of each bin."""
        sums: Singles = self._membership @ np.ascontiguousarray(statistics.T)
        sums[self._largest_bins] = statistics.sum(1) - np.add.reduceat(sums, self.bin_starts[:-1])
        return sums

    def neutralise(self, degrees: Singles, column: int) -> Singles:
        """`degrees` with the mean of the other rows on the neutral rows, which then cannot shape the term."""
        if 0 < len(rows := self.neutral_rows[column]) < len(degrees):
            degrees = degrees.copy()
            degrees[rows] = (degrees.sum() - degrees[rows].sum()) / (len(degrees) - len(rows))
        return degrees
