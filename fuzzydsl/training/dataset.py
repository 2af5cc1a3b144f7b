"""Encoded training data."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from fuzzydsl.arrays import Flags, Floats, Ints
from fuzzydsl.data.column import match_labels
from fuzzydsl.data.extremes import column_ends
from fuzzydsl.model.frames import input_frames, resting_values
from fuzzydsl.model.model import Model
from fuzzydsl.model.variables import Input

# Larger sets are left in their order, since sorting would copy them.
_MOST_SORTED_NUMBERS = 100_000
_KEY_LEVELS = 9973
# Records that repeat more often than this on average are replicated observations, not accidental copies.
_MAX_MEAN_COPY_COUNT = 5
_RESAMPLING_FACTOR, _RESAMPLED_ROW_LIMIT = 8, 4000


def _row_keys(rows: Floats) -> list[Floats]:
    """Keys that tell nearly all rows apart, whatever the columns' order, names and units."""
    low, high = column_ends(rows)
    levels = np.nan_to_num(np.rint((rows - low) / np.where(high > low, high - low, 1) * _KEY_LEVELS), nan=-1)
    # The first key counts last, for rows that hold the same levels in another order.
    return [levels @ np.arange(rows.shape[1]), (levels * levels).sum(1), levels.sum(1)]


def _normalise_weights(weights: Floats | None) -> Floats | None:
    """Weights with mean 1, or None if all are equal. Rounding to float32 removes the last bits of their scale."""
    if weights is None:
        return None
    relative = weights / weights.max()
    normalised = (relative / relative.mean()).astype(np.float32).clip(np.finfo(np.float32).tiny).astype(float)
    return None if (normalised == normalised[0]).all() else normalised


def _merge_duplicates(data: Dataset) -> Dataset:
    """Replaces each run of identical rows in sorted `data` by one row with their total weight.

    Copies of one record would otherwise fall on both sides of a split. Discrete rows that are equal by chance are
    independent observations, so rows are merged only where some input has a different value in every record.
    """
    values = np.ascontiguousarray(np.hstack([data.rows, data.targets])).view(np.uint64)
    starts = np.flatnonzero(np.append(True, (values[1:] != values[:-1]).any(1)))
    if len(starts) == len(data) or len(starts) * _MAX_MEAN_COPY_COUNT < len(data):
        return data
    records = data.take(starts)
    if not (np.diff(np.sort(records.rows, axis=0), axis=0) > 0).all(0).any():
        return data
    weights = np.ones(len(data)) if data.weights is None else data.weights / data.weights.max()
    return replace(records, weights=np.add.reduceat(weights, starts))


@dataclass(frozen=True, eq=False)
class Dataset:
    names: tuple[str, ...]
    # Rows × inputs and rows × outputs, in the data's units, with indices for labels and NaN for empty cells.
    rows: Floats
    targets: Floats
    weights: Floats | None = None
    # By input name, the labels that the indices in `rows` stand for. An index past the end is any other label.
    categories: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def has_missing(self) -> bool:
        return bool(np.isnan(self.rows.sum()))

    def take(self, rows: Ints) -> Dataset:
        return Dataset(
            self.names,
            self.rows[rows],
            self.targets[rows],
            None if self.weights is None else self.weights[rows],
            self.categories,
        )

    def canonical(self) -> Dataset:
        """The data with normalised weights. Small data is also sorted, and its duplicated records are merged.

        The model then depends neither on the scale of the weights nor on the order of the rows, and a whole-number
        weight trains like that many copies of its row.
        """
        data = self
        if self.rows.size <= _MOST_SORTED_NUMBERS:
            tie_keys = [] if self.weights is None else [self.weights]
            data = _merge_duplicates(self.take(np.lexsort([*tie_keys, *self.targets.T, *_row_keys(self.rows)])))
        return replace(data, weights=_normalise_weights(data.weights))

    def resample_indices(self) -> Ints:
        """Row indices, each repeated in proportion to its weight, for estimators that take no weights."""
        if self.weights is None:
            return np.arange(len(self))
        count = max(len(self), min(_RESAMPLING_FACTOR * len(self), _RESAMPLED_ROW_LIMIT))
        cumulative = np.cumsum(self.weights)
        return np.searchsorted(cumulative, (np.arange(count) + 0.5) * cumulative[-1] / count)

    def for_model(self, model: Model) -> Dataset:
        """The columns of the model's inputs, which steps may have pruned, with the model's category indices."""
        names, rows = tuple(variable.name for variable in model.inputs), self.rows
        if names != self.names:
            index_of = {name: index for index, name in enumerate(self.names)}
            rows = rows[:, [index_of[name] for name in names]]
        categories = dict(self.categories)
        for index, variable in enumerate(model.inputs if categories else ()):
            labels = categories.get(variable.name)
            if labels is None or variable.categories is None or variable.unseen is None:
                continue
            categories[variable.name] = variable.categories
            codes = match_labels(labels, variable.categories, variable.unseen)
            codes = np.append(np.where(codes < 0, variable.unseen, codes), variable.unseen)
            is_moved = codes != np.arange(len(codes))
            if is_moved[:-1].any() or (is_moved[-1] and (rows[:, index] == len(labels)).any()):
                rows = rows.copy() if rows is self.rows else rows
                # `fmin` turns NaN into the last index.
                rows[:, index] = np.append(codes, np.nan)[np.fmin(rows[:, index], len(codes)).astype(np.intp)]
        if rows is self.rows and categories == self.categories:
            return self
        return replace(self, names=names, rows=rows, categories=categories)

    def digest(self) -> str:
        """A hash of the values, whatever file they came in."""
        digest = hashlib.sha256()
        weights = _normalise_weights(self.weights)
        for array in (self.rows, self.targets, *([] if weights is None else [weights])):
            for start in range(0, len(array), 8192):
                digest.update(np.ascontiguousarray(array[start : start + 8192]).data)
        return f"sha256:{digest.hexdigest()[:16]}"


def _filling(variable: Input, resting: float) -> float:
    if isinstance(variable.missing, float | int):
        return variable.missing
    return -1 if variable.categories else resting


def scaled_inputs(model: Model, rows: Floats) -> Floats:
    """The rows in the inputs' frames, as formulas see them. A skipped category is -1."""
    origins, scales = input_frames(model)
    values = rows - origins
    is_empty = np.isnan(values)
    resting = resting_values(model) if is_empty.any() else origins
    for number in np.flatnonzero(is_empty.any(0)).tolist():
        values[is_empty[:, number], number] = _filling(model.inputs[number], resting[number]) - origins[number]
    for number, variable in enumerate(model.inputs):
        if variable.clip and variable.range:
            values[:, number] = values[:, number].clip(*(np.array(variable.range) - origins[number]))
    values /= scales
    return values


def encode_targets(model: Model, output: int, data: Dataset) -> Floats:
    """Rows × scores: one-hot classes or the number, and NaN where the row has no label."""
    variable, targets = model.outputs[output], data.targets[:, [output]]
    return np.where(np.isnan(targets), np.nan, targets == np.arange(variable.width)) if variable.categories else targets


def _shuffled_by_target(data: Dataset, rng: np.random.Generator) -> Ints:
    shuffled = rng.permutation(len(data))
    return shuffled[np.argsort(data.targets[shuffled, 0], kind="stable")]


def balanced_sample(data: Dataset, count: int, rng: np.random.Generator) -> Ints:
    """Rows spread evenly over the classes or the values of the first output, in their original order."""
    ordered = _shuffled_by_target(data, rng)
    return np.sort(ordered[((np.arange(count) + rng.random()) * len(data) / count).astype(np.intp)])


def balanced_folds(data: Dataset, folds: int, rng: np.random.Generator) -> list[Ints]:
    ordered = _shuffled_by_target(data, rng)
    return [np.sort(ordered[fold::folds]) for fold in range(folds)]


def split(
    data: Dataset, share: float, rng: np.random.Generator, groups: Iterable[Flags] = ()
) -> tuple[Dataset, Dataset]:
    """The rows to learn from, and a share held out. Each of the `groups` of rows keeps a row to learn from."""
    is_held_out = np.zeros(len(data), bool)
    is_held_out[balanced_sample(data, min(max(round(share * len(data)), 1), len(data) - 1), rng)] = True
    for is_member in groups:
        if is_member.any() and is_held_out[is_member].all() and is_held_out.sum() > 1:
            is_held_out[is_member.argmax()] = False
    return data.take(np.flatnonzero(~is_held_out)), data.take(np.flatnonzero(is_held_out))


def distinct_rows(rows: Ints) -> tuple[Ints, Ints]:
    """Where each distinct row first stands, and which of them each row is."""
    # Rows of no width are all alike, but have no bytes to view.
    rows = rows if rows.shape[1] else np.zeros((len(rows), 1), np.intp)
    as_bytes = np.ascontiguousarray(rows).view(f"V{rows.shape[1] * rows.itemsize}").ravel()
    _, firsts, inverse = np.unique(as_bytes, return_index=True, return_inverse=True)
    return firsts, inverse
