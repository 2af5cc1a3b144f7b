"""Class scores that are equal in exact arithmetic, and differ by rounding."""

import numpy as np
import pytest

import fuzzydsl
from tests.backend.running import model_from

WEIGHTS = np.random.default_rng(0).uniform(0.1, 1, 9).round(2).tolist()


def build_symmetric_model(kind, options=""):
    """Both classes get the same rules, in opposite orders."""
    rules = [f"if x is gaussian({n / 3}, 1.3) then y is first with {w}" for n, w in enumerate(WEIGHTS)]
    rules += [rule.replace("first", "second") for rule in reversed(rules)]
    output = f"output y in {{first, second}} {options}"
    return fuzzydsl.FuzzyModel(model_from("input x in [0, 3]", output, f"rules {kind} {{", *rules, "}"))


@pytest.mark.parametrize(
    ("options", "expected"), [("", "first"), *((f"(positive = {c}, threshold = 0.5)", c) for c in ("first", "second"))]
)
@pytest.mark.parametrize("kind", ["tsk", "vote", "mamdani(aggregate = probabilistic_sum)"])
def test_a_tie_has_one_answer_at_any_batch_size(kind, options, expected):
    model, rows = build_symmetric_model(kind, options), np.linspace(0, 3, 3000)[:, None]
    for row_count in (1, 7, 3000):
        assert set(model.predict(rows[:row_count])) == {expected}
        assert (model.predict_proba(rows[:row_count]) == 0.5).all()


@pytest.mark.parametrize(("formula", "expected"), [("0.1 * x - 0.3", "first"), ("0.1 * x - 0.2999999999", "second")])
def test_logits_that_cancel_to_zero_tie(formula, expected):
    rule = f"always y = {{first: 0, second: {formula}}}"
    model = model_from("input x in [0, 9]", "output y in {first, second}", "rules tsk {", rule, "}")
    assert fuzzydsl.FuzzyModel(model).predict([[3]]).tolist() == [expected]


def test_tiny_votes_do_not_tie():
    rules = "if x is gaussian(0, 1) then y is first", "if x is gaussian(30, 1) then y is second"
    model = model_from("input x in [0, 30]", "output y in {first, second}", "rules vote {", *rules, "}")
    assert fuzzydsl.FuzzyModel(model).predict([[14], [16]]).tolist() == ["first", "second"]
