"""The command that an interrupted `fuzzydsl train` prints finishes the recipe."""

import json
import re
import shlex
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fuzzydsl
from fuzzydsl.cli.progress import Display
from fuzzydsl.resources import stock_specs
from fuzzydsl.training.descent.epochs import Epochs
from fuzzydsl.training.steps import STEPS

TRAIN = "train recipe.fz rows.csv -o out.fz --no-held-out"
MAMDANI = (
    "fuzzydsl 1\ninputs * from grid(2, gaussian)\noutput *\nrules mamdani from wang_mendel\nphase p {\n  round\n}\n"
)


@pytest.fixture
def interrupt(run, monkeypatch):
    """Runs a command until `owner.name` has been called `call_count` times, and returns the printed command."""

    def run_until(line, call_count, owner=Display, name="epoch_ended"):
        calls = count(1)
        original = owner[name] if isinstance(owner, dict) else getattr(owner, name)

        def call_or_interrupt(*arguments):
            if next(calls) == call_count:
                raise KeyboardInterrupt
            return original(*arguments)

        with monkeypatch.context() as patch:
            (patch.setitem if isinstance(owner, dict) else patch.setattr)(owner, name, call_or_interrupt)
            return run(line, 130).stderr.split("\n  fuzzydsl ")[1].removesuffix("\ninterrupted\n")

    return run_until


def write_noisy_rows(path="noisy.csv", shift=0.0):
    rng = np.random.default_rng(1)
    x = rng.normal(size=(60, 4)).round(2)
    label = np.where(x[:, 0] + x[:, 1] * x[:, 2] + rng.normal(size=60) / 2 > 0, "yes", "no")
    columns = ["a_1", "a_2", "b_1", "b_2"]
    pd.DataFrame(x + shift, columns=columns).assign(label=label).to_csv(path, index=False)


def write_sgd_recipe(options):
    """Plain SGD has no optimizer state, so a resumed fit must give the bytes of an uninterrupted one."""
    recipe = Path("recipe.fz").read_text()
    Path("recipe.fz").write_text(recipe.replace("adam(rate = 0.1)", f"sgd(rate = 0.3), batch = 8, {options}"))


@pytest.mark.parametrize("name", stock_specs())
def test_every_stock_spec_resumed_at_its_last_step_gives_the_uninterrupted_model(run, interrupt, name):
    write_noisy_rows()
    params = fuzzydsl.load(name).model.plan.params
    settings = [f"--set {param}=3" for param in params if param.endswith("epochs") or param in ("conditions", "rules")]
    settings += [f"--set {param}=2" for param in params if param.endswith("folds")]
    if "source" in params:
        write_noisy_rows("source.csv", shift=1)
        fuzzydsl.train(MAMDANI, "source.csv").save("source.fz")
        settings += ["--set source=source.fz"]
    line = f"train {name} noisy.csv --seed 7 --no-held-out {' '.join(settings)}"
    run(f"{line} -o expected.fz")
    run(interrupt(f"{line} -o out.fz", 1, STEPS, "round"))
    assert fuzzydsl.load("out.interrupted.fz").evaluate("noisy.csv")["rows"] == 60
    assert Path("out.fz").read_text() == Path("expected.fz").read_text()
    assert "up to date" in run(f"stale out.fz {name} noisy.csv").stdout
    run(f"stale out.interrupted.fz {name} noisy.csv", 1)


@pytest.mark.parametrize("options", ["schedule = cosine", "validation = 0.3", "anchor = 0.5, prior = 3", "gate = both"])
def test_a_fit_interrupted_twice_runs_each_epoch_once(run, interrupt, options):
    write_noisy_rows()
    write_sgd_recipe(options)
    line = "train recipe.fz noisy.csv --no-held-out --seed 3 --set epochs=12"
    run(f"{line} -o expected.fz --history expected.csv")
    command = interrupt(interrupt(f"{line} -o out.fz --history out.csv", 4), 5)
    assert [word for word in shlex.split(command) if "--resume" in word] == ["--resume=out.interrupted-2.fz"]
    messages = run(command).stderr
    assert "restored 9 of 12 epochs" in messages
    assert "fitting for up to 3 epochs" in messages
    assert Path("out.csv").read_text() == Path("expected.csv").read_text()
    assert Path("out.fz").read_text() == Path("expected.fz").read_text()


@pytest.mark.parametrize("schedule", ["backtrack", "plateau(patience = 1)"])
@pytest.mark.parametrize("epoch", [1, 6])
def test_an_adaptive_schedule_keeps_its_state(run, interrupt, schedule, epoch):
    write_noisy_rows()
    options = f"sgd(rate = 30), batch = all, schedule = {schedule}"
    Path("recipe.fz").write_text(Path("recipe.fz").read_text().replace("adam(rate = 0.1)", options))
    line = "train recipe.fz noisy.csv --no-held-out --set epochs=12"
    run(f"{line} -o expected.fz --history expected.csv")
    assert pd.read_csv("expected.csv").rate[5] < 30
    run(interrupt(f"{line} -o out.fz --history out.csv", epoch))
    assert Path("out.csv").read_text() == Path("expected.csv").read_text()
    assert Path("out.fz").read_text() == Path("expected.fz").read_text()


def test_early_stopping_counts_the_epochs_before_the_interruption(run, interrupt):
    write_noisy_rows()
    write_sgd_recipe("validation = 0.3, patience = 4")
    line = "train recipe.fz noisy.csv --no-held-out --set epochs=500"
    run(f"{line} -o expected.fz --history expected.csv")
    epoch_count = len(pd.read_csv("expected.csv"))
    assert epoch_count < 500
    run(interrupt(f"{line} -o out.fz --history out.csv", epoch_count - 2))
    assert Path("out.csv").read_text() == Path("expected.csv").read_text()
    assert Path("out.fz").read_text() == Path("expected.fz").read_text()


def test_compact_keeps_its_budget_of_conditions_and_its_seed(run, interrupt):
    write_noisy_rows()
    run(interrupt("train compact noisy.csv -o out.fz --set conditions=2 --seed 5 --no-held-out", 1, STEPS, "shrink"))
    model = fuzzydsl.load("out.fz")
    assert model.stats()["conditions"] <= 2
    assert (model.trained["recipe"], model.trained["seed"]) == ("compact", 5)


def test_an_interruption_inside_a_fold_saves_the_model_of_all_rows(run, interrupt):
    write_noisy_rows()
    write_noisy_rows("source.csv", shift=1)
    fuzzydsl.train("recipe.fz", "source.csv").save("source.fz")
    line = "train fine_tune noisy.csv --no-held-out --set source=source.fz --set epochs=3"
    interrupt(f"{line} -o before.fz", 1, STEPS, "keep_if_better")
    run(interrupt(f"{line} -o out.fz", 5, Epochs, "run"))
    assert Path("out.interrupted.fz").read_text() == Path("before.interrupted.fz").read_text()
    run(f"{line} -o expected.fz")
    assert Path("out.fz").read_text() == Path("expected.fz").read_text()


def test_the_printed_command_has_every_option_as_it_was_given(run, interrupt):
    Path("rows.csv").rename("-my $rows.csv")
    Path("params.yaml").write_text("seed: 9\nrules: 3")
    options = "--params params.yaml --target a --task number --ignore kind --ignore id --header --json --metrics m.json"
    result = run(interrupt(f"train -o 'my out.fz' {options} -- recipe.fz '-my $rows.csv'", 2))
    model = fuzzydsl.load("my out.fz")
    assert (model.input_names, model.trained["seed"], model.stats()["rules"]) == (["b"], 9, 3)
    assert json.loads(result.stdout) == json.loads(Path("m.json").read_text())


@pytest.mark.parametrize(
    ("option", "difference"),
    [
        ("--seed 1", "seed"),
        ("--set epochs=9", "params"),
        ("--weights b", "data"),
        ("--validation rows.csv", "validation data"),
        ("", "recipe"),
    ],
)
def test_resuming_with_other_arguments_is_refused(run, interrupt, option, difference):
    command = interrupt(TRAIN, 3)
    if not option:
        write_sgd_recipe("schedule = cosine")
    assert f"differ in {difference}" in run(f"{command} {option}", 1).stderr
    assert not Path("out.fz").exists()


def test_a_file_without_a_valid_checkpoint_is_refused(run, interrupt):
    command = interrupt(TRAIN, 3)
    saved = Path("out.interrupted.fz")
    saved.write_text(re.sub(r'(checkpoint = "\S{20})\S{8}', r"\1", saved.read_text()))
    assert "is corrupt" in run(command, 1).stderr
    assert "has no checkpoint" in run(f"{TRAIN} --resume tipper.fz", 1).stderr


def test_a_fit_restarts_if_its_initial_model_differs(run, interrupt, monkeypatch):
    command = interrupt(TRAIN, 3)
    # Stands for another version or machine, on which the generators give other terms.
    monkeypatch.setattr("fuzzydsl.training.measuring._DIGITS", 1)
    assert "this fit restarts" in run(command).stderr
    assert Path("out.fz").read_text() == fuzzydsl.train("recipe.fz", "rows.csv").to_text()


def test_training_the_interrupted_file_itself_warns_that_the_recipe_is_unfinished(run, interrupt):
    interrupt(TRAIN, 3)
    assert "does not finish its recipe" in run("train out.interrupted.fz rows.csv -o out.fz").stderr
    assert "checkpoint" not in fuzzydsl.load("out.fz").trained
    run("stale out.fz recipe.fz rows.csv", 1)
