import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.datasets import load_breast_cancer, load_digits, load_wine, make_friedman1
from sklearn.tree import DecisionTreeRegressor

import fuzzydsl
from fuzzydsl.errors import TrainingError
from fuzzydsl.model.rules import terms_in

LADDER = ["very_low", "low", "fairly_low", "medium", "fairly_high", "high", "very_high"]


def spec(declarations="output *", rules="rules vote", grow="grow"):
    steps = f"{grow}\nprune_conditions\nmerge_terms\nmerge_rules\nrefit\nround(digits = 3)"
    return f"fuzzydsl 1\ninputs *\n{declarations}\n{rules}\nphase learn {{\n{steps}\n}}\n"


def table(count=400, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.uniform(0, 10, (count, 3)), columns=list("abc")), rng


def rule_lines(model):
    return [line.strip() for line in model.to_text().splitlines() if " if " in line]


def count_conditions(model):
    return model.stats()["conditions"] + model.stats()["linear_terms"]


def assert_readable(model, budget):
    assert count_conditions(model) <= budget
    terms = model.model.input_terms
    premises = [line.split(" if ")[1].split(" then ")[0] for line in rule_lines(model)]
    assert len(set(premises)) == len(premises)
    assert all(len(terms_in(rule.condition)) <= 3 for rule in model.model.rules)
    for variable in range(len(model.model.inputs)):
        assert (terms.named & (terms.variables == variable)).sum() <= max(4, model.model.outputs[0].width // 2)
        own = [t for t in np.flatnonzero(terms.variables == variable) if terms.names[t] in LADDER]
        own.sort(key=lambda term: LADDER.index(terms.names[term]))
        assert (np.diff(terms.centres[own]) >= 0).all()
        for term in own:
            if terms.shape_of(term) != "trapezoid":
                assert terms.names[term].endswith("low" if terms.shape_of(term) == "ramp_down" else "high")


@pytest.mark.parametrize(("load", "least"), [(load_wine, 0.93), (load_breast_cancer, 0.94)])
def test_it_is_accurate_and_readable_on_held_out_rows(load, least):
    X, y = load(return_X_y=True)
    model = fuzzydsl.train("compact", X[::2], y[::2])
    assert (model.predict(X[1::2]) == y[1::2]).mean() > least
    assert_readable(model, 12)
    assert np.array_equal(fuzzydsl.loads(model.to_text()).predict_proba(X), model.predict_proba(X))
    assert fuzzydsl.train("compact", X[::2], y[::2]).to_text() == model.to_text()


def test_the_budget_follows_the_classes_and_a_rule_scores_few_of_them():
    X, y = load_digits(return_X_y=True)
    model = fuzzydsl.train("compact", X[:1000:2], y[:1000:2])
    assert 24 <= count_conditions(model) <= 30
    assert all(len(list(rule.formulas())) <= 3 for rule in model.model.rules[:-1])
    assert (model.predict(X[1:1000:2]) == y[1:1000:2]).mean() > 0.85
    assert_readable(model, 30)


@pytest.mark.parametrize("budget", [1, 2, 5, 20])
def test_it_never_goes_over_the_budget(budget):
    model = fuzzydsl.train("compact", *make_friedman1(300, random_state=0), params={"conditions": budget})
    assert count_conditions(model) >= min(budget, 12)
    assert_readable(model, budget)


def test_numbers_beat_a_tree_of_the_same_size():
    X, y = make_friedman1(1000, noise=1, random_state=0)
    models = fuzzydsl.train("compact", X[:500], y[:500]), DecisionTreeRegressor(max_leaf_nodes=13).fit(X[:500], y[:500])
    ours, tree = (np.sqrt(np.mean((model.predict(X[500:]) - y[500:]) ** 2)) for model in models)
    assert ours < 0.5 * tree


def test_it_recovers_a_planted_rule():
    X, rng = table()
    y = 1 + 5 * np.interp(X.a, [5, 7], [0, 1]) * np.interp(X.b, [2, 6], [1, 0]) + rng.normal(0, 0.1, len(X))
    model = fuzzydsl.train("compact", X.assign(y=y), params={"conditions": 2})
    (line,) = rule_lines(model)
    assert line.startswith("r1: if a is high and b is low then y = ")
    assert float(line.split("= ")[1]) == pytest.approx(5, abs=0.2)
    assert sorted(model.model.input_terms.values) == pytest.approx([2, 5, 6, 7], abs=0.1)


@pytest.mark.parametrize("flipped", [0, 0.04])
def test_crisp_labels_on_a_long_tail_get_just_their_rule(flipped):
    rng = np.random.default_rng(0)
    X = np.exp(2 * rng.normal(size=(400, 5)))
    model = fuzzydsl.train("compact", X, (X[:, 1] > 1) ^ (rng.random(400) < flipped))
    assert model.stats()["conditions"] == 1 and (model.predict(X) == (X[:, 1] > 1)).mean() > 0.98


def test_it_finds_a_pair_that_has_no_main_effects():
    X = np.random.default_rng(0).normal(size=(800, 8))
    y = (X[:, 2] > 0) ^ (X[:, 5] > 0)
    assert (fuzzydsl.train("compact", X[:400], y[:400]).predict(X[400:]) == y[400:]).mean() > 0.9


def test_noise_and_constants_get_few_rules():
    X, rng = table()
    assert fuzzydsl.train("compact", X, rng.normal(size=len(X))).stats()["conditions"] <= 3
    assert fuzzydsl.train("compact", X, np.full(len(X), 2.5)).predict(X) == pytest.approx(2.5)


def test_categories_are_used_alone_and_in_groups():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"shop": rng.choice(list("pqrstuvw"), 400), "open": rng.choice(["yes", "no"], 400)})
    y = 3.0 * X.shop.isin(["q", "t", "v"]) + 1.0 * (X.open == "yes") + rng.normal(0, 0.1, 400)
    model = fuzzydsl.train("compact", X, y.rename("y"), params={"conditions": 2})
    assert "shop is {q, t, v}" in model.to_text()
    assert np.sqrt(np.mean((model.predict(X) - y) ** 2)) < 0.12


@pytest.mark.parametrize("policy", ["mean", "skip"])
def test_empty_cells(policy):
    X, rng = table()
    is_empty = rng.random(len(X)) < 0.2
    # An empty cell acts as a high value, which only `skip` can say in one condition.
    y = 4 * np.where(is_empty, 1, expit(2 * (X.a - 7))) + rng.normal(0, 0.1, len(X))
    X.loc[is_empty, "a"] = np.nan
    model = fuzzydsl.train(spec(f"input a (missing = {policy})\noutput *", grow="grow(conditions = 1)"), X, y)
    error = np.sqrt(np.mean((model.predict(X) - y) ** 2))
    assert error < 0.15 if policy == "skip" else 0.15 < error < y.std()


def test_row_weights_decide_between_two_stories():
    X, _ = table()
    is_first = np.arange(len(X)) % 2 == 0
    y = np.where(is_first, X.a > 5, X.b > 5)
    for weights, column in ((np.where(is_first, 1, 0.01), "a"), (np.where(is_first, 0.01, 1), "b")):
        for rows in (5000, 150):
            model = fuzzydsl.train(spec(grow=f"grow(conditions = 1, rows = {rows})"), X, y, weights=weights)
            assert model.input_names == [column]


def test_a_sample_keeps_rare_classes_and_their_shares():
    X, rng = table(4000)
    y = np.where(X.a > 9.5, "rare", np.where(rng.random(len(X)) < 0.2, "some", "most"))
    model = fuzzydsl.train("fuzzydsl 1\ninputs *\noutput *\nrules vote\nphase p { grow(rows = 400) }", X, y)
    assert model.predict(pd.DataFrame({"a": [9.99], "b": [5], "c": [5]})) == ["rare"]
    assert model.predict_proba(X).mean(0) == pytest.approx([0.76, 0.05, 0.19], abs=0.03)


def test_a_periodic_input_wraps():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"hour": rng.uniform(0, 24, 400)})
    y = 5 * np.interp((X.hour + 12) % 24 + 12, [19, 22, 24, 27], [0, 1, 1, 0]) + rng.normal(0, 0.1, 400)
    model = fuzzydsl.train(
        spec("input hour in [0, 24] (periodic)\noutput *", grow="grow(conditions = 1)"), X.assign(y=y)
    )
    assert "around_23 = trapezoid(" in model.to_text()
    assert model.model.input_terms.values == pytest.approx([19, 22, 24, 27], abs=0.2)


def test_a_log_link_multiplies():
    X, rng = table(600)
    mean = 3 * 4 ** expit(2 * (X.a - 5)) * 2 ** expit(2 * (X.b - 5))
    model = fuzzydsl.train(spec("output y (link = log)", grow="grow(conditions = 2)"), X.assign(y=rng.poisson(mean)))
    assert np.abs(np.log(model.predict(X) / mean)).mean() < 0.06


def test_a_threshold_decides_the_positive_class():
    X, rng = table()
    y = np.where(rng.random(len(X)) < X.a / 10, "bad", "good")
    model = fuzzydsl.train(spec("output y in {good, bad} (positive = bad, threshold = 0.2)"), X.assign(y=y))
    chances = model.predict_proba(X)[:, 1]
    assert ((chances > 0.2) & (chances < 0.5)).any()
    assert np.array_equal(model.predict(X) == "bad", chances >= 0.2)


def test_over_and_using_limit_the_inputs():
    X, _ = table()
    y = (X.a + X.b + X.c).rename("y")
    assert fuzzydsl.train(spec(rules="rules vote(over = [a, c])"), X, y).input_names == ["a", "c"]
    tsk = "fuzzydsl 1\ninputs * from grid(2)\noutput *\nrules tsk(over = [a], using = [b]) from full\nphase p { refit }"
    assert all(
        re.fullmatch(r"r\d: if a is \w+ then y = [^ac]*b[^ac]*", line) for line in rule_lines(fuzzydsl.train(tsk, X, y))
    )


def test_several_outputs_share_the_budget():
    X, _ = table()
    data = X.assign(y=X.a * 2, z=np.where(X.b > 5, "up", "down"))
    model = fuzzydsl.train(spec("output y\noutput z", grow="grow(conditions = 4)"), data)
    predicted = model.predict(X)
    assert model.stats()["conditions"] <= 4
    assert np.abs(predicted[:, 0] - data.y).mean() < 0.3 and (predicted[:, 1] == data.z).mean() > 0.95


def test_wide_data_is_screened():
    X = np.random.default_rng(0).normal(size=(80, 1500))
    model = fuzzydsl.train("compact", X, X[:, 1234] > 0)
    assert " x1235 is " in rule_lines(model)[0]


def test_an_input_keeps_to_the_terms_that_its_author_gave():
    X, _ = table()
    terms = "input a in [0, 10] {\n young = z_shape(2, 4)\n fixed old = s_shape(6.123456, 8)\n}\noutput *"
    model = fuzzydsl.train(spec(terms), X, 2.0 * (X.a < 3) + 3.0 * (X.a > 7) + X.b / 5)
    own = model.model.input_terms
    assert sorted(own.names[own.variables == model.input_names.index("a")]) == ["old", "young"]
    assert "fixed old = s_shape(6.123456, 8)" in re.sub(" +", " ", model.to_text())


POLICY = "fixed policy: if a is extreme then y is bad with 12.3456"


def with_policy(steps):
    return f"""fuzzydsl 1
input a in [0, 10] {{ extreme = s_shape(7.5123456, 8) }}
inputs *
output y in {{good, bad}}
rules vote {{
  {POLICY}
}}
phase learn {{
  {steps}
}}"""


def test_a_policy_overrides_data_that_goes_against_it():
    X, rng = table()
    data = X.assign(y=np.where((X.a < 8) & (X.b + rng.normal(size=len(X)) > 5), "bad", "good"))
    model = fuzzydsl.train(
        with_policy("grow(linear = false)\nmerge_terms\nmerge_rules\nprune_conditions(most = 3)\nrefit\nround"), data
    )
    assert (model.predict(X[X.a > 8]) == "bad").all()
    assert (model.predict(X[X.a < 7]) == data.y[X.a < 7]).mean() > 0.85
    assert any("policy outvotes all others" in note for note in model.history.notes)
    assert model.stats()["conditions"] <= 3


def test_rules_for_clean_data_stay_too_weak_to_outvote_a_policy():
    X, _ = table()
    text = with_policy("grow\nrefit").replace("12.3456", "7")
    model = fuzzydsl.train(text, X.assign(y=np.where(X.b > 5, "bad", "good")))
    assert (model.predict(X) == np.where((X.a > 8) | (X.b > 5), "bad", "good"))[(X.a > 8) | (X.a < 7.5)].mean() > 0.99


def test_a_policy_beside_a_linear_term_may_be_outvoted():
    X, rng = table(2000)
    model = fuzzydsl.train(
        with_policy("grow\nrefit"), X.assign(y=np.where(rng.random(len(X)) < expit(X.b / 2 - 2.5), "bad", "good"))
    )
    assert any("may be outvoted" in note and "through a formula" in note for note in model.history.notes)


def test_a_weak_policy_is_reported():
    X, _ = table()
    text = with_policy("grow\nrefit").replace("12.3456", "0.5")
    model = fuzzydsl.train(text, X.assign(y=np.where(X.b > 5, "bad", "good")))
    assert any("policy may be outvoted" in note for note in model.history.notes)


@pytest.mark.parametrize(
    "step",
    [
        "merge_terms(within = 1)",
        "merge_rules(within = 1)",
        "prune_conditions(most = 1)",
        "refit",
        "fit(epochs = 2)",
        "round(digits = 1)",
    ],
)
def test_what_is_fixed_comes_through_every_step(step):
    X, _ = table(150)
    text = fuzzydsl.train(
        with_policy(f"grow(conditions = 4)\n{step}"), X.assign(y=np.where(X.a + X.b > 9, "bad", "good"))
    ).to_text()
    assert POLICY in text and "= s_shape(7.5123456, 8)" in text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (spec(rules="rules tsk"), "write 'rules vote'"),
        (spec(rules="rules vote(and = min)"), "write and = product"),
        (spec(grow="refit\ngrow"), "put it after grow"),
        (
            with_policy("grow(conditions = 1)").replace("a is extreme", "a is extreme and a is very extreme"),
            "raise the budget",
        ),
    ],
)
def test_what_cannot_be_grown_is_refused(text, message):
    X, _ = table(50)
    with pytest.raises(TrainingError, match=message):
        fuzzydsl.train(text, X.assign(y=np.where(X.a > 5, "bad", "good")))
