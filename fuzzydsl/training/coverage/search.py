"""Searches the inputs' ranges for a gap: a point at which no rule fires.

Between the corners of an input's terms, each degree is 0 throughout, 1 throughout, or between the two. So the corners
and one value between each two represent the whole range, however narrow a gap is, and the search is over their
combinations. Under operators that can give 0 from degrees above 0 that proves nothing, so points are sampled too.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from fuzzydsl.arrays import Flags, Floats, Ints
from fuzzydsl.backend.predictor import Predictor
from fuzzydsl.backend.probing import Probe
from fuzzydsl.model.catalogue import shapes
from fuzzydsl.model.model import Concluding, Model
from fuzzydsl.model.variables import Input
from fuzzydsl.training.coverage.literals import FalsifyingSearch, SearchLimitError, convert_to_literals

POSITIVE_SHAPES = (*sorted(shapes.POSITIVE_EVERYWHERE), "complex_gaussian")
_MAX_SAMPLES = 20_000
_MAX_ARRAY_SIZE = 10_000_000
# These give 0 only from a 0, and 1 only from a 1.
_STRICT_OPERATORS = frozenset(
    {"min", "product", "einstein_product", "hamacher_product", "geometric_mean", "ada_softmin", "adp_softmin", "dombi"}
    | {"max", "probabilistic_sum", "einstein_sum", "hamacher_sum"}
)


class GapResult(NamedTuple):
    # A value for each input, at which no rule fires.
    gap: Floats | None
    # Whether the search could miss no gap. Else `sample_count` points were tried.
    is_exhaustive: bool
    sample_count: int = 0


def get_operator_names(model: Model, output: int) -> set[str]:
    """The operators for `and`, `or` and `imply` of the blocks that conclude on `output`."""
    methods = {id(one.block): one.block.method for one in model.concluding_on(output)}.values()
    return {method[option].name for method in methods for option in ("and", "or", "imply") if method.takes(option)}


def is_strict(model: Model, output: int) -> bool:
    """Whether the terms' corners alone decide where the rules of `output` fire."""
    crosses_zero = model.input_terms.have_shape("sigmoid_difference")[model.condition_terms].any()
    return get_operator_names(model, output) <= _STRICT_OPERATORS and not crosses_zero


def _collect_corners(model: Model) -> list[list[float]]:
    """For each input, the values where a degree may reach or leave 0 or 1."""
    terms = model.input_terms
    corners: list[list[float]] = [[] for _ in model.inputs]
    for family in terms.families(np.unique(model.condition_terms)):
        positions = terms.values[family.places_of(shapes.POSITION)]
        positions = positions + terms.values[family.places_of(shapes.OFFSET)].sum(1, keepdims=True)
        if family.shape == "cosine":
            positions = positions + terms.values[family.places_of(shapes.WIDTH)] * [-0.5, 0, 0.5]
        for variable, row in zip(terms.variables[family.ids].tolist(), positions.tolist(), strict=True):
            corners[variable] += row
            if family.shape == "points" and (period := model.inputs[variable].period):
                # A wrapped point list jumps from its last degree to its first half a period from its middle.
                corners[variable].append((row[0] + row[-1] + period) / 2)
    return corners


def _get_test_values(variable: Input, corners: list[float]) -> Floats:
    """The values that represent an input's range. Those between corners come first, as they show a gap best."""
    if variable.categories:
        return np.arange(len(variable.categories), dtype=float)
    low, high = variable.range or (min(corners, default=0.0), max(corners, default=0.0))
    ends = np.array(corners)
    if variable.periodic:
        # A term that stays high towards one end does not wrap, and jumps where the range does.
        ends = low + (ends - low) % (high - low)
    ends = np.unique(np.append(ends.clip(low, high), [low, high]))
    middles = ends[:-1] / 2 + ends[1:] / 2
    short = np.array([float(f"{middle:.12g}") for middle in middles])
    return np.concatenate([np.where((ends[:-1] < short) & (short < ends[1:]), short, middles), ends])


class GapSearch:
    def __init__(self, model: Model) -> None:
        self.model, self.predictor = model, Predictor(model)

    @cached_property
    def test_values(self) -> list[Floats]:
        return [*map(_get_test_values, self.model.inputs, _collect_corners(self.model), strict=True)]

    @cached_property
    def _degrees(self) -> dict[int, Floats]:
        """The degree of each term in use, at each test value of its input."""
        model, values = self.model, self.test_values
        used, row_count = np.unique(model.condition_terms), max(map(len, values))
        if max(len(used), len(values)) * row_count > _MAX_ARRAY_SIZE or not len(used):
            raise SearchLimitError
        degrees = Probe.of_terms(model, used).degrees(np.column_stack([np.resize(own, row_count) for own in values]))
        variables = model.input_terms.variables
        return {term: degrees[: len(values[variables[term]]), index] for index, term in enumerate(used.tolist())}

    def get_literal_degrees(self) -> dict[int, Floats]:
        """Each literal's degree at each test value. Raises SearchLimitError where there are too many."""
        # Rules on these shapes are computed in logarithms, where no degree underflows to 0.
        is_positive = self.model.input_terms.have_shape(*POSITIVE_SHAPES)
        degrees = {2 * term: own.clip(1e-300) if is_positive[term] else own for term, own in self._degrees.items()}
        return degrees | {2 * term + 1: 1 - own for term, own in self._degrees.items()}

    def get_effective_rules(self, output: int) -> list[Concluding]:
        """The rules that give `output` a value where they fire: the weight is not 0, and an output set has area."""
        concluding = self.model.concluding_on(output)
        is_effective = np.array([one.rule.weight != 0 for one in concluding])
        if concluding[0].block.concludes_sets and not self.model.outputs[output].categories:
            row = np.zeros((1, len(self.model.inputs)))
            sets, widths = (self.predictor(row, False, f"{name} {output}") for name in ("sets", "widths"))
            is_effective &= (widths @ sets)[0] > 0
        return [one for one, flag in zip(concluding, is_effective, strict=True) if flag]

    def find_unfired(self, rows: Floats, has_missing: bool = False) -> Flags:
        """Rows × outputs: where the rules give no value."""
        return self.predictor.predict_with_unfired(rows, has_missing)[1]

    def sample_points(self) -> Floats:
        """Each value is a test value or, as often, anywhere in the range."""
        rng = np.random.default_rng(0)
        count = max(1, min(_MAX_SAMPLES, _MAX_ARRAY_SIZE // max(len(self.model.inputs), len(self.model.rules))))
        columns = []
        for variable, values in zip(self.model.inputs, self.test_values, strict=True):
            picked, anywhere = rng.choice(values, count), rng.uniform(values.min(), values.max(), count)
            columns.append(picked if variable.categories else np.where(rng.random(count) < 0.5, picked, anywhere))
        return np.column_stack(columns)

    def find_falsifying_point(self, rule_indices: Ints) -> Floats | None:
        """A point at which the terms alone keep all these rules from firing. May raise SearchLimitError."""
        formulas = [convert_to_literals(self.model.rules[index].condition) for index in rule_indices.tolist()]
        truth = {literal: degrees > 0 for literal, degrees in self.get_literal_degrees().items()}
        assignment = FalsifyingSearch(formulas, self.model.input_terms.variables, truth).find_assignment()
        if assignment is None:
            return None
        return np.array([values[assignment.get(index, 0)] for index, values in enumerate(self.test_values)])

    def find_gap(self, output: int) -> GapResult:
        try:
            point = self.find_falsifying_point(np.array([c.number for c in self.get_effective_rules(output)]))
            if point is not None and self.find_unfired(point[None])[0, output]:
                return GapResult(point, True)
            is_proven = point is None and is_strict(self.model, output)
            # Complex rules can cancel each other, which only sampling finds.
            if is_proven and self.model.concluding_on(output)[0].block.kind != "complex_mamdani":
                return GapResult(None, True)
        except SearchLimitError:
            is_proven = False
        points = self.sample_points()
        gaps = points[self.find_unfired(points)[:, output]]
        return GapResult(gaps[0] if len(gaps) else None, is_proven and not len(gaps), len(points))
