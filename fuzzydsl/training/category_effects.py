"""Shrinks what generated rules say of a category by its support, and centres the coefficients of each input."""

from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fuzzydsl.arrays import Floats
from fuzzydsl.backend.predictor import Predictor
from fuzzydsl.model.model import Model
from fuzzydsl.model.rules import Formula
from fuzzydsl.model.terms import DEGREES, Terms
from fuzzydsl.training.dataset import Dataset
from fuzzydsl.training.level_variance import estimate_variance_ratio

# A category has full support from this many rows, or from this share of an average category's if that is fewer.
_FULL_SUPPORT_ROW_COUNT, _FULL_SUPPORT_SHARE = 30, 0.5
# It also has full support from this multiple of the variance ratio, where its mean has a reliability of 0.75.
_FULL_SUPPORT_RATIO_MULTIPLE = 3
# A rule that fires on no row weights the categories by their frequency.
_MIN_SHARE_SUM = 1e-12
_CHUNK_SIZE = 2**21


class CategorySupport(NamedTuple):
    """For each category of one input: its share of the rows' weight, and the factor from 0 to 1 on its effect."""

    shares: Floats
    factors: Floats


def measure_category_support(model: Model, data: Dataset) -> dict[int, CategorySupport]:
    """By index, for the categorical inputs that have a value in `data`."""
    supports = {}
    for index, variable in enumerate(model.inputs):
        if variable.categories and (is_present := ~np.isnan(data.rows[:, index])).any():
            codes, size = data.rows[is_present, index].astype(np.intp), len(variable.categories)
            counts = np.bincount(codes, minlength=size)
            totals = counts if data.weights is None else np.bincount(codes, data.weights[is_present], size)
            full_count = min(_FULL_SUPPORT_ROW_COUNT, _FULL_SUPPORT_SHARE * counts[counts > 0].mean())
            ratio = estimate_variance_ratio(model, data, index, (counts > 1) & (counts < full_count))
            full_count = min(full_count, max(_FULL_SUPPORT_RATIO_MULTIPLE * ratio, 2))
            supports[index] = CategorySupport(totals / totals.sum(), (counts / full_count).clip(max=1))
    return supports


def _shrink_degrees(terms: Terms, supports: dict[int, CategorySupport]) -> Terms:
    values = terms.values.copy()
    for term in np.flatnonzero(terms.generated & terms.have_shape(DEGREES) & ~terms.are_sets).tolist():
        if support := supports.get(int(terms.variables[term])):
            degrees = values[terms.starts[term] : terms.starts[term + 1]]
            degrees += (1 - support.factors) * (np.average(degrees, weights=support.shares * support.factors) - degrees)
    return terms.with_values(values)


def _sum_rule_shares(model: Model, data: Dataset, supports: dict[int, CategorySupport]) -> dict[int, Floats]:
    """By input index, rules × categories: the sum of the rule's share over the rows of the category."""
    sums = {index: np.tile(one.shares * _MIN_SHARE_SUM, (len(model.rules), 1)) for index, one in supports.items()}
    predictor, step = Predictor(model), max(_CHUNK_SIZE // len(model.rules), 1)
    for output in range(len(model.outputs)):
        numbers = [one.number for one in model.concluding_on(output) if one.block.kind == "tsk"]
        for start in range(0, len(data), step) if numbers else ():
            rows = data.rows[start : start + step]
            shares = np.abs(np.nan_to_num(predictor(rows, data.has_missing, f"weights {output}")))
            shares *= 1.0 if data.weights is None else data.weights[start : start + step, None]
            for index, own_sums in sums.items():
                own_sums[numbers] += shares.T @ (rows[:, [index]] == np.arange(own_sums.shape[1]))
    return sums


def _shrink_coefficients(coefficients: Floats, share_sums: Floats, support: CategorySupport) -> Floats:
    """Rules × categories. A category without full support gets its mean effect over the rules, times its factor.

    An effect is the distance from the rule's mean over the supported categories. It is scaled down further in a rule
    on whose rows the category is rarer than overall, since it would be extrapolated there.
    """
    means = np.average(coefficients, 1, share_sums * support.factors, keepdims=True)
    effects = ((coefficients - means) * share_sums).sum(0) / share_sums.sum(0).clip(1e-300)
    frequency_ratios = share_sums / share_sums.sum(1, keepdims=True) / support.shares.clip(1e-300)
    return np.where(support.factors < 1, means + support.factors * frequency_ratios.clip(max=1) * effects, coefficients)


class _Run(NamedTuple):
    """The addends of one formula for the categories of one input, which are adjacent and in order."""

    rule_index: int
    formula_index: int
    addends: slice


def _collect_runs(model: Model) -> tuple[list[Formula], dict[tuple[int, int], list[_Run]]]:
    """The generated rules' formulas, and their runs by input index and by the formula's position in its rule."""
    formulas: list[Formula] = []
    runs = defaultdict(list)
    for rule_index, rule in enumerate(model.rules):
        for position, formula in enumerate(() if rule.source else rule.formulas()):
            for start in np.flatnonzero(formula.categories == 0).tolist():
                index = int(formula.inputs[start])
                count = len(model.inputs[index].categories or ())
                if formula.categories[start : start + count].tolist() == [*range(count)]:
                    runs[index, position].append(_Run(rule_index, len(formulas), slice(start, start + count)))
            formulas.append(formula._replace(coefficients=formula.coefficients.copy()))
    return formulas, runs


def _adjust_formulas(model: Model, data: Dataset, supports: dict[int, CategorySupport]) -> Model:
    formulas, runs_by_key = _collect_runs(model)
    supports = {index: supports[index] for index, _ in runs_by_key if index in supports}
    if not supports:
        return model
    sums = _sum_rule_shares(model, data, supports)
    for (index, _), runs in runs_by_key.items():
        if index not in supports:
            continue
        share_sums = sums[index][[run.rule_index for run in runs]]
        coefficients = np.array([formulas[run.formula_index].coefficients[run.addends] for run in runs])
        coefficients = _shrink_coefficients(coefficients, share_sums, supports[index])
        means = np.average(coefficients, 1, share_sums) * (model.inputs[index].missing == "skip")
        for run, own, mean in zip(runs, coefficients, means.tolist(), strict=True):
            formula = formulas[run.formula_index]
            formula.coefficients[run.addends] = own
            formula.coefficients[formula.inputs == index] -= mean
            formulas[run.formula_index] = formula._replace(bias=formula.bias + mean)
    adjusted = iter(formulas)
    return model.map_rules(lambda _, rule: rule if rule.source else rule.map_formulas(lambda *_: next(adjusted)))


def adjust_category_effects(model: Model, data: Dataset) -> Model:
    """Shrinks the generated degrees and coefficients of categories that have few rows.

    The coefficients of a skipped input then average 0 over the rows on which their rule fires, and the bias takes up
    the difference. An empty cell therefore has the average effect, unless an `is missing` addend gives it another.
    """
    if not any(variable.categories for variable in model.inputs) or all(rule.source for rule in model.rules):
        return model
    supports = measure_category_support(model, data)
    return replace(_adjust_formulas(model, data, supports), input_terms=_shrink_degrees(model.input_terms, supports))
