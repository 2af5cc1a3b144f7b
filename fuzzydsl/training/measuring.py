"""Fills in what the spec leaves open about each variable: its range, mean, deviation and missing value."""

import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fuzzydsl.arrays import Flags, Floats
from fuzzydsl.data.extremes import column_ends
from fuzzydsl.errors import DataError, listing
from fuzzydsl.model.model import Model
from fuzzydsl.model.rounding import rounded
from fuzzydsl.model.term_words import WIDE_RULE_SIZE
from fuzzydsl.model.variables import Input, Output
from fuzzydsl.syntax import tree
from fuzzydsl.training.dataset import Dataset

# Means and deviations only set the units of training, so they can be as short as a reader would like.
_DIGITS = 4
# An extreme that fewer rows than this share is an individual's value, which a model file must not hold.
_MIN_SHARED_COUNT = 5
# The share of the data's span by which a range may pass it at each end. The outer terms of a grid stay near the data.
_MAX_RANGE_MARGIN = 0.025
# Whole numbers up to this size are codes, as 0 and 1 are. The next whole number would widen their range too much.
_MAX_CODE = 4
_CHUNK_NUMBERS = 2**20
# Training is in float32, which must hold a spread and its inverse.
_LARGEST_SPREAD = 1e30


class Summary(NamedTuple):
    low: float
    high: float
    mean: float
    deviation: float


def _count_cells(values: Floats, low: Floats, high: Floats) -> Floats:
    """For each column, the number of cells that equal `low`, that equal `high`, and that are not empty."""
    counts, step = np.zeros((3, values.shape[1])), max(_CHUNK_NUMBERS // values.shape[1], 1)
    for start in range(0, len(values), step):
        chunk = values[start : start + step]
        counts += [np.einsum("nd->d", flags, dtype=np.int32) for flags in (chunk == low, chunk == high, chunk == chunk)]
    return counts


@np.errstate(all="ignore")
def _round_up(ends: Floats, spans: Floats, is_whole: Flags) -> Floats:
    """The next multiple of 1, 2 or 5 times a power of ten that is strictly above each end. None crosses zero."""
    largest_steps = spans * _MAX_RANGE_MARGIN
    powers = 10 ** np.floor(np.log10(largest_steps))
    steps = powers * np.select([largest_steps >= 5 * powers, largest_steps >= 2 * powers], [5, 2], 1)
    steps = np.where(is_whole, steps.clip(1), steps)
    # The tolerance keeps an end that is a multiple of the step, up to a rounding error, from staying where it is.
    above = rounded((np.floor(ends / steps + 1e-6) + 1) * steps, steps, 2)
    return np.fmax(np.where(ends <= 0, above.clip(max=0), above), ends)


def _round_range(values: Floats, low: Floats, high: Floats, spans: Floats, end_counts: Floats) -> Floats:
    """The lows and the highs of ranges. An extreme stays only as a code, or a short number that many rows share."""
    ends = np.array([low, high])
    is_shared = (end_counts >= _MIN_SHARED_COUNT) & (rounded(ends, spans, 2 * _DIGITS) == ends)
    is_whole = (np.rint(ends) == ends).all(0)
    is_kept = is_shared | (is_whole & (low < high) & (np.abs(ends) <= _MAX_CODE).all(0))
    # Only the columns whose step would be fractional are scanned.
    is_whole &= ~is_kept.all(0) & (spans * _MAX_RANGE_MARGIN < 1)
    is_whole[is_whole] = ~(values[:, is_whole] % 1 > 0).any(0)
    return np.where(is_kept, ends, [0.0 - _round_up(-low, spans, is_whole), _round_up(high, spans, is_whole)])


def _moments(values: Floats, middle: Floats, weights: Floats | None) -> tuple[Floats, Floats]:
    """Each column's weighted mean and deviation. Sums are about `middle`, so that a large offset costs no digits."""
    counts, sums, squares = np.zeros((3, values.shape[1]))
    step = max(_CHUNK_NUMBERS // values.shape[1], 1)
    for start in range(0, len(values), step):
        centred = values[start : start + step] - middle
        is_empty = np.isnan(centred)
        centred[is_empty] = 0
        if weights is None:
            counts += len(centred) - (is_empty.sum(0) if is_empty.any() else 0)
            weighted = centred
        else:
            counts += np.einsum("n,nd->d", weights[start : start + step], ~is_empty)
            weighted = centred * weights[start : start + step, None]
        sums += np.einsum("nd->d", weighted)
        squares += np.einsum("nd,nd->d", weighted, centred)
    with warnings.catch_warnings(action="ignore"):
        offsets = sums / counts
        return middle + offsets, np.sqrt((squares / counts - offsets**2).clip(0))


def summarise(values: Floats, weights: Floats | None = None) -> list[Summary]:
    """Each column's summary, over the cells that are not empty."""
    low, high = column_ends(values)
    means, deviations = _moments(values, low / 2 + high / 2, weights)
    counts = _count_cells(values, low, high)
    spans = np.where(high > low, high - low, np.abs(high) * (counts[2] < _MIN_SHARED_COUNT))
    # One or two values could be recovered from their exact mean and deviation.
    references = np.where(counts[2] > 2, deviations, spans * 100)
    columns = (
        *_round_range(values, low, high, spans, counts[:2]),
        rounded(means, references, _DIGITS),
        rounded(deviations, references, _DIGITS),
    )
    return list(map(Summary._make, zip(*(column.tolist() for column in columns), strict=True)))


def commonest(indices: Floats, weights: Floats | None = None) -> int:
    """The index with the greatest total weight, or the lowest of several that tie."""
    is_present = ~np.isnan(indices)
    totals = np.bincount(indices[is_present].astype(np.intp), None if weights is None else weights[is_present], 1)
    # The tolerance keeps rounding errors, which depend on the weights' scale, from breaking a tie.
    return int((totals >= totals.max() * (1 - 1e-10)).argmax())


def _circular_mean(values: Floats, weights: Floats | None, low: float, high: float) -> float:
    turn = np.nansum(np.exp(2j * np.pi * (values - low) / (high - low)) * (1 if weights is None else weights))
    return float(rounded(low + np.angle(turn) / (2 * np.pi) % 1 * (high - low), high - low, _DIGITS))


def _is_selection(line: tree.Declaration) -> bool:
    """Whether the line selects columns from the data, as opposed to declaring inputs by name."""
    if line.keyword != "view":
        return line.keyword in ("inputs", "views")
    lists_names = isinstance(line.subject, tree.List) and all(isinstance(i, tree.Word) for i in line.subject.items)
    return line.source is not None or not lists_names


def has_written_missing_option(variable: Input) -> bool:
    options = variable.source.options if variable.source else ()
    return any(option.name and option.name.text.lower() == "missing" for option in options)


def has_only_votes(model: Model) -> bool:
    """A skipped condition holds fully, which suits rules that compete. A vote would be cast on every empty cell."""
    return all(block.kind == "vote" for block in model.blocks)


def _find_selected_inputs(inputs: Sequence[Input]) -> list[bool]:
    # Thousands of inputs may share one line, which is examined once.
    lines = {id(variable.source): variable.source for variable in inputs}
    selections = {key for key, line in lines.items() if line and _is_selection(line)}
    return [id(variable.source) in selections for variable in inputs]


def _get_missing_policies(model: Model, data: Dataset) -> list[float | str | None]:
    """Each input's `missing` option. It defaults to `skip` or `mean` for selected inputs, and else to no policy."""
    is_skipped = np.zeros(len(model.inputs), bool)
    if not has_only_votes(model):
        if data.has_missing:
            # The inputs of a wide model are written as one group, which has one policy.
            is_skipped = np.isnan(data.rows).any(0) | (len(model.inputs) > WIDE_RULE_SIZE)
        is_skipped |= [bool(variable.categories) for variable in model.inputs]
    defaults = np.where(is_skipped, "skip", "mean").tolist()
    return [
        default if is_selected and variable.missing is None else variable.missing
        for variable, is_selected, default in zip(
            model.inputs, _find_selected_inputs(model.inputs), defaults, strict=True
        )
    ]


def _measured_input(
    variable: Input, missing: float | str | None, summary: Summary, values: Floats, weights: Floats | None
) -> Input:
    """Resolves `missing = mean` to a value, which for a categorical input is its most frequent category."""
    if math.isnan(summary.low):
        if variable.range is None and variable.categories is None:
            raise DataError(
                f"the input '{variable.name}' is empty in every training row; "
                "ignore the column, or give the input a range"
            )
        return variable._replace(missing="skip" if missing == "mean" else missing)
    if variable.categories:
        return variable._replace(missing=commonest(values, weights) if missing == "mean" else missing)
    mean = summary.mean if variable.mean is None else variable.mean
    if missing == "mean":
        missing = _circular_mean(values, weights, *variable.range) if variable.periodic and variable.range else mean
    deviation = variable.deviation or summary.deviation or None
    # Several times as fast as `_replace`, which counts at thousands of inputs.
    return Input._make((variable.name, variable.range or summary[:2], None, mean, deviation, missing, *variable[6:]))


def _measured_output(output: Output, summary: Summary) -> Output:
    if output.categories:
        return output
    if math.isnan(summary.low):
        if output.range is None:
            raise DataError(f"the target '{output.name}' has too few labels: this fold's training rows have none")
        return output
    if output.link == "log" and summary.low < 0:
        raise DataError(
            f"'{output.name}' has a log link, but the data goes down to {summary.low:g}; a log link is for counts"
        )
    mean = summary.mean if output.mean is None else output.mean
    return output._replace(
        range=output.range or summary[:2], mean=mean, deviation=output.deviation or summary.deviation or None
    )


def _summaries(names: Sequence[str], values: Floats, weights: Floats | None) -> list[Summary]:
    summaries = summarise(values, weights)
    for name, summary in zip(names, summaries, strict=True):
        if summary.deviation > _LARGEST_SPREAD or 0 < summary.high - summary.low < 1 / _LARGEST_SPREAD:
            raise DataError(
                f"'{name}' runs from {summary.low:g} to {summary.high:g}; training needs a spread between "
                f"{1 / _LARGEST_SPREAD:g} and {_LARGEST_SPREAD:g}, so check its cells or change its unit"
            )
    return summaries


def add_missing_policies(recipe: Model, datasets: Sequence[Dataset], note: Callable[[str], None]) -> Model:
    """Sets a policy on each declared input that would refuse the empty cells that it has in `datasets`."""
    has_empty_cells = [np.isnan(data.for_model(recipe).rows).any(0) for data in datasets if data.has_missing]
    if not has_empty_cells:
        return recipe
    is_refused = np.any(has_empty_cells, 0) & ~recipe.accepts_empty & ~np.array(_find_selected_inputs(recipe.inputs))
    if not (indices := np.flatnonzero(is_refused).tolist()):
        return recipe
    inputs, is_filled = list(recipe.inputs), has_only_votes(recipe)
    for index in indices:
        inputs[index] = inputs[index]._replace(missing="mean" if is_filled else "skip")
    effect = "one that fills them with the mean, or with the most frequent category" if is_filled else "missing = skip"
    note(
        f"the data has empty cells in {listing(inputs[index].name for index in indices)}, declared with no 'missing' "
        f"option; training adds {effect}"
    )
    return replace(recipe, inputs=tuple(inputs))


def measure(model: Model, data: Dataset) -> Model:
    policies, summaries = _get_missing_policies(model, data), _summaries(data.names, data.rows, data.weights)
    weights = [data.weights] * len(model.inputs)
    inputs = map(_measured_input, model.inputs, policies, summaries, data.rows.T, weights, strict=True)
    outputs = map(
        _measured_output,
        model.outputs,
        _summaries([output.name for output in model.outputs], data.targets, data.weights),
        strict=True,
    )
    return replace(model, inputs=tuple(inputs), outputs=tuple(outputs))
