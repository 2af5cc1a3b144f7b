"""What generators make of empty input cells: they place no term, and may get an `is missing` test of their own."""

import math
from dataclasses import replace

import numpy as np

from fuzzydsl.arrays import Flags, Floats, Ints
from fuzzydsl.model.model import Model
from fuzzydsl.model.terms import MISSING, Shaped, TermsBuilder
from fuzzydsl.model.variables import Input
from fuzzydsl.training.dataset import Dataset, distinct_rows, encode_targets
from fuzzydsl.training.measuring import has_written_missing_option

# An input needs this many empty cells, and this many others, to be tested.
_MIN_ROW_COUNT = 5
# A bound on the chance that any input is selected where none has an effect.
_SIGNIFICANCE_LEVEL = 0.05
# Each input with `is missing` conditions can double the rules.
_MAX_CONDITION_INPUT_COUNT = 3


def _is_value_unknown(variable: Input) -> bool:
    """Whether an empty cell is unknown, as opposed to standing for a value that the author chose."""
    return variable.missing in (None, "skip") or variable.missing == variable.mean


def find_unknown_cells(model: Model, rows: Floats) -> Flags:
    """The empty cells that stand for no chosen value. A column that has nothing else is left out."""
    is_empty: Flags = np.isnan(rows)
    return is_empty & [*map(_is_value_unknown, model.inputs)] & ~is_empty.all(0)


def impute_by_target(model: Model, data: Dataset, rng: np.random.Generator) -> Dataset:
    """`data`, with each unknown cell copied from a row of the same class or a near target."""
    if not data.has_missing:
        return data
    order = np.lexsort((rng.random(len(data)), data.targets[:, 0]))
    is_unknown, rows = find_unknown_cells(model, data.rows)[order], data.rows.copy()
    for index in np.flatnonzero(is_unknown.any(0)).tolist():
        recipients, donors = order[is_unknown[:, index]], order[~is_unknown[:, index]]
        donor_targets, targets = data.targets[donors, 0], data.targets[recipients, 0]
        first, end = (np.searchsorted(donor_targets, targets, side) for side in ("left", "right"))
        chosen = rng.integers(first, np.maximum(end, first + 1))
        rows[recipients, index] = rows[donors.take(chosen, mode="clip"), index]
    return replace(data, rows=rows)


def compute_missing_scores(model: Model, data: Dataset) -> Floats:
    """For each input, the largest z-score of a target's mean on its empty cells, or 0 if that is not significant.

    An input whose empty cells are filled with a value scores 0.
    """
    scores = np.zeros(len(model.inputs))
    if not data.has_missing:
        return scores
    is_empty = np.isnan(data.rows)
    empty_counts = is_empty.sum(0)
    is_tested = np.minimum(empty_counts, len(data) - empty_counts) >= _MIN_ROW_COUNT
    is_tested &= [variable.missing in (None, "skip") for variable in model.inputs]
    for output in range(len(model.outputs)) if is_tested.any() else ():
        targets = encode_targets(model, output, data)
        if not (has_label := ~np.isnan(targets[:, 0])).any():
            continue
        weights = np.ones(has_label.sum()) if data.weights is None else data.weights[has_label]
        targets, indicators = (
            values - np.average(values, 0, weights)
            for values in (targets[has_label], is_empty[np.ix_(has_label, is_tested)])
        )
        indicators *= weights[:, None]
        variances = np.outer(np.vecdot(indicators.T, indicators.T), np.average(targets**2, 0, weights))
        z_scores = np.abs(indicators.T @ targets) / np.sqrt(variances.clip(1e-300))
        scores[is_tested] = np.maximum(scores[is_tested], z_scores.max(1))
    test_count = max(int(is_tested.sum()), 1) * sum(max(output.width - 1, 1) for output in model.outputs)
    return np.where(scores > math.sqrt(2 * math.log(test_count / _SIGNIFICANCE_LEVEL)), scores, 0.0)


def add_missing_terms(model: Model, data: Dataset, allowed: Flags) -> tuple[Model, dict[int, int]]:
    """The model with an `is missing` term on the `allowed` inputs that need one most, and its id by input index.

    These inputs lose their `missing = skip`, so that their other terms do not hold on an empty cell.
    """
    scores = compute_missing_scores(model, data) * allowed
    indices = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores)].tolist()
    indices = [index for index in indices if not has_written_missing_option(model.inputs[index])]
    if not indices:
        return model, {}
    inputs, builder, term_ids = list(model.inputs), TermsBuilder(model.input_terms), {}
    for index in sorted(indices[:_MAX_CONDITION_INPUT_COUNT]):
        inputs[index], term_ids[index] = inputs[index]._replace(missing=None), builder.add(index, Shaped(MISSING, [0]))
    return replace(model, inputs=tuple(inputs), input_terms=builder.build()), term_ids


def add_missing_variants(model: Model, terms: Ints, missing_terms: dict[int, int]) -> Ints:
    """Rules × conditions of term ids, with a copy of each rule for every combination of `is missing` conditions."""
    for index, term in missing_terms.items():
        terms = np.vstack([terms, np.where(model.input_terms.variables[terms] == index, term, terms)])
        terms = terms[np.sort(distinct_rows(terms)[0])]
    return terms


def mark_empty_cells(model: Model, terms: Ints, rows: Floats, missing_terms: dict[int, int]) -> Ints:
    """Rows × conditions of term ids, with `is missing` in place of each condition on an empty cell of `rows`."""
    for index, term in missing_terms.items():
        terms = np.where((model.input_terms.variables[terms] == index) & np.isnan(rows[:, [index]]), term, terms)
    return terms
