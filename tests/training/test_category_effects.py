"""What generated rules say of a category is shrunk by its support."""

import numpy as np
import pandas as pd
import pytest

import fuzzydsl
from tests.training.samples import recipe


def create_houses(thatch_count):
    """The price is 1.2 · area + 60, but the thatched houses are all large and cost 130."""
    rng = np.random.default_rng(0)
    area = np.append(rng.uniform(50, 240, 200), rng.uniform(190, 240, thatch_count))
    roof = np.array(["tile", "slate"] * 100 + ["thatch"] * thatch_count)
    price = np.where(roof == "thatch", 130, 1.2 * area + 60) + rng.normal(0, 5, len(area))
    return pd.DataFrame({"area": area, "roof": roof, "price": price})


@pytest.mark.parametrize("thatch_count", [2, 10, 15])
@pytest.mark.parametrize("spec", ["mhtsk", "admtsk", "mbgd_rda", "dg_aletsk", "anfis", "mcfis"])
def test_a_few_outlying_rows_give_no_absurd_price(spec, thatch_count):
    model = fuzzydsl.train(spec, create_houses(thatch_count), params={"shrink_folds": "none"})
    tile, thatch = model.predict(pd.DataFrame({"area": 80, "roof": ["tile", "thatch"]}))
    assert tile == pytest.approx(156, abs=25)
    assert 50 < thatch < 300


def test_a_coefficient_is_scaled_by_the_rows_of_its_category():
    table = pd.DataFrame({"roof": ["tile"] * 200 + ["thatch"] * 6, "x": np.arange(206) % 2})
    table["y"] = np.where(table.roof == "tile", 0.5, 100.5)
    inputs = "input roof in {tile, thatch, glass}\ninput x from grid(1)"
    model = fuzzydsl.train(recipe("least_squares(ridge = 0)", inputs), table)
    mean = 100 * (6 * 6 / 30) / (200 + 6 * 6 / 30)
    expected = np.array([0, mean + 6 / 30 * (100 - mean), mean]) + 0.5
    assert model.predict(pd.DataFrame({"roof": ["tile", "thatch", "glass"], "x": 0})) == pytest.approx(
        expected, abs=1e-6
    )


def test_a_rare_declared_category_shares_the_rules_of_the_others_in_crisp_sets():
    inputs = "input area from grid(2)\ninput roof in {tile, slate, thatch, glass}"
    model = fuzzydsl.train(
        recipe("least_squares\nfit(epochs = 3)", inputs, "rules tsk(using = [area]) from full"), create_houses(2)
    )
    assert len(model.model.rules) == 4
    assert "roof is {tile, thatch, glass}" in model.to_text()
    assert model.predict(pd.DataFrame({"area": 80, "roof": ["thatch", "glass"]})) == pytest.approx(156, abs=10)


def create_postcodes(counts):
    """Training rows with `counts` rows for each postcode, and one test row for each. The noise deviation is 10."""
    rng = np.random.default_rng(0)
    codes = np.append(np.repeat(np.arange(len(counts)), counts), np.arange(len(counts)))
    table = pd.DataFrame({"postcode": [f"z{code}" for code in codes], "x": rng.normal(size=len(codes))})
    table["price"] = 300 + rng.normal(0, 80, len(counts))[codes] + rng.normal(0, 10, len(codes))
    return table[: -len(counts)], table[-len(counts) :]


@pytest.mark.parametrize(
    ("spec", "counts"),
    [
        ("htsk", [3] * 150),
        ("htsk", [2] * 150),
        ("tsk", [6] * 20),
        ("adatsk", [10] * 40),
        ("htsk", [200] * 5 + [3] * 40),
        ("mhtsk", [200] * 5 + [3] * 40),
    ],
)
def test_small_levels_that_predict_keep_their_effects(spec, counts):
    training, test = create_postcodes(counts)
    means = test.postcode.map(training.groupby("postcode").price.mean())
    assert fuzzydsl.train(spec, training).evaluate(test)["rmse"] < 1.5 * np.sqrt(np.mean((means - test.price) ** 2))


def test_small_levels_that_predict_keep_their_effects_on_classes():
    training, test = (table.assign(price=table.price > 300) for table in create_postcodes([3] * 150))
    probabilities = fuzzydsl.train("htsk", training).predict_proba(test)[:, 1]
    assert np.mean((probabilities - test.price) ** 2) < 0.1


def test_two_inputs_with_the_same_levels_share_one_effect():
    training, test = (table.assign(town=table.postcode) for table in create_postcodes([4] * 60))
    assert fuzzydsl.train("htsk", training, target="price", params={"epochs": 1}).evaluate(test)["rmse"] < 15
