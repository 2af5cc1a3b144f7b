"""Rule conditions as Boolean formulas, and a backtracking search for inputs that make all of them false.

Literal 2t is true where the degree of term t is above 0, and literal 2t + 1 where it is below 1. In negation normal
form, whether a condition's degree is above 0 is a monotone function of these literals.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from fuzzydsl.arrays import Flags, Ints
from fuzzydsl.model.rules import AllOf, Condition, Hedged, Joined, terms_in

# The search is exponential at worst, so it stops after evaluating this many operands.
_MAX_EVALUATIONS = 1_000_000
_DUAL = {"and": "or", "or": "and"}


class SearchLimitError(Exception):
    """The search reached its limit without a result."""


def convert_to_literals(condition: Condition, is_negated: bool = False) -> Condition:
    """The condition in negation normal form, with no hedges and with literals in place of terms."""
    match condition:
        case Hedged(hedge, inner):
            return convert_to_literals(inner, is_negated != (hedge == "not"))
        case Joined(connective, parts):
            operands = tuple(convert_to_literals(part, is_negated) for part in parts)
            return Joined(_DUAL[connective] if is_negated else connective, operands)
        case AllOf(terms) if is_negated:
            return Joined("or", tuple(map(AllOf, 2 * terms[:, None] + 1)))
        case AllOf(terms):
            return AllOf(2 * terms)


def find_minimal_columns(table: Flags) -> list[int]:
    """One index for each distinct column of `table` whose true rows are no superset of another column's."""
    distinct = np.sort(np.unique(table, axis=1, return_index=True)[1])
    minimal: list[int] = []
    for column in distinct[np.argsort(table[:, distinct].sum(0), kind="stable")].tolist():
        if not (table[:, minimal] <= table[:, [column]]).all(0).any():
            minimal.append(column)
    return minimal


class FalsifyingSearch:
    def __init__(self, formulas: Sequence[Condition], variables: Ints, truth: Mapping[int, Flags]) -> None:
        """`variables` gives each term's input, and `truth` each literal's value at each test value of that input."""
        self._formulas, self._variable_of = formulas, np.repeat(variables, 2).tolist()
        self._remaining_evaluations = _MAX_EVALUATIONS
        literals_of: dict[int, list[int]] = defaultdict(list)
        for literal in {literal for formula in formulas for literal in terms_in(formula).tolist()}:
            literals_of[self._variable_of[literal]].append(literal)
        self._truth = {literal: values.tolist() for literal, values in truth.items()}
        # The formulas are monotone, so a value with a superset of another's true literals need not be tried.
        self._candidates = {
            variable: find_minimal_columns(np.array([truth[literal] for literal in literals]))
            for variable, literals in literals_of.items()
        }
        self._unassigned_bounds = {literal: (all(values), any(values)) for literal, values in self._truth.items()}
        self._assignment: dict[int, int] = {}

    def _get_literal_bounds(self, literal: int) -> tuple[bool, bool]:
        index = self._assignment.get(self._variable_of[literal])
        return self._unassigned_bounds[literal] if index is None else (self._truth[literal][index],) * 2

    def _get_bounds(self, formula: Condition) -> tuple[bool, bool]:
        """Whether `formula` is true for all values of the unassigned inputs, and whether it may be for some."""
        if isinstance(formula, Joined):
            parts, join = [*map(self._get_bounds, formula.parts)], all if formula.connective == "and" else any
        else:
            parts, join = [*map(self._get_literal_bounds, terms_in(formula).tolist()), (True, True)], all
        self._remaining_evaluations -= len(parts)
        if self._remaining_evaluations < 0:
            raise SearchLimitError
        lows, highs = zip(*parts, strict=True)
        return join(lows), join(highs)

    def _filter_undecided(self, formulas: Sequence[Condition]) -> list[Condition] | None:
        """The formulas that may still be true, or None if one certainly is."""
        undecided = []
        for formula in formulas:
            is_certain, is_possible = self._get_bounds(formula)
            if is_certain:
                return None
            if is_possible:
                undecided.append(formula)
        return undecided

    def _iterate_branches(self, formulas: list[Condition]) -> Iterator[list[Condition]]:
        """Assigns each candidate value to an input of the shortest formula, which is decided soonest."""
        variables = (self._variable_of[literal] for literal in min(map(terms_in, formulas), key=len).tolist())
        variable = next(variable for variable in variables if variable not in self._assignment)
        for index in self._candidates[variable]:
            self._assignment[variable] = index
            if (undecided := self._filter_undecided(formulas)) is not None:
                yield undecided
        del self._assignment[variable]

    def find_assignment(self) -> dict[int, int] | None:
        """For each input that matters, the index of a test value, such that all formulas are false. Else None."""
        undecided = self._filter_undecided(self._formulas)
        stack = [iter([] if undecided is None else [undecided])]
        while stack:
            undecided = next(stack[-1], None)
            if undecided is None:
                stack.pop()
            elif undecided:
                stack.append(self._iterate_branches(undecided))
            else:
                return self._assignment
        return None
