"""Importance is measured about the average row."""

import numpy as np
import pytest
from pytest import approx

import fuzzydsl
from fuzzydsl.backend.probing import Probe
from fuzzydsl.inspect.sensitivity import input_importances
from fuzzydsl.inspect.trapezoids import approximate_terms, compute_degrees

ROWS = np.random.default_rng(0).random((200, 2))
A, B = ROWS.T
INPUTS = """fuzzydsl 1
input a in [0, 1] {
  low = triangle(0, 0, 1)
  high = triangle(0, 1, 1)
}
input b in [0, 1] { high = triangle(0, 1, 1) }
"""


def create_model(output, block, *rules):
    return fuzzydsl.loads("\n".join([f"{INPUTS}output {output}", f"rules {block} {{", *rules, "}"]))


def get_importances(model, rows=None):
    return {rule["rule"]: rule["importance"] for rule in model.show(rows, top=None)["rules"]}


def get_expected_shares(**parts):
    """`parts` are rows, or rows × classes."""
    centred = {name: part - part.mean(1, keepdims=True) if part.ndim > 1 else part for name, part in parts.items()}
    deviations = {name: np.sqrt(part.var(0).sum()) for name, part in centred.items()}
    return approx({name: deviation / sum(deviations.values()) for name, deviation in deviations.items()}, abs=1e-6)


def test_a_term_that_holds_in_part_on_every_row_ranks_by_its_variation():
    rng = np.random.default_rng(1)
    area, deck = rng.uniform(50, 250, 500), np.where(np.arange(500) < 460, 0, rng.uniform(5, 30, 500))
    model = fuzzydsl.loads(f"""fuzzydsl 1
        input area in [50, 250]
        input deck in [0, 30] (mean = {deck.mean()}, deviation = {deck.std()})
        output price
        rules vote {{
          deck: if deck is sigmoid(6.51, 0.105) then price = 51.6
          area: if area is sigmoid(150, 0.05) then price = 25
          base: otherwise price = 100
        }}""")
    parts = {"deck": 51.6 / (1 + np.exp(-0.105 * (deck - 6.51))), "area": 25 / (1 + np.exp(-0.05 * (area - 150)))}
    assert parts["deck"].mean() > parts["area"].mean()
    measured = get_importances(model, np.column_stack([area, deck]))
    assert measured == get_expected_shares(**parts, base=np.zeros(500))
    assert list(measured) == list(get_importances(model)) == ["area", "deck", "base"]
    assert get_importances(model) == approx(measured, abs=0.05)


@pytest.mark.parametrize("block", ["vote", "tsk(normalise = none)"])
def test_a_linear_rule_counts_and_its_constant_does_not(block):
    model = create_model("y", block, "p: if a is high then y = 3", "q: always y = 1e9 + 2 * b", "r: always y = 7")
    assert get_importances(model, ROWS) == get_expected_shares(p=3 * A, q=2 * B, r=0 * A)
    assert get_importances(model) == approx({"p": 0.6, "q": 0.4, "r": 0}, abs=1e-3)


@pytest.mark.parametrize("offset", [0, 1e6])
@pytest.mark.parametrize("block", ["tsk", "mamdani"])
def test_averaged_rules_are_measured_from_the_mean_output(block, offset):
    rules = zip("pqr", ("a is low", "a is high", "b is high"), values := offset + np.array([1, 2, 9]), strict=True)
    model = create_model("y", block, *(f"{name}: if {test} then y is singleton({y})" for name, test, y in rules))
    shares = np.column_stack([1 - A, A, B]) / (1 + B[:, None])
    p, q, r = (shares * (values - (shares @ values).mean())).T
    assert get_importances(model, ROWS) == get_expected_shares(p=p, q=q, r=r)
    assert get_importances(model, iter(np.split(ROWS, [1, 50]))) == get_expected_shares(p=p, q=q, r=r)
    assert get_importances(model) == approx({"p": 0.3, "q": 0.2, "r": 0.5})


@pytest.mark.parametrize("block", ["vote", "tsk"])
def test_what_all_classes_get_alike_counts_for_nothing(block):
    plain = create_model(
        "y in {u, v, w}", block, "p: if a is low then y = {u: 2}", "q: if a is high then y = {v: 1, w: 4 * a}"
    )
    shifted = create_model(
        "y in {u, v, w}",
        block,
        "p: if a is low then y = {u: 52 + 9 * b, v: 50 + 9 * b, w: 50 + 9 * b}",
        "q: if a is high then y = {u: -7, v: -6, w: -7 + 4 * a}",
    )
    for rows in (None, ROWS):
        assert get_importances(shifted, rows) == approx(get_importances(plain, rows))
    assert input_importances(shifted.model, shifted.predictor) == approx([1, 0], abs=1e-9)
    if block == "vote":
        p, q = np.outer(1 - A, [2, 0, 0]), A[:, None] * np.column_stack([0 * A, A**0, 4 * A])
        assert get_importances(plain, ROWS) == get_expected_shares(p=p, q=q)


def test_a_layer_norm_measures_from_the_output_mean():
    def measure(offset):
        rules = (
            f"if {test} then y = {offset + y}" for test, y in (("a is low", 1), ("a is high", 3), ("b is high", 8))
        )
        model = create_model(f"y (mean = {offset + 2}, deviation = 1)", "tsk(normalise = layer_norm)", *rules)
        return [*get_importances(model, ROWS).values(), *get_importances(model).values()]

    assert measure(1000) == approx(measure(0))


def test_an_input_that_is_only_tested_for_empty_cells_has_importance():
    model = create_model("y", "vote", "if a is missing then y = 5", "always y = 2 * b")
    # Of two draws, one is empty with probability 0.18, and two uniform values differ by 1/3 on average.
    assert input_importances(model.model, model.predictor)[0] == approx(0.9 / (0.9 + 2 / 3), abs=0.06)


@pytest.mark.parametrize(
    "shape",
    [
        *("gaussian(4, 1)", "gaussian2(3, 0.5, 6, 1)", "triangle(1, 4, 5)", "trapezoid(0, 0, 4, 6)", "bell(4, 2, 3)"),
        *("sigmoid(4, -2)", "sigmoid(4, 3)", "s_shape(2, 5)", "z_shape(2, 5)", "pi_shape(1, 3, 5, 8)", "cosine(4, 6)"),
        *("spike(4, 20)", "concave(6, 4)", "sigmoid_difference(2, 5, 7, 5)", "sigmoid_product(2, 5, 7, -5)"),
        *("deformable(4, 1, 2)", "wide_gaussian(4, 1, 2)", "points([2, 1], [4, 0])", "points([1, 0], [3, 1], [8, 0])"),
    ],
)
def test_a_trapezoid_reaches_half_where_its_term_does(shape):
    model = create_model("y", "vote", f"if a is {shape} then y = 1").model
    values = np.linspace(0.013, 10, 200)
    exact = Probe.of_terms(model, model.condition_terms).degrees(np.column_stack([values, values]))[:, 0]
    approximate = compute_degrees(approximate_terms(model.input_terms)[model.condition_terms[0]], values)
    assert ((exact > 0.5) != (approximate > 0.5)).sum() <= 1
