"""Columns with many levels, and columns that identify a person."""

import numpy as np
import pytest

import fuzzydsl
from fuzzydsl.api.training import bound_to, source_of
from fuzzydsl.data.table import as_table
from fuzzydsl.errors import DataError


def create_column(pattern, level_count=60, rows_per_level=5):
    return [pattern.format(level) for level in range(level_count)] * rows_per_level


def get_kind(values, name="a"):
    return as_table({name: values}).kinds([0])[0]


@pytest.mark.parametrize(
    "pattern",
    ["user{}@example.com", "Ann Lee <ann{}@mail.example.org>", "https://example.com/{}", "www.example{}.com",
     "555-123-{:04}", "(555) 123-{:04}", "555.123.{:04}", "+44 20 7946 {:04}", "030 1234{:04}", "06 12 34 56 {:02}",
     "555-123-{:04} x12", "123-45-{:04}", "192.168.0.{}", "00:1a:2b:3c:4d:{:02}", "4111 1111 1111 {:04}",
     "123e4567-e89b-12d3-a456-4266141740{:02}", "DE89 3704 0044 0532 0130 {:02}"],
)  # fmt: skip
def test_addresses_and_telephone_numbers_are_identifiers_however_often_they_repeat(pattern):
    assert get_kind(create_column(pattern)) == "identifier"
    assert get_kind(create_column(pattern, 3, 100) + ["unknown"] * 900) == "identifier"


@pytest.mark.parametrize("pattern", ["z{:04}", "{:02}000-99999", "SW{} 1AA", "store @ {}", "v1.2.{}", "San Luis {}"])
def test_other_repeated_codes_are_categories(pattern):
    assert get_kind(create_column(pattern)) == "category"


def test_plain_digits_are_a_telephone_number_only_under_such_a_name():
    numbers = [4155550100.0, 4155550101.0, np.nan] * 20
    assert [get_kind(numbers, name) for name in ("home_phone", "revenue")] == ["identifier", "number"]
    assert get_kind([0, 1] * 20, "phone") == "number"


def test_a_spec_can_name_addresses_as_an_input_or_as_classes():
    data = {"site": create_column("https://example.com/{}", 3), "y": create_column("http://example.com/{}", 3)}
    model = bound_to(source_of("fuzzydsl 1\ninput site\noutput *\nrules vote\nphase p {\ngrow\n}\n"), data).model
    assert (len(model.inputs[0].categories), len(model.outputs[0].categories)) == (3, 3)


def test_thousands_of_levels_are_a_category_up_to_the_limit():
    assert get_kind(create_column("z{}", 5000, 3) + create_column("single{}", 10, 1)) == "category"
    data = {"zip": create_column("z{}", 5001, 3), "x": np.arange(15003.0), "y": np.arange(15003.0)}
    assert bound_to(source_of("compact"), data).left_out == {"zip": "over 5,000 categories"}
    for line in ("input zip", "inputs [zip]"):
        with pytest.raises(DataError, match="'zip' has 5,001 categories, and the limit is 5,000"):
            fuzzydsl.train(f"fuzzydsl 1\n{line}\noutput *\nrules vote\nphase p {{\ngrow\n}}\n", data)
