"""The intervals on which a literal is true, with ends that are linear in the numbers of its term."""

import math
from itertools import groupby
from typing import NamedTuple

import numpy as np

from fuzzydsl.arrays import Floats
from fuzzydsl.model.catalogue import shapes
from fuzzydsl.model.terms import Terms

_CORNER_DEGREES = {
    "triangle": (0, 1, 0),
    "trapezoid": (0, 1, 1, 0),
    "pi_shape": (0, 1, 1, 0),
    **{shape: (0, 1)[::direction] for shape, direction in shapes.RAMP_DIRECTIONS.items()},
}
# Shapes whose degree is 1 only from their first position to their last.
PEAKED_SHAPES = frozenset(
    {"gaussian", "gaussian2", "bell", "spike", "deformable", "bounded_gaussian", "wide_gaussian", "cosine", "singleton"}
)


class Endpoint(NamedTuple):
    """offset + Σ coefficient · values[index], with `coefficients` keyed by index into `Terms.values`.

    The corner next to an endpoint has the coefficient 0. It decides whether the side is vertical, and so whether
    the interval includes the endpoint.
    """

    coefficients: dict[int, float]
    offset: float = 0.0

    def evaluate(self, values: Floats) -> float:
        return self.offset + sum(coefficient * values[index] for index, coefficient in self.coefficients.items())

    def shift(self, distance: float) -> Endpoint:
        return self._replace(offset=self.offset + distance)


class Interval(NamedTuple):
    left: Endpoint = Endpoint({}, -math.inf)
    right: Endpoint = Endpoint({}, math.inf)

    @property
    def is_bounded(self) -> bool:
        return bool(self.left.coefficients or self.right.coefficients)


def _get_polyline_intervals(corners: list[int], is_true: list[bool]) -> list[Interval]:
    """One interval for each run of corners at which the literal is true, out to the corners beside the run."""
    intervals = []
    for value, group in groupby(range(len(corners)), is_true.__getitem__):
        if value:
            indices, (left, right) = list(group), Interval()
            first, last = indices[0], indices[-1]
            if first > 0:
                left = Endpoint({corners[first - 1]: 1.0, corners[first]: 0.0})
            if last < len(corners) - 1:
                right = Endpoint({corners[last + 1]: 1.0, corners[last]: 0.0})
            intervals.append(Interval(left, right))
    return intervals


def _get_indices(terms: Terms, term: int, role: str) -> list[int]:
    (family,) = terms.families(np.array([term]))
    indices: list[int] = family.places_of(role)[0].tolist()
    return indices


def get_intervals(terms: Terms, literal: int) -> list[Interval]:
    """The intervals on the real line. A shape with no corners for this literal gives the whole line."""
    term, is_negated = divmod(literal, 2)
    shape, positions = terms.shape_of(term), _get_indices(terms, term, shapes.POSITION)
    if shape in shapes.ORDERED:
        degrees = np.array(_CORNER_DEGREES.get(shape) or terms.values[_get_indices(terms, term, shapes.DEGREE)])
        return _get_polyline_intervals(positions, (degrees < 1 if is_negated else degrees > 0).tolist())
    if is_negated and shape in PEAKED_SHAPES:
        offsets = _get_indices(terms, term, shapes.OFFSET)
        first, last = (Endpoint(dict.fromkeys([index, *offsets], 1.0)) for index in (positions[0], positions[-1]))
        return [Interval(right=first), Interval(left=last)]
    if shape == "cosine":
        (width,) = _get_indices(terms, term, shapes.WIDTH)
        return [Interval(*(Endpoint({positions[0]: 1.0, width: share}) for share in (-0.5, 0.5)))]
    if shape == "singleton":
        return [Interval(Endpoint({positions[0]: 1.0}), Endpoint({positions[0]: 1.0}))]
    return [Interval()]


def get_periodic_intervals(terms: Terms, literal: int, low: float, high: float) -> list[Interval]:
    """The intervals on an input with the period `high` − `low`, repeated until they span that range."""
    term, period, intervals = literal // 2, high - low, get_intervals(terms, literal)
    if terms.shape_of(term) in shapes.OPEN_ENDED or not any(interval.is_bounded for interval in intervals):
        return intervals
    # A wrapped term is evaluated within half a period of the middle of its positions.
    first, *others = _get_indices(terms, term, shapes.POSITION)
    middle = Endpoint({first: 0.5, others[-1]: 0.5} if others else {first: 1.0})
    window = Interval(middle.shift(-period / 2), middle.shift(period / 2))
    intervals = [
        Interval(*(end if end.coefficients else limit for end, limit in zip(interval, window, strict=True)))
        for interval in intervals
    ]
    nearest = round(((low + high) / 2 - middle.evaluate(terms.values)) / period)
    shifts = [(nearest + turn) * period for turn in (-1, 0, 1)]
    return [Interval(left.shift(shift), right.shift(shift)) for shift in shifts for left, right in intervals]
