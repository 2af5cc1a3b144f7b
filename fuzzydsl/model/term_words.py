"""Words for generated input terms. A rank word such as `low` is used only where the term's position bears it out."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import NormalDist

import numpy as np

from fuzzydsl.arrays import Flags, Floats, Ints
from fuzzydsl.model.catalogue.shapes import OPEN_ENDED, POSITION, RAMP_DIRECTIONS, RATE, WIDTH
from fuzzydsl.model.editing import keep_input_terms
from fuzzydsl.model.model import Model
from fuzzydsl.model.rules import terms_in
from fuzzydsl.model.terms import DEGREES, Family, Terms
from fuzzydsl.model.variables import MOST_WORDS, Input, words_for

# Past this many conditions or addends in a rule, its numbers are written as vectors.
WIDE_RULE_SIZE = 50
# In rising order, the interval of relative positions that each rank word describes.
_RANK_INTERVALS = {
    "very_low": (-math.inf, 0.15),
    "low": (-math.inf, 0.38),
    "fairly_low": (0.2, 0.41),
    "medium": (0.35, 0.65),
    "fairly_high": (0.59, 0.8),
    "high": (0.62, math.inf),
    "very_high": (0.85, math.inf),
}
# A ramp whose middle lies further than this on the other side of the median holds on too many rows for a rank word.
_RAMP_REACH = 0.2
_POSITIONAL_WORD = re.compile(r"(?:around|above|below)_(-?\d+(?:\.\d+)?(?:e[-+]\d+)?)")
# How far the number in a positional word may lie from the centre, as a share of the term's extent. A new word also
# keeps within `_NEW_WORD_TOLERANCE` of the input's deviation.
_WORD_TOLERANCE, _NEW_WORD_TOLERANCE = 0.5, 0.1
_MAX_WORD_DIGITS = 15


def compute_extents(terms: Terms, family: Family) -> Floats:
    """The length over which each term's degree changes, or 0 if it has none."""
    widths, rates, positions = (terms.values[family.places_of(role)] for role in (WIDTH, RATE, POSITION))
    extents: Floats
    if widths.size:
        extents = widths.min(1)
    elif rates.size:
        extents = 1 / np.abs(rates).max(1).clip(1e-300)
    else:
        extents = np.ptp(positions, axis=1) if positions.size else np.zeros(len(family.ids))
    return extents


def group_by_input(terms: Terms, is_selected: Flags) -> Iterator[tuple[int, Ints]]:
    """Each input that has selected terms, with their ids in the order of their centres."""
    ids = np.flatnonzero(is_selected)
    ids = ids[np.lexsort((terms.centres[ids], terms.variables[ids]))]
    indices, starts = np.unique(terms.variables[ids], return_index=True)
    return zip(indices.tolist(), np.split(ids, starts[1:]), strict=False)


def is_generated_word(name: str | None) -> bool:
    return name in _RANK_INTERVALS or bool(name and _POSITIONAL_WORD.fullmatch(name))


def _match_ranks(vocabulary: Sequence[str], positions: list[float]) -> list[str | None]:
    """For each position, the next word of `vocabulary` that describes it. The list is short if the words run out."""
    words: list[str | None] = []
    for word in vocabulary:
        low, high = _RANK_INTERVALS[word]
        if len(words) < len(positions) and low <= positions[len(words)] <= high:
            words.append(word)
    return words


class _TermGeometry:
    """Where the selected input terms lie, and the words that are true of that."""

    def __init__(self, model: Model, is_selected: Flags) -> None:
        self._inputs, self._terms = model.inputs, model.input_terms
        terms = self._terms
        self._is_band = np.zeros(len(terms), bool)
        # A direction is 1 for a term that stays high towards the top, -1 towards the bottom, and 0 for a bump.
        self._extents, self._directions = np.zeros((2, len(terms)))
        for family in terms.families(np.flatnonzero(is_selected)):
            self._extents[family.ids] = compute_extents(terms, family)
            if family.shape == "trapezoid":
                for term, (_, start, end, _) in zip(family.ids.tolist(), terms.values[family.places], strict=True):
                    low, high = (variable := self._get_input(term)).range or (-math.inf, math.inf)
                    self._is_band[term] = variable.periodic or (low < start and end < high)
            elif family.shape in OPEN_ENDED:
                first, second = terms.values[family.places[:, :2]].T
                signs = {"sigmoid": second, "concave": second - first, **RAMP_DIRECTIONS}
                self._directions[family.ids] = np.sign(signs[family.shape])

    def _get_input(self, term: int) -> Input:
        return self._inputs[int(self._terms.variables[term])]

    def _compute_relative_positions(self, ids: Ints) -> list[list[float]]:
        """The centres as shares of the range, and as quantiles of a normal distribution. A ramp is at 0 or 1."""
        variable, centres, scales = self._get_input(ids[0]), self._terms.centres[ids], []
        if variable.range and variable.range[1] > variable.range[0]:
            shares = (centres - variable.range[0]) / (variable.range[1] - variable.range[0])
            scales.append(shares % 1 if variable.periodic else shares)
        if variable.mean is not None and variable.deviation and not variable.periodic:
            scales.append(np.array([*map(NormalDist(variable.mean, variable.deviation).cdf, centres.tolist())]))
        directions = self._directions[ids]
        # A band within the range fails towards both ends, so outside a partition `medium` is its only rank.
        is_lone_band = self._is_band[ids] & (directions.any() | (len(ids) <= 2))
        low, high = _RANK_INTERVALS["medium"]
        positions = []
        for scale in scales:
            is_rankless = np.where(
                is_lone_band, (scale < low) | (scale > high), directions * (0.5 - scale) > _RAMP_REACH
            )
            ranked = np.where(is_lone_band, 0.5, np.where(directions == 0, scale, directions > 0))
            positions.append(np.where(is_rankless, np.nan, ranked).tolist())
        return positions

    def has_true_words(self, ids: Ints) -> bool:
        """Whether the names of one input's terms, which are in the order of their centres, fit where they lie."""
        names = self._terms.names
        for term in ids.tolist():
            match = _POSITIONAL_WORD.fullmatch(names[term] or "")
            distance = abs(float(match[1]) - self._terms.centres[term]) if match else 0.0
            if distance > _WORD_TOLERANCE * self._extents[term] * (1 + 1e-9):
                return False
        ranked = ids[[name in _RANK_INTERVALS for name in names[ids]]]
        words = names[ranked].tolist()
        is_ordered = words == [word for word in _RANK_INTERVALS if word in words]
        scales = self._compute_relative_positions(ranked) if words else [[]]
        return is_ordered and any(_match_ranks(words, positions) == words for positions in scales)

    def _create_positional_word(self, term: int) -> str:
        """The word with the shortest number that is near the centre."""
        centre, extent = float(self._terms.centres[term]), float(self._extents[term])
        tolerance = min(extent / 4, _NEW_WORD_TOLERANCE * (self._get_input(term).deviation or extent))
        numbers = (float(f"{centre:.{digits}g}") if digits else 0.0 for digits in range(_MAX_WORD_DIGITS + 1))
        number = next((number for number in numbers if abs(number - centre) <= tolerance), centre)
        return f"{('around', 'above', 'below')[int(self._directions[term])]}_{number:.{_MAX_WORD_DIGITS}g}"

    def choose_words(self, ids: Ints, taken: set[str | None]) -> list[str | None]:
        """Words for one input's terms, which are in the order of their centres. A word that is `taken` is None."""
        scales = self._compute_relative_positions(ids)
        for size in sorted({max(len(ids), 2), 3, 5, MOST_WORDS}) if taken.isdisjoint(_RANK_INTERVALS) else ():
            for positions in scales:
                if len(ranks := _match_ranks(words_for(min(size, MOST_WORDS)), positions)) == len(ids):
                    return ranks
        words = [self._create_positional_word(term) for term in ids.tolist()]
        return [None if word in taken or word in words[:index] else word for index, word in enumerate(words)]


def find_false_words(model: Model, is_selected: Flags) -> Flags:
    """The selected terms of each input on which a selected term's name does not fit where it lies."""
    geometry, is_false = _TermGeometry(model, is_selected), np.zeros(len(is_selected), bool)
    for _, ids in group_by_input(model.input_terms, is_selected):
        is_false[ids] = not geometry.has_true_words(ids)
    return is_false


def find_nameable_terms(model: Model) -> Flags:
    """The generated terms in use that have a word, or that are few enough on their input to get one."""
    terms = model.input_terms
    is_used, is_in_wide_rule = np.zeros((2, len(terms)), bool)
    is_used[model.condition_terms] = True
    for rule in model.rules:
        if len(ids := terms_in(rule.condition)) > WIDE_RULE_SIZE:
            is_in_wide_rule[ids] = True
    is_candidate = terms.generated & is_used & ~terms.have_shape(DEGREES) & (terms.named | ~is_in_wide_rule)
    counts = np.bincount(terms.variables[is_candidate], minlength=len(model.inputs))
    flags: Flags = is_candidate & (terms.named | (counts[terms.variables] <= MOST_WORDS))
    return flags


def name_generated_terms(model: Model) -> Model:
    """Gives generated terms words and lists them in order. Words that they have stay if all on the input are true."""
    terms = model.input_terms
    if not terms.generated.any():
        return model
    is_nameable = find_nameable_terms(model)
    geometry, names = _TermGeometry(model, is_nameable), terms.names.copy()
    other_ids = dict(group_by_input(terms, terms.named & ~is_nameable))
    for index, ids in group_by_input(terms, is_nameable):
        if not (terms.named[ids].all() and geometry.has_true_words(ids)):
            names[ids] = geometry.choose_words(ids, set(names[other_ids.get(index, [])]))
    is_renamed = is_nameable & np.isin(terms.variables, terms.variables[names != terms.names])
    if not is_renamed.any():
        return model
    model = replace(model, input_terms=replace(terms, names=names))
    return keep_input_terms(model, np.lexsort((np.where(is_renamed, terms.centres, 0), is_renamed)))
