"""Every command counts the rows on which no rule fires, whether or not the output has a default."""

import json
import math
import warnings
from pathlib import Path

import numpy as np
import pytest

import fuzzydsl

WITH_DEFAULT = """fuzzydsl 1
input level in [0, 10] {
  low  = triangle(0, 1, 3)
  high = triangle(7, 9, 10)
}
output flow (default = 0)
rules tsk(order = 0) {
  if level is low then flow = 40
  if level is high then flow = 15
}
expect rmse < 30
"""
WITHOUT_DEFAULT = WITH_DEFAULT.replace(" (default = 0)", "")
DEFAULT_MESSAGE = "no rule fires on 2 of 3 rows, so they get the default of flow"


@pytest.fixture(autouse=True)
def write_files(run):
    Path("default.fz").write_text(WITH_DEFAULT)
    Path("empty.fz").write_text(WITHOUT_DEFAULT)
    # Levels 4 and 6 lie between the two terms.
    Path("d.csv").write_text("level,flow\n1,40\n4,31.5\n6,24.5\n")


def test_predict_counts_the_default(run):
    result = run("predict default.fz d.csv")
    assert (result.stdout, result.stderr) == ("flow\n40.0\n0.0\n0.0\n", f"warning: {DEFAULT_MESSAGE}\n")


def test_a_prediction_that_equals_the_default_is_not_counted(run):
    Path("m.fz").write_text(WITH_DEFAULT.replace("default = 0", "default = 40"))
    assert DEFAULT_MESSAGE in run("predict m.fz d.csv").stderr
    assert not run("predict m.fz -", input="level\n1\n").stderr


@pytest.mark.parametrize(
    ("model", "rmse", "counts", "text"),
    [
        ("default.fz", math.sqrt((31.5**2 + 24.5**2) / 3), [2, 2, 0], "2 rows, where the default is used"),
        ("empty.fz", 0, [2, 0, 2], "2 rows, with no prediction and left out of the scores"),
    ],
)
def test_evaluate_says_how_it_scores_unfired_rows(run, model, rmse, counts, text):
    result = json.loads(run(f"evaluate {model} d.csv --json").stdout)
    assert result["rmse"] == pytest.approx(rmse)
    assert [result[key] for key in ("no_rule_fired", "default_used", "no_prediction")] == counts
    assert f"No rule fires on {text}" in run(f"evaluate {model} d.csv").stdout


def test_each_output_has_its_own_count():
    model = fuzzydsl.loads("""fuzzydsl 1
        input x
        output kind in {a, b} (default = a)
        output size
        rules vote {
          if x is triangle(0, 1, 2) then kind is b
          if x is triangle(0, 1, 3) then size = 1
        }""")
    data = {"x": [1, 2.5, 4], "kind": ["b", "a", "b"], "size": [1, 1, 1]}
    result = model.evaluate(data)
    counts = [(entry["default_used"], entry["no_prediction"]) for entry in (result, *result["other_outputs"])]
    assert (counts, result["no_rule_fired"], result["accuracy"]) == ([(2, 0), (0, 1)], 2, pytest.approx(2 / 3))
    with pytest.warns(fuzzydsl.NoRuleFiredWarning) as caught:
        model.predict(data)
    assert [str(warning.message).partition(";")[0] for warning in caught] == [
        "no rule fires on 2 of 3 rows, so they get the default of kind",
        "no rule fires on 1 of 3 rows, so they have no prediction for size",
    ]


def test_the_report_counts_rows_with_or_without_labels(run):
    assert DEFAULT_MESSAGE in run("report default.fz - -o -", input="level\n1\n4\n6\n").stdout
    assert "Both leave out 2 rows" in run("report empty.fz d.csv -o -").stdout


def test_diff_counts_both_sides(run):
    text = run("diff default.fz empty.fz --data d.csv").stdout
    assert "before: no rule fires on 2 rows, where the default is used" in text
    assert "after: no rule fires on 2 rows, with no prediction and left out of the scores" in text
    (result,) = json.loads(run("diff default.fz empty.fz --data d.csv --json").stdout)["predictions"]
    assert result["unfired"] == {
        "before": {"default_used": 2, "no_prediction": 0},
        "after": {"default_used": 0, "no_prediction": 2},
    }


def test_an_expected_score_counts_the_default_and_fails_without_one(run):
    assert "no rule fires on 2 rows, where the default is used" in run("test default.fz --data d.csv").stdout
    assert "left out of the scores" in run("test empty.fz --data d.csv", 1).stdout
    result = json.loads(run("test default.fz --data d.csv --json").stdout)
    assert result["files"][0]["checks"][0]["no_rule_fired"] == 2


def test_python_warns_at_the_callers_line():
    X = np.array([[1.0], [2.0], [8.0], [9.0]])
    estimator = fuzzydsl.FuzzyRegressor(WITH_DEFAULT + "phase p { least_squares() }\n").fit(X, [40, 40, 15, 15])
    for model in (fuzzydsl.load("default.fz"), estimator):
        with pytest.warns(fuzzydsl.NoRuleFiredWarning, match="2 of 3 rows, so they get the default") as caught:
            assert model.predict(np.array([[1.0], [4.0], [6.0]]))[1:].tolist() == [0, 0]
        assert [warning.filename for warning in caught] == [__file__]
        with warnings.catch_warnings(action="error"):
            model.predict(X)
