"""Cells of text files that have more than one reading."""

import numpy as np
import pytest
from click.testing import CliRunner

import fuzzydsl
from fuzzydsl.cli import main
from fuzzydsl.data import delimited
from fuzzydsl.data.reading import read_chunks, read_table
from fuzzydsl.data.writing import csv_text
from fuzzydsl.errors import DataError


@pytest.fixture
def write_file(tmp_path):
    def write_file(text, name="data.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return str(tmp_path / name)

    return write_file


def format_column(cells, delimiter=","):
    return f"value{delimiter}n\n" + "".join(f"{cell}{delimiter}{row % 2}\n" for row, cell in enumerate(cells))


@pytest.mark.parametrize("delimiter", [";", "\t", "|", " ", ","])
@pytest.mark.parametrize(("mark", "other_mark"), [".,", ",."])
def test_a_mark_before_three_digits_needs_the_decimal_option(write_file, delimiter, mark, other_mark):
    path = write_file(format_column([f'"1{mark}250"', "950", f'"12{mark}500"'], delimiter))
    with pytest.raises(DataError, match=r"row 1 .* ambiguous \(1.25 or 1250\).*--decimal"):
        read_table(path).kinds([0])
    assert read_table(path).numbers([1]).tolist() == [[0], [1], [0]]
    assert read_table(path, decimal=mark).numbers([0]).tolist() == [[1.25], [950], [12.5]]
    assert read_table(path, decimal=other_mark).numbers([0]).tolist() == [[1250], [950], [12500]]


@pytest.mark.parametrize(
    ("delimiter", "cells", "expected"),
    [
        (";", ["1.250", "0.125"], [1.25, 0.125]),
        (";", ["1.250", "2,5"], [1250, 2.5]),
        ("\t", ["1,250", "2,5"], [1.25, 2.5]),
        ("\t", ["1,250", "2.5"], [1250, 2.5]),
        (",", ["1.250", "12.500"], [1.25, 12.5]),
        (",", ["1.125", "950"], [1.125, 950]),
    ],
)
def test_other_numbers_show_the_decimal_mark(write_file, delimiter, cells, expected):
    assert read_table(write_file(format_column(cells, delimiter))).numbers([0])[:, 0].tolist() == expected


def test_an_ambiguous_number_after_the_head_is_refused(write_file):
    with pytest.raises(DataError, match=r"'1\.250' in row 30001"):
        read_table(write_file(format_column(["950"] * 30_000 + ["1.250"], ";"))).numbers([0])


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["NA", "EU", "APAC", ""], ("APAC", "EU", "NA")),
        (['"NA"', '"EU"'], ("EU", "NA")),
        (["de", "na", "fr"], ("de", "fr", "na")),
        (["NA", '"EU"', '"APAC"'], ("APAC", "EU")),
        (["NA", "yes", "no"], ("no", "yes")),
        (["NA", "TRUE", "FALSE"], ("FALSE", "TRUE")),
        (["NA", "M", "F"], ("F", "M")),
        (["NA", "MALE", "FEMALE"], ("FEMALE", "MALE")),
        (["NA", "LOW", "HIGH"], ("HIGH", "LOW")),
        (["NA", "USA", "Germany", "Japan"], ("Germany", "Japan", "USA")),
        (["NA", "ZA", "DE"], ("DE", "NA", "ZA")),
        (["NA", "Europe", "Asia"], ("Asia", "Europe", "NA")),
        (["NA", "Europe", "North America"], ("Europe", "North America")),
    ],
)
def test_na_is_a_label_among_codes(write_file, cells, expected):
    assert read_table(write_file(format_column(cells))).labels(0).names == expected


def test_the_region_na_is_learned_as_an_input_and_as_a_class(write_file):
    path = write_file("region,sales\n" + "NA,100.5\nEU,10.5\nAPAC,50.5\n" * 30)
    np.testing.assert_allclose(fuzzydsl.train("compact", path).predict(path)[:3], [100.5, 10.5, 50.5], atol=2)
    assert fuzzydsl.train("compact", path, target="region").predict(path)[:3].tolist() == ["NA", "EU", "APAC"]


@pytest.mark.parametrize(
    "formats",
    ["${}", "EUR {}", "CHF{}", "R$ {}", "US${}.50", "₹{}", "kr. {}", "R {}", "EUR\u00a01 {}", "EUR {}|USD {}|{} GBP"],
)
def test_amounts_of_money_are_an_error(write_file, formats):
    templates = formats.split("|")
    cells = [templates[number % len(templates)].format(number) for number in range(100, 160)]
    with pytest.raises(DataError, match="column 'value' should hold numbers"):
        read_table(write_file(format_column(cells))).kinds([0])


@pytest.mark.parametrize(("prefix", "expected"), [("SKU", "identifier"), ("R", "identifier"), ("INV ", "text")])
def test_codes_are_not_amounts_of_money(write_file, prefix, expected):
    assert read_table(write_file(format_column(f"{prefix}{n}" for n in range(100, 160)))).kinds([0]) == [expected]


def test_escaped_formulas_are_read_back(write_file):
    labels = ["+ve", "-ve", "=x", "@home", "'twas", "'-'"]
    table = read_table(write_file(csv_text([("-log p", labels), ("n", range(6))])))
    assert table.names == ("-log p", "n")
    assert table.labels(0).names == tuple(sorted(labels))
    assert table.match(0, labels).tolist() == list(range(6))
    # A model may have been trained on the escaped spellings.
    assert table.match(0, ["'+ve", "'-ve"])[:2].tolist() == [0, 1]


def test_evaluate_accepts_the_output_of_predict(write_file, tmp_path):
    data = write_file("rh,result\n" + "+ve,-ve\n-ve,+ve\n" * 10)
    model_path, output_path = str(tmp_path / "model.fz"), str(tmp_path / "out.csv")
    fuzzydsl.train("compact", data).save(model_path)
    assert CliRunner().invoke(main, ["predict", model_path, data, "--keep", "rh", "-o", output_path]).exit_code == 0
    assert (tmp_path / "out.csv").read_text().startswith("rh,result\n'+ve,'-ve\n")
    assert fuzzydsl.load(model_path).evaluate(output_path)["accuracy"] == 1


@pytest.mark.parametrize(
    ("text", "row_count", "message"),
    [
        ("a,b\n1,1\n,\n3,3\n", 2, "skipped 1 row of data.csv in which every cell is blank, at line 3"),
        ('a,b\n1,1\n\n "",""\n3,3\n,', 2, "skipped 2 rows of data.csv in which every cell is blank, first at line 4"),
        ("a\tb\n1\t1\n\t\n3\t3\n", 2, "skipped 1 row"),
        ("a\n1\n\n \n3\n\n\n", 2, "skipped 2 rows of data.csv in which every cell is blank, first at line 3"),
        ("a,b\n" + "1,1\n,\n" * 300, 300, "skipped 300 rows"),
        ("a\n" + "1\n\n\n" * 300, 300, "skipped 598 rows"),
        ("a\n1\n3\n\n", 2, None),
        ("a,b\n1,1\n\n \n3,3\n", 2, None),
        ("Title,\n,\na,b\n1,1\n?,\n3,3\n", 3, None),
    ],
    ids=range(9),
)
def test_skipped_rows_are_counted(write_file, monkeypatch, text, row_count, message):
    monkeypatch.setattr(delimited, "_PIECE_BYTES_PER_COLUMN", 1)
    monkeypatch.setattr(delimited, "_HEAD_BYTES", 100)
    monkeypatch.setattr("fuzzydsl.data.reading._BLOCK_BYTES", 101)
    messages = []
    assert sum(map(len, read_chunks(write_file(text), rows=10, warn=messages.append))) == row_count
    assert [found[: len(message or "")] for found in messages] == ([message] if message else [])


def test_a_line_of_delimiters_inside_a_quoted_cell_is_preserved(write_file):
    with pytest.warns(UserWarning, match="skipped 1 row .* at line 6"):
        table = read_table(write_file('a,b\n1,"x\n,\n \ny"\n,\n2,z\n'))
    assert table.cells(1) == ["x\n,\n \ny", "z"]


@pytest.mark.parametrize("command", ["predict", "evaluate", "show"])
def test_commands_count_skipped_rows_on_standard_error(write_file, command):
    spec = write_file("fuzzydsl 1\ninput a (missing = 0)\noutput y\nrules tsk {\n  always y = 2 * a\n}\n", "model.fz")
    result = CliRunner().invoke(main, [command, spec, write_file("a,y\n1,1\n,\n3,3\n")])
    assert result.exit_code == 0
    assert result.stderr.count("warning: skipped 1 row of data.csv") == 1
