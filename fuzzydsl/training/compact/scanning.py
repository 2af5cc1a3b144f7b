"""Estimates from histograms how much each possible term would gain, alone or joined to a premise.

A probe is a set of weighted rows and one score. A term's gain is that of splitting the probe's rows by it.
"""

from collections import Counter
from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from fuzzydsl.arrays import Flags, Floats, Ints, Singles
from fuzzydsl.model.frames import input_frames
from fuzzydsl.model.model import Model
from fuzzydsl.training.compact.category_sets import find_category_sets
from fuzzydsl.training.compact.columns import BIN_COUNT
from fuzzydsl.training.compact.draft import Task
from fuzzydsl.training.compact.grown_terms import flag_used_terms
from fuzzydsl.training.compact.newton import Fit
from fuzzydsl.training.compact.ramps import (
    COARSE_COUNT,
    compute_degrees,
    create_periodic_starts,
    create_quantile_starts,
    pad_corners,
)
from fuzzydsl.training.compact.vocabulary import Kind, Term, Vocabulary
from fuzzydsl.training.monotone.trends import RISING

# What choosing a term's corners costs, in units of a condition's cost.
TERM_COST = 0.5
# A new term differs by this much, in some bin, from each term in use on its input.
_MIN_DIFFERENCE = 0.3


class Purpose(Enum):
    # The probes are the scores on all rows.
    NEW_RULE = auto()
    # The probes are premises to extend.
    CONJUNCTION = auto()
    # The probes are premises less one condition, which the term would replace.
    EXCHANGE = auto()


class Scan(NamedTuple):
    """Candidate terms × probes. Gains are net of each term's cost, and −∞ where it cannot be used."""

    gains: Floats
    columns: Ints
    # The id of a candidate's term, for one probe.
    get_term: Callable[[int, int], int]


def _compute_gains(sums: Singles, squares: Singles, totals: Singles, ridge: float, signs: Flags | None) -> Floats:
    """`totals` are 2 × probes, the sums of gradient and curvature. `sums` and `squares` weight them by degrees."""
    means = sums[..., 1, :] / (totals[1] + 1e-9)
    gradients = sums[..., 0, :] - means * totals[0]
    gains: Floats = np.square(gradients) / ((squares - means * sums[..., 1, :]).clip(0) + ridge) / 2
    return gains if signs is None else gains * np.where(gradients < 0, signs[..., 0, :], signs[..., 1, :])


class Scanner:
    """Holds a grid of numeric columns × slots, each of which is a ramp or a band."""

    def __init__(self, model: Model, vocabulary: Vocabulary, allows_linear: bool) -> None:
        self._vocabulary, columns = vocabulary, vocabulary.columns
        # An input with terms that no rule uses yet has been given its vocabulary, and keeps to it.
        terms = model.input_terms
        is_closed = np.isin(columns.inputs, terms.variables[(terms.named | terms.generated) & ~flag_used_terms(model)])
        self._columns = np.array([column for column in columns.distributions if not is_closed[column]], np.intp)
        origins, scales = (part[columns.inputs] for part in input_frames(model))
        starts = [
            create_periodic_starts((span[0] - origins[column]) / scales[column], vocabulary.periods[column])
            if vocabulary.periods[column] and (span := columns.variables[column].range)
            else create_quantile_starts(columns.distributions[column], vocabulary.tail_share, columns.values.shape[1])
            for column in self._columns.tolist()
        ]
        shape = (len(starts), max((len(own.costs) for own in starts), default=0))
        self._corners, self._costs = np.tile([0, 1, np.nan, np.nan], (*shape, 1)), np.full(shape, np.inf)
        for row, own in enumerate(starts):
            self._corners[row, : len(own.costs)], self._costs[row, : len(own.costs)] = own
        self._allows_linear = allows_linear
        self._bins = columns.bin_starts[self._columns, None] + np.arange(BIN_COUNT)
        self._degrees = self._tabulate(np.arange(len(starts)), self._corners)
        self._squares = np.square(self._degrees)
        # Grid rows × slots × 2 × scores, where requirements limit the votes.
        self._signs: Flags | None = None
        if vocabulary.has_requirements and len(starts):
            ramps, bands = (
                np.array([vocabulary.get_signs(column, trend) for column in self._columns.tolist()])[:, None]
                for trend in (RISING, None)
            )
            self._signs = np.where(np.isnan(self._corners[..., 2, None, None]), ramps, bands)

    def _tabulate(self, rows: Ints, corners: Floats) -> Singles:
        """Grid rows × terms × bins: the degrees at the bins' means. The bin of empty cells gets the mean degree."""
        columns, bins = self._vocabulary.columns, self._bins[rows, None]
        periods = self._vocabulary.periods[self._columns[rows], None, None]
        middles = np.nan_to_num(corners[..., :1] + corners[..., 3:]) / 2
        values = columns.bin_means[bins]
        degrees = compute_degrees(
            values - periods * np.round((values - middles) / np.where(periods, periods, 1)), corners
        )
        counts = columns.bin_counts[bins][..., :-1]
        degrees[..., -1] = (degrees[..., :-1] * counts).sum(2) / counts.sum(2).clip(1)
        return degrees.astype(np.float32)

    @property
    def candidate_count(self) -> int:
        columns = self._vocabulary.columns
        category_count = sum(len(variable.categories or ()) for variable in columns.variables)
        return int(np.isfinite(self._costs).sum()) + len(self._vocabulary.initial_ids) + category_count

    def compute_features(self, max_category_count: int) -> Singles:
        """Terms × rows: the degrees of the coarse terms, the initial ones, and the most frequent categories."""
        vocabulary, columns = self._vocabulary, self._vocabulary.columns
        parts = [vocabulary.get_degrees(index)[None] for index in vocabulary.initial_ids]
        for row, column in enumerate(self._columns.tolist()):
            slots = np.flatnonzero(np.isfinite(self._costs[row, :COARSE_COUNT]))
            if vocabulary.periods[column]:
                parts += [vocabulary.get_degrees(self._add_grid_term(row, slot))[None] for slot in slots.tolist()]
            else:
                corners = np.unique(np.nan_to_num(self._corners[row, slots], nan=np.inf), axis=0)
                corners[np.isinf(corners)] = np.nan
                parts.append(compute_degrees(columns.values[column], corners.astype(np.float32)))
        for column, variable in enumerate(columns.variables):
            if variable.categories:
                counts = columns.get_category_counts(column)
                categories = np.argsort(-counts, kind="stable")[: min(max_category_count, np.count_nonzero(counts))]
                parts.append(columns.values[column] == categories[len(categories) == 2 :, None])
        return np.concatenate(parts, dtype=np.float32)

    def _add_grid_term(self, row: int, slot: int) -> int:
        column, corners = int(self._columns[row]), self._corners[row, slot]
        kind, count = (Kind.RAMP, 2) if np.isnan(corners[2]) else (Kind.BAND, 4)
        term = Term(column, kind, tuple(corners[:count].tolist()), cost=float(self._costs[row, slot]))
        return self._vocabulary.add(term)

    def find_linear_term(self, column: int) -> int | None:
        """A linear term only ever replaces a ramp or a band, whose support shows that no few rows decide the slope."""
        vocabulary = self._vocabulary
        is_allowed = self._allows_linear and column in self._columns and not vocabulary.periods[column]
        if is_allowed and len(vocabulary.columns.distributions[column].values) > 2:
            return vocabulary.add(Term(column, Kind.LINEAR))
        return None

    def _get_grid_costs(self, task: Task, fit: Fit) -> Floats:
        costs: Floats = self._costs + task.cost * TERM_COST
        terms = self._vocabulary.terms
        rows = np.searchsorted(self._columns, [terms[index].column for index in fit.draft.corners]).astype(np.intp)
        for row, count in Counter(rows.tolist()).items():
            costs[row] += np.inf if count >= task.terms else 0
        # A second term much like one in use would only split a weight in two, to evade the ridge.
        corners = np.array([pad_corners(own) for own in fit.draft.corners.values()]).reshape(-1, 1, 4)
        differences = np.abs(self._degrees[rows] - self._tabulate(rows, corners))
        differences *= self._vocabulary.columns.bin_counts[self._bins[rows, None]] > 0
        np.add.at(costs, rows, np.where(differences.max(2) < _MIN_DIFFERENCE, np.inf, 0))
        return costs

    def scan(self, task: Task, fit: Fit, statistics: Singles, noise: float, purpose: Purpose) -> Scan:
        """`statistics` are 2 × probes × rows: the gradient and the curvature."""
        vocabulary, probe_count, ridge = self._vocabulary, statistics.shape[1], fit.strength * task.ridge
        flat, totals = statistics.reshape(2 * probe_count, -1), statistics.sum(2)
        histograms = vocabulary.columns.compute_histograms(flat)
        has_signs = purpose == Purpose.NEW_RULE and vocabulary.has_requirements

        own = histograms[self._bins]
        sums = (self._degrees @ own).reshape(*self._costs.shape, 2, probe_count)
        squares = self._squares @ own[..., probe_count:]
        grid_gains = _compute_gains(sums, squares, totals, ridge, self._signs if has_signs else None)
        costs = self._costs if purpose == Purpose.EXCHANGE else self._get_grid_costs(task, fit)
        gains = [(grid_gains - noise * costs[..., None]).reshape(-1, probe_count)]
        columns = [self._columns.repeat(self._costs.shape[1])]

        # These terms are evaluated on the rows.
        used = [index for index in fit.draft.terms if vocabulary.terms[index].kind != Kind.LINEAR]
        ids = list(dict.fromkeys([*used, *vocabulary.initial_ids]))
        terms = [vocabulary.terms[index] for index in ids]
        degrees = task.compute_truth([(2 * index,) for index in ids], fit.evaluation.degrees)
        signs = (
            np.array([vocabulary.get_signs(t.column, vocabulary.get_trend(t)) for t in terms]) if has_signs else None
        )
        sums, squares = (degrees @ flat.T).reshape(-1, 2, probe_count), np.square(degrees) @ statistics[1].T
        gains.append(_compute_gains(sums, squares, totals, ridge, signs if ids else None))
        columns.append(np.array([term.column for term in terms], np.intp))

        used_terms = terms[: len(used)] if purpose != Purpose.EXCHANGE else []
        sets = list(find_category_sets(vocabulary, used_terms, histograms.reshape(-1, 2, probe_count), ridge, noise))
        gains += [one.gains for one in sets]
        columns += [one.columns for one in sets]
        starts = np.cumsum([0, *map(len, columns)])

        def get_term(candidate: int, probe: int) -> int:
            part = int(np.searchsorted(starts, candidate, "right")) - 1
            index = int(candidate - starts[part])
            if part == 0:
                return self._add_grid_term(*divmod(index, self._costs.shape[1]))
            return ids[index] if part == 1 else vocabulary.add(sets[part - 2].create_term(index, probe))

        return Scan(np.concatenate(gains), np.concatenate(columns), get_term)
