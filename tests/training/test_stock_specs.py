import numpy as np
import pytest

import fuzzydsl
from fuzzydsl.resources import stock_specs
from tests.training.samples import blobs, wave

LEARNERS = [name for name in stock_specs() if name not in ("cftl", "fine_tune")]


def shortened(spec):
    declared = fuzzydsl.load(spec).model.plan.params
    return {name: 150 for name, value in declared.items() if name.endswith("epochs") and value.value > 150}


@pytest.mark.parametrize("spec", LEARNERS)
def test_learns_classes(spec):
    model = fuzzydsl.train(spec, *blobs(), params=shortened(spec))
    assert model.evaluate(*blobs(seed=1))["accuracy"] > 0.85


@pytest.mark.parametrize("spec", LEARNERS)
def test_learns_unscaled_numbers(spec):
    model = fuzzydsl.train(spec, *wave(), params=shortened(spec))
    assert model.evaluate(*wave(seed=1))["r2"] > 0.7


@pytest.mark.parametrize("spec", ["fsre_adatsk_wide", "dg_aletsk"])
def test_finds_five_inputs_among_a_thousand(spec):
    model = fuzzydsl.train(spec, *blobs(60, 1000, classes=2, informative=5))
    assert {"x1", "x2", "x3", "x4", "x5"} <= set(model.input_names)
    assert model.stats()["features"] <= 20
    assert model.stats()["rules"] <= 10
    assert model.evaluate(*blobs(60, 1000, classes=2, informative=5, seed=1))["accuracy"] > 0.95


def test_plain_descent_does_not_diverge_on_wide_data():
    X, y = blobs(40, 1500, classes=2, informative=100)
    model = fuzzydsl.train("adatsk", X, y, params={"epochs": 40})
    losses = [epoch["loss"] for epoch in model.history.fits[0].epochs]
    assert max(losses) <= losses[0] * 1.01
    assert losses[-1] < losses[0] / 4


def test_a_full_grid_on_wide_data_is_refused_with_a_spec_that_suits():
    with pytest.raises(fuzzydsl.TrainingError, match=r"full grid on 2,000 inputs.*htsk"):
        fuzzydsl.train("anfis", np.random.default_rng(0).normal(size=(20, 2000)), np.arange(20) % 2)


@pytest.mark.parametrize("spec", ["mhtsk", "htsk", "dg_tsk", "compact"])
def test_the_order_of_the_columns_does_not_change_the_model(spec):
    X, y = blobs(120, 12, classes=2, informative=3)
    y = np.where(np.arange(120) % 7 == 0, 1 - y, y)
    forward, backward = (fuzzydsl.train(spec, rows, y).predict_proba(rows) for rows in (X, X[:, ::-1]))
    np.testing.assert_allclose(backward, forward, atol=1e-3)
