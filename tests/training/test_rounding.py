"""The `round` step on ramps, and the names of rules that have no condition."""

import pandas as pd
import pytest

import fuzzydsl

TABLE = pd.DataFrame({"gain": [0, 500, 1000, 9000], "y": [0.5, 1, 2, 3.5]})


def round_rules(term="s_shape(0, 1)", rules="if gain is high then y = 1", digits=3):
    lines = f"input gain {{\n high = {term}\n}}\noutput y\nrules vote {{\n {rules}\n otherwise y = 1\n}}"
    return fuzzydsl.train(f"fuzzydsl 1\n{lines}\nphase finish {{\n round(digits = {digits})\n}}\n", TABLE).to_text()


@pytest.mark.parametrize("digits", [1, 3])
@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ("s_shape(3012.7, 6988.1)", "s_shape(3000, 7000)"),
        ("z_shape(3012.71, 3013.94)", "z_shape(3012.7, 3013.9)"),
        ("pi_shape(1012.7, 2988.1, 5000.21, 5001.68)", "pi_shape(1000, 3000, 5000.2, 5001.7)"),
        ("pi_shape(1012.71, 2988.12, 2990.21, 2991.68)", "pi_shape(1012.7, 2988.1, 2990.2, 2991.7)"),
    ],
)
def test_the_corners_of_a_ramp_are_plain_and_distinct(term, expected, digits):
    assert f"high = {expected}" in round_rules(term, digits=digits)


def test_a_linear_vote_gets_a_name_and_the_constant_one_does_not():
    text = round_rules(rules="always y = 2 * gain")
    assert "\n  r1: always y = " in text
    assert "\n  otherwise y = 1" in text
