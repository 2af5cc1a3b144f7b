"""A model's scores on a grid over one or two inputs, with the others held still."""

import math
from typing import NamedTuple

import numpy as np

from fuzzydsl.arrays import Floats
from fuzzydsl.backend.predictor import Predictor
from fuzzydsl.inspect.batches import runs
from fuzzydsl.inspect.plots.ranges import steps_of
from fuzzydsl.model.frames import resting_values
from fuzzydsl.model.model import Model

_CURVE_STEPS = _MAX_STEPS = 300
_FINE_STEPS, _COARSE_STEPS, _LEAST_STEPS = 101, 41, 11
# Past either of these, a row costs so much that the grid is coarse.
_MANY_NUMBERS, _MANY_OUTPUTS = 20_000, 10


class Section(NamedTuple):
    inputs: list[int]
    # A value for every input of the model.
    held: Floats
    steps: list[Floats]
    scores: Floats


def _held_values(model: Model) -> Floats:
    """Each input's mean, or the middle of its range. For categories, what fills an empty cell, else the first."""
    values = resting_values(model)
    for number, variable in enumerate(model.inputs):
        if variable.categories:
            values[number] = 0 if isinstance(variable.missing, str | None) else variable.missing
    return values


def _step_count(model: Model, inputs: list[int]) -> int:
    """Along a number. Every category is a step, so beside many of them a number gets fewer."""
    if len(inputs) == 1:
        return _CURVE_STEPS
    is_large = model.stats()["numbers"] + len(model.condition_terms) >= _MANY_NUMBERS
    count = _COARSE_STEPS if is_large or len(model.outputs) > _MANY_OUTPUTS else _FINE_STEPS
    across = max(count, *(len(model.inputs[number].categories or ()) for number in inputs))
    return max(count * count // across, _LEAST_STEPS)


def section_of(model: Model, predictor: Predictor, inputs: list[int]) -> Section:
    held, count = _held_values(model), _step_count(model, inputs)
    steps = [steps_of(model, number, count) for number in inputs]
    # Only categories can be more than `_MAX_STEPS`, and those are sampled evenly.
    steps = [values[:: math.ceil(len(values) / _MAX_STEPS)] for values in steps]
    points = np.column_stack([grid.ravel() for grid in np.meshgrid(*steps)])
    scores = []
    for run in runs(len(points), len(held)):
        rows = np.tile(held, (len(points[run]), 1))
        rows[:, inputs] = points[run]
        scores.append(predictor.predict_with_overrides(rows, False)[0])
    return Section(inputs, held, steps, np.concatenate(scores))
