import pytest
import torch

import fuzzydsl


@pytest.mark.parametrize("requires_grad", [False, True])
def test_a_flat_tensor_is_one_row_of_several_inputs_or_the_column_of_one(requires_grad):
    values = torch.tensor([3.0, 8.0], requires_grad=requires_grad)
    spec = "fuzzydsl 1\n{}output y\nrules vote {{ always y = {} }}\n"
    assert fuzzydsl.loads(spec.format("input a\ninput b\n", "10 * a + b")).predict(values) == pytest.approx([38])
    assert fuzzydsl.loads(spec.format("input a\n", "10 * a")).predict(values) == pytest.approx([30, 80])
