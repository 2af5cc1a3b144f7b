"""Proves a requirement from the signs in a model, where its output is a sum whose parts all go the right way."""

import numpy as np

from fuzzydsl.arrays import Floats
from fuzzydsl.graph.lowering.sums import can_be_silent
from fuzzydsl.model.model import Concluding, Model
from fuzzydsl.model.rules import Equals, IsClass, IsTerm
from fuzzydsl.training.monotone.demands import Demand
from fuzzydsl.training.monotone.trends import FLAT, condition_trend


def _slopes(model: Model, one: Concluding, variable: int) -> Floats:
    """How each score of a conclusion moves with the input."""
    formulas = one.conclusion.formulas if isinstance(one.conclusion, Equals) else ()
    slopes = [formula.coefficients[formula.flag_slopes(variable)].sum() if formula else 0.0 for formula in formulas]
    return np.array(slopes) if slopes else np.zeros(model.outputs[one.conclusion.output].width)


def _constants(model: Model, one: Concluding) -> Floats | None:
    match one.conclusion:
        case IsClass(output, label):
            return np.where(np.arange(model.outputs[output].width) == label, 1.0, 0.0)
        case IsTerm(_, term):
            return model.output_terms.numbers_of(term)
        case Equals(_, formulas):
            is_constant = not any(formula and formula.coefficients.any() for formula in formulas)
            return np.array([formula.bias if formula else 0.0 for formula in formulas]) if is_constant else None


def _attends_to(model: Model, variable: int) -> bool:
    in_scores = any(score and score.flag_slopes(variable).any() for rule in model.rules for score in rule.attention)
    return in_scores or any(view.slopes is not None and variable in view.members for view in model.views)


def trends_of(model: Model, demand: Demand) -> list[int | None]:
    """How the truth of each rule on the output goes with the input."""
    concluding = model.concluding_on(demand.output)
    return [condition_trend(model, one.rule.condition, one.block.method, demand.variable) for one in concluding]


def rests_on_signs(model: Model, demand: Demand) -> bool:
    """Whether the requirement holds as soon as the rules' numbers have the right signs."""
    concluding, trends = model.concluding_on(demand.output), trends_of(model, demand)
    block, is_flat = concluding[0].block, set(trends) == {FLAT}
    if _attends_to(model, demand.variable) or (demand.label is not None and model.scores_of(demand.output) == "shares"):
        return False
    if block.kind == "tsk":
        return is_flat and block.method["normalise"].name != "layer_norm"
    if block.kind != "vote" or None in trends or (can_be_silent(model, concluding) and not is_flat):
        return False
    return all(
        trend == FLAT or _constants(model, one) is not None for one, trend in zip(concluding, trends, strict=True)
    )


def _goes_right(changes: Floats, demand: Demand) -> bool:
    """A class's probability rises if its score gains on every other."""
    leads = changes if demand.label is None else changes[demand.label] - changes
    return bool((demand.direction * leads >= 0).all())


def is_proved(model: Model, demand: Demand) -> bool:
    concluding, trends = model.concluding_on(demand.output), trends_of(model, demand)
    slopes = [_slopes(model, one, demand.variable) for one in concluding]
    if set(trends) == {FLAT} and not np.any(slopes) and not _attends_to(model, demand.variable):
        return True
    if not rests_on_signs(model, demand):
        return False
    for one, trend, slope in zip(concluding, trends, slopes, strict=True):
        constants = _constants(model, one)
        changes = trend * constants if trend and constants is not None else slope
        if not _goes_right(changes * (1.0 if one.rule.weight is None else one.rule.weight), demand):
            return False
    return True
