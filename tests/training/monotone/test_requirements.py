import json

import numpy as np
import pandas as pd
import pytest

import fuzzydsl
from fuzzydsl.errors import TrainingError
from fuzzydsl.training.monotone import check_requirement

INPUTS = """fuzzydsl 1
input a in [0, 10] {
  low    = trapezoid(0, 0, 2, 6)
  middle = gaussian(5, 2)
  high   = sigmoid(6, 1)
  notch  = triangle(7.01, 7.02, 7.03)
}
input b in [0, 10] { odd = gaussian(3, 0.7) }
"""


def verdict(rules, require="y rises with a", output="y", kind="vote"):
    model = fuzzydsl.loads(f"{INPUTS}output {output}\nrules {kind} {{\n{rules}\n}}\nrequire {require}\n")
    return model, check_requirement(model.model, model.model.checks[0])


@pytest.mark.parametrize(
    "arguments",
    [
        ("if a is high and b is odd then y = 2\nif a is low then y = -1\notherwise y = 0",),
        ("if a is not very low or a is high then y = -2\notherwise y = 1 - 2 * a", "y falls with a"),
        ("if b is odd then y = 1 + 2 * a\nalways y = 0.1 * a - 3 * b", "y rises with a", "y", "tsk"),
        ("if a is high then y = {p: 3, q: 2}\notherwise y is q", "y is p rises with a", "y in {p, q, r}"),
        ("if a is low then y is p with 2\notherwise y is q", "y rises with a", "y in {p, q} (positive = q)"),
        ("if b is odd then y is p\nif b is not odd then y is q", "y is p falls with a", "y in {p, q}", "mamdani"),
    ],
)
def test_signs_give_a_proof(arguments):
    found = verdict(*arguments)[1]
    assert found.holds and found.method == "proved" and found.describe().startswith("proved")


@pytest.mark.parametrize(
    "arguments",
    [
        ("if a is middle then y = 0.1\notherwise y = 1 * a",),
        ("if a is low then y = 0\nif a is high then y = 1", "y rises with a", "y", "tsk(order = 0)"),
    ],
)
def test_otherwise_it_says_that_it_sampled(arguments):
    found = verdict(*arguments)[1]
    assert found.holds and found.method == "sampled" and f"{found.samples:,} sampled" in found.describe()


@pytest.mark.parametrize(
    "arguments",
    [
        ("if a is high then y = 2\nif a is middle and b is odd then y = 1.5\notherwise y = 0",),
        ("if a is notch then y = -0.1\notherwise y = 1 * a",),
        ("if a is high then y = 2 with -1\notherwise y = 0",),
        ("if a is low then y = -1", "y rises with a", "y (default = -5)"),
        # The score of p rises, but that of q rises faster.
        ("if a is high then y = {p: 1, q: 3}\notherwise y is r", "y is p rises with a", "y in {p, q, r}"),
    ],
)
def test_a_counterexample_can_be_replayed(arguments):
    model, found = verdict(*arguments)
    example = found.counterexample
    assert not found.holds and example.lower < example.higher and example.at_lower > example.at_higher
    rows = pd.DataFrame([{**example.row, "a": at} for at in (example.lower, example.higher)])
    values = model.predict_proba(rows)[:, 0] if model.model.outputs[0].categories else model.predict(rows)
    assert values == pytest.approx([example.at_lower, example.at_higher])
    assert json.loads(json.dumps(found.as_dict()))["counterexample"]["variable"] == "a"


def wavy(classes=0):
    """y rises with a on the whole, but not everywhere."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(0, 10, (300, 2)), columns=["a", "b"])
    y = 0.5 * X.a + 1.5 * np.sin(X.a) + 0.3 * X.b + rng.normal(0, 0.2, len(X))
    return X.assign(y=pd.qcut(y, classes, labels=list("pqr"[:classes])).astype(str) if classes else y)


def greatest_fall(model, data, column):
    grid = pd.DataFrame(
        [
            (a, b)
            for b in np.linspace(*data.b.agg(["min", "max"]), 23)
            for a in np.linspace(*data.a.agg(["min", "max"]), 301)
        ],
        columns=["a", "b"],
    )
    values = (model.predict(grid) if column is None else model.predict_proba(grid)[:, column]).reshape(23, -1)
    return (np.maximum.accumulate(values, axis=1) - values).max()


GROWN = "inputs *\nrules vote", "grow\nmerge_terms\nmerge_rules\nprune_conditions\nrefit"
TSK = "inputs * from grid(4)\nrules tsk from full"


@pytest.mark.parametrize(
    ("recipe", "steps", "classes", "method"),
    [
        (*GROWN, 0, "proved"),
        (*GROWN, 2, "proved"),
        (*GROWN, 3, "proved"),
        (GROWN[0], "grow\nfit(epochs = 20, optimizer = adam(rate = 0.1))", 3, "proved"),
        (TSK, "fit(epochs = 20, optimizer = adam(rate = 0.05))", 0, "sampled"),
        (TSK, "fit(epochs = 20, optimizer = adam(rate = 0.05))", 3, "sampled"),
        (TSK, "least_squares", 0, "sampled"),
    ],
)
def test_training_keeps_a_requirement_that_the_data_breaks(recipe, steps, classes, method):
    data, column = wavy(classes), classes - 1 if classes else None
    text = f"fuzzydsl 1\noutput y\n{recipe}\nphase p {{\n{steps}\nround(digits = 3)\n}}\n"
    assert greatest_fall(fuzzydsl.train(text, data), data, column) > 0.01
    subject = f"y is {'pqr'[column]}" if classes else "y"
    model = fuzzydsl.loads(fuzzydsl.train(f"{text}require {subject} rises with a\n", data).to_text())
    assert greatest_fall(model, data, column) < 1e-9
    assert check_requirement(model.model, model.model.checks[0]).method == method
    scores = model.evaluate(data)
    assert scores["accuracy"] > 0.65 if classes else scores["rmse"] < 0.5 * data.y.std()


def test_fit_keeps_the_slopes_of_formulas_by_their_bounds():
    text = "fuzzydsl 1\ninputs * from grid(2)\noutput y\nrules tsk(over = [b]) from full\nrequire y falls with a\n"
    model = fuzzydsl.train(text + "phase p { fit(epochs = 5) }", wavy())
    assert not any("repairing" in note for note in model.history.notes)
    assert all(
        formula.coefficients[formula.inputs == 0] <= 0 for rule in model.model.rules for formula in rule.formulas()
    )


def test_a_controller_is_tuned_within_its_requirement():
    sets = "y in [0, 10] {\n small = triangle(0, 2, 5)\n big = triangle(4, 7, 10)\n}"
    rules = "rules mamdani {\nif a is low then y is small\nif a is high then y is big\n}"
    text = f"{INPUTS}output {sets}\n{rules}\nrequire y rises with a\nphase p {{ fit(epochs = 3) }}"
    assert greatest_fall(fuzzydsl.train(text, wavy()), wavy(), None) < 1e-9


def test_a_fixed_rule_that_breaks_it_stops_training():
    rules = "rules vote {\nfixed if a is high then y = -2\notherwise y = 0\n}"
    with pytest.raises(TrainingError, match=r"could not ensure that y rises with a: it goes from .* as a goes from"):
        fuzzydsl.train(f"{INPUTS}output y\n{rules}\nrequire y rises with a\nphase p {{ round }}", wavy())
