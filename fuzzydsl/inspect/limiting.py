"""The condition that holds each rule back on a row."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fuzzydsl.arrays import Floats
from fuzzydsl.backend.probing import Probe
from fuzzydsl.inspect.conditions import add_missing_terms, conjuncts, is_compound
from fuzzydsl.model.catalogue import Choice
from fuzzydsl.model.model import Model
from fuzzydsl.model.rules import AllOf, Condition, Joined, terms_in
from fuzzydsl.model.terms import MISSING

# More plain conditions than this are searched in groups, so that a wide rule is not a probe for each of its terms.
_MOST_SINGLES = 128


class Limit(NamedTuple):
    condition: Condition
    degree: float


def _operands(condition: Condition) -> list[Condition]:
    """What a condition joins. One that joins nothing, such as `x is not low` or `not (…)`, is its own operand."""
    if isinstance(condition, AllOf) and len(condition.terms) > _MOST_SINGLES:
        return [AllOf(group) for group in np.array_split(condition.terms, _MOST_SINGLES)]
    if isinstance(condition, Joined) and condition.connective == "or":
        return list(condition.parts)
    return conjuncts(condition)


class _Search:
    def __init__(self, model: Model, row: Floats) -> None:
        self._model, self._row = add_missing_terms(model), row
        is_skipped = np.isnan(row[0]) & [variable.missing == "skip" for variable in model.inputs]
        self._counts = ~is_skipped[model.input_terms.variables] | model.input_terms.have_shape(MISSING)

    def counts(self, condition: Condition) -> bool:
        return bool(self._counts[terms_in(condition)].any())

    def step(self, conditions: list[Condition], method: Choice) -> list[Limit]:
        """For each condition, its weakest operand under `and`, or its strongest under `or`."""
        choices = [[operand for operand in _operands(condition) if self.counts(operand)] for condition in conditions]
        flat = [operand for operands in choices for operand in operands]
        degrees = Probe(self._model, flat, method).degrees(self._row)[0]
        limits, start = [], 0
        for condition, operands in zip(conditions, choices, strict=True):
            own, start = degrees[start : start + len(operands)], start + len(operands)
            chosen = own.argmax() if isinstance(condition, Joined) and condition.connective == "or" else own.argmin()
            limits.append(Limit(operands[chosen], float(own[chosen])))
        return limits


def limiting_conditions(
    model: Model, conditions: Sequence[Condition], method: Choice, row: Floats
) -> list[Limit | None]:
    """The weakest condition of each rule's best alternative. None for a rule with no condition that counts."""
    search = _Search(model, row)
    limits: dict[int, Limit] = {}
    pending = {number: condition for number, condition in enumerate(conditions) if search.counts(condition)}
    # The weakest of plain conditions is in the group with the least minimum, whatever joins them in the rule.
    by_minimum = method.with_options({"and": Choice("conjunction", "min")})
    while pending:
        joined = {number: condition for number, condition in pending.items() if not isinstance(condition, AllOf)}
        step = joined or pending
        found = dict(zip(step, search.step(list(step.values()), method if joined else by_minimum), strict=True))
        limits |= found
        pending = {number: condition for number, condition in pending.items() if number not in found}
        pending |= {number: limit.condition for number, limit in found.items() if is_compound(limit.condition)}
    return [limits.get(number) for number in range(len(conditions))]
