"""`override` rules: their meaning, their text, and every way to a prediction."""

import json
import runpy
from importlib.util import find_spec
from math import nan

import numpy as np
import pandas as pd
import pytest
import torch
from click.testing import CliRunner

import fuzzydsl
from fuzzydsl.cli import main
from fuzzydsl.estimators import FuzzyClassifier
from fuzzydsl.model.editing import keep_input_terms, keep_inputs
from fuzzydsl.model.printing import to_text
from fuzzydsl.review.checks import run_checks
from tests.backend.running import model_from
from tests.deploy.running import runner
from tests.laws.laws import assert_text_is_stable

SPEC = """fuzzydsl 1

input debt in [0, 100] (missing = skip)
input missed in [0, 12] (missing = skip) {
  many = s_shape(3, 4)
}
input housing in {owner, tenant, other} (unseen = other)

output outcome in {repaid, default} (positive = default, threshold = 0.25)

rules vote {
  # Lending policy.
  override review: if missed is many then outcome is default
  r1: always outcome = {default: 0.05 * (debt - 50)}
  override secured: if housing is {owner} and debt is not missing then outcome is repaid
  otherwise outcome is repaid with 0.5
}
"""
PLAIN_SPEC = "\n".join(line for line in SPEC.splitlines() if "override" not in line)
CASES = pd.DataFrame(
    [
        (0, 0, "tenant", "repaid", -1),
        (0, 3.49, "tenant", "repaid", -1),
        (0, 3.5, "tenant", "default", 0),
        # Both hold, and the first wins.
        (0, 5, "owner", "default", 0),
        (90, 0, "tenant", "default", -1),
        # The probability of default is 0.82, far above the threshold.
        (90, 0, "owner", "repaid", 1),
        # The only condition of `review` is skipped.
        (0, nan, "boat", "repaid", -1),
        (nan, 0, "owner", "default", -1),
    ],
    columns=["debt", "missed", "housing", "outcome", "deciding"],
)


def test_an_override_decides_the_class_and_changes_no_score():
    model, plain = fuzzydsl.loads(SPEC), fuzzydsl.loads(PLAIN_SPEC)
    assert model.predict(CASES).tolist() == CASES.outcome.tolist()
    np.testing.assert_allclose(model.predict_proba(CASES)[:, 1], 1 / (1 + np.exp(3 - 0.05 * CASES.debt.fillna(50))))
    np.testing.assert_array_equal(model.scores(CASES), plain.scores(CASES))
    deciding = model.predictor.find_deciding_overrides(*model.rows_of(model.table_of(CASES)))
    assert deciding[:, 0].tolist() == CASES.deciding.tolist()
    scores, plain_scores = model.evaluate(CASES), plain.evaluate(CASES)
    assert (scores["accuracy"], plain_scores["accuracy"]) == (1, 5 / 8)
    assert scores["log_loss"] == plain_scores["log_loss"]


def test_the_command_line_and_expect_lines(tmp_path):
    expectation = "expect debt = 0, missed = 4, housing = tenant gives outcome is default\n"
    (tmp_path / "model.fz").write_text(SPEC + expectation)
    CASES.to_csv(tmp_path / "cases.csv", index=False)
    result = CliRunner().invoke(main, ["predict", str(tmp_path / "model.fz"), str(tmp_path / "cases.csv")])
    assert result.stdout.split() == ["outcome", *CASES.outcome]
    statuses = [run_checks(fuzzydsl.loads(f"{text}\n{expectation}").model)[0].status for text in (SPEC, PLAIN_SPEC)]
    assert statuses == ["passed", "failed"]


def test_the_text_round_trips():
    assert_text_is_stable(SPEC)


@pytest.mark.parametrize("kind", ["vote", "tsk", "mamdani", "complex_mamdani"])
def test_a_block_of_overrides_has_its_own_operators_and_decides_where_no_rule_fires(kind):
    model = model_from(
        "input x in [0, 1] {\nhigh = points([0, 0], [1, 1])\nzero = singleton(0)\n}",
        "output size\noutput y in {a, b, c}\noutput z in {a, b}",
        f"rules {kind}(and = product) {{\noverride both: if x is high and x is high then y is c and z is b\n}}",
        "rules tsk(and = min) {\nif x is zero then y is b\nalways size = 3 and z is a\n}",
    )
    text = to_text(model)
    assert_text_is_stable(text)
    with pytest.warns(fuzzydsl.NoRuleFiredWarning):
        predictions = fuzzydsl.loads(text).predict(np.array([[0], [0.7], [0.71]]))
    assert predictions.tolist() == [[3, "b", "a"], [3, None, "a"], [3, "c", "b"]]


def test_override_is_still_a_name():
    model = model_from(
        "input override in {override, off}\noutput y in {override, no}",
        "rules vote {\noverride: if override is override and\noverride is not off then y is override\n}",
    )
    assert not model.overrides
    assert model.rules[0].name == "override"
    assert_text_is_stable(to_text(model))


def test_editing_keeps_overrides_on_their_terms():
    model = keep_inputs(fuzzydsl.loads(SPEC).model, np.array([2, 1, 0]))
    model = keep_input_terms(model, np.array([2, 1]))
    assert fuzzydsl.loads(to_text(model)).predict(CASES).tolist() == CASES.outcome.tolist()


@pytest.mark.parametrize("suffix", [".py", ".pt2", ".onnx"])
def test_exports_give_the_decision_in_a_further_column(suffix, tmp_path):
    if suffix == ".onnx" and not find_spec("onnxruntime"):
        pytest.skip("onnxruntime is not installed")
    model, path = fuzzydsl.loads(SPEC), tmp_path / f"model{suffix}"
    fuzzydsl.ship(model, path)
    results = runner(path)(model.rows_of(model.table_of(CASES))[0])
    np.testing.assert_allclose(results[:, :2], model.scores(CASES), atol=1e-12)
    assert results[:, 2].tolist() == [-1, -1, 1, 1, -1, 0, -1, -1]
    if suffix == ".py":
        names = runpy.run_path(str(path))
        assert (names["INPUTS"][2]["unseen"], names["OUTPUTS"][0]["override_column"]) == ("other", 2)
    if suffix == ".pt2":
        torch.export.load(path, extra_files=(files := {"columns.json": ""}))
        assert json.loads(files["columns.json"])["outputs"][0]["override_column"] == 2


def generate_table(row_count=200):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.uniform(0, 10, (row_count, 3)), columns=["noise", "a", "b"])
    return table.assign(y=np.where(table.a + table.b + rng.normal(0, 1, row_count) > 10, "bad", "good"))


RECIPE = """fuzzydsl 1
input noise in [0, 10] {terms} {{
  large = s_shape(8.123, 8.877)
}}
inputs * {terms}
output y in {{good, bad}}
rules {block} {{
  override policy: if noise is large or noise is z_shape(0.9, 1.1) then y is bad
}}
phase learn {{
{steps}
}}
"""
FIT = "fit(epochs = 3)"


@pytest.mark.parametrize(
    ("terms", "block", "steps"),
    [
        ("", "vote", "grow(conditions = 2)\nprune_conditions\nmerge_terms\nmerge_rules\nrefit"),
        ("from clusters(2, gaussian)", "tsk(order = 1) from coco", f"{FIT}\nprune_features\nprune_rules"),
        ("from grid(2, gaussian)", "tsk from coco", f"rebuild(terms = grid(3), rules = coco)\n{FIT}"),
    ],
)
def test_training_and_transfer_keep_the_override(terms, block, steps, tmp_path):
    table = generate_table()
    is_decided = (table.noise >= 8.5) | (table.noise <= 1)
    recipe = RECIPE.format(terms=terms, block=block, steps=f"{steps}\nround(digits = 2)")
    estimator = FuzzyClassifier(recipe, random_state=0).fit(table.drop(columns="y"), table.y)
    assert (estimator.predict(table.drop(columns="y"))[is_decided] == "bad").all()
    estimator.model_.save(tmp_path / "source.fz")
    transfer = f"fuzzydsl 1\nrules from transfer({json.dumps(str(tmp_path / 'source.fz'))})\nphase p {{\n{FIT}\n}}"
    for model in (estimator.model_, fuzzydsl.train(transfer, table)):
        text = model.to_text()
        assert_text_is_stable(text)
        assert "= s_shape(8.123, 8.877)" in text
        assert "override policy: if noise is large or noise is z_shape(0.9, 1.1) then y is bad" in text
        most_probable = model.classes[model.predict_proba(table).argmax(1)]
        assert (most_probable[is_decided] == "good").any()
        np.testing.assert_array_equal(model.predict(table), np.where(is_decided, "bad", most_probable))


def test_an_override_changes_nothing_that_is_learned():
    table = generate_table()
    recipe = RECIPE.format(terms="", block="vote(over = [a, b])", steps="grow(conditions = 2)\nrefit").replace(
        "large =", "fixed large ="
    )
    plain_recipe = "\n".join(line for line in recipe.splitlines() if "override" not in line)
    trained, plain = (fuzzydsl.train(text, table) for text in (recipe, plain_recipe))
    np.testing.assert_array_equal(trained.scores(table), plain.scores(table))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("override p: if x is low then size = 3", "an override decides a class, and 'size' has no classes"),
        ("override p: if x is low then y = {a: 1}", "an override concludes one class"),
        ("override p: if x is low then y is very a", "a class takes no hedge"),
        ("override p: if x is low then y is a with 2", "an override enters no score, so it takes no weight"),
        ("override p: if x is low then y is a attention y = 1", "an override enters no score"),
        ("override p: if x is low then y is a and y is b", "this override concludes on 'y' twice"),
        ("override p: always y is a", "an override needs a condition"),
        ("override if x is low then y is a", "an override needs a name"),
        ("override r: if x is low then y is a", "the rule 'r' is declared twice"),
        ("override p: if x is high then y is a", "an override cannot use the generated term 'high'"),
        ("fixed override p: if x is low then y is a", "unexpected"),
    ],
)
def test_errors_name_their_line(line, message):
    variables = ("input x in [0, 1] from grid(2) {", "low = z_shape(0, 1)", "}", "output y in {a, b}", "output size")
    with pytest.raises(fuzzydsl.SpecError, match=f"(?s):9:.*{message}|{message}.*:9:"):
        model_from(*variables, "rules tsk {", "r: always y is a and size = 1", line, "}")


def test_an_output_needs_a_rule_beside_its_overrides():
    with pytest.raises(fuzzydsl.SpecError, match="no rule concludes on 'y'"):
        model_from("input x", "output y in {a, b}", "rules vote {", "override p: if x is missing then y is a", "}")


def test_other_formats_refuse_overrides_and_missing_tests(tmp_path):
    (tmp_path / "model.fz").write_text(SPEC)
    with pytest.raises(
        fuzzydsl.SpecError, match=r"(?s)cannot hold 'debt is missing'.*cannot hold the override 'review'"
    ):
        fuzzydsl.convert(tmp_path / "model.fz", tmp_path / "model.fll")
