import csv
import gzip
import io

import numpy as np
import pandas as pd
import pytest

from fuzzydsl.data import delimited, pieces, reading, shelf
from fuzzydsl.data.chunks import side_by_side
from fuzzydsl.data.reading import read_chunks, read_table
from fuzzydsl.errors import DataError

pytestmark = pytest.mark.filterwarnings("ignore:skipped .* in which every cell is blank")

ROWS = 600


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(reading, "_BLOCK_BYTES", 251)
    monkeypatch.setattr(shelf, "_MEMORY_BYTES", 3000)
    monkeypatch.setattr(delimited, "_HEAD_BYTES", 300)
    monkeypatch.setattr(delimited, "_PIECE_BYTES", 1500)
    monkeypatch.setattr(delimited, "_PIECE_BYTES_PER_COLUMN", 1)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "long.csv"


def awkward_rows():
    """Accents, words and empty cells come only far down, where the head does not show them."""
    rng = np.random.default_rng(0)
    notes = ["plain", "two\nlines", 'say "a,b"\n"c"', "x"]
    return [
        [f"{row * 0.25}" if row < 400 else "NA", f"{row % 7:03}" if row < 300 else "crème", rng.choice(notes).item()]
        for row in range(ROWS)
    ]


def text_of(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([["size", "code", "note"], *rows])
    return text.getvalue()


FORMS = {
    **{name: lambda rows, name=name: text_of(rows).encode(name) for name in ("utf-8", "utf-8-sig", "utf-16", "cp1252")},
    "gzip": lambda rows: gzip.compress(text_of(rows).encode()),
    "quoted": lambda rows: text_of(rows, quoting=csv.QUOTE_ALL, delimiter=";").encode(),
    "empty rows": lambda rows: text_of(rows).replace("\r\n", "\r,,\r\r").encode() + b"\r" * 4000,
    "parquet": lambda rows: pd.DataFrame(rows, columns=["size", "code", "note"]).replace("NA", None).to_parquet(),
}


@pytest.mark.parametrize("form", FORMS)
def test_chunks_and_the_whole_both_hold_the_rows_that_were_written(path, form):
    rows = awkward_rows()
    path.write_bytes(FORMS[form](rows))
    chunks = list(read_chunks(path, rows=70))
    assert len(chunks) > 4
    for tables in (chunks, [read_table(path)]):
        assert {table.names for table in tables} == {("size", "code", "note")}
        sizes = np.vstack([table.numbers([0]) for table in tables])[:, 0]
        np.testing.assert_array_equal(sizes, [float(row[0].replace("NA", "nan")) for row in rows])
        for column in (1, 2):
            assert [cell for table in tables for cell in table.cells(column)] == [row[column] for row in rows]
        assert tables[-1].place(len(tables[-1]) - 1) == f"row {ROWS} of long.csv"


def test_the_spelling_of_numbers_outlasts_the_file(path):
    codes = [f"{row:04}" for row in range(3 * ROWS)]
    path.write_text("code,other\n" + "".join(f"{code},1\n" for code in codes))
    table = read_table(path)
    path.unlink()
    assert table.cells(0) == codes


def test_a_dash_or_a_point_far_down_is_an_empty_cell(path):
    path.write_text("a,b\n" + "-1.5,.5\n" * ROWS + "-,1\n2,.\n")
    table = read_table(path)
    assert table.kinds([0, 1]) == ["number", "number"]
    np.testing.assert_array_equal(table.numbers([0, 1])[-3:], [[-1.5, 0.5], [np.nan, 1], [2, np.nan]])


def test_a_quote_inside_a_cell_opens_nothing(path):
    path.write_text("part,note\n" + '5" nail,"a\nb"\n' * ROWS)
    chunks = list(read_chunks(path, rows=50))
    assert len(chunks) > 4
    assert [cell for table in chunks for cell in table.cells(0)] == ['5" nail'] * ROWS


@pytest.mark.parametrize("bad", ["1,2,3", "1"])
def test_a_row_of_the_wrong_width_is_named_wherever_it_falls_in_a_chunk(path, bad):
    for line in range(20, 70):
        path.write_text("a,b\n" + "1000.5,2000.5\n" * (line - 2) + f"{bad}\n" + "1000.5,2000.5\n" * 3)
        with pytest.raises(DataError, match=f"line {line} of long.csv has"):
            list(read_chunks(path, rows=20))


def test_totals_are_found_over_all_chunks(path):
    path.write_text("name,size\n" + "x,2\n" * ROWS + f"Total,{2 * ROWS}\n")
    with pytest.raises(DataError, match=f"row {ROWS + 1} of long.csv holds the totals"):
        list(read_chunks(path, rows=50))


def test_an_open_quote_is_refused_before_the_file_is_in_memory(path, monkeypatch):
    monkeypatch.setattr(pieces, "ROW_BYTES", 2000)
    path.write_text("a,b\n" + "1,2\n" * 500 + '3,"4\n' + "5,6\n" * 5000)
    with pytest.raises(DataError, match=r"line 502 .* quote left open"):
        list(read_chunks(path))


def test_a_change_of_encoding_far_down_is_refused(path):
    path.write_bytes(("a,b\n" + "1,café\n" * ROWS).encode() + "2,thé\n3,x\n".encode("cp1252"))
    with pytest.raises(DataError, match="--encoding"):
        read_table(path)


def test_columns_without_names_keep_their_number(path):
    path.write_text("1,2,\n" * ROWS + "1,2,3\n")
    with pytest.raises(DataError, match="blank until far down"):
        list(read_chunks(path, rows=50, header=False))
    path.write_text("1,2,3\n" + "1,2,\n" * ROWS)
    assert {table.width for table in read_chunks(path, rows=50, header=False)} == {3}


def test_a_named_range_index_runs_through_the_chunks(path):
    pd.DataFrame({"a": np.zeros(10)}, index=pd.RangeIndex(5, 15, name="id")).to_parquet(path)
    assert [cell for table in read_chunks(path, rows=3) for cell in table.cells(0)] == list(map(str, range(5, 15)))


def test_views_are_read_side_by_side(tmp_path):
    def stream(name, rows, chunk):
        (tmp_path / name).write_text("n\n" + "".join(f"{row}\n" for row in range(rows)))
        return read_chunks(tmp_path / name, rows=chunk)

    parts = list(side_by_side({"a": stream("a", ROWS, 70), "b": stream("b", ROWS, 190)}))
    assert {tuple(part) for part in parts} == {("a", "b")}
    for view in "ab":
        assert np.vstack([part[view].numbers([0]) for part in parts])[:, 0].tolist() == list(range(ROWS))
    with pytest.raises(DataError, match=f"{ROWS} in b, more in a"):
        list(side_by_side({"a": stream("a", ROWS + 1, 70), "b": stream("b", ROWS, 190)}))
