"""Tables from Python objects: arrays, frames, lists and dicts."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fuzzydsl.data.cells import NUMERIC_KINDS, format_column
from fuzzydsl.data.column import Column
from fuzzydsl.data.table import Table
from fuzzydsl.errors import DataError

type _ColumnSource = NDArray[Any] | Table
"""The values of one column, or a series as a table of one column."""


def wrap(data: Any) -> Table:
    if isinstance(data, np.ndarray):
        return _from_array(data)
    if isinstance(data, Mapping):
        return _from_mapping(data)
    if isinstance(data, list | tuple | Iterator):
        return _from_rows(list(data))
    if (table := _read_frame(data)) is not None:
        return table
    if hasattr(type(data), "toarray"):
        raise DataError("sparse data is not supported; convert it with .toarray()")
    return _from_array(_convert_to_array(data))


def is_flat(data: Any) -> bool:
    """Whether `data` is a list, an array, a tensor or a series of single values."""
    if isinstance(data, list | tuple):
        return bool(data) and not (_is_sequence(data[0]) or isinstance(data[0], Mapping))
    return len(getattr(data, "shape", ())) == 1 and not getattr(getattr(data, "dtype", None), "names", None)


def wrap_row(data: Any) -> Table:
    """Returns the table whose only row is `data`, for which `is_flat` is true."""
    return _from_rows([data]) if isinstance(data, list | tuple) else _from_array(_convert_to_array(data)[None])


def _is_tensor(data: Any) -> bool:
    return hasattr(type(data), "detach")


def _read_frame(data: Any, series_name: str | None = None) -> Table | None:
    if isinstance(data, list | tuple | np.ndarray) or _is_tensor(data):
        return None
    # This imports narwhals, which arrays, lists and tensors do not need.
    from fuzzydsl.data.frames import read_frame

    return read_frame(data, series_name)


def _convert_to_array(data: Any) -> NDArray[Any]:
    try:
        array: NDArray[Any] = np.asanyarray(data.detach() if _is_tensor(data) else data)
    except (TypeError, ValueError, RuntimeError) as error:
        raise DataError(f"cannot read this {type(data).__name__} as a table: {error}") from error
    if array.ndim == 0:
        raise DataError(f"expected a path, an array, a frame, a list or a dict, not {type(data).__name__}")
    return array


def _from_array(array: NDArray[Any]) -> Table:
    if array.dtype.names:
        return _from_mapping({name: array[name] for name in array.dtype.names})
    if array.ndim not in (1, 2):
        raise DataError(f"the data must have rows and columns, but its shape is {array.shape}")
    if type(array) is not np.ndarray:
        array = _unmask(array)
    if array.ndim == 1:
        array = array[:, None]
    if array.dtype.kind in NUMERIC_KINDS + "b":
        return Table(array, np.zeros(array.shape[1], dtype=bool), partial(_format_column_at, array.T, None))
    return _from_columns(list(array.T), None)


def _unmask(array: NDArray[Any]) -> NDArray[Any]:
    """Returns a plain array, with None for each masked value."""
    if not np.ma.is_masked(array):
        return np.asarray(array)
    return np.where(np.ma.getmask(array), np.array(None), array)


def _from_rows(rows: list[Any]) -> Table:
    if rows and all(isinstance(row, Mapping) for row in rows):
        names = dict.fromkeys(name for row in rows for name in row)
        return _from_mapping({name: [row.get(name) for row in rows] for name in names})
    if rows and len(getattr(rows[0], "shape", ())) == 2:
        raise DataError("this takes one table, not a list or a stream of tables; join them, or pass one at a time")
    if not rows or not _is_sequence(rows[0]):
        return _from_columns([_as_column(rows)], None)
    for number, row in enumerate(rows, 1):
        if not _is_sequence(row) or len(row) != len(rows[0]):
            raise DataError(f"row {number} of the data does not have {len(rows[0])} values, as row 1 has")
    cells = np.array([row.tolist() if hasattr(row, "tolist") else row for row in rows], dtype=object)
    if cells.ndim == 2 and set(map(type, cells.flat)) <= {float, np.float64}:
        cells = cells.astype(np.float64)
    return _from_array(cells)


def _from_mapping(data: Mapping[Any, Any]) -> Table:
    # A single value stands for every row, as it does in pandas.
    lengths = {len(values): name for name, values in data.items() if _is_sequence(values)}
    if len(lengths) > 1:
        found = ", ".join(f"'{name}' has {length}" for length, name in lengths.items())
        raise DataError(f"the columns of the data differ in their numbers of rows: {found}")
    rows = next(iter(lengths), 1)
    columns = [_as_column(values if _is_sequence(values) else [values] * rows, name) for name, values in data.items()]
    return _from_columns(columns, list(data))


def _from_columns(columns: Sequence[_ColumnSource], names: Sequence[object] | None) -> Table:
    block = np.full((len(columns[0]) if columns else 0, len(columns)), np.nan, order="F")
    is_spelled = np.array([not _holds_numbers(values) for values in columns], dtype=bool)
    for index in np.flatnonzero(~is_spelled).tolist():
        values = columns[index]
        block[:, index] = values.numbers([0])[:, 0] if isinstance(values, Table) else values
    table = Table(block, is_spelled, partial(_format_column_at, columns, names))
    return table if names is None else table.renamed(list(map(str, names)))


def _is_sequence(value: Any) -> bool:
    sized = hasattr(value, "__len__") and getattr(value, "ndim", 1) > 0
    return sized and not isinstance(value, str | bytes | Mapping)


def _as_column(values: Any, name: object = "x1") -> _ColumnSource:
    if not hasattr(values, "__array__"):
        # A list stays a list of objects, since NumPy would turn [1, "a"] into text and [True, 2] into ints.
        return np.fromiter(values, object, len(values))
    if (table := _read_frame(values, str(name))) is not None and table.width == 1:
        return table
    column = _unmask(_convert_to_array(values))
    if column.ndim != 1:
        raise DataError(f"a column must hold one value for each row, but one has the shape {column.shape}")
    return column


def _holds_numbers(values: _ColumnSource) -> bool:
    if isinstance(values, Table):
        return values.has_numeric_dtype(0)
    if values.dtype.kind == "c":
        raise DataError("complex numbers are not supported")
    if values.dtype != object:
        return values.dtype.kind in NUMERIC_KINDS
    return set(map(type, values)) <= {float, int, type(None), np.float64, np.float32, np.int64}


def _format_column_at(columns: Any, names: Sequence[object] | None, index: int) -> Column:
    values = columns[index]
    if isinstance(values, Table):
        return values.get_column(0)
    return format_column(values, str(names[index]) if names else f"x{index + 1}")
