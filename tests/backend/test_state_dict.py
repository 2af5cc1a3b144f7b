"""A module's `state_dict` holds all that its predictions depend on."""

import io

import numpy as np
import pytest
import torch
from torch import nn

import fuzzydsl
from fuzzydsl import FuzzyError
from fuzzydsl.backend.module import FuzzyModule
from tests.backend.test_module import line
from tests.laws.specs import KINDS, RandomSpec

X = np.random.default_rng(0).normal(size=(60, 3))
Y = X @ [1, -2, 0.5]


def perturb(module):
    torch.manual_seed(0)
    for parameter in module.parameters():
        parameter.data += torch.randn_like(parameter) / 10
    return module


def round_trip(state_dict):
    torch.save(state_dict, buffer := io.BytesIO())
    buffer.seek(0)
    return torch.load(buffer, weights_only=True)


def test_a_recipe_compiled_on_other_data_takes_the_saved_scaling():
    source = nn.Sequential(perturb(fuzzydsl.compile("htsk", X, Y)))
    target = nn.Sequential(fuzzydsl.compile("htsk", 3 * X + 10, 5 * Y - 7))
    parameters, rows = list(target.parameters()), torch.tensor(X)
    target.load_state_dict(round_trip(source.state_dict()))
    assert torch.equal(target(rows), source(rows))
    assert fuzzydsl.export(target) == fuzzydsl.export(source)
    np.testing.assert_allclose(fuzzydsl.loads(fuzzydsl.export(target)).scores(X), source(rows).detach(), atol=1e-4)
    assert all(old is new for old, new in zip(parameters, target.parameters(), strict=True))


def test_fixed_terms_are_loaded_in_the_targets_dtype():
    source, target = perturb(FuzzyModule(line(100.0))), FuzzyModule(line(), torch.float64)
    target.load_state_dict(source.state_dict())
    rows = torch.tensor([[100.5], [103.0]], dtype=torch.float64)
    torch.testing.assert_close(target(rows), source(rows), rtol=1e-6, atol=0)
    assert "fixed high = gaussian(104.0, 1.5)" in fuzzydsl.export(target)


@pytest.mark.parametrize("kind", KINDS)
def test_a_module_rebuilt_from_the_saved_spec_has_the_same_parameter_layout(kind):
    spec = RandomSpec(11, kind)
    source, target = perturb(FuzzyModule(spec.model)), fuzzydsl.compile(spec.text + "# Another text.\n")
    target.load_state_dict(source.state_dict())
    rows = torch.tensor(spec.rows(6))
    torch.testing.assert_close(target(rows), source(rows), rtol=0, atol=0, equal_nan=True)


@pytest.mark.parametrize(
    ("rows", "params", "cause"), [(X[:, :2], {}, "has the inputs"), (X, {"rules": 2}, "has the parameters")]
)
def test_another_structure_is_refused_and_changes_nothing(rows, params, cause):
    source, target = fuzzydsl.compile("htsk", rows, Y, params=params), perturb(fuzzydsl.compile("htsk", X, Y))
    text = fuzzydsl.export(target)
    with pytest.raises(FuzzyError, match=cause):
        target.load_state_dict(source.state_dict())
    assert fuzzydsl.export(target) == text


def test_parameters_alone_load_only_when_the_caller_allows_it():
    source, target = perturb(FuzzyModule(line())), FuzzyModule(line())
    parameters = dict(source.named_parameters())
    with pytest.raises(RuntimeError, match="Missing key"):
        target.load_state_dict(parameters)
    target.load_state_dict(parameters, strict=False)
    assert fuzzydsl.export(target) == fuzzydsl.export(source)


def test_a_state_dict_serves_a_functional_call():
    module, rows = perturb(FuzzyModule(line())), torch.tensor([[1.0]])
    assert torch.func.functional_call(FuzzyModule(line()), module.state_dict(), rows) == module(rows)


@pytest.mark.parametrize(
    "average",
    [
        lambda first, second: (first + second + second) / 3,
        lambda first, second: torch.stack([first, second]).mean(0),
        lambda first, second: 0.999 * first + 0.001 * second,
        lambda first, second: second.bfloat16(),
    ],
)
def test_state_dicts_can_be_averaged_and_cast_entry_by_entry(average):
    first, second = fuzzydsl.compile("htsk", X, Y), perturb(fuzzydsl.compile("htsk", X, Y))
    state_dict = {key: average(value, second.state_dict()[key]) for key, value in first.state_dict().items()}
    target = fuzzydsl.compile("htsk", 3 * X + 10, Y)
    target.load_state_dict(state_dict)
    parameters = {name: state_dict[name].float() for name, _ in first.named_parameters()}
    rows = torch.tensor(X)
    assert torch.equal(target(rows), torch.func.functional_call(first, parameters, rows))


def test_a_difference_of_state_dicts_is_refused():
    module = FuzzyModule(line())
    with pytest.raises(FuzzyError, match="does not encode a spec"):
        module.load_state_dict({key: value - value for key, value in module.state_dict().items()})


def test_loading_in_inference_mode_keeps_the_module_trainable_and_its_extra_buffers():
    source, target = FuzzyModule(line(100.0)), FuzzyModule(line())
    source.register_buffer("step_count", torch.tensor(7))
    target.register_buffer("step_count", torch.tensor(0))
    with torch.inference_mode():
        target.load_state_dict(source.state_dict())
    target(torch.tensor([[101.0]])).backward()
    assert target.step_count == 7
    assert all(parameter.grad is not None for parameter in target.parameters())
