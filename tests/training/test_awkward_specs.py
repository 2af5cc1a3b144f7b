"""Generators and steps in unusual company."""

import math

import numpy as np
import pandas as pd
import pytest

import fuzzydsl
from fuzzydsl import limits
from fuzzydsl.errors import TrainingError
from tests.training.samples import blobs, frame, recipe

DATA = frame(*blobs(60))
LINE = pd.DataFrame({"a": np.arange(40.0), "y": np.arange(40.0) ** 2 + 0.5})
WRITTEN = "input a in [0, 39] {\nlow = triangle(-1, 0, 30)\nhigh = triangle(35, 39, 40)\n}"


@pytest.mark.parametrize(
    ("terms", "rules"), [("clusters(3)", "coco"), ("clusters(3, bell)", "coco"), ("grid(2)", "full")]
)
def test_a_declared_input_with_a_generator_may_turn_out_to_hold_categories(terms, rules):
    data = pd.DataFrame({"kind": np.array(["u", "v", "w"])[DATA.label], "label": DATA.label})
    model = fuzzydsl.train(recipe("least_squares", f"input kind from {terms}", f"rules tsk from {rules}"), data)
    assert (fuzzydsl.loads(model.to_text()).predict(data) == data.label).all()


def test_generated_mamdani_rules_beside_one_that_concludes_a_term_in_place():
    rules = "rules mamdani from wang_mendel {\nfixed top: if a is high then y is gaussian(1400, 50)\n}"
    model = fuzzydsl.train(recipe("round", WRITTEN, rules, "y in [0, 1600]"), LINE)
    assert "then y is gaussian(1400, 50)" in model.to_text()
    assert model.stats()["rules"] == 3


@pytest.mark.parametrize("generator", ["quantiles(2)", "clusters(2)"])
def test_an_outputs_terms_are_placed_on_the_rows_that_have_its_label(generator):
    data = DATA.assign(y=np.resize([0.0, np.nan, 100.0, np.nan, np.nan, np.nan], len(DATA)), a=DATA.index % 6)
    outputs = f"label\noutput y in [0, 100] from {generator}"
    model = fuzzydsl.train(recipe("round", "input a from grid(6)", "rules mamdani from wang_mendel", outputs), data)
    assert sorted(model.model.output_terms.centres) == pytest.approx([0, 100], abs=0.1)


def test_a_skipped_cell_does_not_count_as_the_lowest_term():
    data = pd.DataFrame({"a": [0, 5, 10, np.nan, np.nan, np.nan], "label": list("pqrqqq")})
    spec = recipe("round", "input a (missing = skip) from grid(3)", "rules mamdani from wang_mendel")
    assert list(fuzzydsl.train(spec, data).predict(data[:3])) == list("pqr")


@pytest.mark.parametrize("generator", ["heads", "points"])
def test_a_generator_with_no_inputs_is_refused(generator):
    with pytest.raises(TrainingError, match="no input is left"):
        fuzzydsl.train(recipe("round", rules=f"rules tsk(over = []) from {generator}"), DATA)


def test_a_block_never_grows_past_what_a_file_may_hold(monkeypatch):
    monkeypatch.setattr(limits, "RULES", 16)
    assert fuzzydsl.train(recipe("round", "inputs * from grid(2)", "rules tsk from full"), DATA).stats()["rules"] == 16
    with pytest.raises(TrainingError, match="17 rules"):
        fuzzydsl.train(recipe("round", "inputs * from grid(2)", "rules vote from full"), DATA)


def test_order_0_holds_inputs_at_their_means():
    rules = "rules tsk {\nif a is low then y = 100 + 2 * a\n}"
    model = fuzzydsl.train(recipe("rebuild(order = 0)", WRITTEN, rules, "y (default = 0)"), LINE)
    assert model.predict(LINE[:1]) == pytest.approx(100 + 2 * LINE.a.mean())


def test_an_adaptive_power_follows_the_inputs_that_are_left():
    steps = "fit(epochs = 1, gate = features)\nprune_features(keep = 2)\nrebuild(rules = coco)"
    spec = recipe(
        steps, "inputs * from grid(2, bounded_gaussian(k = 1))", "rules tsk(and = yager(power = auto)) from coco"
    )
    (block,) = fuzzydsl.train(spec, DATA).model.blocks
    assert block.method["and"]["power"] == pytest.approx(-math.log(2) / math.log(1 - math.exp(-1)))


def test_the_search_passes_over_a_candidate_that_never_fires():
    inputs = WRITTEN.replace("low =", "never = triangle(-9, -8, -7)\nlow =")
    rules = "rules tsk {\nif a is never then y = 0\nfires: if a is low then y = 1\n}"
    # Against these targets the gate of the rule that fires moves towards 0, so the idle rule's is the most open.
    fit = "fit(epochs = 1, gate = rules, gate_function = signed(start = 0.5), freeze = [terms, consequents])"
    spec = recipe(f"{fit}\nsearch_pruning(rules = [0, 1])", inputs, rules, "y")
    model = fuzzydsl.train(spec, LINE)
    gates = model.history.fits[0].rule_gates
    assert gates["#1"] > gates["fires"]
    assert "fires" in [rule.name for rule in model.model.rules]


def test_written_rules_that_were_thinned_get_a_default():
    rules = "rules tsk {\nif a is low then y = 1\nif a is very low then y = 0\nif a is high then y = 2\n}"
    model = fuzzydsl.train(recipe("select_rules(peak = 0.3, separation = 0)", WRITTEN, rules, "y"), LINE)
    assert model.stats()["rules"] == 2
    assert model.predict(LINE[32:33]) == pytest.approx(LINE.y.mean(), 1e-3)


def test_rebalancing_does_not_depend_on_the_unit_of_the_weights():
    data = DATA.assign(label=np.random.default_rng(0).choice(3, len(DATA), p=[0.6, 0.3, 0.1]))
    spec = recipe("rebalance", "inputs * from grid(2)", "rules mamdani from wang_mendel")
    small, large = (fuzzydsl.train(spec, data, weights=np.full(len(data), weight)) for weight in (0.001, 1.5))
    assert small.history.notes == large.history.notes
