"""The catalogue's formulas, written down plainly in float64. Nothing here uses the package."""

import math
from functools import reduce

import numpy as np


def gaussian(x, centre, width):
    return np.exp(-((x - centre) ** 2) / (2 * width**2))


def gaussian2(x, left, left_width, right, right_width):
    return np.where(x < left, gaussian(x, left, left_width), 1) * np.where(
        x > right, gaussian(x, right, right_width), 1
    )


def rise(x, start, end):
    return np.where(x >= end, 1.0, np.where(x <= start, 0.0, (x - start) / ((end - start) or 1)))


def trapezoid(x, a, b, c, d):
    return np.minimum(rise(x, a, b), rise(-x, -d, -c))


def sigmoid(x, centre, slope):
    return np.exp(-np.logaddexp(0, -slope * (x - centre)))


def sigmoid_difference(x, left, left_slope, right, right_slope):
    first, second = sigmoid(x, left, left_slope), sigmoid(x, right, right_slope)
    # Near 1 the complements keep the digits.
    from_above = sigmoid(x, left, -left_slope) - sigmoid(x, right, -right_slope)
    return np.abs(np.where(first > 0.5, from_above, first - second))


def s_shape(x, a, b):
    along = rise(x, a, b)
    return np.where(along <= 0.5, 2 * along**2, 1 - 2 * (1 - along) ** 2)


def points(x, *numbers):
    positions, degrees = numbers[::2], numbers[1::2]
    result = np.interp(x, positions, degrees)
    for position, degree in zip(positions, degrees, strict=True):
        result = np.where(x == position, np.maximum(result, degree), result)
    return result


def concave(x, inflection, end):
    short_of_end = np.maximum(end - x if inflection <= end else x - end, 0)
    run = abs(end - inflection)
    return np.where(short_of_end > 0, run / np.maximum(run + short_of_end, 1e-300), 1.0)


def complex_gaussian(x, centre, width, slope):
    return gaussian(x, centre, width) * (1 - 1j * slope * (x - centre) / width**2)


SHAPES = {
    "gaussian": gaussian,
    "gaussian2": gaussian2,
    "triangle": lambda x, a, b, c: trapezoid(x, a, b, b, c),
    "trapezoid": trapezoid,
    "bell": lambda x, centre, width, power: 1 / (1 + np.abs((x - centre) / width) ** (2 * power)),
    "sigmoid": sigmoid,
    "ramp_up": rise,
    "ramp_down": lambda x, a, b: rise(-x, -b, -a),
    "s_shape": s_shape,
    "z_shape": lambda x, a, b: s_shape(-x, -b, -a),
    "pi_shape": lambda x, a, b, c, d: s_shape(x, a, b) * s_shape(-x, -d, -c),
    "points": points,
    "cosine": lambda x, c, w: np.where(abs(x - c) < w / 2, np.cos(math.pi * (x - c) / w) ** 2, 0),
    "spike": lambda x, centre, width: np.exp(-10 * abs(x - centre) / width),
    "concave": concave,
    "sigmoid_difference": sigmoid_difference,
    "sigmoid_product": lambda x, *numbers: sigmoid(x, *numbers[:2]) * sigmoid(x, *numbers[2:]),
    "singleton": lambda x, value: np.where(x == value, 1.0, 0.0),
    "deformable": lambda x, centre, width, offset: gaussian(x, centre + offset, width),
    "bounded_gaussian": lambda x, centre, width, k: np.exp(-k * (1 - gaussian(x, centre, width))),
    "wide_gaussian": lambda x, centre, width, floor: np.exp(-((x - centre) ** 2) / (floor**2 + width**2)),
    "complex_gaussian": lambda x, *numbers: np.abs(complex_gaussian(x, *numbers)),
}

HEDGES = {
    "not": lambda m: np.maximum(1 - m, 0),
    "very": lambda m: m**2,
    "somewhat": np.sqrt,
    "extremely": lambda m: np.where(m <= 0.5, 2 * m**2, 1 - 2 * (1 - m) ** 2),
    "seldom": lambda m: np.where(m <= 0.5, np.sqrt(m / 2), 1 - np.sqrt(np.maximum(1 - m, 0) / 2)),
}

T_NORMS = {
    "min": np.minimum,
    "product": lambda a, b: a * b,
    "bounded_difference": lambda a, b: np.maximum(0, np.minimum(a, b) - (1 - np.maximum(a, b))),
    "drastic_product": lambda a, b: np.where(a == 1, b, np.where(b == 1, a, 0)),
    "einstein_product": lambda a, b: a * b / (2 - (a + b * (1 - a))),
    "hamacher_product": lambda a, b: a * (b / np.where(a + b == 0, 1, a + b * (1 - a))),
    "nilpotent_min": lambda a, b: np.where(np.minimum(a, b) > 1 - np.maximum(a, b), np.minimum(a, b), 0),
}

S_NORMS = {
    "max": np.maximum,
    "probabilistic_sum": lambda a, b: a + b * (1 - a),
    "bounded_sum": lambda a, b: np.minimum(1, a + b),
    "drastic_sum": lambda a, b: np.where(a == 0, b, np.where(b == 0, a, 1)),
    "einstein_sum": lambda a, b: (a + b) / (1 + a * b),
    "hamacher_sum": lambda a, b: np.where(
        a * b == 1, 1, (a * (1 - b) + b * (1 - a)) / np.where(a * b == 1, 1, (1 - a) + a * (1 - b))
    ),
    "nilpotent_max": lambda a, b: np.where(a + b < 1, np.maximum(a, b), 1),
    "sum": lambda a, b: a + b,
}


def power_mean(degrees, q):
    least = min(degrees)
    return least * (sum((degree / least) ** q for degree in degrees) / len(degrees)) ** (1 / q)


def ada_softmin(degrees):
    if min(degrees) in (0, 1):
        return min(degrees)
    return power_mean(degrees, min(max(math.ceil(690 / math.log(min(degrees))), -1000), -1))


def adp_softmin(degrees):
    if min(degrees) in (0, max(degrees)):
        return min(degrees)
    h, least, greatest = 690 - math.log(len(degrees)), math.log(min(degrees)), math.log(max(degrees))
    log_eta = -(730 * least + h * greatest) / (h + 730)
    return power_mean(degrees, min(-730 / max(log_eta + greatest, 1e-18), -1))


def ale_softmin(degrees):
    greatest = max(degrees)
    if greatest == 0:
        return 0.0
    return max(0.0, math.log(sum(math.exp(-700 * (degree / greatest)) for degree in degrees)) * greatest / -700)


def norm(values, power):
    greatest = max(values)
    return greatest and greatest * sum((value / greatest) ** power for value in values) ** (1 / power)


SOFT_MINIMA = {
    "geometric_mean": lambda degrees: math.prod(degree ** (1 / len(degrees)) for degree in degrees),
    "ada_softmin": ada_softmin,
    "adp_softmin": adp_softmin,
    "ale_softmin": ale_softmin,
    "dombi": lambda degrees, power: min(degrees) and 1 / (1 + norm([1 / degree - 1 for degree in degrees], power)),
    "yager": lambda degrees, power: max(0.0, 1 - norm([1 - degree for degree in degrees], power)),
}


def join(operator, degrees, **options):
    if operator in SOFT_MINIMA:
        return SOFT_MINIMA[operator]([float(degree) for degree in degrees], **options)
    return reduce((T_NORMS | S_NORMS)[operator], degrees)


def softmax(scores):
    powers = np.exp(np.array(scores) - max(scores))
    return powers / powers.sum()


def defuzzify(method, positions, widths, degrees):
    """Of a set that is level within each cell. Singletons come with no widths."""
    masses = degrees if widths is None else degrees * widths
    if method == "centroid":
        return (masses * positions).sum() / masses.sum()
    if method == "bisector":
        half = masses.sum() / 2 * (1 - 1e-12)
        ends = []
        for sign in (1, -1):
            passed = np.cumsum(masses[::sign])
            at = np.argmax(passed >= half)
            inside = 0 if widths is None else widths[::sign][at] * (0.5 - (passed[at] - half) / masses[::sign][at])
            ends.append(positions[::sign][at] + sign * inside)
        return np.mean(ends)
    is_highest = degrees >= degrees.max() * (1 - 1e-14)
    if method == "mean_of_maxima":
        return np.average(positions[is_highest], weights=None if widths is None else widths[is_highest])
    return positions[is_highest].min() if method == "smallest_of_maxima" else positions[is_highest].max()
