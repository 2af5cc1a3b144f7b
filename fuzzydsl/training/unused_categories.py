"""Removes from a trained model the categories that it does not use."""

from dataclasses import replace
from itertools import compress

import numpy as np

from fuzzydsl.arrays import Flags, Ints
from fuzzydsl.data.column import UNKNOWN, match_labels
from fuzzydsl.model.editing import new_numbers
from fuzzydsl.model.model import Model
from fuzzydsl.model.rules import Formula
from fuzzydsl.model.terms import CATEGORY, DEGREES
from fuzzydsl.model.variables import Input
from fuzzydsl.training.pooling import POOL_NAMES, get_expected_labels, get_pool_name, has_empty_pool


def _has_learned_categories(variable: Input) -> bool:
    """Whether training chose its categories, as opposed to the author's line listing them."""
    line = variable.source
    return variable.unseen is not None and line is not None and (line.keyword != "input" or line.subject is None)


def _find_used_categories(model: Model, index: int) -> Flags:
    """The categories of input `index` that a term, a formula, a policy or an `expect` tells from the unseen one."""
    variable, terms = model.inputs[index], model.input_terms
    labels, expected = variable.categories or (), get_expected_labels(model, variable)
    is_used = np.array([label in expected for label in labels])
    is_used[variable.unseen] = True
    if isinstance(variable.missing, int | float):
        is_used[int(variable.missing)] = True
    for term in np.flatnonzero((terms.variables == index) & terms.have_shape(CATEGORY, DEGREES)).tolist():
        numbers = terms.numbers_of(term)
        degrees = numbers if terms.shape_of(term) == DEGREES else np.arange(len(labels)) == numbers[0]
        is_used |= degrees != degrees[variable.unseen]
    for formula in (formula for rule in model.rules for formula in rule.formulas()):
        if is_used.all():
            break
        is_own = (formula.inputs == index) & (formula.categories >= 0)
        coefficients = np.bincount(formula.categories[is_own], formula.coefficients[is_own], len(labels))
        is_used |= coefficients != coefficients[variable.unseen]
    return is_used


def _add_misread_labels(variable: Input, is_kept: Flags) -> Flags:
    """`is_kept`, and the labels that would be read as an empty cell or as another category if they were unlisted."""
    labels = variable.categories or ()
    while True:
        unseen = int(is_kept[: variable.unseen].sum())
        codes = match_labels(labels, list(compress(labels, is_kept)), unseen)
        is_misread = ~is_kept & (codes != UNKNOWN) & (codes != unseen)
        if not is_misread.any():
            return is_kept
        is_kept = is_kept | is_misread


def _choose_categories(model: Model, index: int) -> tuple[Ints, tuple[str, ...]]:
    """The indices of the categories to keep, in their new order, and their labels."""
    variable = model.inputs[index]
    assert variable.categories and variable.unseen is not None
    labels, unseen = list(variable.categories), variable.unseen
    is_kept = _add_misread_labels(variable, _find_used_categories(model, index))
    kept, removed = np.flatnonzero(is_kept), np.flatnonzero(~is_kept)
    if has_empty_pool(model, variable) and len(removed) == 1:
        # The pool would stand for this one category of the data, as in a column of Yes and No, so it takes its name.
        labels[unseen] = labels[removed[0]]
        kept = kept[np.argsort(np.where(kept == unseen, removed[0], kept))]
    elif labels[unseen] in POOL_NAMES and labels[unseen] not in get_expected_labels(model, variable):
        named = kept[kept != unseen]
        labels[unseen], kept = get_pool_name(labels[i] for i in named), np.append(named, unseen)
    return kept, tuple(labels[i] for i in kept)


def _keep_categories(model: Model, index: int, kept: Ints, labels: tuple[str, ...]) -> Model:
    """Input `index` with only the `kept` categories, under `labels`. No condition may name one of the others."""
    variable, terms = model.inputs[index], model.input_terms
    new_indices = new_numbers(kept, len(variable.categories or ()))
    missing = int(new_indices[int(variable.missing)]) if isinstance(variable.missing, int | float) else variable.missing
    inputs = list(model.inputs)
    inputs[index] = variable._replace(categories=labels, missing=missing, unseen=int(new_indices[variable.unseen]))

    values, sizes, is_value_kept = terms.values.copy(), terms.sizes.copy(), np.ones(len(terms.values), bool)
    starts = terms.starts[:-1][(terms.variables == index) & terms.have_shape(CATEGORY)]
    values[starts] = new_indices[values[starts].astype(np.intp)]
    has_degrees = (terms.variables == index) & terms.have_shape(DEGREES)
    positions = terms.starts[:-1][has_degrees, None] + np.arange(len(new_indices))
    values[positions[:, : len(kept)]] = values[positions[:, kept]]
    is_value_kept[positions[:, len(kept) :]] = False
    sizes[has_degrees] = len(kept)
    terms = replace(terms, starts=np.append(0, np.cumsum(sizes)), values=values[is_value_kept])

    def renumber_formula(formula: Formula, _: int | None) -> Formula:
        is_own = (formula.inputs == index) & (formula.categories >= 0)
        categories = formula.categories.copy()
        categories[is_own] = new_indices[categories[is_own]]
        return formula._replace(categories=categories).take(np.flatnonzero(~is_own | (categories >= 0)))

    model = model.map_rules(lambda _, rule: rule.map_formulas(renumber_formula))
    return replace(model, inputs=tuple(inputs), input_terms=terms)


def remove_unused_categories(model: Model) -> Model:
    """Unlists each learned category that the model treats like the unseen one. No prediction changes."""
    for index, variable in enumerate(model.inputs):
        if _has_learned_categories(variable):
            kept, labels = _choose_categories(model, index)
            if labels != variable.categories:
                model = _keep_categories(model, index, kept, labels)
    return model
