"""A model as an ONNX file, which is run in onnxruntime before it is given out."""

import json
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor

from fuzzydsl.backend.predictor import Predictor
from fuzzydsl.deploy.float64 import WholeFloat64
from fuzzydsl.deploy.frozen import FrozenModule, columns_of
from fuzzydsl.deploy.program import traced
from fuzzydsl.errors import FuzzyError
from fuzzydsl.model.model import Model
from fuzzydsl.model.typical import typical_rows

try:
    import onnxruntime
    from onnx_ir.passes import common as passes
    from onnxscript.optimizer import fold_constants
except ImportError as error:
    raise FuzzyError(
        f"ONNX export needs {error.name}, which is not installed. It takes the extra 'onnx' and Python 3.14, since "
        "onnxruntime has no build for Python 3.15: in a clone of fuzzydsl, under Python 3.14, run "
        "pip install '.[onnx]'"
    ) from None

_OPSET = 20
_CHECKED_ROWS = 32
# As a share of the spread of a score.
_TOLERANCE = 1e-6


class _ForOnnx(FrozenModule):
    def forward(self, rows: Tensor) -> Tensor:
        with WholeFloat64():
            return super().forward(rows)


@contextmanager
def _quietly() -> Iterator[None]:
    """The exporter warns of things that are torch's own affair, such as a missing torchvision."""
    logger = logging.getLogger("torch.onnx")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            yield
    finally:
        logger.setLevel(level)


def _converted(model: Model) -> bytes:
    with _quietly():
        # The exporter's own optimiser takes numbers near 0 and 1 for 0 and 1.
        program = torch.onnx.export(
            traced(_ForOnnx(model)),
            dynamic_shapes=({0: "batch"},),
            input_names=["rows"],
            output_names=["output"],
            opset_version=_OPSET,
            optimize=False,
            verbose=False,
        )
    assert program is not None
    fold_constants(program.model)
    for step in (passes.RemoveUnusedNodesPass, passes.ClearMetadataAndDocStringPass):
        step()(program.model)
    program.model.metadata_props["columns"] = json.dumps(columns_of(model))
    content: bytes = program.model_proto.SerializeToString()
    return content


def check(content: bytes, model: Model) -> None:
    rows = np.ascontiguousarray(typical_rows(model, _CHECKED_ROWS))
    rows[-1, model.accepts_empty] = np.nan
    expected, _ = Predictor(model).predict_with_overrides(rows, missing=True)
    (found,) = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"]).run(None, {"rows": rows})
    slack = _TOLERANCE * np.ptp(np.nan_to_num(expected - np.fmin.reduce(expected)), 0)
    if not np.allclose(found, expected, rtol=1e-12, atol=slack + 1e-12, equal_nan=True):
        raise FuzzyError("onnxruntime's predictions differ from the model's, so no file was made; export .py or .pt2")


def content_of(model: Model) -> bytes:
    content = _converted(model)
    check(content, model)
    return content
