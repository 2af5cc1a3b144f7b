"""Which inputs get a `missing` policy from training."""

import numpy as np
import pandas as pd
import pytest

import fuzzydsl
from fuzzydsl.errors import DataError

VALVE = """fuzzydsl 1
input pressure in [0, 8] {
  low  = gaussian(0, 3)
  high = gaussian(8, 3)
}
input mode in {manual, auto}
output opening
rules tsk(order = 0) {
  if pressure is low then opening = 10
  if pressure is high and mode is auto then opening = 90
}
phase learn {
  fit(epochs = 2)
}
"""


@pytest.fixture
def log():
    pressure = np.linspace(0, 8, 21)
    return pd.DataFrame({"pressure": pressure, "mode": ["auto", "auto", "manual"] * 7, "opening": 10 * pressure + 10})


def get_policies(model):
    return {variable.name: variable.missing for variable in fuzzydsl.loads(model.to_text()).model.inputs}


def clear_cell(frame, column, row=10):
    return frame.assign(**{column: frame[column].mask(frame.index == row)})


def test_declared_inputs_keep_refusing_empty_cells_after_training_and_retraining(log):
    trained = fuzzydsl.train(VALVE, log)
    for model in (trained, fuzzydsl.train(trained, log)):
        assert get_policies(model) == {"pressure": None, "mode": None}
        assert not any("missing" in note for note in model.history.notes)
        with pytest.raises(DataError, match="'pressure' is empty"):
            model.predict(clear_cell(log, "pressure"))


@pytest.mark.parametrize("is_in_validation", [False, True])
@pytest.mark.parametrize("column", ["pressure", "mode"])
def test_only_an_input_with_empty_cells_gets_a_policy_and_a_note(log, column, is_in_validation):
    incomplete = clear_cell(log, column)
    model = fuzzydsl.train(VALVE, log, validation=incomplete) if is_in_validation else fuzzydsl.train(VALVE, incomplete)
    assert get_policies(model) == {"pressure": None, "mode": None, column: "skip"}
    assert any(f"empty cells in {column}, declared with no 'missing'" in note for note in model.history.notes)
    assert np.isfinite(model.predict(incomplete)).all()


def test_an_empty_cell_in_one_test_fold_is_accepted(log):
    result = fuzzydsl.crossval(VALVE, clear_cell(log, "pressure"), folds=3)
    assert np.isfinite([fold["rmse"] for fold in result["folds"]]).all()
    explicit = VALVE.replace("in [0, 8] {", "in [0, 8] (missing = skip) {")
    assert result["rmse"] == fuzzydsl.crossval(explicit, clear_cell(log, "pressure"), folds=3)["rmse"]


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("inputs *", {"a": 1, "b": 5}),
        ("inputs [a, b]", {"a": 1, "b": 5}),
        ("input a\ninputs *", {"a": None, "b": 5}),
        ("group both = inputs [a, b]", {"a": None, "b": None}),
        ("group both = inputs [a, b] (missing = mean)", {"a": 1, "b": 5}),
        ('view left = inputs [a]\nview right = inputs "b*"', {"a": None, "b": 5}),
    ],
)
def test_selected_inputs_get_a_policy_and_declared_ones_do_not(lines, expected):
    frame = pd.DataFrame({"a": [0, 2, 0.5, 1.5], "b": [4, 6, 5.5, 4.5], "y": [0.1, 0.7, 0.2, 0.9]})
    spec = f"fuzzydsl 1\n{lines}\noutput y\nrules tsk from points(2)\nphase learn {{\n  fit(epochs = 1)\n}}\n"
    assert get_policies(fuzzydsl.train(spec, frame)) == expected


@pytest.mark.parametrize("has_empty_cell", [False, True])
def test_a_transfer_adds_a_policy_only_for_empty_cells(log, tmp_path, has_empty_cell):
    fuzzydsl.train(VALVE, log).save(tmp_path / "source.fz")
    data = clear_cell(log, "pressure") if has_empty_cell else log
    model = fuzzydsl.train("fine_tune", data, params={"source": str(tmp_path / "source.fz"), "epochs": 2, "folds": 2})
    assert get_policies(model) == {"pressure": "skip" if has_empty_cell else None, "mode": None}
    assert not any("nan" in note for note in model.history.notes)
