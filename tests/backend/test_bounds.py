"""Gradients of values that lie exactly on the bound of a clamp."""

import pytest
import torch

from fuzzydsl.backend.kernels.norms import BINARY
from fuzzydsl.backend.kernels.shapes import hedge
from fuzzydsl.backend.module import FuzzyModule
from tests.backend.running import model_from


@pytest.mark.parametrize(
    ("function", "value", "expected"),
    [
        (lambda degree: hedge(degree, hedge="not", log=False), 1.0, -1),
        (lambda degree: BINARY["bounded_sum"](degree, torch.tensor(0.0)), 1.0, 1),
        (lambda degree: BINARY["bounded_difference"](degree, torch.tensor(1.0)), 0.0, 1),
    ],
)
def test_a_degree_of_0_or_1_keeps_its_gradient(function, value, expected):
    degree = torch.tensor(value, requires_grad=True)
    function(degree).backward()
    assert degree.grad == expected


def test_a_mamdani_weight_of_1_can_be_learned():
    rules = "if x is on then y is singleton(0) with 1", "if x is on then y is singleton(8) with 1"
    model = model_from("input x in [0, 1] { on = triangle(0, 1, 1) }", "output y", "rules mamdani {", *rules, "}")
    module = FuzzyModule(model, torch.float64)
    module(torch.tensor([[0.5]])).backward()
    # y = 8·w₂ / (w₁ + w₂).
    assert module.log_weights.grad.ravel().tolist() == pytest.approx([-2, 2])


def test_a_clipped_input_has_the_inner_gain_at_the_ends_of_its_range():
    model = model_from("input x in [0, 4] (clip)", "output y", "rules tsk { always y = 3 * x }")
    rows = torch.tensor([[0.0], [4.0], [5.0]], requires_grad=True)
    FuzzyModule(model)(rows).sum().backward()
    assert rows.grad.ravel().tolist() == pytest.approx([3, 3, 0])
