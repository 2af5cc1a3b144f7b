"""A model as a `torch.export` program."""

import io
import json

import torch
from torch.export import Dim, ExportedProgram

from fuzzydsl.deploy.frozen import FrozenModule, columns_of
from fuzzydsl.model.model import Model


def traced(module: FrozenModule) -> ExportedProgram:
    # Tracing would take a size of 0 or 1 for a fixed one.
    example = torch.zeros(2, module.width, dtype=torch.float64)
    program = torch.export.export(module.eval(), (example,), dynamic_shapes=({0: Dim("rows")},))
    for node in program.graph.nodes:
        # It would put local paths into the file.
        node.meta.pop("stack_trace", None)
    return program


def content_of(model: Model) -> bytes:
    buffer = io.BytesIO()
    torch.export.save(traced(FrozenModule(model)), buffer, extra_files={"columns.json": json.dumps(columns_of(model))})
    return buffer.getvalue()
