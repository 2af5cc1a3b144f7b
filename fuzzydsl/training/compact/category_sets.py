"""Finds the set of categories that best splits the rows, from the histograms of the derivatives."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from fuzzydsl.arrays import Floats, Ints, Singles
from fuzzydsl.training.compact.vocabulary import Kind, Term, Vocabulary

# Choosing a set costs its description length, but at most this for each category. The first part of it is free.
_COST_PER_CATEGORY, _FREE_COST = 0.5, 1.5
# A category's mean residual is shrunk towards the others' as if by at most this many further rows.
_MAX_PRIOR_ROW_COUNT = 20


class SetCandidates(NamedTuple):
    """For each group of categories and each probe: the best set, as a prefix of an order of the group's categories."""

    columns: Ints
    # Groups × probes.
    gains: Floats
    costs: Floats
    sizes: Ints
    # Groups × probes × categories.
    orders: Ints

    def create_term(self, group: int, probe: int) -> Term:
        members = np.sort(self.orders[group, probe, : self.sizes[group, probe]])
        cost = float(self.costs[group, probe])
        return Term(int(self.columns[group]), Kind.CATEGORIES, members=tuple(members.tolist()), cost=cost)


def _partition_categories(vocabulary: Vocabulary, used_terms: Iterable[Term]) -> Iterator[tuple[int, Ints]]:
    """Each column with groups of categories that no used set separates, so that any two sets are nested or disjoint."""
    columns = vocabulary.columns
    labels = {c: np.zeros(len(v.categories), np.intp) for c, v in enumerate(columns.variables) if v.categories}
    sets = sorted((term for term in used_terms if term.kind == Kind.CATEGORIES), key=lambda term: -len(term.members))
    for label, term in enumerate(sets, 1):
        labels[term.column][list(term.members)] = label
    for column, own in labels.items():
        is_present = columns.get_category_counts(column) > 0
        for label in set(own.tolist()):
            if len(categories := np.flatnonzero(is_present & (own == label))) > 1:
                yield column, categories


def _find_best_prefixes(
    vocabulary: Vocabulary, groups: list[tuple[int, Ints]], histograms: Singles, ridge: float, noise: float
) -> SetCandidates:
    """`histograms` are bins × 2 × probes: the sums of the gradient and of the curvature."""
    columns, width = vocabulary.columns, max(len(categories) for _, categories in groups)
    owners, categories = np.array([column for column, _ in groups]), np.full((len(groups), 1, width), -1)
    for row, (_, own) in zip(categories, groups, strict=True):
        row[0, : len(own)] = own
    is_real, bins = categories >= 0, columns.bin_starts[owners, None, None] + categories
    # The category that stands for all unlisted labels is never a member.
    unseen = np.array([-1 if (v := columns.variables[column]).unseen is None else v.unseen for column in owners])
    may_join = is_real & (categories != unseen[:, None, None])
    gradients, masses = np.moveaxis(histograms[bins[:, 0]].astype(float), (2, 1), (0, 3)) * is_real
    masses, counts = masses.clip(0), columns.bin_counts[bins] * is_real
    total_masses, total_counts = masses.sum(2, keepdims=True) + 1e-9, counts.sum(2, keepdims=True)
    gradients -= masses * gradients.sum(2, keepdims=True) / total_masses
    # Empirical Bayes: the variance between categories, beyond that of the noise, decides how far each mean is shrunk.
    level_counts = is_real.sum(2, keepdims=True)
    excess = (np.square(gradients) / (masses + 1e-3 * total_masses / total_counts)).sum(2, keepdims=True)
    excess -= noise * (level_counts - 1)
    prior_masses = total_masses * np.minimum(noise / excess.clip(1e-9), _MAX_PRIOR_ROW_COUNT / total_counts)
    reliabilities = masses / (masses + prior_masses)
    # The cost already makes up for chance in the set as a whole, so only the relative shrinkage is kept.
    effects = (
        gradients / (masses + prior_masses) * total_masses / ((masses * reliabilities).sum(2, keepdims=True) + 1e-9)
    )
    sizes = np.arange(1, width // 2 + 1)
    complements = (level_counts - sizes).clip(0)
    lengths = gammaln(level_counts + 1) - gammaln(sizes + 1) - gammaln(complements + 1)
    costs = (np.minimum(lengths, _COST_PER_CATEGORY * level_counts) - _FREE_COST).clip(0)
    # The first axis is the direction of the order.
    orders = np.argsort(np.where(may_join, [effects, -effects], np.inf), kind="stable")[..., : len(sizes)]
    statistics = np.array(np.broadcast_arrays(effects * masses, masses, counts, ~may_join))
    sums, set_masses, set_counts, excluded = np.take_along_axis(statistics[:, None], orders[None], 4).cumsum(4)
    gains = np.square(sums) / ((set_masses * (1 - set_masses / total_masses)).clip(0) + ridge) / 2 - noise * costs
    has_support = np.minimum(set_counts, total_counts - set_counts) >= vocabulary.min_support
    gains = np.where(has_support & (excluded == 0) & (sizes <= complements), gains, -np.inf)
    group, probe = np.indices(gains.shape[1:3])
    direction = gains.max(3).argmax(0)
    best = gains[direction, group, probe].argmax(2)
    members = np.take_along_axis(categories, orders[direction, group, probe], 2)
    return SetCandidates(owners, gains[direction, group, probe, best], costs[group, 0, best], sizes[best], members)


def find_category_sets(
    vocabulary: Vocabulary, used_terms: Iterable[Term], histograms: Singles, ridge: float, noise: float
) -> Iterator[SetCandidates]:
    """Groups of about the same size are searched together."""
    by_size = defaultdict(list)
    for column, categories in _partition_categories(vocabulary, used_terms):
        by_size[max(len(categories).bit_length() // 2, 1)].append((column, categories))
    return (_find_best_prefixes(vocabulary, groups, histograms, ridge, noise) for groups in by_size.values())
