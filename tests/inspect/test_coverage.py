import itertools
import random

import numpy as np
import pytest

from fuzzydsl.backend.predictor import Predictor
from fuzzydsl.inspect.coverage import coverage_of
from fuzzydsl.model.check import check
from fuzzydsl.syntax.diagnostics import Source


def model_of(inputs, conditions, block="mamdani"):
    conclusion = "y is triangle(0, 0.5, 1)" if "mamdani" in block else "y = 1"
    rules = "".join(f"if {condition} then {conclusion}\n" for condition in conditions)
    return check(Source(f"fuzzydsl 1\n{inputs}\noutput y in [0, 1] (default = 0)\nrules {block} {{\n{rules}}}"))


def coverage(*arguments):
    (result,) = coverage_of(model_of(*arguments))
    return result


def two_terms(name, end, start):
    return f"input {name} in [0, 10] {{\nlo = triangle(0, 0, {end})\nhi = triangle({start}, 10, 10)\n}}\n"


@pytest.mark.parametrize("block", ["mamdani", "tsk", "vote"])
def test_a_very_narrow_gap_is_found(block):
    result = coverage(two_terms("x", 4.1234567, 4.1234568), ["x is lo", "x is hi"], block)
    assert 4.1234567 < result.gap["x"] < 4.1234568


def test_terms_that_only_touch_leave_one_point():
    result = coverage(two_terms("x", 4, 4), ["x is lo", "x is hi"])
    assert str(result) == "no rule fires for y at x = 4"


def test_terms_that_overlap_cover_the_range():
    result = coverage(two_terms("x", 4.001, 4), ["x is lo", "x is hi"])
    assert result.gap is None and result.exhaustive


def test_one_small_corner_of_forty_inputs_is_found():
    inputs = "".join(two_terms(f"x{n}", 9.99, 4) for n in range(40))
    result = coverage(inputs, [f"x{n} is lo" for n in range(40)])
    assert len(result.gap) == 40 and min(result.gap.values()) >= 9.99


def test_the_one_cell_left_out_of_a_grid_is_found():
    inputs = "".join(two_terms(f"x{n}", 9, 1) for n in range(6))
    cells = [
        " and ".join(f"x{n} is {t}" for n, t in enumerate(row)) for row in itertools.product(["lo", "hi"], repeat=6)
    ]
    assert coverage(inputs, cells).exhaustive
    gap = coverage(inputs, cells[:1] + cells[2:]).gap
    assert all(gap[f"x{n}"] <= 1 for n in range(5)) and gap["x5"] >= 9


def test_categories_and_periodic_inputs():
    inputs = "input day in {work, rest}\ninput hour in [0, 24] (periodic)"
    result = coverage(inputs, ["day is rest", "hour is triangle(-7, 0, 7)", "hour is triangle(6, 12, 16)"])
    assert result.gap["day"] == "work" and 16 <= result.gap["hour"] <= 17


def test_an_operator_that_gives_zero_by_itself_is_sampled():
    inputs = two_terms("a", 10, 0) + two_terms("b", 10, 0)
    cells = [f"a is {s} and b is {t}" for s in ("lo", "hi") for t in ("lo", "hi")]
    assert coverage(inputs, cells).gap is None
    assert coverage(inputs, cells, "mamdani(and = drastic_product)").gap is not None
    assert not coverage(inputs, ["a is lo", "a is hi"], "mamdani(and = drastic_product)").exhaustive


@pytest.mark.parametrize("block", ["mamdani", "tsk", "vote"])
def test_gaussians_leave_no_gap_however_far_apart(block):
    inputs, conditions = "input x in [0, 100]", ["x is gaussian(0, 1)", "x is gaussian(100, 1)"]
    result = coverage(inputs, conditions, block)
    assert result.gap is None and result.exhaustive


def test_a_rule_whose_output_term_is_outside_the_range_covers_nothing():
    rules = "if x is lo then y is triangle(0, 0.5, 1)\nif x is hi then y is triangle(2, 3, 4)"
    model = check(Source(f"fuzzydsl 1\n{two_terms('x', 6, 4)}output y in [0, 1]\nrules mamdani {{\n{rules}\n}}"))
    assert coverage_of(model)[0].gap["x"] >= 6


@pytest.mark.parametrize("seed", range(25))
def test_the_search_agrees_with_trying_every_point(seed):
    chance = random.Random(seed)

    def plain():
        corners = ", ".join(map(str, sorted(chance.sample(range(-2, 9), 4))))
        return f"{chance.choice('abc')} is {chance.choice(['', '', 'not', 'very'])} trapezoid({corners})"

    forms = ["{} and {}", "{} and {}", "{} or {}", "not ({} or {})"]
    conditions = [chance.choice(forms).format(plain(), plain()) for _ in range(5)]
    model = model_of("".join(f"input {name} in [0, 6]\n" for name in "abc"), conditions, "vote")
    rows = np.array(list(itertools.product(np.arange(0, 6.5, 0.5), repeat=3)))
    has_gap = (Predictor(model)(rows, False, "truth").max(1) == 0).any()
    (result,) = coverage_of(model)
    assert (result.gap is not None) == has_gap and result.exhaustive
