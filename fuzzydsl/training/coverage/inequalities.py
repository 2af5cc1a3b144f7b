"""Linear inequalities on the numbers of a table of terms, and the projection onto them."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from fuzzydsl.arrays import Flags, Floats, Ints
from fuzzydsl.model.catalogue import shapes
from fuzzydsl.model.terms import Terms
from fuzzydsl.training.coverage.supports import Endpoint

_MAX_ITERATIONS = 30
# The share of its margin that an inequality may lack and still count as satisfied.
_TOLERANCE = 0.25


class Inequality(NamedTuple):
    """upper ≥ lower + margin."""

    upper: Endpoint
    lower: Endpoint
    margin: float


class InequalitySystem:
    """The inequalities that involve a free number. They refer to the corners of each term in ascending order."""

    def __init__(self, terms: Terms, inequalities: Iterable[Inequality], is_free: Flags) -> None:
        """`is_free` says which entries of `terms.values` may change."""
        rows: dict[tuple[tuple[int, float], ...], tuple[float, float]] = {}
        for upper, lower, margin in inequalities:
            coefficients: Counter[int] = Counter()
            coefficients.update(upper.coefficients)
            coefficients.subtract(lower.coefficients)
            bound = lower.offset - upper.offset + margin
            if np.isfinite(bound) and any(value and is_free[index] for index, value in coefficients.items()):
                key = tuple(sorted(coefficients.items()))
                rows[key] = max(rows.get(key, (bound, margin)), (bound, margin))
        width = max(map(len, rows), default=1)
        table = np.array([[*key, *[(key[0][0], 0)] * (width - len(key))] for key in rows], float).reshape(-1, width, 2)
        self._indices, self._coefficients = table[..., 0].astype(np.intp), table[..., 1]
        self._bounds, self._margins = np.array(list(rows.values())).reshape(-1, 2).T
        self._free_coefficients = self._coefficients * is_free[self._indices]
        self._directions = self._free_coefficients / np.square(self._free_coefficients).sum(1, keepdims=True)
        ordered = terms.families(np.flatnonzero(terms.have_shape(*shapes.ORDERED)))
        self._corner_indices = [family.places_of(shapes.POSITION) for family in ordered]

    def __len__(self) -> int:
        return len(self._bounds)

    def _get_sorted_indices(self, values: Floats) -> Ints:
        """`self._indices`, redirected to where each corner is in `values`, whose corners may have crossed."""
        sources = np.arange(len(values))
        for corners in self._corner_indices:
            sources[corners] = corners[np.arange(len(corners))[:, None], values[corners].argsort(1, kind="stable")]
        return sources[self._indices]

    def project(self, values: Floats, initial: Floats | None = None) -> Ints:
        """Moves free `values` in place to satisfy the system. Returns the indices in any inequality that still fails.

        An inequality whose numbers all equal `initial` needs no margin, so a side that is vertical stays so.
        """
        for iteration in range(_MAX_ITERATIONS + 1):
            indices = self._get_sorted_indices(values)
            deficits = self._bounds - (values[indices] * self._coefficients).sum(1)
            is_violated = deficits > _TOLERANCE * self._margins
            if initial is not None:
                is_violated &= (values[indices] != initial[self._indices]).any(1)
            if iteration == _MAX_ITERATIONS or not is_violated.any():
                break
            steps = self._directions[is_violated] * deficits[is_violated, None]
            # Of several steps in one direction, the largest satisfies the others too.
            increases, decreases = np.zeros((2, len(values)))
            np.maximum.at(increases, indices[is_violated], steps)
            np.minimum.at(decreases, indices[is_violated], steps)
            values += increases + decreases
        violated: Ints = indices[is_violated].ravel()
        return violated

    def get_box(self, values: Floats) -> tuple[Floats, Floats]:
        """Lower and upper bounds around `values` within which no inequality loses its margin."""
        slacks = (values[self._indices] * self._coefficients).sum(1) - self._bounds
        coefficients = self._free_coefficients
        shares = slacks.clip(0) / np.count_nonzero(coefficients, axis=1)
        limits = values[self._indices] - shares[:, None] / np.where(coefficients == 0, np.inf, coefficients)
        # Without a margin, the inequality may rely on a vertical side, so all its numbers are fixed.
        is_fixed = (slacks < -2 * _TOLERANCE * self._margins)[:, None]
        low, high = np.full(len(values), -np.inf), np.full(len(values), np.inf)
        np.maximum.at(low, self._indices, np.where((coefficients > 0) | is_fixed, limits, -np.inf))
        np.minimum.at(high, self._indices, np.where((coefficients < 0) | is_fixed, limits, np.inf))
        for corners in self._corner_indices:
            low[corners] = np.maximum.accumulate(low[corners], axis=1)
            high[corners[:, ::-1]] = np.minimum.accumulate(high[corners[:, ::-1]], axis=1)
        return low, high
