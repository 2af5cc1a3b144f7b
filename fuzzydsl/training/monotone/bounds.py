"""Bounds on a graph's parameters, within which requirements hold by construction."""

from typing import NamedTuple

import numpy as np

from fuzzydsl.arrays import Floats, Ints
from fuzzydsl.graph.lowering.sums import can_be_silent
from fuzzydsl.model.catalogue.shapes import RAMP_DIRECTIONS
from fuzzydsl.model.model import Concluding, Model
from fuzzydsl.model.rules import Equals, IsClass
from fuzzydsl.training.monotone.demands import Demand
from fuzzydsl.training.monotone.places import Places
from fuzzydsl.training.monotone.proof import rests_on_signs, trends_of

# A vote rule with the weight 0 does not fire, so a bound at 0 could open a gap.
_MIN_WEIGHT = 1e-6


class Box(NamedTuple):
    start: Floats
    low: Floats
    high: Floats

    @staticmethod
    def about(start: Floats) -> Box:
        return Box(start, np.full(len(start), -np.inf), np.full(len(start), np.inf))

    def limit(self, places: Ints, low: Floats | float = -np.inf, high: Floats | float = np.inf) -> None:
        self.low[places], self.high[places] = np.maximum(self.low[places], low), np.minimum(self.high[places], high)

    def hold(self, places: Ints) -> None:
        self.limit(places, self.start[places], self.start[places])

    def keep_sign(self, places: Ints, signs: Floats | float, least: Floats | float = 0.0) -> None:
        self.limit(places, np.where(signs > 0, least, -np.inf), np.where(signs < 0, -least, np.inf))


def _keep_trends(box: Box, model: Model, places: Places, variable: int) -> None:
    """A term that rises goes on rising. A peak at the end of the range has to stay there."""
    terms = model.input_terms
    for family in terms.families(np.flatnonzero(terms.variables == variable)):
        own = places.input_terms[family.places]
        if family.shape == "sigmoid":
            box.keep_sign(own[:, 1], box.start[own[:, 1]])
        elif family.shape not in RAMP_DIRECTIONS:
            box.hold(own.ravel())


def _keep_rule(box: Box, places: Places, one: Concluding, trend: int, demand: Demand, min_weight: float) -> None:
    def wanted(score: int) -> int:
        return demand.direction if score == (demand.label or 0) else -demand.direction

    weight, sign = places.weights[[one.number]], -1 if (one.rule.weight or 0) < 0 else 1
    if isinstance(one.conclusion, IsClass):
        box.keep_sign(weight, trend * wanted(one.conclusion.label))
        return
    if one.block.kind == "vote":
        box.keep_sign(weight, sign, min_weight)
    for score, formula in enumerate(one.conclusion.formulas if isinstance(one.conclusion, Equals) else ()):
        if formula and (own := places.formulas.get((one.number, demand.output, score))) is not None:
            box.keep_sign(own[:1], sign * trend * wanted(score))
            box.keep_sign(own[1:][formula.flag_slopes(demand.variable)], sign * wanted(score))
            if trend:
                box.hold(own[1:])


def requirement_box(model: Model, places: Places, demands: list[Demand]) -> Box:
    """Only the demands that rest on signs are held by it."""
    box = Box.about(places.start)
    for demand in (demand for demand in demands if rests_on_signs(model, demand)):
        _keep_trends(box, model, places, demand.variable)
        concluding = model.concluding_on(demand.output)
        min_weight = _MIN_WEIGHT * can_be_silent(model, concluding)
        for one, trend in zip(concluding, trends_of(model, demand), strict=True):
            _keep_rule(box, places, one, trend or 0, demand, min_weight)
    return box
