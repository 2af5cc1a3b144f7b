"""Finds the rules that a pruning step must keep to preserve coverage."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from fuzzydsl.arrays import Flags, Floats, Ints
from fuzzydsl.backend.predictor import Predictor
from fuzzydsl.model.model import Model
from fuzzydsl.model.rules import renumbered
from fuzzydsl.model.terms import TermsBuilder
from fuzzydsl.training.coverage.baseline import (
    CoverageBaseline,
    can_reach_zero,
    get_bounded_output_sets,
    get_negated_terms,
)
from fuzzydsl.training.coverage.literals import SearchLimitError
from fuzzydsl.training.coverage.search import POSITIVE_SHAPES, is_strict
from fuzzydsl.training.dataset import Dataset

_CHUNK_SIZE = 2**21


def _flatten_positive_terms(model: Model) -> Model:
    """A model whose rules fire on the same inputs, but whose result `truth` does not underflow to 0 there."""
    if not all(is_strict(model, output) for output in range(len(model.outputs))):
        return model
    terms = model.input_terms
    positive = np.flatnonzero(terms.have_shape(*POSITIVE_SHAPES))
    positive, builder, new_ids = (
        np.setdiff1d(positive, get_negated_terms(model)),
        TermsBuilder(terms),
        np.arange(len(terms)),
    )
    new_ids[positive] = builder.add_many(
        terms.variables[positive], "points", np.tile([0.0, 1.0, 1.0, 1.0], (len(positive), 1))
    )
    model = model.map_rules(lambda _, rule: rule._replace(condition=renumbered(rule.condition, new_ids)))
    return replace(model, input_terms=builder.build())


class RequiredRules:
    """Treats pruning as set cover: at each witness point, one of the rules that fire there must be kept."""

    def __init__(self, model: Model, *datasets: Dataset) -> None:
        self._baseline = baseline = CoverageBaseline(model, *datasets)
        self._rule_count = len(model.rules)
        # For each output with no gap, the indices of its effective rules.
        self._gap_free: list[Ints] = []
        # For each distinct witness point, a bit for each rule that fires there.
        self._witnesses = np.packbits(np.zeros((0, self._rule_count), bool), axis=1)
        if not can_reach_zero(model, include_categories=True) and not get_bounded_output_sets(model):
            return
        self._truth_predictor = Predictor(_flatten_positive_terms(model))
        for output in range(len(model.outputs)):
            indices = np.array([one.number for one in baseline.search.get_effective_rules(output)], np.intp)
            for data in baseline.datasets:
                self._add_witnesses(indices, data.rows, data.has_missing)
            if baseline.is_gap_free[output]:
                self._gap_free.append(indices)
                self._add_witnesses(indices, baseline.search.sample_points())

    def _add_witnesses(self, rule_indices: Ints, rows: Floats, has_missing: bool = False) -> None:
        is_effective, parts = np.isin(np.arange(self._rule_count), rule_indices), [self._witnesses]
        for chunk in np.array_split(rows, len(rows) * self._rule_count // _CHUNK_SIZE + 1):
            fires = (self._truth_predictor(chunk, has_missing, "truth") > 0) & is_effective
            parts.append(np.packbits(fires[fires.any(1)], axis=1))
        self._witnesses = np.unique(np.vstack(parts), axis=0)

    def _find_uncovered(self, is_kept: Flags) -> Flags:
        is_uncovered: Flags = ~(self._witnesses & np.packbits(is_kept)).any(1)
        return is_uncovered

    def covers_witnesses(self, is_kept: Flags) -> bool:
        """A quick necessary condition for `is_kept` to preserve coverage."""
        return not self._find_uncovered(is_kept).any()

    def _cover_witnesses(self, is_kept: Flags, merits: Floats) -> None:
        """Greedy set cover, in place. Of rules that cover equally many witnesses, it takes the highest merit."""
        uncovered = self._witnesses[self._find_uncovered(is_kept)]
        fires = np.unpackbits(uncovered, axis=1, count=self._rule_count).astype(bool)
        # A rule that is alone on a witness is needed in any cover.
        is_kept |= fires[fires.sum(1) == 1].any(0)
        fires = fires[~fires[:, is_kept].any(1)]
        while len(fires):
            rule = np.lexsort((merits, fires.sum(0)))[-1]
            is_kept[rule], fires = True, fires[~fires[:, rule]]

    def add_required(self, is_kept: Flags, merits: Floats) -> Flags:
        """`is_kept` and the further rules that coverage requires."""
        is_kept = is_kept.copy()
        self._cover_witnesses(is_kept, merits)
        search = self._baseline.search
        for indices in self._gap_free:
            with suppress(SearchLimitError):
                while (gap := search.find_falsifying_point(indices[is_kept[indices]])) is not None:
                    self._add_witnesses(indices, gap[None])
                    if self.covers_witnesses(is_kept):
                        break
                    self._cover_witnesses(is_kept, merits)
        return is_kept
