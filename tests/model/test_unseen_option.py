"""The input option `unseen`."""

import pytest

import fuzzydsl
from fuzzydsl import FuzzyError, SpecError
from fuzzydsl.model.printing import to_text
from fuzzydsl.review.checks import run_checks
from tests.laws.specs import model_of

SPEC = """fuzzydsl 1

input roof {declaration}

output price

rules vote {{
  otherwise price = 3
}}
"""


@pytest.mark.parametrize(
    ("declaration", "index"),
    [
        ("in {slate, other} (unseen = other)", 1),
        ("in {slate, other} (missing = other, unseen = slate)", 0),
        ('in {slate, "no roof"} (unseen = "no roof")', 1),
        ("in {7, 0} (unseen = 0)", 1),
        ("in {slate, other}", None),
    ],
)
def test_unseen_is_a_category_index_and_round_trips(declaration, index):
    model = model_of(SPEC.format(declaration=declaration))
    assert model.inputs[0].unseen == index
    reloaded = model_of(to_text(model))
    assert reloaded.inputs[0].unseen == index
    assert to_text(reloaded) == to_text(model)


@pytest.mark.parametrize(
    ("declaration", "message"),
    [
        ("in {slate, other} (unseen = glass)", "'roof' has no category 'glass'"),
        ("in [0, 1] (unseen = 0)", "'unseen' names one of the input's categories, and it has none"),
    ],
)
def test_unseen_must_name_a_declared_category(declaration, message):
    with pytest.raises(SpecError, match=message):
        model_of(SPEC.format(declaration=declaration))


PRICED = SPEC.format(declaration="in {slate, tile} (unseen = tile)").replace(
    "  otherwise", "  if roof is tile then price = 10\n  otherwise"
)


@pytest.mark.parametrize(("label", "price"), [("slate", 3), ("SLATE", 3), ("tile", 13), ("glass", 13)])
def test_an_expect_line_reads_labels_as_prediction_does(label, price):
    model = model_of(f"{PRICED}expect roof = {label} gives price = {price}\nexpect roof = {label} gives price = 0\n")
    assert [outcome.passed for outcome in run_checks(model)] == [True, False]


def test_without_unseen_an_expect_line_must_give_a_listed_label():
    with pytest.raises(SpecError, match="'roof' has no category 'glass'"):
        model_of(PRICED.replace(" (unseen = tile)", "") + "expect roof = glass gives price = 13\n")


def test_a_rule_on_an_unlisted_label_gets_a_hint_to_list_it():
    with pytest.raises(SpecError, match="unlisted labels are read as 'tile'; list it in the declaration, or choose"):
        model_of(PRICED.replace("roof is tile", "roof is glass"))


def test_training_refuses_an_expect_line_on_a_label_that_the_data_lacks():
    recipe = "fuzzydsl 1\ninputs *\noutput *\nrules vote\nphase learn { grow() }\nexpect roof = til gives price > 0\n"
    with pytest.raises(FuzzyError, match="'roof' has no category 'til'; did you mean 'tile'"):
        fuzzydsl.train(recipe, {"roof": ["slate", "tile"] * 20, "price": [1.5, 2.5] * 20})
