"""Keeps an author's terms in their order: a step that would take `low` past `high` is undone for those two."""

from collections.abc import Mapping
from itertools import groupby, pairwise, product
from typing import NamedTuple

import numpy as np
from torch import Tensor

from fuzzydsl.arrays import Flags, Floats, Ints
from fuzzydsl.graph.nodes import Graph, in_order
from fuzzydsl.graph.slots import TermSlot
from fuzzydsl.model.model import Model
from fuzzydsl.model.terms import Terms


def _neighbours(terms: Terms, ids: Ints) -> Ints:
    """Pairs of terms on one variable, the first of which lies just below the second."""
    centres, variables = terms.centres, terms.variables
    ordered = ids[np.lexsort((centres[ids], variables[ids]))].tolist()
    levels = [list(level) for _, level in groupby(ordered, lambda term: (variables[term], centres[term]))]
    pairs = [
        pair
        for below, above in pairwise(levels)
        if variables[below[0]] == variables[above[0]]
        for pair in product(below, above)
    ]
    return np.array(pairs, np.intp).reshape(-1, 2)


class _Moving(NamedTuple):
    """A parameter that moves terms' centres: positions, offsets, or the degrees of a point list."""

    slot: TermSlot
    # The term of each row of the slot, and which of the slot's entries the parameter holds.
    terms: Ints
    is_learned: Flags
    now: Tensor
    # Its values when all terms were last in order.
    earlier: Tensor

    def write(self, values: Floats) -> None:
        slot, numbers = self.slot, values[self.slot.places]
        learned = self.now.cpu().numpy()
        if slot.is_position:
            origins, scales = (
                np.broadcast_to(part, numbers.shape)[self.is_learned] for part in (slot.origins, slot.scales)
            )
            numbers[self.is_learned] = origins + scales * learned
        else:
            numbers[self.is_learned] = np.exp(learned.clip(max=0))
        values[slot.places] = np.sort(numbers) if slot.is_ordered else numbers

    def undo(self, terms: set[int]) -> None:
        owners = np.broadcast_to(self.terms[:, None], self.is_learned.shape)[self.is_learned]
        places = np.flatnonzero(np.isin(owners, list(terms))).tolist()
        self.now[places] = self.earlier[places]


class OrderKeeper:
    def __init__(self, model: Model, graph: Graph, parameters: Mapping[str, Tensor], of_outputs: bool) -> None:
        self._terms = terms = model.output_terms if of_outputs else model.input_terms
        is_free, is_watched = ~model.held_terms(of_outputs), terms.fixed.copy()
        self._moving: list[_Moving] = []
        for slot in graph.slots if terms.named.any() else ():
            if not isinstance(slot, TermSlot) or slot.of_outputs != of_outputs:
                continue
            ids = np.searchsorted(terms.starts, slot.places[:, 0], side="right") - 1
            is_watched[ids] = True
            if slot.is_position or terms.shape_of(ids[0]) == "points":
                # A degree of 0 stays 0, so it is no parameter.
                is_learned = is_free[ids, None] & ((terms.values[slot.places] > 0) | slot.is_position)
                for node in in_order([graph.results[slot.keys[0]]]):
                    if node.op == "parameter" and "phase" not in node.attrs["name"]:
                        flat = parameters[node.attrs["name"]].view(-1)
                        self._moving.append(_Moving(slot, ids, is_learned, flat, flat.clone()))
        watched = np.flatnonzero(is_watched & terms.named)
        self._pairs = _neighbours(terms, watched)
        self._families = list(terms.families(watched))
        self.is_needed = bool(len(self._pairs) and self._moving)

    def _crossed(self) -> set[int]:
        values, centres = self._terms.values.copy(), np.zeros(len(self._terms))
        for moving in self._moving:
            moving.write(values)
        for family in self._families:
            centres[family.ids] = self._terms.centres_in(family, values)
        return set(self._pairs[centres[self._pairs[:, 0]] > centres[self._pairs[:, 1]]].ravel().tolist())

    def restore(self) -> None:
        undone: set[int] = set()
        while crossed := self._crossed() - undone:
            undone |= crossed
            for moving in self._moving:
                moving.undo(crossed)

    def commit(self, was_projected: bool) -> None:
        """Saves the values that `restore` returns to.

        With `was_projected`, the coverage projection has moved terms since `restore`. If it crossed two, all terms of
        their variable are reverted, since only the saved values are known to keep both order and coverage.
        """
        if was_projected and (crossed := self._crossed()):
            variables = self._terms.variables
            reverted = set(np.flatnonzero(np.isin(variables, variables[list(crossed)])).tolist())
            for moving in self._moving:
                moving.undo(reverted)
        for moving in self._moving:
            moving.earlier.copy_(moving.now)
