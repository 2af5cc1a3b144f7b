"""Conditions to firing strengths. Conditions of the same form are computed together."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fuzzydsl.graph.lowering.terms import DegreeTable
from fuzzydsl.graph.nodes import Node, apply, concat, constant, reshape, take
from fuzzydsl.model.catalogue import Choice
from fuzzydsl.model.rules import AllOf, Condition, Hedged, Joined


class _Truth(NamedTuple):
    degrees: Node
    # A condition on a skipped input is left out of what joins it.
    present: Node | None


def _operands(condition: Joined) -> list[Condition]:
    operands: list[Condition] = []
    for part in condition.parts:
        if condition.connective == "and" and isinstance(part, AllOf):
            operands += [AllOf(term) for term in part.terms[:, None]]
        else:
            operands.append(part)
    return operands


def _form(condition: Condition) -> tuple[str, Any]:
    match condition:
        case AllOf(terms):
            return "terms", len(terms)
        case Hedged(hedge):
            return "hedge", hedge
        case Joined(connective):
            return connective, len(_operands(condition))


def _connect(table: DegreeTable, truth: _Truth, method: Choice, connective: str) -> _Truth:
    operands, operator = filter(None, truth), method[connective]
    if table.of_phases:
        degrees = apply("connect_phases", *operands, rule=method[f"{connective}_phase"])
    else:
        attrs = {parameter.name: operator[parameter.name] for parameter in operator.entry.parameters}
        attrs |= {"is_complemented": table.is_complemented} if "power" in attrs else {}
        degrees = apply("connect", *operands, operator=operator.name, connective=connective, log=table.log, **attrs)
    return _Truth(degrees, truth.present and apply("any", truth.present))


def _hedge(table: DegreeTable, degrees: Node, method: Choice, hedge: str) -> Node:
    if table.of_phases:
        return apply("turn", degrees, rule=method["not_phase"]) if hedge == "not" else degrees
    return apply("hedge", degrees, hedge=hedge, log=table.log)


def _alike(table: DegreeTable, conditions: Sequence[Any], method: Choice) -> _Truth:
    kind, detail = _form(conditions[0])
    if kind == "hedge":
        inner = _lower(table, [condition.inner for condition in conditions], method)
        return inner._replace(degrees=_hedge(table, inner.degrees, method, detail))
    if kind != "terms":
        flat = _lower(table, [operand for condition in conditions for operand in _operands(condition)], method)
        shape = (len(conditions), detail, flat.degrees.shape[-1])
        operands = _Truth(reshape(flat.degrees, *shape), flat.present and reshape(flat.present, *shape))
        return _connect(table, operands, method, kind)
    if detail == 0:
        always = apply("repeat", table.node, count=len(conditions), value=table.truth)
        return _Truth(
            always,
            table.present and apply("repeat", table.node, count=len(conditions), value=True, kind="flag"),
        )
    rows = table.row_of[np.stack([condition.terms for condition in conditions])]
    rows = rows[:, 0] if detail == 1 else rows
    truth = _Truth(take(table.node, rows), table.present and take(table.present, rows))
    return truth if detail == 1 else _connect(table, truth, method, "and")


def _lower(table: DegreeTable, conditions: Sequence[Condition], method: Choice) -> _Truth:
    by_form = defaultdict(list)
    for position, condition in enumerate(conditions):
        by_form[_form(condition)].append(position)
    truths = [_alike(table, [conditions[position] for position in positions], method) for positions in by_form.values()]
    if len(truths) == 1:
        return truths[0]
    order = np.argsort(np.concatenate(list(by_form.values())))
    present = table.present and take(concat([truth.present for truth in truths if truth.present]), order)
    return _Truth(take(concat([truth.degrees for truth in truths]), order), present)


def lower_conditions(
    table: DegreeTable, conditions: Sequence[Condition], method: Choice, when_skipped: float | None = None
) -> Node:
    """Each condition's degree. One whose inputs are all skipped is `when_skipped`, else holds fully."""
    degrees, present = _lower(table, conditions, method)
    fallback = table.truth if when_skipped is None else when_skipped
    return apply("where", present, degrees, constant([[fallback]])) if present else degrees
