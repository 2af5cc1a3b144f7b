"""Rows that a step holds out are hidden from the generators and steps before it."""

import numpy as np
import pandas as pd
import pytest

import fuzzydsl
from fuzzydsl.training.steps import STEPS, pruning
from tests.training.samples import blobs, recipe


@pytest.mark.parametrize(
    ("rules", "first_step"),
    [
        ("rules tsk(order = 0) from points(100, width = 0.3)", ""),
        ("rules tsk(and = geometric_mean) from coco", "least_squares(ridge = 1e-6)"),
    ],
)
def test_random_labels_are_not_memorised_before_a_validated_fit(rules, first_step):
    rng = np.random.default_rng(0)
    steps = f"{first_step}\nfit(epochs = 1, optimizer = sgd(rate = 1e-6), validation = 0.4, metrics = [accuracy])"
    inputs = "inputs *" if "points" in rules else "inputs * from clusters(6)"
    model = fuzzydsl.train(recipe(steps, inputs, rules), rng.normal(size=(100, 20)), rng.integers(2, size=100))
    (epoch,) = model.history.fits[0].epochs
    assert epoch["accuracy"] > 0.95
    assert epoch["validation_accuracy"] < 0.7


def test_gates_are_learned_without_the_rows_that_score_the_pruning(monkeypatch):
    fitted_rows, scored_rows = [], []
    fit, compute_row_errors = STEPS["fit"], pruning._compute_row_errors
    monkeypatch.setitem(
        STEPS,
        "fit",
        lambda model, options, run: fitted_rows.append(set(run.data.rows[:, 0])) or fit(model, options, run),
    )
    monkeypatch.setattr(
        pruning,
        "_compute_row_errors",
        lambda model, data: scored_rows.append(set(data.rows[:, 0])) or compute_row_errors(model, data),
    )
    fuzzydsl.train("dg_aletsk", *blobs(100), params={"shrink_folds": "none"})
    assert [len(rows) for rows in (*fitted_rows, scored_rows[0])] == [80, 100, 20]
    assert fitted_rows[0].isdisjoint(scored_rows[0])


@pytest.mark.parametrize("shares", [(0.4, 0.1), (0.1, 0.4)])
def test_fits_with_different_shares_validate_on_unseen_rows(shares):
    rng = np.random.default_rng(0)
    steps = "\n".join(f"fit(epochs = 1, validation = {share}, metrics = [accuracy])" for share in shares)
    spec = recipe(steps, "inputs *", "rules tsk(order = 0) from points(100, width = 0.3)")
    model = fuzzydsl.train(spec, rng.normal(size=(100, 20)), rng.integers(2, size=100))
    assert max(fit.epochs[0]["validation_accuracy"] for fit in model.history.fits) < 0.7


@pytest.mark.parametrize("seed", range(6))
def test_the_only_rows_of_a_class_an_input_or_an_output_are_not_held_out(seed):
    table = pd.DataFrame({"x": np.arange(20.0), "sparse": np.nan, "z": np.nan, "y": ["a"] * 10 + ["b"] * 9 + ["c"]})
    table.loc[19, "x"] = 60
    table.loc[[3, 5], ["sparse", "z"]] = [[1.0, 1.5], [2.0, 2.5]]
    spec = recipe("fit(epochs = 1, validation = 0.5)", "inputs * from grid(5)", "rules mamdani from wang_mendel", "y")
    model = fuzzydsl.train(spec + "output z\n", table, seed=seed)
    assert model.input_names == ["x", "sparse"]
    assert "then y is c" in model.to_text()
