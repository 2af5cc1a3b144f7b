import gzip
import io
import sys

import numpy as np
import pandas as pd
import pytest

from fuzzydsl.data.reading import read_table
from fuzzydsl.errors import DataError

pytestmark = pytest.mark.filterwarnings("ignore:skipped .* in which every cell is blank")

CLEAN = "größe,mass,kind\n1.5,1200,café\n-2.25,,tea\n30,7,café\n"


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "drinks.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, **options)

    return read


def assert_is_clean(table):
    assert table.names == ("größe", "mass", "kind")
    np.testing.assert_array_equal(table.numbers([0, 1]), [[1.5, 1200], [-2.25, np.nan], [30, 7]])
    assert table.labels(2).names == ("café", "tea")
    assert table.labels(2).codes.tolist() == [0, 1, 0]
    assert table.kinds([0, 1, 2]) == ["number", "number", "category"]


SAME_AS_CLEAN = {
    "clean": CLEAN,
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "cp1252")},
    "gzip": gzip.compress(CLEAN.encode()),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": CLEAN.replace("1.5", '"1,5"').replace("-2.25", '"-2,25"'),
    "thousands commas": CLEAN.replace("1200", '"1,200"'),
    "thousands points": CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200"),
    "thousands spaces": CLEAN.replace("1200", "1\u202f200"),
    "typographic minus": CLEAN.replace("-", "−"),
    "runs of spaces": '  größe  mass kind\n 1.5   1200\t"café"\n-2.25 ?\ttea  \n30 7\tcafé\n',
    "padding": CLEAN.replace(",", " , "),
    "padded NA": CLEAN.replace(",,", ", NA ,"),
    "question mark": CLEAN.replace(",,", ",?,"),
    "title": "Drinks, as sold\n\n" + CLEAN,
    "title of many commas": "Drinks, hot, cold, and other\n" + CLEAN,
    "padded title and notes": "Drinks,,\nRows,3,\n,,\n" + CLEAN,
    "delimiter hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": CLEAN.replace("\n", '\n\n,,\n  \n"","",""\n'),
    "a line of no-break spaces": CLEAN + "\u00a0\n",
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "trailing delimiter in the header": CLEAN.replace("kind", "kind,"),
    "trailing delimiter in a row": CLEAN.replace("tea", "tea,"),
}


@pytest.mark.parametrize("form", SAME_AS_CLEAN)
def test_a_file_as_people_save_it_reads_like_the_clean_one(read, form):
    assert_is_clean(read(SAME_AS_CLEAN[form]))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "drinks.csv is empty"),
        ("\n,,\n", "is empty"),
        ("a,b\n,\n", "no rows of data"),
        ("a,b", "no rows of data"),
        ("1,2,x\n3,4,y\n", "--no-header"),
        ("0,1,2\n3,4,5\n", "--no-header"),
        ("?,2,x\n3,4,y\n", "--no-header"),
        ("1,oops,3\n3,4,5\n6,7,8\n", "--no-header"),
        ("Title\n1,2,x\n3,4,y\n", "line 2 .* 3 cells where line 1 has 1"),
        ("red,yes\nblue,no\nred,yes\n", "--no-header"),
        ("a,b\n-,-\n1,2\n", "line 2 of drinks.csv holds only dashes"),
        ("a,b,a\n1,2,3\n", "more than one column named 'a'"),
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n", "line 3 of drinks.csv has 2 cells"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "line 3 of drinks.csv has 3 cells"),
        ("a,b\n1,2,3\n4,5,6\n", "line 2 of drinks.csv has 3 cells"),
        ("a,b,c\n1,2\n4,5\n", "line 2 of drinks.csv has 2 cells"),
        pytest.param("a,b\n" + "1,2\n" * 30_000 + "3,4,5\n", "line 30002 ", id="long row far down"),
        ('a,b\n1,"x\n2,y\n', "quote left open"),
        ("a,b\nx,1\ny,2\nTotal,3\n", "row 3 of drinks.csv holds the totals"),
        ("a,b\n1,2\n3,4\x005\n6,7\n8,9\n", "--encoding"),
        pytest.param(gzip.compress(CLEAN.encode())[:-9], "damaged gzip", id="cut gzip"),
        (b"PK\x03\x04 and nothing else", "as a spreadsheet"),
    ],
)
def test_a_file_that_could_be_misread_is_refused(read, content, message):
    with pytest.raises(DataError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"delimiter": "::"}, "--delimiter"),
        ({"decimal": ";"}, "--decimal"),
        ({"encoding": "klingon"}, "--encoding"),
        ({"encoding": "ascii"}, "not ASCII text"),
        ({"sheet": "one"}, "--sheet"),
    ],
)
def test_a_bad_option_is_named(read, options, message):
    with pytest.raises(DataError, match=message):
        read(CLEAN, **options)


def test_a_missing_file(tmp_path):
    with pytest.raises(DataError, match=r"absent\.csv: No such file"):
        read_table(tmp_path / "absent.csv")


def test_options_settle_what_is_ambiguous(read):
    content = "a\tb\n1,234\t1\n5,678\t2\n"
    with pytest.raises(DataError, match=r"'1,234' in row 1.*--decimal"):
        read(content).kinds([0])
    assert read(content, decimal=",").numbers([0]).tolist() == [[1.234], [5.678]]
    assert read(content, decimal=".").numbers([0]).tolist() == [[1234], [5678]]
    assert read("x\n1,5\n2,5\n", decimal=",").numbers([0]).tolist() == [[1.5], [2.5]]
    assert read("a:b\n1:2\n", delimiter=":").names == ("a", "b")
    assert read("вес\n1\n".encode("cp1251"), encoding="cp1251").names == ("вес",)


def test_mixed_decimal_marks_are_refused(read):
    with pytest.raises(DataError, match="one decimal mark"):
        read("a;b\n1.5;1\n2,5;2\n").numbers([0])


def test_without_a_header(read):
    table = read('18.0   8  3504.\t"ford torino"\n15.5   ?  3693.\t"buick"\n', header=False)
    assert (table.names, table.named) == (("x1", "x2", "x3", "x4"), False)
    np.testing.assert_array_equal(table.numbers([0, 1, 2]), [[18, 8, 3504], [15.5, np.nan, 3693]])
    assert table.cells(3) == ["ford torino", "buick"]
    assert read("1,5;2,5;\n3,5;4;\n", header=False).numbers([0, 1]).tolist() == [[1.5, 2.5], [3.5, 4]]


def test_headers_that_pandas_writes(read):
    table = read(",a,b\n0,5,1\n1,6,2\n2,9,2\n")
    assert table.kinds(table.locate(["unnamed1", "a"])) == ["identifier", "number"]
    assert read("0,1,2,kind\n5,6,7,a\n8,9,1,b\n").names == ("0", "1", "2", "kind")


def test_one_column(read):
    assert read("kind\nIris setosa\nIris virginica\n").cells(0) == ["Iris setosa", "Iris virginica"]


def test_a_row_of_missing_values_is_a_row(read):
    assert len(read("a,b\n1,2\nNA,NA\n,\n3,4\n")) == 3


def test_cells_keep_their_spelling(read):
    table = read('a,b,c,d\n007,True,NA,"x\ny"\n1.50,FALSE,EU,z\n')
    assert [table.cells(column) for column in range(4)] == [
        ["007", "1.50"],
        ["True", "FALSE"],
        ["NA", "EU"],
        ["x\ny", "z"],
    ]


def test_floats_read_back_to_the_same_bits(read):
    values = np.random.default_rng(0).integers(0, 2**62, 2000).view(np.float64)
    table = read("x\n" + "\n".join(map(repr, values.tolist())))
    np.testing.assert_array_equal(table.numbers([0])[:, 0], values)


def test_a_word_far_down_is_found(read):
    with pytest.raises(DataError, match=r"'oops' in row 300001 of drinks\.csv"):
        read("a,b\n" + "1,2\n3,4\n" * 150_000 + "oops,2\n").kinds([0, 1])


def test_a_line_longer_than_the_csv_module_allows_in_a_cell(read):
    names = [f"a_long_name_for_gene_number_{number:06}" for number in range(4000)]
    table = read(",".join(names) + "\n" + ",".join(map(str, range(4000))))
    assert table.names == tuple(names)
    assert table.numbers([3999]).tolist() == [[3999]]


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode())))
    table = read_table("-")
    assert_is_clean(table)
    assert table.place(0) == "row 1 of standard input"


def test_parquet(read):
    pytest.importorskip("pyarrow")
    table = read(pd.read_csv(io.StringIO(CLEAN)).to_parquet())
    assert_is_clean(table)
    assert table.origin == "drinks.csv"


def workbook(**sheets):
    book = pytest.importorskip("openpyxl").Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


def test_spreadsheets(read):
    rows = [
        ["Drinks"],
        [],
        ["größe", "mass", "kind"],
        [1.5, 1200, "café"],
        [-2.25, None, "tea"],
        [30, 7, "café"],
    ]
    assert_is_clean(read(workbook(data=rows)))
    assert_is_clean(read(workbook(data=rows), decimal=","))
    both = workbook(notes=[["code"], ["007"], [None], ["8"]], data=rows)
    assert_is_clean(read(both, sheet="data"))
    assert read(both, sheet="notes").cells(0) == ["007", "8"]
    with pytest.raises(DataError, match="'notes', 'data'; choose one with --sheet"):
        read(both)
    with pytest.raises(DataError, match="did you mean 'data'"):
        read(both, sheet="dta")


def test_names_that_are_numbers_can_be_forced(read):
    content = "400,410.5,420\n0.1,0.2,0.3\n0.4,0.5,0.6\n"
    with pytest.raises(DataError, match="--header if these are names"):
        read(content)
    for text in (content, "Spectra\n" + content):
        table = read(text, header=True)
        assert (table.names, len(table)) == (("400", "410.5", "420"), 2)
