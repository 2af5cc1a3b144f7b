"""An empty cell is not the mean: it places no term, and its own effect is learned."""

import numpy as np
import pandas as pd
import pytest

import fuzzydsl
from fuzzydsl.resources import stock_specs
from tests.laws.laws import assert_all_laws
from tests.training.samples import recipe

SPECS = sorted({*stock_specs()} - {"compact", "cftl", "fine_tune"})
NEW_ROWS = pd.DataFrame(
    {
        "income": [40, 50, 60, np.nan, 50],
        "housing": ["owner", "owner", "owner", "owner", None],
        "age": 40,
    }
)


def create_loans(column, row_count=400, blank_rate=0.9, seed=0):
    """A quarter of `column` is empty. Those rows are bad at `blank_rate`, and the others at 0.05."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "income": rng.normal(50, 15, row_count),
            "housing": rng.choice(["owner", "tenant"], row_count, p=[0.6, 0.4]),
            "age": rng.uniform(20, 69, row_count),
        }
    )
    is_blank = np.arange(row_count) % 4 == 0
    table[column] = table[column].mask(is_blank)
    return table.assign(risk=np.where(rng.random(row_count) < np.where(is_blank, blank_rate, 0.05), "bad", "good"))


def assert_rates_are_learned(model, column, tolerance=0.2):
    rates = fuzzydsl.loads(model.to_text()).predict_proba(NEW_ROWS)[:, 0]
    assert rates[:3] == pytest.approx(0.05, abs=tolerance)
    assert rates[3 if column == "income" else 4] == pytest.approx(0.9, abs=tolerance)


@pytest.mark.parametrize("column", ["income", "housing"])
@pytest.mark.parametrize("spec", SPECS)
def test_a_stock_spec_tells_an_empty_cell_from_the_usual_value(spec, column):
    declared = fuzzydsl.load(spec).model.plan.params
    params = {"epochs": 25, "shrink_folds": "none"} if "batch" in declared else {"shrink_folds": "none"}
    assert_rates_are_learned(fuzzydsl.train(spec, create_loans(column), params=params), column)


@pytest.mark.parametrize("column", ["income", "housing"])
@pytest.mark.parametrize(
    ("rules", "steps"),
    [
        ("tsk(order = 0) from coco", "fit(epochs = 30, optimizer = adam(rate = 0.05))"),
        ("tsk(order = 0) from full", "least_squares\nrebuild(rules = coco)\nleast_squares"),
        ("tsk(order = 0) from points(12)", "least_squares"),
        ("tsk(order = 0) from heads(2, size = 3)", "least_squares"),
        ("mamdani from full", "round"),
        ("mamdani from wang_mendel", "round"),
    ],
)
def test_rules_without_coefficients_get_a_missing_condition(rules, steps, column):
    spec, table = recipe(steps, "inputs * from clusters(2)", f"rules {rules}"), create_loans(column)
    model = assert_all_laws(lambda: fuzzydsl.train(spec, table), table)
    assert f" {column} is missing" in model.to_text()
    assert_rates_are_learned(model, column)


@pytest.mark.parametrize("spec", ["htsk", "mcfis"])
def test_empty_cells_with_no_effect_get_no_test(spec):
    params = {"shrink_folds": "none"} | ({"epochs": 1} if spec == "htsk" else {})
    text = fuzzydsl.train(spec, create_loans("income", blank_rate=0.05), params=params).to_text()
    assert "is missing" not in text
    assert "missing = skip" in text


def test_a_value_that_the_author_chose_still_fills_empty_cells():
    text = fuzzydsl.train(recipe("round", "inputs * (missing = 0) from grid(2)"), create_loans("income")).to_text()
    assert "is missing" not in text
    assert "missing = 0" in text


@pytest.mark.parametrize(
    ("inputs", "rules"),
    [
        ("inputs * from clusters(2)", "tsk from coco"),
        ("inputs * from quantiles(4)", "tsk from coco"),
        ("inputs * from quantiles(4)", "vote from coco"),
        ("inputs *", "tsk from points(20)"),
        ("inputs *", "tsk from heads(rules = 2)"),
        ("inputs * from grid(3)", "mamdani from wang_mendel"),
    ],
)
def test_no_term_is_placed_at_the_mean_for_empty_cells(inputs, rules):
    table = pd.DataFrame({"x": np.tile([1, 9, np.nan], 20) + np.linspace(0, 0.1, 60), "label": ["a", "b", "a"] * 20})
    terms = fuzzydsl.train(recipe("round", inputs, f"rules {rules}"), table).model.input_terms
    assert np.abs(terms.centres[terms.have_shape("gaussian")] - 5).min() > 3


def test_least_squares_solves_the_effect_of_an_empty_cell_and_align_keeps_it(tmp_path):
    x = np.random.default_rng(0).normal(5000, 800, 80)
    is_blank = np.arange(80) % 4 == 0
    table = pd.DataFrame({"x": np.where(is_blank, np.nan, x), "y": np.where(is_blank, 123.0, x / 100)})
    model = fuzzydsl.train(recipe("least_squares(ridge = 0)\nround(digits = 6)", "inputs * from grid(1)"), table)
    assert model.predict([[4000], [np.nan]]) == pytest.approx([40, 123], abs=1e-3)
    model.save(tmp_path / "source.fz")
    spec = f'fuzzydsl 1\nrules from transfer("{(tmp_path / "source.fz").as_posix()}")\nphase move {{\n align\n}}\n'
    moved = fuzzydsl.train(spec, table.assign(x=table.x * 10))
    assert moved.predict([[40_000], [np.nan]]) == pytest.approx([40, 123], abs=0.05)


def test_a_category_that_was_never_empty_has_its_average_effect_when_it_is():
    table = pd.DataFrame({"roof": ["metal"] * 60 + ["tile"] * 40, "x": np.linspace(0, 1, 10).tolist() * 10})
    table["y"] = np.where(table.roof == "tile", 100, 0) + table.x
    model = fuzzydsl.train(recipe("least_squares(ridge = 0)", "inputs * from grid(1)"), table)
    assert model.predict(pd.DataFrame({"roof": ["metal", "tile", None], "x": 0})) == pytest.approx(
        [0, 100, 40], abs=1e-6
    )


def test_pruning_by_gates_in_conditions_keeps_an_input_for_its_empty_cells():
    model = fuzzydsl.train("dg_tsk", create_loans("income"), params={"least_features": 1, "zeta_features": 0})
    assert_rates_are_learned(model, "income")


def test_an_input_that_loses_its_missing_condition_still_accepts_empty_cells():
    table = create_loans("income", blank_rate=0.5)[["income", "risk"]]
    table.loc[table.income.isna(), "risk"] = ["bad", "good"] * 50
    model = fuzzydsl.train("mcfis", table, params={"shrink_folds": "none"})
    assert "is missing" not in model.to_text()
    assert fuzzydsl.loads(model.to_text()).predict([[np.nan]]) == ["good"]


@pytest.mark.parametrize(("source", "spec"), [("mcfis", "cftl"), ("anfis", "fine_tune")])
def test_transfer_keeps_the_effect_of_an_empty_cell(source, spec, tmp_path):
    fuzzydsl.train(source, create_loans("income"), params={"shrink_folds": "none"}).save(tmp_path / "source.fz")
    params = {"source": tmp_path / "source.fz", "folds": "none"}
    model = fuzzydsl.train(spec, create_loans("income", seed=1), params=params)
    assert model.predict(NEW_ROWS[1:4]).tolist() == ["good", "good", "bad"]


def test_a_wide_model_with_an_empty_column_is_still_written_as_vectors():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(60, 60)), np.arange(60) % 2
    X[1:40:2, 7] = np.nan
    text = fuzzydsl.train("htsk", X, y, params={"epochs": 1, "shrink_folds": "none"}).to_text()
    assert "\ninput " not in text
    assert "(features - mean)" in text
    assert "(x8 is missing)" in text
