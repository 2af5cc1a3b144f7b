"""Terms to parameters, and parameters to a table of degrees."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fuzzydsl.arrays import Flags, Floats, Ints
from fuzzydsl.errors import TrainingError
from fuzzydsl.graph.lowering.context import Lowering, span_of
from fuzzydsl.graph.nodes import Node, apply, column, concat, constant, mark, reshape, take
from fuzzydsl.graph.operations import LOG_ZERO
from fuzzydsl.graph.slots import TermSlot
from fuzzydsl.model.catalogue import shapes
from fuzzydsl.model.catalogue.shapes import (
    DEGREE,
    OFFSET,
    PHASE,
    POSITION,
    POWER,
    RATE,
    SET_LENGTH,
    SET_NUMBER,
    WIDTH,
)
from fuzzydsl.model.terms import CATEGORY, CYCLIC_PHASE, DEGREES, MISSING, Family

GAUSSIANS = ("gaussian", "deformable", "wide_gaussian", "bounded_gaussian", "complex_gaussian")
# The power of a variable's scale that a number of each role carries.
UNITS = {POSITION: 1, WIDTH: 1, OFFSET: 1, SET_LENGTH: 1, RATE: -1, POWER: 0, PHASE: 0, DEGREE: 0, SET_NUMBER: 0}
# These are learned as logarithms, so that no step can make them negative.
_POSITIVE = (WIDTH, POWER, DEGREE)
_KINDS = {POSITION: {"centres"}, OFFSET: {"centres", "offsets"}}


def first_uses(ids: Ints) -> Ints:
    """The distinct ids in order of appearance. Using this order keeps the graph the same however terms are stored."""
    places, first = np.arange(len(ids)), np.full(ids.max(initial=0) + 1, len(ids))
    np.minimum.at(first, ids, places)
    ordered: Ints = ids[first[ids] == places]
    return ordered


@dataclass
class LoweredFamily:
    """The nodes for the numbers of some terms of one shape, in their variables' frames."""

    context: Lowering
    family: Family
    of_outputs: bool = False
    # Whether the terms have zero width, which training must then preserve.
    are_points: bool = False

    def __post_init__(self) -> None:
        model = self.context.model
        self.terms = model.output_terms if self.of_outputs else model.input_terms
        self.variables = self.terms.variables[self.family.ids]
        frames = self.context.output_frames if self.of_outputs else self.context.frames
        self.origins, self.scales = frames.origins[self.variables, None], frames.scales[self.variables, None]
        self.free = ~(model.held_terms(self.of_outputs) | self.terms.are_sets)[self.family.ids, None]
        self.logarithms: dict[str, Node] = {}
        self.nodes = {role: self._lower(role) for role in dict.fromkeys(self.family.roles)}
        self.span = span_of((model.outputs if self.of_outputs else model.inputs)[self.variables[0]])
        for node in self.nodes.values():
            mark(node, self.span)
        self._constant_phase = self.nodes.pop(PHASE, None)

    def _standard(self, role: str) -> Floats:
        values = self.terms.values[self.family.places_of(role)]
        standard: Floats = (values - self.origins * (role == POSITION)) / self.scales ** UNITS[role]
        return standard

    def _gated(self, logarithms: Floats, name: str, kinds: set[str]) -> Node:
        """Widths under feature gates: raising a Gaussian to the power M divides its width by √M."""
        gate = self.context.feature_gate
        assert gate
        applied = np.log(np.abs(gate.applied[self.variables, None]))
        node = self.context.learnable(name, logarithms + self.free * applied / 2, kinds, self.free)
        log_squared = apply("log", apply("add", apply("square", gate.openness), constant([1e-24])))
        by_term = reshape(take(log_squared, self.variables), len(self.variables), 1)
        return apply("add", node, apply("multiply", by_term, constant(self.free / -4)))

    def _is_gated(self, role: str) -> bool:
        context, shape = self.context, self.family.shape
        if self.of_outputs or context.fit_option("gate_features_in") != "conditions" or not context.feature_gate:
            return False
        if shape not in ("gaussian", "deformable", DEGREES):
            raise TrainingError(f"gates in conditions need gaussian terms, not '{shape}'; gate the consequents instead")
        return role == WIDTH

    def _positive(self, role: str, values: Floats, name: str, kinds: set[str]) -> Node:
        """A degree of 0 has no logarithm, and stays 0."""
        logarithms = np.log(np.where(values > 0, values, 1))
        if self._is_gated(role):
            node = self._gated(logarithms, name, kinds)
        else:
            node = self.context.learnable(name, logarithms, kinds, self.free & (values > 0))
        self.logarithms[role] = node
        node = apply("exp", apply("at_most", node, limit=0.0) if role == DEGREE else node)
        return node if values.all() else apply("multiply", node, constant((values > 0) * 1.0))

    def _lower(self, role: str) -> Node:
        context, shape, values = self.context, self.family.shape, self._standard(role)
        if role in (SET_LENGTH, SET_NUMBER) or (shape, role) == ("deformable", POSITION):
            return constant(values)
        kinds = {"terms", *({"consequents"} if self.of_outputs else _KINDS.get(role, {"widths"}))}
        name = f"{'output_' * self.of_outputs}{shape}_{'log_' * (role in _POSITIVE)}{role}s"
        is_gated, is_ordered = self._is_gated(role), role == POSITION and shape in shapes.ORDERED
        if role in _POSITIVE:
            node = self._positive(role, values, name, kinds)
        else:
            node = context.learnable(name, values, kinds, self.free)
            node = apply("merge_corners" if self.are_points else "sort", node) if is_ordered else node
        if not context.settings.is_for_prediction:
            units = (self.origins * (role == POSITION), self.scales ** UNITS[role])
            key, places = context.publish(name, node), self.family.places_of(role)
            is_position = role in (POSITION, OFFSET)
            context.slots.append(
                TermSlot((key,), self.of_outputs, places, *units, is_position, is_ordered, self.free & is_gated)
            )
        return node

    @cached_property
    def positions(self) -> Node:
        return apply("add", self.nodes[POSITION], self.nodes[OFFSET]) if OFFSET in self.nodes else self.nodes[POSITION]

    @cached_property
    def precision(self) -> Node:
        """1 / width² of a Gaussian."""
        floors = [self.nodes[SET_LENGTH]] if self.family.shape == "wide_gaussian" else []
        return apply("precision", self.logarithms[WIDTH], *floors)

    def degrees(self, values: Node, log: bool) -> Node:
        """The degree of each term, at one row of `values` for each."""
        shape = self.family.shape
        if shape == "complex_gaussian":
            node = apply("log_complex_gaussian", values, self.positions, self.precision, self.nodes[SET_LENGTH])
            return node if log else apply("exp", node)
        if shape in GAUSSIANS:
            node = apply("gaussian", values, self.positions, self.precision)
            centres = self._standard(POSITION) + self._standard(OFFSET).sum(1, keepdims=True)
            widths = np.hypot(self._standard(WIDTH), self._standard(SET_LENGTH).sum(1, keepdims=True))
            # An output set's maxima and ties depend on the last digits of firings, which the expanded form loses.
            node.sharpness = None if self.context.concludes_sets else (np.abs(centres) / widths).ravel()
            if shape == "bounded_gaussian":
                node = apply("bound", node, self.nodes[SET_NUMBER], is_complemented=self.context.may_complement)
            return node if log else apply("exp", node)
        if shape == MISSING:
            node = self.context.test_missing(self.variables)
            return apply("log", node) if log else node
        if shape in (CATEGORY, DEGREES):
            node = apply("indicator" if shape == CATEGORY else "lookup", values, *self.nodes.values())
            return apply("log", node) if log else node
        return apply("membership", values, *self.nodes.values(), shape=shape, log=log)

    def phases(self, values: Node) -> Node:
        """The phase of each term, in (−π, π]. A real term has phase 0."""
        if self.family.shape == "complex_gaussian":
            return apply("complex_gaussian_phase", values, self.positions, self.precision, self.nodes[SET_LENGTH])
        if self.family.phasing == CYCLIC_PHASE:
            return apply("cyclic_phase", values, self.positions, column(self.context.periods[self.variables]))
        zeros = apply("repeat", values, count=len(self.variables), value=0.0)
        return apply("turn", apply("add", zeros, self._constant_phase), rule="same") if self._constant_phase else zeros


@dataclass(frozen=True)
class DegreeTable:
    """A row of degrees for each term in use."""

    node: Node
    row_of: Ints
    log: bool
    # For each row, whether its input has a value. None when all always do.
    present: Node | None = None
    # Whether it holds the phases of complex degrees.
    of_phases: bool = False
    # Whether the last digits of 1 − μ can count in what is made of these degrees.
    is_complemented: bool = True

    @property
    def truth(self) -> float:
        """The entry for a condition that holds fully."""
        return 0.0 if self.log or self.of_phases else 1.0


def table_of(parts: list[tuple[LoweredFamily, Node]], log: bool, of_phases: bool = False) -> DegreeTable:
    ids = np.concatenate([part.family.ids for part, _ in parts])
    row_of = np.full(len(parts[0][0].terms), -1)
    row_of[ids] = np.arange(len(ids))
    rows = [mark(part.phases(values) if of_phases else part.degrees(values, log), part.span) for part, values in parts]
    return DegreeTable(concat(rows), row_of, log, of_phases=of_phases)


class InputTerms:
    def __init__(self, context: Lowering, ids: Ints) -> None:
        self._context = context
        terms, used = context.model.input_terms, first_uses(ids)
        periods = context.periods
        wraps = (periods[terms.variables[used]] > 0) & ~terms.have_shape(*shapes.OPEN_ENDED, MISSING)[used]
        self._parts: list[tuple[LoweredFamily, Node]] = []
        for wrapped in (False, True):
            for family in terms.families(used[wraps == wrapped]):
                part = LoweredFamily(context, family)
                values = take(context.packed_inputs, part.variables)
                if wrapped:
                    values = apply("wrap", values, part.positions, column(periods[part.variables]))
                self._parts.append((part, mark(values, part.span)))
        self._tables: dict[tuple[bool, bool], DegreeTable] = {}

    def _flag_present(self, input_flags: Flags) -> Node | None:
        """For each row of the table, false on an empty cell of a flagged input. `is missing` is always present."""
        terms, ids = self._context.model.input_terms, np.concatenate([part.family.ids for part, _ in self._parts])
        inputs = terms.variables[ids]
        return self._context.flag_present(inputs, input_flags[inputs] & ~terms.have_shape(MISSING)[ids])

    def table(self, log: bool, of_phases: bool = False) -> DegreeTable:
        if not self._parts:
            return DegreeTable(self._context.inputs, np.empty(0, np.intp), log, of_phases=of_phases)
        if (log, of_phases) not in self._tables:
            context, table = self._context, table_of(self._parts, log, of_phases)
            if matched := self._flag_present(context.model.unmatched_when_empty):
                zero = constant([[LOG_ZERO if log else 0.0]])
                table = replace(table, node=apply("where", matched, table.node, zero))
            present = self._flag_present(np.array([variable.missing == "skip" for variable in context.model.inputs]))
            self._tables[log, of_phases] = replace(table, present=present, is_complemented=context.may_complement)
        return self._tables[log, of_phases]
