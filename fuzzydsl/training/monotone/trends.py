"""Which way terms and conditions go as one input rises over its range, as far as their shapes prove it."""

from collections.abc import Iterable

import numpy as np

from fuzzydsl.model.catalogue import Choice
from fuzzydsl.model.catalogue.shapes import RAMP_DIRECTIONS
from fuzzydsl.model.model import Model
from fuzzydsl.model.rules import AllOf, Condition, Hedged, Joined
from fuzzydsl.model.terms import MISSING

# None stands for a trend that is not known, or that goes both ways.
RISING, FLAT, FALLING = 1, 0, -1

# Shapes that rise to one peak or plateau and then fall, with the places of the numbers where it starts and ends.
_PEAKS = {
    **dict.fromkeys(("gaussian", "bell", "cosine", "spike", "singleton", "bounded_gaussian", "wide_gaussian"), (0, 0)),
    **{"gaussian2": (0, 2), "triangle": (1, 1), "trapezoid": (1, 2), "pi_shape": (1, 2)},
}
# Softmins are left out: they can fall as an operand rises.
_MONOTONE_OPERATORS = frozenset({"min", "max", "product", "geometric_mean", "probabilistic_sum", "bounded_sum"})


def common(trends: Iterable[int | None]) -> int | None:
    """The trend of anything that rises with each of these parts."""
    moving = set(trends) - {FLAT}
    return None if len(moving) > 1 else next(iter(moving), FLAT)


def scaled(trend: int | None, factor: float) -> int | None:
    if factor == 0:
        return FLAT
    return None if trend is None else trend * int(np.sign(factor))


def term_trend(model: Model, term: int) -> int | None:
    terms = model.input_terms
    shape, numbers = terms.shape_of(term), terms.numbers_of(term)
    low, high = model.inputs[terms.variables[term]].range or (-np.inf, np.inf)
    if shape == MISSING:
        return FLAT
    if terms.are_complex[term]:
        return None
    if shape == "sigmoid":
        return scaled(RISING, numbers[1])
    if shape in RAMP_DIRECTIONS:
        return scaled(RISING, RAMP_DIRECTIONS[shape])
    if shape == "concave":
        return scaled(RISING, numbers[1] - numbers[0]) or None
    if shape == "points":
        return common(np.sign(np.diff(numbers[1::2])).astype(int).tolist())
    if shape not in _PEAKS:
        return None
    first, last = sorted(numbers[list(_PEAKS[shape])])
    if shape == "gaussian2" and numbers[0] > numbers[2]:
        first, last = last, first
    return FALLING if first <= low else RISING if last >= high else None


def condition_trend(model: Model, condition: Condition, method: Choice, variable: int) -> int | None:
    match condition:
        case Hedged(hedge, inner):
            return scaled(condition_trend(model, inner, method, variable), -1 if hedge == "not" else 1)
        case AllOf(terms):
            own = terms[model.input_terms.variables[terms] == variable]
            connective, count, trend = "and", len(terms), common(term_trend(model, term) for term in own.tolist())
        case Joined(connective, parts):
            count, trend = len(parts), common(condition_trend(model, part, method, variable) for part in parts)
    return trend if trend == FLAT or count == 1 or method[connective].name in _MONOTONE_OPERATORS else None
