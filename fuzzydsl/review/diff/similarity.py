"""Pairs rules by how far the regions of their conditions overlap, whatever their terms' names and shapes.

A rule is a row of intervals, with some columns for each input. A numeric condition is the interval in which its degree
is at least 0.5, on a scale where the input spans [0, 1]. A category, `is missing`, and an input in the formula of a
rule with no condition each fill a column of their own.
"""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import NamedTuple, cast

import numpy as np

from fuzzydsl.arrays import Flags, Floats, Ints
from fuzzydsl.inspect.batches import runs
from fuzzydsl.inspect.trapezoids import approximate_terms, get_input_spans
from fuzzydsl.model.model import Model
from fuzzydsl.model.rules import AllOf, Condition, Hedged, Rule, joined_addends
from fuzzydsl.model.terms import CATEGORY, DISCRETE_SHAPES, MISSING
from fuzzydsl.review.diff.changes import Numbering, Pairing
from fuzzydsl.review.diff.descriptions import DescribedRule

# The columns of an input, besides one for each of its labels.
_INSIDE, _OUTSIDE, _MISSING, _PRESENT, _SLOPE = range(5)
_MIN_INTERVAL_LENGTH = 0.02
# Intervals are clipped this far from the span, so that their squares stay exact enough.
_MAX_POSITION = 1e3
# Below this similarity, two conditions on an input conflict. Paired rules may conflict on one input in this many.
_MIN_SIMILARITY = 0.25
_INPUTS_PER_CONFLICT = 8
# For rules that conclude different classes or terms: the greatest distance, and what is added to it.
_MAX_OTHER_TARGET_DISTANCE = 0.4
_OTHER_TARGET_PENALTY = 0.05
# Multiplies the distance of rules that have the same name.
_SAME_NAME_FACTOR = 0.5
# Past this many compared numbers, a rule is compared only with its nearest candidates.
_MAX_COMPARED_NUMBERS = 4_000_000
_MIN_CANDIDATE_COUNT = 8


class _Intervals(NamedTuple):
    columns: Ints
    lows: Floats
    highs: Floats


def _iterate_literals(condition: Condition, is_negated: bool = False) -> Iterator[tuple[Ints, bool]]:
    """Runs of terms, each with whether it is negated."""
    if isinstance(condition, AllOf):
        yield condition.terms, is_negated
    elif isinstance(condition, Hedged):
        yield from _iterate_literals(condition.inner, is_negated != (condition.hedge == "not"))
    else:
        for part in condition.parts:
            yield from _iterate_literals(part, is_negated)


class _IntervalReader:
    """`spans` are by input name. `columns` numbers each pair of an input's name and a column kind or label."""

    def __init__(self, model: Model, spans: Mapping[str, Floats], columns: Numbering) -> None:
        self._model, self._columns, terms = model, columns, model.input_terms
        self._is_discrete = terms.have_shape(*DISCRETE_SHAPES)
        numeric_columns = [[columns[v.name, kind] for kind in (_INSIDE, _OUTSIDE)] for v in model.inputs]
        self._numeric_columns = np.array(numeric_columns, np.intp).reshape(-1, 2)[terms.variables]
        starts, ends = np.array([spans[variable.name] for variable in model.inputs]).reshape(-1, 2)[terms.variables].T
        with np.errstate(all="ignore"):
            half_heights = approximate_terms(terms).reshape(-1, 2, 2).mean(2).T
            self._lows, self._highs = (half_heights - starts) / (ends - starts)

    def _read_numeric(self, ids: Ints, is_negated: bool) -> _Intervals:
        lows, highs = self._lows[ids], self._highs[ids]
        if not is_negated:
            return _Intervals(self._numeric_columns[ids, 0], lows, highs)
        is_rising, is_falling = np.isposinf(highs), np.isneginf(lows)
        columns = self._numeric_columns[ids, (~is_rising & ~is_falling).astype(np.intp)]
        sides = [is_rising, is_falling]
        return _Intervals(columns, np.select(sides, [-np.inf, highs], lows), np.select(sides, [lows, np.inf], highs))

    def _read_discrete(self, term: int, is_negated: bool) -> list[Hashable]:
        terms = self._model.input_terms
        variable, shape, numbers = (
            self._model.inputs[terms.variables[term]],
            terms.shape_of(term),
            terms.numbers_of(term),
        )
        if shape == MISSING:
            return [(variable.name, _PRESENT if is_negated else _MISSING)]
        labels = variable.categories or ()
        is_member = np.arange(len(labels)) == numbers[0] if shape == CATEGORY else numbers >= numbers.max() / 2
        return [(variable.name, labels[index]) for index in np.flatnonzero(is_member != is_negated).tolist()]

    def iterate_intervals(self, rule: Rule) -> Iterator[_Intervals]:
        keys: list[Hashable] = []
        for ids, is_negated in _iterate_literals(rule.condition):
            if not len(ids):
                inputs = np.unique(joined_addends(list(rule.formulas())).inputs).tolist()
                keys += [(self._model.inputs[index].name, _SLOPE) for index in inputs]
            yield self._read_numeric(ids[~self._is_discrete[ids]], is_negated)
            for term in ids[self._is_discrete[ids]].tolist():
                keys += self._read_discrete(term, is_negated)
        yield _Intervals(
            np.array([self._columns[key] for key in keys], np.intp), np.zeros(len(keys)), np.ones(len(keys))
        )


def _build_regions(old: Model, old_rules: list[Rule], new: Model, new_rules: list[Rule]) -> tuple[Floats, Ints]:
    """Ends (low, high) × the old and new rules × columns, with 0 in unused cells, and each input's first column."""
    spans = {v.name: span for m in (old, new) for v, span in zip(m.inputs, get_input_spans(m), strict=True)}
    numbering, parts, rows = Numbering(), [], []
    for model, rules, first_row in ((old, old_rules, 0), (new, new_rules, len(old_rules))):
        reader = _IntervalReader(model, spans, numbering)
        for row, rule in enumerate(rules, first_row):
            for part in reader.iterate_intervals(rule):
                parts.append(part)
                rows.append(np.full(len(part.columns), row))
    numbers, lows, highs = map(np.concatenate, zip(*parts, strict=True))
    input_numbering = Numbering()
    inputs = np.array([input_numbering[name] for name, _ in cast(Iterable[tuple[str, Hashable]], numbering)], np.intp)
    keys, columns = np.unique(inputs[numbers] * len(numbering) + numbers, return_inverse=True)
    # Conditions of one rule on one input intersect.
    cells, members = np.unique(np.concatenate(rows) * len(keys) + columns, return_inverse=True)
    cell_lows, cell_highs = np.full(len(cells), -np.inf), np.full(len(cells), np.inf)
    np.fmax.at(cell_lows, members, lows)
    np.fmin.at(cell_highs, members, highs)
    lows = np.where(np.isneginf(cell_lows), np.minimum(cell_highs, 0), cell_lows).clip(-_MAX_POSITION, _MAX_POSITION)
    highs = np.where(np.isposinf(cell_highs), np.maximum(lows, 1), cell_highs).clip(-_MAX_POSITION, _MAX_POSITION)
    padding = (_MIN_INTERVAL_LENGTH - (highs - lows)).clip(0) / 2
    regions = np.zeros((2, len(old_rules) + len(new_rules), len(keys)))
    regions.reshape(2, -1)[:, cells] = lows - padding, highs + padding
    return regions, np.flatnonzero(np.diff(keys // max(len(numbering), 1), prepend=-1))


def _compare_regions(old: Floats, new: Floats, input_starts: Ints) -> tuple[Floats, Flags]:
    """For rules in corresponding rows: their distance, and whether they are similar enough to be one rule."""

    def sum_by_input(values: Floats | Flags) -> Floats:
        sums: Floats = np.add.reduceat(values, input_starts, axis=1, dtype=float)
        return sums

    old_lengths, new_lengths = sum_by_input(old[1] - old[0]), sum_by_input(new[1] - new[0])
    overlaps = sum_by_input((np.minimum(old[1], new[1]) - np.maximum(old[0], new[0])).clip(0))
    is_shared, is_unshared = (old_lengths > 0) & (new_lengths > 0), (old_lengths > 0) != (new_lengths > 0)
    similarities = overlaps / np.where(is_shared, old_lengths + new_lengths - overlaps, 1)
    # +1 for an interval that reaches only the top of the span, and -1 for one that reaches only its bottom.
    old_directions, new_directions = (
        sum_by_input(ends[1] >= 1) - sum_by_input((ends[0] <= 0) & (ends[1] > ends[0])) for ends in (old, new)
    )
    agreement = old_directions * new_directions
    similarities = np.select([agreement > 0, agreement < 0], [(1 + similarities) / 2, 0], similarities)
    shared_count, unshared_count = is_shared.sum(1), is_unshared.sum(1)
    conflict_count = (is_shared & (similarities < _MIN_SIMILARITY)).sum(1)
    is_similar = (conflict_count <= shared_count // _INPUTS_PER_CONFLICT) & (unshared_count < shared_count.clip(1))
    distances = (is_shared - similarities + is_unshared).sum(1) / (shared_count + unshared_count).clip(1)
    # Rules on the same inputs come before all others.
    return distances + 4 * (unshared_count > 0), is_similar


def _find_candidates(old: Floats, new: Floats) -> Ints:
    """New rules × candidates: the indices of the old rules whose interval ends are nearest."""
    old_points, new_points = np.hstack(list(old)), np.hstack(list(new))
    count = min(len(old_points), max(_MAX_COMPARED_NUMBERS // max(new_points.size, 1), _MIN_CANDIDATE_COUNT))
    half_norms = np.square(old_points).sum(1) / 2
    chunks = (half_norms - new_points[rows] @ old_points.T for rows in runs(len(new_points), len(old_points)))
    return np.vstack([np.argpartition(chunk, count - 1)[:, :count].copy() for chunk in chunks])


def _get_kind(described: DescribedRule) -> Hashable:
    """What similar rules must agree on."""
    rule = described.rule
    is_disjunction = getattr(rule.condition, "connective", None) == "or"
    return is_disjunction, frozenset(what.removesuffix(" is") for what in described.facts if what.startswith("then "))


def pair_similar_rules(
    old: Model, old_rules: list[DescribedRule], new: Model, new_rules: list[DescribedRule]
) -> Pairing[DescribedRule]:
    """Pairs greedily from the smallest distance up, so that a rule that is added displaces no better pair."""
    if not (old_rules and new_rules):
        return Pairing([], old_rules, new_rules)
    regions, input_starts = _build_regions(old, [one.rule for one in old_rules], new, [one.rule for one in new_rules])
    old_regions, new_regions = np.split(regions, [len(old_rules)], axis=1)
    index_by_name = {one.rule.name: index for index, one in enumerate(old_rules) if one.rule.name}
    same_name = np.array([[index_by_name.get(one.rule.name or "", -1)] for one in new_rules])
    candidates = np.hstack([same_name.clip(0), _find_candidates(old_regions, new_regions)])
    results = [_compare_regions(old_regions[:, indices], new_regions, input_starts) for indices in candidates.T]
    distances, is_similar = map(np.column_stack, zip(*results, strict=True))
    numbering = Numbering()
    old_keys, new_keys = (
        np.array([[numbering[_get_kind(one)], numbering[one.targets]] for one in rules])
        for rules in (old_rules, new_rules)
    )
    is_same_kind, has_same_targets = np.moveaxis(old_keys[candidates] == new_keys[:, None], 2, 0)
    is_similar &= is_same_kind & (has_same_targets | (distances < _MAX_OTHER_TARGET_DISTANCE))
    distances = np.where(candidates == same_name, _SAME_NAME_FACTOR, 1) * (distances + 1e-9)
    distances += _OTHER_TARGET_PENALTY * ~has_same_targets
    rows, columns = np.nonzero(is_similar)
    order = np.lexsort((candidates[rows, columns], rows, distances[rows, columns]))
    unpaired_old, unpaired_new, pairs = dict(enumerate(old_rules)), dict(enumerate(new_rules)), []
    for old_index, new_index in zip(candidates[rows, columns][order].tolist(), rows[order].tolist(), strict=True):
        if old_index in unpaired_old and new_index in unpaired_new:
            pairs.append((unpaired_old.pop(old_index), unpaired_new.pop(new_index)))
    return Pairing(pairs, list(unpaired_old.values()), list(unpaired_new.values()))
