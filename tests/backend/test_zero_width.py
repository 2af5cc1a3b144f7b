"""Output terms whose corners coincide: singletons on their own, and nothing beside terms with area."""

import numpy as np
import pytest
import torch

import fuzzydsl
from fuzzydsl.model.catalogue import operators
from fuzzydsl.model.check.warnings import warnings_of
from fuzzydsl.syntax.diagnostics import Source
from tests.backend.running import predict, run_module
from tests.deploy.running import runner

ROWS = np.array([[0], [0.25], [1]])
POINTS = ["trapezoid({0}, {0}, {0}, {0})", "triangle({0}, {0}, {0})", "pi_shape({0}, {0}, {0}, {0})"]
POINTS += ["points([{0}, 0], [{0}, 1], [{0}, 0])"]


def write_spec(small, large, high=20, options="", weight=""):
    return f"""fuzzydsl 1
input x in [0, 1] {{
  fixed low  = triangle(-1, 0, 1)
  fixed high = triangle(0, 1, 2)
}}
output y in [0, {high}] {{
  small = {small}
  large = {large}
}}
rules mamdani({options}) {{
  if x is low then y is small {weight}
  if x is high then y is large
}}
"""


def get_warnings(text):
    return [warning.message for warning in warnings_of(fuzzydsl.loads(text).model, Source(text))]


@pytest.mark.parametrize("high", [12, 20])
@pytest.mark.parametrize("shape", POINTS)
def test_zero_width_terms_are_singletons(shape, high, tmp_path):
    text = write_spec(shape.format(2), POINTS[0].format(9), high)
    model, expected = fuzzydsl.loads(text), [[2], [0.75 * 2 + 0.25 * 9], [9]]
    fuzzydsl.ship(model, tmp_path / "points.py")
    for outputs in (
        model.scores(ROWS),
        run_module(model.model, ROWS, torch.float32),
        runner(tmp_path / "points.py")(ROWS),
    ):
        np.testing.assert_allclose(outputs, expected, rtol=1e-6)
    contributions = [rule["contribution"] for rule in model.explain({"x": 0.25})["rules"]]
    assert sorted(contributions) == pytest.approx([0.75 * 2, 0.25 * 9])
    assert not get_warnings(text)


def test_zero_width_terms_at_one_position_are_one_point():
    text = write_spec(POINTS[0].format(9.1), POINTS[1].format(9.1))
    model = fuzzydsl.loads(text + "rules mamdani {\nalways y is triangle(0, 0, 0)\n}").model
    expected = 0.75 * 9.1 / 1.75
    assert predict(model, [[0.25]]) == pytest.approx(expected)
    assert run_module(model, [[0.25]], torch.float32) == pytest.approx(expected, rel=1e-5)


def test_training_moves_zero_width_terms_and_keeps_their_width():
    fit = "phase learn { fit(epochs = 150, optimizer = adam(rate = 0.02)) }"
    rows = np.linspace(0, 1, 21)[:, None]
    trained = fuzzydsl.train(write_spec(POINTS[0].format(2), POINTS[1].format(9)) + fit, rows, 4 + 8 * rows[:, 0])
    terms = trained.model.output_terms
    assert terms.have_zero_width.all()
    assert terms.centres == pytest.approx([4, 12], abs=0.1)


@pytest.mark.parametrize(
    "options", [*(f"defuzzify = {name}" for name in operators.DEFUZZIFIERS.entries), "resolution = 6"]
)
def test_beside_a_term_with_area_a_zero_width_term_adds_nothing(options):
    for high in (12, 20):
        mixed = fuzzydsl.loads(write_spec("triangle(0, 3, 6)", POINTS[0].format(9), high, options)).model
        outside = fuzzydsl.loads(write_spec("triangle(0, 3, 6)", "triangle(50, 51, 52)", high, options)).model
        rows = [[0], [0.75], [1]]
        np.testing.assert_allclose(predict(mixed, rows), predict(outside, rows), atol=0.02)
        np.testing.assert_allclose(run_module(mixed, rows, torch.float32), predict(outside, rows), atol=0.02)
        assert np.isnan(predict(mixed, rows)).ravel().tolist() == [False, False, True]


@pytest.mark.parametrize(
    ("large", "warning"),
    [
        ("triangle(9, 9, 9)", "the term 'large' has zero width, so it has no area and adds nothing to 'y'"),
        ("triangle(20, 20, 25)", "the term 'large' has no area inside [0, 20], the range of 'y'"),
        ("triangle(21, 22, 25)", "the term 'large' lies outside [0, 20], the range of 'y'"),
    ],
)
def test_a_term_with_no_area_gets_one_warning_and_a_true_explanation(large, warning):
    text = write_spec("triangle(0, 3, 6)", large)
    assert get_warnings(text) == [warning]
    explanation = str(fuzzydsl.loads(text).explain({"x": 1}))
    assert "no area" in explanation and "No rule fires" not in explanation


def test_a_term_in_a_rule_gets_the_warning_too():
    text = write_spec("triangle(0, 3, 6)", "triangle(3, 6, 9)") + "rules mamdani {\nalways y is triangle(4, 4, 4)\n}"
    assert get_warnings(text) == ["the term of this rule has zero width, so it has no area and adds nothing to 'y'"]


@pytest.mark.parametrize(("x", "cause"), [(0, "The rules that fire have weight 0"), (5, "No rule fires")])
def test_an_explanation_tells_a_weight_of_0_from_no_firing(x, cause):
    model = fuzzydsl.loads(write_spec("triangle(0, 3, 6)", "triangle(3, 6, 9)", weight="with 0"))
    assert cause in str(model.explain({"x": x}))
