"""The data to train on, and what its caller says about it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from fuzzydsl.arrays import Floats
from fuzzydsl.data.encoding import Encoder
from fuzzydsl.data.table import Table
from fuzzydsl.errors import DataError, listing
from fuzzydsl.model.model import Model
from fuzzydsl.model.record import positional_names
from fuzzydsl.model.variables import WILDCARD, column_of


@dataclass(frozen=True)
class Request:
    table: Table
    # The targets, where they are not columns of the table.
    answers: Table | None = None
    target: str | None = None
    ignore: Sequence[str] = ()
    task: str | None = None
    # A weight for each row, or the column that holds them.
    weights: Floats | str | None = None
    # The columns of each view, where the data came as one table for each.
    parts: Mapping[str, list[int]] = field(default_factory=dict)

    @property
    def set_aside(self) -> list[str]:
        """The columns that the caller has said are not inputs."""
        return [*self.ignore, *([self.weights] if isinstance(self.weights, str) else [])]


def named_table(model: Model, request: Request) -> Table:
    """Columns with no names take those of the declared variables, in order, unless those are x1, x2 and so on."""
    table = request.table
    if table.named:
        return table
    if positional_names(model):
        return Encoder(model).named(table)
    names = list(table.names)
    claimed = {table.find(name) for name in (request.target, *request.set_aside) if name}
    free = [place for place in range(table.width) if place not in claimed]
    outputs = [column_of(output) for output in model.outputs]
    if request.answers is None and not request.target:
        if set(outputs) <= set(names):
            free = [place for place in free if names[place] not in outputs]
        else:
            for place, name in zip(free[-len(outputs) :], outputs, strict=False):
                names[place] = names[place] if name == WILDCARD else name
            free = free[: -len(outputs)]
    inputs = [column_of(variable) for variable in model.inputs]
    if not set(inputs) <= set(names):
        if len(free) < len(inputs) or (len(free) > len(inputs) and not model.plan.wildcards):
            raise DataError(
                f"the spec has {len(inputs)} inputs ({listing(inputs)}), "
                f"but {table.origin} has {len(free)} columns for them"
            )
        for place, name in zip(free, inputs, strict=False):
            names[place] = name
    return table if tuple(names) == table.names else table.renamed(names)


def with_new_names(request: Request, table: Table) -> Request:
    """A target that was given by position, as x5, follows its column to the name that `named_table` gave it."""
    column = request.table.find(request.target) if request.target and not request.table.named else None
    return request if column is None else replace(request, target=table.names[column])


def holds_numbers(table: Table, column: int) -> bool:
    try:
        table.numbers([column])
    except DataError:
        return False
    return True


def _weights_given(weights: Floats | str, table: Table) -> Floats:
    if isinstance(weights, str):
        return table.numbers(table.locate([weights]))[:, 0]
    try:
        return np.asarray(weights, float)
    except TypeError, ValueError:
        raise DataError("the weights are one number for each row, or the name of a column") from None


def row_weights(request: Request, table: Table) -> Floats | None:
    if request.weights is None:
        return None
    values = _weights_given(request.weights, table)
    if values.shape != (len(table),):
        raise DataError(f"there are {len(table)} rows, but the weights have shape {values.shape}")
    if (bad := np.flatnonzero(~(np.isfinite(values) & (values >= 0)))).size:
        raise DataError(
            f"the weight of {table.place(int(bad[0]))} is {values[bad[0]]:g}; weights are finite and not negative"
        )
    if not values.any():
        raise DataError("all the weights are zero, so there is nothing to learn")
    # Only the ratios count, and sums of large weights would overflow.
    relative: Floats = values / values.max()
    return relative
