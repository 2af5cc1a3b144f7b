import math

import numpy as np
import pytest

import fuzzydsl
from tests.training.samples import blobs, frame, recipe

DATA = frame(*blobs(inputs=8, informative=3))
GRID = {"inputs": "inputs * from grid(5)"}


def trained(steps, data=DATA, **parts):
    return fuzzydsl.train(recipe(steps, **GRID | parts), data)


@pytest.mark.parametrize(
    ("function", "openness"),
    [
        ("signed", 0.01 * math.sqrt(math.exp(1 - 0.01**2))),
        ("bump", 0.1**2 * math.exp(1 - 0.1**2)),
        ("saturating(start = 0.2)", 1 - math.exp(-10 * 0.2**2)),
    ],
)
def test_gate_functions(function, openness):
    (fit,) = trained(f"fit(epochs = 0, gate = both, gate_function = {function})").history.fits
    assert [*fit.feature_gates.values(), *fit.rule_gates.values()] == pytest.approx([openness] * 13, 1e-5)


@pytest.mark.parametrize("where", ["consequents", "conditions"])
def test_gates_fold_into_the_model_that_is_returned(where):
    gates = f"gate = both, gate_features_in = {where}"
    fit = f"fit(epochs = 15, {gates}, optimizer = adam(rate = 0.05), metrics = [log_loss])"
    model = trained(f"{fit}\n{fit.replace('15', '2')}")
    first, second = model.history.fits
    assert second.epochs[0]["loss"] == pytest.approx(first.epochs[-1]["log_loss"], abs=0.05)
    chosen = model.predict_proba(DATA)[np.arange(len(DATA)), DATA.label]
    assert -np.log(chosen).mean() == pytest.approx(second.epochs[-1]["log_loss"], abs=1e-5)


@pytest.mark.parametrize(
    ("penalty", "formula"),
    [("l1(2)", lambda m: 2 * m), ("entropy(2)", lambda m: -2 * (m * math.log(m) + (1 - m) * math.log(1 - m)))],
)
def test_penalties_are_their_formulas(penalty, formula):
    plain, pushed = (
        trained(f"fit(epochs = 1, batch = all, gate = features, penalty = {p})") for p in ("none", penalty)
    )
    added = pushed.history.fits[0].epochs[0]["loss"] - plain.history.fits[0].epochs[0]["loss"]
    assert added == pytest.approx(8 * formula(0.01 * math.sqrt(math.exp(1 - 0.01**2))), 1e-4)


GATED = "fit(epochs = 150, gate = features, batch = all, optimizer = sgd, loss = squared)"


@pytest.mark.parametrize("zeta", [0.1, 0.5, 0.97])
def test_zeta_keeps_what_is_above_its_threshold(zeta):
    model = trained(f"{GATED}\nprune_features(zeta = {zeta})")
    gates = {name: abs(value) for name, value in model.history.fits[0].feature_gates.items()}
    threshold = max(gates.values()) - zeta * (max(gates.values()) - min(gates.values()))
    assert model.input_names == [name for name, value in gates.items() if value > threshold]


def test_pruning_removes_inputs_from_the_text_and_the_tensors():
    model = trained(f"{GATED}\nprune_features(keep = 3)")
    assert model.input_names == ["a", "b", "c"]
    assert "input d" not in model.to_text()
    assert fuzzydsl.compile(model).coefficients.shape == (5, 3, 3)
    assert np.mean(model.predict(DATA[["c", "b", "a"]]) == DATA.label) > 0.9


def test_a_pruned_input_is_held_at_its_mean():
    parts = {"rules": "rules tsk(over = [a]) from coco"}
    whole, pruned = trained(GATED, **parts), trained(f"{GATED}\nprune_features(keep = 3)", **parts)
    held = DATA.assign(**{variable.name: variable.mean for variable in whole.model.inputs[3:]})
    assert pruned.scores(DATA) == pytest.approx(whole.scores(held))


def test_a_model_trained_on_a_bare_array_keeps_its_width():
    X, y = blobs(inputs=8, informative=3)
    model = fuzzydsl.loads(fuzzydsl.train(recipe(f"{GATED}\nprune_features(keep = 3)"), X[:, ::-1], y).to_text())
    assert model.input_names == ["x6", "x7", "x8"]
    assert np.mean(model.predict(X[:, ::-1]) == y) > 0.9


def test_at_least_one_rule_is_kept_for_each_class():
    assert trained("fit(epochs = 20, gate = rules)\nprune_rules(zeta = 0)").stats()["rules"] == 3


def test_a_search_drops_the_noise():
    model = trained(f"{GATED.replace('features', 'features, validation = 0.3')}\nsearch_pruning")
    assert model.input_names == ["a", "b", "c"]
    assert "on held-out rows" in model.history.notes[-1]


def test_rebuilding_works_on_the_inputs_that_are_left():
    model = trained(f"{GATED}\nprune_features(keep = 3)\nrebuild(terms = grid(4), rules = en_frb, order = 0)")
    assert model.stats() == {"features": 3, "rules": 4 * 7, "conditions": 4 * 7 * 3, "numbers": 3 * 4 * 2 + 4 * 7 * 3}


def test_gates_do_not_outlive_a_rebuild():
    with pytest.raises(fuzzydsl.TrainingError, match="no gates on features"):
        trained(f"{GATED}\nrebuild(rules = coco)\nprune_features(zeta = 0.5)")


def test_select_rules_keeps_those_that_separate_the_classes():
    parts = {"inputs": "inputs *", "rules": "rules tsk from heads(24, size = 1, rules = 2)"}
    model = trained("select_rules(peak = 0, separation = 0.15)", **parts)
    assert model.stats()["rules"] == 8
    assert set(model.input_names) <= {"a", "b", "c"}
