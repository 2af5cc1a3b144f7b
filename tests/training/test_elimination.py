"""Pruning by loss increase, on Mamdani models too, and row weights in the steps that select and adapt rules."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import mannwhitneyu

import fuzzydsl
from fuzzydsl.backend.predictor import Predictor
from fuzzydsl.model.catalogue import Choice
from fuzzydsl.model.editing import keep_inputs, keep_rules
from fuzzydsl.training.compact import ablation, switching
from fuzzydsl.training.compact.pruning import _remove_conditions
from fuzzydsl.training.dataset import Dataset
from fuzzydsl.training.descent.learner import Learner
from fuzzydsl.training.steps.pruning import _separations
from tests.training.samples import recipe

RNG = np.random.default_rng(0)
DATA = pd.DataFrame(RNG.random((120, 3)), columns=list("abc"))
DATA["y"] = 4 * DATA.a + RNG.normal(0, 0.1, len(DATA))
DATASET = Dataset(("a", "b", "c"), DATA[list("abc")].to_numpy(), DATA[["y"]].to_numpy())


def train_grid(steps, term_count=3, rules="mamdani", data=DATA):
    output = "y from grid(5)" if "mamdani" in rules else "y"
    return fuzzydsl.train(recipe(steps, f"inputs * from grid({term_count})", f"rules {rules} from full", output), data)


def compute_rmse(model):
    return float(np.sqrt(np.mean((model.predict(DATA) - DATA.y) ** 2)))


@pytest.mark.parametrize("rules", ["mamdani", "tsk(and = geometric_mean)"])
@pytest.mark.parametrize(
    ("switch", "remove"),
    [
        (switching.switch_rules, lambda model: keep_rules(model, np.arange(len(model.rules)) != 1)),
        (switching.switch_inputs, lambda model: keep_inputs(model, np.array([0, 2]))),
        (switching.switch_conditions, lambda model: _remove_conditions(model, np.arange(24) == 1)),
    ],
)
def test_an_ablation_measures_the_model_without_that_part(switch, remove, rules):
    model = train_grid("fit(epochs = 2)", 2, rules).model
    pruned = remove(model)
    before, after = (
        (Predictor(one)(DATASET.for_model(one).rows, False)[:, 0] - DATA.y) ** 2 for one in (model, pruned)
    )
    increase, _ = ablation.Ablation(model, switch(model, DATASET.rows), DATASET).measure(np.array([1]))
    assert increase == pytest.approx((after.sum() - before.sum()) / 2 / before.mean(), rel=1e-3, abs=1e-3)


def test_sampled_loss_increases_track_the_exact_ones(monkeypatch):
    model = train_grid("round").model
    measurer = ablation.Ablation(model, switching.switch_conditions(model, DATASET.rows), DATASET)
    exact = measurer.rank(np.ones(81, bool), ())
    monkeypatch.setattr(ablation, "_RANKING_PASSES", 27)
    sampled = measurer.rank(np.ones(81, bool), switching.iterate_condition_importances(model, DATASET.rows))
    assert not np.array_equal(sampled, exact)
    assert np.abs(sampled - exact).mean() < 0.25 * np.abs(exact).mean()


def test_prune_conditions_takes_over_a_thousand():
    model = train_grid("prune_conditions(rows = 20, cost = 1e9)", 7)
    assert model.history.notes[-1] == "learn: pruned 686 of 1029 conditions"


def test_mamdani_rules_and_conditions_are_pruned_without_gates():
    whole, pruned = train_grid("round"), train_grid("prune_rules\nprune_conditions")
    assert pruned.stats()["conditions"] < whole.stats()["conditions"] / 2
    assert compute_rmse(pruned) < 1.1 * compute_rmse(whole)


@pytest.mark.parametrize(
    ("options", "count"), [("keep = 4", 4), ("keep = 25", 25), ("most = 2", 2), ("least = 26", 26)]
)
def test_limits_apply_without_gates(options, count):
    assert train_grid(f"prune_rules({options})").stats()["rules"] == count


@pytest.mark.parametrize("rules", ["mamdani", "tsk"])
def test_the_relevant_input_is_kept_without_gates(rules):
    assert train_grid("fit(epochs = 3)\nprune_features(keep = 1)", rules=rules).input_names == ["a"]


def test_mamdani_rule_gates_are_the_weights():
    model = train_grid("round", 2).model
    fit = Choice("step", "fit", {"gate": "rules", "batch": "all", "freeze": (Choice("parameter_kind", "terms"),)})
    penalised = fit.with_options({"penalty": Choice("penalty", "l1", {"weight": 2.0})})
    plain, learner = (Learner(model, one, DATASET, None, np.random.default_rng(0), "cpu") for one in (fit, penalised))
    assert learner.run_epoch(0.1) - plain.run_epoch(0.1) == pytest.approx(2 * len(model.rules))
    gated = learner.to_model()
    assert gated.gates.rules_open.tolist() == [rule.weight for rule in gated.rules]
    assert gated.gates.rules_open == pytest.approx(np.exp(-0.1), rel=1e-4)


@pytest.mark.parametrize("max_count", [1, 3])
def test_weighted_separation_is_mann_whitney_on_repeated_rows(max_count):
    shares, labels, counts = (
        RNG.integers(6, size=(30, 4)) / 5,
        np.arange(30) % 2.0,
        RNG.integers(max_count, size=30) + 1,
    )
    first, second = (np.repeat(shares[labels == label], counts[labels == label], axis=0) for label in (0, 1))
    pairs = len(first) * len(second)
    expected = np.abs(mannwhitneyu(first, second).statistic - pairs / 2) / np.sqrt(pairs * (counts.sum() + 1) / 12)
    assert _separations(shares, labels, counts * 1.0, True) == pytest.approx(expected)


TWO_INPUTS = "".join(f"input {name} in [0, 1] {{\nlo = gaussian(0, 0.3)\nhi = gaussian(1, 0.3)\n}}\n" for name in "ab")


@pytest.mark.parametrize("heavy", ["a", "b"])
def test_select_rules_follows_the_heavy_rows(heavy):
    follows = np.where(np.arange(len(DATA)) % 2, "a", "b")
    data = DATA[["a", "b"]].assign(y=np.where(follows == "a", DATA.a, DATA.b))
    rules = "rules vote {\nif a is hi then y = 1\nif b is hi then y = 1\n}"
    spec = recipe("select_rules(peak = 0, separation = 0.5)", TWO_INPUTS, rules, "y")
    assert fuzzydsl.train(spec, data, weights=np.where(follows == heavy, 9.5, 1)).input_names == [heavy]


@pytest.mark.parametrize(("weight", "expected"), [(0.5, "p"), (4.5, "q")])
def test_adapt_counts_support_by_weight(weight, expected):
    data = pd.DataFrame({"a": np.linspace(0, 0.1, 12), "b": 0.0, "y": [*"ppq"] * 4})
    rules = "rules mamdani {\nif a is lo and b is lo then y is p\nif a is hi and b is hi then y is q\n}"
    model = fuzzydsl.train(
        recipe("adapt", TWO_INPUTS, rules, "y in {p, q}"), data, weights=np.where(data.y == "q", weight, 1)
    )
    assert set(model.predict(data)) == {expected}


def test_align_matches_the_weighted_moments():
    inputs = "input a in [-9, 9] (mean = 0, deviation = 1) {\nmid = gaussian(0, 1)\n}"
    weights = DATA.a.to_numpy() ** 3
    model = fuzzydsl.train(
        recipe("align", inputs, "rules tsk {\nif a is mid then y = 1\n}", "y"), DATA, weights=weights
    )
    mean = np.average(DATA.a, weights=weights)
    deviation = np.sqrt(np.average((DATA.a - mean) ** 2, weights=weights))
    assert model.model.input_terms.values == pytest.approx([mean, deviation], rel=1e-3)


@pytest.mark.parametrize("step", ["prune_rules(zeta = 0.2)", "search_pruning(rules = [0.2])"])
def test_mamdani_rules_are_pruned_by_their_gates(step):
    model = train_grid(f"fit(epochs = 3, gate = rules)\n{step}")
    gates = np.array(list(model.history.fits[0].rule_gates.values()))
    assert model.stats()["rules"] == (gates > gates.max() - 0.2 * np.ptp(gates)).sum() < len(gates)
