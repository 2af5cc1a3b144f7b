import math
from itertools import product

import numpy as np
import pandas as pd
import pytest

import fuzzydsl
from fuzzydsl.model.rules import terms_in
from tests.training.samples import blobs, frame, recipe


def made(data, inputs, rules="rules tsk from coco", output="*"):
    return fuzzydsl.train(recipe("round(digits = 12)", inputs, rules, output), data)


def terms_of(model, number=0):
    terms = model.model.input_terms
    return np.array([terms.numbers_of(term) for term in np.flatnonzero(terms.variables == number)])


def ranks(model):
    """Each rule as the rank of its term on each input."""
    terms = model.model.input_terms
    rank = [
        int((terms.centres[terms.variables == v] < c).sum())
        for v, c in zip(terms.variables, terms.centres, strict=True)
    ]
    return [tuple(rank[term] for term in terms_in(rule.condition)) for rule in model.model.rules]


LINE = pd.DataFrame({"x": np.linspace(0, 10, 101), "y": np.linspace(0, 1, 101) ** 2})


def test_a_grid_spans_the_range_and_its_terms_cross_at_a_half():
    (first, width), (second, _), (third, _) = terms_of(made(LINE, "input x in [0, 10] from grid(3)"))
    assert (first, second, third) == pytest.approx((0, 5, 10))
    assert math.exp(-((2.5 / width) ** 2) / 2) == pytest.approx(0.5)
    assert terms_of(made(LINE, "inputs * from grid(3, triangle)"))[1] == pytest.approx([0, 5.1, 10.2])


def test_a_given_width_is_in_scaled_units():
    assert terms_of(made(LINE, "inputs * from grid(2, width = 0.5)"))[0, 1] == pytest.approx(
        0.5 * LINE.x.std(ddof=0), 1e-3
    )
    assert terms_of(made(LINE, "inputs * (scale = minmax) from grid(2, width = 0.5)"))[0, 1] == pytest.approx(5.1)


def test_quantiles_follow_the_data():
    data = LINE.assign(x=LINE.x**2)
    assert terms_of(made(data, "inputs * from quantiles(2)"))[:, 0] == pytest.approx([2.5**2, 7.5**2])


def test_a_periodic_grid_does_not_put_two_terms_on_one_point():
    model = made(LINE, "input x in [0, 12] (periodic) from grid(4)")
    assert terms_of(model)[:, 0] == pytest.approx([0, 3, 6, 9])


@pytest.mark.parametrize("method", ["kmeans", "fuzzy_cmeans"])
def test_each_cluster_is_a_rule(method):
    centres = np.array([[0, 50], [20, 0], [40, 25]])
    X = np.repeat(centres, 30, axis=0) + np.random.default_rng(0).normal(size=(90, 2))
    model = made(frame(X, np.arange(90) % 2), f"inputs * from clusters(3, method = {method})")
    found = [model.model.input_terms.centres[terms_in(rule.condition)].tolist() for rule in model.model.rules]
    assert np.array(sorted(found)) == pytest.approx(centres, abs=0.6)


def test_written_rules_may_use_the_words_of_generated_terms():
    model = made(
        LINE, "input x from quantiles(3)", "rules tsk {\n if x is high then y = 1\n if x is low then y = 0\n}", "y"
    )
    assert model.predict([[0], [10]]) == pytest.approx([0, 1], abs=1e-3)


def test_full_has_every_combination():
    model = made(frame(*blobs(inputs=2)), "input a from grid(2)\ninput b from grid(3)", "rules tsk from full")
    assert ranks(model) == list(product(range(2), range(3)))


@pytest.mark.parametrize(("terms", "inputs"), [(5, 4), (3, 3), (3, 2), (2, 3), (4, 1)])
def test_en_frb_is_every_rule_one_step_from_a_coco_rule(terms, inputs):
    found = ranks(made(frame(*blobs(inputs=inputs)), f"inputs * from grid({terms})", "rules tsk from en_frb"))
    wanted = {
        tuple((base + step * (place == moved)) % terms for place in range(inputs))
        for base, moved, step in product(range(terms), range(inputs), (-1, 0, 1))
    }
    assert sorted(found) == sorted(wanted)


def test_points_takes_rows_of_every_class_and_concludes_their_labels():
    X, y = blobs()
    model = made(frame(X, y), "inputs *", "rules tsk(order = 0) from points(most = 6, width = 0.01)")
    centres = np.array([model.model.input_terms.centres[terms_in(rule.condition)] for rule in model.model.rules])
    rows = np.abs(X[:, None] - centres).sum(2).argmin(0)
    assert X[rows] == pytest.approx(centres, abs=1e-3)
    assert sorted(y[rows]) == [0, 0, 1, 1, 2, 2]
    assert (model.predict(X[rows]) == y[rows]).all()


def test_a_head_keeps_its_formulas_to_its_own_inputs():
    model = made(frame(*blobs(inputs=10)), "inputs *", "rules tsk from heads(4, size = 3, rules = 2)").model
    assert len(model.rules) == 8
    for rule in model.rules:
        own = model.input_terms.variables[terms_in(rule.condition)].tolist()
        assert len(own) == 3
        assert all(formula.inputs.tolist() == own for formula in rule.formulas())


def test_wang_mendel_merges_rows_and_sides_with_the_majority():
    data = pd.DataFrame({"x": [0, 1, 2, 5, 5.5, 9, 10], "label": list("aababbb")})
    text = made(data, "inputs * from grid(3)", "rules complex_mamdani from wang_mendel(support)").to_text()
    assert "if x is low then label is a\n" in text
    assert "if x is high then label is b with 2\n" in text
    assert "medium" not in text


def test_generated_mamdani_rules_conclude_the_nearest_term():
    model = made(LINE, "inputs * from grid(3, triangle)", "rules mamdani from full", "y from grid(3, triangle)")
    assert "if x is low then y is low" in model.to_text()
    assert "if x is high then y is medium" in model.to_text()


@pytest.mark.parametrize(
    ("operator", "k", "power"),
    [
        ("dombi", 1, math.log(4) / (math.log(10 - math.exp(-1)) - math.log(1 - math.exp(-1)))),
        ("yager", math.log(10), -math.log(4) / math.log(0.9)),
    ],
)
def test_an_adaptive_power_is_written_as_a_number(operator, k, power):
    inputs = f"inputs * from grid(2, bounded_gaussian(k = {k}))"
    model = made(frame(*blobs()), inputs, f"rules tsk(and = {operator}(power = auto)) from coco")
    assert fuzzydsl.loads(model.to_text()).model.blocks[0].method["and"]["power"] == pytest.approx(power)


def test_over_and_using_limit_the_inputs():
    model = made(frame(*blobs()), "inputs * from grid(2)", "rules tsk(over = [a], using = [c, d]) from coco").model
    assert [variable.name for variable in model.inputs] == ["a", "c", "d"]
    assert set(model.input_terms.variables) == {0}
    assert all(formula.inputs.tolist() == [1, 2] for formula in model.rules[0].formulas())
