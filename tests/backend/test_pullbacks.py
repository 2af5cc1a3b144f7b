"""Closed-form gradients against autograd, on the graphs that `fit` builds."""

from functools import cache

import numpy as np
import pytest
import torch

from fuzzydsl.backend.program import Gradient, fold_constants, tensor_of
from fuzzydsl.backend.pullbacks import PULLBACKS
from fuzzydsl.graph.lowering import lower
from fuzzydsl.graph.lowering.context import Settings
from fuzzydsl.graph.rewrites import FOR_TRAINING, optimise
from tests.backend.running import model_from

ROWS = 7


def spec(shape="gaussian({}, {})", options="", fit="", rules=3, width=4, classes=False, views=False, first=""):
    rng = np.random.default_rng(0)

    def numbers():
        return rng.uniform(0.5, 1.5, width).round(2).tolist()

    def formula(rule):
        if width >= 100:
            return f"1 + 0.3 * a{rule} - 0.2 * b{rule}"
        return f"0.3 + {numbers()} * a - {numbers()} * b"

    lines = [
        f"{'view' if views else 'group'} {name} = inputs [{', '.join(f'{name}{n}' for n in range(width))}]"
        " (min = 0, max = 2, mean = 1)"
        for name in "ab"
    ]
    lines += ["output y in {p, q, r}" if classes else "output y in [0, 4]", f"rules tsk({options}) {{"]
    for rule in range(rules):
        condition = " and ".join(f"{name} is {shape.format(numbers(), numbers())}" for name in "ab")
        conclusion = f"{{p: {formula(rule)}, q: {formula(rule)}}}" if classes else formula(rule)
        attention = f" attention a = {formula(rule)} attention b = 0.2" * views
        lines.append(f"{first * (rule == 0)} if {condition} then y = {conclusion} with 0.7{attention}")
    return model_from(*lines, "}", f"phase learn {{ fit({fit}) }}")


def with_categories():
    rules = (f"if kind is {{p: 0.{n}, q: 0.99, r: 0.5}} then y = {n}" for n in (1, 4))
    return model_from("input kind in {p, q, r}", "output y in [0, 4]", "rules tsk {", *rules, "}", "phase p { fit }")


CASES = {
    "categories": with_categories,
    "product": {},
    "classes": {"classes": True, "options": "and = geometric_mean", "fit": "uniform = 2, anchor = 0.3"},
    "not normalised": {"options": "and = geometric_mean, normalise = none"},
    "many rules": {"rules": 17, "classes": True, "fit": "loss = squared"},
    "sparse": {"rules": 60, "width": 100},
    "a fixed rule": {"first": "fixed", "fit": "drop_rules = 0.3"},
    "frozen centres": {"fit": "freeze = [centres]", "options": "and = ada_softmin"},
    "unlike rules": {"options": "and = ada_softmin", "first": "if a0 is gaussian(1, 2) then y = 1\n"},
    "frozen widths": {"fit": "freeze = [widths, consequents]"},
    "frozen terms": {"fit": "freeze = [terms, weights]"},
    "wide": {"shape": "wide_gaussian({}, {}, 0.8)", "options": "and = adp_softmin"},
    "bounded": {"shape": "bounded_gaussian({}, {}, k = 2)", "options": "and = geometric_mean"},
    "dombi": {"shape": "bounded_gaussian({}, {})", "options": "and = dombi(power = 0.7)"},
    "dombi of power 1": {"options": "and = dombi(power = 1)"},
    "dombi of a greater power": {"shape": "bounded_gaussian({}, {})", "options": "and = dombi(power = 2.5)"},
    "logtsk": {"options": "normalise = inverse_log"},
    "gated conditions": {
        "options": "and = ale_softmin",
        "fit": "gate = both, gate_features_in = conditions, gate_function = bump(start = 0.8)",
    },
    "yager": {"shape": "bounded_gaussian({}, {})", "options": "and = yager(power = 3)"},
    "views": {"shape": "deformable({}, {})", "views": True, "classes": True},
    "views by row": {"views": True, "options": "fuse = attention"},
    **{name: {"fit": f"gate = both, gate_function = {name}(start = 0.3)"} for name in ("signed", "bump", "saturating")},
}


@cache
def objective_of(case, weighted):
    model = CASES[case]() if callable(CASES[case]) else spec(**CASES[case])
    fit = model.plan.phases[0].steps[0]
    settings = Settings(frozenset(kind.name for kind in fit["freeze"]), False, fit, weighted)
    return fold_constants(optimise(lower(model, settings)[0].only("objective"), FOR_TRAINING)).results["objective"]


def random_leaf(node):
    if node.op != "given":
        values = tensor_of(node.array, torch.float64)
        return values + torch.randn_like(values) / 10 if node.op == "parameter" else values
    values = torch.rand(node.shape[0], ROWS, dtype=torch.float64) * 2
    if node.attrs["name"] == "rows" and node.shape[0] == 1:
        return torch.arange(-1.0, ROWS - 1, dtype=torch.float64)[None].fmod(3)
    return values.softmax(0) if node.attrs["name"].startswith("target") and node.shape[0] > 1 else values


@pytest.mark.parametrize("case", CASES)
def test_closed_form_gradients_match_autograd(case):
    torch.manual_seed(0)
    for weighted in (False, True):
        closed, automatic = (Gradient(objective_of(case, weighted), closed_form=wanted) for wanted in (True, False))
        assert closed.is_closed_form and not automatic.is_closed_form
        leaves = list(map(random_leaf, closed.leaves))
        originals = [leaf.clone() for leaf in leaves]
        found, expected = closed.differentiate(leaves), automatic.differentiate(leaves)
        assert any(gradient.abs().max() > 1e-4 for gradient in expected[1].values())
        torch.testing.assert_close(found, expected, rtol=1e-9, atol=1e-11)
        torch.testing.assert_close(leaves, originals, rtol=0, atol=0)


def test_the_cases_reach_every_pullback():
    reached = {node.op for case in CASES for node in Gradient(objective_of(case, False)).inner}
    assert set(PULLBACKS) <= reached
