import datetime
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from fuzzydsl.data.reading import read_table
from fuzzydsl.data.table import as_table
from fuzzydsl.errors import DataError

COLUMNS = {"size": [1.5, None, 3.0], "kind": ["b", "a", None]}


@pytest.fixture
def column_file(tmp_path):
    def column_file(cells, name="value"):
        path = tmp_path / "one.csv"
        path.write_text(f"{name},n\n" + "".join(f'"{cell}",1\n' for cell in cells), encoding="utf-8")
        return as_table(path)

    return column_file


@pytest.mark.parametrize(
    ("make", "named"),
    [
        (lambda: COLUMNS, True),
        (lambda: [{"size": 1.5, "kind": "b"}, {"kind": "a"}, {"size": 3}], True),
        (lambda: pd.DataFrame(COLUMNS), True),
        (lambda: pd.DataFrame(COLUMNS).convert_dtypes(), True),
        (lambda: pd.DataFrame(COLUMNS).astype({"kind": "category"}), True),
        (lambda: pytest.importorskip("polars").DataFrame(COLUMNS), True),
        (lambda: [[1.5, "b"], [None, "a"], [3, None]], False),
        (lambda: pd.DataFrame([[1.5, "b"], [None, "a"], [3, None]]), False),
        (lambda: np.array([[1.5, "b"], [np.nan, "a"], [3, np.nan]], dtype=object), False),
        (lambda: np.array([["1.5", "b"], ["", "a "], ["3", "?"]]), False),
    ],
)
def test_python_objects_read_alike(make, named):
    table = pickle.loads(pickle.dumps(as_table(make())))
    assert (table.named, table.names) == (named, ("size", "kind") if named else ("x1", "x2"))
    np.testing.assert_array_equal(table.numbers([0]), [[1.5], [np.nan], [3]])
    codes, names, text = table.labels(1)
    assert (codes.tolist(), names, text) == ([1, 0, -1], ("a", "b"), True)
    assert table.kinds([0, 1]) == ["number", "category"]


def test_one_row_and_one_column():
    assert as_table({"a": 1, "b": np.float32(2)}).numbers([0, 1]).tolist() == [[1, 2]]
    assert as_table([1, 2]).numbers([0]).tolist() == [[1], [2]]
    assert as_table(pd.Series([1, 2], name="y")).names == ("y",)
    assert not as_table(pd.Series([1, 2])).named


def test_masked_cells_are_empty():
    table = as_table(np.ma.masked_equal([[1.0, -999.0]], -999.0))
    np.testing.assert_array_equal(table.numbers([0, 1]), [[1, np.nan]])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (None, "not NoneType"),
        (np.zeros((2, 2, 2)), "shape"),
        (np.array([1j]), "complex"),
        ([[1, 2], [3]], "row 2"),
        ({"a": [1], "b": [1, 2]}, "'a' has 1, 'b' has 2"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "more than one column named 'a'"),
    ],
)
def test_what_is_not_a_table(data, message):
    with pytest.raises(DataError, match=message):
        as_table(data)


def test_an_array_is_not_copied():
    array = np.array([[1.0, np.inf], [3.0, 4.0]])
    assert as_table(array).numbers([0, 1]) is array
    assert as_table(array).numbers([1, 0]).tolist() == [[np.inf, 1], [4, 3]]


def test_an_array_needs_no_pandas():
    program = (
        "import sys, numpy, fuzzydsl.data.reading, fuzzydsl.data.writing\n"
        "table = fuzzydsl.data.table.as_table(numpy.array([['1', 'a'], ['2', 'b']]))\n"
        "table.kinds([0, 1]), table.labels(1), table.numbers([0])\n"
        "assert 'pandas' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_finding_columns():
    table = as_table({"Größe ": 1, "ab": 2, "AB": 3, "alcohol": 4})
    assert table.locate(["AB", "ab", "GRO\u0308ßE"]).tolist() == [2, 1, 0]
    assert table.find("other") is None
    with pytest.raises(DataError, match="any of the columns 'ab', 'AB'"):
        table.find("Ab")
    with pytest.raises(DataError, match="no columns 'alcohl', 'z'; did you mean 'alcohol'"):
        table.locate(["alcohl", "ab", "z"])
    with pytest.raises(DataError, match=r"no column 'z'; it has .*ab, AB, alcohol"):
        table.locate(["ab", "z"])
    with pytest.raises(DataError, match="only one column for 'alcohol', 'Alcohol'"):
        table.locate(["alcohol", "Alcohol"])


@pytest.mark.parametrize(
    ("values", "names", "text"),
    [
        ([10.0, 2.0, 1.5], ("1.5", "2", "10"), False),
        (["10", "2", "007"], ("2", "007", "10"), True),
        ([True, False], ("False", "True"), False),
        (np.array([True, False]), ("False", "True"), False),
        (np.array([0.1, 1], dtype=np.float32), ("0.1", "1"), False),
        (np.array([2**60, 2**60 + 1]), (str(2**60), str(2**60 + 1)), False),
        (["Yes", "yes", "NA"], ("NA", "Yes", "yes"), True),
    ],
)
def test_labels_from_python(values, names, text):
    assert as_table(values).labels(0)[1:] == (names, text)


@pytest.mark.parametrize(
    ("cells", "names"),
    [
        (["007", "10", "8", "NA", "-"], ("007", "8", "10")),
        (["True", "False", "TRUE", "True"], ("False", "True")),
        (["1", "1.0", "1", "0"], ("0", "1")),
        (["No", "no", " no ", "Yes"], ("Yes", "no")),
        (["café", "cafe\u0301", "café"], ("café",)),
        (["a", "A"] * 5, ("A", "a")),
        (["M"] * 9 + ["m", "F"], ("F", "M")),
        (["AA"] * 99 + ["Aa"], ("AA", "Aa")),
        (["1.1"] * 99 + ["1.10"], ("1.1", "1.10")),
        (["AABB", "AaBb", "aabb"], ("AABB", "AaBb", "aabb")),
        (["7", "007", "1.1", "1.10"], ("1.1", "1.10", "007", "7")),
        (["None", "low", "-", "?", "NA", ""], ("-", "None", "low")),
    ],
)
def test_labels_from_a_file(column_file, cells, names):
    table = column_file(cells)
    labels = table.labels(0)
    assert labels[1:] == (names, False)
    assert table.match(0, names).tolist() == labels.codes.tolist()


def test_matching_known_labels(column_file):
    table = column_file(["NA", " YES", "1.0", "", "?", "other", "aa", "Aa", "None"])
    assert table.match(0, ["yes", "1", "NA", "aa", "AA"]).tolist() == [2, 0, 1, -1, -1, -2, 3, -2, -1]


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("x", range(100), "number"),
        ("year", range(1990, 2020), "number"),
        ("acid", range(30), "number"),
        ("Patient ID", range(30), "identifier"),
        ("site_id", [1, 2, 3] * 10, "number"),
        ("x", [f"P{number}" for number in range(30)], "identifier"),
        ("x", [f"note number {number}" for number in range(30)], "text"),
        ("x", ["2024-01-31", "31/01/2024", "31 Jan 2024", "2024-01-31T10:00:00Z"], "date"),
        ("x", ["2", "3", "4", "more"] * 5, "category"),
        ("x", ["10mg", "20mg"] * 5, "category"),
        ("x", ["18-25", "26-35", "36+"], "category"),
        ("x", ["1st", "2nd", "3rd"], "category"),
        ("x", ["True", "False"], "category"),
        ("x", ["a", "a", ""], "constant"),
        ("x", [3, 3.0, ""], "constant"),
        ("x", ["NA", "", "? "], "empty"),
    ],
)
def test_kinds(column_file, name, cells, kind):
    assert column_file(cells, name).kinds([0]) == [kind]


def test_dates_from_python():
    days = [datetime.date(2024, 1, 1), None, datetime.date(2024, 1, 2)]
    frame = pd.DataFrame({"a": days, "b": pd.to_datetime(days), "c": pd.to_datetime(days, utc=True)})
    assert as_table(frame).kinds([0, 1, 2]) == ["date"] * 3


def test_a_leading_code_is_an_identifier_only_in_a_file(tmp_path):
    array = np.column_stack([1_000_000 + 37 * np.arange(30), np.arange(30) % 9])
    np.savetxt(tmp_path / "coded.data", array, fmt="%d")
    assert read_table(tmp_path / "coded.data", header=False).kinds([0, 1]) == ["identifier", "number"]
    assert as_table(array).kinds([0, 1]) == ["number", "number"]


@pytest.mark.parametrize(
    "cells",
    [
        ["1", "oops", "3"],
        ["1", "l", *["0", "1"] * 20],
        ["1", "TRUE", "3"],
        ["1", "10²", "3"],
        ["1", "1_0", "3"],
        ["1", "12 kg", "14 kg", "15 kg"],
        ["1", "$12", "$14", "$15"],
    ],
)
def test_stray_words_among_numbers_are_named(column_file, cells):
    table = column_file(cells)
    for read in (table.kinds, table.numbers):
        with pytest.raises(DataError) as fault:
            read([0])
        assert f"column 'value' should hold numbers, but has '{cells[1]}' in row 2 of one.csv" in str(fault.value)


def test_truth_values_serve_as_numbers(column_file):
    assert column_file(["True", "false"]).numbers([0]).tolist() == [[1], [0]]


def test_taken_rows_keep_their_places(column_file):
    table = column_file(["1", "2", "oops", "4"]).take(np.array([3, 2, 0]))
    assert table.take(np.array([0, 2])).labels(0).names == ("1", "4")
    assert table.take(np.array([0, 2])).numbers([0]).tolist() == [[4], [1]]
    assert table.take(np.array([], dtype=np.intp)).kinds([0, 1]) == ["empty", "empty"]
    with pytest.raises(DataError, match=r"row 3 of one\.csv"):
        table.take(np.array([1])).numbers([0])


def test_selecting_renaming_and_joining():
    inputs = as_table(np.array([[1.0, 2.0], [3.0, 4.0]]))
    target = as_table(["a", "b"]).renamed(["y"])
    both = inputs.joined(target).select([2, 1])
    assert (both.names, both.cells(0), both.numbers([1]).tolist()) == (("y", "x2"), ["a", "b"], [[2], [4]])
    assert inputs.joined(inputs).names == ("x1", "x2", "x3", "x4")
    with pytest.raises(DataError, match="more than one column named 'y'"):
        target.joined(target)
    with pytest.raises(DataError, match="rows differ"):
        inputs.joined(as_table([1]))


def test_a_stream_of_frames_is_not_taken_for_rows():
    with pytest.raises(DataError, match="one table, not a list or a stream"):
        as_table(iter([pd.DataFrame({"a": [1, 2]})] * 2))
