"""A table as the arrays that a model takes: its inputs in order, with categories and classes as indices."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from fuzzydsl.arrays import Flags, Floats, Ints
from fuzzydsl.data.column import EMPTY, UNKNOWN
from fuzzydsl.data.table import Table
from fuzzydsl.errors import DataError, listing, suggestion
from fuzzydsl.model.model import Model
from fuzzydsl.model.record import positional_names
from fuzzydsl.model.variables import Input, Output, column_of

# Squares of values up to this stay finite at any sensible scale.
LARGEST_VALUE = 1e100


def _encode_labels(table: Table, column: int, variable: Input | Output) -> Floats:
    known, is_input = variable.categories or (), isinstance(variable, Input)
    unseen = variable.unseen if isinstance(variable, Input) else None
    codes = table.match(column, known, unseen)
    if unseen is not None:
        codes[codes == UNKNOWN] = unseen
    elif (unknown := np.flatnonzero(codes == UNKNOWN)).size:
        text = table.cells(column)[unknown[0]].strip()
        noun = "category" if is_input else "class"
        more = f" (and in {len(unknown) - 1} more rows)" * (len(unknown) > 1)
        cell = f"column '{table.names[column]}', {table.place(int(unknown[0]))}{more}"
        hint = suggestion(text, known)
        if is_input:
            hint += " Or" if hint.endswith("?") else ", or"
            hint += " give the input (unseen = CATEGORY), which reads every unlisted label as that category"
        raise DataError(f"'{variable.name}' has no {noun} {text[:40]!r}, found in {cell}; {hint}")
    return np.where(codes == EMPTY, np.nan, codes)


def encode(table: Table, columns: Ints, variables: Sequence[Input | Output], categorical: Ints | None = None) -> Floats:
    """Rows × variables, with NaN for empty cells. It may be the caller's own array."""
    if categorical is None:
        categorical = np.flatnonzero([bool(variable.categories) for variable in variables])
    if not len(categorical):
        return table.numbers(columns)
    values = np.empty((len(table), len(columns)))
    numeric = np.delete(np.arange(len(columns)), categorical)
    values[:, numeric] = table.numbers(columns[numeric])
    for place in categorical.tolist():
        values[:, place] = _encode_labels(table, int(columns[place]), variables[place])
    return values


def refuse_extremes(values: Floats, table: Table, columns: Ints) -> None:
    with np.errstate(invalid="ignore"):
        is_tame = (
            not values.size or not max(np.fmax.reduce(values, None), -np.fmin.reduce(values, None)) > LARGEST_VALUE
        )
    if not is_tame:
        row, place = np.argwhere(np.abs(values) > LARGEST_VALUE)[0].tolist()
        cell = f"column '{table.names[columns[place]]}' holds {values[row, place]:g} in {table.place(row)}"
        raise DataError(f"{cell}; numbers must be finite and at most {LARGEST_VALUE:g} in size, or the cell empty")


def outside_ranges(inputs: Sequence[Input], rows: Floats) -> Flags:
    """Rows × inputs: whether a value lies outside its input's range. None does on a periodic input."""
    ranges = np.array([(not variable.periodic and variable.range) or (-np.inf, np.inf) for variable in inputs])
    lows, highs = ranges.reshape(-1, 2).T
    is_outside: Flags = (rows < lows) | (rows > highs)
    return is_outside


class Encoder:
    """Finds a model's variables in tables: by name, or by position where the columns have no names."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._columns = [column_of(variable) for variable in model.inputs]
        self._categorical = np.flatnonzero([bool(variable.categories) for variable in model.inputs])
        self._by_width: dict[int, Ints] = {}

    @cached_property
    def _layouts(self) -> list[list[str]]:
        """The names that columns with none may stand for, the likeliest first."""
        outputs = [column_of(variable) for variable in self._model.outputs]
        recorded = positional_names(self._model) or []
        inputs_only = [name for name in recorded if name not in outputs]
        layouts = [recorded, inputs_only, self._columns, inputs_only + outputs, self._columns + outputs]
        return [names for names in layouts if set(self._columns) <= set(names)]

    def named(self, table: Table) -> Table:
        if table.named:
            return table
        for names in self._layouts:
            if len(names) == table.width:
                return table.renamed(names)
        wanted = self._layouts[0]
        raise DataError(
            f"the model takes {len(wanted)} columns ({listing(wanted)}), but {table.origin} has {table.width}"
        )

    def input_columns(self, table: Table) -> Ints:
        if table.named:
            return table.locate(self._columns)
        if table.width not in self._by_width:
            self._by_width[table.width] = self.named(table).locate(self._columns)
        return self._by_width[table.width]

    def inputs(self, table: Table) -> Floats:
        return encode(table, self.input_columns(table), self._model.inputs, self._categorical)

    def check(self, rows: Floats, table: Table) -> bool:
        """Refuses what the model cannot take, and says whether any cell is empty."""
        table = self.named(table)
        columns = self.input_columns(table)
        refuse_extremes(rows, table, columns)
        is_empty = np.isnan(rows)
        for place in np.flatnonzero(is_empty.any(0)).tolist():
            if not self._model.accepts_empty[place]:
                variable, row = self._model.inputs[place], int(is_empty[:, place].argmax())
                cell = f"column '{table.names[columns[place]]}' is empty in {table.place(row)}"
                raise DataError(
                    f"{cell}; fill the cell, or give the input '{variable.name}' (missing = VALUE) or (missing = skip)"
                )
        return bool(is_empty.any())

    def has_targets(self, table: Table) -> bool:
        named = self.named(table)
        return all(named.find(column_of(output)) is not None for output in self._model.outputs)

    def targets(self, table: Table, answers: Table | None = None) -> Floats:
        """The true outputs: from `answers` if they are apart, else from the table's own columns."""
        outputs = self._model.outputs
        source = self.named(table) if answers is None else answers
        if answers is None:
            columns = source.locate([column_of(output) for output in outputs])
        else:
            columns = answer_columns(outputs, table, answers)
        values = encode(source, columns, outputs)
        refuse_extremes(values, source, columns)
        return values


def answer_columns(outputs: Sequence[Output], table: Table, answers: Table) -> Ints:
    """Where each output is among answers that were given apart from the inputs."""
    if len(answers) != len(table):
        raise DataError(f"there are {len(table)} rows of inputs, but {len(answers)} of targets")
    if answers.named and (answers.width > 1 or len(outputs) > 1):
        return answers.locate([column_of(output) for output in outputs])
    if answers.width != len(outputs):
        names = listing(output.name for output in outputs)
        raise DataError(f"the model has {len(outputs)} outputs ({names}), but the targets have {answers.width} columns")
    return np.arange(answers.width)
