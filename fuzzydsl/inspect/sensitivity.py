"""How much each input moves a model's outputs, found from the model alone."""

from collections.abc import Iterator

import numpy as np
import torch

from fuzzydsl.arrays import Floats, Ints
from fuzzydsl.backend.module import FuzzyModule
from fuzzydsl.backend.predictor import Predictor
from fuzzydsl.inspect.conditions import ASSUMED_MISSING_SHARE
from fuzzydsl.model.model import Model
from fuzzydsl.model.typical import typical_rows

_ROWS = 512
# Trying each input in turn takes quadratic time. Past this many, each moves the outputs little, and slopes serve.
_MOST_TRIED = 200


def _contrasts(model: Model) -> Iterator[tuple[int, Floats]]:
    """What to watch, as weights on the score columns: each number, and each class's lead over the mean class."""
    first, width = 0, sum(output.width for output in model.outputs)
    for number, output in enumerate(model.outputs):
        for column in range(first, first + output.width):
            weights = np.zeros(width)
            weights[first : first + output.width] = -1 / output.width if output.categories else 0
            weights[column] += 1
            yield number, weights
        first += output.width


def _by_trying(predictor: Predictor, rows: Floats, others: Floats, inputs: Ints, contrasts: Floats) -> Floats:
    missing = bool(np.isnan(rows).any() or np.isnan(others).any())
    before, changed = predictor(rows, missing), rows.copy()
    changes = np.empty((len(inputs), len(contrasts)))
    for place, number in enumerate(inputs.tolist()):
        changed[:, number] = others[:, number]
        changes[place] = np.abs(np.nan_to_num(predictor(changed, missing) - before) @ contrasts.T).mean(0)
        changed[:, number] = rows[:, number]
    return changes


def _by_slopes(model: Model, rows: Floats, others: Floats, contrasts: Floats) -> Floats:
    module = FuzzyModule(model, torch.float64, "cpu").requires_grad_(False)
    start = torch.tensor(rows, requires_grad=True)
    with torch.enable_grad():
        totals = module(start).nansum(0) @ torch.tensor(contrasts.T)
        slopes = (torch.autograd.grad(total, start, retain_graph=True)[0].numpy() for total in totals)
        return np.column_stack([np.abs(np.nan_to_num(slope * (others - rows))).mean(0) for slope in slopes])


def input_importances(model: Model, predictor: Predictor) -> Floats:
    """Each input's share of the mean change in the scores when that input alone is drawn again, on typical rows."""
    rows, is_tested = typical_rows(model, 2 * _ROWS), model.tested_for_missing
    is_empty = np.random.default_rng(1).random((len(rows), is_tested.sum())) < ASSUMED_MISSING_SHARE
    rows[:, is_tested] = np.where(is_empty, np.nan, rows[:, is_tested])
    rows, others = np.split(rows, 2)
    outputs, contrasts = map(np.array, zip(*_contrasts(model), strict=True))
    changes, is_tried = np.zeros((len(model.inputs), len(contrasts))), model.used_inputs
    is_discrete = is_tested | [bool(variable.categories) for variable in model.inputs]
    if (is_tried & ~is_discrete).sum() > _MOST_TRIED:
        changes, is_tried = _by_slopes(model, rows, others, contrasts), is_tried & is_discrete
    changes[is_tried] = _by_trying(predictor, rows, others, np.flatnonzero(is_tried), contrasts)
    by_output = (changes[:, outputs == number].sum(1) for number in range(len(model.outputs)))
    shares = [change / change.sum() for change in by_output if change.any()]
    return np.mean(shares, 0) if shares else np.zeros(len(model.inputs))
