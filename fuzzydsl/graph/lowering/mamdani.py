"""Mamdani outputs: the output terms sampled on a grid, inferred, and defuzzified."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fuzzydsl.arrays import Ints
from fuzzydsl.graph.lowering.cells import cell_edges, keeps_tops_only
from fuzzydsl.graph.lowering.conditions import lower_conditions
from fuzzydsl.graph.lowering.context import Lowering
from fuzzydsl.graph.lowering.firing import Firing
from fuzzydsl.graph.lowering.scores import Scores
from fuzzydsl.graph.lowering.terms import DegreeTable, LoweredFamily, first_uses, table_of
from fuzzydsl.graph.nodes import Node, apply, column, concat, constant, reshape, take
from fuzzydsl.graph.operations import LOG_ZERO
from fuzzydsl.graph.verify import check_size
from fuzzydsl.model.catalogue import Choice
from fuzzydsl.model.model import Concluding
from fuzzydsl.model.rules import AllOf, Condition, Hedged, IsClass, IsTerm

# These implications keep a weak firing wherever the set is above it, so they also depend on the set's far tails.
_CUTTING_IMPLICATIONS = ("min", "hamacher_product")


class _Samples(NamedTuple):
    """Where output terms are sampled."""

    points: Node
    # The stretch that each point stands for.
    widths: Node
    # At the points, then a quarter of a cell to each side if the implication needs slopes.
    degrees: list[DegreeTable]
    phases: DegreeTable


def _at(parts: list[LoweredFamily], points: Node) -> list[tuple[LoweredFamily, Node]]:
    row = reshape(points, 1, points.size)
    return [(part, take(row, np.zeros(len(part.family.ids)))) for part in parts]


def _sampled(context: Lowering, output: int, parts: list[LoweredFamily], method: Choice, is_hedged: bool) -> _Samples:
    origin, scale = (float(values[output]) for values in context.output_frames)
    low, high = ((end - origin) / scale for end in context.model.outputs[output].range or ())
    edges = cell_edges(parts, low, high, method, is_hedged)
    points, widths = apply("cell_middles", edges), apply("cell_widths", edges)
    remedy = "give the block a resolution, or share output terms between rules"
    check_size(points.size * sum(len(part.family.ids) for part in parts), "sampling the output terms", remedy)
    shifts = (-0.25, 0.25) if keeps_tops_only(method) else ()
    beside = [apply("add", points, apply("multiply", widths, column([shift]))) for shift in shifts]
    degrees = [table_of(_at(parts, places), log=False) for places in (points, *beside)]
    return _Samples(points, widths, degrees, table_of(_at(parts, points), log=False, of_phases=True))


def _select_first_corners(positions: Node) -> Node:
    term_count, corner_count = positions.shape
    return take(reshape(positions, positions.size, 1), np.arange(term_count) * corner_count)


def _singletons(parts: list[LoweredFamily]) -> _Samples:
    positions = concat([_select_first_corners(part.positions) for part in parts])
    count = positions.size
    check_size(count**2, "these singletons", "make the block 'rules tsk'")
    row = apply("sort", reshape(positions, 1, count))
    phases = table_of(_at(parts, row), log=False, of_phases=True)
    if all(part.family.shape == "singleton" for part in parts):
        degrees = DegreeTable(apply("indicator", take(row, np.zeros(count)), positions), phases.row_of, log=False)
    else:
        degrees = table_of(_at(parts, row), log=False)
    return _Samples(reshape(row, count, 1), column(np.ones(count)), [degrees], phases)


def _add_empty_terms(table: DegreeTable, terms: Ints) -> DegreeTable:
    """The table with a row for `terms`, whose degree is 0 at every point."""
    if not len(terms):
        return table
    row_of = table.row_of.copy()
    row_of[terms], point_count = table.node.shape
    zeros = constant(np.full((1, point_count), LOG_ZERO if table.log else 0.0))
    return replace(table, node=concat([table.node, zeros]), row_of=row_of)


def _as_condition(term: int, hedges: tuple[str, ...]) -> Condition:
    return Hedged(hedges[0], _as_condition(term, hedges[1:])) if hedges else AllOf(np.array([term]))


def _joined(method: Choice, firing: Node, phases: Node | None, *sets: Node) -> Node:
    """The degree of the joined output set at each point. Complex rules come with phases, and their sets may too."""
    if phases:
        return apply("complex_infer", firing, phases, *sets)
    return apply("infer", firing, *sets, imply=method["imply"].name, aggregate=method["aggregate"].name)


def lower_mamdani(
    context: Lowering, output: int, concluding: list[Concluding], firing: Firing, phases: Node | None
) -> Scores:
    method, variable, terms = concluding[0].block.method, context.model.outputs[output], context.model.output_terms
    context.results[f"weights {output}"] = firing.values
    if variable.categories:
        labels = [c.conclusion.label for c in concluding if isinstance(c.conclusion, IsClass)]
        degrees = _joined(method, firing.values, phases, take(constant(np.eye(variable.width)), labels))
        return Scores(degrees, apply("silent", degrees, log=False))
    sets = [(c.conclusion.term, c.conclusion.hedges) for c in concluding if isinstance(c.conclusion, IsTerm)]
    used = first_uses(np.array([term for term, _ in sets]))
    is_discrete = context.model.concludes_points(output)
    # Beside terms with area, a zero-width term is not sampled: it would count only where it met a sample point.
    is_empty = terms.have_zero_width[used] & (not is_discrete)
    families = terms.families(used[~is_empty])
    parts = [LoweredFamily(context, family, of_outputs=True, are_points=is_discrete) for family in families]
    is_hedged = any(hedges for _, hedges in sets)
    samples = _singletons(parts) if is_discrete else _sampled(context, output, parts, method, is_hedged)
    row_of = {fuzzy_set: row for row, fuzzy_set in enumerate(dict.fromkeys(sets))}
    conditions, rows = [_as_condition(*fuzzy_set) for fuzzy_set in row_of], [row_of[fuzzy_set] for fuzzy_set in sets]
    are_turned = phases and (terms.are_complex[used].any() or any("not" in hedges for _, hedges in row_of))
    tables = [*samples.degrees, samples.phases] if are_turned else samples.degrees

    def sample_sets(table: DegreeTable) -> Node:
        return take(lower_conditions(_add_empty_terms(table, used[is_empty]), conditions, method), rows)

    sampled = [sample_sets(table) for table in tables]
    context.results[f"sets {output}"] = sampled[0]
    if are_turned:
        context.results[f"set phases {output}"] = sampled[-1]
    cuts_tails = not phases and method["imply"].name in _CUTTING_IMPLICATIONS and terms.have_tails[used].any()
    if cuts_tails and firing.logarithms and firing.log_maxima:
        log_sets = sample_sets(table_of(_at(parts, samples.points), log=True))
        operators = {key: method[key].name for key in ("imply", "aggregate")}
        degrees = apply("infer_logarithms", firing.logarithms, log_sets, firing.log_maxima, **operators)
    else:
        degrees = _joined(method, firing.values, phases, *sampled)
    context.results[f"set {output}"] = degrees
    context.results[f"points {output}"] = samples.points
    context.results[f"widths {output}"] = samples.widths
    options = {"method": method["defuzzify"].name, "is_discrete": is_discrete}
    value = apply("defuzzify", degrees, samples.points, samples.widths, **options)
    return Scores(value, apply("silent", apply("mix", samples.widths, degrees), log=False))
