"""Formats Python and NumPy values as the text of cells."""

from datetime import timedelta
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fuzzydsl.data.column import Column
from fuzzydsl.errors import DataError

NUMERIC_KINDS = "fiu"
# Types are compared by name, so that pandas need not be imported.
_MISSING_TYPES = ("NoneType", "NAType", "NaTType")
_SECOND = np.timedelta64(1, "s")


def format_column(values: NDArray[Any], name: str) -> Column:
    """Returns the distinct values as text, with a code for each row. Errors call the column `name`."""
    if values.dtype.kind == "m":
        values = values / _SECOND
    if values.dtype.kind in NUMERIC_KINDS + "b":
        distinct, codes = np.unique(values, return_inverse=True)
        return Column(codes, [format_cell(value) for value in distinct])
    cells = list(values) if values.dtype.kind == "M" else values.tolist()
    types = set(map(type, cells))
    if any(issubclass(cell_type, list | dict | np.ndarray) for cell_type in types):
        raise DataError(
            f"column '{name}' holds lists, arrays or structs; give each element a column of its own, or drop the column"
        )
    cells = cells if types == {str} else list(map(format_cell, cells))
    code_of = {text: code for code, text in enumerate(dict.fromkeys(cells))}
    codes = np.fromiter(map(code_of.__getitem__, cells), np.intp, len(cells))
    return Column(codes, list(code_of), text=any(issubclass(cell_type, str) for cell_type in types))


def format_cell(value: Any) -> str:
    """A missing value is the empty string, and a duration is its number of seconds."""
    if isinstance(value, timedelta | np.timedelta64):
        value = value.total_seconds() if isinstance(value, timedelta) else value / _SECOND
    if isinstance(value, float | np.floating):
        return "" if value != value else str(value + 0.0).removesuffix(".0")
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    is_not_a_time = isinstance(value, np.datetime64) and np.isnat(value)
    return "" if is_not_a_time or type(value).__name__ in _MISSING_TYPES else str(value)
