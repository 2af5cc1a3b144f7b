from pathlib import Path

import pandas as pd
import pytest

import fuzzydsl

TIPPER = Path(__file__).parents[2] / "examples" / "tipper.fz"
LONE = "fuzzydsl 1\ninput x in [0, 9]\noutput y\nrules tsk {\nif x is gaussian(0, 9) then y = 2 * x\n}\n"


def test_a_frames_row_is_one_row():
    model, frame = fuzzydsl.load(TIPPER), pd.DataFrame({"food": [8.0, 1.0], "note": ["a", "b"], "service": [3.0, 9.0]})
    assert model.predict(frame.iloc[1]) == pytest.approx(model.predict(frame)[1:])
    assert model.predict(pd.Series([9.0, 1.0])) == pytest.approx(model.predict(frame)[1:])


def test_a_series_is_the_column_of_a_lone_input_unless_it_names_that_input():
    model, frame = fuzzydsl.loads(LONE), pd.DataFrame({"x": [1.0, 3.0], "other": [5.0, 7.0]})
    assert model.predict(frame.x) == pytest.approx([2, 6])
    assert model.predict(frame.iloc[1]) == pytest.approx([6])


def test_data_in_the_place_of_the_spec_is_named_as_the_slip():
    with pytest.raises(fuzzydsl.FuzzyError, match=r"first argument is a spec.*not a DataFrame"):
        fuzzydsl.train(pd.DataFrame({"x": [1, 2]}), [0, 1])


def test_a_recipe_refuses_a_frames_row_as_it_does_any_other():
    with pytest.raises(fuzzydsl.FuzzyError, match="train it first"):
        fuzzydsl.load("htsk").predict(pd.Series({"x": 1.0}))
