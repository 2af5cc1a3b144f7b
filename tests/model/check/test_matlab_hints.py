import math
import re

import pytest

import fuzzydsl
from fuzzydsl.model.check.diagnosis import diagnose
from fuzzydsl.syntax.sources import source_of_text

X = 4.0


def make_spec(term):
    return f"fuzzydsl 1\ninput x {{ t = {term} }}\noutput y\nrules vote {{ if x is t then y = 1 }}\n"


def get_hint(term):
    (diagnostic,) = diagnose(source_of_text(make_spec(term))).diagnostics
    return diagnostic.hint


def compute_gaussian(sigma, c):
    return math.exp(-((X - c) ** 2) / (2 * sigma**2))


def compute_sigmoid(a, c):
    return 1 / (1 + math.exp(-a * (X - c)))


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ("gaussmf(1.5, 5)", compute_gaussian(1.5, 5)),
        ("gaussmf([1.5, 5])", compute_gaussian(1.5, 5)),
        ("GaussMF(x, [1.5, 5])", compute_gaussian(1.5, 5)),
        ("gauss2mf(1.5, 5, 2, 7)", compute_gaussian(1.5, 5)),
        ("gauss2mf(1.5, 1, 2, 3)", compute_gaussian(2, 3)),
        ("gbellmf(2, 3, 7)", 1 / (1 + abs((X - 7) / 2) ** (2 * 3))),
        ("sigmf(-2, 5)", compute_sigmoid(-2, 5)),
        ("dsigmf(2, 3, 1, 7)", compute_sigmoid(2, 3) - compute_sigmoid(1, 7)),
        ("psigmf(2, 3, -1, 7)", compute_sigmoid(2, 3) * compute_sigmoid(-1, 7)),
        ("trimf([0, 5, 6])", 0.8),
        ("linsmf(x, [3, 8])", 0.2),
        ("linzmf([3, 8])", 0.8),
        # scikit-fuzzy takes the universe first, and then separate numbers.
        ("gaussmf(x, 5, 1.5)", compute_gaussian(1.5, 5)),
        ("sigmf(x, 5, -2)", compute_sigmoid(-2, 5)),
        ("gbellmf(x, 2, 3, 7)", 1 / (1 + abs((X - 7) / 2) ** (2 * 3))),
    ],
)
def test_the_hinted_call_has_the_original_degree(term, expected):
    call = re.match(r"write (\w+\(.*?\))", get_hint(term))[1]
    assert fuzzydsl.loads(make_spec(call)).predict([[X]])[0] == pytest.approx(expected)


@pytest.mark.parametrize("term", ["gbellmf(2, 3)", "gbellmf(a = 2, b = 3, c = 7)"])
def test_other_arguments_get_both_orders(term):
    assert get_hint(term) == "write bell(centre, width, power); MATLAB's order is [width, power, centre]"
