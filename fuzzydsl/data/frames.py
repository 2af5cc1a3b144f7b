"""Tables from the frames and series of any library that narwhals supports, and from Arrow data."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from itertools import compress
from operator import getitem
from typing import Any

import narwhals as nw
import numpy as np
from narwhals.dependencies import get_pandas, is_pandas_dataframe, is_pandas_series
from narwhals.exceptions import DuplicateError
from numpy.typing import NDArray

from fuzzydsl.arrays import Flags
from fuzzydsl.data.cells import NUMERIC_KINDS, format_column
from fuzzydsl.data.column import Column
from fuzzydsl.data.table import Table
from fuzzydsl.errors import DataError

# The column in which Arrow stores a pandas index that has no name.
_UNNAMED_INDEX_PREFIX = "__index_level_"
# Up to this many columns are converted faster one by one than through a Polars query that drops the others.
_NARROW_COLUMN_COUNT = 32


def read_frame(data: Any, series_name: str | None = None) -> Table | None:
    """Returns the table of a frame or a series, or None if `data` is neither. `series_name` renames a series."""
    if is_pandas_dataframe(data):
        return _read_pandas_frame(data)
    match _convert_to_narwhals(data):
        case nw.DataFrame() as frame:
            return _read_narwhals_frame(frame)
        case nw.LazyFrame() as lazy_frame:
            return read_frame(lazy_frame.collect().to_native())
        case nw.Series() as series:
            return _read_series(series, series_name or series.name)
    return None


def _convert_to_narwhals(data: Any) -> Any:
    """Returns a narwhals frame or series, or else `data` itself."""
    if (pandas := get_pandas()) and isinstance(data, pandas.Index | pandas.api.extensions.ExtensionArray):
        data = pandas.Series(data)
    elif hasattr(data, "__arrow_c_array__"):
        # narwhals takes only the chunked forms of a record batch and an array.
        import pyarrow as pa

        data = pa.table(data) if hasattr(data, "schema") else pa.chunked_array(data)
    try:
        return nw.from_native(data, allow_series=True, pass_through=True)
    except DuplicateError as error:
        names = " ".join(str(error).split())
        raise DataError(f"the data has more than one column of the same name: {names}") from error


@cache
def _is_numeric(dtype_class: type[nw.dtypes.DType]) -> bool:
    """Whether it converts to a NumPy number. NumPy has no 128-bit integers."""
    return dtype_class.is_float() or (dtype_class.is_integer() and dtype_class not in (nw.Int128, nw.UInt128))


def _read_series(series: nw.Series[Any], name: object) -> Table:
    is_numeric = _is_numeric(type(series.dtype))
    values = series.to_numpy()[:, None] if is_numeric else None
    names = None if name in (None, "", 0) else [str(name)]
    return _create_table(len(series), values, np.array([is_numeric]), names, partial(getitem, [series.to_native()]))


def _read_narwhals_frame(frame: nw.DataFrame[Any]) -> Table:
    schema = frame.schema
    names = [name for name in schema if not name.startswith(_UNNAMED_INDEX_PREFIX)]
    is_numeric = np.array([_is_numeric(type(schema[name])) for name in names], dtype=bool)
    numeric_names = list(compress(names, is_numeric.tolist()))
    if not numeric_names:
        values = None
    elif len(numeric_names) == len(schema):
        values = frame.to_numpy()
    elif len(numeric_names) > _NARROW_COLUMN_COUNT:
        values = frame.drop(list(schema.keys() - numeric_names)).to_numpy()
    else:
        values = np.array([frame.get_column(name).to_numpy() for name in numeric_names], np.float64).T
    return _create_table(len(frame), values, is_numeric, names, partial(_get_series, frame, names))


def _read_pandas_frame(frame: Any) -> Table:
    """Takes the numeric columns from pandas directly: narwhals' schema costs 20 times as much on a wide frame."""
    is_numeric = np.array([dtype.kind in NUMERIC_KINDS for dtype in frame.dtypes.tolist()], dtype=bool)
    values = (frame if is_numeric.all() else frame.iloc[:, is_numeric]).to_numpy(np.float64, na_value=np.nan)
    labels = frame.columns.tolist()
    names = None if labels == list(range(len(labels))) else list(map(str, labels))
    return _create_table(len(frame), values, is_numeric, names, partial(_get_pandas_series, frame.copy(deep=False)))


def _create_table(
    row_count: int,
    values: NDArray[Any] | None,
    is_numeric: Flags,
    names: list[str] | None,
    get_series: Callable[[int], Any],
) -> Table:
    """`values` holds the columns for which `is_numeric` is true. `get_series` returns a column's native series."""
    if values is not None and is_numeric.all():
        block = values.astype(np.float64, copy=False)
    else:
        block = np.full((row_count, len(is_numeric)), np.nan, order="F")
        block[:, is_numeric] = np.nan if values is None else values
    table = Table(block, ~is_numeric, partial(_format_series, get_series, names))
    return table if names is None else table.renamed(names)


def _get_series(frame: nw.DataFrame[Any], names: list[str], index: int) -> Any:
    return frame.get_column(names[index]).to_native()


def _get_pandas_series(frame: Any, index: int) -> Any:
    return frame.iloc[:, index]


def _holds_strings(pandas_series: Any) -> bool:
    """Whether every cell is a string or missing. Among other objects, hashing would merge True with 1."""
    return bool(get_pandas().api.types.infer_dtype(pandas_series, skipna=True) == "string")


def _format_series(get_series: Callable[[int], Any], names: list[str] | None, index: int) -> Column:
    native, name = get_series(index), names[index] if names else f"x{index + 1}"
    if is_pandas_series(native) and (native.dtype.name in ("str", "string", "category") or _holds_strings(native)):
        # pandas finds the distinct values five times faster than a loop over the cells.
        codes, distinct = native.factorize(use_na_sentinel=False)
        column = format_column(np.asarray(distinct, object), name)
        return replace(column, codes=column.codes[codes], is_categorical=native.dtype.name == "category")
    series = nw.from_native(native, series_only=True)
    dtype = series.dtype
    column = format_column(_convert_to_array(series, dtype), name)
    return replace(column, is_categorical=True) if isinstance(dtype, nw.Categorical | nw.Enum) else column


def _convert_to_array(series: nw.Series[Any], dtype: nw.dtypes.DType) -> NDArray[Any]:
    """Uses Python objects wherever a NumPy dtype would lose a time zone, a null or the digits of an integer."""
    is_naive_time = isinstance(dtype, nw.Duration) or (isinstance(dtype, nw.Datetime) and dtype.time_zone is None)
    is_plain = (_is_numeric(type(dtype)) or dtype.is_boolean()) and not series.null_count()
    if dtype.is_float() or is_naive_time or is_plain:
        return series.to_numpy()
    return np.fromiter(series.to_list(), object, len(series))
