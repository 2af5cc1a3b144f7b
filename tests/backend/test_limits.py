"""Firing strengths at their limits: degrees of 0 and 1, equal degrees, and 1 or 20,000 inputs."""

import math
from decimal import Decimal

import numpy as np
import pytest
import torch

from fuzzydsl.backend.kernels.norms import connect
from fuzzydsl.backend.pullbacks import PULLBACKS
from tests.backend import formulas
from tests.backend.running import model_from, predict, run_module

FAMILIES = {
    **{name: {} for name in ("product", "min", "geometric_mean", "ada_softmin", "adp_softmin", "ale_softmin")},
    **{"dombi": {"power": 3.5}, "yager": {"power": 90.0}},
}


def two_rules(operator, first, second, normaliser="sum", count=2):
    """The output is the second rule's share."""
    options = ", ".join(f"{key} = {value}" for key, value in FAMILIES[operator].items())
    return model_from(
        f"group x = inputs [{', '.join(f'x{n}' for n in range(count))}] (min = -3, max = 3)",
        "output y",
        f"rules tsk(and = {operator}({options}), normalise = {normaliser}) {{",
        f"if x is {first} then y = 0",
        f"if x is {second} then y = 1",
        "}",
    )


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("operator", FAMILIES)
def test_a_degree_of_0_silences_its_rule(operator, dtype):
    model = two_rules(operator, "triangle(-2, -1, 0.5)", "triangle(-0.5, 1, 2)")
    np.testing.assert_array_equal(run_module(model, [[-1, -0.5], [1, 0.6], [-1, 1]], dtype), [[0], [1], [np.nan]])


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_inverse_log_gives_all_to_a_rule_at_its_centre(dtype):
    model = two_rules("product", "gaussian(-1, 1)", "gaussian(1.3, 0.7)", "inverse_log")
    first, second = 1 / 2.5, 1 / ((1.3**2 + 0.3**2) / (2 * 0.7**2))
    expected = [[0], [1], [second / (first + second)]]
    np.testing.assert_allclose(run_module(model, [[-1, -1], [1.3, 1.3], [0, 1]], dtype), expected, atol=1e-6)


@pytest.mark.parametrize("degree", [1e-30, 0.3, 1.0])
@pytest.mark.parametrize("operator", ["ada_softmin", "adp_softmin"])
def test_a_soft_minimum_of_equal_degrees_is_that_degree(operator, degree):
    logarithms = torch.full((1, 4, 1), math.log(degree), requires_grad=True)
    result = connect(logarithms, operator=operator, connective="and", log=True)
    result.backward()
    assert result.item() == pytest.approx(math.log(degree))
    np.testing.assert_allclose(logarithms.grad, 0.25, rtol=1e-6)


def test_ale_softmin_below_0_does_not_fire():
    model = two_rules("ale_softmin", "gaussian(0, 0.3)", "gaussian(0, 9)", count=3)
    degrees = formulas.gaussian(np.array([0, 2, 2]), 0, 0.3)
    assert math.log(np.exp(-700 * degrees).sum()) / -700 < 0
    assert predict(model, [[0, 2, 2]], "truth")[0, 0] == 0
    assert run_module(model, [[0, 2, 2]], torch.float32) == 1


@pytest.mark.parametrize("operator", FAMILIES)
def test_one_input_fires_with_its_degree(operator):
    model, x = two_rules(operator, "gaussian(-1, 1)", "gaussian(1, 2)", count=1), np.linspace(-3, 3, 7)[:, None]
    np.testing.assert_allclose(predict(model, x, "truth"), formulas.gaussian(x, np.array([-1, 1]), np.array([1, 2])))


@pytest.mark.parametrize("operator", FAMILIES)
def test_20000_inputs(operator):
    """Decimals hold a product of e⁻¹⁰⁰⁰, which float64 cannot."""
    model = two_rules(operator, "gaussian(0, 3)", "gaussian(0.01, 3)", count=20_000)
    row = np.random.default_rng(0).normal(size=20_000)
    degrees = [formulas.gaussian(row, centre, 3).tolist() for centre in (0, 0.01)]
    if operator == "product":
        first, second = (math.prod(map(Decimal, own)) for own in degrees)
    else:
        first, second = (formulas.join(operator, own, **FAMILIES[operator]) for own in degrees)
    expected = float(second / (first + second))
    assert predict(model, [row]).item() == pytest.approx(expected, abs=1e-10)
    assert run_module(model, [row], torch.float32).item() == pytest.approx(expected, abs=2e-4)


@pytest.mark.parametrize("width", [3, 512, 541])
@pytest.mark.parametrize(
    ("operator", "power"), [("min", 1), ("dombi", 0.3), ("dombi", 0.8), ("dombi", 1), ("dombi", 3), ("yager", 40)]
)
def test_wide_conjunctions_with_degrees_at_and_near_one(operator, power, width):
    logarithms = -(np.random.default_rng(0).random((2, width, 5)) ** 9) / 2
    logarithms[:, 0], logarithms[1, 1:] = 0.0, logarithms[1, 1:] * 1e-12
    sizes = np.expm1(-logarithms) if operator == "dombi" else -np.expm1(logarithms)
    greatest = sizes.max(1)
    norm = ((sizes / greatest[:, None]) ** power).sum(1) ** (1 / power) * greatest
    expected = -np.log1p(norm) if operator == "dombi" else np.log1p(-norm) if operator == "yager" else logarithms.min(1)
    found = connect(torch.tensor(logarithms), operator=operator, connective="and", log=True, power=power)
    np.testing.assert_allclose(found, expected, rtol=1e-10)
    if power > 0.75:
        options = {"operator": operator, "connective": "and", "log": True, "power": power, "is_complemented": False}
        np.testing.assert_allclose(connect(torch.tensor(logarithms), **options), expected, rtol=1e-10, atol=1e-10)


@pytest.mark.parametrize("operator", ["dombi(power = 1)", "dombi(power = 2)", "yager(power = 2)"])
def test_the_negation_of_a_full_conjunction_is_silent(operator):
    inputs = (f"input {name} in [0, 10] {{\nok = trapezoid(0, 2, 8, 10)\n}}" for name in "ab")
    rules = f"rules tsk(and = {operator}) {{", "if not (a is ok and b is ok) then y = 100", "}"
    model = model_from(*inputs, "output y (default = 0)", *rules)
    assert predict(model, [[5, 5], [5, 9]]).ravel() == pytest.approx([0, 100])


@pytest.mark.parametrize("x", [1e-7, 3.0, 4e9])
@pytest.mark.parametrize("operator", ["product", "dombi(power = 1)"])
def test_inverse_logarithms_near_a_centre_and_far_from_it(x, operator):
    rules = (f"if a is gaussian(0, {w}) and b is gaussian(0, 1) then y = {y}" for w, y in ((1, 100), (2, 0)))
    block = f"rules tsk(and = {operator}, normalise = inverse_log) {{", *rules, "}"
    model = model_from("input a in [-9, 9]", "input b in [-9, 9]", "output y", *block)
    assert predict(model, [[x, 0]]).item() == pytest.approx(20)


def test_a_quick_dombi_root_has_a_tame_gradient_at_a_centre():
    gradients = []
    for dtype, is_complemented in ((torch.float32, False), (torch.float64, True)):
        distances = torch.tensor([[[0.0, 1e-4, 2e-4, 0.5], [1.0] * 4]], dtype=dtype)
        options = {"operator": "dombi", "log": True, "connective": "and", "power": 0.8}
        result, pull = PULLBACKS["connect"]((True,), -(distances**2) / 2, is_complemented=is_complemented, **options)
        gradients.append((pull(torch.ones_like(result))[0] * distances).double())
    torch.testing.assert_close(*gradients, rtol=0, atol=2e-3)
