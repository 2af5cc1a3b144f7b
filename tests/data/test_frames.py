import datetime
import decimal
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch

import fuzzydsl
from fuzzydsl.data.objects import is_flat, wrap_row
from fuzzydsl.data.reading import read_chunks
from fuzzydsl.data.table import as_table
from fuzzydsl.errors import DataError

LINEAR_SPEC = "fuzzydsl 1\ninput a\ninput b\noutput y\nrules tsk {\n  always y = 10 * a + 1 * b\n}\n"


@pytest.fixture(params=["pandas", "pandas with Arrow dtypes", "polars", "lazy", "table", "batch", "dict", "parquet"])
def convert_table(request, tmp_path):
    """Converts an Arrow table to each kind of frame."""

    def write_parquet(table):
        pq.write_table(table, tmp_path / "data.parquet")
        return tmp_path / "data.parquet"

    return {
        "pandas": pa.Table.to_pandas,
        "pandas with Arrow dtypes": lambda table: table.to_pandas(types_mapper=pd.ArrowDtype),
        "polars": pl.from_arrow,
        "lazy": lambda table: pl.from_arrow(table).lazy(),
        "table": lambda table: table,
        "batch": lambda table: table.to_batches()[0],
        "dict": lambda table: dict(zip(table.column_names, table.columns, strict=True)),
        "parquet": write_parquet,
    }[request.param]


def test_columns_are_matched_by_name(convert_table):
    frame = convert_table(pa.table({"b": [1, 2, 3], "unused": [[1], [2], []], "a": [7.0, 8.0, 9.0]}))
    np.testing.assert_allclose(fuzzydsl.loads(LINEAR_SPEC).predict(frame), [71, 82, 93])


def test_dtypes_and_nulls_are_preserved(convert_table):
    columns = {
        "count": [1, None, 3],
        "price": [decimal.Decimal("1.5"), None, decimal.Decimal("2.5")],
        "wait": [datetime.timedelta(days=2), None, datetime.timedelta(milliseconds=1500)],
        "flag": [True, None, False],
        "kind": pa.array(["b", None, "a"]).dictionary_encode(),
        "day": [datetime.datetime(2024, 1, day, tzinfo=datetime.UTC) for day in (1, 2, 3)],
        "nothing": [None] * 3,
    }
    table = pickle.loads(pickle.dumps(as_table(convert_table(pa.table(columns)))))
    assert table.names == tuple(columns)
    assert table.kinds(range(7)) == ["number", "number", "number", "category", "category", "date", "empty"]
    np.testing.assert_array_equal(table.numbers(range(4)), [[1, 1.5, 172_800, 1], [np.nan] * 4, [3, 2.5, 1.5, 0]])
    assert table.labels(4).codes.tolist() == [1, -1, 0]


@pytest.mark.parametrize("cells", [[[1.0, 2.0], [3.0, 4.0]], [{"x": 1}, {"x": 2}]])
def test_a_nested_column_is_named_in_the_error(convert_table, cells):
    table = as_table(convert_table(pa.table({"a": [1, 2], "nested": cells})))
    with pytest.raises(DataError, match="column 'nested' holds lists, arrays or structs"):
        table.kinds([0, 1])


def test_a_polars_array_column_is_named_in_the_error():
    with pytest.raises(DataError, match="column 'vector' holds lists"):
        as_table(pl.DataFrame({"vector": np.ones((3, 2))})).numbers([0])


@pytest.mark.parametrize("form", ["pandas", "arrow", "dict", "series", "polars", "parquet", "parquet chunk"])
def test_a_declared_category_of_numbers_is_a_category(form, tmp_path):
    frame = pd.DataFrame({"store": pd.Categorical([10, 35, None, 20] * 30)})
    frame.to_parquet(tmp_path / "data.parquet")
    data = {
        "pandas": frame,
        "arrow": pa.table(frame),
        "dict": {"store": frame["store"].array},
        "series": frame["store"],
        "polars": pl.Series("store", ["10", "35", None, "20"] * 30, pl.Enum(["10", "20", "35"])).to_frame(),
        "parquet": tmp_path / "data.parquet",
        "parquet chunk": next(read_chunks(tmp_path / "data.parquet", rows=8)),
    }[form]
    table = as_table(data).take(np.arange(8))
    assert (table.names, table.kinds([0])) == (("store",), ["category"])
    assert table.labels(0).names == ("10", "20", "35")
    assert table.labels(0).codes.tolist() == [0, 2, -1, 1] * 2


def test_training_keeps_a_declared_category():
    frame = pd.DataFrame({"store": pd.Categorical([10, 20, 35] * 30)})
    model = fuzzydsl.train("compact", frame, [5.5, 40.5, 12.5] * 30, task="number")
    assert model.model.inputs[0].categories == ("10", "20", "35")
    np.testing.assert_allclose(model.predict({"store": [35, 20, 10]}), [12.5, 40.5, 5.5], atol=1.5)


@pytest.mark.parametrize("create", [pd.Series, pd.Index, pl.Series, pa.array, lambda cells: pa.chunked_array([cells])])
def test_a_series_is_one_column(create):
    assert as_table(create([1.5, 2])).numbers([0]).tolist() == [[1.5], [2]]
    assert as_table(create(["b", None, "a"])).labels(0).codes.tolist() == [1, -1, 0]
    assert as_table(create([2**60, 2**60 + 1])).labels(0).names == (str(2**60), str(2**60 + 1))


def test_an_unnamed_pandas_index_in_an_arrow_table_is_not_a_column():
    table = as_table(pa.table(pd.DataFrame({"a": [1.0, 2.0, 4.0]}, index=[5, 3, 8])))
    assert (table.names, table.numbers([0]).tolist()) == (("a",), [[1], [2], [4]])


def test_duplicate_arrow_names_are_refused():
    with pytest.raises(DataError, match=r"more than one column.*'a'"):
        as_table(pa.table([[1], [2]], names=["a", "a"]))


@pytest.mark.parametrize("duration", [datetime.timedelta(minutes=2), pd.Timedelta(minutes=2), np.timedelta64(2, "m")])
def test_a_single_duration_is_a_number_of_seconds(duration):
    assert as_table({"wait": duration}).numbers([0]).tolist() == [[120]]


def test_masked_values_in_a_dict_are_empty():
    np.testing.assert_array_equal(as_table({"a": np.ma.masked_equal([1, -9], -9)}).numbers([0]), [[1], [np.nan]])


@pytest.mark.parametrize(
    "row", [[7, 1], np.array([7, 1]), torch.tensor([7.0, 1.0], requires_grad=True), pl.Series([7, 1])]
)
def test_flat_data_can_be_one_row(row):
    assert is_flat(row)
    assert not is_flat([row])
    assert wrap_row(row).numbers([0, 1]).tolist() == [[7, 1]]


def test_a_wide_frame_with_a_text_column_keeps_its_column_order(convert_table):
    table = as_table(convert_table(pa.table({f"c{index}": ["a" if index == 20 else index] for index in range(50)})))
    numeric_indices = [index for index in range(50) if index != 20]
    assert (table.numbers(numeric_indices).tolist(), table.cells(20)) == ([numeric_indices], ["a"])


def test_128_bit_integers_are_numbers():
    frame = pl.DataFrame({"count": pl.Series([1, None, 2**70], dtype=pl.Int128), "size": [0.5, 1.5, 2.5]})
    np.testing.assert_array_equal(as_table(frame).numbers([0, 1]), [[1, 0.5], [np.nan, 1.5], [2.0**70, 2.5]])
