"""A replay computes what its step would, at sizes on both sides of each change of method."""

import numpy as np
import pytest
import torch

from fuzzydsl.backend.replay import record

STEPS = {
    "arithmetic": lambda a, b: (1 - a) * b[:, :1] / (b.abs() + 2) - (-a).exp().log(),
    "an operand read twice and late": lambda a, b: (c := a * b).exp().mul(2).sub(c) + c.T.contiguous().T,
    "a view of a result": lambda a, b: (c := a + b)[1:] - c[:-1] * 2,
    "written over": lambda a, b: torch.zeros_like(a).add_(a).mul_(b).clamp_(-0.5, 0.5).addcmul_(a, b[:1], value=-3),
    "products": lambda a, b: torch.addmm(a[:, :1], a, b.T, beta=0.5, alpha=-2).addmm_(b, a.T) @ a,
    "sums": lambda a, b: (c := (a * b).view(2, 3, -1)).sum(1) + c.sum((0, 1)) + c.sum(2).sum() + c.sum((0, 2)).sum(),
    "extremes": lambda a, b: (a * 2).view(2, 3, -1).amin(1) + torch.maximum(a, b).amax(0, keepdim=True),
    "choices": lambda a, b: torch.where((a > 0).all(0, keepdim=True), 7.0, torch.where(a <= b, a * 2, b[:, :1])),
    "picks": lambda a, b: torch.cat([a, b * 2]).index_select(0, torch.tensor([11, 0, 0, 5])).softmax(0),
    "no form of its own": lambda a, b: (a * 2).sort(0).values.cumsum(0) + b.new_ones(1),
}


@pytest.mark.parametrize("same_bits", [False, True])
@pytest.mark.parametrize("columns", [1, 40, 1000, 20_000])
@pytest.mark.parametrize("name", STEPS)
def test_a_replay_follows_its_changing_tensors(name, columns, same_bits):
    generator = torch.Generator().manual_seed(0)
    a, b = (torch.randn(6, columns, dtype=torch.float64, generator=generator) for _ in range(2))
    result, replay = record(lambda: STEPS[name](a, b), [a], same_bits)
    for _ in range(2):
        originals = a.normal_(generator=generator).clone(), b.clone()
        with np.errstate(all="ignore"):
            replay()
        tolerance = 0 if same_bits else 1e-9
        torch.testing.assert_close(result, STEPS[name](*originals), rtol=tolerance, atol=tolerance)
        torch.testing.assert_close((a, b), originals, rtol=0, atol=0)


def test_a_step_that_reads_a_value_back_is_refused():
    values = torch.ones(3)
    with pytest.raises(RuntimeError, match="reads a value back"):
        record(lambda: values * values.sum().item(), [values], True)
