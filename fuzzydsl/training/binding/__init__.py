"""Binds a spec to a table: which columns are its inputs and outputs, and of what kind."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fuzzydsl.arrays import Floats, Ints
from fuzzydsl.data.encoding import encode, refuse_extremes
from fuzzydsl.data.table import Table
from fuzzydsl.errors import DataError
from fuzzydsl.model.editing import keep_inputs
from fuzzydsl.model.model import Model
from fuzzydsl.model.variables import column_of
from fuzzydsl.training.binding.inputs import InputFinder
from fuzzydsl.training.binding.outputs import FoundOutputs, find_outputs
from fuzzydsl.training.binding.request import Request, named_table, row_weights, with_new_names
from fuzzydsl.training.dataset import Dataset

__all__ = ["Bound", "Request", "bind"]


class Bound(NamedTuple):
    model: Model
    data: Dataset
    # How many rows were left out for having no label, and which columns were left out and why.
    unlabelled: int
    left_out: dict[str, str]
    # The columns' names, where the data gave none.
    positional: list[str] | None
    # The inputs of the rows with no label, for a transfer, which can align on them.
    unlabelled_rows: Floats | None = None


def _encoded(table: Table, columns: Ints, model: Model) -> Floats:
    rows = encode(table, columns, model.inputs)
    refuse_extremes(rows, table, columns)
    return rows


def _targets(found: FoundOutputs) -> Floats:
    targets = encode(found.table, found.columns, found.outputs)
    refuse_extremes(targets, found.table, found.columns)
    for number in np.flatnonzero(np.isnan(targets).all(0)):
        raise DataError(f"the target '{found.outputs[number].name}' has no labels, so there is nothing to learn")
    return targets


def _not_inputs(model: Model, request: Request, table: Table, found: FoundOutputs) -> set[int]:
    names = list(model.plan.ignored)
    if request.answers is None or request.table.named:
        # A frame that still holds the target's column must not learn the target from it.
        names += [column_of(output) for output in found.outputs]
    if request.target:
        names.append(request.target)
    present = {column for name in names if (column := table.find(name)) is not None}
    return present | set(table.locate(request.set_aside).tolist())


def _bind(model: Model, request: Request) -> Bound:
    table = named_table(model, request)
    request = with_new_names(request, table)
    found = find_outputs(model, request, table)
    targets, weights = _targets(found), row_weights(request, table)
    is_labelled = ~np.isnan(targets).all(1)
    counted = np.flatnonzero(is_labelled if weights is None else is_labelled & (weights > 0))
    if not len(counted):
        raise DataError("no row has both a label and a weight above zero, so there is nothing to learn")
    learning = table
    if len(counted) < len(table):
        learning, targets = table.take(counted), targets[counted]
        weights = None if weights is None else weights[counted]

    finder = InputFinder(replace(model, outputs=found.outputs), learning, _not_inputs(model, request, table, found))
    model = finder.expanded(request.parts)
    # Inputs stand in the text where their lines do, and the module takes them in that order.
    order = np.argsort([v.source.span.start if v.source else 0 for v in model.inputs], kind="stable")
    model, columns = keep_inputs(model, order), np.array(finder.columns)[order]
    categories = {v.name: v.categories for v in model.inputs if v.categories}
    data = Dataset(
        tuple(v.name for v in model.inputs), _encoded(learning, columns, model), targets, weights, categories
    )
    others = np.flatnonzero(~is_labelled)
    unlabelled_rows = _encoded(table.take(others), columns, model) if model.transferred and len(others) else None
    positional = None if request.table.named else list(table.names)
    return Bound(model, data, len(others), finder.left_out, positional, unlabelled_rows)


def bind(model: Model, request: Request) -> Bound:
    if model.is_transfer:
        raise DataError("this spec transfers from another model; name that file, as in --set source=MODEL.fz")
    if not len(request.table):
        raise DataError(f"{request.table.origin} has no rows")
    try:
        return _bind(model, request)
    except DataError as error:
        if not model.transferred:
            raise
        raise DataError(f"the data does not match the source {model.transferred.path.name}: {error}") from None
