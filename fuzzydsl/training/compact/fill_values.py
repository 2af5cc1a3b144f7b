"""Chooses the numbers that fill empty cells, so that the rules give such a cell what they give the average row.

The mean would not do: that of an input which is mostly 0 lies beyond a ramp that only the few other rows reach.
"""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from fuzzydsl.model.frames import input_frames
from fuzzydsl.model.model import Model
from fuzzydsl.model.rounding import rounded
from fuzzydsl.training.compact.choosing import refit_weights
from fuzzydsl.training.compact.draft import Draft, Task
from fuzzydsl.training.compact.newton import evaluate_draft
from fuzzydsl.training.compact.ramps import compute_degrees, pad_corners
from fuzzydsl.training.compact.vocabulary import LINEAR_SCALE, Kind

_POINTS_PER_EDGE = 101
# The significant digits of a fill value, relative to the narrowest edge on its input.
_DIGITS = 3


def _find_neutral_value(task: Task, draft: Draft, mean_degrees: dict[int, float]) -> float:
    """The value at which one column's terms are nearest their `mean_degrees`, each weighted by its votes."""
    vocabulary = task.vocabulary
    edges = np.concatenate([draft.corners.get(index, []) for index in mean_degrees]).reshape(-1, 2)
    values = np.linspace(edges[:, 0], edges[:, 1], _POINTS_PER_EDGE, dtype=np.float32).ravel()
    errors = np.zeros(len(values))
    for index, mean in mean_degrees.items():
        term, degrees = vocabulary.terms[index], LINEAR_SCALE * values
        if term.corners:
            corners = pad_corners(draft.corners[index]).astype(np.float32)
            degrees = compute_degrees(vocabulary.wrap_values(term, values), corners)
        has_term = [index in {literal // 2 for literal in premise} for premise in draft.premises]
        errors += np.square(draft.weights[has_term]).sum() * np.square(degrees - mean)
    return float(values[errors.argmin()])


def choose_fill_values(model: Model, task: Task, draft: Draft) -> tuple[Model, Draft]:
    """Sets `missing` on the inputs whose fill is open, and fits the weights to the cells as they are then filled."""
    vocabulary, columns = task.vocabulary, task.vocabulary.columns
    degrees = evaluate_draft(task, draft).degrees
    mean_degrees: dict[int, dict[int, float]] = defaultdict(dict)
    for index in draft.terms:
        if (term := vocabulary.terms[index]).corners or term.kind == Kind.LINEAR:
            # A linear term's mean is 0.
            mean = np.average(degrees[index], weights=task.loss.weights) if term.corners else 0.0
            mean_degrees[term.column][index] = float(mean)
    inputs, fills = list(model.inputs), {}
    origins, scales = (part[columns.inputs] for part in input_frames(model))
    for column, own in mean_degrees.items():
        widths = [width for index in own for width in np.diff(draft.corners.get(index, []))[::2]]
        if columns.has_open_fill[column] and widths:
            variable = columns.variables[column]
            value = origins[column] + scales[column] * _find_neutral_value(task, draft, own)
            if variable.periodic and variable.range:
                value = variable.range[0] + (value - variable.range[0]) % variable.period
            value = float(rounded(value, scales[column] * min(widths), _DIGITS))
            inputs[columns.inputs[column]] = variable._replace(missing=value)
            fills[column] = (value - origins[column]) / scales[column]
    has_neutral_rows = any(len(columns.neutral_rows[vocabulary.terms[index].column]) for index in draft.terms)
    vocabulary.fill(fills)
    return replace(model, inputs=tuple(inputs)), refit_weights(task, draft) if has_neutral_rows else draft
