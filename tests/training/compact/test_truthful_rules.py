"""What the text of a grown model says must be true of its training rows."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import fuzzydsl
from fuzzydsl.model.rules import AllOf, Hedged, terms_in

OLDER_RECIPE = "fuzzydsl 1\ninputs *\noutput *\nrules vote\nphase p {\ngrow\nprune_conditions\nrefit\nround\n}"


def generate_mixed_table(row_count, is_class, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "gain": np.where(rng.random(row_count) < 0.1, rng.lognormal(8, 1, row_count), 0).round(),
            "age": rng.integers(18, 80, row_count),
            "size": rng.normal(100, 20, row_count),
            "job": rng.choice(list("pqrstuv"), row_count),
        }
    )
    score = (
        2 * (table.gain > 3000)
        + 1.5 * np.exp(-(((table.age - 45) / 12) ** 2))
        + table.job.isin(["p", "s"]) * expit((table["size"] - 100) / 5) * 2
    )
    noise = rng.logistic(size=row_count) * 0.4
    return table.assign(y=np.where(score + noise > 1.3, "yes", "no") if is_class else score + noise)


def compute_term_degrees(model, term, table):
    terms = model.input_terms
    variable, shape, numbers = model.inputs[terms.variables[term]], terms.shape_of(term), terms.numbers_of(term)
    values = table[variable.name]
    if variable.categories:
        members = numbers.astype(int) if shape == "category" else np.flatnonzero(numbers)
        return values.isin([variable.categories[index] for index in members]).to_numpy(float)
    return np.interp(values, numbers, {"ramp_up": [0, 1], "ramp_down": [1, 0], "trapezoid": [0, 1, 1, 0]}[shape])


def compute_truth(model, condition, table):
    if isinstance(condition, Hedged):
        return 1 - compute_truth(model, condition.inner, table)
    if isinstance(condition, AllOf):
        return np.prod([compute_term_degrees(model, term, table) for term in condition.terms], axis=0)
    return np.prod([compute_truth(model, part, table) for part in condition.parts], axis=0)


def get_rule_texts(model):
    text = model.to_text()
    return re.sub(r"\s+", " ", text[text.index("rules vote") : text.index("trained(")])


@pytest.mark.parametrize("recipe", ["compact", OLDER_RECIPE], ids=["compact", "refitted"])
@pytest.mark.parametrize(("row_count", "is_class"), [(300, False), (300, True), (3000, False), (3000, True)])
def test_terms_and_rules_hold_fully_on_some_rows_and_fail_on_others(recipe, row_count, is_class):
    table = generate_mixed_table(row_count, is_class)
    trained = fuzzydsl.loads(fuzzydsl.train(recipe, table).to_text())
    model = trained.model
    assert model.input_terms.named.sum() >= 2 and "edited" not in trained.trained
    for term in np.flatnonzero(model.input_terms.named):
        degrees = compute_term_degrees(model, term, table)
        assert degrees.min() <= 0.1 and degrees.max() >= 0.9
    for rule in (rule for rule in model.rules if len(terms_in(rule.condition))):
        truth = compute_truth(model, rule.condition, table)
        assert truth.max() >= 0.85 and 9 <= truth.sum() <= row_count - 9
    assert all(premise.count(" not ") <= 1 for premise in re.findall("if (.*?) then", get_rule_texts(trained)))


def test_the_seed_and_the_order_of_the_rows_do_not_matter():
    table = generate_mixed_table(30_000, True)
    expected = get_rule_texts(fuzzydsl.train("compact", table, params={"conditions": 5}))
    assert get_rule_texts(fuzzydsl.train("compact", table, params={"conditions": 5}, seed=7)) == expected
    assert get_rule_texts(fuzzydsl.train("compact", table[::-1], params={"conditions": 5})) == expected


@pytest.mark.parametrize("recipe", ["compact", OLDER_RECIPE], ids=["compact", "refitted"])
def test_risky_empty_cells_get_their_own_rule(recipe):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"income": rng.normal(50, 15, 1500), "home": rng.choice(["own", "own", "rent"], 1500)})
    table = table.mask(rng.random(table.shape) < 0.15)
    chances = expit(-3 + 4 * table.income.isna() + 3 * table.home.isna())
    model = fuzzydsl.train(recipe, table.assign(y=np.where(rng.random(1500) < chances, "bad", "good")))
    assert "if income is missing then" in model.to_text() and "if home is missing then" in model.to_text()
    rows = pd.DataFrame({"income": [table.income.mean(), np.nan, 50], "home": ["own", "own", None]})
    assert model.predict_proba(rows)[:, 0] == pytest.approx(expit([-3, 1, 0]), abs=0.08)


def test_filled_cells_shape_no_term_even_without_a_rule_of_their_own():
    rng = np.random.default_rng(0)
    x, is_empty = rng.uniform(0, 10, 1000), rng.random(1000) < 0.3
    # The mean, which fills the cells, lies on the ramp, and the empty rows' target is far from the ramp's value there.
    y = np.where(is_empty, 4, 10 * np.interp(x, [4.8, 8], [0, 1])) + rng.normal(0, 0.1, 1000)
    table = pd.DataFrame({"x": np.where(is_empty, np.nan, x), "y": y})
    model = fuzzydsl.train(OLDER_RECIPE.replace("grow", "grow(conditions = 1)"), table)
    assert model.model.input_terms.values == pytest.approx([4.8, 8], abs=0.3)


@pytest.mark.parametrize("rare_count", [1, 4])
def test_a_few_outliers_of_a_rare_category_get_no_rule(rare_count):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"area": rng.uniform(50, 250, 300), "roof": rng.choice(["tile", "slate", "metal"], 300)})
    table["price"] = 1.2 * table.area + 60 + rng.normal(0, 10, 300)
    table.loc[: rare_count - 1] = [[240 + row, "thatch", 70] for row in range(rare_count)]
    model = fuzzydsl.train("compact", table)
    assert model.input_names == ["area"]
    expected = np.polyval(np.polyfit(table.area, table.price, 1), 80)
    assert model.predict(pd.DataFrame({"area": [80], "roof": ["thatch"]})) == pytest.approx(expected, rel=0.015)


def test_a_vote_for_a_small_pure_category_is_shrunk():
    rng = np.random.default_rng(0)
    kind = np.repeat(["small", "large", "rest"], [12, 300, 3000])
    y = np.where((kind != "rest") | (rng.random(len(kind)) < 0.1), "bad", "good")
    is_kept = kind != "large"
    small = fuzzydsl.train("compact", pd.DataFrame({"kind": kind[is_kept]}), y[is_kept])
    large = fuzzydsl.train("compact", pd.DataFrame({"kind": kind[12:]}), y[12:])
    assert 0.7 < small.predict_proba({"kind": ["small"]})[0, 0] < 0.96 < large.predict_proba({"kind": ["large"]})[0, 0]


@pytest.mark.parametrize(("level_count", "rows_per_level"), [(100, 20), (1200, 3)])
def test_many_levels_are_grouped_into_disjoint_sets(level_count, rows_per_level):
    rng = np.random.default_rng(0)
    levels, means = np.repeat(np.arange(level_count), rows_per_level), rng.uniform(100, 400, level_count)
    table = pd.DataFrame({"zip": [f"z{level}" for level in levels], "y": rng.normal(means[levels], 10)})
    model = fuzzydsl.train("compact", table, params={"conditions": 30})
    assert np.sqrt(np.mean((model.predict(table) - means[levels]) ** 2)) < 9
    mentions = re.findall(r"z\d+", get_rule_texts(model))
    assert len(mentions) == len(set(mentions)) > 0.8 * level_count
    assert model.predict({"zip": ["unseen"]}) == pytest.approx(table.y.mean(), abs=20)


def test_linear_effects_are_linear_terms_and_count_against_the_budget():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(50, 10, (1000, 3)), columns=["a", "b", "step"])
    table["y"] = 2 * table.a - 0.5 * table.b + 30 * (table.step > 55) + rng.normal(0, 0.5, 1000)
    text = get_rule_texts(fuzzydsl.train("compact", table, params={"conditions": 3}))
    # They are listed by the deviation of their contributions: 20, 14 and 5.
    match = re.search(r"r1: always y = (\S+) \* \(a .* r2: if step is high then .* r3: always y = (\S+) \* \(b ", text)
    assert [float(slope) for slope in match.groups()] == pytest.approx([2, -0.5], abs=0.02)
    sizes = fuzzydsl.train("compact", table, params={"conditions": 2}).stats()
    assert sizes["conditions"] + sizes["linear_terms"] == 2
    assert "always" not in fuzzydsl.train(OLDER_RECIPE.replace("grow", "grow(linear = false)"), table).to_text()


def test_terms_start_where_the_weight_of_the_rows_lies():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, 2000)
    table = pd.DataFrame({"x": x, "y": np.where(x > 8, np.interp(x, [8.8, 9.2], [0, 5]), rng.normal(0, 5, 2000))})
    model = fuzzydsl.train("compact", table, weights=np.where(x > 8, 1, 1e-6), params={"conditions": 1})
    assert model.model.input_terms.values == pytest.approx([8.8, 9.2], abs=0.1)


def test_two_rules_on_one_input_do_not_cancel():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, 3000)
    # The small difference between two ramps would fit this exactly, with votes of 20 that no row gets.
    y = 20 * (np.interp(x, [3, 7], [0, 1]) - np.interp(x, [4.5, 5.5], [0, 1])) + rng.normal(0, 0.3, 3000)
    table = pd.DataFrame({"x": x, "y": y})
    model = fuzzydsl.train("compact", table, params={"conditions": 2}).model
    first, second = (
        compute_truth(model, rule.condition, table) * rule.conclusions[0].formulas[0].bias for rule in model.rules[:2]
    )
    assert np.corrcoef(first, second)[0, 1] > -0.81


@pytest.mark.parametrize("has_empty_cells", [False, True])
def test_an_empty_cell_gets_the_average_vote_where_the_mean_lies_beyond_the_ramp(has_empty_cells):
    rng = np.random.default_rng(0)
    x = np.where(rng.random(2000) < 0.2, rng.lognormal(size=2000), 0)
    y = 5 * (x > 0) + rng.normal(0, 0.1, 2000)
    table = pd.DataFrame({"x": np.where(has_empty_cells & (rng.random(2000) < 0.2), np.nan, x), "y": y})
    assert fuzzydsl.train("compact", table).predict({"x": [np.nan]}) == pytest.approx(1, abs=0.2)
    written = OLDER_RECIPE.replace("inputs *", "input x (missing = 0)")
    assert fuzzydsl.train(written, table).model.inputs[0].missing == 0


def test_a_linear_effect_with_a_long_tail_is_not_taken_for_outliers():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.lognormal(0, 1.5, 1000), "copy": 0.0, "noise": rng.normal(size=1000)})
    table = table.assign(copy=-table.x, y=table.x + rng.normal(0, 0.1, 1000))
    model = fuzzydsl.train("compact", table)
    assert model.stats()["linear_terms"] == 1 and model.trained["training_rmse"] < 0.11


def test_a_class_that_one_column_decides_gets_one_rule():
    table = pd.DataFrame(np.random.default_rng(0).integers(0, 2, (1000, 4)), columns=list("abcd"))
    assert fuzzydsl.train("compact", table.assign(y=np.where(table.a, "p", "q"))).input_names == ["a"]


def test_one_value_of_an_integer_gets_a_band():
    rng = np.random.default_rng(0)
    x = rng.integers(0, 6, 500)
    model = fuzzydsl.train("compact", pd.DataFrame({"x": x, "y": 5 * (x == 1) + rng.normal(0, 0.1, 500)}))
    assert re.search(r"around_1 += trapezoid", model.to_text()) and model.trained["training_rmse"] < 0.11


def test_a_steep_exponential_is_one_linear_term_under_a_log_link():
    x = np.random.default_rng(0).normal(size=500)
    recipe = OLDER_RECIPE.replace("output *", "output y (link = log)").replace("prune_conditions\nrefit\n", "")
    model = fuzzydsl.train(recipe, pd.DataFrame({"x": x, "y": np.exp(2 * x)}))
    assert model.predict({"x": [-1, 2]}) == pytest.approx(np.exp([-2, 4]), rel=0.02)
