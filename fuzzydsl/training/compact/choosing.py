"""Chooses the rows and the labels that the search sees.

Some labels follow a few crisp rules, and then the search should find just those. Others follow many weak influences,
and then it should spend the budget on the best summary of them.
"""

import math
from dataclasses import replace

import numpy as np

from fuzzydsl.arrays import Ints
from fuzzydsl.training.compact.draft import Draft, Task
from fuzzydsl.training.compact.newton import Fit, evaluate_draft
from fuzzydsl.training.compact.scanning import Scanner
from fuzzydsl.training.compact.search import Search
from fuzzydsl.training.compact.softening import softened

# With more rows than this, chance matters less than what a smooth model gets wrong.
_MAX_SOFTENED_ROW_COUNT = 2000
_MAX_SOFTENED_CATEGORY_COUNT = 40
# The strict search multiplies the cost of a condition by the first, and divides its penalties by the second.
_COST_FACTOR, _PENALTY_DIVISOR = 2.5, 8.0
# The smooth model must promise a loss that is lower by this much, and by this share. Else its labels would add only
# rules that follow chance.
_MIN_SOFTENING_GAIN, _MIN_SOFTENING_SHARE = 12.0, 0.05
# Softened labels have almost no noise. At least this is assumed, so that a condition still has to gain something.
_MIN_SOFT_NOISE = 0.05
# About what it takes to state one tuned number, in log-likelihood.
_NUMBER_COST = 1.0
_FINAL_RIDGE_FACTOR = 0.4
_FINAL_STEPS, _FINAL_TOLERANCE = 10, 0.05
# An outlier's squared error is this many times the mean of the others, and all of them have this share of the total.
_OUTLIER_RATIO, _MIN_OUTLIER_SHARE = 25.0, 0.1


def _compute_description_length(task: Task, scanner: Scanner, draft: Draft) -> float:
    """The loss, and the cost of stating the rules. It makes up for their having been chosen on these very rows."""
    number_count = sum(map(len, draft.corners.values())) + int((draft.weights != 0).sum())
    choices = draft.condition_count * math.log(scanner.candidate_count)
    return evaluate_draft(task, draft).loss + _NUMBER_COST * number_count + choices


def _refit_classes(task: Task, draft: Draft) -> Draft:
    """The last fit, in which terms are pulled towards where the search left them."""
    fit = Fit.create(task._replace(ridge=task.ridge * _FINAL_RIDGE_FACTOR), draft, 1.0, draft.weights == 0, draft)
    return fit.optimise(_FINAL_STEPS, _FINAL_TOLERANCE).draft


def _search_classes(task: Task, scanner: Scanner, budget: int, soften: float) -> Draft:
    strict = task._replace(
        cost=task.cost * _COST_FACTOR, ridge=task.ridge / _PENALTY_DIVISOR, pull=task.pull / _PENALTY_DIVISOR
    )
    if soften and len(task.loss.weights) <= _MAX_SOFTENED_ROW_COUNT:
        features = scanner.compute_features(_MAX_SOFTENED_CATEGORY_COUNT)
        soft, expected, scale = softened(task.loss, task.offsets, features, soften)
        draft = Search(strict, scanner, budget, min_noise=1.0).run(round_count=0)
        length = _compute_description_length(strict, scanner, draft)
        if length - expected >= max(_MIN_SOFTENING_GAIN, _MIN_SOFTENING_SHARE * length):
            search = Search(task._replace(loss=soft, ridge=task.ridge / scale**2), scanner, budget, _MIN_SOFT_NOISE)
            return _refit_classes(task._replace(loss=soft), search.run())
    return _refit_classes(task, Search(strict, scanner, budget, min_noise=1.0).run())


def _find_outliers(task: Task, draft: Draft) -> Ints:
    """Fewer rows than a rule needs, whose errors are so large that they would decide which rules are chosen."""
    derivatives = task.loss.derivatives(evaluate_draft(task, draft).scores)
    errors = np.square(derivatives.gradient[0], dtype=float) / derivatives.diagonal[0].clip(1e-30)
    count = max(math.ceil(task.vocabulary.min_support) - 1, 0)
    largest, others = np.split(np.argsort(-errors, kind="stable"), [count])
    outliers: Ints = largest[errors[largest] > _OUTLIER_RATIO * errors[others].mean()]
    return outliers if errors[outliers].sum() > _MIN_OUTLIER_SHARE * errors.sum() else outliers[:0]


def refit_weights(task: Task, draft: Draft) -> Draft:
    """The draft with the best weights for its present terms."""
    noise = task.loss.derivatives(evaluate_draft(task, draft).scores).noise
    strength = 1.0 if task.loss.is_for_classes else noise
    fit = Fit.create(task, draft, strength, draft.weights == 0)
    fit.objective.freeze_terms(draft.terms, fit.evaluation.parameters)
    return fit.optimise(_FINAL_STEPS, _FINAL_TOLERANCE * strength).draft


def _search_numbers(task: Task, scanner: Scanner, budget: int) -> Draft:
    """Outliers have no say in the rules and their terms. They do count in the votes."""
    draft = Search(task, scanner, budget).run()
    if not len(outliers := _find_outliers(task, draft)):
        return draft
    weights = task.loss.weights.copy()
    weights[outliers] = 0
    return refit_weights(task, Search(task._replace(loss=replace(task.loss, weights=weights)), scanner, budget).run())


def find_best_draft(task: Task, scanner: Scanner, budget: int, soften: float) -> Draft:
    if not scanner.candidate_count:
        return refit_weights(task, Draft.create_empty(task))
    if not task.loss.is_for_classes:
        return _search_numbers(task, scanner, budget)
    return _search_classes(task, scanner, budget, soften)
