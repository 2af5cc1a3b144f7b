"""Differences in linear formulas. The same line written about other origins, or in another order, means the same."""

import math
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fuzzydsl.arrays import Floats, Ints
from fuzzydsl.model.model import Model
from fuzzydsl.model.rules import IS_MISSING, NO_INDICES, Formula
from fuzzydsl.review.diff.changes import Detail, Details, Numbering
from fuzzydsl.review.diff.spelling import spelled


class Line(NamedTuple):
    """A formula with no coefficient of 0, and the number that both models give each of its factors."""

    meaning: Hashable
    intercept: float
    formula: Formula
    factors: Ints


ZERO = Line((0.0, b"", b""), 0.0, Formula(0.0), NO_INDICES)


class Formulas:
    """Reads the formulas of one model. `numbering` is of the factors' names."""

    def __init__(self, model: Model, numbering: Numbering) -> None:
        # In the order of `Formula.categories`, from `IS_MISSING` up.
        factors = [
            [f"{v.name} is missing" + "()" * ("missing" in labels), v.name, *(f"{v.name} is {one}" for one in labels)]
            for v in model.inputs
            for labels in [v.categories or ()]
        ]
        self._numbers = np.array([numbering[name] for names in factors for name in names], np.intp)
        self._starts = np.cumsum([0, *map(len, factors)])[:-1] - IS_MISSING

    def line(self, formula: Formula) -> Line:
        if np.count_nonzero(formula.coefficients) < len(formula.coefficients):
            formula = formula.take(np.flatnonzero(formula.coefficients))
        intercept = float(f"{math.fsum([formula.bias, *(-formula.coefficients * formula.origins).tolist()]):.14g}")
        factors = self._numbers[self._starts[formula.inputs] + formula.categories]
        order = factors.argsort()
        meaning = intercept, factors[order].tobytes(), formula.coefficients[order].tobytes()
        return Line(meaning, intercept, formula, factors)


def _addends(line: Line, factors: Ints) -> Floats:
    """The coefficients and the origins of these sorted factors, with 0 for those that the line lacks."""
    addends = np.zeros((2, len(factors)))
    addends[:, factors.searchsorted(line.factors)] = line.formula.coefficients, line.formula.origins
    return addends


def _addend_text(coefficient: float, origin: float) -> str | None:
    return spelled(coefficient) + (f" about {spelled(origin)}" if origin else "") if coefficient else None


def line_details(target: str, old: Line, new: Line, names: Sequence[Hashable]) -> Details:
    """A number has changed only if the line means something else for it, and it is written otherwise."""
    factors = np.union1d(old.factors, new.factors)
    before, after = _addends(old, factors), _addends(new, factors)
    is_shifted = old.intercept != new.intercept
    changed = np.flatnonzero((before[0] != after[0]) | (is_shifted & (before[1] != after[1])))
    old_bias, new_bias = (line.formula.bias if line.intercept else None for line in (old, new))
    has_new_bias = is_shifted and old_bias != new_bias

    def details() -> Iterator[Detail]:
        if has_new_bias:
            yield Detail(f"{target}, constant", *(None if b is None else spelled(b) for b in (old_bias, new_bias)))
        for factor, was, now in zip(*(part.T[changed].tolist() for part in (factors, before, after)), strict=True):
            yield Detail(f"{target}, coefficient of {names[factor]}", _addend_text(*was), _addend_text(*now))

    return Details(has_new_bias + len(changed), details())
