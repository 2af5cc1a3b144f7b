import datetime
import io
import zipfile

import numpy as np
import openpyxl
import pytest

from fuzzydsl.data.reading import read_table
from fuzzydsl.errors import DataError


def create_workbook(*rows):
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    return workbook


@pytest.fixture
def read_workbook(tmp_path):
    def read_workbook(workbook, replacements=(), **options):
        """`replacements` edit the XML, to imitate other writers."""
        content = io.BytesIO()
        workbook.save(content)
        with zipfile.ZipFile(content) as source, zipfile.ZipFile(tmp_path / "book.xlsx", "w") as target:
            for name in source.namelist():
                xml = source.read(name).decode().replace("<v></v>", "<v/>").replace("<v />", "<v/>")
                for old, new in replacements:
                    xml = xml.replace(old, new)
                target.writestr(name, xml)
        return read_table(tmp_path / "book.xlsx", **options)

    return read_workbook


@pytest.mark.parametrize("stored", ["<v/>", "", "<v>0</v>"])
def test_a_formula_with_no_stored_value_is_named(read_workbook, stored):
    workbook = create_workbook(["a", "b"], [1, 2], [2, "=A3*2"])
    workbook.create_sheet("empty", 0)
    with pytest.raises(DataError, match=r"cell B3 of sheet 'Sheet' in book\.xlsx has a formula with no stored value"):
        read_workbook(workbook, [("<v/>", stored)])


@pytest.mark.parametrize(
    ("replacements", "expected"),
    [
        ([("<v/>", "<v>4</v>")], 4),
        ([("<v/>", "<v>0</v>"), ('fullCalcOnLoad="1"', "")], 0),
        ([('<c r="B3">', '<c r="B3" t="str">')], np.nan),
    ],
)
def test_a_formula_gives_its_stored_value(read_workbook, replacements, expected):
    table = read_workbook(create_workbook(["a", "b"], [1, 2], [2, "=A3*2"]), replacements)
    np.testing.assert_array_equal(table.numbers([1]), [[2], [expected]])


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_a_hidden_sheet_is_read_only_by_name(read_workbook, state):
    workbook = create_workbook(["a", "b"], [1, 2])
    hidden = workbook.create_sheet("settings")
    hidden.append(["key"])
    hidden.append([5])
    hidden.sheet_state = state
    assert read_workbook(workbook).names == ("a", "b")
    assert read_workbook(workbook, sheet="settings").names == ("key",)


def test_error_values_are_named_unless_they_mark_a_missing_value(read_workbook):
    table = read_workbook(create_workbook(["a", "b", "c"], [1, 2, "x"], ["#N/A", "#DIV/0!", "#REF!"], [3, 4, "y"]))
    np.testing.assert_array_equal(table.numbers([0]), [[1], [np.nan], [3]])
    with pytest.raises(DataError, match="column 'b' should hold numbers, but has '#DIV/0!' in row 2"):
        table.numbers([1])
    with pytest.raises(DataError, match="column 'c' has the spreadsheet error #REF! in row 2"):
        table.labels(2)


@pytest.mark.parametrize(("text", "decimal"), [("1.250", ","), ("1,250", ".")])
def test_an_ambiguous_number_stored_as_text_needs_the_decimal_option(read_workbook, text, decimal):
    workbook = create_workbook(["a", "b"], [text, 1.125], [950, 0.5])
    assert read_workbook(workbook).numbers([1]).tolist() == [[1.125], [0.5]]
    with pytest.raises(DataError, match=r"ambiguous.*--decimal"):
        read_workbook(workbook).numbers([0])
    assert read_workbook(workbook, decimal=decimal).numbers([0, 1]).tolist() == [[1250, 1.125], [950, 0.5]]


def test_a_merged_cell_fills_its_rows(read_workbook):
    workbook = create_workbook(["site", "n"], ["north", 1], [None, 2], [None, 3], ["south", 4])
    workbook.active.merge_cells("A2:A3")
    assert read_workbook(workbook).cells(0) == ["north", "north", "", "south"]


def test_durations_are_seconds_and_dates_are_dates(read_workbook):
    rows = [[datetime.timedelta(hours=30 * day), datetime.date(2024, 1, day)] for day in (1, 2)]
    table = read_workbook(create_workbook(["wait", "day"], *rows))
    assert table.kinds([0, 1]) == ["number", "date"]
    assert table.numbers([0]).tolist() == [[108_000], [216_000]]


def test_numbers_stored_as_text_may_have_a_decimal_comma(read_workbook):
    table = read_workbook(create_workbook(["a", "b"], ["-6,98", 1], ["0,5", 2]))
    assert table.numbers([0, 1]).tolist() == [[-6.98, 1], [0.5, 2]]
