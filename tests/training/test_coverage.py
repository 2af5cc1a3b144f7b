"""Training opens no gap, and no loss improves because a row stops firing."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

import fuzzydsl
from fuzzydsl.backend.predictor import Predictor
from fuzzydsl.inspect.coverage import coverage_of
from fuzzydsl.training.descent import coverage
from fuzzydsl.training.steps.pruning import _average_errors
from tests.training.samples import blobs, frame, recipe

FAST_FIT = "fit(epochs = 12, optimizer = adam(rate = 0.2))"
OUTPUT_SETS = "{\nt0 = triangle(0, 0, 5)\nt1 = triangle(0, 5, 10)\nt2 = triangle(5, 10, 10)\n}"


def make_spec(variables, rules, steps, block="tsk(order = 0)"):
    body = "\n".join(rules)
    return f"fuzzydsl 1\n{variables}\nrules {block} {{\n{body}\n}}\nphase learn {{\n{steps}\n}}\n"


def declare_input(name, shapes, options="in [0, 10]"):
    terms = "\n".join(f"t{index} = {shape}" for index, shape in enumerate(shapes))
    return f"input {name} {options} {{\n{terms}\n}}\n"


def make_step_data(rows=80):
    """A step at a = 5, with no rows near it or near the ends, so that descent pulls the terms apart and inwards."""
    rng = np.random.default_rng(0)
    a = rng.uniform(1.5, 4, rows) + 4.5 * (np.arange(rows) % 2)
    return pd.DataFrame(
        {"a": a, "b": rng.uniform(1, 9, rows), "y": np.where(a > 5, 8.0, 2.0) + rng.normal(0, 0.3, rows)}
    )


def find_unfired(model, data):
    rows = data[model.input_names].to_numpy(float)
    return Predictor(model.model).predict_with_unfired(rows, True)[1].any(1)


def assert_no_gap(model):
    assert [result.gap for result in coverage_of(model.model)] == [None] * len(model.model.outputs)
    axes = [np.linspace(*variable.range, 81) for variable in model.model.inputs]
    points = pd.DataFrame(list(product(*axes)), columns=model.input_names)
    assert not find_unfired(model, points).any()


def get_term_values(model):
    return model.model.input_terms.values


@pytest.fixture
def without_rollback(monkeypatch):
    """Disables the final search, so that a test shows that the projection alone preserves coverage."""
    monkeypatch.setattr(coverage.CoverageKeeper, "verify", lambda *arguments: None)


def test_pd_controller_keeps_firing_at_the_ends_of_its_range(without_rollback):
    rng = np.random.default_rng(0)
    e, de = rng.normal(0, [[1.6], [1.3]], (2, 400)).clip(-3, 3)
    data = pd.DataFrame({"e": e, "de": de, "u": 3 * np.tanh(0.6 * e + 0.35 * de) + rng.normal(0, 0.1, 400)})
    shapes = [f"triangle({max(c - 1, -3)}, {c}, {min(c + 1, 3)})" for c in range(-3, 4)]
    variables = "".join(declare_input(name, shapes, "in [-3, 3]") for name in ("e", "de")) + "output u (default = 0)"
    rules = [
        f"if e is t{i} and de is t{j} then u = {np.clip(i + j - 6, -3, 3)}" for i, j in product(range(7), repeat=2)
    ]
    model = fuzzydsl.train(make_spec(variables, rules, "fit(epochs = 60, schedule = cosine)\nround"), data)
    assert_no_gap(model)
    assert np.sqrt(np.mean((model.predict(data) - data.u) ** 2)) < 0.12
    ends = model.predict(pd.DataFrame({"e": [-3, 3], "de": 0}))
    assert ends == pytest.approx([-3 * np.tanh(1.8), 3 * np.tanh(1.8)], abs=0.15)


def make_random_partition(rng, is_periodic):
    """Three terms of random shapes that cover [0, 10], some with vertical sides at its ends."""
    peaks = np.sort(rng.uniform([0.5, 4, 7.5], [2.5, 6, 9.5])).round(2)
    if is_periodic:
        corners = [peaks[2] - 10, *peaks, peaks[0] + 10]
    else:
        peaks[[0, 2]] = np.where(rng.random(2) < 0.5, [0, 10], peaks[[0, 2]])
        corners = [-0.1 * (peaks[0] > 0), *peaks, 10 + 0.1 * (peaks[2] < 10)]
    shapes = []
    for index, (a, b, c) in enumerate(np.lib.stride_tricks.sliding_window_view(np.round(corners, 2), 3)):
        top = f"{b - (b - a) / 4:.4f}, {b + (c - b) / 4:.4f}"
        options = [f"triangle({a}, {b}, {c})", f"trapezoid({a}, {top}, {c})", f"pi_shape({a}, {top}, {c})"]
        options += [f"points([{a}, 0], [{b}, 1], [{c}, 0])", f"cosine({(a + c) / 2:.4f}, {c - a + 0.2:.4f})"]
        if index != 1 and not is_periodic:
            options.append(f"z_shape({b}, {c})" if index == 0 else f"s_shape({a}, {b})")
        shapes.append(rng.choice(options))
    return shapes


TABLES = {
    "complete": [f"a is t{i} and b is t{j}" for i, j in product(range(3), repeat=2)],
    "incomplete": ["a is t0", "a is t2", *(f"a is t1 and b is t{j}" for j in range(3))],
    "negated": ["a is t0 or a is t2", "a is very t1 and b is t1", "not (a is not t1 or b is t1)"],
}


def check_random_partition(seed, steps):
    rng = np.random.default_rng(seed)
    is_periodic, is_mamdani = rng.random() < 0.3, seed % 2
    variables = declare_input("a", make_random_partition(rng, is_periodic), "in [0, 10]" + " (periodic)" * is_periodic)
    variables += (
        declare_input("b", make_random_partition(rng, False)) + f"output y in [0, 10] {OUTPUT_SETS * is_mamdani}"
    )
    conditions = list(TABLES.values())[seed % 3]
    conclusions = [f"y is t{index}" if is_mamdani else f"y = {4 * index + 1}" for index in rng.integers(3, size=9)]
    rules = [
        f"if {condition} then {conclusion}" for condition, conclusion in zip(conditions, conclusions, strict=False)
    ]
    spec = make_spec(variables, rules, steps, "mamdani" if is_mamdani else "tsk(order = 0)")
    before, after = fuzzydsl.loads(spec), fuzzydsl.train(spec, make_step_data(), seed=seed)
    assert_no_gap(before)
    assert_no_gap(after)
    assert not np.array_equal(get_term_values(before), get_term_values(after))


@pytest.mark.parametrize("seed", range(12))
def test_random_covering_partitions_stay_covered(seed, without_rollback):
    check_random_partition(seed, FAST_FIT if seed < 8 else "refit(pull = 0.01, iterations = 20)")


def test_generated_triangles_stay_covered(without_rollback):
    spec = recipe(FAST_FIT, "inputs * from grid(3, triangle)", "rules tsk(order = 0) from full", "y")
    assert_no_gap(fuzzydsl.train(spec, make_step_data()))


def test_crisp_terms_that_get_no_gradient_keep_their_numbers():
    variables = declare_input("a", ["trapezoid(0, 0, 5, 5)", "trapezoid(5, 5, 10, 10)"]) + "output y"
    spec = make_spec(variables, ["if a is t0 then y = 0", "if a is t1 then y = 1"], FAST_FIT)
    assert get_term_values(fuzzydsl.train(spec, make_step_data())).tolist() == [0, 0, 5, 5, 5, 5, 10, 10]


TWO_TERMS = ["triangle(0, 0, 7)", "triangle(3, 10, 10)"]
TWO_RULES = ["if a is t0 then y = 2", "if a is t1 then y = 8"]


def test_a_free_term_keeps_overlapping_a_fixed_one(without_rollback):
    variables = declare_input("a", TWO_TERMS).replace("t0 =", "fixed t0 =") + "output y"
    model = fuzzydsl.train(
        make_spec(variables, TWO_RULES, FAST_FIT), make_step_data().assign(y=2.0 + np.arange(80) % 2)
    )
    assert get_term_values(model)[:3].tolist() == [0, 0, 7]
    assert_no_gap(model)


@pytest.mark.parametrize("resolution", ["auto", "8"])
def test_output_terms_keep_area_inside_their_range(resolution, without_rollback):
    variables = declare_input("a", TWO_TERMS) + f"output y in [0, 10] {OUTPUT_SETS}"
    rules, steps = (
        ["if a is t0 then y is t0", "if a is t1 then y is t2"],
        "fit(epochs = 20, optimizer = adam(rate = 0.3))",
    )
    data = make_step_data().eval("y = 4 * y - 15")
    model = fuzzydsl.train(make_spec(variables, rules, steps, f"mamdani(resolution = {resolution})"), data)
    assert_no_gap(model)
    assert np.ptp(model.predict(data)) > 8


def test_an_operator_with_a_threshold_opens_no_gap():
    shapes = ["trapezoid(-1, 0, 4, 9)", "trapezoid(1, 6, 10, 11)"]
    variables = declare_input("a", shapes) + declare_input("b", shapes) + "output y"
    rules = [f"if a is t{i} and b is t{j} then y = {2 + 6 * i}" for i, j in product(range(2), repeat=2)]
    spec = make_spec(variables, rules, FAST_FIT, "tsk(order = 0, and = bounded_difference)")
    model = fuzzydsl.train(spec, make_step_data())
    assert_no_gap(model)
    assert not np.array_equal(get_term_values(model), get_term_values(fuzzydsl.loads(spec)))


def test_gaussian_models_create_no_keeper(monkeypatch):
    monkeypatch.delattr(coverage, "CoverageKeeper")
    assert fuzzydsl.train(recipe("fit(epochs = 1)\nrefit(iterations = 1)"), frame(*blobs())).stats()["rules"] == 3


GAPPED = declare_input("a", ["triangle(0, 2, 4.5)", "triangle(1, 3, 4.5)", "triangle(7, 8, 10)"])
GAPPED_RULES = ["if a is t0 then y = 9", "if a is t1 then y = 0", "if a is t2 then y = 8"]


@pytest.mark.parametrize("step", [FAST_FIT, "refit(pull = 0.01)", "round(digits = 1)", "prune_rules(keep = 1)"])
def test_rows_keep_firing_in_a_rule_base_with_gaps(step, without_rollback):
    """The targets fall to 0 at a = 4, so a weighted sum gains by narrowing its first term past the row at 4.4."""
    variables = declare_input("a", ["triangle(0, 2, 4.45)", "triangle(7, 8, 10)"]) + "output y"
    rules, a = ["if a is t0 then y = 2", "if a is t1 then y = 2"], np.append(np.linspace(1, 4.4, 60), [6, 8])
    data = pd.DataFrame({"a": a, "y": np.interp(a, [0, 2, 3, 7, 8], [0, 2, 0, 0, 2])})
    spec = make_spec(variables, rules, step, "tsk(order = 0, normalise = none)")
    assert find_unfired(fuzzydsl.train(spec, data), data).tolist() == (a == 6).tolist()


@pytest.mark.parametrize("default", [None, -20])
def test_unfired_rows_count_in_the_loss(default):
    output = "output y" if default is None else f"output y (default = {default})"
    spec, data = make_spec(GAPPED + output, GAPPED_RULES, "fit(epochs = 1, batch = all)"), make_step_data()
    degrees = np.array([np.interp(data.a, corners, [0, 1, 0]) for corners in ([0, 2, 4.5], [1, 3, 4.5], [7, 8, 10])])
    fallback = np.full(len(data), data.y.mean() if default is None else default, float)
    predicted = np.divide([9, 0, 8] @ degrees, degrees.sum(0), out=fallback, where=degrees.any(0))
    loss = fuzzydsl.train(spec, data).history.fits[0].epochs[0]["loss"]
    assert loss == pytest.approx(np.mean((predicted - data.y) ** 2) / data.y.var(ddof=0), rel=2e-3)


def test_round_keeps_the_digits_that_an_overlap_needs():
    variables = declare_input("a", ["triangle(0, 0, 5.004)", "triangle(4.998, 10, 10)"]) + "output y"
    model = fuzzydsl.train(make_spec(variables, TWO_RULES, "round(digits = 2)"), make_step_data())
    assert get_term_values(model).tolist() == [0, 0, 5.004, 4.998, 10, 10]
    assert "rounded the terms to 4 digits" in model.history.notes[-1]


@pytest.mark.parametrize("step", ["merge_terms", "merge_rules"])
def test_a_merge_that_would_open_a_gap_is_skipped(step):
    shapes = ["trapezoid(0, 0, 4, 4.5)", "trapezoid(0, 0, 4, 5.5)", *["trapezoid(5, 6, 10, 10)"] * 2]
    rules = [f"if a is t{index} then y = {index}" for index in range(4)]
    model = fuzzydsl.train(make_spec(declare_input("a", shapes) + "output y", rules, step), make_step_data())
    assert len(model.model.input_terms) == 3
    assert "skipped 1 of 2 merges" in model.history.notes[0]
    assert_no_gap(model)


@pytest.mark.parametrize(
    "steps",
    [
        "prune_rules(keep = 1)",
        "fit(epochs = 2, gate = rules, freeze = [terms])\nprune_rules(keep = 1)",
        "fit(epochs = 2, gate = rules, freeze = [terms])\nsearch_pruning(most_rules = 1)",
        "select_rules(peak = 0.1, separation = 0)",
    ],
)
def test_rule_pruning_keeps_the_rules_that_coverage_needs(steps):
    """The term t2 fires on no row, but it alone covers the middle of the range. The term t3 is redundant."""
    shapes = ["trapezoid(0, 0, 4, 4.9)", "trapezoid(5.1, 6, 10, 10)", "triangle(4.5, 5, 5.5)", "triangle(0.2, 0.5, 1)"]
    rules = [*TWO_RULES, "if a is t2 then y = 5", "if a is t3 then y = 2"]
    model = fuzzydsl.train(make_spec(declare_input("a", shapes) + "output y", rules, steps), make_step_data())
    assert model.model.input_terms.names.tolist() == ["t0", "t1", "t2"]
    assert "kept 2 more rules than requested" in model.history.notes[0]


@pytest.mark.parametrize("step", ["prune_conditions", "prune_features(keep = 1)"])
def test_an_alternative_that_coverage_needs_is_not_pruned(step):
    variables = declare_input("a", ["trapezoid(0, 0, 4, 4.5)", "trapezoid(5.5, 6, 10, 10)"])
    variables += declare_input("b", ["triangle(0, 0, 0.9)", "trapezoid(0.5, 0.8, 10, 10)"]) + "output y"
    rules = ["if a is t0 or b is t0 then y = 2", "if a is t1 then y = 8", "if b is t1 then y = 5 with 0.001"]
    assert_no_gap(fuzzydsl.train(make_spec(variables, rules, step), make_step_data()))


def test_a_condition_budget_that_needs_a_gap_is_refused():
    variables = declare_input("a", TWO_TERMS) + "output y"
    spec = make_spec(variables, ["if a is t0 or a is t1 then y = 5"], "prune_conditions(most = 1)")
    with pytest.raises(fuzzydsl.TrainingError, match="would leave inputs on which no rule fires"):
        fuzzydsl.train(spec, make_step_data())


def test_an_unfired_row_never_lowers_a_pruning_candidates_error():
    row_errors = np.array([[[0.5], [9.0], [0.1]], [[0.5], [np.nan], [np.nan]]])
    assert _average_errors(row_errors, None) == pytest.approx([9.6 / 3, 10.5 / 3])


@pytest.mark.parametrize("is_fixed", [False, True])
def test_align_covers_the_new_range(is_fixed):
    variables = declare_input("a", TWO_TERMS, "in [0, 10] (mean = 5, deviation = 4)") + "output y"
    spec = make_spec(variables.replace("t0 =", "fixed t0 =") if is_fixed else variables, TWO_RULES, "align")
    data = pd.DataFrame({"a": np.random.default_rng(0).normal(-50, 5, 100), "y": np.arange(100.0)})
    model = fuzzydsl.train(spec, data)
    assert_no_gap(model)
    assert f"aligned {int(not is_fixed)} of 1 inputs" in model.history.notes[0]


def test_adapt_keeps_the_rules_that_coverage_needs():
    """The rows contradict the first rule and edit the second, which leaves most of the range without a rule."""
    variables = declare_input("a", TWO_TERMS) + declare_input("b", TWO_TERMS) + "output y in {p, q}"
    rules = ["if a is t0 then y is p", "if a is t1 and b is t0 then y is q", "if a is t1 and b is t1 then y is q"]
    data = pd.DataFrame({"a": np.linspace(0, 0.5, 6), "b": 0.0, "y": "q"})
    model = fuzzydsl.train(make_spec(variables, rules, "adapt(alpha = 0.5)", "mamdani"), data)
    assert_no_gap(model)
    assert "kept 2 rules that lack support" in model.history.notes[0]


def test_a_requirement_never_sets_the_only_vote_to_zero():
    variables = declare_input("b", ["z_shape(3, 7)", "s_shape(3, 7)"]) + "input a in [0, 10]\noutput y"
    rules = [f"if b is t{index} then y = 1 + 2 * a with 1" for index in range(2)]
    steps = "fit(epochs = 12, optimizer = adam(rate = 0.2), freeze = [terms, consequents])"
    spec = make_spec(variables, rules, steps, "vote") + "require y rises with a\n"
    model = fuzzydsl.train(spec, make_step_data().eval("y = -y"))
    assert [rule.weight for rule in model.model.rules] == pytest.approx([0, 0], abs=1e-5)
    assert_no_gap(model)


def test_a_rule_whose_gaussian_underflows_is_kept_for_coverage():
    variables = declare_input("a", ["trapezoid(0, 0, 9, 9.5)", "triangle(9, 10, 10)"])
    variables += declare_input("b", ["gaussian(500, 1)"]) + "output y"
    rules = ["if a is t0 then y = 2", "if a is t1 and b is t0 then y = 8"]
    assert_no_gap(fuzzydsl.train(make_spec(variables, rules, "prune_rules(keep = 1)"), make_step_data()))
