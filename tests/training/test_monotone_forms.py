"""Requirements and coverage on models with ramps, linear effects and `is missing`."""

import numpy as np
import pandas as pd
import pytest

import fuzzydsl
from fuzzydsl.training.coverage.search import GapSearch
from fuzzydsl.training.monotone import check_requirement
from tests.backend.running import model_from

INPUT = "input x in [0, 10] (missing = 5) {\nhigh = s_shape(4, 8)\nlow = z_shape(1, 3)\n}"
NUMBER_RULES = """if x is high then y = 2
if x is low and x is not missing then y = -1
if x is missing then y = 7
always y = {slope} * (x - 3) - 9 * (x is missing)
otherwise y = 1"""
CLASS_RULES = """if x is high then y is bad with 2
if x is low then y is good with 1
if x is missing then y is good with 7
always y = {{bad: {slope} * (x - 3) - 9 * (x is missing)}}
otherwise y is good with 1"""


@pytest.mark.parametrize(
    ("output", "rules"), [("output y", NUMBER_RULES), ("output y in {good, bad} (positive = bad)", CLASS_RULES)]
)
@pytest.mark.parametrize(("slope", "expected"), [(1.2, ("proved", True)), (-0.1, ("sampled", False))])
def test_ramps_and_a_linear_effect_are_proved_by_their_signs(output, rules, slope, expected):
    model = model_from(INPUT, output, "rules vote {", rules.format(slope=slope), "}", "require y rises with x")
    verdict = check_requirement(model, model.checks[0])
    assert (verdict.method, verdict.holds) == expected


def test_a_missing_addend_does_not_hide_a_falling_slope():
    rules = ("rules vote {", "always y = -1 * x + 9 * (x is missing)", "}")
    model = model_from(INPUT, "output y", *rules, "require y rises with x")
    assert not check_requirement(model, model.checks[0]).holds


def test_sampling_tries_empty_cells_of_a_tested_input():
    rules = ("rules tsk {", "if z is missing and x is high then y = 0", "always y = 1", "}")
    model = model_from(INPUT, "input z in [0, 1] (missing = 0)", "output y", *rules, "require y rises with x")
    assert check_requirement(model, model.checks[0]).counterexample.row["z"] is None


def test_fit_bounds_the_slope_and_leaves_the_missing_addend_free():
    x = np.tile([0, 2.5, 5, 7.5, 10, np.nan], 10)
    table = pd.DataFrame({"x": x, "y": np.where(np.isnan(x), -8, 0.5 * x)})
    lines = ("fuzzydsl 1", "input x in [0, 10] (missing = 5)", "output y", "require y rises with x")
    rules = ("rules vote {", "always y = 0.1 * x + 0.1 * (x is missing)", "}")
    phase = ("phase learn {", "fit(epochs = 300, batch = all, optimizer = adam(rate = 0.1))", "}")
    model = fuzzydsl.train("\n".join([*lines, *rules, *phase]), table).model
    (formula,) = model.rules[0].formulas()
    np.testing.assert_allclose(formula.coefficients, [0.5, -10.5], atol=0.05)
    assert check_requirement(model, model.checks[0]).method == "proved"


@pytest.mark.parametrize(("condition", "has_gap"), [("x is missing", True), ("x is not missing", False)])
def test_is_missing_is_false_throughout_the_range(condition, has_gap):
    model = model_from(INPUT, "output y", "rules tsk {", "if x is high then y = 1", f"if {condition} then y = 2", "}")
    result = GapSearch(model).find_gap(0)
    assert result.is_exhaustive
    assert (result.gap is not None) == has_gap
