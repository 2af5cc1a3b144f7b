"""A trained file holds no individual's exact value."""

import re

import numpy as np
import pandas as pd
import pytest

import fuzzydsl
from fuzzydsl.training.measuring import summarise
from tests.training.samples import recipe


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([23_456, 60_000, 187_654], (22_000, 188_000)),
        ([20, 45, 69], (19, 70)),
        ([0.3, 0.5, 0.7], (0.29, 0.71)),
        ([0.02, 50, 99.5], (0, 100)),
        ([-99.5, -50, -0.02], (-100, 0)),
        ([0, 40, 90], (0, 92)),
        ([1] * 5 + [3] + [5] * 5, (1, 5)),
        ([17] * 5 + [99_999] * 5, (17, 99_999)),
        ([17] * 5 + [99_999] * 4, (17, 100_000)),
        ([0, 0, 0, 1], (0, 1)),
        ([0, 1, 1, 3], (0, 3)),
        ([0, 4, np.nan, 10], (0, 11)),
        ([2006, 2008, 2010], (2005, 2011)),
        ([0, 4.5, 10], (0, 10.2)),
        ([7.25] * 5, (7.25, 7.25)),
        ([52_317, np.nan], (52_000, 53_000)),
    ],
)
def test_a_range_passes_an_extreme_unless_many_rows_share_it(values, expected):
    assert summarise(np.array(values, float)[:, None])[0][:2] == expected


def test_a_range_is_strictly_outside_the_data_and_close_to_it():
    rng = np.random.default_rng(0)
    values = np.round(rng.normal(size=(30, 500)) + rng.choice([0, 30, -1e4], 500), 2) * 10.0 ** rng.integers(-9, 9, 500)
    low, high = np.array([summary[:2] for summary in summarise(values)]).T
    margins = np.array([values.min(0) - low, high - values.max(0)]) / np.ptp(values, axis=0)
    assert 1e-9 < margins.min() <= margins.max() < 0.0251


@pytest.mark.parametrize("values", [[52_317], [52_317, 61_209]])
def test_the_moments_of_one_or_two_values_do_not_give_them_away(values):
    (summary,) = summarise(np.array(values, float)[:, None])
    assert summary.mean == pytest.approx(np.mean(values), rel=0.01)
    assert np.abs(np.subtract.outer([summary.mean - summary.deviation, summary.mean], values)).min() > 10


@pytest.mark.parametrize(
    ("inputs", "rules"),
    [
        ("inputs * from grid(3)", "rules tsk from coco"),
        ("inputs * from clusters(12)", "rules tsk from coco"),
        ("inputs *", "rules tsk(order = 0) from points(40)"),
    ],
)
def test_no_number_in_the_file_is_a_value_of_one_row(inputs, rules):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(10 * rng.lognormal(8, 1, (40, 2)).round() + 3, columns=["salary", "loan"])
    text = fuzzydsl.train(recipe("round(digits = 9)", inputs, rules), table).to_text()
    numbers = [float(number) for number in re.findall(r"\b\d+(?:\.\d+)?\b", text)]
    assert not np.isin(numbers, table).any()
