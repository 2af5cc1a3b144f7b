"""Keeps gradient descent from opening a gap, by projecting the terms' parameters after each step."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import torch

from fuzzydsl.arrays import Floats, Ints
from fuzzydsl.graph.nodes import Graph
from fuzzydsl.model.catalogue.shapes import DEGREE, OFFSET, POSITION, WIDTH
from fuzzydsl.model.frames import input_frames, output_frames
from fuzzydsl.model.model import Model
from fuzzydsl.model.terms import Terms
from fuzzydsl.training.coverage.baseline import CoverageBaseline, get_negated_terms
from fuzzydsl.training.coverage.constraints import iterate_input_constraints, iterate_output_constraints
from fuzzydsl.training.coverage.inequalities import Inequality, InequalitySystem
from fuzzydsl.training.coverage.search import is_strict
from fuzzydsl.training.dataset import Dataset
from fuzzydsl.training.descent.parameters import Parameters
from fuzzydsl.training.monotone.bounds import Box
from fuzzydsl.training.monotone.places import Places

# The shares of the terms' change that are tried in turn until the coverage is verified.
_STEP_SHARES = (0.5, 0.125)


class _TermProjection:
    """The inequalities on one table of terms, applied to the parameters behind its numbers."""

    def __init__(
        self, terms: Terms, scales: Floats, indices: Ints, start: Floats, inequalities: Iterable[Inequality]
    ) -> None:
        """`indices` gives the index in `start` of the parameter behind each of `terms.values`, or -1."""
        is_linear, is_logarithm = np.zeros((2, len(terms.values)), bool)
        for family in terms.families():
            is_linear[family.places_of(POSITION, OFFSET)] = True
            is_logarithm[family.places_of(WIDTH, DEGREE)] = True
        self._is_free = (indices >= 0) & (is_linear | is_logarithm)
        self.system = InequalitySystem(terms, inequalities, self._is_free)
        self._initial, self._variables = terms.values, np.repeat(terms.variables, terms.sizes)
        self._indices, self._is_logarithm = indices[self._is_free], is_logarithm[self._is_free]
        self._scales, self._free_initial = scales[self._variables[self._is_free]], terms.values[self._is_free]
        self._start = start[self._indices]
        self._feasible = self._start.copy()

    def _convert_to_values(self, parameters: Floats) -> Floats:
        """In the data's units. A number whose parameter has not changed is exact."""
        changes, values = parameters - self._start, self._initial.copy()
        values[self._is_free] = np.where(
            self._is_logarithm,
            self._free_initial * np.exp(changes.clip(-50, 50)),
            self._free_initial + self._scales * changes,
        )
        return values

    @np.errstate(all="ignore")
    def _convert_to_parameters(self, values: Floats) -> Floats:
        values = values[self._is_free]
        logarithms = np.log(values.clip(0) / self._free_initial)
        changes = np.where(self._is_logarithm, logarithms, (values - self._free_initial) / self._scales)
        parameters: Floats = self._start + changes
        return parameters

    def project(self, vector: Any) -> bool:
        """Projects `vector` in place, and returns whether it was infeasible.

        A variable whose inequalities cannot be satisfied gets its previous terms.
        """
        values = self._convert_to_values(vector[self._indices])
        unprojected = values.copy()
        violated = self.system.project(values, self._initial)
        if (is_moved := (values != unprojected)[self._is_free]).any():
            vector[self._indices[is_moved]] = self._convert_to_parameters(values)[is_moved]
        if len(violated):
            is_undone = np.isin(self._variables[self._is_free], self._variables[violated])
            vector[self._indices[is_undone]] = self._feasible[is_undone]
        self._feasible = vector[self._indices]
        return bool(is_moved.any() or len(violated))

    def get_box(self) -> tuple[Ints, Floats, Floats]:
        """Indices into the vector of parameters, and bounds for those entries."""
        low, high = map(self._convert_to_parameters, self.system.get_box(self._initial))
        return self._indices, low - self._start, high - self._start


class CoverageKeeper:
    """Preserves the coverage of `model` over the input ranges, and on the rows of `datasets`."""

    def __init__(self, model: Model, graph: Graph, parameters: Parameters, datasets: Sequence[Dataset]) -> None:
        self._parameters, self._baseline = parameters, CoverageBaseline(model, *datasets)
        places = Places(model, graph)
        # From the order of `places` to that of `parameters.values`. The last entry maps -1 to itself.
        self._vector_indices = np.full(len(places.start), -1)
        for name, indices in parameters.by_name(torch.arange(len(parameters.values))).items():
            self._vector_indices[places.spans[name]] = indices.numpy().ravel()
        inputs, outputs = self._vector_indices[places.input_terms], self._vector_indices[places.output_terms]
        self._term_indices = np.concatenate([inputs[inputs >= 0], outputs[outputs >= 0]])
        start = parameters.values.cpu().double().numpy()
        self._verified = start[self._term_indices]
        tables = (
            (model.input_terms, input_frames(model), inputs, iterate_input_constraints(self._baseline)),
            (model.output_terms, output_frames(model), outputs, iterate_output_constraints(model)),
        )
        projections = [
            _TermProjection(terms, frames.scales, indices, start, inequalities)
            for terms, frames, indices, inequalities in tables
            if (indices >= 0).any()
        ]
        self._projections = [projection for projection in projections if len(projection.system)]
        # Whether the inequalities are sufficient. Else each epoch must be verified.
        self.is_sufficient = all(is_strict(model, output) for output in range(len(model.outputs))) and not (
            model.input_terms.have_shape("concave", "complex_gaussian")[get_negated_terms(model)].any()
        )

    def restore(self) -> bool:
        """Projects the parameters onto the inequalities, and returns whether that changed any."""
        vector = self._parameters.values.cpu()
        changes = [projection.project(vector.numpy()) for projection in self._projections]
        if not self._parameters.values.is_cpu:
            self._parameters.values.copy_(vector)
        return any(changes)

    def limit_box(self, box: Box) -> None:
        """Narrows `box`, which is in the order of `Places`, so that all its points satisfy the inequalities."""
        box_indices = np.argsort(self._vector_indices[:-1])[(self._vector_indices[:-1] < 0).sum() :]
        for projection in self._projections:
            vector_indices, low, high = projection.get_box()
            indices = box_indices[vector_indices]
            box.limit(indices, box.start[indices] + low, box.start[indices] + high)

    def verify(self, read_model: Callable[[], Model]) -> None:
        """Searches the current model for lost coverage, and moves its terms back towards the last verified ones."""
        values = self._parameters.values
        proposed = values[self._term_indices].cpu().double().numpy()
        if np.array_equal(proposed, self._verified) or not values.isfinite().all():
            return
        for share in (*_STEP_SHARES, 0.0):
            if self._baseline.is_preserved_by(read_model()):
                break
            values[self._term_indices] = values.new_tensor(self._verified + share * (proposed - self._verified))
        self._verified = values[self._term_indices].cpu().double().numpy()
