"""Derives inequalities on the terms' corners that are sufficient to preserve a baseline's coverage.

Along each input, a set of literals is chosen at each test value, such that the chosen sets alone make some rule fire
everywhere. If the intervals of each set keep overlapping those of the next set, and the outer sets keep reaching past
the ends of the range, then every value still has one of the sets, wherever the corners move.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import compress, pairwise, product

import numpy as np

from fuzzydsl.arrays import Flags, Floats, Ints
from fuzzydsl.graph.lowering.sums import can_be_silent
from fuzzydsl.model.catalogue import shapes
from fuzzydsl.model.frames import input_frames
from fuzzydsl.model.model import Model
from fuzzydsl.model.rules import Condition, terms_in
from fuzzydsl.model.terms import Terms
from fuzzydsl.training.coverage.baseline import CoverageBaseline, get_bounded_output_sets, get_negated_terms
from fuzzydsl.training.coverage.inequalities import Inequality
from fuzzydsl.training.coverage.literals import (
    FalsifyingSearch,
    SearchLimitError,
    convert_to_literals,
    find_minimal_columns,
)
from fuzzydsl.training.coverage.search import is_strict
from fuzzydsl.training.coverage.supports import Endpoint, Interval, get_intervals, get_periodic_intervals
from fuzzydsl.training.dataset import Dataset, scaled_inputs

# The overlap that is kept, as a share of the narrower term. It exceeds the error of `round` at its default digits.
_MARGIN_SHARE = 0.02
# As a share of the range. It exceeds the rounding error of float32.
_MIN_MARGIN_SHARE = 1e-5
_CHUNK_SIZE = 2**21


def _get_margins(terms: Terms, ranges: list[tuple[float, float] | None]) -> Floats:
    """For each term, in its variable's unit."""
    spans = np.array([np.ptp(bounds or (0, 0)) or 1.0 for bounds in ranges])[terms.variables]
    extents = spans / 4
    for family in terms.families(np.flatnonzero(terms.have_shape(*shapes.ORDERED, "cosine"))):
        positions, widths = (terms.values[family.places_of(role)] for role in (shapes.POSITION, shapes.WIDTH))
        sizes = np.ptp(positions, axis=1) + widths.sum(1)
        extents[family.ids] = np.minimum(extents[family.ids], np.where(sizes > 0, sizes, np.inf))
    margins: Floats = np.maximum(_MARGIN_SHARE * extents, _MIN_MARGIN_SHARE * spans)
    return margins


# Each selector maps literals × test values of degrees, and a flag for each literal that is bounded, to chosen literals.
def _select_unbounded(degrees: Floats, is_bounded: Flags) -> Flags:
    return (degrees > 0) & ~is_bounded[:, None]


def _select_strongest(degrees: Floats, is_bounded: Flags) -> Flags:
    is_strongest = np.arange(len(degrees))[:, None] == (degrees * is_bounded[:, None]).argmax(0)
    chosen: Flags = (degrees > 0) & (is_strongest | ~is_bounded[:, None])
    return chosen


def _select_minimal(degrees: Floats, is_bounded: Flags) -> Flags:
    """At each value, the strongest of the minimal sets of true literals. These suffice for any rules."""
    patterns = (degrees > 0)[:, find_minimal_columns(degrees > 0)]
    strengths = [degrees[pattern].min(0, initial=1) for pattern in patterns.T]
    chosen: Flags = patterns[:, np.argmax(strengths, axis=0)]
    return chosen


class _InputConstraints:
    def __init__(self, baseline: CoverageBaseline, output: int, target: Model) -> None:
        self._baseline, self._model, self._output, self._target = baseline, baseline.model, output, target
        self._terms = terms = self._model.input_terms
        self._margins = _get_margins(target.input_terms, [variable.range for variable in target.inputs])
        rules = baseline.search.get_effective_rules(output)
        self._formulas: dict[int, Condition] = {one.number: convert_to_literals(one.rule.condition) for one in rules}
        self._rules_with: dict[int, list[int]] = defaultdict(list)
        for rule_index, formula in self._formulas.items():
            for literal in terms_in(formula).tolist():
                self._rules_with[literal].append(rule_index)
        self._intervals: dict[int, list[Interval]] = {}
        self._literals_of: dict[int, list[int]] = defaultdict(list)
        for literal in sorted(self._rules_with):
            variable = self._model.inputs[index := int(terms.variables[literal // 2])]
            if variable.range and not variable.categories:
                self._literals_of[index].append(literal)
                self._intervals[literal] = (
                    get_periodic_intervals(terms, literal, *variable.range)
                    if variable.periodic
                    else get_intervals(terms, literal)
                )

    def _select_literals(self, degrees: dict[int, Floats], select: Callable[..., Flags]) -> dict[int, Flags]:
        chosen = {literal: own > 0 for literal, own in degrees.items()}
        for literals in self._literals_of.values():
            is_bounded = np.array([any(one.is_bounded for one in self._intervals[literal]) for literal in literals])
            table = select(np.array([degrees[literal] for literal in literals]), is_bounded)
            chosen.update(zip(literals, table, strict=True))
        return chosen

    def _find_sufficient_literals(self) -> dict[int, Flags]:
        """For each literal, the test values at which it must stay true. Fewer leave training more freedom."""
        degrees = self._baseline.search.get_literal_degrees()
        if not self._baseline.is_gap_free[self._output]:
            # There is no proof to preserve, so only neighbouring terms are kept from separating.
            positive = {literal: own * (literal % 2 == 0) for literal, own in degrees.items()}
            return self._select_literals(positive, _select_strongest)
        for select in (_select_unbounded, _select_strongest) if is_strict(self._model, self._output) else ():
            chosen = self._select_literals(degrees, select)
            with suppress(SearchLimitError):
                if (
                    FalsifyingSearch([*self._formulas.values()], self._terms.variables, chosen).find_assignment()
                    is None
                ):
                    return chosen
        return self._select_literals(degrees, _select_minimal)

    def _get_interval_at(self, literal: int, value: float) -> Interval:
        """The interval that holds `value`, or the nearest where rounding leaves it just outside."""
        numbers = self._terms.values
        return min(
            self._intervals[literal],
            key=lambda interval: max(interval.left.evaluate(numbers) - value, value - interval.right.evaluate(numbers)),
        )

    def iterate_range_constraints(self) -> Iterator[Inequality]:
        try:
            chosen = self._find_sufficient_literals()
        except SearchLimitError:
            return
        for variable, literals in self._literals_of.items():
            values, table = self._baseline.search.test_values[variable], np.array([chosen[one] for one in literals])
            low, high = (Endpoint({}, end) for end in self._target.inputs[variable].range or ())
            cells = [
                [
                    (self._get_interval_at(literal, values[index]), self._margins[literal // 2])
                    for literal in compress(literals, table[:, index])
                ]
                for index in np.argsort(values)
            ]
            cells = [[(Interval(right=low), np.inf)], *cells, [(Interval(left=high), np.inf)]]
            for below, above in pairwise(cells):
                for (first, first_margin), (second, second_margin) in product(below, above):
                    yield Inequality(first.right, second.left, min(first_margin, second_margin))

    def _find_strongest_rules(self, data: Dataset) -> Ints:
        concluding = self._model.concluding_on(self._output)
        result = f"{'shares' if concluding[0].block.kind == 'tsk' else 'weights'} {self._output}"
        indices = np.array([one.number for one in concluding])
        is_effective = np.isin(indices, list(self._formulas))
        chunks = np.array_split(data.rows, len(data) * len(indices) // _CHUNK_SIZE + 1)
        strengths = (np.abs(self._baseline.search.predictor(chunk, data.has_missing, result)) for chunk in chunks)
        return np.concatenate([indices[(chunk * is_effective).argmax(1)] for chunk in strengths])

    def iterate_row_constraints(self, data: Dataset, has_fired: Flags) -> Iterator[Inequality]:
        """Keeps the strongest rule firing on each row that the constraints on the ranges do not protect."""
        inputs = self._model.inputs
        if self._baseline.is_gap_free[self._output]:
            lows, highs = np.array([variable.range or (-np.inf, np.inf) for variable in inputs]).T
            has_fired = has_fired & ~((data.rows >= lows) & (data.rows <= highs)).all(1)
        if not has_fired.any():
            return
        data = data.take(np.flatnonzero(has_fired))
        strongest, (origins, scales) = self._find_strongest_rules(data), input_frames(self._model)
        rows = scaled_inputs(self._model, data.rows) * scales + origins
        for index, literals in self._literals_of.items():
            variable, column = inputs[index], rows[:, index]
            if variable.periodic and variable.range:
                column = variable.range[0] + (column - variable.range[0]) % variable.period
            is_evaluated = ~np.isnan(data.rows[:, index]) | (variable.missing != "skip")
            for literal in literals:
                values = column[is_evaluated & np.isin(strongest, self._rules_with[literal])]
                margin = self._margins[literal // 2]
                for left, right in self._intervals[literal]:
                    start, end = (endpoint.evaluate(self._terms.values) for endpoint in (left, right))
                    # The tolerance is for a row on a vertical side, which scaling has rounded.
                    if len(inside := values[(values >= start - 1e-6 * margin) & (values <= end + 1e-6 * margin)]):
                        yield Inequality(Endpoint({}, inside.min()), left, margin)
                        yield Inequality(right, Endpoint({}, inside.max()), margin)


def _iterate_degree_constraints(model: Model) -> Iterator[Inequality]:
    """A listed degree below 1 stays below 1 in a negated term."""
    terms = model.input_terms
    for family in terms.families(get_negated_terms(model)):
        indices = family.places_of(shapes.DEGREE)
        for index in indices[terms.values[indices] < 1].tolist():
            yield Inequality(Endpoint({}, 1.0), Endpoint({index: 1.0}), _MARGIN_SHARE)


def iterate_input_constraints(baseline: CoverageBaseline, target: Model | None = None) -> Iterator[Inequality]:
    """Inequalities on the input terms. `target` is the baseline's model after its terms and ranges have moved."""
    model = baseline.model
    for output in range(len(model.outputs)):
        if can_be_silent(model, model.concluding_on(output)):
            constraints = _InputConstraints(baseline, output, target or model)
            yield from constraints.iterate_range_constraints()
            for data, has_fired in zip(baseline.datasets, baseline.fired_rows, strict=True):
                yield from constraints.iterate_row_constraints(data, has_fired[:, output])
            yield from _iterate_degree_constraints(model)


def iterate_output_constraints(model: Model) -> Iterator[Inequality]:
    """Inequalities on the output terms, so that each output set keeps some area inside its range."""
    terms = model.output_terms
    margins = _get_margins(terms, [output.range for output in model.outputs])
    for output, term, hedges in get_bounded_output_sets(model):
        low, high = model.outputs[output].range or (0.0, 0.0)
        resolution = model.concluding_on(output)[0].block.method["resolution"]
        # With a fixed resolution, the set must contain the middle of a cell, even at the projection's tolerance.
        margin = max(margins[term], 0 if resolution == "auto" else 1.5 * (high - low) / resolution)
        intervals = get_intervals(terms, 2 * term + hedges.count("not") % 2)
        overlaps = [
            min(right.evaluate(terms.values), high) - max(left.evaluate(terms.values), low) for left, right in intervals
        ]
        if max(overlaps, default=0) > 0:
            left, right = intervals[np.argmax(overlaps)]
            yield Inequality(right, left, margin)
            yield Inequality(right, Endpoint({}, low), margin)
            yield Inequality(Endpoint({}, high), left, margin)
