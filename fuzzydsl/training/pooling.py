"""Chooses the categories of inputs that take them from the data, and the category that all other labels are read as."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import chain, compress

import numpy as np

from fuzzydsl.arrays import Flags, Ints
from fuzzydsl.data.column import EMPTY, match_labels
from fuzzydsl.data.spelling import label_key
from fuzzydsl.errors import listing
from fuzzydsl.model.editing import inputs_for_expects, keep_inputs
from fuzzydsl.model.finishing import free_names
from fuzzydsl.model.model import Model
from fuzzydsl.model.variables import Input
from fuzzydsl.syntax import tree
from fuzzydsl.training.dataset import Dataset
from fuzzydsl.training.level_variance import compute_level_means, encode_codes, estimate_variance_ratio, iterate_targets
from fuzzydsl.training.measuring import has_only_votes

POOL_NAMES = ("other", "unlisted")
# A level needs this many rows, or in a small table this share of them.
MIN_ROW_COUNT, _SMALL_TABLE_SHARE = 10, 0.04
# In a column with this many levels, it also needs this share of the rows.
_MANY_LEVELS, _MANY_LEVELS_SHARE = 30, 0.05


def get_pool_name(labels: Iterable[str]) -> str:
    """A name for the pooled category that matches none of `labels` in any letter case."""
    taken = set(map(label_key, labels))
    return next(name for name in chain(POOL_NAMES, free_names("other_", (), 2)) if name not in taken)


def get_expected_labels(model: Model, variable: Input) -> set[str]:
    """The labels that `expect` lines give `variable`, which must stay listed."""
    givens = (given for check in model.checks if isinstance(check, tree.Expect) for given in check.givens)
    values = (given.value for given in givens if given.name and given.name.text == variable.name)
    return {value.text for value in values if isinstance(value, tree.Word | tree.Number)}


def has_empty_pool(model: Model, variable: Input) -> bool:
    """Whether `unseen` is a category with no training rows. A vote model lists it last if so, and otherwise first."""
    return has_only_votes(model) and variable.unseen != 0


def _is_unpooled(variable: Input) -> bool:
    """Whether it lists its column's labels as binding found them."""
    return variable.categories is not None and variable.unseen == len(variable.categories)


def _find_common_levels(model: Model, data: Dataset, index: int, codes: Ints, min_count: int) -> Flags:
    """The levels of input `index` that have enough rows, or whose mean target has a reliability of 0.5 or more."""
    counts = np.bincount(codes, minlength=len(model.inputs[index].categories or ()) + 1)[:-1]
    has_many_levels = np.count_nonzero(counts) >= _MANY_LEVELS
    threshold = max(min_count, has_many_levels * _MANY_LEVELS_SHARE * counts.sum())
    # Only small levels count as evidence, since large ones may differ where a tail of names does not.
    is_small = (counts > 1) & (counts < max(threshold, 3 * min_count))
    if (counts[is_small] < threshold).any():
        threshold = min(threshold, estimate_variance_ratio(model, data, index, is_small))
    is_common: Flags = counts >= max(threshold, 2)
    return is_common


def _find_typical_level(model: Model, data: Dataset, codes: Ints, is_kept: Flags) -> int:
    """The index among the kept levels of the one whose mean target is expected to be nearest the overall mean."""
    errors = np.zeros(len(is_kept) + 1)
    for has_label, targets in iterate_targets(model, data):
        means = compute_level_means(codes[has_label], targets, len(errors))
        counts = np.bincount(codes[has_label], minlength=len(errors))
        errors += np.square(means).sum(1) / (targets.var(0).sum() or 1) + 1 / counts.clip(1e-9)
    # Rounding keeps the last bits, which depend on the order of the rows, from breaking a tie.
    return int(errors[:-1][is_kept].round(9).argmin())


def _pool_input(model: Model, data: Dataset, index: int) -> tuple[Input, int, bool]:
    """The input with its final categories, the number of rare levels, and whether it can still tell rows apart."""
    variable = model.inputs[index]
    labels: Sequence[str] = variable.categories or ()
    codes = encode_codes(data.rows[:, index], len(labels))
    counts, empty_count = np.split(np.bincount(codes, minlength=len(labels) + 1), [-1])
    min_count = max(2, min(MIN_ROW_COUNT, int(_SMALL_TABLE_SHARE * len(data))))
    is_kept = _find_common_levels(model, data, index, codes, min_count)
    group_count = int(is_kept.sum())
    if expected := get_expected_labels(model, variable):
        is_kept |= [label in expected for label in labels]
    if not is_kept.all():
        # Unlisted, a label such as NA would be an empty cell at prediction.
        kept = [*compress(labels, is_kept), ""]
        is_kept |= (match_labels(labels, kept, len(kept) - 1) == EMPTY) & (counts > 0)
    kept = list(compress(labels, is_kept))
    is_pool_common = bool(counts[~is_kept].sum() >= min_count)
    is_vote = has_only_votes(model)
    if is_vote or is_pool_common or not kept:
        # See `has_empty_pool`.
        unseen = 0 if is_vote and counts[is_kept].sum() < len(data) else len(kept)
        kept.insert(unseen, get_pool_name(kept))
        missing = unseen if is_vote and variable.missing != "skip" else variable.missing
        variable = variable._replace(categories=tuple(kept), unseen=unseen, missing=missing)
    else:
        # Only a vote can ignore a category. Other rules would fit a handful of rows, or not fire at all.
        variable = variable._replace(categories=tuple(kept), unseen=_find_typical_level(model, data, codes, is_kept))
    group_count += is_pool_common + bool(is_vote and empty_count[0] >= min_count)
    return variable, int(np.count_nonzero(counts[~is_kept])), group_count > 1


def pool_categories(model: Model, data: Dataset, note: Callable[[str], None]) -> Model:
    """Lists only the categories that are common in `data`, sets `unseen`, and removes inputs with one level left."""
    if model.transferred or not any(map(_is_unpooled, model.inputs)):
        return keep_all_categories(model)
    data, inputs = data.for_model(model), list(model.inputs)
    is_kept, rare_counts = np.ones(len(inputs), bool), np.zeros(len(inputs), np.intp)
    for index, variable in enumerate(model.inputs):
        if _is_unpooled(variable):
            inputs[index], rare_counts[index], is_kept[index] = _pool_input(model, data, index)
    is_kept = inputs_for_expects(model, is_kept | model.used_inputs)
    # A model needs an input.
    is_kept[0] |= not is_kept.any()
    if pooled := [f"{inputs[i].name} ({rare_counts[i]:,})" for i in np.flatnonzero(rare_counts * is_kept)]:
        note(f"rare categories, read as unseen: {listing(pooled)}")
    if not is_kept.all():
        note(f"left out for having under two common categories: {listing(v.name for v in compress(inputs, ~is_kept))}")
    return keep_inputs(replace(model, inputs=tuple(inputs)), np.flatnonzero(is_kept))


def keep_all_categories(model: Model) -> Model:
    """Lists every label that binding found, and refuses all others."""
    if not any(map(_is_unpooled, model.inputs)):
        return model
    return replace(model, inputs=tuple(v._replace(unseen=None) if _is_unpooled(v) else v for v in model.inputs))
