import runpy
from pathlib import Path

import pandas as pd
from click.testing import CliRunner

import fuzzydsl
from fuzzydsl.cli import main

EXAMPLE = Path(__file__).parents[3] / "examples" / "credit"


def test_from_raw_files_to_a_model_that_passes_its_checks(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(EXAMPLE / "applications.py"))
    trained = CliRunner().invoke(main, ["train", str(EXAMPLE / "credit.fz"), "past.csv", "-o", "signed.fz"])
    assert trained.exit_code == 0, trained.output
    tested = CliRunner().invoke(main, ["test", "signed.fz", "--data", "recent.csv", "--verbose"])
    assert tested.exit_code == 0 and "proved" in tested.output, tested.output
    model = fuzzydsl.load("signed.fz")
    assert model.stats()["conditions"] <= 9
    assert "override policy: if missed is many then outcome is default" in model.to_text()

    recent = pd.read_csv("recent.csv", sep=";", decimal=",")
    assert (model.predict(recent.assign(**{"Payments missed": 4})) == "default").all()

    # The policy sends these rows to review, and their probabilities still match the outcomes.
    reviewed = recent[recent["Payments missed"] >= 4]
    observed_rate = (reviewed.Outcome == "default").mean()
    assert len(reviewed) > 30 and observed_rate < 0.2
    assert abs(model.predict_proba(reviewed)[:, 1].mean() - observed_rate) < 0.08

    def risk(model, debt):
        return model.predict_proba(recent.assign(**{"Debt to income (%)": debt}))[:, 1]

    assert (risk(model, 80) >= risk(model, 50)).all()
    # The data alone says the opposite.
    free = (EXAMPLE / "credit.fz").read_text().replace("require outcome rises with debt", "")
    unbound = fuzzydsl.train(free, "past.csv")
    assert (risk(unbound, 80) < risk(unbound, 50)).all()
