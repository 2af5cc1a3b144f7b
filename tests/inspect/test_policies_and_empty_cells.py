"""Overrides, `is missing`, sets, unseen labels and linear rules in the commands that inspect and review a model."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import fuzzydsl
from fuzzydsl.model.model_hash import compute_model_hash
from fuzzydsl.review.checks import run_checks
from fuzzydsl.review.diff.report import change_lines
from tests.laws.specs import ExtendedSpec
from tests.review.test_diff import changes, edit

POLICY = "  override policy: if debt is huge then risk is bad\n"
SPEC = f"""fuzzydsl 1
input debt in [0, 10] {{ huge = s_shape(8, 10) }}
input income in [0, 100] {{ low = z_shape(20, 40) }}
input age in [20, 80] (missing = 40)
input roof in {{slate, tile, other}} (unseen = other)
output risk in {{good, bad}}
rules vote {{
{POLICY}  override amnesty: if debt is huge or roof is slate then risk is good
  r1: if income is low then risk is bad with 3
  r2: if roof is {{slate, tile}} then risk is good with 0.5
  r3: always risk = {{bad: 0.01 * (age - 40) + 2 * (income is missing)}}
  otherwise risk is good with 1
}}
"""
ROWS = "debt,income,age,roof,risk\n10,90,40,tile,bad\n10,0,40,glass,good\n0,0,40,slate,good\n0,,,glass,bad\n"
ROW = {"debt": 0, "income": 90, "age": 40, "roof": "tile"}


@pytest.fixture
def run_on_files(run):
    Path("m.fz").write_text(SPEC)
    Path("d.csv").write_text(ROWS)
    return run


def test_show_counts_what_each_override_decides(run_on_files):
    result = json.loads(run_on_files("show m.fz d.csv --json").stdout)
    figures = [[entry[key] for key in ("rule", "decides", "changes", "precision")] for entry in result["overrides"]]
    assert figures == [["policy", 2, 1, 0.5], ["amnesty", 1, 1, 1]]
    deviations = {"r1": np.std([0, 3, 3, 0]), "r2": np.std([0.5, 0, 0.5, 0]), "r3": np.std([0, 0, 0, 2]), "#4": 0}
    expected = {name: deviation / sum(deviations.values()) for name, deviation in deviations.items()}
    assert {rule["rule"]: rule["importance"] for rule in result["rules"]} == approx(expected)
    for command in ("show m.fz", "report m.fz d.csv -o -"):
        text = run_on_files(command).stdout
        assert "4 rules, 2 overrides, 2 conditions, 2 linear terms" in text and "amnesty" in text and "s_shape" in text


def test_explain_names_the_deciding_override():
    explanation = fuzzydsl.loads(SPEC).explain(ROW | {"debt": 10})
    text = "if debt is huge then risk is bad"
    assert explanation["override"] == {"rule": "policy", "text": text, "prediction_without": "good"}
    assert (explanation["prediction"], explanation["scores"]) == ("bad", {"good": 1.5, "bad": 0})
    assert f"The override policy decides the class: {text}. The rules alone would give good." in str(explanation)
    assert fuzzydsl.loads(SPEC).explain(ROW)["override"] is None


def test_an_override_decides_a_row_on_which_no_rule_fires():
    rules = f"rules mamdani {{\n{POLICY} if income is low then risk is good\n}}\n"
    model = fuzzydsl.loads(SPEC.partition("rules")[0] + rules + "expect debt = 10, income = 90 gives risk is bad\n")
    explanation = model.explain(ROW | {"debt": 10})
    assert (explanation["prediction"], explanation["override"]["prediction_without"]) == ("bad", None)
    assert "No rule fires, so there are no probabilities." in str(explanation)
    assert run_checks(model.model)[0].passed


def test_explain_says_how_empty_cells_and_unlisted_labels_are_read(run_on_files):
    text = run_on_files("explain m.fz debt=0 roof=glass").stdout
    assert "Given: debt = 0, roof = glass.\nNot a listed category: roof = glass is read as other." in text
    assert "'is missing' holds: income." in text and "filled in: age = 40." in text
    assert "in no other term and held at the mean in formulas: income." in text
    result = json.loads(run_on_files("explain m.fz d.csv --row 4 --json").stdout)
    assert result["unseen"] == [{"input": "roof", "label": "glass", "read_as": "other"}]
    rules = {rule["rule"]: rule for rule in result["rules"]}
    assert rules["r3"]["contribution"] == approx({"good": 0, "bad": 2})
    assert rules["r1"]["limited_by"] == {"condition": "income is low", "degree": 0, "input": "income", "value": None}
    assert fuzzydsl.loads(SPEC).explain(ROW | {"roof": "other"})["unseen"] == []


def test_a_skipped_input_still_limits_through_is_missing():
    text = edit(
        SPEC, ("missing = 40", "missing = skip"), ("if income is low", "if income is low and age is not missing")
    )
    rules = fuzzydsl.loads(text).explain(ROW | {"age": None, "income": 0})["rules"]
    assert {rule["rule"]: rule["limited_by"] for rule in rules}["r1"]["condition"] == "age is not missing"


def test_a_linear_rule_is_not_the_base_of_a_log_link():
    rules = "rules vote {\n slope: always y = 0.5 * x\n base: otherwise y = 2\n}"
    explanation = fuzzydsl.loads(f"fuzzydsl 1\ninput x\noutput y (link = log)\n{rules}").explain([2])
    contributions = {rule["rule"]: rule["contribution"] for rule in explanation["rules"]}
    assert contributions == approx({"base": np.exp(2), "slope": np.exp(3) - np.exp(2)})


@pytest.mark.parametrize(
    ("line", "finding"),
    [
        ("debt = 0, roof = tile gives risk is bad and r1 fires most", "r1 fires 0, and the strongest rules are:"),
        ("debt = 10, roof = tile gives risk is bad and policy fires most", None),
        ("debt = 10, roof = tile gives risk is good", "got risk is bad, decided by the override policy"),
        ("debt = 10, roof = tile gives amnesty fires most", "the override policy decides instead"),
        ("debt = 0, roof = tile gives policy fires most", "the override policy does not hold"),
    ],
)
def test_expect_lines(line, finding):
    (outcome,) = run_checks(fuzzydsl.loads(f"{SPEC}expect {line}\n").model)
    assert [one.text for one in outcome.findings] == [finding] * bool(finding)


@pytest.mark.parametrize(
    ("replacements", "line"),
    [
        ([(POLICY, "")], "- override policy removed: if debt is huge then risk is bad"),
        ([("huge then risk is bad", "huge then risk is good")], "~ override policy changed: then risk is: bad -> good"),
        (
            [("policy: if debt is", "policy: if debt is very")],
            "~ override policy changed: if debt is: huge -> very huge",
        ),
        (
            [(POLICY, ""), ("  r1:", f"{POLICY}  r1:")],
            "~ override changed: order: [policy, amnesty] -> [amnesty, policy]",
        ),
        ([("unseen = other", "unseen = tile")], "~ input roof changed: unseen: other -> tile"),
        (
            [("{slate, tile} then", "{tile, other} then")],
            "~ rule r2 changed: if roof is: {slate, tile} -> {other, tile}",
        ),
        (
            [("2 * (inc", "3 * (inc")],
            "~ rule r3 changed: score of risk is bad, coefficient of income is missing: 2 -> 3",
        ),
        ([("income is low then", "income is missing then")], "~ rule r1 changed: if income is: low -> missing"),
    ],
)
def test_an_edit_is_one_change_and_alters_the_hash(replacements, line):
    edited = edit(SPEC, *replacements)
    assert list(change_lines(changes(SPEC, edited)))[:-1] == [line]
    assert len({compute_model_hash(fuzzydsl.loads(text).model) for text in (SPEC, edited)}) == 2


def test_diff_counts_the_classes_that_overrides_change(run_on_files):
    Path("new.fz").write_text(edit(SPEC, (POLICY, ""), ("slate, tile, other", "other, glass, tile, slate")))
    (found,) = json.loads(run_on_files("diff m.fz new.fz --data d.csv --json").stdout)["predictions"]
    assert (found["moves"], found["by_overrides"]) == ([{"before": "bad", "after": "good", "rows": 2}], 2)


def test_merge_keeps_an_override_beside_an_edit(run_on_files):
    Path("a.fz").write_text(edit(SPEC, ("or roof is slate", "or roof is {slate, tile}")))
    Path("b.fz").write_text(edit(SPEC, ("with 3", "with 4")))
    merged = run_on_files("merge m.fz a.fz b.fz").stdout
    assert [change[:3] for change in changes(SPEC, merged)] == [
        ("rule", "changed", "r1"),
        ("override", "changed", "amnesty"),
    ]


def test_large_sets_are_shortened():
    labels = [f"z{index}" for index in range(1200)]
    declared, members = ("{" + ", ".join(part) + "}" for part in (labels, labels[:600]))
    model = fuzzydsl.loads(f"""fuzzydsl 1
        input zip in {declared} {{ inner = {members} }}
        input work in {declared}
        output y
        rules vote {{
          if work is not {members} then y = 2
          if zip is inner then y = 1
        }}""")
    short = "{z0, z1, z2, z3, z4, z5}"
    assert model.show()["rules"][0]["text"] == f"if work is not {short} then y = 2 ‹leaves out 594 categories›"
    assert f"inner = {short} ‹leaves out 594 categories›" in str(model.show())
    assert str(model.show(full=True)).count("z599") == 2
    assert len(str(model.explain({"zip": "z1", "work": "z2"}))) < 800
    assert "300 of the 1,200 categories of zip" in model.plot.surface().caption
    assert len(model.plot.terms().axes) == 2


def test_validation_rows_are_scored_with_the_final_categories():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"town": rng.choice(list("abcdef"), 300), "x": rng.random(300)})
    table["y"] = 10.0 * (table.town == "e") + rng.normal(0, 0.1, 300)
    validation = table[:60].replace({"town": {"a": "new"}})
    model = fuzzydsl.train("compact", table[60:], validation=validation, params={"conditions": 1})
    assert len(model.model.inputs[0].categories) < 6
    rmse = np.sqrt(np.mean((model.predict(validation) - validation.y) ** 2))
    assert model.trained["validation_rmse"] == approx(rmse, rel=1e-3)


@pytest.mark.parametrize("seed", range(12))
def test_any_model_is_shown_explained_and_compared(seed):
    spec = ExtendedSpec(seed)
    model, table = fuzzydsl.loads(spec.text), spec.table(8)
    assert str(model.show(table)) and str(model.show())
    explanation = model.explain(table[:1])
    assert str(explanation)
    if explanation.get("scores"):
        parts = [rule["contribution"] for rule in explanation["rules"]] + list(explanation["adjustments"].values())
        assert {label: sum(part[label] for part in parts) for label in parts[0]} == approx(explanation["scores"])
    exported = fuzzydsl.export(fuzzydsl.compile(model))
    assert changes(spec.text, exported) == []
    assert compute_model_hash(fuzzydsl.loads(exported).model) == compute_model_hash(model.model)
    assert changes(spec.text, ExtendedSpec(seed + 1).text)
