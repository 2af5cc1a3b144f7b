"""Prediction: a model with every number folded into a constant, run in float64."""

from typing import NamedTuple

import numpy as np
import torch

from fuzzydsl.arrays import Flags, Floats, Ints
from fuzzydsl.backend.chunks import Chunked
from fuzzydsl.backend.program import Program, fold_constants, tensor_of
from fuzzydsl.graph.lowering import lower
from fuzzydsl.graph.lowering.context import EVERYTHING, Settings
from fuzzydsl.graph.nodes import Graph
from fuzzydsl.graph.rewrites import FOR_PREDICTION, optimise, shares_without_logarithms
from fuzzydsl.graph.tabulation import tabulate_centroids
from fuzzydsl.model.model import Model

_FEW_NUMBERS = 10_000


class _OutputProgram(NamedTuple):
    """Gives the scores, a `silent` flag for each of `flagged_outputs`, and then any `weak` flags."""

    run: Chunked
    flagged_outputs: list[int]


def _compile(graph: Graph, *results: str) -> Chunked:
    graph = fold_constants(optimise(graph.only(*results), FOR_PREDICTION))
    program = Program(list(tabulate_centroids(graph.rewritten(shares_without_logarithms)).results.values()))
    leaves = [None if node.op == "given" else tensor_of(node.array, torch.float64) for node in program.leaves]
    return Chunked(program, leaves, graph.results[results[0]].by_row)


class Predictor:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._graphs: dict[tuple[bool, bool], Graph] = {}
        self._output_programs: dict[tuple[bool, bool], _OutputProgram] = {}
        self._compiled: dict[tuple[str, bool], Chunked] = {}

    def _get_graph(self, missing: bool, rescales: bool) -> Graph:
        rescales = rescales and any(name.startswith("weak") for name in self._get_graph(missing, False).results)
        if (missing, rescales) not in self._graphs:
            self._graphs[missing, rescales] = lower(self._model, Settings(EVERYTHING, missing, rescales=rescales))[0]
        return self._graphs[missing, rescales]

    def _get_output_program(self, missing: bool, rescales: bool) -> _OutputProgram:
        if (missing, rescales) not in self._output_programs:
            graph, indices = self._get_graph(missing, rescales), range(len(self._model.outputs))
            flags = [f"{kind} {index}" for kind in ("silent", "weak") for index in indices]
            run = _compile(graph, "output", *(name for name in flags if name in graph.results))
            flagged_outputs = [index for index in indices if f"silent {index}" in graph.results]
            self._output_programs[missing, rescales] = _OutputProgram(run, flagged_outputs)
        return self._output_programs[missing, rescales]

    @staticmethod
    def is_ordinary(rows: Floats) -> bool:
        """Whether no value is NaN or huge, found in one quick pass."""
        flat = rows.ravel("K")
        # NumPy is quicker to call, but on a large array its threads would linger and slow torch's.
        if len(flat) < _FEW_NUMBERS:
            return bool(np.vdot(flat, flat) < 1e200)
        tensor = shared_tensor(flat)
        return float(tensor @ tensor) < 1e200

    def __call__(self, rows: Floats, missing: bool, result: str = "output") -> Floats:
        """A result of the graph, with rows first. `missing` says whether `rows` may hold NaN."""
        if result == "output":
            return self.predict_with_unfired(rows, missing)[0]
        if (result, missing) not in self._compiled:
            # `truth` is never rescaled, so it needs no logarithms.
            self._compiled[result, missing] = _compile(self._get_graph(missing, result != "truth"), result)
        return self._compiled[result, missing](rows)[0]

    def predict_with_unfired(self, rows: Floats, missing: bool) -> tuple[Floats, Flags]:
        """The scores, and rows × outputs flags: true where no rule fired, so the output is its `default` or NaN."""
        run, flagged_outputs = self._get_output_program(missing, False)
        results, count = run(rows), 1 + len(flagged_outputs)
        # Rescaling is slower, so only rows whose firings underflow take it.
        if any(map(np.count_nonzero, results[count:])):
            weak_rows = np.flatnonzero(np.any(results[count:], axis=0))
            rescaled = self._get_output_program(missing, True).run(rows[weak_rows])
            for result, values in zip(results[:count], rescaled, strict=True):
                result[weak_rows] = values
        if len(flagged_outputs) == len(self._model.outputs) == 1:
            return results[0], results[1].astype(bool, copy=False)
        unfired = np.zeros((len(rows), len(self._model.outputs)), bool, "F")
        for position, index in enumerate(flagged_outputs, 1):
            unfired[:, index] = results[position][:, 0]
        return results[0], unfired

    def find_deciding_overrides(self, rows: Floats, missing: bool) -> Ints:
        """Rows × outputs: the index in `Model.resolved_overrides` of the one that decides the class, or -1."""
        deciding = np.full((len(rows), len(self._model.outputs)), -1)
        if self._model.overrides:
            deciding[:, self._model.overridden_outputs] = self._run_overrides(rows, missing, "deciding overrides")
        return deciding

    def predict_with_overrides(self, rows: Floats, missing: bool) -> tuple[Floats, Flags]:
        """`predict_with_unfired`, with the columns after the scores from which `OutputDecoder` applies overrides.

        There is one for each of `Model.overridden_outputs`: the index of the class that an override decides, or -1.
        """
        scores, unfired = self.predict_with_unfired(rows, missing)
        if self._model.overrides:
            scores = np.hstack([scores, self._run_overrides(rows, missing, "override classes")])
        return scores, unfired

    def _run_overrides(self, rows: Floats, missing: bool, result: str) -> Floats:
        if (result, missing) not in self._compiled:
            graph = lower(self._model, Settings(EVERYTHING, missing, overrides=True))[0]
            self._compiled[result, missing] = _compile(graph, result)
        return np.nan_to_num(self._compiled[result, missing](rows)[0], copy=False, nan=-1)


def shared_tensor(array: Floats) -> torch.Tensor:
    """A tensor on the array's memory, which is only read. DLPack takes read-only arrays without a warning."""
    return torch.from_dlpack(array if min(array.strides) >= 0 else array.copy())  # type: ignore[attr-defined]
