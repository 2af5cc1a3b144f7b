"""Each term approximated by a trapezoid, so that terms of any shapes can be compared and measured without torch."""

import numpy as np
from numpy.typing import ArrayLike

from fuzzydsl.arrays import Floats
from fuzzydsl.model.frames import input_frames
from fuzzydsl.model.model import Model
from fuzzydsl.model.terms import DISCRETE_SHAPES, Family, Terms

# The distance from a Gaussian's centre at which its degree is 0.5, in widths.
_GAUSSIAN_HALF_WIDTH = 1.1774
# The same for the other symmetric shapes that differ from it.
_HALF_WIDTHS = {"bell": 1.0, "cosine": 0.25, "spike": 0.0693, "singleton": 0.0}
# How far from its mean an input with no range is taken to reach, in deviations.
_DEVIATIONS_EACH_WAY = 3


def _create_ramp(middle: Floats, half_length: Floats) -> list[ArrayLike]:
    """Rising where `half_length` is positive, and falling where it is negative."""
    ends, infinity = [middle - np.abs(half_length), middle + np.abs(half_length)], np.full(len(middle), np.inf)
    return list(np.where(half_length >= 0, [*ends, infinity, infinity], [-infinity, -infinity, *ends]))


def _approximate_points(positions: Floats, degrees: Floats) -> list[ArrayLike]:
    """The plateau spans the points that reach half of the highest degree."""
    is_high = degrees >= degrees.max(1, keepdims=True) / 2
    first, last = is_high.argmax(1), positions.shape[1] - 1 - is_high[:, ::-1].argmax(1)
    padded = np.pad(positions, ((0, 0), (1, 1)), constant_values=((0, 0), (-np.inf, np.inf)))
    a, b, c, d = np.take_along_axis(padded, np.column_stack([first, first + 1, last + 1, last + 2]), 1).T
    return [a, np.where(np.isinf(a), a, b), np.where(np.isinf(d), d, c), d]


def _approximate_family(terms: Terms, family: Family) -> list[ArrayLike]:
    numbers, centres = terms.values[family.places].T, terms.centres[family.ids]
    match family.shape:
        case "triangle":
            return list(numbers[[0, 1, 1, 2]])
        case "trapezoid" | "pi_shape":
            return list(numbers[:4])
        case "ramp_up" | "s_shape":
            return [*numbers[:2], np.inf, np.inf]
        case "ramp_down" | "z_shape":
            return [-np.inf, -np.inf, *numbers[:2]]
        case "sigmoid":
            return _create_ramp(numbers[0], (2 / numbers[1]).clip(-1e300, 1e300))
        case "concave":
            return _create_ramp(numbers[0], numbers[1] - numbers[0])
        case "points":
            pairs = numbers[: len(numbers) // 2 * 2].T
            return _approximate_points(pairs[:, ::2], pairs[:, 1::2])
        case "gaussian2":
            left, right, reach = numbers[0], numbers[2], 2 * _GAUSSIAN_HALF_WIDTH
            return [left - reach * numbers[1], left, right, right + reach * numbers[3]]
        case "sigmoid_difference" | "sigmoid_product":
            positions, half_lengths = numbers[[0, 2]], (2 / np.abs(numbers[[1, 3]])).clip(max=1e300)
            return list(np.sort([*(positions - half_lengths), *(positions + half_lengths)], 0))
        case "wide_gaussian":
            widths = np.hypot(numbers[1], numbers[2]) / np.sqrt(2)
        case _:
            widths = numbers[min(1, len(numbers) - 1)]
    reaches = 2 * _HALF_WIDTHS.get(family.shape, _GAUSSIAN_HALF_WIDTH) * widths
    return [centres - reaches, centres, centres, centres + reaches]


def approximate_terms(terms: Terms) -> Floats:
    """Terms × 4 corners: infinite on a side where a term stays high, and NaN for the `DISCRETE_SHAPES`."""
    corners = np.full((len(terms), 4), np.nan)
    with np.errstate(all="ignore"):
        for family in terms.families(np.flatnonzero(~terms.have_shape(*DISCRETE_SHAPES))):
            corners[family.ids] = np.column_stack(np.broadcast_arrays(*_approximate_family(terms, family)))
    return corners


def compute_degrees(corners: Floats, values: Floats) -> Floats:
    """The degrees of `values` in one trapezoid."""
    a, b, c, d = corners
    with np.errstate(all="ignore"):
        degrees: Floats = np.where(
            values < b, (values - a) / (b - a), np.where(values > c, (d - values) / (d - c), 1.0)
        )
    return np.asarray(np.nan_to_num(degrees).clip(0, 1))


def get_input_spans(model: Model) -> Floats:
    """Inputs × 2: each input's range, or else an interval around its mean or its terms."""
    origins, scales = input_frames(model)
    spans = origins[:, None] + scales[:, None] * [-_DEVIATIONS_EACH_WAY, _DEVIATIONS_EACH_WAY]
    for index, variable in enumerate(model.inputs):
        if variable.range and variable.range[0] < variable.range[1]:
            spans[index] = variable.range
    return spans
