"""`is missing`, sets of categories, and linear effects in vote blocks."""

from math import nan

import numpy as np
import pytest
import torch

import fuzzydsl
from fuzzydsl.model.editing import keep_inputs
from fuzzydsl.model.printing import to_text
from fuzzydsl.syntax.formatter import one_line
from fuzzydsl.syntax.formatting import formatted
from fuzzydsl.syntax.sources import source_of_text
from tests.backend.running import model_from, predict, run_module
from tests.laws.laws import assert_text_is_stable

RAMP = "{\nhigh = points([0, 0], [10, 1])\n}"


def build_vote(declaration, *rules):
    return model_from(f"input x {declaration}", "output y", "rules vote {", *rules, "otherwise y = 100", "}")


@pytest.mark.parametrize(
    ("options", "expected_on_empty"),
    [("(missing = 4)", 100 + 1 + 4 + 4000), ("(missing = skip)", 100 + 1 + 10 + 5000), ("", 100 + 1 + 0 + 5000)],
)
def test_is_missing_holds_on_an_empty_cell_under_every_policy(options, expected_on_empty):
    rules = ("if x is missing then y = 1", "if x is high then y = 10", "always y = 1000 * x")
    model = build_vote(f"in [0, 10] {options} {RAMP}", *rules)
    expected = [[expected_on_empty], [100 + 4 + 4000]]
    np.testing.assert_allclose(predict(model, [[nan], [4]]), expected)
    np.testing.assert_allclose(run_module(model, [[nan], [4]], torch.float32), expected, rtol=1e-6)


def test_a_skipped_condition_leaves_is_missing_in_the_conjunction():
    model = build_vote(f"in [0, 10] (missing = skip) {RAMP}", "if x is not missing and x is high then y = 10")
    np.testing.assert_allclose(predict(model, [[nan], [4]]), [[100], [104]])


def test_an_input_with_no_policy_and_no_test_still_gives_nan():
    rules = ("rules vote {", "if x is missing then y = 1", "always y = 2 * z", "}")
    model = model_from("input x", "input z", "output y", *rules)
    np.testing.assert_allclose(predict(model, [[nan, 3], [1, nan]]), [[7], [nan]])


@pytest.mark.parametrize(
    "declaration", ["in {known, missing} (missing = known)", "in [0, 1] (missing = 0) {\nmissing = singleton(1)\n}"]
)
def test_a_category_or_term_named_missing_keeps_its_meaning(declaration):
    rules = ("if x is missing then y = 1", "if x is missing() then y = 10", "always y = 20 * (x is MISSING)")
    model = build_vote(declaration, *rules)
    np.testing.assert_allclose(predict(model, [[0], [1], [nan]]), [[100], [101], [130]])
    assert "if x is missing() then y = 10" in to_text(model)
    assert "always y = 20 * (x is missing())" in to_text(model)


def test_the_addend_is_trainable_and_has_no_origin():
    rules = ("rules vote {", "always y = 0.1 * x + 0.1 * (x is missing)", "}")
    model = model_from("input x in [900, 1100] (missing = 1000)", "output y", *rules)
    module = fuzzydsl.compile(to_text(model), dtype=torch.float64)
    rows = torch.tensor([[900.0], [1000], [1100], [nan]], dtype=torch.float64)
    targets = torch.tensor([[-200.0], [0], [200], [7]], dtype=torch.float64)
    optimizer = torch.optim.LBFGS(module.parameters(), max_iter=100, line_search_fn="strong_wolfe")

    def compute_loss():
        optimizer.zero_grad()
        (loss := (module(rows) - targets).square().mean()).backward()
        return loss

    optimizer.step(compute_loss)
    (formula,) = module.to_model().rules[0].formulas()
    np.testing.assert_allclose(formula.coefficients, [2, 7], atol=1e-3)
    assert formula.origins.tolist() == [1000, 0]


def test_removing_an_input_drops_its_missing_addend():
    rules = ("rules vote {", "always y = 2 * x + 50 * (x is missing) + z", "}")
    model = model_from("input x (mean = 3, missing = mean)", "input z", "output y", *rules)
    np.testing.assert_allclose(predict(keep_inputs(model, np.array([1])), [[1]]), [[7]])


def test_a_crisp_mapping_prints_as_a_set_and_has_no_parameters():
    terms = "in {a, b, c} {\nold = {a: 1, c: 1}\nsoft = {a: 0.5}\n}"
    model = build_vote(terms, "if x is old then y = 1", "if x is not {b, c} then y = 10", "if x is soft then y = 2")
    np.testing.assert_allclose(predict(model, [[0], [1], [2]]), [[112], [100], [101]])
    module = fuzzydsl.compile(to_text(model))
    for parameter in module.parameters():
        parameter.data -= 0.5
    text = fuzzydsl.export(module)
    assert "old  = {a, c}" in text
    assert "x is not {b, c}" in text
    assert "{a: 0.5}" not in text


def test_long_sets_wrap_and_round_trip():
    labels = [f"z{index}" for index in range(1000)] + ['"a, {b}"', '"}"']
    named, in_place = ", ".join(labels[::2]), ", ".join(labels[700:])
    declaration = f"in {{{', '.join(labels)}}} (missing = z0, unseen = z1) {{\neven = {{{named}}}\n}}"
    model = build_vote(declaration, f"if x is even and not (x is {{{in_place}}}) then y = 1")
    text = to_text(model)
    assert max(map(len, text.splitlines())) <= 120
    assert len(text.splitlines()) < 130
    assert_text_is_stable(text)
    assert formatted(source_of_text(text)) == text
    reloaded = fuzzydsl.loads(text).model
    assert reloaded.inputs[0].categories == model.inputs[0].categories
    np.testing.assert_allclose(predict(reloaded, [[2], [3], [1000]]), [[101], [100], [100]])
    assert one_line(reloaded.rules[0].source) == f"if x is even and not (x is {{{in_place}}}) then y = 1"


def test_a_set_adds_no_numbers_to_the_size():
    sizes = [
        build_vote("in {a, b, c}", f"if x is {term} then y = 1").stats()["numbers"]
        for term in ("a", "{a, b}", "{a: 1, b: 0.5}")
    ]
    assert sizes == [2, 2, 5]


def test_a_linear_effect_prints_as_always_and_is_counted():
    model = build_vote("in [0, 10]", "otherwise y = 1.2 * (x - 3)")
    assert "  always y = 1.2 * (x - 3)\n  otherwise y = 100\n" in to_text(model)
    assert model.stats()["linear_terms"] == 1


@pytest.mark.parametrize(
    ("declaration", "rule", "message"),
    [
        ("in [0, 1]", "if x is {a, b} then y = 1", "a set holds categories, and 'x' has none"),
        ("in {a, b}", "if x is {a, c} then y = 1", "'x' has no category 'c'"),
        ("in {a, b}", "if x is {a, a} then y = 1", "the category 'a' is declared twice"),
        ("in {a, b}", "if x is a then y is {a, b}", "the output 'y' takes no set"),
        ("in {a, b}", 'if x is "missing" then y = 1', "'x' has no category 'missing'"),
        ("in {a, b}", "always y = 2 * (x is gaussian(0, 1))", "a formula reads numbers and categories"),
        ("in [0, 1]", "if x is missing(1) then y = 1", "'missing' takes no arguments"),
        ("in [0, 1]", "always y = (x is missing) + (x is missing)", "'x' is in this formula twice"),
        ("", "always y = x + (x is missing)", "formulas have no value to hold 'x' at"),
    ],
)
def test_errors(declaration, rule, message):
    with pytest.raises(fuzzydsl.SpecError, match=message):
        build_vote(declaration, rule)
