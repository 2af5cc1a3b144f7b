"""The terms that the search has considered so far, and their degrees on every row."""

from collections.abc import Mapping
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from fuzzydsl.arrays import Flags, Ints, Singles
from fuzzydsl.backend.probing import Probe
from fuzzydsl.model.frames import input_frames
from fuzzydsl.model.model import Model
from fuzzydsl.training.compact.columns import Columns
from fuzzydsl.training.compact.ramps import compute_degrees, find_limits, pad_corners
from fuzzydsl.training.dataset import Dataset
from fuzzydsl.training.monotone.signs import signs_for
from fuzzydsl.training.monotone.trends import FALLING, FLAT, RISING, term_trend

# A linear term is its input times this, so that the ridge treats it like a ramp across the data.
LINEAR_SCALE = 0.3
_MAX_CACHED_NUMBERS = 2**24


class Kind(Enum):
    RAMP = auto()
    BAND = auto()
    LINEAR = auto()
    WRITTEN = auto()
    CATEGORIES = auto()
    MISSING = auto()


class Term(NamedTuple):
    column: int
    kind: Kind
    # The initial corners of a rising ramp or of a band, which the search tunes.
    corners: tuple[float, ...] = ()
    # The model's own term, or the categories for which it holds.
    members: tuple[int, ...] = ()
    # What taking it into use costs, in units of the noise.
    cost: float = 0.0


class Vocabulary:
    """A term's id is its index in `terms`. The author's terms and `is missing` are there from the start."""

    def __init__(self, model: Model, output: int, data: Dataset, columns: Columns) -> None:
        self._model, self.columns = model, columns
        self.min_support = min_support = columns.min_support
        self.terms: list[Term] = []
        self._ids: dict[Term, int] = {}
        self._cache: dict[int, Singles] = {}
        self._signs = signs_for(model, output, columns.inputs.tolist(), lambda _: RISING)
        self.has_requirements = self._signs.binds
        self.periods = (np.array([v.period for v in model.inputs]) / input_frames(model).scales)[columns.inputs]
        self.tail_share = min(max(0.01, 2 / len(data)), min_support / len(data))
        self.limits = {column: find_limits(one, self.tail_share) for column, one in columns.distributions.items()}
        own = model.input_terms
        written = np.flatnonzero((own.named | own.generated) & np.isin(own.variables, columns.inputs))
        self._written_degrees: dict[int, Singles] = {}
        for term, degrees in zip(written.tolist(), self._probe(written, data), strict=True):
            column = int(np.searchsorted(columns.inputs, own.variables[term]))
            self._written_degrees[self.add(Term(column, Kind.WRITTEN, members=(term,)))] = degrees
        for column, rows in enumerate(columns.empty_rows):
            if min_support <= len(rows) <= len(data) - min_support:
                self.add(Term(column, Kind.MISSING))
        self.initial_ids = range(len(self.terms))

    def _probe(self, terms: Ints, data: Dataset) -> Singles:
        if not len(terms):
            return np.empty((0, len(data)), np.float32)
        return np.ascontiguousarray(Probe.of_terms(self._model, terms).degrees(data.rows).T, np.float32)

    def add(self, term: Term) -> int:
        if term not in self._ids:
            self._ids[term] = len(self.terms)
            self.terms.append(term)
        return self._ids[term]

    def wrap_values(self, term: Term, values: Singles) -> Singles:
        """Moves the values of a periodic input by whole periods to lie nearest the term."""
        if period := float(self.periods[term.column]):
            return values - period * np.round((values - (term.corners[0] + term.corners[-1]) / 2) / period)
        return values

    def fill(self, values: Mapping[int, float]) -> None:
        """See `Columns.fill`."""
        self.columns.fill(values)
        self._cache.clear()

    def get_skipped_rows(self, term_id: int) -> Ints:
        """The rows on which a condition on this term holds, negated or not, because its input is skipped."""
        term = self.terms[term_id]
        rows = self.columns.skipped_rows[term.column]
        return rows[:0] if term.kind in (Kind.MISSING, Kind.LINEAR) else rows

    def _compute_degrees(self, term_id: int) -> Singles:
        term = self.terms[term_id]
        values: Singles = self.columns.values[term.column]
        match term.kind:
            case Kind.MISSING:
                degrees = np.zeros_like(values)
                degrees[self.columns.empty_rows[term.column]] = 1
                return degrees
            case Kind.CATEGORIES:
                table = np.zeros(len(self.columns.variables[term.column].categories or ()) + 1, np.float32)
                table[list(term.members)] = 1
                return self.columns.neutralise(table[values.astype(np.intp)], term.column)
            case Kind.LINEAR:
                return values * np.float32(LINEAR_SCALE)
            case Kind.WRITTEN:
                return self._written_degrees[term_id]
        degrees = compute_degrees(self.wrap_values(term, values), pad_corners(term.corners).astype(np.float32))
        return self.columns.neutralise(degrees, term.column)

    def get_degrees(self, term_id: int) -> Singles:
        """A term's degrees at its initial corners."""
        if term_id not in self._cache:
            if len(self._cache) * self.columns.values.shape[1] > _MAX_CACHED_NUMBERS:
                del self._cache[next(iter(self._cache))]
            self._cache[term_id] = self._compute_degrees(term_id)
        return self._cache[term_id]

    def find_complement(self, term: Term) -> int | None:
        """The other category, if `term` is one of the only two that the rows hold."""
        if term.kind != Kind.CATEGORIES or len(term.members) > 1:
            return None
        columns = self.columns
        present = np.flatnonzero(columns.get_category_counts(term.column))
        other = int(present.sum()) - term.members[0]
        return other if len(present) == 2 and other != columns.variables[term.column].unseen else None

    def get_signs(self, column: int, trend: int | None) -> tuple[Flags, Flags]:
        """For each score, whether a rule may raise it and lower it, if it has a condition with this `trend`."""
        may_raise, may_lower = self._signs.may_raise[column], self._signs.may_lower[column]
        if trend == FLAT:
            return (np.ones_like(may_raise),) * 2
        if trend is None:
            return (may_raise & may_lower,) * 2
        return (may_lower, may_raise) if trend == FALLING else (may_raise, may_lower)

    def get_trend(self, term: Term) -> int | None:
        if term.kind == Kind.WRITTEN:
            return term_trend(self._model, term.members[0])
        return {Kind.RAMP: RISING, Kind.LINEAR: RISING, Kind.MISSING: FLAT}.get(term.kind)

    def get_corner_limits(self, term: Term) -> tuple[float, float]:
        if period := float(self.periods[term.column]):
            middle = (term.corners[0] + term.corners[-1]) / 2
            return middle - period / 2, middle + period / 2
        return self.limits[term.column]
