import ast
import json
import runpy
import sys
from importlib.util import find_spec
from itertools import chain

import numpy as np
import pytest
import torch

import fuzzydsl
from fuzzydsl import FuzzyError
from fuzzydsl.deploy import FORMATS
from fuzzydsl.deploy.float64 import WholeFloat64
from tests.deploy.running import ROOT, controllers, operators, runner, worst_error

needs_onnxruntime = pytest.mark.skipif(not find_spec("onnxruntime"), reason="onnxruntime is not installed")
pytestmark = pytest.mark.filterwarnings("error")

CLOCK = """fuzzydsl 1
input time in [1700000000, 1700000010] (missing = 1700000004.5) {
  early = gaussian(1700000003.25, 1.1)
  late  = sigmoid(1700000006.5, 1.7)
}
input site in {north, south} (missing = skip)
output due in [1700000000, 1700000100]
rules tsk(order = 1) {
  if time is early and site is north then due = 1700000010 + 2 * (time - 1700000000)
  if time is late then due = 1700000050.125
}
"""


def seconds_until_due(time, site):
    time = np.where(np.isnan(time), 4.5, time)
    early = np.exp(-((time - 3.25) ** 2) / (2 * 1.1**2)) * (site != 1)
    late = 1 / (1 + np.exp(-1.7 * (time - 6.5)))
    return (early * (10 + 2 * time) + late * 50.125) / (early + late)


@pytest.fixture(scope="module")
def clocks(tmp_path_factory):
    suffixes = [suffix for suffix in FORMATS if suffix != ".onnx" or find_spec("onnxruntime")]
    paths = {suffix: tmp_path_factory.mktemp("clock") / f"clock{suffix}" for suffix in suffixes}
    for path in paths.values():
        fuzzydsl.ship(CLOCK, path)
    return paths


@pytest.mark.parametrize("size", [0, 1, 2, 6])
@pytest.mark.parametrize("suffix", [".py", ".pt2", pytest.param(".onnx", marks=needs_onnxruntime)])
def test_a_far_origin_categories_and_empty_cells_at_any_batch_size(clocks, suffix, size):
    time = np.array([3.0625, 5.5, np.nan, 5.5, 6.125, 9])[:size]
    site = np.array([0, 1, 0, np.nan, 0, 1])[:size]
    found = runner(clocks[suffix])(np.column_stack([1.7e9 + time, site]))
    assert found.shape == (size, 1)
    assert found[:, 0] - 1.7e9 == pytest.approx(seconds_until_due(time, site), abs=5e-7, rel=0)


def test_each_file_says_what_its_columns_are_and_names_no_path(clocks):
    inputs = [{"name": "time"}, {"name": "site", "categories": ["north", "south"]}]
    extra = {"columns.json": ""}
    torch.export.load(clocks[".pt2"], extra_files=extra)
    assert json.loads(extra["columns.json"])["inputs"] == inputs
    assert runpy.run_path(clocks[".py"])["INPUTS"] == inputs
    assert not any(str(ROOT).encode() + b"/fuzzydsl" in path.read_bytes() for path in clocks.values())


@needs_onnxruntime
def test_an_onnx_file_lists_its_columns(clocks):
    import onnxruntime

    metadata = onnxruntime.InferenceSession(clocks[".onnx"]).get_modelmeta().custom_metadata_map
    assert json.loads(metadata["columns"])["inputs"] == runpy.run_path(clocks[".py"])["INPUTS"]


def test_without_onnxruntime_the_export_names_its_requirements_before_reading_the_spec(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    monkeypatch.delitem(sys.modules, "fuzzydsl.deploy.onnx", raising=False)
    with pytest.raises(FuzzyError, match=r"needs onnxruntime.*Python 3\.14.*pip install '\.\[onnx\]'"):
        fuzzydsl.ship(tmp_path / "absent.fz", tmp_path / "model.onnx")
    assert not list(tmp_path.iterdir())


def test_a_program_takes_float32_rows(clocks):
    module, rows = torch.export.load(clocks[".pt2"]).module(), torch.tensor([[1.7e9, 0]])
    assert torch.equal(module(rows), module(rows.double()))


def test_a_python_module_in_float32_keeps_a_far_origin(clocks):
    module = runpy.run_path(clocks[".py"])["Model"]().float()
    found = module(torch.tensor([[1.7e9 + 5.5, 0]], dtype=torch.float64)).item()
    assert found - 1.7e9 == pytest.approx(seconds_until_due(5.5, 0), abs=1e-4)
    with pytest.raises(ValueError, match="2 inputs"):
        module(torch.zeros(4, 1))


@needs_onnxruntime
def test_an_onnx_file_that_predicts_otherwise_is_refused(clocks):
    from fuzzydsl.deploy import onnx

    other = fuzzydsl.loads(CLOCK.replace("1700000050.125", "1700000050.25"))
    with pytest.raises(FuzzyError, match="differ"):
        onnx.check(clocks[".onnx"].read_bytes(), other.model)
    assert worst_error(other, clocks[".onnx"]) > 1e-4


@needs_onnxruntime
def test_complex_terms_pass_through_onnx(tmp_path):
    model = fuzzydsl.load(ROOT / "tests/deploy/specs/complex.fz")
    fuzzydsl.ship(model, tmp_path / "complex.onnx")
    assert worst_error(model, tmp_path / "complex.onnx") < 1e-12


def test_python_files_hold_all_that_each_shape_operator_and_defuzzifier_needs(tmp_path):
    for name, model in chain(controllers(), operators()):
        fuzzydsl.ship(model, tmp_path / "model.py")
        assert worst_error(model, tmp_path / "model.py") < 1e-9, name


def test_a_python_file_holds_no_more_than_it_needs(clocks):
    tree = ast.parse(clocks[".py"].read_text())
    imported = {node.module for node in tree.body if isinstance(node, ast.ImportFrom)}
    imported |= {alias.name for node in tree.body if isinstance(node, ast.Import) for alias in node.names}
    assert {name.partition(".")[0] for name in imported} <= {"torch", "math"}
    functions = {node.name for node in tree.body if isinstance(node, ast.FunctionDef)}
    assert "_log_sigmoid" in functions
    assert not functions & {"_log_bell", "_trapezoid", "power_mean", "defuzzify"}


def test_names_stay_text_in_a_python_file(tmp_path):
    name = '\'"""}]\nraise SystemExit # {steps} \\ 负'
    spec = CLOCK.replace("site", json.dumps(name, ensure_ascii=False)).replace("north", '"import os"')
    fuzzydsl.ship(spec.replace("fuzzydsl 1", "fuzzydsl 1\nmodel torch"), tmp_path / "odd.py")
    assert runpy.run_path(tmp_path / "odd.py")["INPUTS"][1] == {"name": name, "categories": ["import os", "south"]}


@pytest.mark.parametrize(
    "function",
    [
        torch.expm1,
        torch.atan,
        torch.sigmoid,
        lambda x: (x.log() / 0).nan_to_num(),
        torch.nn.functional.logsigmoid,
        lambda x: x.abs().log1p(),
        lambda x: torch.logaddexp(x, x * 0.3),
        lambda x: (x * (1 - 1e-14)).clamp(-0.1, 2),
    ],
)
def test_the_replacements_for_onnx_keep_every_digit(function):
    sizes = torch.logspace(-30, 30, 121, dtype=torch.float64)
    values = torch.cat([-sizes, sizes, torch.zeros(1)])
    with WholeFloat64():
        replaced = function(values)
    torch.testing.assert_close(replaced, function(values), rtol=2e-15, atol=0)


def test_another_suffix_is_refused(tmp_path):
    with pytest.raises(FuzzyError, match=r"\.py, \.pt2, \.onnx"):
        fuzzydsl.ship(CLOCK, tmp_path / "clock.pt")
    assert not list(tmp_path.iterdir())
