"""What every export is made from: a module's graph with its numbers fixed, and what its columns mean."""

from typing import Any

import torch
from torch import Tensor, nn

from fuzzydsl.backend.program import Program, fold_constants, tensor_of
from fuzzydsl.graph.lowering import lower
from fuzzydsl.graph.lowering.context import Settings
from fuzzydsl.graph.nodes import Graph, Node, concat, constant
from fuzzydsl.graph.rewrites import FOR_MODULES, optimise
from fuzzydsl.model.model import Model


def frozen_output(model: Model) -> Node:
    """Unlike the predictor's graph, a module's centres its inputs, so it can also be run in float32."""
    results = lower(model, Settings(overrides=True))[0].results
    output = concat([results[name] for name in ("output", "override classes") if name in results])
    graph = optimise(Graph({"output": output}), FOR_MODULES)
    graph = graph.rewritten(lambda node: constant(node.array) if node.op == "parameter" else None)
    return fold_constants(graph).results["output"]


def columns_of(model: Model) -> dict[str, list[dict[str, Any]]]:
    """The inputs and outputs in order, with what a caller needs to encode the first and read the second."""
    inputs = [
        {
            "name": variable.name,
            "column": variable.column,
            "categories": list(variable.categories or ()),
            "unseen": variable.unseen_label,
        }
        for variable in model.inputs
    ]
    override_columns = {output: column for column, output in enumerate(model.overridden_outputs, model.score_count)}
    outputs = [
        {
            "name": output.name,
            "classes": list(output.categories or ()),
            "scores": output.categories and model.scores_of(number),
            "positive": output.positive,
            "threshold": output.threshold,
            "override_column": override_columns.get(number),
        }
        for number, output in enumerate(model.outputs)
    ]
    return {"inputs": list(map(_stated, inputs)), "outputs": list(map(_stated, outputs))}


def _stated(entries: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in entries.items() if value is not None and value != []}


class FrozenModule(nn.Module):
    """The frozen graph in float64, for torch's exporters to trace."""

    def __init__(self, model: Model) -> None:
        super().__init__()
        self.width = len(model.inputs)
        self._program = Program([frozen_output(model)])
        self._names = [None if leaf.op == "given" else f"constant_{n}" for n, leaf in enumerate(self._program.leaves)]
        for name, leaf in zip(self._names, self._program.leaves, strict=True):
            if name is not None:
                self.register_buffer(name, tensor_of(leaf.array, torch.float64))
        self.register_buffer("one", torch.ones(1, 1, dtype=torch.float64))

    def forward(self, rows: Tensor) -> Tensor:
        # A traced cast would insist on the type that it was traced with; a product takes any.
        columns = rows.T * self.get_buffer("one")
        (output,) = self._program([columns if name is None else getattr(self, name) for name in self._names])
        return output.T.contiguous()
