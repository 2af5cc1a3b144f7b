"""What matters most in a model, as far as its text alone can tell."""

import math
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from fuzzydsl.arrays import Floats
from fuzzydsl.inspect.conditions import ASSUMED_MISSING_SHARE
from fuzzydsl.model.catalogue.shapes import WIDTH
from fuzzydsl.model.frames import input_frames, output_frames, resting_values
from fuzzydsl.model.model import Model
from fuzzydsl.model.rules import Conclusion, Equals, Formula, IsClass, IsTerm, Rule, joined_addends, terms_in
from fuzzydsl.model.terms import DISCRETE_SHAPES

if TYPE_CHECKING:
    from fuzzydsl.inspect.degree_moments import DegreeMoments

# A term that lies right at its input's mean still says something.
_LEAST_DISTINCTION = 0.1


def centre_classes(values: Floats) -> Floats:
    """`values` less their mean over the last axis, where that holds several class scores."""
    if values.shape[-1] == 1:
        return values
    # Equal scores then give exactly 0.
    differences = values - values[..., :1]
    centred: Floats = differences - differences.mean(-1, keepdims=True)
    return centred


def get_fixed_origin(model: Model, output: int) -> float | None:
    """The value from which weighted conclusions are added up, or None where they are averaged."""
    method = model.concluding_on(output)[0].block.method
    normaliser = method["normalise"].name if method.takes("normalise") else None
    if normaliser == "layer_norm":
        return float(output_frames(model).origins[output])
    return 0.0 if method.name == "vote" or normaliser == "none" else None


def compute_shares_by_output(model: Model, effects: Floats) -> Floats:
    """Each rule's share of the `effects` of the rules whose first conclusion is on the same output."""
    outputs = np.array([rule.conclusions[0].output for rule in model.rules])
    effects = np.nan_to_num(effects, posinf=1e300)
    totals = np.bincount(outputs, effects)[outputs]
    return effects / np.where(totals > 0, totals, 1)


def _get_indicator_deviation(share: float) -> float:
    return math.sqrt(share * (1 - share))


class Importance:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._means = resting_values(model)
        self._has_centre = np.isfinite(model.input_terms.centres) & ~model.input_terms.have_shape(*DISCRETE_SHAPES)
        self._spreads = input_frames(model).scales
        for number, variable in enumerate(model.inputs):
            if variable.categories:
                self._spreads[number] = _get_indicator_deviation(1 / len(variable.categories))
            elif variable.deviation:
                self._spreads[number] = variable.deviation

    @cached_property
    def of_terms(self) -> Floats:
        """How far each input term lies from its input's mean, in its own widths or else the input's deviations."""
        terms = self._model.input_terms
        widths = self._spreads[terms.variables]
        for family in terms.families():
            if (places := family.places_of(WIDTH)).size:
                widths[family.ids] = terms.values[places].mean(1)
        with np.errstate(over="ignore", invalid="ignore"):
            distances = np.abs(terms.centres - self._means[terms.variables]) / widths
        is_placed = np.isfinite(distances) & self._has_centre
        return np.where(is_placed, distances, 1.0) + _LEAST_DISTINCTION

    def of_addends(self, formula: Formula) -> Floats:
        """How far each addend moves when its input moves by one deviation."""
        missing_deviation = _get_indicator_deviation(ASSUMED_MISSING_SHARE)
        return np.abs(formula.coefficients) * np.where(
            formula.tests_missing, missing_deviation, self._spreads[formula.inputs]
        )

    def at_centre(self, rule: Rule, conclusion: Equals) -> Floats:
        """Each formula's value where the rule fires most: at its terms' centres, with other inputs at their means."""
        terms, ids = self._model.input_terms, terms_in(rule.condition)
        ids = ids[self._has_centre[ids]]
        point = self._means.copy()
        point[terms.variables[ids]] = terms.centres[ids]
        values = np.zeros(len(conclusion.formulas))
        for score, formula in enumerate(conclusion.formulas):
            if formula:
                steps = (point[formula.inputs] - formula.origins) * formula.is_numeric
                values[score] = formula.bias + formula.coefficients @ steps
        return values

    def _evaluate_conclusion(self, rule: Rule, conclusion: Conclusion) -> Floats:
        if isinstance(conclusion, IsClass):
            return (np.arange(self._model.outputs[conclusion.output].width) == conclusion.label).astype(float)
        if isinstance(conclusion, IsTerm):
            return self._model.output_terms.centres[[conclusion.term]]
        return self.at_centre(rule, conclusion)

    def _estimate_formula_variance(self, conclusion: Conclusion) -> float:
        """The variance that the inputs give a conclusion, summed over its scores."""
        formulas = [f for f in conclusion.formulas if f and len(f.inputs)] if isinstance(conclusion, Equals) else []
        if not formulas:
            return 0.0
        addends = joined_addends(formulas)
        factors, columns = np.unique(addends.inputs * 2**32 + addends.categories, return_inverse=True)
        slopes = np.zeros((len(factors), self._model.outputs[conclusion.output].width))
        scores = np.repeat(np.arange(len(formulas)), [len(formula.inputs) for formula in formulas])
        slopes[columns, scores] = np.sign(addends.coefficients) * self.of_addends(addends)
        return float(np.square(centre_classes(slopes)).sum())

    @cached_property
    def _degree_moments(self) -> DegreeMoments:
        # SciPy is slow to import, and only sums of rules need it.
        from fuzzydsl.inspect.degree_moments import DegreeMoments

        return DegreeMoments(self._model)

    def _estimate_effects(self, output: int) -> Floats:
        """For each rule that concludes on `output`, an estimate of what `EffectTally` measures on rows."""
        concluding, origin = self._model.concluding_on(output), get_fixed_origin(self._model, output)
        weights = np.array([1.0 if c.rule.weight is None else abs(c.rule.weight) for c in concluding])
        values = centre_classes(np.array([self._evaluate_conclusion(c.rule, c.conclusion) for c in concluding]))
        variances = np.array([self._estimate_formula_variance(c.conclusion) for c in concluding])
        # A rule's share of an average depends on all other rules, so every share is taken to vary alike.
        mean, mean_square = np.zeros(len(concluding)), np.ones(len(concluding))
        if origin is None:
            values = values - values[0]
            values -= weights @ values / (weights.sum() or 1)
        elif origin:
            values = values - origin
        else:
            mean, mean_square = np.transpose([self._degree_moments.estimate(c.rule.condition) for c in concluding])
        squares = (mean_square - mean**2).clip(0) * np.square(values).sum(1) + mean_square * variances
        effects: Floats = weights * np.sqrt(squares)
        return effects

    @cached_property
    def of_rules(self) -> Floats:
        effects = np.zeros(len(self._model.rules))
        with np.errstate(over="ignore", invalid="ignore"):
            for output in {rule.conclusions[0].output for rule in self._model.rules}:
                for concluding, effect in zip(
                    self._model.concluding_on(output), self._estimate_effects(output), strict=True
                ):
                    if concluding.conclusion is concluding.rule.conclusions[0]:
                        effects[concluding.number] = effect
        return compute_shares_by_output(self._model, effects)
