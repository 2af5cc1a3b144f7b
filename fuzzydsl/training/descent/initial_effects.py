"""Initial values for the addends that passed a significance test, which a prior should therefore not pull to 0."""

import math

import numpy as np

from fuzzydsl.arrays import Floats, Ints
from fuzzydsl.model.model import Model
from fuzzydsl.model.rules import Equals, Formula
from fuzzydsl.training.dataset import Dataset, distinct_rows, encode_targets
from fuzzydsl.training.level_variance import MIN_LEVEL_COUNT, compute_residuals, compute_variance_ratio, encode_codes

# The mean target of each pattern of empty cells is smoothed with this many rows of the overall mean.
_PSEUDO_ROW_COUNT = 10


def _apply_link(model: Model, output: int, means: Floats, row_count: int) -> Floats:
    """Groups × scores that predict the groups' mean targets."""
    variable = model.outputs[output]
    if variable.link == "log":
        return np.log(means.clip(max(means.mean() / row_count, 1e-300)))
    if variable.categories and model.scores_of(output) == "logits":
        logits: Floats = np.log(means.clip(0.5 / row_count))
        return logits - logits.mean(1, keepdims=True)
    return means


def _sum_groups(codes: Ints, weights: Floats, targets: Floats, group_count: int = 0) -> tuple[Floats, Floats]:
    """The groups' weights as a column, and groups × scores of their weighted sums."""
    sums = np.column_stack([np.bincount(codes, weights * column, group_count) for column in targets.T])
    return np.bincount(codes, weights, group_count)[:, None].astype(float), sums


def _solve_missing_effects(model: Model, output: int, data: Dataset, weights: Floats, inputs: Ints) -> Floats:
    """The bias and the coefficient of each input's `is missing`, by score, that fit the targets with nothing else."""
    is_empty = np.isnan(data.rows[:, inputs])
    firsts, patterns = distinct_rows(is_empty.astype(np.int8))
    counts, sums = _sum_groups(patterns, weights, encode_targets(model, output, data))
    means = (sums + _PSEUDO_ROW_COUNT * sums.sum(0) / counts.sum()) / (counts + _PSEUDO_ROW_COUNT)
    scores = _apply_link(model, output, means, len(data))
    design = np.column_stack([np.ones(len(firsts)), is_empty[firsts]])
    effects: Floats = np.linalg.lstsq(design * np.sqrt(counts), scores * np.sqrt(counts))[0]
    return effects


def _estimate_level_effects(
    model: Model, output: int, data: Dataset, weights: Floats, inputs: Ints
) -> dict[int, Floats]:
    """By input index, levels × scores: the mean residuals times their reliability, where the levels differ."""
    targets = encode_targets(model, output, data)
    mean = np.average(targets, 0, weights, keepdims=True)
    targets, effects = targets - mean, {}
    for index in inputs.tolist():
        level_count = len(model.inputs[index].categories or ())
        codes = encode_codes(data.rows[:, index], level_count)
        is_present, residuals = codes < level_count, compute_residuals(model, data.rows, targets, index)
        codes, residuals = codes[is_present], residuals[is_present]
        if (ratio := compute_variance_ratio(codes, residuals)) < math.inf:
            residuals -= np.average(residuals, 0, weights[is_present])
            counts, sums = _sum_groups(codes, weights[is_present], residuals, level_count)
            differences = sums / (counts + ratio).clip(1e-300)
            targets[is_present] -= differences[codes]
            scores = _apply_link(model, output, np.vstack([mean, mean + differences]), len(data))
            effects[index] = scores[1:] - scores[0]
    return effects


def _get_new_formulas(model: Model, output: int) -> list[Formula]:
    """The formulas of `output` if all are generated, equal constants, and in a weighted mean of TSK rules."""
    formulas: list[Formula] = []
    for _, block, rule, conclusion in model.concluding_on(output):
        is_mean = block.kind == "tsk" and block.method["normalise"].name not in ("layer_norm", "none")
        if not (is_mean and rule.source is None and isinstance(conclusion, Equals)):
            return []
        formulas += filter(None, conclusion.formulas)
    return formulas if all(one.bias == formulas[0].bias and not one.coefficients.any() for one in formulas) else []


def _set_effects(model: Model, output: int, missing: Floats, levels: dict[int, Floats]) -> Model:
    """`missing` holds the biases and then the `is missing` coefficients, and `levels` those of some inputs' levels."""

    def set_formula(formula: Formula, score: int) -> Formula:
        coefficients = formula.coefficients.copy()
        if len(missing) > 1:
            coefficients[formula.tests_missing] = missing[1:, score]
        for index, effects in levels.items():
            is_level = (formula.inputs == index) & (formula.categories >= 0)
            coefficients[is_level] = effects[formula.categories[is_level], score]
        return formula._replace(bias=float(missing[0, score]), coefficients=coefficients)

    def set_conclusion(old: Equals) -> Equals:
        return Equals(output, tuple(one and set_formula(one, score) for score, one in enumerate(old.formulas)))

    return model.map_rules(
        lambda _, rule: rule._replace(
            conclusions=tuple(
                set_conclusion(one) if isinstance(one, Equals) and one.output == output else one
                for one in rule.conclusions
            )
        )
    )


def initialise_effects(model: Model, output: int, data: Dataset) -> Model:
    """Sets the biases, and the coefficients of `is missing` and of many-level inputs, in newly generated formulas."""
    formulas, has_label = _get_new_formulas(model, output), ~np.isnan(data.targets[:, output])
    if not (formulas and has_label.any()):
        return model
    tests = [one.inputs[one.tests_missing] for one in formulas]
    tested = tests[0] if all(np.array_equal(one, tests[0]) for one in tests) else tests[0][:0]
    many_level = np.unique(np.concatenate([one.inputs[one.categories == MIN_LEVEL_COUNT - 1] for one in formulas]))
    if not (len(tested) or len(many_level)):
        return model
    data = data.take(np.flatnonzero(has_label))
    weights = np.ones(len(data)) if data.weights is None else data.weights / data.weights.mean()
    levels = _estimate_level_effects(model, output, data, weights, many_level)
    if not (len(tested) or levels):
        return model
    return _set_effects(model, output, _solve_missing_effects(model, output, data, weights, tested), levels)
