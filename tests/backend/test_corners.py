"""A module's gradient by its rows at corners and ties, against one-sided differences of the predictor."""

import itertools
import runpy

import numpy as np
import pytest
import torch

import fuzzydsl
from fuzzydsl.backend.module import FuzzyModule
from fuzzydsl.backend.predictor import Predictor
from tests.backend.running import model_from

DTYPES = [torch.float32, torch.float64]
SHAPES = {
    "triangle": "triangle({0}, {1}, {2})",
    "trapezoid": "trapezoid({0}, {1}, {1}, {2})",
    "points": "points([{0}, 0], [{1}, 1], [{2}, 0])",
    "root": "somewhat very triangle({0}, {1}, {2})",
    "gaussian": "gaussian({1}, 0.7)",
}
METHODS = [
    *(f"{kind}(and = {operator})" for kind in ("tsk", "vote") for operator in ("product", "min")),
    "tsk(and = einstein_product)",
    "mamdani(and = min, imply = min, aggregate = max)",
    "mamdani(and = product, imply = product, aggregate = max)",
    "mamdani(and = min, imply = product, aggregate = sum, defuzzify = bisector)",
]


def build_controller(method, shape="triangle", knots=((-2, -1, 0, 1, 2),) * 2):
    """A full rule table over a partition of each input. A rule concludes the sum of its terms' peaks."""
    lines = [f"input x{index} in [{own[0]}, {own[-1]}]" for index, own in enumerate(knots)]
    rules = []
    for corners in itertools.product(*(zip(own, own[1:], own[2:], strict=False) for own in knots)):
        condition = " and ".join(f"x{index} is {SHAPES[shape].format(*own)}" for index, own in enumerate(corners))
        value = sum(own[1] for own in corners)
        term = f"is triangle({value - 1}, {value}, {value + 1})" if method.startswith("mamdani") else f"= {value}"
        rules.append(f"if {condition} then u {term}")
    return model_from(*lines, "output u in [-30, 30]", f"rules {method} {{", *rules, "}")


def compute_gradient(module, rows, dtype=torch.float64):
    rows = torch.tensor(rows, dtype=dtype, requires_grad=True)
    return torch.autograd.grad(module(rows).sum(), rows)[0].double().numpy()


def assert_matches_one_sided_differences(model, rows):
    predictor, step = Predictor(model), 1e-7
    shifts = step * np.eye(rows.shape[1])
    right, left = (
        np.hstack([sign * (predictor(rows + sign * shift, False) - predictor(rows, False)) / step for shift in shifts])
        for sign in (1, -1)
    )
    sides_agree = np.abs(right - left) < 1e-5
    assert (sides_agree & (np.abs(right) > 0.1)).any()
    for dtype, tolerance in zip(DTYPES, (2e-3, 2e-5), strict=True):
        module = FuzzyModule(model, dtype)
        one_by_one = np.array([compute_gradient(module, row, dtype) for row in rows[:: len(rows) // 5 + 1]])
        gradients = compute_gradient(module, rows, dtype)
        np.testing.assert_allclose(gradients[sides_agree], right[sides_agree], atol=tolerance)
        np.testing.assert_allclose(one_by_one, gradients[:: len(rows) // 5 + 1], atol=tolerance)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("method", METHODS)
def test_a_pd_table_at_its_corners_and_ties(method, shape):
    rows = np.array(list(itertools.product([-1, -0.5, 0, 0.3, 0.5, 1], repeat=2)))
    assert_matches_one_sided_differences(build_controller(method, shape), rows)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("method", METHODS)
def test_random_partitions_of_three_inputs(method, seed):
    rng = np.random.default_rng(seed)
    # The outer knots are uneven, and the set point has equal spacing on both sides.
    offsets = [np.array([-rng.uniform(1.5, 3), -1, 0, 1, rng.uniform(1.5, 3)]) for _ in range(3)]
    knots = [(rng.uniform(-3, 3) + own).round(2).tolist() for own in offsets]
    rows = np.array(list(itertools.product(*([*own[1:4], own[2] + 0.5] for own in knots))))
    assert_matches_one_sided_differences(build_controller(method, knots=knots), rows)


def test_many_inputs_under_a_product_share_one_step():
    rules = (f"if x{n} is triangle({p - 1}, {p}, {p + 1}) then u = {p * n}" for n in range(12) for p in (-1, 0, 1))
    model = model_from(*(f"input x{n} in [-1, 1]" for n in range(12)), "output u", "rules tsk {", *rules, "}")
    module = FuzzyModule(model, torch.float64)
    assert module.step_masks.shape == (12, 1)
    np.testing.assert_allclose(compute_gradient(module, np.zeros(12)), np.arange(12) / 12, atol=1e-9)


def test_a_vertical_side_on_one_input_leaves_the_gain_of_another():
    rules = (
        f"if e is triangle({p - 1}, {p}, {p + 1}) and mode is trapezoid(3, 3, 4, 5) then u = {5 * p}"
        for p in (-1, 0, 1)
    )
    model = model_from("input e in [-1, 1]", "input mode in [0, 5]", "output u", "rules vote {", *rules, "}")
    assert compute_gradient(FuzzyModule(model), [0, 3])[0] == pytest.approx(5)


@pytest.mark.parametrize("dtype", DTYPES)
def test_the_gain_at_the_ends_of_a_range_is_the_inner_one(dtype):
    rules = "if x is triangle(0.1, 0.1, 0.7) then u = 0", "if x is triangle(0.1, 0.7, 0.7) then u = 3"
    module = FuzzyModule(model_from("input x in [0.1, 0.7]", "output u", "rules tsk {", *rules, "}"), dtype)
    np.testing.assert_allclose(compute_gradient(module, [[0.1], [0.7]], dtype), 5, rtol=1e-4)


def test_values_and_parameter_gradients_do_not_change():
    module = FuzzyModule(build_controller(METHODS[5]))
    rows = torch.tensor([[0, 0], [0.5, 0.5], [0.2, -1], [2, 2], [torch.nan, 0], [torch.inf, 0]])
    results = []
    for requires_grad in (False, True):
        outputs = module(rows.clone().requires_grad_(requires_grad))
        results.append([outputs, *torch.autograd.grad(outputs[:3].sum(), list(module.parameters()))])
    torch.testing.assert_close(*results, rtol=0, atol=0, equal_nan=True)


def test_second_derivatives_and_function_transforms_away_from_corners():
    module = FuzzyModule(build_controller("tsk(and = min)"), torch.float64)
    rows = torch.tensor([[0.2, 0.65], [-0.4, 0.1]], dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradgradcheck(module, rows)
    torch.testing.assert_close(torch.vmap(torch.func.jacrev(module))(rows.detach() * 0), torch.ones(2, 1, 2).double())


@pytest.mark.parametrize("suffix", [None, ".py"])
def test_compiled_and_exported_modules_have_the_gain_at_the_set_point(suffix, tmp_path):
    # Along either axis, u is exactly the input.
    model = build_controller("tsk(and = min)")
    if suffix is None:
        module = torch.compile(FuzzyModule(model), fullgraph=True, backend="aot_eager")
    else:
        fuzzydsl.ship(fuzzydsl.FuzzyModel(model), path := tmp_path / f"controller{suffix}")
        module = runpy.run_path(path)["Model"]()
    np.testing.assert_allclose(compute_gradient(module, np.zeros((3, 2))), 1, rtol=1e-4)
