"""Edits and adds rules row by row, for many subsets of rows at once.

Within a subset each row sees what the rows before it did, but subsets are independent. So the k-th rows of all
subsets are handled together, and the work is linear in the rows.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fuzzydsl.arrays import Flags, Floats, Ints

type Counts = NDArray[np.int32]


class Rules(NamedTuple):
    # Rules × inputs of term numbers. The last term number stands for no condition.
    terms: Ints
    labels: Ints
    fixed: Flags


class Rows(NamedTuple):
    """Subsets × rows × ...; a subset that is short is padded with rows of label -1."""

    labels: Ints
    # By term: whether the condition is met, and whether it is unmet with too little phase for its rule to be edited.
    met: Flags
    flat: Flags
    # By input: its strongest term.
    strongest: Ints
    # None where all rows count the same.
    weights: Floats | None = None

    def get_class_weights(self, class_count: int) -> Floats:
        """Subsets × rows × classes: each row's weight at its label, and 0 at the other classes."""
        weights = np.ones(self.labels.shape) if self.weights is None else self.weights
        by_class: Floats = (self.labels[..., None] == np.arange(class_count)) * weights[..., None]
        return by_class


class Adapted(NamedTuple):
    # Subsets × source rules: whether the subset still has the rule as it was.
    untouched: Flags
    # Subsets × slots (× inputs) of edited and added rules. An empty slot has label -1.
    terms: Ints
    labels: Ints
    # The source rule that was edited, or -1 for a rule that was added.
    origins: Ints
    # Source rules × classes: the weight of the rows of each class on which all its conditions are met.
    tallies: Floats


def rows_of(amplitudes: Floats, phases: Floats, layout: Ints, epsilon: float, beta: float) -> tuple[Flags, Flags, Ints]:
    """`met`, `flat` and `strongest` from rows × terms. `layout` is inputs × their terms' numbers, padded with -1."""
    strongest = layout[np.arange(len(layout)), np.where(layout >= 0, amplitudes[:, layout], -1).argmax(2)]
    met = np.pad(amplitudes >= epsilon, ((0, 0), (0, 1)), constant_values=True)
    # A row can ask no more of a rule than its strongest terms.
    np.put_along_axis(met, strongest, True, axis=1)
    return met, ~met & np.pad(np.abs(phases) < beta, ((0, 0), (0, 1))), strongest


def statuses(unmet: Counts, flat: Counts, conditions: Counts, agrees: Flags, alpha: float) -> tuple[Flags, Flags]:
    """Which rules fire, and which are candidates for editing."""
    fires = agrees & (unmet == 0)
    return fires, agrees & ~fires & (flat == 0) & (conditions - unmet >= alpha * conditions - 1e-9)


def _first(keys: Ints, count: int) -> Ints:
    """The places of the least keys of each row, in order."""
    if count == 1:
        least: Ints = keys.argmin(1)
        return least[:, None]
    places = np.argpartition(keys, count - 1, axis=1)[:, :count]
    return np.take_along_axis(places, np.take_along_axis(keys, places, 1).argsort(1), 1)


class _Subsets:
    """Each subset's rules: the source's, less those it has edited, then its own."""

    def __init__(self, source: Rules, subsets: int, slots: int, terms: int, classes: int) -> None:
        count, inputs = source.terms.shape
        self.source, self.count, self.none = source, count, terms - 1
        self.incidence = np.zeros((terms, count), np.float32)
        self.incidence[source.terms, np.arange(count)[:, None]] = 1
        self.own = np.full((subsets, slots, inputs), self.none)
        self.labels = np.hstack([np.tile(source.labels, (subsets, 1)), np.full((subsets, slots), -1)]).astype(np.int32)
        self.conditions = np.tile(np.pad((source.terms != self.none).sum(1), (0, slots)), (subsets, 1)).astype(np.int32)
        self.may_edit = np.pad(~source.fixed, (0, slots), constant_values=True)
        # An edited rule keeps its place in the order, which settles ties.
        self.ranks = np.tile(np.arange(count + slots, dtype=np.int32), (subsets, 1))
        self.used = np.zeros(subsets, np.intp)
        self.tallies = np.zeros((count, classes))

    def counts(self, by_term: Flags) -> Counts:
        """For each subset and rule, how many of its terms are flagged."""
        own = by_term[np.arange(len(by_term))[:, None, None], self.own].sum(2, dtype=np.int32)
        return np.hstack([(by_term.astype(np.float32) @ self.incidence).astype(np.int32), own])

    def take_row(
        self, labels: Ints, class_weights: Floats, met: Flags, flat: Flags, strongest: Ints, maxfire: int, alpha: float
    ) -> None:
        unmet = self.counts(~met)
        self.tallies += (unmet[:, : self.count] == 0).T @ class_weights
        is_live = self.labels >= 0
        blocked = self.counts(flat) if flat.any() else np.zeros((1, 1), np.int32)
        fires, candidates = statuses(unmet, blocked, self.conditions, self.labels == labels[:, None], alpha)
        candidates &= self.may_edit
        wanted = np.where(labels >= 0, maxfire - fires.sum(1), 0)
        # Candidates come first, then the other rules; among each, the closest, then the earliest.
        inputs, places = self.own.shape[2], self.labels.shape[1]
        never = 2 * (inputs + 1) * places
        keys = (unmet + ~candidates * np.int32(inputs + 1)).astype(np.int64) * places + self.ranks
        keys[fires | ~is_live] = never
        chosen = _first(keys, min(maxfire, places))
        for turn, rules in enumerate(chosen.T):
            subsets = np.flatnonzero((turn < wanted) & (keys[np.arange(len(keys)), rules] < never))
            rules = rules[subsets]
            self._rewrite(subsets, rules, candidates[subsets, rules], labels[subsets], met[subsets], strongest[subsets])

    def _rewrite(self, subsets: Ints, rules: Ints, is_edit: Flags, labels: Ints, met: Flags, strongest: Ints) -> None:
        is_own = rules >= self.count
        from_source = self.source.terms[np.minimum(rules, self.count - 1)]
        terms = np.where(is_own[:, None], self.own[subsets, np.maximum(rules - self.count, 0)], from_source)
        in_place = is_edit & is_own
        slots = np.where(in_place, rules - self.count, self.used[subsets])
        self.used[subsets] += ~in_place
        self.own[subsets, slots] = np.where(np.take_along_axis(met, terms, 1), terms, strongest)
        places = self.count + slots
        self.conditions[subsets, places] = self.conditions[subsets, rules]
        self.ranks[subsets, places] = np.where(is_edit, self.ranks[subsets, rules], places)
        self.labels[subsets[is_edit], rules[is_edit]] = -1
        self.labels[subsets, places] = labels


def adapt_subsets(source: Rules, rows: Rows, maxfire: int, alpha: float, classes: int) -> Adapted:
    """Until `maxfire` rules fire on a row, edits its candidates, then adds edited copies of the closest other rules."""
    subsets, size, terms = rows.met.shape
    state = _Subsets(source, subsets, size * maxfire, terms, classes)
    class_weights = rows.get_class_weights(classes)
    for row in range(size):
        met, flat, strongest = rows.met[:, row], rows.flat[:, row], rows.strongest[:, row]
        state.take_row(rows.labels[:, row], class_weights[:, row], met, flat, strongest, maxfire, alpha)
    count = len(source.labels)
    origins = np.where(state.ranks[:, count:] < count, state.ranks[:, count:], -1)
    return Adapted(
        state.labels[:, :count] >= 0, state.own, state.labels[:, count:].astype(np.intp), origins, state.tallies
    )
