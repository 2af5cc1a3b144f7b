"""Formulas to arrays of biases and coefficients, with gates and batch normalisation acting on those."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from fuzzydsl.arrays import Flags, Floats, Ints
from fuzzydsl.graph.lowering.context import Gate, Lowering
from fuzzydsl.graph.nodes import Node, apply, column, concat, constant, reshape, take
from fuzzydsl.graph.slots import FormulaSlot, Placed
from fuzzydsl.graph.verify import check_size
from fuzzydsl.model.rules import IS_MISSING, NUMERIC, Formula, joined_addends

# Rules that each read less than this share of the features gather their own instead of multiplying all.
_SPARSE_SHARE = 1 / 12
_FEW_FEATURES = 100

# For each rule, a formula for each score.
Rows = Sequence[Sequence[Formula | None]]


@dataclass(frozen=True)
class Features:
    """What some formulas multiply: numeric inputs, an indicator for each category, then each `is missing` test."""

    inputs: Ints
    categories: Ints
    # For each input, the index of its first feature, and that of its `is missing` test.
    first: Ints
    missing_tests: Ints

    @staticmethod
    def of(context: Lowering, formulas: Sequence[Formula]) -> Features:
        variables = context.model.inputs
        used, tested = np.zeros((2, len(variables)), bool)
        for formula in formulas:
            if (is_test := formula.tests_missing).any():
                tested[formula.inputs[is_test]] = True
                used[formula.inputs[~is_test]] = True
            else:
                used[formula.inputs] = True
        counts = np.array([len(variable.categories or ()) for variable in variables], np.intp)
        numeric, categorical = np.flatnonzero(used & (counts == 0)), np.flatnonzero(used & (counts > 0))
        first = np.zeros(len(variables), np.intp)
        first[numeric] = np.arange(len(numeric))
        first[categorical] = len(numeric) + np.cumsum(counts[categorical]) - counts[categorical]
        inputs = np.concatenate([numeric, np.repeat(categorical, counts[categorical])])
        categories = np.where(counts[inputs] > 0, np.arange(len(inputs)) - first[inputs], NUMERIC)
        return Features(
            np.concatenate([inputs, np.flatnonzero(tested)]),
            np.concatenate([categories, np.full(tested.sum(), IS_MISSING)]),
            first,
            len(inputs) + np.cumsum(tested) - 1,
        )

    def places_of(self, formula: Formula) -> Ints:
        indices = self.first[formula.inputs] + np.maximum(formula.categories, 0)
        return np.where(formula.tests_missing, self.missing_tests[formula.inputs], indices)

    def lower(self, context: Lowering) -> Node:
        parts = []
        if (is_numeric := self.categories == NUMERIC).any():
            parts.append(take(context.inputs, self.inputs[is_numeric]))
        if (is_category := self.categories >= 0).any():
            values = take(context.inputs, self.inputs[is_category])
            parts.append(apply("indicator", values, column(self.categories[is_category])))
        if (is_test := self.categories == IS_MISSING).any():
            parts.append(context.test_missing(self.inputs[is_test]))
        return concat(parts)


@dataclass(frozen=True)
class LoweredFormulas:
    """`biases` is rules × scores. With features, `coefficients` is rules × scores × features."""

    biases: Node
    coefficients: Node | None = None
    features: Node | None = None

    @property
    def values(self) -> Node:
        assert self.coefficients and self.features
        op = "affine" if len(self.features.shape) == 2 else "sparse_affine"
        return apply(op, self.coefficients, self.biases, self.features)

    def weighted_by(self, weights: Node) -> Node:
        return apply("blend", self.values, weights) if self.features else apply("mix", self.biases, weights)


def _columns(features: Features, rows: Rows) -> Ints:
    """The feature under each column of coefficients: one list for all rules, or one for each."""
    count = len(features.inputs)
    if count < _FEW_FEATURES or max(len(f.inputs) for row in rows for f in row if f) > count * _SPARSE_SHARE:
        return np.arange(count)[None]
    own = [np.unique(np.concatenate([[0], *(features.places_of(f) for f in row if f)])) for row in rows]
    width = max(map(len, own))
    return np.stack([np.pad(places, (0, width - len(places)), mode="edge") for places in own])


def _gated(node: Node, gates: Node, index: Ints, free: Flags) -> Node:
    """`node` times the gates at `index`, but for the rules that are not free."""
    factor = take(gates, index)
    if not free.all():
        free = free.reshape(-1, *[1] * (index.ndim - 1))
        factor = apply("add", apply("multiply", factor, constant(free * 1.0)), constant(~free * 1.0))
    return apply("multiply", node, factor)


def _batch_normalised(
    context: Lowering, formulas: LoweredFormulas, features: Node, columns: Ints, free: Flags
) -> LoweredFormulas:
    """w·(γ(x − μ)/σ + β) + b is affine in x, so the norm moves onto the coefficients and folds by itself."""
    assert formulas.coefficients
    count = features.shape[0]
    moments = apply("moments", features)
    gains = context.learnable("norm_gains", np.ones(count), {"consequents"})
    offsets = context.learnable("norm_biases", np.zeros(count), {"consequents"})
    slopes = apply("normalised_slopes", moments, gains)
    shifts = apply("normalised_shifts", moments, slopes, offsets)
    shifts = apply("multiply", take(shifts, columns[:, None]), constant(free[:, None, None] * 1.0))
    biases = apply("shift_biases", formulas.biases, formulas.coefficients, shifts)
    coefficients = _gated(formulas.coefficients, slopes, columns[:, None], free)
    return LoweredFormulas(biases, coefficients, formulas.features)


class _Arrays(NamedTuple):
    """Formulas in the data's units, about the origins of the inputs' frames."""

    biases: Floats
    coefficients: Floats
    # Which numbers are written in a free rule, and so may be learned.
    has_bias: Flags
    has_coefficient: Flags
    placed: dict[int, list[Placed]]


def _as_arrays(context: Lowering, numbers: Ints, rows: Rows, free: Flags, features: Features, columns: Ints) -> _Arrays:
    shape = (len(rows), len(rows[0]), columns.shape[1])
    check_size(math.prod(shape), "the coefficients of these rules")
    cells = [(row, score, one) for row, formulas in enumerate(rows) for score, one in enumerate(formulas) if one]
    row_of, score_of = np.array([cell[:2] for cell in cells], np.intp).reshape(-1, 2).T
    sizes = [len(formula.inputs) for *_, formula in cells]
    whole = joined_addends([formula for *_, formula in cells])
    owners, places = np.repeat(row_of, sizes), features.places_of(whole)
    if len(columns) > 1:
        # With each rule's columns moved past those of the last, one search serves all.
        offsets = np.arange(len(columns))[:, None] * len(features.inputs)
        places = np.searchsorted((columns + offsets).ravel(), places + offsets[owners, 0]) - owners * shape[2]
    at = (owners * shape[1] + np.repeat(score_of, sizes)) * shape[2] + places
    arrays = _Arrays(np.zeros(shape[:2]), np.zeros(shape), np.zeros(shape[:2], bool), np.zeros(shape, bool), {})
    shifts = np.zeros(shape)
    arrays.coefficients.put(at, whole.coefficients)
    arrays.has_coefficient.put(at, free[owners])
    shifts.put(at, np.where(whole.is_numeric, context.frames.origins[whole.inputs] - whole.origins, 0.0))
    arrays.has_bias[row_of, score_of] = free[row_of]
    arrays.biases[row_of, score_of] = [formula.bias for *_, formula in cells]
    # Summed in the features' order, so that the order of a formula's addends changes no bit.
    arrays.biases[...] += np.multiply(shifts, arrays.coefficients, out=shifts).sum(2)
    for (row, score, _), size, end in zip(cells, sizes, accumulate(sizes), strict=True):
        if free[row]:
            arrays.placed.setdefault(int(numbers[row]), []).append(Placed(row, score, places[end - size : end]))
    return arrays


def _learned_under_gates(
    context: Lowering, name: str, values: Floats, written: Flags, free: Flags, gates: list[tuple[Gate, Ints]]
) -> Node:
    """A parameter times its gates, each with its index. What an earlier `fit` multiplied in is first taken out."""
    for gate, index in gates:
        values = values / np.where(free.reshape(-1, *[1] * (index.ndim - 1)), gate.applied[index], 1)
    kinds = {"attention" if name.startswith("attention") else "consequents"}
    node = context.learnable(name, values, kinds, written, decays=name.endswith("coefficients"))
    for gate, index in gates:
        node = _gated(node, gate.openness, index, free)
    return node


def lower_formulas(
    context: Lowering,
    numbers: Ints,
    rows: Rows,
    free: Flags,
    origins: Floats,
    scale: float,
    output: int | None = None,
    view: int = 0,
) -> LoweredFormulas:
    """The formulas of the rules with these `numbers`, as (value − origin) / scale. Only free rules learn.

    With no `output` they are attention scores, on which neither gates nor a batch norm act.
    """
    features = Features.of(context, [formula for row in rows for formula in row if formula])
    columns = _columns(features, rows)
    arrays = _as_arrays(context, numbers, rows, free, features, columns)
    inputs = features.inputs[columns][:, None]
    feature_scales = np.where(features.categories == NUMERIC, context.frames.scales[features.inputs], 1.0)
    factors = scale / feature_scales[columns][:, None]
    prefix, rule_gate = ("attention_", None) if output is None else ("", context.rule_gate)
    gates = [(rule_gate, numbers[:, None])] if rule_gate else []
    biases = (arrays.biases - origins[:, None]) / scale
    lowered = LoweredFormulas(_learned_under_gates(context, f"{prefix}biases", biases, arrays.has_bias, free, gates))
    is_normalised = bool(inputs.size and output is not None and context.fit_option("batch_norm"))
    if inputs.size:
        gates = [(gate, index[:, None]) for gate, index in gates]
        if output is not None and context.fit_option("gate_features_in") == "consequents" and context.feature_gate:
            gates.insert(0, (context.feature_gate, inputs))
        name, values = f"{prefix}coefficients", features.lower(context)
        node = _learned_under_gates(context, name, arrays.coefficients / factors, arrays.has_coefficient, free, gates)
        read = values if len(columns) == 1 else take(apply("pack", values), columns)
        lowered = LoweredFormulas(lowered.biases, node, read)
        lowered = _batch_normalised(context, lowered, values, columns, free) if is_normalised else lowered
    if arrays.placed and not context.settings.is_for_prediction:
        keys = tuple(context.publish("formulas", node) for node in (lowered.biases, lowered.coefficients) if node)
        units = (origins[:, None], scale, factors, context.frames.origins)
        context.slots.append(FormulaSlot(keys, output, view, arrays.placed, *units, bool(gates) or is_normalised))
    return lowered


def single_scores(formulas: LoweredFormulas, rows: Node) -> Node:
    """Rules × rows, of formulas that give one score each."""
    count = formulas.biases.shape[0]
    if formulas.features:
        return reshape(formulas.values, count, rows.shape[-1])
    return apply("add", formulas.biases, apply("repeat", rows, count=1, value=0.0))
