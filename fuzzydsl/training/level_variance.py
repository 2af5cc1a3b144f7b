"""Estimates how much the levels of a categorical input differ in their mean target, and so how reliable a mean is."""

import math
from collections.abc import Iterator

import numpy as np

from fuzzydsl.arrays import Flags, Floats, Ints
from fuzzydsl.model.model import Model
from fuzzydsl.training.dataset import Dataset

# The analysis of variance needs this many levels, and log F this many standard errors above 0.
MIN_LEVEL_COUNT, _MIN_Z_SCORE = 10, 3.0
# These bound its cost: classes beyond the first share indicators, and further inputs are not adjusted for.
_MAX_INDICATOR_COUNT, _MAX_COVARIATE_COUNT = 16, 50
# These keep the adjustment from overfitting.
_ROWS_PER_COVARIATE, _MAX_COVARIATE_LEVEL_COUNT = 10, 29


def encode_codes(values: Floats, level_count: int) -> Ints:
    """Category indices, with `level_count` for an empty cell."""
    codes: Ints = np.fmin(values, level_count).astype(np.intp)
    return codes


def iterate_targets(model: Model, data: Dataset) -> Iterator[tuple[Flags, Floats]]:
    """For each output: which rows have a label, and those rows' numbers or class indicators, centred."""
    for output, values in zip(model.outputs, data.targets.T, strict=True):
        if (has_label := ~np.isnan(values)).any():
            targets = values[has_label, None]
            if output.categories:
                targets = targets % _MAX_INDICATOR_COUNT == np.arange(min(output.width, _MAX_INDICATOR_COUNT))
            yield has_label, targets - targets.mean(0)


def compute_level_means(codes: Ints, targets: Floats, level_count: int = 0) -> Floats:
    """Levels × target columns, with 0 for a level that has no rows."""
    sums = np.column_stack([np.bincount(codes, column, level_count) for column in targets.T])
    means: Floats = sums / np.bincount(codes, minlength=level_count).clip(1)[:, None]
    return means


def compute_residuals(model: Model, rows: Floats, targets: Floats, excluded_index: int) -> Floats:
    """`targets` less the linear effects of numeric inputs and the level means of inputs with few categories."""
    numeric = rows[:, [index for index, v in enumerate(model.inputs) if not v.categories]]
    numeric = numeric[:, : min(_MAX_COVARIATE_COUNT, len(rows) // _ROWS_PER_COVARIATE)]
    is_present = ~np.isnan(numeric)
    numeric = np.where(is_present, numeric - np.nansum(numeric, 0) / is_present.sum(0).clip(1), 0)
    numeric /= np.abs(numeric).max(0).clip(1e-300)
    residuals: Floats = targets - numeric @ np.linalg.lstsq(numeric, targets)[0]
    for index, variable in enumerate(model.inputs):
        level_count = len(variable.categories or ())
        if index != excluded_index and 0 < level_count <= _MAX_COVARIATE_LEVEL_COUNT:
            codes = encode_codes(rows[:, index], level_count)
            residuals -= compute_level_means(codes, residuals)[codes]
    return residuals


def compute_variance_ratio(codes: Ints, targets: Floats) -> float:
    """The variance within levels over that of their true means, k, by a one-way analysis of variance.

    The mean of n rows has the reliability n / (n + k). k is infinite unless the levels differ significantly.
    """
    counts = np.bincount(codes)
    between_freedom, within_freedom = np.count_nonzero(counts) - 1, len(codes) - np.count_nonzero(counts)
    if between_freedom + 1 < MIN_LEVEL_COUNT or not within_freedom:
        return math.inf
    means = compute_level_means(codes, targets)
    within = np.square(targets - means[codes]).sum() / within_freedom
    between = counts @ np.square(means - targets.mean(0)).sum(1) / between_freedom
    if between <= within * math.exp(_MIN_Z_SCORE * math.sqrt(2 / between_freedom + 2 / within_freedom)):
        return math.inf
    typical_count = (len(codes) - counts @ counts / len(codes)) / between_freedom
    return float(typical_count * within / (between - within))


def estimate_variance_ratio(model: Model, data: Dataset, index: int, is_selected: Flags) -> float:
    """The least variance ratio of the selected levels of input `index`, over all outputs."""
    if is_selected.sum() < MIN_LEVEL_COUNT:
        return math.inf
    codes = encode_codes(data.rows[:, index], len(is_selected))
    indices = np.flatnonzero(np.append(is_selected, False)[codes])
    sample, ratio = data.take(indices), math.inf
    for has_label, targets in iterate_targets(model, sample):
        # Other inputs can hide the levels' effect, or stand in for it.
        for values in (targets, compute_residuals(model, sample.rows[has_label], targets, index)):
            ratio = min(ratio, compute_variance_ratio(codes[indices][has_label], values))
    return ratio
