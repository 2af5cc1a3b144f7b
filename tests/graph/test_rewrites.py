"""Each rewrite fires, and keeps values and gradients."""

import numpy as np
import pytest
import torch

from fuzzydsl.graph.lowering import lower
from fuzzydsl.graph.lowering.context import Settings
from fuzzydsl.graph.rewrites import FOR_MODULES, FOR_PREDICTION, FOR_TRAINING, optimise, rewrites_for
from fuzzydsl.graph.verify import verify
from tests.backend.reference import interpret
from tests.backend.running import model_from, predict
from tests.graph.programs import shared_rules, values_and_gradients
from tests.laws.specs import RandomSpec

REWRITES = rewrites_for(FOR_TRAINING)
MIXED = ("gaussian", "gaussian", "gaussian", "bell", "deformable")
# Rewrites, and programs that the last of them applies to.
CASES = [
    (["gaussians_as_products"], {}),
    (["gaussians_as_products"], {"shapes": ("deformable",), "options": "and = geometric_mean"}),
    (["gaussians_as_products"], {"shapes": ("wide_gaussian",)}),
    (["gaussians_as_products"], {"shapes": MIXED, "options": "and = geometric_mean"}),
    (["shared_terms_as_product"], {"shapes": ("bell", "bounded_gaussian")}),
    (["shared_terms_as_product"], {"shapes": MIXED, "options": "and = geometric_mean"}),
    (["gaussians_on_a_grid"], {"rules": 3, "options": "and = ada_softmin", "is_coco": True}),
    (["blend_coefficients_first"], {}),
    (["blend_coefficients_first"], {"kind": "vote"}),
    (["combine_rules_per_term"], {"kind": "mamdani"}),
    (["combine_rules_per_term"], {"kind": "mamdani", "options": "imply = product, aggregate = sum"}),
    (["combine_rules_per_term"], {"kind": "mamdani", "options": "imply = bounded_difference", "rules": 5}),
    (["take_all_as_reshape"], {}),
    (["gaussians_as_products", "take_all_as_reshape", "merge_reshapes"], {"rules": 1, "options": "normalise = none"}),
]


def output_of(model):
    return lower(model, Settings())[0].only("output")


def assert_equivalent(before, after, rows, tolerance=1e-9):
    (expected, expected_gradients), (found, gradients) = (
        values_and_gradients(graph.results["output"], rows) for graph in (before, after)
    )
    np.testing.assert_allclose(found, expected, rtol=tolerance, atol=tolerance)
    assert gradients.keys() == expected_gradients.keys()
    for name, gradient in expected_gradients.items():
        np.testing.assert_allclose(gradients[name], gradient, atol=tolerance * (1 + abs(gradient).max()), rtol=0)


def test_every_rewrite_has_a_case():
    assert {names[-1] for names, _ in CASES} == set(REWRITES)


@pytest.mark.parametrize(("names", "options"), CASES)
def test_a_rewrite_keeps_values_and_gradients(names, options):
    for seed in range(3):
        model, rows = shared_rules(seed, **options)
        graph = output_of(model)
        for name in names:
            before, graph = graph, graph.rewritten(REWRITES[name])
        assert graph.results["output"] is not before.results["output"], "it did not fire"
        verify(graph)
        assert_equivalent(before, graph, rows)


@pytest.mark.parametrize("seed", range(24))
def test_all_rewrites_together_on_random_models(seed):
    spec = RandomSpec(3000 + seed)
    graph = output_of(spec.model)
    assert_equivalent(graph, optimise(graph, FOR_MODULES), spec.rows(6), 1e-8)


def narrow_terms(width):
    """Two rules a width apart at the far end of `a`. The other inputs' terms are wide."""
    rules = (
        f"if a is gaussian({1000 + step * width!r}, {width}) and b is gaussian({step}, 2)"
        f" and c is gaussian(1, {2 + step}) then y = {step}"
        for step in range(2)
    )
    lines = ["input a in [-1000, 1000]", "input b in [0, 1]", "input c in [0, 1]", "output y", "rules tsk {"]
    rows = np.random.default_rng(0).random((12, 3))
    rows[:, 0] = 1000 + rows[:, 0] * width
    return model_from(*lines, *rules, "}"), rows


@pytest.mark.parametrize("expansion", [FOR_PREDICTION, FOR_TRAINING, FOR_MODULES])
@pytest.mark.parametrize("width", [20, 0.4, 1e-3, 1e-6])
def test_narrow_terms_far_from_the_origin(width, expansion):
    model, rows = narrow_terms(width)
    graph = output_of(model)
    optimised = optimise(graph, expansion)
    ops = {node.op for node in optimised.nodes}
    assert "gaussian_sum" in ops
    assert bool({"gaussian", "gaussian_grid"} & ops) == (1000 / width > expansion.sharpest)
    assert_equivalent(graph, optimised, rows, 1e-8)
    np.testing.assert_allclose(predict(model, rows), interpret(model, rows), atol=1e-8)


@pytest.mark.parametrize(("expansion", "tolerance"), [(FOR_TRAINING, 1e-3), (FOR_MODULES, 1e-5)])
def test_the_sharpest_expanded_term_in_float32(expansion, tolerance):
    model, rows = narrow_terms(10.2)
    optimised = optimise(output_of(model), expansion)
    assert not {"gaussian", "gaussian_grid"} & {node.op for node in optimised.nodes}
    found, _ = values_and_gradients(optimised.results["output"], rows, torch.float32)
    np.testing.assert_allclose(found.T, interpret(model, rows), atol=tolerance)


def test_two_conditions_on_one_input_are_not_expanded_as_one():
    rules = (f"if a is gaussian({n}, 1) and a is gaussian(2, 3) and b is gaussian(0, 2) then y = {n}" for n in range(2))
    model = model_from("input a in [0, 2]", "input b in [0, 2]", "output y", "rules tsk {", *rules, "}")
    np.testing.assert_allclose(predict(model, [[0.3, 1]]), interpret(model, [[0.3, 1]]))
