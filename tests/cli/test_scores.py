"""The scores of `train`, `crossval` and `sweep`: held-out rows, rows on which no rule fires, and row weights."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fuzzydsl
from fuzzydsl.api.training import bound_to, source_of
from fuzzydsl.cli.progress import HeldOutDisplay
from fuzzydsl.errors import DataError, TrainingError
from fuzzydsl.training import crossval, holdout

TRAIN = "train recipe.fz rows.csv -o out.fz"
# It predicts 0 below x = 3 and 10 above x = start, and no rule fires in between.
GAPPED = """fuzzydsl 1
param start = 7
input x in [0, 10] {
  low = trapezoid(0, 0, 2, 3)
  high = trapezoid(start, 9, 10, 10)
}
output y
rules tsk(order = 0) {
  if x is low then y = 0
  if x is high then y = 10
}
phase finish {
  round(digits = 6)
}
"""


@pytest.fixture
def ramp(run):
    """Writes gapped.fz, default.fz and ramp.csv, where y = x and 16 of the 40 rows lie in the gap."""
    Path("gapped.fz").write_text(GAPPED)
    Path("default.fz").write_text(GAPPED.replace("output y", "output y (default = 1)"))
    x = np.arange(40) / 4 + 0.125
    frame = pd.DataFrame({"x": x, "w": np.exp(-x / 3).round(3), "y": x})
    frame.to_csv("ramp.csv", index=False)
    return frame


@pytest.fixture
def splits(monkeypatch):
    """Collects the training and test rows of each held-out run."""
    collected, score_on_split = [], holdout.score_on_split

    def record_split(training, test, *arguments):
        collected.append((training, test))
        return score_on_split(training, test, *arguments)

    monkeypatch.setattr(holdout, "score_on_split", record_split)
    return collected


def compute_gapped_rmse(x, default=np.nan, weights=None):
    errors = np.where(x < 3, 0, np.where(x > 7, 10, default)) - x
    weights = np.where(np.isnan(errors), 0, 1 if weights is None else weights)
    return np.sqrt(np.sum(weights * np.nan_to_num(errors) ** 2) / weights.sum())


@pytest.mark.parametrize(
    ("spec", "default", "key", "consequence"),
    [
        ("gapped", np.nan, "no_prediction", "they have no prediction"),
        ("default", 1, "default_used", "they get the default"),
    ],
)
def test_rows_on_which_no_rule_fires_are_counted(run, ramp, spec, default, key, consequence):
    ramp[:20].to_csv("half.csv", index=False)
    result = run(f"train {spec}.fz ramp.csv -o out.fz --validation half.csv --json")
    assert f"no rule fires on 16 of 40 training rows: {consequence}" in result.stderr
    assert f"no rule fires on 8 of 20 validation rows: {consequence}" in result.stderr
    for figures in (json.loads(result.stdout), fuzzydsl.load("out.fz").trained):
        assert figures["training_rmse"] == pytest.approx(compute_gapped_rmse(ramp.x, default), rel=1e-3)
        assert (figures[f"training_{key}"], figures[f"validation_{key}"]) == (16, 8)
        assert figures.get("training_no_prediction", 0) + figures.get("training_default_used", 0) == 16
    assert (
        f"no rule fires on 32 of 80 test rows: {consequence}" in run(f"crossval {spec}.fz ramp.csv --repeats 2").stdout
    )
    summary = json.loads(run(f"crossval {spec}.fz ramp.csv --json").stdout)
    assert summary[key] == sum(fold[key] for fold in summary["folds"]) == 16


@pytest.mark.parametrize(
    ("spec", "default", "key"), [("gapped", np.nan, "no_prediction"), ("default", 1, "default_used")]
)
def test_the_metrics_of_an_epoch_are_weighted_and_count_unfired_rows(ramp, spec, default, key):
    step = "fit(epochs = 1, optimizer = sgd(rate = 1e-9), metrics = [rmse])"
    text = Path(f"{spec}.fz").read_text().replace("round(digits = 6)", step)
    ((epoch,),) = (fit.epochs for fit in fuzzydsl.train(text, ramp, weights="w", validation=ramp[:20]).history.fits)
    assert epoch["rmse"] == pytest.approx(compute_gapped_rmse(ramp.x, default, ramp.w), rel=1e-4)
    assert (epoch[key], epoch[f"validation_{key}"]) == (16, 8)


def test_a_candidate_does_not_win_a_sweep_by_leaving_rows_unfired(run, ramp):
    gapped, covering = json.loads(run("sweep gapped.fz ramp.csv --vary start=7,2.9 --json").stdout)
    assert gapped["rmse"] < covering["rmse"]
    assert (gapped["unbeaten"], covering["unbeaten"]) == (False, True)
    assert "16 of 40" in run("sweep gapped.fz ramp.csv --vary start=7,2.9").stdout


@pytest.mark.parametrize("scale", [1, 1e-6, 7])
def test_scores_are_weighted(run, ramp, splits, scale):
    ramp.assign(w=ramp.w * scale).to_csv("ramp.csv", index=False)
    ramp[:20].to_csv("half.csv", index=False)
    figures = json.loads(run("train default.fz ramp.csv -o out.fz --weights w --validation half.csv --json").stdout)
    assert figures["training_rmse"] == pytest.approx(compute_gapped_rmse(ramp.x, 1, ramp.w), rel=1e-3)
    assert figures["validation_rmse"] == pytest.approx(compute_gapped_rmse(ramp.x[:20], 1, ramp.w[:20]), rel=1e-3)
    summary = json.loads(run("crossval default.fz ramp.csv --weights w --split time --folds 3 --json").stdout)
    expected = [compute_gapped_rmse(ramp.x[start:][:10], 1, ramp.w[start:][:10]) for start in (10, 20, 30)]
    assert [fold["rmse"] for fold in summary["folds"]] == pytest.approx(expected)


def test_the_held_out_score_and_baseline_follow_their_formulas(run, ramp, splits):
    result = run("train default.fz ramp.csv -o out.fz --weights w --json")
    figures, ((training, test),) = json.loads(result.stdout), splits
    x, training_x = test.rows[:, 0], training.rows[:, 0]
    assert sorted([*x, *training_x]) == ramp.x.tolist()
    mean = np.average(training_x, weights=training.weights)
    assert figures["held_out_rmse"] == pytest.approx(compute_gapped_rmse(x, 1, test.weights), rel=1e-3)
    baseline = np.sqrt(np.average((x - mean) ** 2, weights=test.weights))
    assert figures["held_out_baseline_rmse"] == pytest.approx(baseline, rel=1e-3)
    assert (figures["held_out_rows"], figures["held_out_training_rows"]) == (8, 32)
    assert figures["held_out_default_used"] == ((x > 3) & (x < 7)).sum()
    assert f"held-out rmse {figures['held_out_rmse']:g} on 8 rows" in result.stderr


def test_a_recipe_that_memorises_noise_is_worse_than_the_baseline(run):
    rng = np.random.default_rng(0)
    pd.DataFrame(rng.normal(size=(50, 31))).add_prefix("c").to_csv("noise.csv", index=False)
    Path("recipe.fz").write_text(Path("recipe.fz").read_text().replace("  fit(", "  least_squares(ridge = 1e-6)\n  #"))
    result = run("train recipe.fz noise.csv -o out.fz --json")
    figures = json.loads(result.stdout)
    assert 10 * figures["training_rmse"] < figures["held_out_baseline_rmse"] < figures["held_out_rmse"]
    assert "warning: the held-out rmse is worse" in result.stderr


def test_the_held_out_rows_are_stratified_and_seeded(run, splits):
    results = [run(f"{TRAIN} --json --seed {seed}") for seed in (0, 0, 1)]
    first, repeated, reseeded = (test.rows.tolist() for _, test in splits)
    assert first == repeated != reseeded
    for result in results:
        figures = json.loads(result.stdout)
        assert (figures["held_out_accuracy"], figures["held_out_baseline_accuracy"]) == (1, 0.5)
        assert "warning" not in result.stderr


def test_copies_of_a_record_stay_on_one_side_of_a_split(run, splits):
    rows = pd.read_csv("rows.csv", dtype=str).drop(columns="id").drop_duplicates("a")
    pd.concat([rows] * 3).to_csv("rows.csv", index=False)
    run(TRAIN)
    bound = bound_to(source_of("recipe.fz"), "rows.csv")
    folds = crossval.splits(bound.model, bound.data, 4, 1, "random", 0)
    for training, test in [*splits, *((bound.data.take(a), bound.data.take(b)) for a, b in folds)]:
        assert len(training) + len(test) == 3 * len(rows)
        assert len(test) >= 24
        assert not set(training.rows[:, 0]) & set(test.rows[:, 0])


def test_the_second_run_is_capped_and_optional(run, splits, monkeypatch):
    monkeypatch.setattr(holdout, "MAX_TRAINING_ROW_COUNT", 12)
    assert "a sample of 12 of the other 32" in run(TRAIN).stderr
    assert "held" not in run(f"{TRAIN} --no-held-out --json").output
    ((training, test),) = splits
    assert len(np.unique(np.vstack([training.rows, test.rows]), axis=0)) == 12 + 8


def test_validation_rows_replace_the_second_run(run, splits):
    rows = pd.read_csv("rows.csv", dtype=str)
    rows[:31].to_csv("rows.csv", index=False)
    rows[31:].to_csv("later.csv", index=False)
    figures = json.loads(run(f"{TRAIN} --validation later.csv --json").stdout)
    assert not splits
    assert (figures["held_out_rows"], figures["held_out_accuracy"]) == (9, figures["validation_accuracy"])
    # The training rows' most frequent class is the validation rows' rarer one.
    assert figures["held_out_baseline_accuracy"] == pytest.approx(4 / 9, rel=1e-3)
    assert "the validation rows are the training rows" in run(f"{TRAIN} --validation rows.csv").stderr


def test_too_few_rows_give_a_model_and_no_held_out_score(run):
    pd.read_csv("rows.csv", dtype=str)[:9].to_csv("rows.csv", index=False)
    assert "no held-out score: holding out a fifth takes at least 10 distinct rows" in run(TRAIN).stderr


@pytest.mark.parametrize("recipe", ["recipe.fz", "compact"])
def test_rows_that_the_starting_model_was_trained_on_are_not_held_out(run, recipe):
    fuzzydsl.train(recipe, "rows.csv").save("trained.fz")
    rows = pd.read_csv("rows.csv", dtype=str)
    rows[::-1].to_csv("reversed.csv", index=False)
    for data in ("rows.csv", "reversed.csv"):
        result = run(f"train trained.fz {data} -o out.fz --json")
        assert "no held-out score: the starting model was already trained on these rows" in result.stderr
        assert "held_out" not in result.stdout
        with pytest.raises(DataError, match="already trained on these rows"):
            fuzzydsl.crossval("trained.fz", data)
    rows.assign(a=rows.a.astype(float) * 1.1 + 0.1).to_csv("other.csv", index=False)
    assert "held-out accuracy 1 on 8 rows" in run("train trained.fz other.csv -o out.fz").stderr


@pytest.mark.parametrize(("error", "status"), [(KeyboardInterrupt(), 130), (TrainingError("it diverged"), 0)])
def test_a_second_run_that_stops_loses_no_output(run, monkeypatch, error, status):
    def raise_error(self, figures):
        raise error

    monkeypatch.setattr(HeldOutDisplay, "epoch_ended", raise_error)
    result = run(f"{TRAIN} --metrics m.json", status)
    assert ("no held-out score: it diverged" in result.stderr) == (status == 0)
    assert Path("out.fz").read_text() == fuzzydsl.train("recipe.fz", "rows.csv").to_text()
    assert json.loads(Path("m.json").read_text())["training_accuracy"] == 1
    assert not Path("out.interrupted.fz").exists()
