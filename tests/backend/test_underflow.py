"""Firings too small for a floating-point number, outside TSK blocks. Only their ratios count."""

import numpy as np
import pytest
import torch

import fuzzydsl
from fuzzydsl.backend.module import FuzzyModule
from fuzzydsl.model.catalogue import operators
from tests.backend.running import model_from, predict, run_module
from tests.deploy.running import runner

# The firings' ratio is exp(5000 − 100·x): 1 at 50, and 3 just below.
ROWS = [[30], [45], [50 - np.log(3) / 100], [50], [55], [-1e4]]
RECTANGLES = "trapezoid(1, 1, 3, 3)", "trapezoid(7, 7, 9, 9)"


def build_model(method, first, second, output="y in [0, 10]", shape="gaussian({}, 1)", extra_rules=()):
    rules = (f"if x is {shape.format(centre)} then y {text}" for centre, text in ((0, first), (100, second)))
    return model_from("input x in [0, 100]", f"output {output}", f"rules {method} {{", *rules, *extra_rules, "}")


def assert_outputs(model, rows, expected, tolerance=1e-6):
    np.testing.assert_allclose(predict(model, rows).ravel(), expected, atol=tolerance)
    np.testing.assert_allclose(run_module(model, rows, torch.float64).ravel(), expected, atol=tolerance)
    np.testing.assert_allclose(run_module(model, rows, torch.float32).ravel(), expected, atol=max(tolerance, 1e-2))


@pytest.mark.parametrize(
    "method",
    [
        *(f"mamdani(imply = {name})" for name in operators.IMPLICATIONS.entries),
        *(f"mamdani(imply = product, aggregate = {name})" for name in operators.DISJUNCTIONS.entries),
        "complex_mamdani",
    ],
)
def test_the_centroid_follows_the_ratio_of_the_firings(method):
    model = build_model(method, *(f"is {term}" for term in RECTANGLES))
    assert_outputs(model, ROWS, [2, 2, (3 * 2 + 8) / 4, 5, 8, 2])


@pytest.mark.parametrize("method", operators.DEFUZZIFIERS.entries)
def test_each_defuzzifier(method):
    offset = {"smallest_of_maxima": -1, "largest_of_maxima": 1}.get(method, 0)
    model = build_model(f"mamdani(defuzzify = {method})", "is triangle(1, 2, 3)", "is triangle(7, 8, 9)")
    assert_outputs(model, [[45], [55]], [2 + offset, 8 + offset], 0.01)
    model = build_model(f"mamdani(defuzzify = {method})", "is singleton(2)", "is singleton(8)")
    assert_outputs(model, [[45], [55]], [2, 8])


@pytest.mark.parametrize(
    "shape",
    ["spike({}, 0.1)", "sigmoid_product({0}, 90, {0}, -90)", "complex_gaussian({}, 1)", "very gaussian({}, 1)"],
)
def test_other_terms_with_tails(shape):
    assert_outputs(
        build_model("complex_mamdani", "is singleton(2)", "is singleton(8)", shape=shape), ROWS[1::3], [2, 8]
    )


def test_a_difference_of_sigmoids_has_tails_in_tsk_blocks_too():
    model = build_model("tsk", "= 2", "= 8", shape="sigmoid_difference({0}, 90, {0}.5, 90)")
    assert_outputs(model, [[45], [55]], [2, 8])


@pytest.mark.parametrize("options", ["imply = min", "imply = min, aggregate = sum", "imply = hamacher_product"])
def test_a_weak_firing_cuts_the_tail_of_an_output_term(options):
    """exp(−x² / 2) meets the term at x widths from its centre, so the set is flat from 0 to 2 + 0.1·x."""
    model = build_model(f"mamdani({options}, resolution = 2000)", "is gaussian(2, 0.1)", "is gaussian(8, 0.1)")
    assert_outputs(model, [[30], [45], [-60]], [2.5, 3.25, 4], 0.01)


def test_a_long_product_of_triangles():
    inputs = f"group x = inputs [{', '.join(f'x{n}' for n in range(400))}] (min = 0, max = 1)"
    rules = (
        "if x is triangle(0, 1, 1) then y is singleton(2) with 0.25",
        "if x is triangle(0, 1, 2) then y is singleton(7)",
    )
    model = model_from(inputs, "output y", "rules mamdani(and = product) {", *rules, "}")
    assert_outputs(model, [[0.1] * 400, [0] * 400], [6, np.nan])


@pytest.mark.parametrize("method", ["mamdani", "complex_mamdani", "vote", "tsk(normalise = none)"])
def test_classes_and_their_shares(method):
    unweighted = ["if x is gaussian(50, 9) then y is b with 0"]
    model = build_model(method, "is a", "is b", "y in {a, b} (scores = shares)", extra_rules=unweighted)
    assert fuzzydsl.FuzzyModel(model).predict(ROWS).tolist() == list("aaaaba")
    for scores in (predict(model, ROWS), run_module(model, ROWS, torch.float32)):
        np.testing.assert_allclose(scores[:, 0] / scores.sum(1), [1, 1, 0.75, 0.5, 0, 1], atol=2e-3)


def test_a_vote_that_underflows_is_zero_and_not_the_default():
    model = build_model("vote", "= 3 with -2", "= 5", "y (default = 99)")
    assert_outputs(model, [[0], [45], [99]], [-6, 0, 5 * np.exp(-0.5)])


def test_a_float32_centroid_passes_its_gradient():
    # y = 2 + 6·σ(100·x − 5000).
    module = FuzzyModule(build_model("mamdani(imply = product)", *(f"is {term}" for term in RECTANGLES)))
    module(row := torch.tensor([50.0], requires_grad=True)).backward()
    assert row.grad.item() == pytest.approx(150, rel=1e-3)


def test_an_explanation_and_an_exported_module_agree(tmp_path):
    model = fuzzydsl.FuzzyModel(build_model("mamdani", "is gaussian(2, 0.1)", "is gaussian(8, 0.1)"))
    explanation = model.explain({"x": 45})
    assert not explanation["no_rule_fired"]
    assert sum(rule["contribution"] for rule in explanation["rules"]) == pytest.approx(3.25, abs=0.05)
    fuzzydsl.ship(model, tmp_path / "far.py")
    np.testing.assert_allclose(runner(tmp_path / "far.py")(np.array(ROWS)), model.scores(ROWS), atol=1e-9)


@pytest.mark.parametrize(("method", "conclusion"), [("mamdani", "is singleton({})"), ("vote", "= {}")])
def test_training_with_dropped_rules(method, conclusion):
    model = build_model(method, conclusion.format(2), conclusion.format(8), shape="gaussian({}, 20)")
    fit = "fit(epochs = 60, drop_rules = 0.01, optimizer = adam(rate = 0.05))"
    text = fuzzydsl.FuzzyModel(model).to_text() + f"phase learn {{ {fit} }}"
    rows, targets = np.array([[0.0], [100.0]] * 10), np.array([3.0, 7.0] * 10)
    np.testing.assert_allclose(fuzzydsl.train(text, rows, targets).predict(rows), targets, atol=0.6)
